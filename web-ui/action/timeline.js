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
  "action.stopping": "Asked to stop",
  "action.claimed": "Claimed by the agent",
  "action.reported": "Result reported by the agent",
};

/** @param {Action} action @param {Step} step */
function words({ http_status: reply }, { type, status, by }) {
  if (status === "succeeded" && reply) {
    return `Ended with HTTP ${reply}`;
  }
  if (type === "action.submitted") {
    return `Submitted by ${by} and ${{ pending: "held", approved: "allowed" }[status] ?? status}`;
  }
  if (type === "action.voted") {
    return `${status === "rejected" ? "Rejected" : "Approved"} by ${by}`;
  }
  return STEPS[type] ?? capital(status) + (status === "cancelled" ? ` by ${by}` : "");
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
