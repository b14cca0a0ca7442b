// The bar at the foot of an action: what this person can do, or what has become of it.
import { hasRole, me } from "../app/session.js";
import { timeLeft } from "../lib/clock.js";
import { h, region } from "../lib/dom.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { unsentNotes } from "../review/notes-store.js";
import { DIALOGS } from "./dialogs.js";
import { heldRequests } from "./requests.js";
import { hindrance, obstacle, verdictWords } from "./standing.js";
import { settle, waitingSteps } from "./view.js";
import { choiceOf, offerOn, vote } from "./vote.js";
import { outcomeBadge } from "./words.js";

/** @param {Action} action */
function standing(action) {
  const verdict = verdictWords(action, me().name);
  if (action.status !== "pending") {
    return [outcomeBadge(action), verdict && h("span", {}, verdict)];
  }
  return [
    action.expires_at && h("span", "inline", icon("clock"), timeLeft(action.expires_at)),
    h("span", {}, hindrance(action, me().name) || verdict),
  ];
}

export class DecisionBar {
  #region = region("decision");
  element = this.#region.element;
  /** @type {Action | undefined} */
  #action;
  /** @type {{name: ChoiceName, action: Action, asking: import("../parts/dialog.js").Asking} | undefined} */
  #asked;
  /** Comments that were typed and never sent. @type {Map<ChoiceName, string>} */
  #unsent = new Map();
  #refresh;
  #next;

  /** @param {() => Promise<void>} refresh @param {() => unknown} next */
  constructor(refresh, next) {
    this.#refresh = () => refresh().catch(() => {});
    this.#next = next;
  }

  /** @param {Action} action */
  show(action) {
    if (action.digest !== this.#action?.digest) {
      settle(this.element);
    }
    this.#action = action;
    this.#asked?.asking.hinder(obstacle(this.#asked.name, this.#asked.action, action));
    const waiting = waitingSteps(action)[0] ?? heldRequests(action)[0];
    this.#region.show([action.timeline.length, action.progress, action.choices, waiting?.id], () => [
      h("div", { class: "standing", role: "status" }, standing(action)), this.#extras(action),
      this.#verdicts(action, waiting),
    ]);
  }

  /** Opens the dialog for that, if it can be done. @param {ChoiceName} name */
  ask(name) {
    const action = this.#action;
    if (!action || !choiceOf(action, name).allowed) {
      return;
    }
    const asking = DIALOGS[name]({
      action,
      comment: this.#unsent.get(name) ?? "",
      cast: (verdict, options) => this.#cast(action, verdict, options),
      refresh: this.#refresh,
    });
    this.#asked = { name, action, asking };
    asking.unsent.then((values) => this.#unsent.set(name, values?.comment ?? ""));
  }

  /**
   * A refusal most often means that somebody else was quicker, which the page should then show.
   * @param {Action} action
   * @param {"approve" | "reject"} verdict
   * @param {import("./vote.js").VoteOptions} [options]
   */
  #cast(action, verdict, options) {
    return vote(action, verdict, options).finally(this.#refresh);
  }

  /** @param {Action} action @param {ChoiceName} name @param {Child} label @param {string} style */
  #opener(action, name, label, style) {
    return choiceOf(action, name).allowed && button(label, () => this.ask(name), style);
  }

  /** @param {Action} action */
  #extras(action) {
    const buttons = [
      choiceOf(action, "reject").allowed && this.#opener(action, "cancel", "Withdraw", "quiet"),
      this.#opener(action, "edit", "Edit", "quiet"),
      this.#opener(action, "grant", "Grant", "quiet"),
      this.#opener(action, "approve",
        choiceOf(action, "approve").passkey === "optional" ? "Comment or sign" : "Comment", "quiet"),
    ];
    return buttons.some(Boolean) && h("div", "buttons extras", buttons);
  }

  /** @param {Action} action @param {Action | HeldRequest | undefined} waiting A step or a request of it. */
  #verdicts(action, waiting) {
    const { allowed, passkey } = choiceOf(action, "approve");
    const verb = action.quorum_met ? "Release" : "Approve";
    const approve = () =>
      offerOn(action) || unsentNotes(action).length > 0 ? this.ask("approve") : this.#cast(action, "approve");
    return h("div", "buttons verdicts",
      this.#opener(action, "reject", [icon("close"), "Reject"], "wary") ||
        this.#opener(action, "cancel", action.status === "pending" ? "Withdraw" : "Stop", "wary"),
      allowed && button(passkey === "needed" ? [icon("key"), `${verb} with passkey`] : [icon("check"), verb],
        approve, "primary"),
      waiting && h("a", { href: `/actions/${waiting.id}`, class: "button primary" },
        `Open the waiting ${"step" in waiting ? "step" : "request"}`),
      !allowed && !waiting && hasRole("approver") && button(["Next", icon("next")], this.#next));
  }
}
