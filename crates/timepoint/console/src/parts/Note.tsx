import type { ComponentChildren, VNode } from "preact";
import type { Reading } from "../server/reading";
import { say } from "../words";

interface Props {
  kind?: "plain" | "warning" | "problem";
  children: ComponentChildren;
}

export function Note({ kind = "plain", children }: Props): VNode {
  return (
    <div class={`note ${kind}`} role={kind === "problem" ? "alert" : undefined}>
      {children}
    </div>
  );
}

interface ReadProps<T> {
  from: Reading<T>;
  children: (value: T) => ComponentChildren;
}

/** Draws what has been read, or says why it cannot. */
export function Read<T>({ from: { value, error }, children }: ReadProps<T>): VNode {
  return (
    <>
      {error && <Note kind="problem">{error.message}</Note>}
      {value === undefined
        ? !error && <p class="muted loading">{say("loading")}</p>
        : children(value)}
    </>
  );
}
