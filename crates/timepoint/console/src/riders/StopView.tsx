// A stop's board.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { link } from "../address";
import { useFocus } from "../map/focus";
import { List } from "../parts/lists";
import { Delay, RouteBadge } from "../parts/marks";
import { Note, Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { path, withQuery } from "../server/api";
import { useNetwork } from "../server/network";
import type { Reading } from "../server/reading";
import { mayDispatch } from "../server/session";
import { site } from "../server/site";
import { listen } from "../server/stream";
import { vehicles } from "../server/vehicles";
import { useStore } from "../store";
import { clock, now, seconds } from "../time";
import { language, say } from "../words";

interface Departure {
  departure_timestamp: { predicted: string; scheduled: string };
  delay: { seconds: number | null };
  route: { short_name: string };
  stop: { id: string; platform_code: string | null };
  trip: { id: string; headsign: string; is_canceled: boolean };
}

interface Board {
  departures: Departure[];
  infotexts: { text: string; text_en: string | null }[];
}

export function StopView({ id }: { id: string }): VNode {
  const stop = useNetwork().stops.get(id);
  const [board, setBoard] = useState<Reading<Board>>({});
  useFocus({ stopId: id });
  useEffect(() => {
    if (!stop) return;
    const lose = (): void => setBoard({ error: new Error(say("unreachable")) });
    return listen<Board>(
      "/v2/stream/departureboards",
      { ids: id },
      { board: (value) => setBoard({ value }) },
      lose,
    );
  }, [id, stop]);
  if (!stop) return <Title text={say("no_such_stop")} />;
  return (
    <>
      <Title text={stop.name} under={`${say("stop")} ${id}`} />
      <div class="actions">
        {/* A display would need a token in its address, and that should not be a person's. */}
        {!site.riders_need_token && (
          <a class="button" href={withQuery(path`/board/${id}`, { lang: language() })}>
            {say("open_display")}
          </a>
        )}
        {mayDispatch() && (
          <>
            <a
              class="button"
              lang="en"
              href={link("new-change", "", { kind: "close_stops", stop_id: id })}
            >
              Close the stop
            </a>
            <a class="button" lang="en" href={link("new-alert", "", { stop_id: id })}>
              Add an alert
            </a>
          </>
        )}
      </div>
      <Read from={board}>
        {({ departures, infotexts }) => (
          <>
            {infotexts.map(({ text, text_en }) => (
              <Note key={text} kind="warning">
                {(language() === "en" && text_en) || text}
              </Note>
            ))}
            <h2>{say("departures")}</h2>
            <List of={departures} empty={say("no_departures")}>
              {(it) => (
                <Row
                  key={`${it.trip.id} ${it.stop.id} ${it.departure_timestamp.scheduled}`}
                  departure={it}
                />
              )}
            </List>
          </>
        )}
      </Read>
    </>
  );
}

function Row({ departure }: { departure: Departure }): VNode {
  const { departure_timestamp: times, delay, route, stop, trip } = departure;
  const minutes = Math.floor((seconds(times.predicted) - now()) / 60);
  const countdown = minutes < 1 ? say("now") : `${minutes} min`;
  const vehicle = [...(useStore(vehicles)?.values() ?? [])].find(
    (it) => it.gtfs_trip_id === trip.id,
  );
  const Tag = vehicle ? "a" : "div";
  return (
    <li>
      <Tag href={vehicle && link("vehicles", vehicle.vehicle_id)}>
        <RouteBadge name={route.short_name} />
        <span class="grow">
          <span class={trip.is_canceled ? "struck" : undefined}>{trip.headsign}</span>
          <small class="under">
            {clock(times.scheduled)}
            {stop.platform_code && ` · ${say("platform")} ${stop.platform_code}`}
          </small>
        </span>
        <span class="when">
          {trip.is_canceled ? (
            <b class="danger">{say("cancelled")}</b>
          ) : (
            <>
              <b>{delay.seconds !== null && minutes < 60 ? countdown : clock(times.predicted)}</b>
              <small class="under">
                {delay.seconds === null ? say("timetable") : <Delay secs={delay.seconds} />}
              </small>
            </>
          )}
        </span>
      </Tag>
    </li>
  );
}
