// Making a service change, putting it in words, and undoing it.

import type { VNode } from "preact";
import { Action } from "../parts/forms";
import { path, post, remove } from "../server/api";
import { type Place, useNetwork } from "../server/network";
import { startOfCopy, usePlannedTrip } from "../server/trips";
import { Store, useStore } from "../store";
import { serviceClock } from "../time";

export const KINDS = {
  cancel_trip: "Cancel a trip",
  close_stops: "Close stops",
  short_turn: "Turn a trip short",
  detour: "Detour",
  add_trip: "Add a trip",
  change_platform: "Change a platform",
  assign_vehicle: "Assign a vehicle",
  release_vehicle: "Release a vehicle",
};

export interface NewChange {
  kind: keyof typeof KINDS;
  start_date?: string;
  end_date?: string;
  from_time?: string;
  until_time?: string;
  route_id?: string;
  trip_id?: string;
  start_time?: string;
  stop_id?: string;
  stop_ids?: string[];
  replacement_stop_ids?: string[];
  path?: Place[];
  onto_trip_id?: string;
  platform?: string;
  vehicle_id?: string;
  note?: string;
  alert?: { header_text?: unknown };
}

export interface Change extends NewChange {
  id: string;
  start_date: string;
  new_trip_id?: string;
  author?: string;
  source?: string;
  created_at: string;
}

const lastChange = new Store<Change | null>(null);

export async function makeChange(change: NewChange): Promise<void> {
  lastChange.set(await post("/api/service-changes/", change));
}

export async function undoChange({ id }: Change): Promise<void> {
  await remove(path`/api/service-changes/${id}/`);
  if (lastChange.value?.id === id) lastChange.set(null);
}

/** Such as `the 08:11 to West on route 1`. One that the timetable lacks goes by its id. */
function useTripName({ trip_id: tripId, start_time }: Change): string {
  const start = start_time ?? startOfCopy(tripId);
  const [{ stops, routes }, planned] = [useNetwork(), usePlannedTrip(tripId)];
  const [first, last] = [planned?.stop_times[0], planned?.stop_times.at(-1)];
  if (!planned || !first || !last) {
    return `trip ${tripId}${start ? ` at ${serviceClock(start)}` : ""}`;
  }
  const headsign = planned.trip_headsign || (stops.get(last.stop_id)?.name ?? last.stop_id);
  const route = routes.get(planned.route_id)?.name ?? planned.route_id;
  return `the ${serviceClock(start ?? first.departure_time)} to ${headsign} on route ${route}`;
}

export function ChangeInWords({ change }: { change: Change }): VNode {
  const { stops, routes } = useNetwork();
  const trip = useTripName(change);
  const named = (ids?: (string | undefined)[]): string =>
    ids?.map((id = "") => stops.get(id)?.name ?? id).join(", ") ?? "";
  const route = `route ${routes.get(change.route_id ?? "")?.name ?? change.route_id}`;
  const scope = change.trip_id ? trip : change.route_id ? route : "every route";
  const instead = change.replacement_stop_ids?.length
    ? `, calling at ${named(change.replacement_stop_ids)}`
    : "";
  const words = {
    cancel_trip: `Cancelled ${trip}`,
    close_stops: `Closed ${named(change.stop_ids)} for ${scope}`,
    short_turn: `Ended ${trip} at ${named([change.stop_id])}`,
    detour: `Sent ${scope} around ${named(change.stop_ids)}${instead}`,
    add_trip: `Added ${trip}`,
    change_platform: `Moved ${trip} to platform ${change.platform} at ${named([change.stop_id])}`,
    assign_vehicle: `Assigned ${change.vehicle_id} to ${trip}`,
    release_vehicle: `Released ${change.vehicle_id}${change.trip_id ? ` from ${trip}` : ""}`,
  };
  return <>{words[change.kind]}</>;
}

/** A change takes one click, so its undo is at hand. */
export function LastChange(): VNode {
  const change = useStore(lastChange);
  return (
    <div role="status" lang="en">
      {change && (
        <div class="toast">
          <span class="grow">
            <ChangeInWords change={change} />.
          </span>
          <Action act={() => undoChange(change)}>Undo</Action>
          <button type="button" onClick={() => lastChange.set(null)}>
            Dismiss
          </button>
        </div>
      )}
    </div>
  );
}
