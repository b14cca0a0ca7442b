// Whether the agent has asked for the same before, and what came of it.
import { get, route } from "../app/api.js";
import { ago } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { date, plural, sentence } from "../lib/format.js";
import { icon } from "../parts/icons.js";
import { badge, card, notice } from "../parts/layout.js";
import { outcomeBadge, outcomeWord } from "./words.js";

/** @typedef {{id: string, vote?: Vote}} Rejection */
/** @typedef {{actions: Summary[], since: string, partial: boolean, rejection?: Rejection} | Error} Repeats */

/** @param {string} id @returns {Promise<Repeats>} */
export async function loadRepeats(id) {
  try {
    /** @type {Exclude<Repeats, Error>} */
    const found = await get(route`/v1/actions/${id}/repeats`);
    const rejected = found.actions.find(({ status }) => status === "rejected");
    // A list has no comments.
    const whole = rejected && await get(route`/v1/actions/${rejected.id}`, { view: "outline" });
    return { ...found, rejection: whole && { id: whole.id, vote: whole.votes.at(-1) } };
  } catch (error) {
    return /** @type {Error} */ (error);
  }
}

/** @param {Repeats} repeats */
export function rejectionNotice(repeats) {
  const { id, vote } = (!(repeats instanceof Error) && repeats.rejection) || {};
  return vote && notice("warn",
    h("b", {}, `${vote.user} rejected `, h("a", { href: `/actions/${id}` }, "the same request")),
    " (", ago(vote.at), vote.comment ? ["): ", h("bdi", "prose", vote.comment)] : ").");
}

/** @param {Repeats} repeats */
export function repeatsBadge(repeats) {
  const last = repeats instanceof Error ? undefined : repeats.actions[0];
  return last &&
    badge(last.status === "rejected" ? "bad" : "neutral", icon("repeat"), `Same as before: ${outcomeWord(last)}`);
}

/** @param {Repeats} repeats */
export function repeatsCard(repeats) {
  if (repeats instanceof Error) {
    return card("Seen before?", h("p", "muted", `Not known. ${sentence(repeats.message)}`));
  }
  const { actions, partial, since } = repeats;
  const period = partial ? `since ${date(since)}` : "in the week before";
  if (actions.length === 0) {
    return card("Seen before?", h("p", "muted", `No. Nothing identical ${period}.`));
  }
  return card("Seen before?",
    h("p", {}, `Yes, ${actions.length < 10 ? "" : "at least "}${plural(actions.length, "time")} ${period}.`),
    h("ul", "repeats", actions.slice(0, 5).map((action) =>
      h("li", {}, h("a", { href: `/actions/${action.id}` }, ago(action.created_at)), outcomeBadge(action)))));
}
