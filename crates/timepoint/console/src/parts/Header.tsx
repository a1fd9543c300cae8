import type { ComponentChildren, VNode } from "preact";
import logo from "../logo.svg";
import { token } from "../server/api";
import { signOut } from "../server/session";
import { useStore } from "../store";
import { chosenTheme, isDark } from "../theme";
import { chosenLanguage, LANGUAGES, language, say } from "../words";

interface Props {
  home: string;
  name: string;
  /** Where the user can sign in, if that is not here. */
  signIn?: string | false;
  /** Signing out now would leave something undone. */
  isBusy?: boolean;
  children?: ComponentChildren;
}

export function Header({ home, name, signIn, isBusy, children }: Props): VNode {
  const [dark, hasToken] = [useStore(isDark), useStore(token) !== ""];
  return (
    <header class="bar">
      <a class="brand" href={home}>
        <img src={logo} alt="" width="28" height="28" />
        <span>{name}</span>
      </a>
      {children}
      <div class="tools">
        <select
          aria-label={say("language")}
          value={language()}
          onChange={(event) => chosenLanguage.set(event.currentTarget.value)}
        >
          {LANGUAGES.map((code) => (
            <option key={code} value={code}>
              {code.toUpperCase()}
            </option>
          ))}
        </select>
        <button
          type="button"
          class="icon"
          aria-label={say("dark_theme")}
          aria-pressed={dark}
          onClick={() => chosenTheme.set(dark ? "light" : "dark")}
        >
          <svg viewBox="0 0 16 16" aria-hidden="true">
            <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" />
            <path d="M8 1.5a6.5 6.5 0 0 0 0 13Z" fill="currentColor" />
          </svg>
        </button>
        {hasToken && !isBusy && (
          <button type="button" onClick={signOut}>
            {say("sign_out")}
          </button>
        )}
        {signIn && (
          <a class="button" href={signIn}>
            {say("sign_in")}
          </a>
        )}
      </div>
    </header>
  );
}
