// Server-sent events that come back after any failure.

import { type Query, token, withQuery } from "./api";
import { site } from "./site";

const RETRY_MS = 3000;

/**
 * Returns what closes the stream. A hidden tab has none open, since a browser allows a server only
 * six connections.
 */
export function listen<T>(
  url: string,
  query: Query,
  events: Record<string, (data: T) => void>,
  onLost: () => void,
): () => void {
  let source: EventSource | undefined;
  let timer = 0;
  const close = (): void => {
    source?.close();
    clearTimeout(timer);
  };
  const open = (): void => {
    close();
    if (document.hidden) return;
    const secret = site.riders_need_token ? token.value : null;
    source = new EventSource(withQuery(url, { ...query, token: secret }));
    for (const [name, handle] of Object.entries(events)) {
      source.addEventListener(name, (event) => handle(JSON.parse(event.data)));
    }
    source.onerror = () => {
      close();
      timer = setTimeout(open, RETRY_MS);
      onLost();
    };
  };
  open();
  document.addEventListener("visibilitychange", open);
  return () => {
    document.removeEventListener("visibilitychange", open);
    close();
  };
}
