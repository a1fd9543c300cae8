import type { VNode } from "preact";
import { type Address, amend, link } from "../address";
import { Action, Input, RouteSelect, Select } from "../parts/forms";
import { type Column, Table } from "../parts/lists";
import { RouteBadge } from "../parts/marks";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { download, withQuery } from "../server/api";
import { byName, useNetwork } from "../server/network";
import { useReading } from "../server/reading";
import { day, now } from "../time";
import { say } from "../words";
import { Chart } from "./Chart";
import { figure, formatted, REPORTS, type ReportKind, type Row } from "./report-kinds";

const GROUPINGS = { hour: "Hour", date: "Date", route: "Route", stop: "Stop" };
const EXPORTS = {
  stop_visits: "Stop visits",
  trips_performed: "Trips performed",
  vehicle_locations: "Vehicle locations",
  reports: "Reports, for replay",
};
const DAY_SECS = 86_400;

export function Reports({ id, query }: Address): VNode {
  const name = id || "punctuality";
  const kind = Object.hasOwn(REPORTS, name) ? REPORTS[name] : undefined;
  const {
    by = "hour",
    to = day(now()),
    from = day(now() - 6 * DAY_SECS),
    route_id,
    stop_id,
  } = query;
  const url = withQuery(`/api/reports/${name}/`, { by, from, to, route_id, stop_id });
  const [report, { stops }] = [useReading<Row[]>(kind && url), useNetwork()];
  if (!kind) return <Title text={say("not_found")} />;
  return (
    <>
      <nav class="tabs" aria-label="Reports">
        {Object.entries(REPORTS).map(([other, it]) => (
          <a
            key={other}
            href={link("reports", other, query)}
            aria-current={other === name ? "page" : undefined}
          >
            {it?.title}
          </a>
        ))}
      </nav>
      <Title text={kind.title} under={kind.about}>
        <Action act={() => download(`${url}&format=csv`, `${name}-${from}-${to}.csv`)}>
          Download CSV
        </Action>
      </Title>
      <div class="fields">
        <Select
          label="By"
          choices={Object.entries(GROUPINGS)}
          value={by}
          onChange={(by) => amend({ by })}
        />
        <RouteSelect
          none="Every route"
          value={route_id}
          onChange={(route_id) => amend({ route_id })}
        />
        <Input label="From" type="date" value={from} onChange={(from) => amend({ from })} />
        <Input label="To" type="date" value={to} onChange={(to) => amend({ to })} />
        {stop_id && (
          <Select
            label="Stop"
            none="Every stop"
            choices={[[stop_id, stops.get(stop_id)?.name ?? stop_id]]}
            value={stop_id}
            onChange={(stop_id) => amend({ stop_id })}
          />
        )}
      </div>
      <Read from={report}>
        {(rows) => (
          <>
            {(by === "hour" || by === "date") && rows.length > 1 && (
              <Chart kind={kind} rows={rows} />
            )}
            <Table
              label={kind.title}
              rows={by === "route" ? rows.toSorted((a, b) => byName(a.name, b.name)) : rows}
              rowKey={(it) => String(it.key)}
              columns={columns(kind, rows, by, (key) =>
                link("reports", name, { ...query, by: "hour", [`${by}_id`]: key }),
              )}
              empty="Nothing is on record for these dates."
            />
          </>
        )}
      </Read>
      <h2>Export these dates as CSV</h2>
      <div class="actions">
        {Object.entries(EXPORTS).map(([table, label]) => (
          <Action
            key={table}
            act={() => download(withQuery(`/api/exports/${table}/`, { from, to }), `${table}.csv`)}
          >
            {label}
          </Action>
        ))}
      </div>
    </>
  );
}

/** `linkTo` gives the same report for one route or stop. */
function columns(
  kind: ReportKind,
  rows: Row[],
  by: string,
  linkTo: (key: string) => string,
): Column<Row>[] {
  const [lead, ...others] = kind.measures;
  const most = lead.field.endsWith("_pct")
    ? 100
    : rows.reduce((most, row) => Math.max(most, figure(row, lead) ?? 0), 1);
  const name = (row: Row): VNode | string => {
    const key = String(row.key);
    if (by === "route")
      return (
        <a href={linkTo(key)}>
          <RouteBadge id={key} name={row.name} />
        </a>
      );
    return by === "stop" ? (
      <>
        <a href={linkTo(key)}>{row.name}</a> <small>{key}</small>
      </>
    ) : (
      row.name
    );
  };
  const bar = (row: Row): VNode => (
    <span class="measure">
      <b>{formatted(figure(row, lead), lead)}</b>
      <span>
        <i style={{ width: `${(100 * (figure(row, lead) ?? 0)) / most}%` }} />
      </span>
    </span>
  );
  return [
    { head: GROUPINGS[by as keyof typeof GROUPINGS], cell: name },
    { head: lead.head, kind: "wide", cell: bar },
    ...others.map(
      (it): Column<Row> => ({
        head: it.head,
        kind: "number",
        cell: (row) => formatted(figure(row, it), it),
      }),
    ),
  ];
}
