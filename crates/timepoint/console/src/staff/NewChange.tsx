// The form for a service change. Its address holds the kind, the route and the trip.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Address, amend, go, link } from "../address";
import { type Choice, type Entries, Form, Input, RouteSelect, Select } from "../parts/forms";
import { Title } from "../parts/Title";
import { useNetwork } from "../server/network";
import { type DatedTrip, tripKey, usePlannedTrip, useRouteTrips } from "../server/trips";
import { clock, day, now, serviceDay } from "../time";
import { PathPicker } from "./PathPicker";
import { StopPicker } from "./StopPicker";
import { type NewChange as Change, KINDS, makeChange } from "./service-changes";

type Kind = Change["kind"];

const isKind = (text?: string): text is Kind => Object.hasOwn(KINDS, text ?? "");
const tripName = (trip: DatedTrip): string =>
  `${clock(trip.departure)} ${trip.headsign}, from ${trip.origin}` +
  (trip.is_cancelled ? " (cancelled)" : trip.vehicle_id ? ` (${trip.vehicle_id})` : "");

export function NewChange({ query }: Address): VNode {
  const kind = isKind(query.kind) ? query.kind : "cancel_trip";
  const date = serviceDay(query.date ?? day(now()));
  const trips = useRouteTrips(query.route_id, date).value ?? [];
  const trip = trips.find(
    (it) => it.trip_id === query.trip_id && it.start_time === (query.start_time ?? it.start_time),
  );
  const [stopIds, setStopIds] = useState(query.stop_id ? [query.stop_id] : []);
  const isOfStops = kind === "close_stops" || kind === "detour";
  const isOfVehicle = kind === "assign_vehicle" || kind === "release_vehicle";
  const chooseTrip = (key: string): void => {
    const chosen = trips.find((it) => tripKey(it) === key);
    amend({ trip_id: chosen?.trip_id, start_time: chosen?.start_time });
  };
  const submit = async ({ one, all }: Entries): Promise<void> => {
    const some = (name: string): string[] | undefined => (all(name).length ? all(name) : undefined);
    const ofTrip = kind === "release_vehicle" ? undefined : trip;
    await makeChange({
      kind,
      // Left to itself, the server includes last night's trips while they still run.
      start_date: trip || query.date ? one("start_date") : undefined,
      end_date: one("end_date"),
      from_time: one("from_time"),
      until_time: endAfter(one("from_time"), one("until_time")),
      route_id: isOfStops && !trip ? query.route_id : undefined,
      trip_id: ofTrip?.trip_id,
      start_time: one("start_time") ?? ofTrip?.start_time,
      stop_id: one("stop_id"),
      stop_ids: some("stop_ids"),
      replacement_stop_ids: some("replacement_stop_ids"),
      path: all("path").map((json) => JSON.parse(json))[0],
      onto_trip_id: one("onto_trip_id"),
      platform: one("platform"),
      vehicle_id: one("vehicle_id"),
      note: one("note"),
      alert: one("alert") ? { header_text: one("alert") } : undefined,
    });
    go(link("changes"));
  };
  return (
    <div class="card form">
      <Title text="Change service" />
      <Form submit={KINDS[kind]} act={submit}>
        <Select
          label="Change"
          choices={Object.entries(KINDS)}
          value={kind}
          onChange={(kind) => amend({ kind })}
        />
        {isOfVehicle && (
          <Input label="Vehicle" name="vehicle_id" value={query.vehicle_id} required />
        )}
        {kind !== "release_vehicle" && (
          <>
            <div class="fields">
              <Input
                label="Service date"
                name="start_date"
                type="date"
                value={date}
                onChange={(date) => amend({ date })}
                required
              />
              {!isOfVehicle && <Input label="Last date (optional)" name="end_date" type="date" />}
            </div>
            <RouteSelect
              value={query.route_id}
              onChange={(route_id) => amend({ route_id, trip_id: null, start_time: null })}
              required={kind !== "close_stops"}
              none={kind === "close_stops" ? "Every route" : undefined}
            />
            <Select
              label={kind === "add_trip" ? "Trip to copy" : "Trip"}
              choices={trips.map((it) => [tripKey(it), tripName(it)])}
              value={trip && tripKey(trip)}
              onChange={chooseTrip}
              required={!isOfStops}
              none={isOfStops ? "Every trip" : undefined}
            />
          </>
        )}
        {isOfStops && (
          <>
            <StopPicker
              label={kind === "detour" ? "Stops bypassed" : "Stops"}
              name="stop_ids"
              first={stopIds}
              onChange={setStopIds}
              routeId={query.route_id}
            />
            {kind === "detour" && (
              <>
                <StopPicker label="Stops served instead (optional)" name="replacement_stop_ids" />
                <PathPicker name="path" routeId={query.route_id} stopId={stopIds[0]} />
              </>
            )}
            <div class="fields">
              <Input label="From (optional)" name="from_time" type="time" />
              <Input label="Until (optional)" name="until_time" type="time" />
            </div>
          </>
        )}
        {(kind === "short_turn" || kind === "change_platform") && (
          <StopOfTrip label={kind === "short_turn" ? "Last stop" : "Stop"} trip={trip} />
        )}
        {kind === "short_turn" && (
          <Select
            label="Then go on as"
            name="onto_trip_id"
            none="The next trip of its duty, if that comes by"
            choices={returning(trip, trips)}
          />
        )}
        {kind === "change_platform" && <Input label="Platform" name="platform" required />}
        {kind === "add_trip" && (
          <Input label="The copy leaves at" name="start_time" type="time" required />
        )}
        {!isOfVehicle && <Input label="Alert for riders (optional)" name="alert" />}
        <Input label="Note for staff (optional)" name="note" />
      </Form>
    </div>
  );
}

function StopOfTrip({ label, trip }: { label: string; trip?: DatedTrip }): VNode {
  const [{ stops }, planned] = [useNetwork(), usePlannedTrip(trip?.trip_id)];
  const ids = [...new Set(planned?.stop_times.map((it) => it.stop_id))];
  return (
    <Select
      label={label}
      name="stop_id"
      required
      choices={ids.map((id) => [id, stops.get(id)?.name ?? id])}
    />
  );
}

/** Hours that end at 02:00 after starting at 22:00 end at 26:00 of the service day. */
function endAfter(from = "", until?: string): string | undefined {
  return until && until <= from ? `${Number(until.slice(0, 2)) + 24}${until.slice(2)}` : until;
}

/** The trips that go the other way, and leave no earlier. */
function returning(trip: DatedTrip | undefined, trips: DatedTrip[]): Choice[] {
  const later = trips.filter(
    (it) => trip && it.headsign !== trip.headsign && it.departure >= trip.departure,
  );
  return later.map((it) => [it.trip_id, tripName(it)]);
}
