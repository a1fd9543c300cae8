import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { sketch, useFocus } from "../map/focus";
import { MapPane } from "../map/MapPane";
import { useStore } from "../store";

interface Props {
  name: string;
  routeId?: string;
  /** The map opens around this. */
  stopId?: string;
}

/** A form's field for a line, drawn on the map. Its value is JSON. */
export function PathPicker({ name, routeId, stopId }: Props): VNode {
  const points = useStore(sketch) ?? [];
  useFocus({ routeId, stopId });
  useEffect(() => {
    sketch.set([]);
    return () => sketch.set(null);
  }, []);
  return (
    <fieldset class="field sketch">
      <legend>The way it goes (optional)</legend>
      <small>
        Click where it leaves the route, at each turn, and where it rejoins. By keyboard, move the
        map and press Enter to add its middle.
      </small>
      <MapPane />
      <input type="hidden" name={name} value={points.length ? JSON.stringify(points) : ""} />
      <div class="actions">
        <button
          type="button"
          disabled={points.length === 0}
          onClick={() => sketch.set(points.slice(0, -1))}
        >
          Remove the last point
        </button>
        <small aria-live="polite">Points: {points.length}</small>
      </div>
    </fieldset>
  );
}
