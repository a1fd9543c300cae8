// A value that components can watch.

import { useEffect, useReducer } from "preact/hooks";

export class Store<T> {
  private readonly watchers = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const watcher of [...this.watchers]) watcher();
  }

  /** Returns what stops the watching. */
  watch(watcher: () => void): () => void {
    this.watchers.add(watcher);
    return () => void this.watchers.delete(watcher);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const drawn = store.value;
  useEffect(() => store.watch(redraw), [store]);
  // It may have changed before the watching began.
  useEffect(() => void (store.value !== drawn && redraw()));
  return drawn;
}

/** A text that outlives the page, where the browser allows that. Empty means none. */
export function remembered(key: string): Store<string> {
  const store = new Store("");
  try {
    store.value = localStorage.getItem(key) ?? "";
    store.watch(() =>
      store.value ? localStorage.setItem(key, store.value) : localStorage.removeItem(key),
    );
  } catch {
    // Storage is switched off.
  }
  return store;
}
