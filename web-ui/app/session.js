// Who is signed in.
import { credentials, failedWith, get } from "./api.js";

/** @type {Session | null} */
let current = null;
const loads = new EventTarget();

/** Null if nobody is. */
export async function loadSession() {
  current = await get("/v1/session").catch((error) => failedWith(error, 401) ? null : Promise.reject(error));
  credentials.csrfToken = current?.csrf_token ?? "";
  loads.dispatchEvent(new Event("load"));
  return current;
}

export function me() {
  if (!current) {
    throw new Error("you are signed out");
  }
  return current;
}

/**
 * Calls `show` now, and whenever the session has been loaded again.
 * @param {AbortSignal} signal
 * @param {(session: Session) => void} show
 */
export function watchSession(signal, show) {
  show(me());
  loads.addEventListener("load", () => current && show(current), { signal });
}

/** In words, what somebody who could not sign in again is to add; else "". @param {Session} session */
export const missingWayIn = (session) => session.ways_to_add.toSorted().map((way) => `a ${way}`).join(" or ");

/** @param {string} role */
export const hasRole = (role) => me().roles.includes(role);
