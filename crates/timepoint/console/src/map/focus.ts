// What the present view wants the map to show.

import { useEffect } from "preact/hooks";
import type { Place } from "../server/network";
import type { Vehicle } from "../server/vehicles";
import { Store } from "../store";

export interface Focus {
  /** These stand out, and the map moves to the last that is given. */
  routeId?: string;
  stopId?: string;
  vehicleId?: string;
  /** Where a past run went. */
  trail?: Place[];
}

export const focus = new Store<Focus>({});
/** A vehicle that is not among the live ones, shown in their place. */
export const alone = new Store<Vehicle | null>(null);
/** While this is a list, a click on the map adds a point to it. */
export const sketch = new Store<Place[] | null>(null);

export function useFocus({ routeId, stopId, vehicleId, trail }: Focus): void {
  useEffect(
    () => focus.set({ routeId, stopId, vehicleId, trail }),
    [routeId, stopId, vehicleId, trail],
  );
}

/** For a run that is played back, or a vehicle that only staff may see. */
export function useAlone(vehicle: Vehicle | null): void {
  useEffect(() => alone.set(vehicle), [vehicle]);
  useEffect(() => () => alone.set(null), []);
}
