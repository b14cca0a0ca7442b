// All that somebody with no role can see: why, and their own account.
import { announce } from "../app/live.js";
import { setTitle } from "../app/title.js";
import { h } from "../lib/dom.js";
import { notice } from "../parts/layout.js";
import { accountPage } from "./account.js";

const POLL_MS = 3000; // they may not read the stream of events

/** @param {AbortSignal} signal Ends with the session, or when they get a role. */
export async function noRolePage(signal) {
  const poll = setInterval(() => announce({ name: "session" }), POLL_MS);
  signal.addEventListener("abort", () => clearInterval(poll));
  setTitle({ page: "Account", count: 0 });
  const [head, ...rest] = await accountPage({ signal });
  return h("main", "content stack", head,
    notice("info", h("b", {}, "You have no role yet. "), "Ask an admin for one. The dashboard opens when you have it."),
    rest);
}
