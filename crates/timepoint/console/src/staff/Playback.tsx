// A past run, played on the map from its recorded fixes.

import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { type Address, link } from "../address";
import { useAlone, useFocus } from "../map/focus";
import { Calls } from "../parts/Calls";
import { Delay, RouteBadge } from "../parts/marks";
import { Note, Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { path, withQuery } from "../server/api";
import { type Place, useNetwork } from "../server/network";
import { useReading } from "../server/reading";
import type { Run } from "../server/trips";
import { clock, exactClock, seconds, serviceDay } from "../time";
import { runStart } from "./VehicleDesk";

interface Fix {
  timestamp: string;
  latitude: number;
  longitude: number;
  bearing: number | null;
}

interface Visit {
  stop_sequence: number;
  stop_id: string;
  skipped: boolean;
  arrival_time: string | null;
  departure_time: string | null;
  scheduled_arrival_time: string;
  scheduled_departure_time: string;
}

/** A minute of the run takes a second. */
const [STEP_MS, STEP_SECS] = [50, 3];

export function Playback({ id }: Address): VNode {
  const run = useReading<Run>(path`/api/runs/${id}/`);
  const fixes = useReading<Fix[]>(run.value && withQuery("/api/position/", { run: id }));
  const { stops } = useNetwork();
  const visits = useReading<Visit[]>(run.value && path`/api/runs/${id}/stop-visits/`).value;
  // Positions are kept for less long than stop visits.
  const visited = useMemo(
    () => visits?.flatMap((visit) => fixesAt(visit, stops.get(visit.stop_id)?.place)),
    [visits, stops],
  );
  return (
    <Read from={run}>
      {(it) => (
        <>
          <a
            class="back"
            href={link("diagram", it.route_id, {
              date: it.start_date && serviceDay(it.start_date),
            })}
          >
            Route diagram
          </a>
          <Title
            text={runStart(it)}
            badge={<RouteBadge id={it.route_id} />}
            under={`Vehicle ${it.vehicle_id} · Trip ${it.trip_id} · ${it.run_lifecycle_state}`}
          />
          <Read from={fixes}>
            {(all) =>
              visits &&
              visited && <Player run={it} fixes={all.length ? all : visited} visits={visits} />
            }
          </Read>
        </>
      )}
    </Read>
  );
}

/** A vehicle may wait long at its first stop, so there it is the departure that counts. */
function observed(visit: Visit, isFirst: boolean): string | undefined {
  const time = isFirst ? visit.departure_time : visit.arrival_time;
  return time ? clock(time) : undefined;
}

function fixesAt({ arrival_time, departure_time }: Visit, place?: Place): Fix[] {
  if (!place) return [];
  const [longitude, latitude] = place;
  const times = [arrival_time, departure_time].filter((time) => time !== null);
  return times.map((timestamp) => ({ timestamp, latitude, longitude, bearing: null }));
}

function Player({ run, fixes, visits }: { run: Run; fixes: Fix[]; visits: Visit[] }): VNode {
  const { routes, stops } = useNetwork();
  const times = useMemo(() => fixes.map((fix) => seconds(fix.timestamp)), [fixes]);
  const trail = useMemo(() => fixes.map((fix): Place => [fix.longitude, fix.latitude]), [fixes]);
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const [time, setTime] = useState(first);
  const [isWanted, setWanted] = useState(false);
  const isPlaying = isWanted && time < last;
  const left = visits.findLast((it) => it.departure_time && seconds(it.departure_time) <= time);
  const delay = left?.departure_time
    ? seconds(left.departure_time) - seconds(left.scheduled_departure_time)
    : null;
  useFocus({ routeId: run.route_id, trail: trail.length ? trail : undefined });
  useEffect(() => {
    if (!isPlaying) return;
    const timer = setInterval(() => setTime((time) => Math.min(last, time + STEP_SECS)), STEP_MS);
    return () => clearInterval(timer);
  }, [isPlaying, last]);
  const at = Math.max(
    0,
    times.findLastIndex((it) => it <= time),
  );
  const [from, to = from] = [trail[at], trail[at + 1]];
  const [since = 0, next = Infinity] = [times[at], times[at + 1]];
  const between = (start: number, end: number): number =>
    start + ((end - start) * (time - since)) / (next - since);
  useAlone(
    from && to
      ? {
          vehicle_id: run.vehicle_id,
          gtfs_trip_id: run.trip_id,
          gtfs_route_short_name: routes.get(run.route_id)?.name ?? run.route_id,
          bearing: fixes[at]?.bearing ?? null,
          delay,
          place: [between(from[0], to[0]), between(from[1], to[1])],
        }
      : null,
  );
  const toggle = (): void => {
    if (time >= last) setTime(first);
    setWanted(!isPlaying);
  };
  return (
    <>
      {fixes.length === 0 ? (
        <Note>No position of this run is on record.</Note>
      ) : (
        <div class="player">
          <button type="button" class="primary" onClick={toggle}>
            {isPlaying ? "Pause" : "Play"}
          </button>
          <b>{exactClock(time)}</b>
          {delay !== null && <Delay secs={delay} />}
          <input
            type="range"
            aria-label="Time"
            aria-valuetext={exactClock(time)}
            min={first}
            max={last}
            value={time}
            onInput={(event) => setTime(event.currentTarget.valueAsNumber)}
          />
        </div>
      )}
      <Calls
        rows={visits.map((it, place) => ({
          sequence: it.stop_sequence,
          stopId: it.stop_id,
          name: stops.get(it.stop_id)?.name ?? it.stop_id,
          planned: clock(it.scheduled_arrival_time),
          actual: observed(it, place === 0),
          isPassed: true,
          isSkipped: it.skipped,
        }))}
      />
    </>
  );
}
