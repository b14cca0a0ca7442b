// Why an action was held, and whose votes it needs or had.
import { ago } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { capital, date, names } from "../lib/format.js";
import { avatar, card, chips } from "../parts/layout.js";
import { sentNotes } from "../review/notes-list.js";
import { grantFate } from "./standing.js";
import { dots, grantWords, wayWords, whoMay } from "./words.js";

const GRANT_FATES = { offered: "Offers a grant", given: "Granted", dropped: "Offered a grant that was not given" };

/** @param {Action} action */
export function whyCard(action) {
  const held = action.changes_decision?.effect === "ask" && action.changes_decision;
  const decision = held || action.decision;
  const title = { ask: "Why it was held", deny: "Why it was denied" }[decision?.effect ?? ""] ?? "Why it was allowed";
  const wasHeld = action.timeline.some(({ status }) => status === "pending");
  const unheld = action.grant ? "Allowed by a standing grant" : action.covered ? "Approved with its plan" :
    "Why it needed approval";
  return decision && card(decision.effect === "ask" && !(action.grant ? held : wasHeld) ? unheld : title,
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
    via && h("small", {}, `Only ${wayWords(via)}. `),
    given !== undefined && escalate && !escalate.done &&
      h("small", {}, `Opens to ${escalate.groups.join(", ")} on ${date(escalate.at)}.`));
}

/** @param {Action} action */
function earlierVotesLine({ approved_under: under, grant }) {
  return under && h("li", "vote", avatar(under.by[0]), h("div", {}, h("b", {}, names(under.by)),
    grant ? " gave " : " approved ", h("a", { href: `/actions/${under.action}` }, grant ? "its grant" : "its plan")));
}

/** @param {Vote} vote @param {Action} action */
function voteLine(vote, action) {
  const { user, verdict, gate, via, at, comment, notes, grant } = vote;
  return h("li", "vote", avatar(user), h("div", {},
    h("b", {}, user), verdict === "approve" ? " approved" : " rejected", gate !== action.gate && " the run",
    vote.counts === false && ", which no longer counts",
    h("small", {}, via === "passkey" ? "Signed with a passkey" : capital(wayWords([via])), " · ", ago(at)),
    comment && h("p", "prose", comment),
    notes && sentNotes(notes),
    grant && h("small", {}, `${GRANT_FATES[grantFate(action, vote)]}: ${grantWords(grant)}`)));
}

/** @param {Action} action */
export function votesCard(action) {
  return action.needs.length > 0 && card("Approvals", h("ul", "reach",
    action.needs.map((need, at) => needLine(need, action.progress?.[at]?.approvals)),
    earlierVotesLine(action), action.votes.map((vote) => voteLine(vote, action))));
}
