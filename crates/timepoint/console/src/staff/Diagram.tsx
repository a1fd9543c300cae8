// A route's time-distance diagram: the timetable's lines, and the vehicles' over them.

import type { VNode } from "preact";
import { type Address, amend, go, link } from "../address";
import { type Choice, Input, RouteSelect, Select } from "../parts/forms";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { useWidth } from "../parts/width";
import { withQuery } from "../server/api";
import { useNetwork } from "../server/network";
import { useReading } from "../server/reading";
import { type DatedTrip, useRouteTrips } from "../server/trips";
import { clock, day, now, serviceClock } from "../time";

/** An instant, and metres along the route. */
type Line = [number, number][];

interface Data {
  stops: { stop_id: string; name: string; along_m: number }[];
  trips: {
    trip_id: string;
    start_time: string;
    run_id: string | null;
    vehicle_id: string | null;
    planned: Line;
    actual: Line;
  }[];
}

const HOUR_SECS = 3600;
const SPANS = { 1: "1 hour", 2: "2 hours", 4: "4 hours", 8: "8 hours" };
const [HEIGHT, TOP, BOTTOM, NAME_GAP] = [480, 28, 12, 16];

export function Diagram({ id, query }: Address): VNode {
  const { routes } = useNetwork();
  const routeId = id || [...routes.keys()][0];
  const { date = day(now()), hours = "2" } = query;
  const trips = useRouteTrips(routeId, date);
  const directions = directionsOf(trips.value ?? []);
  const direction = query.direction_id ?? directions[0]?.[0];
  const url = withQuery("/api/route-diagram/", {
    route_id: routeId,
    direction_id: direction,
    date,
  });
  const data = useReading<Data>(direction !== undefined && url, 15);
  return (
    <>
      <Title
        text="Route diagram"
        under="Dashed lines are the timetable, and solid ones are vehicles. Choose one to play its run back."
      />
      <div class="fields">
        <RouteSelect
          value={routeId}
          onChange={(other) => go(link("diagram", other, { ...query, direction_id: null }))}
        />
        <Select
          label="Direction"
          choices={directions}
          value={direction}
          onChange={(direction_id) => amend({ direction_id })}
        />
        <Input
          label="Date"
          type="date"
          value={date}
          onChange={(date) => amend({ date, from: null })}
        />
        <Select
          label="Span"
          choices={Object.entries(SPANS)}
          value={hours}
          onChange={(hours) => amend({ hours })}
        />
      </div>
      {direction === undefined ? (
        <Read from={trips}>
          {() => <p class="empty card">The route has no trips on this date.</p>}
        </Read>
      ) : (
        <Read from={data}>
          {(value) => (
            <Plot
              data={value}
              from={Number(query.from)}
              spanSecs={(Number(hours) || 2) * HOUR_SECS}
            />
          )}
        </Read>
      )}
    </>
  );
}

/** Each goes by the headsign that most of its trips have. */
function directionsOf(trips: DatedTrip[]): Choice[] {
  const counts = new Map<string, number>();
  const key = (trip: DatedTrip): string => `${trip.direction_id} ${trip.headsign}`;
  const count = (trip: DatedTrip): number => counts.get(key(trip)) ?? 0;
  for (const trip of trips) counts.set(key(trip), count(trip) + 1);
  const rarestFirst = trips.toSorted((a, b) => count(a) - count(b));
  return [...new Map(rarestFirst.map((it) => [String(it.direction_id ?? ""), it.headsign]))].sort();
}

function Plot({
  data,
  from: wanted,
  spanSecs,
}: {
  data: Data;
  from: number;
  spanSecs: number;
}): VNode {
  const [element, width] = useWidth();
  const ends = data.trips
    .flatMap(({ planned }) => [planned[0], planned.at(-1)])
    .flatMap((end) => (end ? [end[0]] : []));
  const [first, last] = [Math.min(...ends), Math.max(...ends)];
  const from = wanted || Math.max(first, Math.min(now() - spanSecs * 0.75, last - spanSecs));
  const until = from + spanSecs;
  const left = Math.min(190, width * 0.3);
  const lengthM = Math.max(1, ...data.stops.map((stop) => stop.along_m));
  const x = (time: number): number => left + ((time - from) / spanSecs) * (width - left);
  const y = (alongM: number): number => TOP + (alongM / lengthM) * (HEIGHT - TOP - BOTTOM);
  const isShown = (line: Line): boolean =>
    line.some(([time]) => time >= from) && line.some(([time]) => time <= until);
  const points = (line: Line): string =>
    line.map(([time, alongM]) => `${x(time)},${y(alongM)}`).join(" ");

  let namedAt = -Infinity;
  const named = data.stops.filter(({ along_m }, place) => {
    const isEnd = place === data.stops.length - 1;
    if (!isEnd && (y(along_m) - namedAt < NAME_GAP || y(lengthM) - y(along_m) < NAME_GAP))
      return false;
    namedAt = y(along_m);
    return true;
  });
  const letters = Math.floor((left - 10) / 6.2);
  const stepSecs =
    [600, 900, 1800, 3600, 7200].find((secs) => x(from + secs) - left >= 64) ?? 14_400;
  const ticks = Array.from(
    { length: spanSecs / stepSecs + 1 },
    (_, step) => (Math.ceil(from / stepSecs) + step) * stepSecs,
  );
  const shift = (by: number): void => amend({ from: Math.round(from + (by * spanSecs) / 2) });
  return (
    <figure class="card">
      <div class="actions">
        <button type="button" disabled={!(from > first)} onClick={() => shift(-1)}>
          Earlier
        </button>
        <button type="button" disabled={!(until < last)} onClick={() => shift(1)}>
          Later
        </button>
      </div>
      <div ref={element}>
        {width > 0 && ends.length > 0 && (
          <svg
            class="diagram"
            width={width}
            height={HEIGHT}
            aria-label="Time across, and the route's stops down"
          >
            {named.map(({ name, along_m }) => (
              <g key={along_m}>
                <line x1={left} x2={width} y1={y(along_m)} y2={y(along_m)} />
                <text x={left - 8} y={y(along_m) + 4} text-anchor="end">
                  {name.length > letters ? `${name.slice(0, letters - 1)}…` : name}
                </text>
              </g>
            ))}
            {ticks
              .filter((time) => x(time) < width - 18)
              .map((time) => (
                <g key={time}>
                  <line x1={x(time)} x2={x(time)} y1={TOP} y2={HEIGHT - BOTTOM} />
                  <text x={x(time)} y={TOP - 12} text-anchor="middle">
                    {clock(time)}
                  </text>
                </g>
              ))}
            {/* The inner picture cuts the lines off at the stops' names. */}
            <svg
              x={left}
              width={width - left}
              height={HEIGHT}
              viewBox={`${left} 0 ${width - left} ${HEIGHT}`}
              role="none"
            >
              {data.trips.map((trip) => (
                <g key={`${trip.trip_id} ${trip.start_time} ${trip.run_id}`}>
                  {isShown(trip.planned) && (
                    <polyline class="planned" points={points(trip.planned)} />
                  )}
                  {isShown(trip.actual) && (
                    <a href={trip.run_id ? link("runs", trip.run_id) : undefined}>
                      <title>{`${serviceClock(trip.start_time)} ${trip.vehicle_id ?? ""}`}</title>
                      <polyline class="reach" points={points(trip.actual)} />
                      <polyline class="actual" points={points(trip.actual)} />
                    </a>
                  )}
                </g>
              ))}
              <line class="now" x1={x(now())} x2={x(now())} y1={TOP} y2={HEIGHT - BOTTOM} />
              <text x={x(now()) + 4} y={TOP + 12}>
                now
              </text>
            </svg>
          </svg>
        )}
      </div>
    </figure>
  );
}
