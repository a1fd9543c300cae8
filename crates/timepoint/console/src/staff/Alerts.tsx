// Messages to riders.

import type { VNode } from "preact";
import { link } from "../address";
import { Action } from "../parts/forms";
import { Table } from "../parts/lists";
import { RouteBadge } from "../parts/marks";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { path, remove } from "../server/api";
import { useNetwork } from "../server/network";
import { useReading } from "../server/reading";
import { mayDispatch } from "../server/session";
import { dayAndClock } from "../time";

/** Plain, or by language. */
export type Text = string | Record<string, string> | null;

export interface Alert {
  id: string;
  header_text: Text;
  description_text: Text;
  routes: string[];
  stops: string[];
  active_periods: { start?: string; end?: string }[];
  severity_level: keyof typeof SEVERITIES;
  display_type: string;
  source: string | null;
}

export const SEVERITIES = { INFO: "Information", WARNING: "Warning", SEVERE: "Severe" };
const NAMED_STOPS = 3;

const textOf = (text: Text): string =>
  typeof text === "string" ? text : Object.values(text ?? {}).join(" / ");

export function Alerts(): VNode {
  const [alerts, { stops }] = [useReading<Alert[]>("/api/alerts/", 10), useNetwork()];
  const where = (it: Alert): VNode => (
    <>
      {it.routes.map((id) => (
        <RouteBadge key={id} id={id} />
      ))}{" "}
      {it.stops.length > NAMED_STOPS
        ? `${it.stops.length} stops`
        : it.stops.map((id) => stops.get(id)?.name ?? id).join(", ")}
    </>
  );
  const actions = (it: Alert): VNode => (
    <div class="actions">
      {/* An input would write over an edit to one of its own. */}
      {(it.source ?? "change") === "change" && (
        <a class="button" href={link("edit-alert", it.id)}>
          Edit
        </a>
      )}
      <Action confirm="Withdraw this alert?" act={() => remove(path`/api/alerts/${it.id}/`)}>
        Withdraw
      </Action>
    </div>
  );
  return (
    <>
      <Title
        text="Alerts"
        under="Messages to riders, in the feeds and on the displays of the stops that they name."
      >
        {mayDispatch() && (
          <a class="button primary" href={link("new-alert")}>
            Add an alert
          </a>
        )}
      </Title>
      <Read from={alerts}>
        {(all) => (
          <Table
            label="Alerts"
            rows={all.toReversed()}
            rowKey={(it) => it.id}
            empty="There are no alerts."
            columns={[
              {
                head: "Message",
                kind: "wide",
                cell: (it) => (
                  <>
                    {textOf(it.header_text)}
                    <small class="under">{textOf(it.description_text)}</small>
                  </>
                ),
              },
              { head: "Where", cell: where },
              { head: "When", cell: when },
              { head: "Severity", cell: (it) => SEVERITIES[it.severity_level] },
              mayDispatch() && { head: "Action", cell: actions },
            ]}
          />
        )}
      </Read>
    </>
  );
}

function when({ active_periods: periods }: Alert): VNode {
  const [start, end] = [periods[0]?.start, periods.at(-1)?.end];
  return (
    <>
      {start && <span class="under">from {dayAndClock(start)}</span>}until{" "}
      {end ? dayAndClock(end) : "withdrawn"}
    </>
  );
}
