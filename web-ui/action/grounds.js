// Why an action was held, whose votes it needs, and whether it has been seen before.
import { ago } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { date, plural, sentence } from "../lib/format.js";
import { icon } from "../parts/icons.js";
import { avatar, badge, card, chips } from "../parts/layout.js";
import { dots, grantWords, outcomeBadge, whoMay } from "./words.js";

/** @type {Record<string, string>} */
const WAYS = {
  passkey: "Signed with a passkey", dashboard: "In the dashboard", chat: "In chat", api: "Through the API",
};

/** @param {Action} action */
export function whyCard(action) {
  const held = action.changes_decision?.effect === "ask" && action.changes_decision;
  const decision = held || action.decision;
  const title = { ask: "Why it was held", deny: "Why it was denied" }[decision?.effect ?? ""] ?? "Why it was allowed";
  return decision && card(action.grant && !held ? "Allowed by a standing grant" : title,
    h("p", "prose", decision.reason),
    decision.rules.length > 0 && h("p", "inline", h("small", {}, decision.rules.length > 1 ? "Rules" : "Rule"),
      chips(decision.rules), h("a", { href: "/policy", class: "aside-link" }, "See the policy")));
}

/** @param {Need} need @param {number | undefined} given */
function needLine(need, given) {
  const { quorum, via, escalate } = need;
  return h("li", {},
    h("div", "inline", given !== undefined && dots(given, quorum), h("span", {},
      h("b", {}, given === undefined ? `Needed ${quorum}` : `${Math.min(given, quorum)} of ${quorum}`),
      ` from ${whoMay(need)}`)),
    via && h("small", {}, `Only by ${via.join(" or ")}. `),
    given !== undefined && escalate && !escalate.done &&
      h("small", {}, `Opens to ${escalate.groups.join(", ")} on ${date(escalate.at)}.`));
}

/** @param {Vote} vote @param {Action} action */
function voteLine({ user, verdict, gate, via, at, comment, grant }, action) {
  return h("li", "vote", avatar(user), h("div", {},
    h("b", {}, user), verdict === "approve" ? " approved" : " rejected", gate !== action.gate && " the run",
    h("small", {}, WAYS[via] ?? via, " · ", ago(at)),
    comment && h("p", "prose", comment),
    grant && h("small", {}, `${action.granted ? "Granted" : "Offers a grant"}: ${grantWords(grant)}`)));
}

/** @param {Action} action */
export function votesCard(action) {
  return action.needs.length > 0 && card("Approvals", h("ul", "reach",
    action.needs.map((need, at) => needLine(need, action.progress?.[at]?.approvals)),
    action.votes.map((vote) => voteLine(vote, action))));
}

/** @typedef {{actions: Summary[], since: string, partial: boolean} | Error} Repeats */

/** @param {Repeats} repeats */
export function repeatsBadge(repeats) {
  const last = repeats instanceof Error ? undefined : repeats.actions[0];
  return last &&
    badge(last.status === "rejected" ? "bad" : "neutral", icon("repeat"), `Same as before: ${last.status}`);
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
