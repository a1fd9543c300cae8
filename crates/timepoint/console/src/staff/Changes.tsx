import type { VNode } from "preact";
import { link } from "../address";
import { Action } from "../parts/forms";
import { Table } from "../parts/lists";
import { Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { useReading } from "../server/reading";
import { mayDispatch } from "../server/session";
import { dayAndClock, seconds, serviceDay } from "../time";
import { type Change, ChangeInWords, undoChange } from "./service-changes";

export function Changes(): VNode {
  const changes = useReading<Change[]>("/api/service-changes/", 10);
  const what = (it: Change): VNode => (
    <>
      <ChangeInWords change={it} /> {it.alert && <span class="tag">With an alert</span>}
      {it.trip_id && <small class="under">Trip {it.new_trip_id ?? it.trip_id}</small>}
      {it.note && <small class="under">{it.note}</small>}
    </>
  );
  return (
    <>
      <Title text="Service changes" under="Every feed, board and display follows these.">
        {mayDispatch() && (
          <a class="button primary" href={link("new-change")}>
            Change service
          </a>
        )}
      </Title>
      <Read from={changes}>
        {(all) => (
          <Table
            label="Service changes"
            rows={all.toSorted((a, b) => seconds(b.created_at) - seconds(a.created_at))}
            rowKey={(it) => it.id}
            empty="The service follows the timetable."
            columns={[
              { head: "Change", kind: "wide", cell: what },
              { head: "When", cell: when },
              { head: "By", cell: (it) => it.author ?? it.source },
              { head: "Made", cell: (it) => dayAndClock(it.created_at) },
              mayDispatch() && {
                head: "Action",
                cell: (it) => <Action act={() => undoChange(it)}>Undo</Action>,
              },
            ]}
          />
        )}
      </Read>
    </>
  );
}

function when({ start_date, end_date, from_time, until_time }: Change): string {
  const dates = [...new Set([start_date, end_date ?? start_date].map(serviceDay))].join(" to ");
  const hours = [
    from_time && `from ${from_time.slice(0, 5)}`,
    until_time && `until ${until_time.slice(0, 5)}`,
  ];
  return [dates, ...hours].filter(Boolean).join(" ");
}
