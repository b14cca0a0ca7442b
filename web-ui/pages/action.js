// One action, kept current.
import { changeCards } from "../action/changes.js";
import { decision } from "../action/decision.js";
import { repeatsBadge, repeatsCard, votesCard, whyCard } from "../action/grounds.js";
import { goToNext } from "../action/next.js";
import { reachCard } from "../action/reach.js";
import { resultCard } from "../action/result.js";
import { substance } from "../action/substance.js";
import { timelineCard } from "../action/timeline.js";
import { headline, outcomeBadge, outsideBadge, toolIcon } from "../action/words.js";
import { get, route } from "../app/api.js";
import { bindKeys } from "../app/keys.js";
import { keepCurrent } from "../app/live.js";
import { openedFrom } from "../app/navigate.js";
import { me } from "../app/session.js";
import { ago } from "../lib/clock.js";
import { h, region } from "../lib/dom.js";
import { icon } from "../parts/icons.js";
import { notice } from "../parts/layout.js";
import { toastFailure } from "../parts/toast.js";

/** A click that was meant for what stood there before must not approve what replaced it. */
const SETTLE_MS = 600;

/** @param {Action} action @param {Child} seenBefore */
function head(action, seenBefore) {
  return h("header", "action-head", toolIcon(action), h("div", {},
    h("h1", {}, headline(action)),
    h("p", "inline muted", outcomeBadge(action), outsideBadge(action), seenBefore,
      h("code", {}, action.tool), h("span", {}, "·"), ago(action.created_at))));
}

/** @param {Action} action @param {Action} first The action as it was when the page opened. */
function notices(action, first) {
  const decider = action.votes.slice(first.votes.length).at(-1);
  const hasMovedOn = action.status !== "pending" || action.digest !== first.digest;
  const isByVote = !["expired", "cancelled"].includes(action.status);
  /** @param {string} id @param {string} text */
  const link = (id, text) => h("a", { href: `/actions/${id}` }, text);
  return [
    hasMovedOn && isByVote && decider && decider.user !== me().name && notice("info",
      `${decider.user} ${decider.verdict === "approve" ? "approved" : "rejected"} this while you had it open.`),
    action.status === "pending" && action.digest !== first.digest &&
      notice("warn", h("b", {}, "It has run, and its changes now need a decision. "), "Read them below."),
    action.superseded_by ?
      notice("info", `This was edited${action.applied === false ? ", and its changes were dropped" : ""}. `,
        link(action.superseded_by, "Open the new action")) :
      action.error && notice(action.status === "cancelled" ? "info" : "bad", h("p", "prose", action.error)),
    action.supersedes &&
      notice("info", `${action.edited_by} edited this. `, link(action.supersedes, "Open the original")),
    action.warning && notice("warn", action.warning),
  ];
}

/** @param {Visit} visit */
export async function actionPage({ id, signal }) {
  const [top, main, result, grounds, repeats, timeline] = Array.from({ length: 6 }, () => region());
  const seenBefore = region("region", "span");
  const bar = region("decision");
  /** @type {Action | undefined} */
  let first;
  /** @type {ReturnType<typeof decision>["keys"]} */
  let keys = {};
  let digest = "";
  const next = () => goToNext({ id, expires_at: first?.status === "pending" ? first.expires_at : null }, signal);
  const list = openedFrom();

  get(route`/v1/actions/${id}/repeats`).catch((error) => error).then((found) => {
    repeats.show(0, () => repeatsCard(found));
    seenBefore.show(0, () => repeatsBadge(found));
  });
  /** @param {LiveEvent} event */
  const matters = (event) => event.action?.id === id || event.action?.plan === id || event.name === "user.set";
  const refresh = await keepCurrent(signal, matters, async () => {
    /** @type {Action} */
    const action = await get(route`/v1/actions/${id}`, { view: "outline" });
    const opened = (first ??= action);
    const state = [action.timeline.length, action.progress, action.you];
    top.show(state, () => [head(action, seenBefore.element), notices(action, opened)]);
    const stepStates = action.steps?.map((step) => step.action?.status ?? action.status);
    main.show([action.digest, action.verifiers, action.withheld, action.applied, stepStates],
      () => [substance(action, signal), changeCards(action, signal)]);
    result.show([action.result, action.hosts], () => resultCard(action));
    grounds.show(state, () => [whyCard(action), reachCard(action), votesCard(action)]);
    timeline.show(state, () => timelineCard(action));
    bar.show(state, () => {
      const made = decision(action, () => refresh(), next);
      keys = made.keys;
      return made.content;
    });
    if (action.digest !== digest) {
      digest = action.digest;
      bar.element.inert = true;
      setTimeout(() => (bar.element.inert = false), SETTLE_MS);
    }
  });
  bindKeys(signal, {
    a: () => keys.a?.(), r: () => keys.r?.(), e: () => keys.e?.(), n: () => next().catch(toastFailure),
  });
  return h("article", "action stack",
    h("a", { href: list.address, rel: "up", class: "back laptop-only" }, icon("back"), list.title),
    top.element,
    h("div", "action-body",
      h("div", "stack", main.element, result.element),
      h("div", "stack grounds", grounds.element, repeats.element),
      h("div", "stack", timeline.element)),
    bar.element);
}
