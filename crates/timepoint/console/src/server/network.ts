// The timetable's routes and stops.

import type { FeatureCollection, MultiLineString, Point } from "geojson";
import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { withQuery } from "./api";
import { ONCE, type Reading, useReading } from "./reading";
import { site } from "./site";

/** Longitude, then latitude. */
export type Place = [number, number];

export interface Route {
  id: string;
  name: string;
  long_name: string;
  color: string;
  places: Place[];
}

export interface Stop {
  id: string;
  name: string;
  routes: string[];
  parent?: string;
  place: Place;
}

export interface Network {
  geojson: FeatureCollection;
  /** In the order of their names. */
  routes: Map<string, Route>;
  routesByName: Map<string, Route>;
  stops: Map<string, Stop>;
}

type Features = FeatureCollection<
  MultiLineString | Point,
  Omit<Route, "places"> & Omit<Stop, "place">
>;

/** For routes that have no colour. None is near those of early, on time and late. */
const PALETTE = ["2f6fb7", "b5527d", "7f7019", "2b7891", "7b6653", "56688a"];

const CHECK_SECS = 60;

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function index(geojson: Features): Network {
  const routes: Route[] = [];
  const stops = new Map<string, Stop>();
  for (const { geometry, properties } of geojson.features) {
    if (geometry.type === "Point") {
      stops.set(properties.id, { ...properties, place: geometry.coordinates as Place });
    } else {
      const hasColour = /^(?!f{6})[\da-f]{6}$/i.test(properties.color);
      properties.color = `#${hasColour ? properties.color : PALETTE[routes.length % PALETTE.length]}`;
      routes.push({ ...properties, places: geometry.coordinates.flat() as Place[] });
    }
  }
  routes.sort((a, b) => byName(a.name, b.name));
  const order = new Map(routes.map((route, place) => [route.id, place]));
  for (const stop of stops.values()) {
    stop.routes.sort((a, b) => (order.get(a) ?? 0) - (order.get(b) ?? 0));
  }
  return {
    geojson,
    routes: new Map(routes.map((route) => [route.id, route])),
    routesByName: new Map(routes.map((route) => [route.name, route])),
    stops,
  };
}

export function useLoadedNetwork(): Reading<Network> {
  // A console stays open for days. The fragment is not sent, but makes a new timetable a new URL.
  const { timetable_id } = useReading<typeof site>("/console/site", CHECK_SECS).value ?? site;
  const { value, error } = useReading<Features>(`/console/network#${timetable_id}`, ONCE);
  return { value: useMemo(() => value && index(value), [value]), error };
}

export const NetworkContext = createContext(index({ type: "FeatureCollection", features: [] }));

export function useNetwork(): Network {
  return useContext(NetworkContext);
}

/** One way along a route. The most usual headsign is first. */
export interface Direction {
  headsigns: string[];
  stop_ids: string[];
}

export function useDirections(routeId?: string): Reading<Direction[]> {
  const url = routeId && withQuery("/console/directions", { route_id: routeId });
  return useReading(url, CHECK_SECS);
}
