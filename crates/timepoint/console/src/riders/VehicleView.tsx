// A vehicle's trip, with its observed and predicted times.

import type { VNode } from "preact";
import { useFocus } from "../map/focus";
import { type CallRow, Calls } from "../parts/Calls";
import { RouteBadge } from "../parts/marks";
import { Note, Read } from "../parts/Note";
import { Standing } from "../parts/Standing";
import { Title } from "../parts/Title";
import { hasStatus } from "../server/api";
import { isStaff } from "../server/session";
import {
  callsOf,
  headsignOf,
  isPassed,
  usePlannedTrip,
  useWorking,
  type Working,
} from "../server/trips";
import { VehicleDesk, VehicleRuns } from "../staff/VehicleDesk";
import { serviceClock } from "../time";
import { say } from "../words";

export function VehicleView({ id }: { id: string }): VNode {
  const reading = useWorking(id);
  const working = reading.value;
  const isOffTrip = hasStatus(reading.error, 404);
  const planned = usePlannedTrip(working?.gtfs_trip_id);
  useFocus({ vehicleId: id, routeId: planned?.route_id });
  const stopIds = new Map(planned?.stop_times.map((it) => [it.stop_sequence, it.stop_id]));
  return (
    <>
      {working ? (
        <>
          <Title
            text={headsignOf(working)}
            badge={<RouteBadge name={working.route_short_name} />}
            under={`${say("vehicle")} ${id} · ${say("trip")} ${working.gtfs_trip_id}`}
          />
          <Standing of={working} />
        </>
      ) : (
        <Title text={id} />
      )}
      {isStaff() && (
        <VehicleDesk id={id} isOnMap={!isOffTrip && working?.state_position !== "canceled"} />
      )}
      {isOffTrip ? (
        <Note>{say("not_in_service")}</Note>
      ) : (
        <Read from={reading}>{(it) => <Calls rows={rows(it, stopIds)} />}</Read>
      )}
      {isStaff() && <VehicleRuns id={id} />}
    </>
  );
}

function rows(working: Working, stopIds: Map<number, string>): CallRow[] {
  const calls = callsOf(working);
  const isPredicted = calls.some((call) => call.realtime_arrival_time);
  return calls.map((call) => ({
    sequence: call.stop_sequence,
    stopId: stopIds.get(call.stop_sequence),
    name: call.stop_name,
    planned: serviceClock(call.arrival_time),
    actual: call.realtime_arrival_time ? serviceClock(call.realtime_arrival_time) : undefined,
    isPassed: isPassed(call, working),
    // A stop behind the vehicle may simply have gone by unobserved.
    isSkipped: isPredicted && !call.realtime_arrival_time && !isPassed(call, working),
  }));
}
