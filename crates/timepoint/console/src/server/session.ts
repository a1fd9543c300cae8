// Who the user is.

import { Store } from "../store";
import { get, hasStatus, post, remove, token } from "./api";
import { site } from "./site";

export interface Session {
  role: string;
  operator_id: string | null;
}

export const session = new Store<Session | null>(null);
token.watch(() => void (token.value || session.set(null)));

const isOneOf = (...roles: string[]): boolean => roles.includes(session.value?.role ?? "");
export const isAdmin = (): boolean => isOneOf("admin");
export const mayDispatch = (): boolean => isOneOf("admin", "dispatcher");
export const isStaff = (): boolean => isOneOf("admin", "dispatcher", "reader");

export async function resumeSession(): Promise<void> {
  try {
    if (site.is_replica) {
      // It only serves riders, so all that a token can be there is valid.
      if (!token.value) return;
      await get("/v2/gtfs/routes?limit=1");
      session.set({ role: "rider", operator_id: null });
    } else if (token.value || site.trusts_local) {
      session.set(await get("/api/session/"));
    }
  } catch (error) {
    if (!hasStatus(error, 401)) throw error;
  }
}

export async function signInWithToken(secret: string): Promise<void> {
  token.set(secret);
  await resumeSession();
}

export async function signInAt(url: string, credentials: object): Promise<void> {
  await signInWithToken((await post<{ token: string }>(url, credentials)).token);
}

export async function signOut(): Promise<void> {
  // With no server to tell, the token is still forgotten here.
  if (!site.is_replica) await remove("/api/session/").catch(() => {});
  token.set("");
}
