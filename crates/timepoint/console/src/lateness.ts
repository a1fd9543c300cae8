// Early, on time or late. Each has a shape and a word as well as a colour.

import { say } from "./words";

export const LATENESSES = ["early", "on_time", "late", "unknown"] as const;
export type Lateness = (typeof LATENESSES)[number];

/** The same bounds as the punctuality report's. */
const EARLY_SECS = -60;
const LATE_SECS = 300;

/** SVG paths in a square from -6 to 6: a diamond, a disc, a square and a dash. */
export const SHAPES: Record<Lateness, string> = {
  early: "M0-6 6 0 0 6-6 0Z",
  on_time: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0Z",
  late: "M-4.6-4.6h9.2v9.2h-9.2Z",
  unknown: "M-5-2h10v4h-10Z",
};

export function lateness(delaySecs: number | null): Lateness {
  if (delaySecs === null) return "unknown";
  if (delaySecs < EARLY_SECS) return "early";
  return delaySecs > LATE_SECS ? "late" : "on_time";
}

export function delayText(delaySecs: number | null): string {
  if (delaySecs === null) return say("unknown");
  if (delaySecs >= EARLY_SECS && delaySecs < 60) return say("on_time");
  const minutes = Math.floor(Math.abs(delaySecs) / 60);
  return say(delaySecs < 0 ? "minutes_early" : "minutes_late", minutes);
}
