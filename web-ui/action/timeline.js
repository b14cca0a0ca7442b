// An action's records in the log, in order.
import { address } from "../app/api.js";
import { h } from "../lib/dom.js";
import { capital, date, shortHash } from "../lib/format.js";
import { facts, panel } from "../parts/layout.js";
import { STATUS_TONES } from "./words.js";

/** @type {Record<string, string>} */
const STEPS = {
  "action.escalated": "Opened to more approvers",
  "action.released": "Released to run",
  "action.started": "Started",
  "action.staged": "Changes staged",
  "action.applying": "Applying the changes",
  "action.resumed": "Resumed after a restart",
  "action.claimed": "Claimed by the agent",
  "action.reported": "Result reported by the agent",
};

/** @param {Action} action @param {Step} step */
function words(action, { type, status, by }) {
  const byWhom = by === "gateway" ? "" : ` by ${by}`;
  if (status === "succeeded" && action.http_status) {
    return `Ended with HTTP ${action.http_status}`;
  }
  if (type === "action.submitted") {
    const allowed = action.grant ? "allowed by a grant" : action.covered ? "covered by its plan" : "allowed";
    const outcome = { pending: "held", approved: allowed, authorized: allowed }[status] ?? status;
    return `${action.supersedes ? "Edited" : "Submitted"}${byWhom} and ${outcome}`;
  }
  if (type === "action.voted") {
    return `${status === "rejected" ? "Rejected" : "Approved"}${byWhom}`;
  }
  if (type === "action.stopping") {
    return `Asked to stop${byWhom}`;
  }
  return STEPS[type] ?? (status !== "cancelled" ? capital(status) :
    action.superseded_by ? `Replaced with an edit${byWhom}` : `Cancelled${byWhom}`);
}

/** @param {Action} action @param {Step} step */
const toneOf = ({ http_status: reply = 0 }, { status }) =>
  status === "succeeded" && reply >= 400 ? "bad" : STATUS_TONES[status] ?? "neutral";

/** @param {Action} action */
export function timelineCard(action) {
  return panel("Timeline",
    h("a", { href: address("/audit", { action: action.id }), class: "aside-link" }, "Check the receipt"),
    h("div", "card-body stack",
      h("ol", "timeline", action.timeline.map((step) => h("li", toneOf(action, step),
        h("div", {}, words(action, step), step.comment && h("p", "prose muted", step.comment)),
        h("small", { title: `Record ${step.record}` }, date(step.at))))),
      facts([
        ["Action", h("code", {}, action.id)],
        ["Digest", h("code", { title: action.digest }, shortHash(action.digest))],
        ["Conversation", action.conversation && h("code", {}, action.conversation)],
      ])));
}
