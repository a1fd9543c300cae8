import type { VNode } from "preact";
import { link } from "../address";
import { useFocus } from "../map/focus";
import { List } from "../parts/lists";
import { RouteBadge } from "../parts/marks";
import { Title } from "../parts/Title";
import { byName, useNetwork } from "../server/network";
import { isStaff, mayDispatch } from "../server/session";
import { vehicles } from "../server/vehicles";
import { useStore } from "../store";
import { say } from "../words";
import { StopItem, VehicleItem } from "./items";

export function RouteView({ id }: { id: string }): VNode {
  const [{ routes, stops }, known] = [useNetwork(), useStore(vehicles)];
  const route = routes.get(id);
  useFocus({ routeId: route?.id });
  if (!route) return <Title text={say("not_found")} />;
  const running = [...(known?.values() ?? [])].filter(
    (it) => it.gtfs_route_short_name === route.name,
  );
  const served = [...stops.values()].filter((stop) => !stop.parent && stop.routes.includes(id));
  return (
    <>
      <Title text={route.long_name || route.name} badge={<RouteBadge id={id} />} />
      {isStaff() && (
        <div class="actions" lang="en">
          <a class="button" href={link("diagram", id)}>
            Diagram
          </a>
          <a class="button" href={link("reports", "", { route_id: id })}>
            Reports
          </a>
          {mayDispatch() && (
            <a class="button" href={link("new-change", "", { route_id: id })}>
              Change service
            </a>
          )}
        </div>
      )}
      <h2>{say("vehicles")}</h2>
      <List
        of={running.sort((a, b) => byName(a.vehicle_id, b.vehicle_id))}
        empty={say("no_vehicles")}
      >
        {(it) => <VehicleItem key={it.vehicle_id} vehicle={it} />}
      </List>
      <h2>{say("stops")}</h2>
      <List of={served.sort((a, b) => byName(a.name, b.name))}>
        {(it) => <StopItem key={it.id} stop={it} />}
      </List>
    </>
  );
}
