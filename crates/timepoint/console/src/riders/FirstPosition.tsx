// What an installation with no vehicles shows: a command that puts one on the map.

import type { VNode } from "preact";
import { Note } from "../parts/Note";
import { useNetwork } from "../server/network";
import { site } from "../server/site";
import { usePlannedTrip, useRouteTrips } from "../server/trips";
import { now } from "../time";
import { say } from "../words";

export function FirstPosition(): VNode {
  const { stops } = useNetwork();
  // The busiest stop's route is likely to be running.
  const busiest = [...stops.values()].sort((a, b) => b.routes.length - a.routes.length)[0];
  const trips = useRouteTrips(busiest?.routes[0]).value;
  const trip = trips?.find((it) => it.departure > now()) ?? trips?.at(-1);
  const firstStop = stops.get(usePlannedTrip(trip?.trip_id)?.stop_times[0]?.stop_id ?? "");
  const [longitude, latitude] = (firstStop ?? busiest)?.place ?? [];
  const report = { vehicle_id: "bus-1", trip_id: trip?.trip_id ?? "TRIP_ID", latitude, longitude };
  // The trip's id is the feed's text, and this is going to be pasted into a shell.
  const body = JSON.stringify([report]).replaceAll("'", "\\u0027");
  return (
    <Note>
      <p>
        <b>{say("no_vehicles")}</b>
      </p>
      {!site.is_replica && (
        <details open lang="en">
          <summary>Send the first position</summary>
          <p>Use the admin token that the server printed at its first start.</p>
          <pre>{`curl ${location.origin}/api/telemetry/ \\\n  -H "Authorization: Token $TOKEN" \\\n  -d '${body}'`}</pre>
          <p>
            Trackers can also report over MQTT, and drivers from <a href="/driver">their phones</a>.
          </p>
        </details>
      )}
    </Note>
  );
}
