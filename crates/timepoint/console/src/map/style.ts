// What MapLibre draws: routes and stops, over streets or over nothing.

import type {
  ExpressionSpecification,
  FilterSpecification,
  LayerSpecification,
  StyleSpecification,
} from "maplibre-gl";
import type { Network } from "../server/network";
import { site } from "../server/site";
import { colour } from "../theme";
import type { Focus } from "./focus";

export const STOPS_LAYER = "timepoint-stops";
/** A network with more stops than this shows them only from close by. */
const FEW_STOPS = 400;

/** `undefined` if there are none to be had. */
export async function fetchStreets(isDark: boolean): Promise<StyleSpecification | undefined> {
  const url = site.streets.at(isDark ? -1 : 0);
  const style =
    url &&
    (await fetch(url)
      .then((reply) => reply.json())
      .catch(() => undefined));
  return style?.layers && style.sources ? style : undefined;
}

export function mapStyle(
  network: Network,
  focus: Focus,
  streets?: StyleSpecification,
): StyleSpecification {
  const background: LayerSpecification = {
    id: "timepoint-land",
    type: "background",
    paint: { "background-color": colour("land") },
  };
  return {
    ...streets,
    version: 8,
    sources: {
      ...streets?.sources,
      network: { type: "geojson", data: network.geojson },
      trail: {
        type: "geojson",
        data: { type: "MultiLineString", coordinates: focus.trail ? [focus.trail] : [] },
      },
    },
    layers: [background, ...(streets?.layers ?? []), ...networkLayers(network, focus)],
  };
}

/** A route's own colour may vanish on this background, or be mistaken for a vehicle's lateness. */
function toned(towards: string, share: number): ExpressionSpecification {
  return ["interpolate", ["linear"], share, 0, ["to-color", ["get", "color"]], 1, colour(towards)];
}

function networkLayers(network: Network, { routeId }: Focus): LayerSpecification[] {
  const line = {
    type: "line",
    source: "network",
    layout: { "line-cap": "round", "line-join": "round" },
  } as const;
  const isRoute: FilterSpecification = ["has", "color"];
  return [
    {
      ...line,
      id: "timepoint-routes",
      filter: isRoute,
      paint: {
        "line-color": routeId ? colour("faint") : toned("edge", 0.55),
        "line-width": ["interpolate", ["linear"], ["zoom"], 9, 1.2, 13, 3, 17, 6],
      },
    },
    {
      ...line,
      id: "timepoint-route",
      filter: ["all", isRoute, ["==", ["get", "id"], routeId ?? ""]],
      paint: { "line-color": toned("muted", 0.3), "line-width": 5 },
    },
    {
      ...line,
      id: "timepoint-trail",
      source: "trail",
      paint: { "line-color": colour("accent"), "line-width": 7 },
    },
    {
      id: STOPS_LAYER,
      type: "circle",
      source: "network",
      minzoom: routeId || network.stops.size <= FEW_STOPS ? 0 : 13,
      filter: routeId
        ? ["all", ["has", "routes"], ["in", routeId, ["get", "routes"]]]
        : ["has", "routes"],
      paint: {
        "circle-radius": ["interpolate", ["linear"], ["zoom"], 10, 1.2, 13, 2.6, 17, 6],
        "circle-color": colour("surface"),
        "circle-stroke-color": colour("muted"),
        "circle-stroke-width": ["interpolate", ["linear"], ["zoom"], 10, 0.6, 14, 1.5],
      },
    },
  ];
}
