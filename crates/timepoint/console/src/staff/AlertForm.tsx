// The form that adds an alert, or edits the one in its address. What it does not show stays as it is.

import type { VNode } from "preact";
import { type Address, go, link } from "../address";
import { type Choice, type Entries, Form, Input, RouteSelect, Select } from "../parts/forms";
import { RouteBadge } from "../parts/marks";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { patch, path, post } from "../server/api";
import { ONCE, useReading } from "../server/reading";
import { site } from "../server/site";
import { now } from "../time";
import { type Alert, SEVERITIES, type Text } from "./Alerts";
import { StopPicker } from "./StopPicker";

const LENGTHS = { 1: "An hour", 4: "Four hours", 24: "A day", 168: "A week" };
const UNCHANGED = "unchanged";

export function NewAlert({ query }: Address): VNode {
  return <AlertForm stops={query.stop_id ? [query.stop_id] : []} />;
}

export function EditAlert({ id }: Address): VNode {
  return (
    <Read from={useReading<Alert>(path`/api/alerts/${id}/`, ONCE)}>
      {(alert) => <AlertForm old={alert} stops={alert.stops} />}
    </Read>
  );
}

function AlertForm({ old, stops }: { old?: Alert; stops: string[] }): VNode {
  const routes = old?.routes ?? [];
  const save = async (entries: Entries): Promise<void> => {
    const { one, all } = entries;
    const fields = {
      header_text: entered(entries, "header", old?.header_text),
      description_text: entered(entries, "description", old?.description_text),
      routes: routes.length > 1 ? undefined : all("route_id"),
      stops: all("stops"),
      severity_level: one("severity_level"),
      display_type: one("display_type"),
      active_periods: one("hours") === UNCHANGED ? undefined : periods(Number(one("hours"))),
    };
    await (old ? patch(path`/api/alerts/${old.id}/`, fields) : post("/api/alerts/", fields));
    go(link("alerts"));
  };
  const lengths: Choice[] = [["0", "No limit"], ...Object.entries(LENGTHS)];
  return (
    <div class="card form">
      <Title text={old ? "Edit an alert" : "Add an alert"} />
      <Form submit={old ? "Save" : "Publish"} act={save}>
        <Texts label="Message" name="header" text={old?.header_text} required={!old} />
        <Texts
          label="Description, which displays prefer"
          name="description"
          text={old?.description_text}
        />
        <StopPicker label="Stops whose displays show it" name="stops" first={stops} />
        {routes.length > 1 ? (
          <p class="actions">
            {routes.map((id) => (
              <RouteBadge key={id} id={id} />
            ))}
          </p>
        ) : (
          <RouteSelect name="route_id" none="None" value={routes[0]} />
        )}
        <div class="fields">
          <Select
            label="Lasts"
            name="hours"
            choices={old ? [[UNCHANGED, "As before"], ...lengths] : lengths}
          />
          <Select
            label="Severity"
            name="severity_level"
            choices={Object.entries(SEVERITIES)}
            value={old?.severity_level}
          />
          <Select
            label="On a display"
            name="display_type"
            choices={[
              ["inline", "As a footer"],
              ["general", "Full screen"],
            ]}
            value={old?.display_type}
          />
        </div>
      </Form>
    </div>
  );
}

const periods = (hours: number): { end: Date }[] =>
  hours ? [{ end: new Date((now() + 3600 * hours) * 1000) }] : [];

/** A field for each language that the text has, and for the agency's and English. */
function byLanguage(text?: Text): [string, string][] {
  const own = site.language || "en";
  const given = typeof text === "string" ? { [own]: text } : text;
  const offered = own.startsWith("en") ? { [own]: "" } : { [own]: "", en: "" };
  return Object.entries({ ...offered, ...given });
}

function entered({ one }: Entries, name: string, old?: Text): Text {
  const texts = byLanguage(old).map(([language]) => [language, one(`${name} ${language}`)]);
  const given = texts.filter(([, text]) => text);
  // A plain text is in the agency's language, which comes first.
  if (given.length === 1 && given[0] === texts[0]) return given[0]?.[1] ?? null;
  return given.length ? Object.fromEntries(given) : null;
}

interface TextsProps {
  label: string;
  name: string;
  text?: Text;
  required?: boolean;
}

function Texts({ label, name, text, required }: TextsProps): VNode {
  return (
    <>
      {byLanguage(text).map(([language, value], place) => (
        <Input
          key={language}
          label={place ? `${label}, in “${language}”` : label}
          name={`${name} ${language}`}
          value={value}
          required={required && place === 0}
        />
      ))}
    </>
  );
}
