// Every vehicle on the map, kept up to date by one stream.

import type { FeatureCollection, Point } from "geojson";
import { Store } from "../store";
import type { Place } from "./network";
import { listen } from "./stream";

export interface Vehicle {
  vehicle_id: string;
  gtfs_trip_id: string;
  gtfs_route_short_name: string;
  bearing: number | null;
  delay: number | null;
  place: Place;
}

type News = FeatureCollection<Point, Omit<Vehicle, "place">> & { removed?: string[] };

/** A large fleet sends twenty events a second, and a person needs far fewer. */
const PUBLISH_MS = 500;

/** `null` until the first news. */
export const vehicles = new Store<Map<string, Vehicle> | null>(null);
export const isOffline = new Store(false);

/** Returns what stops it. */
export function followVehicles(): () => void {
  const known = new Map<string, Vehicle>();
  let timer = 0;
  const publish = (): void => {
    timer = 0;
    vehicles.set(new Map(known));
  };
  const change = ({ features, removed = [] }: News): void => {
    for (const id of removed) known.delete(id);
    for (const { properties, geometry } of features) {
      known.set(properties.vehicle_id, { ...properties, place: geometry.coordinates as Place });
    }
    timer ||= setTimeout(publish, vehicles.value ? PUBLISH_MS : 0);
  };
  const state = (news: News): void => {
    known.clear();
    change(news);
    isOffline.set(false);
  };
  const close = listen("/v2/stream/vehiclepositions", {}, { state, change }, () =>
    isOffline.set(true),
  );
  return () => {
    close();
    clearTimeout(timer);
    vehicles.set(null);
  };
}
