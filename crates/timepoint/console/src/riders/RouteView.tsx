import type { VNode } from "preact";
import { link } from "../address";
import { useFocus } from "../map/focus";
import { List } from "../parts/lists";
import { RouteBadge } from "../parts/marks";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { byName, type Direction, useDirections, useNetwork } from "../server/network";
import { isStaff, mayDispatch } from "../server/session";
import { vehicles } from "../server/vehicles";
import { useStore } from "../store";
import { say } from "../words";
import { StopItem, VehicleItem } from "./items";

const HEADSIGNS = 3;

export function RouteView({ id }: { id: string }): VNode {
  const [{ routes }, known] = [useNetwork(), useStore(vehicles)];
  const route = routes.get(id);
  const directions = useDirections(route?.id);
  useFocus({ routeId: route?.id });
  if (!route) return <Title text={say("not_found")} />;
  const running = [...(known?.values() ?? [])].filter(
    (it) => it.gtfs_route_short_name === route.name,
  );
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
      <Read from={directions}>
        {(all) => all.map((it) => <Stops key={it.stop_ids.join()} direction={it} />)}
      </Read>
    </>
  );
}

function Stops({ direction }: { direction: Direction }): VNode {
  const { stops } = useNetwork();
  // A loop calls at a stop twice, so a row goes by its place.
  const rows = direction.stop_ids.flatMap((id) => stops.get(id) ?? []).entries();
  return (
    <>
      <h2>
        {say("stops")} → {direction.headsigns.slice(0, HEADSIGNS).join(" / ")}
      </h2>
      <List of={[...rows]}>{([place, stop]) => <StopItem key={place} stop={stop} />}</List>
    </>
  );
}
