// The small signs that stand for a route and for lateness.

import type { VNode } from "preact";
import { delayText, type Lateness, lateness, SHAPES } from "../lateness";
import { useNetwork } from "../server/network";

export function Shape({ of }: { of: Lateness }): VNode {
  return (
    <svg class={`shape ${of}`} viewBox="-6 -6 12 12" aria-hidden="true">
      <path d={SHAPES[of]} />
    </svg>
  );
}

export function Delay({ secs }: { secs: number | null }): VNode {
  return (
    <span class={`delay ${lateness(secs)}`}>
      <Shape of={lateness(secs)} />
      {delayText(secs)}
    </span>
  );
}

/** Riders' replies give only a route's name, and staff's only its id. */
export function RouteBadge({ id, name }: { id?: string | null; name?: string }): VNode {
  const { routes, routesByName } = useNetwork();
  const route = routes.get(id ?? "") ?? routesByName.get(name ?? "");
  const style = route && { background: route.color, color: inkOn(route.color) };
  return (
    <span class="badge" style={style}>
      {route?.name ?? name ?? id}
    </span>
  );
}

/** Black or white, whichever has more contrast by WCAG's measure. A feed's own choice may have none. */
function inkOn(background: string): string {
  const [red = 0, green = 0, blue = 0] = [1, 3, 5].map((start) => {
    const share = Number.parseInt(background.slice(start, start + 2), 16) / 255;
    return share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4;
  });
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 ? "#000" : "#fff";
}
