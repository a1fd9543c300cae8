// Messages to riders: the list, and the form for a new one.

import type { VNode } from "preact";
import { type Address, go, link } from "../address";
import { Action, type Entries, Form, Input, RouteSelect, Select } from "../parts/forms";
import { Table } from "../parts/lists";
import { RouteBadge } from "../parts/marks";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { path, post, remove } from "../server/api";
import { useNetwork } from "../server/network";
import { useReading } from "../server/reading";
import { mayDispatch } from "../server/session";
import { site } from "../server/site";
import { dayAndClock, now } from "../time";
import { StopPicker } from "./StopPicker";

/** Plain, or by language. */
type Text = string | Record<string, string> | null;

interface Alert {
  id: string;
  header_text: Text;
  description_text: Text;
  routes: string[];
  stops: string[];
  active_periods: { start?: string; end?: string }[];
  severity_level: keyof typeof SEVERITIES;
}

const SEVERITIES = { INFO: "Information", WARNING: "Warning", SEVERE: "Severe" };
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
  const withdraw = (it: Alert): VNode => (
    <Action confirm="Withdraw this alert?" act={() => remove(path`/api/alerts/${it.id}/`)}>
      Withdraw
    </Action>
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
              mayDispatch() && { head: "Action", cell: withdraw },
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

async function publish({ one, all }: Entries): Promise<void> {
  const [own, english] = [one("text"), one("english")];
  const end = new Date((now() + 3600 * Number(one("hours") ?? 0)) * 1000);
  await post("/api/alerts/", {
    header_text: english ? { [site.language ?? ""]: own, en: english } : own,
    routes: all("route_id"),
    stops: all("stops"),
    severity_level: one("severity_level"),
    display_type: one("display_type"),
    active_periods: one("hours") ? [{ end }] : [],
  });
  go(link("alerts"));
}

export function NewAlert({ query }: Address): VNode {
  const lengths = { 1: "An hour", 4: "Four hours", 24: "A day", 168: "A week" };
  const isBilingual = site.language && !site.language.startsWith("en");
  return (
    <div class="card form">
      <Title text="Add an alert" />
      <Form submit="Publish" act={publish}>
        <Input label="Message" name="text" required />
        {isBilingual && <Input label="In English (optional)" name="english" />}
        <StopPicker label="Stops whose displays show it" name="stops" first={query.stop_id} />
        <RouteSelect name="route_id" none="None" />
        <div class="fields">
          <Select label="Lasts" name="hours" none="No limit" choices={Object.entries(lengths)} />
          <Select label="Severity" name="severity_level" choices={Object.entries(SEVERITIES)} />
          <Select
            label="On a display"
            name="display_type"
            choices={[
              ["inline", "As a footer"],
              ["general", "Full screen"],
            ]}
          />
        </div>
      </Form>
    </div>
  );
}
