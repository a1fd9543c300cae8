import type { VNode } from "preact";
import type { Working } from "../server/trips";
import { say, type Word } from "../words";
import { Delay } from "./marks";

const STATES: Record<string, Word | undefined> = {
  before_track: "waiting",
  before_track_delayed: "waiting",
  off_track: "off_route",
  canceled: "cancelled",
};

/** How late a vehicle is, and anything unusual about where it is. */
export function Standing({ of }: { of: Working }): VNode {
  const state = STATES[of.state_position];
  return (
    <p class="standing">
      {(of.delay !== null || !state) && <Delay secs={of.delay} />}
      {state && <span class="tag">{say(state)}</span>}
    </p>
  );
}
