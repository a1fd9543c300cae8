// A driver's commands to their run.

import { hasStatus, path, post } from "../server/api";
import type { DatedTrip, Run } from "../server/trips";
import { say } from "../words";

const WAITING = ["Initialized", "Confirmed", "Tracking"];
const UNDER_WAY = ["In Progress", "No Signal"];

export const isLive = (run: Run): boolean =>
  [...WAITING, ...UNDER_WAY].includes(run.run_lifecycle_state);

/** A dispatcher who drives must not cancel the trip for riders by ending their own run. */
const send = (runId: string, event: string): Promise<unknown> =>
  post(path`/api/runs/${runId}/update/`, { event, details: { actor_role: "operator" } });

export async function createRun(
  operator_id: string,
  vehicle_id: string,
  route_id: string,
  trip: DatedTrip,
): Promise<void> {
  const { trip_id, direction_id, shape_id, start_date, start_time } = trip;
  // A lap of a trip that only keeps a headway starts when the driver does.
  const start = trip.keeps_headway ? {} : { start_date, start_time };
  const request = { operator_id, vehicle_id, route_id, trip_id, direction_id, shape_id, ...start };
  await post("/api/create-run/", { ...request, schedule_relationship: "SCHEDULED" }).catch(
    (error) => {
      throw hasStatus(error, 422) ? new Error(say("trip_taken")) : error;
    },
  );
}

export const confirmRun = (runId: string): Promise<unknown> =>
  send(runId, "run_confirmed_by_operator");

/** False if the vehicle is not on its last stretch. */
export async function completeRun(run: Run): Promise<boolean> {
  try {
    await send(run.run_id, "run_completed");
    return true;
  } catch (error) {
    if (hasStatus(error, 422)) return false;
    throw error;
  }
}

export function abandonRun(run: Run): Promise<unknown> {
  return send(
    run.run_id,
    WAITING.includes(run.run_lifecycle_state) ? "cancel_run" : "run_interrupted",
  );
}
