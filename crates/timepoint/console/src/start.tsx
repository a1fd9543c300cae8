// How both pages begin.

import "@fontsource-variable/inter/wght.css";
import "./styles/base.css";
import "./styles/parts.css";
import { type ComponentType, render, type VNode } from "preact";
import { Note } from "./parts/Note";
import { resumeSession, session } from "./server/session";
import { loadSite } from "./server/site";
import { useStore } from "./store";
import { chosenLanguage, language, say } from "./words";

const RETRY_MS = 3000;

export async function start(App: ComponentType): Promise<void> {
  const root = document.getElementById("app") as HTMLElement;
  const Root = (): VNode => {
    useStore(session);
    useStore(chosenLanguage);
    document.documentElement.lang = language();
    return <App />;
  };
  try {
    await loadSite();
    await resumeSession();
    render(<Root />, root);
  } catch {
    render(
      <main class="page">
        <Note kind="problem">{say("unreachable")}</Note>
      </main>,
      root,
    );
    setTimeout(() => start(App), RETRY_MS);
  }
}
