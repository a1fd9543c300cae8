// Forms and buttons that ask the server to do something, and show its refusal.

import type { ComponentChildren, VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { useNetwork } from "../server/network";
import { refresh } from "../server/reading";
import { say } from "../words";
import { Note } from "./Note";

/** An action, whether it is under way, and why it last failed. */
function useAttempt(): [(act: () => Promise<unknown>) => Promise<void>, boolean, VNode | false] {
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState("");
  const attempt = async (act: () => Promise<unknown>): Promise<void> => {
    if (isBusy) return;
    setBusy(true);
    setProblem("");
    await act().then(refresh, (error: Error) => setProblem(error.message));
    setBusy(false);
  };
  return [attempt, isBusy, problem !== "" && <Note kind="problem">{problem}</Note>];
}

interface ActionProps {
  act: () => Promise<unknown>;
  kind?: "primary" | "danger";
  /** A question to ask first, for what cannot be undone. */
  confirm?: string;
  children: ComponentChildren;
}

export function Action({ act, kind, confirm, children }: ActionProps): VNode {
  const [attempt, isBusy, problem] = useAttempt();
  // By the second click of a double one, the next row of a list may have moved under the pointer.
  const onClick = (event: MouseEvent): unknown =>
    event.detail <= 1 && (!confirm || window.confirm(confirm)) && attempt(act);
  return (
    <>
      <button type="button" class={kind} aria-disabled={isBusy} onClick={onClick}>
        {children}
      </button>
      {problem}
    </>
  );
}

/** What a form holds. An empty field is absent. */
export interface Entries {
  one: (name: string) => string | undefined;
  all: (name: string) => string[];
}

interface FormProps {
  submit: string;
  act: (entries: Entries) => Promise<unknown>;
  children: ComponentChildren;
}

export function Form({ submit, act, children }: FormProps): VNode {
  const [attempt, isBusy, problem] = useAttempt();
  const onSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    const data = new FormData(event.currentTarget as HTMLFormElement);
    const all = (name: string): string[] => data.getAll(name).map(String).filter(Boolean);
    void attempt(() => act({ all, one: (name) => all(name)[0] }));
  };
  return (
    <form onSubmit={onSubmit}>
      {children}
      {problem}
      <button type="submit" class="primary" aria-disabled={isBusy}>
        {submit}
      </button>
    </form>
  );
}

interface FieldProps {
  label: string;
  name?: string;
  required?: boolean;
  /** With `onChange`, the field shows this. Without, it only starts with it. */
  value?: string;
  onChange?: (value: string) => void;
}

interface InputProps extends FieldProps {
  type?: string;
  autocomplete?: string;
}

export function Input({ label, value, onChange, ...rest }: InputProps): VNode {
  const id = useId();
  const shown = onChange ? { value } : { defaultValue: value };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        {...(rest as object)}
        {...shown}
        onChange={(event) => onChange?.(event.currentTarget.value)}
      />
    </div>
  );
}

/** A value and its label. */
export type Choice = [string, string];

interface SelectProps extends FieldProps {
  choices: Choice[];
  /** The label for choosing nothing. A required field asks for a choice. */
  none?: string;
}

export function Select({ label, value, onChange, choices, none, ...rest }: SelectProps): VNode {
  const [id, [own, setOwn]] = [useId(), useState(value)];
  const empty = none ?? (rest.required ? say("choose") : undefined);
  const all: Choice[] = empty ? [["", empty], ...choices] : choices;
  const wanted = onChange ? value : own;
  const shown = (all.find(([value]) => value === wanted) ?? all[0])?.[0];
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        {...rest}
        value={shown}
        onChange={(event) => (onChange ?? setOwn)(event.currentTarget.value)}
      >
        {all.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

export function RouteSelect(props: Omit<SelectProps, "choices" | "label">): VNode {
  const choices = [...useNetwork().routes.values()].map(
    ({ id, name, long_name }): Choice => [
      id,
      long_name && long_name !== name ? `${name} · ${long_name}` : name,
    ],
  );
  return <Select label={say("route")} choices={choices} {...props} />;
}
