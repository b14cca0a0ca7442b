// The bar at the foot of an action: what this person can do, or what has become of it.
import { post, route } from "../app/api.js";
import { hasRole, me } from "../app/session.js";
import { timeLeft } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { button } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { askToApprove, askToEdit, askToGrant, askToReject, commentField } from "./dialogs.js";
import { canApprove, needsPasskey, vote } from "./vote.js";
import { changesPolicy, isPlan, isSubmission, outcomeBadge } from "./words.js";

/** @param {Action} action */
function standing(action) {
  const { status, votes, gate, you, expires_at: expires } = action;
  const voters = votes.filter((item) => item.gate === gate && (status !== "rejected" || item.verdict === "reject"));
  const names = [...new Set(voters.map(({ user }) => user === me().name ? "you" : user))].join(" and ");
  const verdict = names && `${status === "rejected" ? "Rejected" : "Approved"} by ${names}`;
  if (status !== "pending") {
    return [outcomeBadge(action), verdict && h("span", {}, verdict)];
  }
  return [
    expires && h("span", "inline", icon("clock"), timeLeft(expires)),
    you?.because ? h("span", {}, `You cannot vote: ${you.because}.`) :
      verdict && h("span", {}, `${verdict}; it needs more.`),
  ];
}

/** @param {Action} action @param {() => Promise<void>} refresh */
function askToStop({ id }, refresh) {
  ask({ title: "Stop this action", verb: "Stop it", style: "danger", fields: commentField() }, async ({ comment }) => {
    await post(route`/v1/actions/${id}/cancel`, { comment: comment || undefined });
    await refresh();
  });
}

/**
 * @param {Action} action
 * @param {() => Promise<void>} refresh
 * @param {() => unknown} next
 * @returns {{content: Child, keys: Record<string, (() => void) | undefined>}}
 */
export function decision(action, refresh, next) {
  /**
   * A refusal most often means that somebody else was quicker, which the page should then show.
   * @type {import("./dialogs.js").Cast}
   */
  const cast = (verdict, options) => vote(action, verdict, options).finally(() => refresh().catch(() => {}));
  const approves = canApprove(action);
  const isPlain = !changesPolicy(action) && !isPlan(action) && !isSubmission(action) && action.args !== null;
  const isDoubted = action.untrusted || action.verifiers?.some(({ verdict }) => verdict === "ask");
  const keys = {
    a: approves ? () => askToApprove(action, cast) : undefined,
    r: action.you?.may_vote ? () => askToReject(action, cast) : undefined,
    e: approves && isPlain ? () => askToEdit(action) : undefined,
  };
  const mayStop = hasRole("admin") && ["approved", "running"].includes(action.status);
  const content = [
    h("div", { class: "standing", role: "status" }, standing(action)),
    approves && h("div", "buttons extras",
      keys.e && button("Edit", keys.e, "quiet"),
      isPlain && !isDoubted && action.gate === "run" &&
        button("Grant", () => askToGrant(action, cast), "quiet"),
      button(me().passkeys > 0 && !needsPasskey(action) ? "Comment or sign" : "Comment", () => keys.a?.(), "quiet")),
    h("div", "buttons verdicts",
      mayStop && button("Stop", () => askToStop(action, refresh), "wary"),
      keys.r && button([icon("close"), "Reject"], keys.r, "wary"),
      approves ?
        button(needsPasskey(action) ? [icon("key"), "Approve with passkey"] : [icon("check"), "Approve"],
          () => cast("approve"), "primary") :
        hasRole("approver") && button(["Next", icon("next")], next)),
  ];
  return { content, keys };
}
