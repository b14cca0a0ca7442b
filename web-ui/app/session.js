// Who is signed in.
import { credentials, failedWith, get } from "./api.js";

/** @type {Session | null} */
let current = null;

/** Null if nobody is. */
export async function loadSession() {
  current = await get("/v1/session").catch((error) => failedWith(error, 401) ? null : Promise.reject(error));
  credentials.csrfToken = current?.csrf_token ?? "";
  return current;
}

export function me() {
  if (!current) {
    throw new Error("you are signed out");
  }
  return current;
}

/** @param {string} role */
export const hasRole = (role) => me().roles.includes(role);
