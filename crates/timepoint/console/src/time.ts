// Times as the agency tells them: by the server's clock, in its zone. An instant is Unix seconds.

import { site } from "./server/site";

export type Instant = number | string;

/** The server's clock, which a demo or `--now` may have moved. */
export function now(): number {
  return (Date.now() + site.clockOffsetMs) / 1000;
}

export function seconds(instant: Instant): number {
  return typeof instant === "number" ? instant : Date.parse(instant) / 1000;
}

let format: Intl.DateTimeFormat | undefined;

/** Such as `2024-05-06 08:04:00`, which is how Swedish writes it. */
function local(instant: Instant): string {
  const timeZone = site.zone ?? "UTC";
  format ??= new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium", timeZone });
  return format.format(seconds(instant) * 1000);
}

export const day = (instant: Instant): string => local(instant).slice(0, 10);
export const clock = (instant: Instant): string => local(instant).slice(11, 16);
export const exactClock = (instant: Instant): string => local(instant).slice(11);
export const dayAndClock = (instant: Instant): string => local(instant).slice(0, 16);

/** A time of a service day, such as `25:10:00`, as a clock shows it. */
export function serviceClock(time: string): string {
  const [hours, minutes] = time.split(":");
  return `${String(Number(hours) % 24).padStart(2, "0")}:${minutes}`;
}

/** `20240506` becomes `2024-05-06`. */
export function serviceDay(date: string): string {
  return date.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3");
}

export function ago(instant: Instant): string {
  const secs = Math.max(0, Math.round(now() - seconds(instant)));
  if (secs >= 3600) return dayAndClock(instant);
  return secs < 90 ? `${secs} s ago` : `${Math.round(secs / 60)} min ago`;
}
