// What staff see of a vehicle beside its trip.

import type { VNode } from "preact";
import { link } from "../address";
import { useAlone } from "../map/focus";
import { List } from "../parts/lists";
import { RouteBadge } from "../parts/marks";
import { Note } from "../parts/Note";
import { withQuery } from "../server/api";
import { useReading } from "../server/reading";
import { mayDispatch } from "../server/session";
import type { Run } from "../server/trips";
import { ago, serviceClock, serviceDay } from "../time";
import type { Heard } from "./Fleet";

/** Why it is on its trip, or on none, and what a dispatcher can do about it. */
export function VehicleDesk({ id, isOnMap }: { id: string; isOnMap: boolean }): VNode {
  const heard = useReading<Heard[]>(withQuery("/api/fleet/", { vehicle_id: id }), 3).value?.[0];
  const run = useReading<Run>(heard?.run_id ? `/api/runs/${heard.run_id}/` : false).value;
  useAlone(
    heard && !isOnMap
      ? {
          vehicle_id: id,
          gtfs_trip_id: "",
          gtfs_route_short_name: heard.label,
          bearing: null,
          delay: null,
          place: [heard.longitude, heard.latitude],
        }
      : null,
  );
  const trip = {
    route_id: run?.route_id,
    trip_id: run?.trip_id,
    start_time: run?.start_time,
    date: run?.start_date,
  };
  const kinds = run
    ? { cancel_trip: "Cancel…", short_turn: "Turn short…", release_vehicle: "Release…" }
    : { assign_vehicle: "Assign…" };
  return (
    <div class="stack" lang="en">
      {heard && (
        <Note>
          <p>{heard.reason}</p>
          <small>
            {[heard.state, heard.operator_id, `heard ${ago(heard.timestamp)}`]
              .filter(Boolean)
              .join(" · ")}
          </small>
        </Note>
      )}
      {mayDispatch() && (
        <div class="actions">
          {Object.entries(kinds).map(([kind, label]) => (
            <a
              key={kind}
              class="button"
              href={link("new-change", "", { kind, vehicle_id: id, ...trip })}
            >
              {label}
            </a>
          ))}
        </div>
      )}
    </div>
  );
}

export function VehicleRuns({ id }: { id: string }): VNode {
  const runs = useReading<Run[]>(withQuery("/api/runs/", { vehicle_id: id, limit: 10 }), 30).value;
  return (
    <div class="stack" lang="en">
      <h2>Play back a run</h2>
      {runs && (
        <List of={runs} empty="It has made no runs.">
          {(run) => (
            <li key={run.run_id}>
              <a href={link("runs", run.run_id)}>
                <RouteBadge id={run.route_id} />
                <span class="grow">{runStart(run)}</span>
                <small>{run.run_lifecycle_state}</small>
              </a>
            </li>
          )}
        </List>
      )}
    </div>
  );
}

export function runStart({ start_date, start_time, trip_id }: Run): string {
  return start_date && start_time
    ? `${serviceDay(start_date)} ${serviceClock(start_time)}`
    : trip_id;
}
