// All that is known of one action, kept current. Its own page and a review of several both show this.
import { get, route } from "../app/api.js";
import { concernsRights, keepCurrent } from "../app/live.js";
import { me } from "../app/session.js";
import { ago } from "../lib/clock.js";
import { h, region } from "../lib/dom.js";
import { names } from "../lib/format.js";
import { badge, notice } from "../parts/layout.js";
import { followVotes } from "../review/notes.js";
import { changeCards } from "./changes.js";
import { editCard } from "./edit.js";
import { offerNotice } from "./grant-fields.js";
import { votesCard, whyCard } from "./grounds.js";
import { reachCard } from "./reach.js";
import { loadRepeats, rejectionNotice, repeatsBadge, repeatsCard } from "./repeats.js";
import { heldNotice, heldRequests, loadRequests, requestsCard } from "./requests.js";
import { resultCard } from "./result.js";
import { grantFate } from "./standing.js";
import { substance } from "./substance.js";
import { timelineCard } from "./timeline.js";
import { hasChanges, headline, isSubmission, outcomeBadge, outsideBadge, toolIcon } from "./words.js";

const SETTLE_MS = 600;
const ERASED = "content.erased";

/** A click meant for what stood there before must not approve what replaced it. @param {HTMLElement} buttons */
export function settle(buttons) {
  buttons.inert = true;
  setTimeout(() => (buttons.inert = false), SETTLE_MS);
}

/** @param {Action} plan */
export const waitingSteps = ({ steps = [] }) =>
  steps.flatMap(({ action }) => action?.status === "pending" ? action : []);

/** @param {Action} action @param {"h1" | "h3"} level @param {Child} seenBefore */
function head(action, level, seenBefore) {
  return h("div", "action-head", toolIcon(action), h("div", {},
    h(level, {}, headline(action)),
    h("p", "inline muted", outcomeBadge(action),
      waitingSteps(action).length + heldRequests(action).length > 0 && badge("warn", "Waits for a vote"),
      outsideBadge(action), seenBefore, h("code", {}, action.tool), h("span", {}, "·"), ago(action.created_at))));
}

/** @param {string} id @param {Child} text */
const link = (id, text) => h("a", { href: `/actions/${id}` }, text);

/** @param {Action} action @param {Action} first The action as it was when it was first shown. */
function meanwhile(action, first) {
  const decider = action.votes.slice(first.votes.length).at(-1);
  const wasDecided = action.timeline.slice(first.timeline.length)
    .some(({ type, status }) => type === "action.voted" && status !== "pending");
  const isAtNextGate = action.status === "pending" && action.digest !== first.digest;
  return [
    wasDecided && decider && decider.user !== me().name && notice("info",
      `${decider.user} ${decider.verdict === "approve" ? "approved" : "rejected"} this while you had it open.`),
    isAtNextGate && notice("warn", h("b", {}, hasChanges(action) ?
      "It has run, and its changes now need a decision. " : "It has run, and its output now needs a decision. "),
    "Read it below."),
  ];
}

/** @param {Action} action */
function ending(action) {
  const { superseded_by: edit, status, stopped_by: stopper, error } = action;
  if (edit) {
    const by = action.timeline.at(-1)?.by;
    return notice("info", `${by} edited this${action.applied === false ? ", and its changes were dropped" : ""}. `,
      link(edit, "Open the new action"));
  }
  if (stopper && status !== "cancelled") {
    return notice("info", `${stopper} asked it to stop${status === "running" ? "" : ", too late"}. `,
      status !== "running" && error && h("span", "prose", error));
  }
  const newer = isSubmission(action) && /Its draft was submitted again, as (act_\w+)\.$/.exec(error ?? "")?.[1];
  return error && notice(status === "cancelled" ? "info" : "bad", h("p", "prose", error),
    newer && link(newer, "Open the new submission"));
}

/** @param {Action[]} steps */
function waitingNotice(steps) {
  const count = steps.length === 1 ? "A step waits" : `${steps.length} steps wait`;
  return steps.length > 0 && notice("warn", h("b", {}, `${count} for a decision: `),
    steps.map(({ id, step }, at) => [at > 0 && ", ", link(id, step)]));
}

/** @param {Action} action */
function notices(action) {
  const dropped = action.votes.filter((vote) => vote.grant && grantFate(action, vote) === "dropped");
  const wasReleased = action.timeline.some(({ type, status }) =>
    type === "action.voted" && status !== "pending" && status !== "rejected");
  return [
    ending(action),
    waitingNotice(waitingSteps(action)),
    heldNotice(heldRequests(action)),
    action.waits_for &&
      notice("info", "It waits for ", link(action.waits_for, "an earlier call"), " that needs a decision."),
    action.parent && action.status === "approved" &&
      notice("info", "Not sent yet. If its program has stopped waiting, the agent may send exactly this again, once."),
    action.warning && notice("warn", action.warning),
    offerNotice(action),
    wasReleased && !action.granted && dropped.length > 0 && notice("info",
      `The grant that ${names([...new Set(dropped.map(({ user }) => user))])} offered was not given: ` +
      "not every approver agreed to it."),
  ];
}

/** Marks a card that stands above the diffs, where the other grounds follow them. @param {Child} card */
function leading(card) {
  if (card instanceof HTMLElement) {
    card.classList.add("leading");
  }
  return card;
}

/** What `substance()` shows of it, as far as that can change. @param {Action} action */
function substanceState({ digest, verifiers, withheld, applied, steps, earlier_calls: calls, status, choices }) {
  const stepStates = steps?.map(({ forecast, action }) =>
    forecast ?? [action?.id, action?.timeline.length, !action?.args]);
  return [digest, verifiers, withheld, applied, status === "pending", steps && [status, choices?.approve.allowed],
    stepStates, calls?.map((call) => call.status)];
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {"h1" | "h3"} level Of its heading.
 * @param {(action: Action) => void} onShown Called each time that it has been fetched.
 * @returns `background` settles once it is known whether the same was asked before.
 */
export async function actionView(id, signal, level, onShown) {
  const [top, rejection, grounds, repeats] = Array.from({ length: 4 }, () => region());
  const [main, changes, result, timeline] =
    ["request", "changes", "result", "history"].map((name) => region(`stack action-${name}`));
  const seenBefore = region("region", "span");
  const body = h("div", "action-body", main.element, h("div", "stack grounds", grounds.element, repeats.element),
    changes.element, result.element, timeline.element);
  /** @type {Action | undefined} */
  let first;
  /** @type {string[]} */
  let earlier = [];
  let isRunning = false;

  /** @param {LiveEvent} event */
  const concernsEarlier = ({ name, action }) => action ? earlier.includes(action.id) : name === ERASED;
  const background = keepCurrent(signal, concernsEarlier, async () => {
    const found = await loadRepeats(id);
    earlier = found instanceof Error ? [] : found.actions.map((action) => action.id);
    repeats.show(found, () => repeatsCard(found));
    seenBefore.show(found, () => repeatsBadge(found));
    rejection.show(found, () => rejectionNotice(found));
  });
  /**
   * A plan's forecast, and a call's earlier ones, hang on what else the agent does. A run may take up the request of
   * an earlier one.
   * @param {LiveEvent} event
   */
  const matters = (event) => event.action?.id === id || event.action?.plan === id || concernsRights(event) ||
    event.name === ERASED || event.action?.parent === id || (first?.parent && event.action?.id === first.parent) ||
    ((first?.steps || first?.interpreter || (isRunning && event.action?.parent)) &&
      event.action?.agent === first?.agent);
  const refresh = await keepCurrent(signal, matters, async () => {
    /** @type {Action} */
    const action = await get(route`/v1/actions/${id}`, { view: "outline" });
    const requests = await loadRequests(action);
    const opened = (first ??= action);
    isRunning = action.status === "running";
    followVotes(action);
    const waiting = [...waitingSteps(action), ...heldRequests(action)].map((each) => each.id);
    const isErased = !action.args;
    const state = [action.timeline.length, action.progress, action.votes, action.choices, action.warning,
      action.waits_for, action.error, waiting, isErased];
    body.classList.toggle("wide", hasChanges(action) || Object.keys(action.preview_totals ?? {}).length > 0);
    top.show(state, () => [head(action, level, seenBefore.element), meanwhile(action, opened), notices(action)]);
    main.show([substanceState(action), action.original, isErased, action.made_by?.status, action.approving,
      action.used_by], () => [editCard(action), substance(action, signal)]);
    changes.show([action.digest, action.applied, action.change_totals, isErased], () => changeCards(action, signal));
    result.show([action.result, action.hosts, requests?.actions],
      () => [resultCard(action), requestsCard(action, requests)]);
    grounds.show(state,
      () => [leading(whyCard(action)), reachCard(action), leading(votesCard(action))]);
    timeline.show(state, () => timelineCard(action));
    onShown(action);
  });
  return { content: [top.element, rejection.element, body], refresh, background };
}
