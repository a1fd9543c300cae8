// Each view's own URL. It is all after the `#`, such as `#/stops/central` or `#/reports?by=hour`.

import { type Query, withQuery } from "./server/api";
import { Store } from "./store";

export interface Address {
  view: string;
  id: string;
  query: Record<string, string | undefined>;
}

function read(): Address {
  const [path = "", search] = location.hash.slice(2).split("?");
  const [view = "", id = ""] = path.split("/");
  const query = Object.fromEntries(new URLSearchParams(search));
  return { view, id: new URLSearchParams(`id=${id}`).get("id") ?? "", query };
}

export const address = new Store(read());
addEventListener("hashchange", () => address.set(read()));

export function link(view: string, id = "", query: Query = {}): string {
  return withQuery(`#/${view}${id && `/${encodeURIComponent(id)}`}`, query);
}

export function go(to: string): void {
  location.hash = to;
}

/** Changes some of the view's settings, without adding to the browser's history. */
export function amend(changes: Query): void {
  const { view, id, query } = address.value;
  location.replace(link(view, id, { ...query, ...changes }));
}
