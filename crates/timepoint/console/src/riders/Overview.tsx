// The first view: search, how the fleet is running, and the routes.

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { link } from "../address";
import { LATENESSES, lateness } from "../lateness";
import { useFocus } from "../map/focus";
import { List } from "../parts/lists";
import { RouteBadge, Shape } from "../parts/marks";
import { Note } from "../parts/Note";
import { DemoSignIn } from "../parts/SignIn";
import { Title } from "../parts/Title";
import { search } from "../search";
import { type Route, useNetwork } from "../server/network";
import { session } from "../server/session";
import { site } from "../server/site";
import { type Vehicle, vehicles } from "../server/vehicles";
import { useStore } from "../store";
import { say } from "../words";
import { FirstPosition } from "./FirstPosition";
import { StopItem, VehicleItem } from "./items";

export function Overview(): VNode {
  const [query, setQuery] = useState("");
  useFocus({});
  return (
    <>
      <input
        type="search"
        class="search"
        aria-label={say("search")}
        placeholder={say("search")}
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
      />
      {query.trim() ? <Found query={query} /> : <Service />}
    </>
  );
}

function Service(): VNode {
  const [{ routes }, known] = [useNetwork(), useStore(vehicles)];
  const all = [...(known?.values() ?? [])];
  const byRoute = new Map<string, Vehicle[]>([...routes.values()].map((route) => [route.name, []]));
  for (const vehicle of all) byRoute.get(vehicle.gtfs_route_short_name)?.push(vehicle);
  return (
    <>
      {site.has_demo_login && !session.value && (
        <Note>
          <p>{say("demo_intro")}</p>
          <div class="actions">
            <DemoSignIn as="admin" />
            <a class="button" href="/driver">
              {say("demo_driver")}
            </a>
          </div>
        </Note>
      )}
      <Title text={say("in_service")}>{known && <strong class="count">{all.length}</strong>}</Title>
      {known?.size === 0 ? <FirstPosition /> : <Punctuality of={all} />}
      <h2>{say("routes")}</h2>
      <List of={[...routes.values()]}>
        {(route) => <RouteItem key={route.id} route={route} running={byRoute.get(route.name)} />}
      </List>
    </>
  );
}

function tally(running: Vehicle[]): [(typeof LATENESSES)[number], number][] {
  return LATENESSES.map((it) => [it, running.filter(({ delay }) => lateness(delay) === it).length]);
}

/** It is also the map's legend. */
function Punctuality({ of }: { of: Vehicle[] }): VNode {
  const counts = tally(of).filter(([state, count]) => state !== "unknown" || count > 0);
  return (
    <>
      <div class="shares">
        {counts.map(
          ([state, count]) =>
            count > 0 && <i key={state} class={state} style={{ flexGrow: count }} />,
        )}
      </div>
      <ul class="legend">
        {counts.map(([state, count]) => (
          <li key={state}>
            <Shape of={state} /> <b>{count}</b> {say(state)}
          </li>
        ))}
      </ul>
    </>
  );
}

function RouteItem({ route, running = [] }: { route: Route; running?: Vehicle[] }): VNode {
  return (
    <li>
      <a href={link("routes", route.id)}>
        <RouteBadge id={route.id} />
        <span class="grow">{route.long_name}</span>
        {tally(running).map(
          ([state, count]) =>
            count > 0 && (
              <span key={state} class="tally">
                <Shape of={state} />
                {count}
                <span class="unseen">{say(state)}</span>
              </span>
            ),
        )}
      </a>
    </li>
  );
}

function Found({ query }: { query: string }): VNode {
  const network = useNetwork();
  const running = search(useStore(vehicles)?.values() ?? [], query, (it) => it.vehicle_id);
  const [routes, stops] = useMemo(
    () =>
      [
        search(network.routes.values(), query, (it) => `${it.name} ${it.long_name}`),
        search(network.stops.values(), query, (it) => `${it.name} ${it.id}`).filter(
          (it) => !it.parent,
        ),
      ] as const,
    [network, query],
  );
  return (
    <>
      <h1 class="unseen">{say("search")}</h1>
      {routes.length + running.length + stops.length === 0 && (
        <p class="empty">{say("nothing_found")}</p>
      )}
      {routes.length > 0 && (
        <>
          <h2>{say("routes")}</h2>
          <List of={routes}>{(it) => <RouteItem key={it.id} route={it} />}</List>
        </>
      )}
      {stops.length > 0 && (
        <>
          <h2>{say("stops")}</h2>
          <List of={stops}>{(it) => <StopItem key={it.id} stop={it} />}</List>
        </>
      )}
      {running.length > 0 && (
        <>
          <h2>{say("vehicles")}</h2>
          <List of={running}>{(it) => <VehicleItem key={it.vehicle_id} vehicle={it} />}</List>
        </>
      )}
    </>
  );
}
