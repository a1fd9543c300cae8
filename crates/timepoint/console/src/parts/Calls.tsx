import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { link } from "../address";
import { say } from "../words";

export interface CallRow {
  sequence: number;
  stopId?: string;
  name: string;
  planned: string;
  /** Absent if it is not known, or if the stop is not served. */
  actual?: string;
  isPassed: boolean;
  isSkipped: boolean;
}

/** Of the stops behind a vehicle, only these are shown at first, so that its next is in view. */
const RECENT = 4;

/** A trip's stops as a line, with the observed times above the vehicle and the predicted below. */
export function Calls({ rows }: { rows: CallRow[] }): VNode {
  const [isWhole, setWhole] = useState(false);
  const passed = rows.filter((row) => row.isPassed).length;
  const hidden = isWhole || passed === rows.length ? 0 : Math.max(0, passed - RECENT);
  const part = (isPassed: boolean): VNode | false => {
    const own = rows.slice(hidden).filter((row) => row.isPassed === isPassed);
    return (
      own.length > 0 && (
        <tbody class={isPassed ? "passed" : undefined}>
          <tr>
            <th scope="col">{say("stop")}</th>
            <th scope="col">{say("timetable")}</th>
            <th scope="col">{say(isPassed ? "observed" : "predicted")}</th>
          </tr>
          {own.map(({ sequence, stopId, name, planned, actual, isSkipped }) => (
            <tr key={sequence}>
              <td class={isSkipped ? "struck" : undefined}>
                {stopId ? <a href={link("stops", stopId)}>{name}</a> : name}
              </td>
              <td class="muted">{planned}</td>
              <td>{isSkipped ? say("skipped") : (actual ?? "–")}</td>
            </tr>
          ))}
        </tbody>
      )
    );
  };
  return (
    <>
      {hidden > 0 && (
        <button type="button" class="earlier" onClick={() => setWhole(true)}>
          {say("earlier_stops", hidden)}
        </button>
      )}
      <table class="calls">
        {part(true)}
        {part(false)}
      </table>
    </>
  );
}
