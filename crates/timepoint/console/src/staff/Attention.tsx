// What the engine finds wrong, with the changes that would answer it.

import type { VNode } from "preact";
import { type Address, amend, link } from "../address";
import { useFocus } from "../map/focus";
import { Action } from "../parts/forms";
import { List } from "../parts/lists";
import { RouteBadge } from "../parts/marks";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { type Reading, useReading } from "../server/reading";
import { mayDispatch } from "../server/session";
import { makeChange, type NewChange } from "./service-changes";

interface Concern {
  id: string;
  kind: string;
  text: string;
  vehicle_ids: string[];
  route_id: string;
  trip_id: string;
  start_date: string;
  start_time: string;
  actions: { label: string; change: NewChange }[];
}

const NAMES: Record<string, string | undefined> = {
  no_vehicle: "No vehicle",
  lost_signal: "Lost signal",
  off_route: "Off route",
  early: "Early",
  late: "Late",
  bunched: "Bunched",
  gapped: "Gap",
  two_vehicles: "Two vehicles",
  detour: "Detour",
};

function useConcerns(everySecs: number): Reading<Concern[]> {
  return useReading("/api/attention/", everySecs);
}

export function AttentionCount(): VNode | null {
  const count = useConcerns(5).value?.length;
  return count ? <span class="pip">{count}</span> : null;
}

export function Attention({ query }: Address): VNode {
  const concerns = useConcerns(3);
  useFocus({ routeId: query.route_id, vehicleId: query.vehicle_id });
  return (
    <>
      <Title text="Needs attention" under="The most urgent is first." />
      <Read from={concerns}>
        {(all) => (
          <List of={all} empty="Nothing needs attention.">
            {(it) => <Item key={it.id} concern={it} />}
          </List>
        )}
      </Read>
    </>
  );
}

function Item({ concern }: { concern: Concern }): VNode {
  const { kind, text, vehicle_ids, route_id, trip_id, start_date, start_time, actions } = concern;
  return (
    <li class="concern">
      <p>
        <RouteBadge id={route_id} /> <b>{NAMES[kind] ?? kind}</b>
      </p>
      <p>{text}</p>
      <div class="actions">
        {mayDispatch() &&
          actions.map(({ label, change }) => (
            <Action key={label} kind="primary" act={() => makeChange(change)}>
              {label}
            </Action>
          ))}
        <button type="button" onClick={() => amend({ route_id, vehicle_id: vehicle_ids[0] })}>
          Show
        </button>
        {mayDispatch() && (
          <a
            class="button"
            href={link("new-change", "", {
              kind: kind === "no_vehicle" ? "assign_vehicle" : "short_turn",
              route_id,
              trip_id,
              start_time,
              date: start_date,
            })}
          >
            {kind === "no_vehicle" ? "Assign…" : "Change…"}
          </a>
        )}
        {vehicle_ids.map((id) => (
          <a key={id} href={link("vehicles", id)}>
            {id}
          </a>
        ))}
      </div>
    </li>
  );
}
