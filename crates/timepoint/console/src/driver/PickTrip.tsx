import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Choice, type Entries, Form, RouteSelect, Select } from "../parts/forms";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { byName } from "../server/network";
import { ONCE, useReading } from "../server/reading";
import { type DatedTrip, tripKey, useRouteTrips } from "../server/trips";
import { remembered, useStore } from "../store";
import { clock, now } from "../time";
import { say } from "../words";
import { createRun } from "./runs";

/** The next trip is most often on the same vehicle and route. */
const chosenVehicle = remembered("timepoint.vehicle");
const chosenRoute = remembered("timepoint.route");

const PEEK_PX = 36;

export function PickTrip({ operatorId }: { operatorId: string }): VNode {
  const [vehicleId, routeId] = [useStore(chosenVehicle), useStore(chosenRoute)];
  const vehicles = useReading<{ id: string; label: string | null }[]>("/api/vehicle/", ONCE).value;
  const choices = vehicles
    ?.map(({ id, label }): Choice => [id, label ?? id])
    .sort((a, b) => byName(a[1], b[1]));
  const trips = useRouteTrips(routeId);
  const begin = async ({ one }: Entries): Promise<void> => {
    const trip = trips.value?.find((it) => tripKey(it) === one("trip"));
    if (!trip) throw new Error(say("pick_trip"));
    await createRun(operatorId, vehicleId, routeId, trip);
  };
  return (
    <div class="card">
      <Title text={say("pick_trip")} />
      <Form submit={say("start_run")} act={begin}>
        <Select
          label={say("vehicle")}
          choices={choices ?? []}
          value={vehicleId}
          onChange={(id) => chosenVehicle.set(id)}
          required
        />
        <RouteSelect value={routeId} onChange={(id) => chosenRoute.set(id)} required />
        {routeId && (
          <Read from={trips}>{(all) => <Trips of={all.filter((it) => !it.is_cancelled)} />}</Read>
        )}
      </Form>
    </div>
  );
}

function Trips({ of }: { of: DatedTrip[] }): VNode {
  const list = useRef<HTMLFieldSetElement>(null);
  // The list opens at the next departure. Trips that should have left are above it.
  useEffect(() => {
    const next = list.current?.querySelector<HTMLElement>(".upcoming");
    list.current?.scrollTo(0, (next?.offsetTop ?? 0) - PEEK_PX);
  }, []);
  if (of.length === 0) return <p class="empty">{say("no_trips")}</p>;
  return (
    <fieldset ref={list} class="trips" aria-label={say("trip")}>
      {of.map((trip) => (
        <label key={tripKey(trip)} class={trip.departure > now() ? "upcoming" : undefined}>
          <input type="radio" name="trip" value={tripKey(trip)} required />
          <b>{clock(trip.departure)}</b>
          <span class="grow">
            {trip.headsign}
            <small class="under">
              {say("from_stop", trip.origin)}{" "}
              {trip.vehicle_id && <span class="tag">{trip.vehicle_id}</span>}
            </small>
          </span>
        </label>
      ))}
    </fieldset>
  );
}
