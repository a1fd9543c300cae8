// Requests to the server, with the user's token.

import { remembered } from "../store";
import { say } from "../words";

/** A phone may be signed in to both pages, as different people. */
export const token = remembered(`timepoint.token.${document.body.dataset.page}`);

export type Query = Record<string, string | number | null | undefined>;

/** With no answer at all, the status is 0. */
export class Failure extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof Failure && statuses.includes(error.status);
}

/** Empty values are left out. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length ? `${path}?${search}` : path;
}

/** A template's values each become one part of a path. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

const TIMEOUT_MS = 60_000;

async function request(method: string, url: string, body?: unknown): Promise<Response> {
  const sent = token.value;
  const reply = await fetch(url, {
    method,
    headers: sent ? { Authorization: `Token ${sent}` } : {},
    body: body === undefined ? null : JSON.stringify(body),
    cache: "no-cache",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Failure(0, say("unreachable"));
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && sent && sent === token.value) token.set("");
  throw new Failure(reply.status, explain(await reply.json().catch(() => reply.statusText)));
}

/** A refusal is a sentence, or sentences by field, in one of several wrappings. */
function explain(refusal: unknown): string {
  if (Array.isArray(refusal)) return refusal.map(explain).join(" ");
  if (typeof refusal !== "object" || refusal === null) return String(refusal);
  const fields = refusal as Record<string, unknown>;
  const whole = fields.detail ?? fields.errors ?? fields.error_message;
  if (whole) return explain(whole);
  return explain(Object.entries(fields).map(([name, why]) => `${name}: ${explain(why)}`));
}

export async function get<T>(url: string): Promise<T> {
  return (await request("GET", url)).json();
}

export async function post<T>(url: string, body: unknown): Promise<T> {
  return (await request("POST", url, body)).json();
}

export async function patch(url: string, body: unknown): Promise<void> {
  await request("PATCH", url, body);
}

export async function remove(url: string): Promise<void> {
  await request("DELETE", url);
}

/** A plain link could not carry the token. */
export async function download(url: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await request("GET", url)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
}
