// Moving on to the next action to decide, in the order and under the filters of the inbox that one came from.
import { get } from "../app/api.js";
import { navigate, openedFrom } from "../app/navigate.js";
import { toast } from "../parts/toast.js";

/** @typedef {Pick<ActionBase, "id" | "expires_at">} Place An action as it was while it waited. */

/** In the inbox's order. One that never waited here comes before all. @param {Place} action @param {Place} place */
const comesAfter = (action, { id, expires_at: expires }) =>
  expires === null || (action.expires_at ?? "") > expires || (action.expires_at === expires && action.id > id);

/** After the last comes the first again. @param {Place} place @param {Record<string, string | null>} filters */
async function findNext(place, filters) {
  let [first, cursor] = [/** @type {Summary | undefined} */ (undefined), /** @type {string | null} */ (null)];
  do {
    /** @type {Inbox} */
    const inbox = await get("/v1/inbox", { ...filters, show: "yours", cursor });
    const others = inbox.actions.filter(({ id }) => id !== place.id);
    const next = others.find((action) => comesAfter(action, place));
    if (next) {
      return next;
    }
    [first, cursor] = [first ?? others[0], inbox.next_cursor];
  } while (cursor);
  return first;
}

/** @param {Place} place @param {AbortSignal} signal */
export async function goToNext(place, signal) {
  const list = openedFrom();
  const query = list.title === "Inbox" ? list.query : new URLSearchParams();
  const next = await findNext(place, { agent: query.get("agent"), tool: query.get("tool") });
  if (signal.aborted) {
    return;
  }
  if (next) {
    navigate(`/actions/${next.id}`);
  } else {
    list.open();
    toast(`Nothing else${query.size > 0 ? " that matches" : ""} waits for you.`);
  }
}
