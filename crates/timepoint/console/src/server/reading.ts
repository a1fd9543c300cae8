// What a component reads from the server, kept fresh.

import { useEffect, useState } from "preact/hooks";
import { Store, useStore } from "../store";
import { get, hasStatus } from "./api";

export interface Reading<T> {
  value?: T;
  error?: Error;
}

const edition = new Store(0);
const RETRY_SECS = 5;
export const ONCE = 0;

/** Has everything on the page read again, after a write. */
export function refresh(): void {
  edition.set(edition.value + 1);
}

/**
 * Without a `url`, nothing is read. It is read again after each write, unless `everySecs` is
 * `ONCE`. A hidden tab does not ask.
 */
export function useReading<T>(url: string | false | undefined, everySecs?: number): Reading<T> {
  const [state, setState] = useState<Reading<T> & { url?: string }>({});
  const written = useStore(edition);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a write is a reason to read again
  useEffect(() => {
    if (!url) return;
    let [isWanted, timer] = [true, 0];
    const later = (secs?: number): void => {
      if (secs) timer = setTimeout(() => (document.hidden ? later(1) : read()), secs * 1000);
    };
    const read = async (): Promise<void> => {
      const outcome: Reading<T> = await get<T>(url).then(
        (value) => ({ value }),
        (error: Error) => ({ error }),
      );
      if (!isWanted) return;
      const mayPass = hasStatus(outcome.error, 0, 429, 502, 503);
      // What was known stays through an outage, beside the error.
      setState((old) => ({
        ...(mayPass && old.url === url && old),
        url,
        error: undefined,
        ...outcome,
      }));
      later(everySecs || (mayPass ? RETRY_SECS : undefined));
    };
    void read();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [url, everySecs, everySecs === ONCE || written]);
  return state.url === url ? state : {};
}
