// Trips: a route's, one in the timetable, and the one that a vehicle is on.

import type { FeatureCollection, Point } from "geojson";
import { path, withQuery } from "./api";
import { ONCE, type Reading, useReading } from "./reading";

export interface DatedTrip {
  trip_id: string;
  start_date: string;
  start_time: string;
  direction_id: number | null;
  shape_id: string | null;
  keeps_headway: boolean;
  origin: string;
  headsign: string;
  departure: number;
  vehicle_id: string | null;
  is_cancelled: boolean;
}

export const tripKey = (trip: DatedTrip): string =>
  `${trip.start_date} ${trip.start_time} ${trip.trip_id}`;

/** Without a date, those that a driver could take now. */
export function useRouteTrips(routeId?: string, date?: string): Reading<DatedTrip[]> {
  const url = routeId && withQuery("/console/trips", { route_id: routeId, date });
  return useReading(url, date ? undefined : 15);
}

interface PlannedTrip {
  route_id: string;
  trip_headsign: string;
  stop_times: { stop_id: string; stop_sequence: number; departure_time: string }[];
}

/** The end of an added trip's id, such as `T1~083000`. */
const COPY_MARK = /~(\d\d)(\d\d)\d\d$/;

/** When an added trip starts. */
export function startOfCopy(tripId?: string): string | undefined {
  return COPY_MARK.exec(tripId ?? "")
    ?.slice(1)
    .join(":");
}

export function usePlannedTrip(tripId?: string): PlannedTrip | undefined {
  // An added trip has the stops of the one that it copies.
  const id = tripId?.replace(COPY_MARK, "");
  const url = id && `${path`/v2/gtfs/trips/${id}`}?includeStopTimes=true`;
  return useReading<PlannedTrip>(url, ONCE).value;
}

export interface Call {
  stop_name: string;
  stop_sequence: number;
  arrival_time: string;
  realtime_arrival_time: string | null;
}

export interface Working {
  gtfs_trip_id: string;
  route_short_name: string;
  trip_headsign: string | null;
  delay: number | null;
  state_position: string;
  last_stop_sequence: number | null;
  stop_times: FeatureCollection<Point, Call>;
}

export function useWorking(vehicleId: string | false): Reading<Working> {
  const url = vehicleId && path`/v2/public/vehiclepositions/${vehicleId}`;
  return useReading(url && `${url}?scopes=info&scopes=stop_times`, 2);
}

export const callsOf = (working: Working): Call[] =>
  working.stop_times.features.map((feature) => feature.properties);

export const headsignOf = (working: Working): string =>
  working.trip_headsign ?? callsOf(working).at(-1)?.stop_name ?? "";

export const isPassed = (call: Call, working: Working): boolean =>
  call.stop_sequence <= (working.last_stop_sequence ?? -1);

export interface Run {
  run_id: string;
  vehicle_id: string;
  route_id: string;
  trip_id: string;
  start_date: string | null;
  start_time: string | null;
  run_lifecycle_state: string;
}
