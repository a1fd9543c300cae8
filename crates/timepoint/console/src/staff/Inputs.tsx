// Input health: what was refused, from whom, and why.

import type { VNode } from "preact";
import { Table } from "../parts/lists";
import { Note, Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { useReading } from "../server/reading";
import { ago } from "../time";

interface Health {
  inputs: { input: string; accepted: number; refused: number; last_at: string }[];
  refusals: {
    input: string;
    vehicle_id: string | null;
    reason: string;
    count: number;
    last_at: string;
  }[];
  failing: string[];
}

const count = (number: number): string => number.toLocaleString("en");

export function Inputs(): VNode {
  return (
    <>
      <Title text="Input health" under="Reports since the server started." />
      <Read from={useReading<Health>("/api/input-health/", 3)}>
        {({ inputs, refusals, failing }) => (
          <>
            {failing.length > 0 && (
              <Note kind="problem">
                Failing now: {failing.join(", ")}. The server's log has the cause.
              </Note>
            )}
            <Table
              label="Inputs"
              rows={inputs}
              rowKey={(it) => it.input}
              empty="No report has come yet."
              columns={[
                { head: "Input", kind: "wide", cell: (it) => <b>{it.input}</b> },
                { head: "Accepted", kind: "number", cell: (it) => count(it.accepted) },
                { head: "Refused", kind: "number", cell: (it) => count(it.refused) },
                { head: "Latest", kind: "number", cell: (it) => ago(it.last_at) },
              ]}
            />
            <h2>Refusals</h2>
            <Table
              label="Refusals"
              rows={refusals}
              rowKey={(it) => JSON.stringify([it.input, it.vehicle_id, it.reason])}
              empty="Nothing has been refused."
              columns={[
                { head: "Vehicle", cell: (it) => <b>{it.vehicle_id ?? "not named"}</b> },
                { head: "Input", cell: (it) => it.input },
                { head: "Why", kind: "wide", cell: (it) => it.reason.replaceAll("_", " ") },
                { head: "Times", kind: "number", cell: (it) => count(it.count) },
                { head: "Latest", kind: "number", cell: (it) => ago(it.last_at) },
              ]}
            />
          </>
        )}
      </Read>
    </>
  );
}
