import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { search } from "../search";
import { type Stop, useNetwork } from "../server/network";

const OFFERED = 6;

interface Props {
  label: string;
  name: string;
  first?: string[];
  /** Offers only this route's stops. */
  routeId?: string;
  onChange?: (ids: string[]) => void;
}

/** A form's field for any number of stops, found by name or id. */
export function StopPicker({ label, name, first = [], routeId, onChange }: Props): VNode {
  const [{ stops }, id] = [useNetwork(), useId()];
  const [chosen, setChosen] = useState(first);
  const [query, setQuery] = useState("");
  const isOpen = (it: Stop): boolean =>
    !chosen.includes(it.id) && (!routeId || it.routes.includes(routeId));
  const found = query.trim()
    ? search([...stops.values()].filter(isOpen), query, (it) => `${it.name} ${it.id}`)
    : [];
  const choose = (ids: string[]): void => {
    setChosen(ids);
    onChange?.(ids);
    setQuery("");
    document.getElementById(id)?.focus();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    if (found[0]) choose([...chosen, found[0].id]);
  };
  return (
    <div class="field picker">
      <label for={id}>{label}</label>
      {chosen.map((stopId) => (
        <button
          key={stopId}
          type="button"
          class="chosen"
          onClick={() => choose(chosen.filter((it) => it !== stopId))}
        >
          <span class="unseen">Remove</span> {stops.get(stopId)?.name} <small>{stopId}</small>
        </button>
      ))}
      {chosen.map((stopId) => (
        <input key={`value ${stopId}`} type="hidden" name={name} value={stopId} />
      ))}
      <input
        id={id}
        type="search"
        placeholder="Find a stop by name or id"
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {found.slice(0, OFFERED).map((stop) => (
        <button key={stop.id} type="button" onClick={() => choose([...chosen, stop.id])}>
          {stop.name} <small>{stop.id}</small>
        </button>
      ))}
    </div>
  );
}
