// A stop or a vehicle, as a row of a list.

import type { VNode } from "preact";
import { link } from "../address";
import { Delay, RouteBadge } from "../parts/marks";
import type { Stop } from "../server/network";
import type { Vehicle } from "../server/vehicles";

const BADGES = 3;

export function StopItem({ stop }: { stop: Stop }): VNode {
  return (
    <li>
      <a href={link("stops", stop.id)}>
        <span class="grow">
          {stop.name} <small>{stop.id}</small>
        </span>
        {stop.routes.slice(0, BADGES).map((id) => (
          <RouteBadge key={id} id={id} />
        ))}
        {stop.routes.length > BADGES && <small>+{stop.routes.length - BADGES}</small>}
      </a>
    </li>
  );
}

export function VehicleItem({ vehicle }: { vehicle: Vehicle }): VNode {
  return (
    <li>
      <a href={link("vehicles", vehicle.vehicle_id)}>
        <RouteBadge name={vehicle.gtfs_route_short_name} />
        <span class="grow">{vehicle.vehicle_id}</span>
        <Delay secs={vehicle.delay} />
      </a>
    </li>
  );
}
