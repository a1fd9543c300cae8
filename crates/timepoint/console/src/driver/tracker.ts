// Sends the phone's position, and holds it while there is no connection.

import { hasStatus, post } from "../server/api";
import { site } from "../server/site";

export type Tracking =
  `position_${"waiting" | "sent" | "held" | "refused" | "denied" | "insecure"}`;

const SEND_EVERY_MS = 2000;
/** A phone that lies still may stop telling where it is. Then it is asked, so as not to fall silent. */
const ASK_AFTER_MS = 15_000;
/** A fix from a phone mast alone would throw the vehicle off its route. */
const WORST_ACCURACY_M = 100;
/** Over an hour's. Past this the oldest are dropped. */
const HELD_FIXES = 4000;
const ACCURATE: PositionOptions = { enableHighAccuracy: true, maximumAge: 0 };

/** Returns what stops it. Fixes that are still held are sent even so. */
export function track(vehicle_id: string, tell: (state: Tracking) => void): () => void {
  if (!isSecureContext) {
    tell("position_insecure");
    return () => {};
  }
  let held: { timestamp: number }[] = [];
  let [fixedAt, newest, isStopped] = [Date.now(), 0, false];
  const take = ({ coords, timestamp: measured }: GeolocationPosition): void => {
    const { latitude, longitude, speed, heading: bearing, accuracy } = coords;
    const timestamp = Math.floor((measured + site.clockOffsetMs) / 1000);
    if (accuracy > WORST_ACCURACY_M || timestamp <= newest || isStopped) return;
    const fix = { vehicle_id, timestamp, latitude, longitude, speed, bearing };
    [held, fixedAt, newest] = [[...held.slice(1 - HELD_FIXES), fix], Date.now(), timestamp];
  };
  const fail = (error: GeolocationPositionError): void =>
    tell(error.code === error.PERMISSION_DENIED ? "position_denied" : "position_waiting");

  const send = async (): Promise<void> => {
    const batch = held;
    held = [];
    try {
      const { accepted } = await post<{ accepted: number }>("/api/telemetry/", batch);
      tell(accepted > 0 ? "position_sent" : "position_refused");
    } catch (error) {
      const isFinal = hasStatus(error, 400, 401, 403);
      if (!isFinal) held = [...batch, ...held].slice(-HELD_FIXES);
      tell(isFinal ? "position_refused" : "position_held");
    }
  };
  const tick = async (): Promise<void> => {
    if (!isStopped && Date.now() - fixedAt > ASK_AFTER_MS) {
      fixedAt = Date.now();
      navigator.geolocation.getCurrentPosition(take, fail, { ...ACCURATE, timeout: ASK_AFTER_MS });
    }
    if (held.length > 0) await send();
    if (!isStopped || held.length > 0) setTimeout(tick, SEND_EVERY_MS);
  };

  const watch = navigator.geolocation.watchPosition(take, fail, ACCURATE);
  const letSleep = keepAwake();
  setTimeout(tick, SEND_EVERY_MS / 4);
  return () => {
    isStopped = true;
    navigator.geolocation.clearWatch(watch);
    letSleep();
  };
}

/** A page gets no position once the screen is off. The lock lapses whenever the page is hidden. */
function keepAwake(): () => void {
  let lock: Promise<WakeLockSentinel | undefined> | undefined;
  const request = (): void => {
    if (!document.hidden) lock = navigator.wakeLock?.request().catch(() => undefined);
  };
  request();
  document.addEventListener("visibilitychange", request);
  return () => {
    document.removeEventListener("visibilitychange", request);
    void lock?.then((held) => held?.release());
  };
}
