// The server's clock and settings. Nothing is drawn until they have come.

interface Site {
  clockOffsetMs: number;
  timetable_id: string | null;
  zone: string | null;
  language: string | null;
  /** A light style's URL, and perhaps a dark one's. */
  streets: string[];
  has_demo_login: boolean;
  is_replica: boolean;
  riders_need_token: boolean;
  trusts_local: boolean;
}

export const site = { clockOffsetMs: 0 } as Site;

export async function loadSite(): Promise<void> {
  const reply = await fetch("/console/site", { cache: "no-store" });
  if (!reply.ok) throw new Error(reply.statusText);
  const { now_ms, ...settings } = await reply.json();
  Object.assign(site, settings, { clockOffsetMs: now_ms - Date.now() });
}
