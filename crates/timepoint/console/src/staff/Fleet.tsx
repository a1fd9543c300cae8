// Every vehicle that is registered or being heard from.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { link } from "../address";
import { Table } from "../parts/lists";
import { Delay, RouteBadge } from "../parts/marks";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { search } from "../search";
import { byName } from "../server/network";
import { ONCE, useReading } from "../server/reading";
import { isAdmin } from "../server/session";
import { ago } from "../time";

export interface Heard {
  vehicle_id: string;
  label: string;
  latitude: number;
  longitude: number;
  timestamp: string;
  run_id: string | null;
  state: string | null;
  route_id: string | null;
  trip_id: string | null;
  delay_secs: number | null;
  operator_id: string | null;
  reason: string;
}

type Row = Pick<Heard, "vehicle_id" | "label"> & Partial<Heard>;

export function Fleet(): VNode {
  const heard = useReading<Heard[]>("/api/fleet/", 5);
  const registered =
    useReading<{ id: string; label: string | null }[]>("/api/vehicle/", ONCE).value ?? [];
  const [query, setQuery] = useState("");
  const rows = new Map<string, Row>(
    registered.map(({ id, label }) => [id, { vehicle_id: id, label: label ?? id }]),
  );
  for (const vehicle of heard.value ?? []) rows.set(vehicle.vehicle_id, vehicle);
  const found = search(
    rows.values(),
    query,
    (it) => `${it.label} ${it.vehicle_id} ${it.trip_id ?? ""} ${it.operator_id ?? ""}`,
  );
  const token = (it: Row): VNode => (
    <a href={link("tokens", "", { role: "device", vehicle: it.vehicle_id })}>Tokens</a>
  );
  return (
    <>
      <Title
        text="Fleet"
        under={heard.value && `${heard.value.length} of ${rows.size} vehicles are reporting.`}
      >
        <input
          type="search"
          aria-label="Find a vehicle"
          placeholder="Find a vehicle"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </Title>
      <Read from={heard}>
        {() => (
          <Table
            label="Fleet"
            rows={found.sort(
              (a, b) => Number(!a.timestamp) - Number(!b.timestamp) || byName(a.label, b.label),
            )}
            rowKey={(it) => it.vehicle_id}
            empty={
              rows.size
                ? "No vehicle fits the search."
                : "No vehicle is known. A first report registers one."
            }
            columns={[
              {
                head: "Vehicle",
                cell: (it) => (
                  <a href={link("vehicles", it.vehicle_id)}>
                    <b>{it.label}</b>
                  </a>
                ),
              },
              {
                head: "Trip",
                cell: (it) =>
                  it.route_id && (
                    <>
                      <RouteBadge id={it.route_id} /> {it.trip_id}
                    </>
                  ),
              },
              { head: "State", cell: (it) => it.state ?? (it.timestamp ? "No run" : "Silent") },
              {
                head: "Running",
                cell: (it) => typeof it.delay_secs === "number" && <Delay secs={it.delay_secs} />,
              },
              { head: "Heard", cell: (it) => it.timestamp && ago(it.timestamp) },
              {
                head: "Why",
                kind: "wide",
                cell: (it) => it.reason && <span class="muted">{it.reason}</span>,
              },
              isAdmin() && { head: "Access", cell: token },
            ]}
          />
        )}
      </Read>
    </>
  );
}
