// One draft as it is now: what runs in it, what it has run, and what it has changed so far.
import { leftOutCard } from "../action/changes.js";
import { gitCards, gitParts } from "../action/git.js";
import { failedWith, get, post, route } from "../app/api.js";
import { concernsRights, keepCurrent } from "../app/live.js";
import { ago } from "../lib/clock.js";
import { fill, h, region } from "../lib/dom.js";
import { filesAndFolders } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { empty, loading, notice, panel } from "../parts/layout.js";
import { messageOf } from "../parts/toast.js";
import { filesReview } from "../review/files.js";
import { runsLaterNotice } from "../review/runs-later.js";
import { callsCard } from "./calls.js";
import { draftButtons, stateBadge, stopWords, submissionLinks } from "./parts.js";

/** No event tells what a process writes, so a draft that has any is looked at this often. */
const POLL_MS = 5000;

/** @param {Look} look @param {string} draft Its id. @param {AbortSignal} signal */
function changesOf(look, draft, signal) {
  const { base, change_totals: totals } = look;
  const lists = [{ base, totals }, ...gitParts(look).map((list) => ({ base, ...list }))];
  const hidden = lists.reduce((sum, list) => sum + list.totals.hidden_characters, 0);
  const appendices = [
    ...gitCards(look, signal, (options) => filesReview({ ...options, base, seenKey: draft, title: null, signal })),
    ...leftOutCard(look),
  ];
  return [
    look.notice && notice("warn", h("p", "prose", look.notice)),
    hidden > 0 && notice("bad", h("b", {}, "Contains hidden characters. "), "Each is marked below."),
    runsLaterNotice(lists, signal),
    totals.files > 0 ?
      filesReview({ base, totals, signal, seenKey: draft, title: `Changes to ${filesAndFolders(totals)} so far` }) :
      panel("No changes to files so far", null, h("p", "file-note",
        appendices.length > 0 ? "The draft has only what is below." : "The draft has nothing that has not landed.")),
    appendices.map(({ card }) => card),
  ];
}

/** @param {Look} look */
const contentOf = ({ id, commits, refs, left_out: leftOut, notice: words }) =>
  JSON.stringify([id, commits, refs, leftOut, words]);

/** Follows the draft by itself, except under the eyes of a reader. @param {string} draft @param {AbortSignal} signal */
function liveChanges(draft, signal) {
  const [state, body] = [region("look-state"), h("div", { class: "stack", tabindex: -1 }, loading())];
  let [shown, shownBase, life] = ["", "", new AbortController()];
  const isBeingRead = () => body.getBoundingClientRect().top < innerHeight / 4 ||
    (body.contains(document.activeElement) && document.activeElement !== body);

  /** @param {Look} look @param {boolean} isAskedFor @returns {void} */
  function show(look, isAskedFor = false) {
    const isNew = contentOf(look) !== shown;
    if (isNew && shown && !isAskedFor && isBeingRead()) {
      get(`${shownBase}/changes`, { limit: 1 }).catch(() => {}); // the gateway keeps the looks that were read last
      return state.show(contentOf(look), () => notice("info", h("span", "inline",
        "The draft has changed since this was shown.", button("Show the newest", () => show(look, true), "small"))));
    }
    if (isNew && shown) {
      // A review opens at the file in the address. That is for one who was reading it, and nobody else.
      const read = isAskedFor && body.querySelector(".review.card .list-rows [aria-current]")?.getAttribute("href");
      history.replaceState(history.state, "", read || location.pathname);
    }
    if (isNew) {
      life.abort();
      [shown, shownBase, life] = [contentOf(look), look.base, new AbortController()];
      fill(body, changesOf(look, draft, AbortSignal.any([signal, life.signal])));
    }
    state.show(null, () => null);
    if (isAskedFor) {
      body.focus({ preventScroll: true });
      body.scrollIntoView({ block: "start" });
    }
  }
  return {
    element: h("div", "stack", state.element, body),
    show,
    /** @param {unknown} error @param {() => unknown} retry */
    fail(error, retry) {
      state.show(messageOf(error), () => notice("warn", h("span", "inline", messageOf(error),
        shown && "What is shown below may be out of date.", button("Try again", retry, "small"))));
      if (!shown) {
        fill(body);
      }
    },
  };
}

/** @param {Draft} draft */
const nameOf = (draft) => h("div", {}, h("h1", {}, `${draft.agent}’s draft ${draft.name}`),
  h("p", "inline muted", stateBadge(draft),
    h("span", {}, h("bdi", {}, draft.workspace), " · opened ", ago(draft.opened_at))));

/** @param {Look["processes"]} processes */
const processesCard = (processes) => processes.length > 0 &&
  panel("Running now", null,
    h("ul", { class: "file-note processes", tabindex: 0, "aria-label": "Processes" },
      processes.map(({ command }) => h("li", "mono", command))));

/** @param {Visit} visit */
export async function draftPage({ id, signal: visiting }) {
  const base = route`/v1/drafts/${id}`;
  const open = new AbortController();
  const signal = AbortSignal.any([visiting, open.signal]);
  const [name, buttons, stopped, processes] = [region(""), region("buttons"), region(), region()];
  const page = h("div", "stack");
  /** @type {Draft} */
  let draft = await get(base);
  /** @param {LiveEvent} event */
  const isOfIt = ({ draft: named, action }) =>
    named === id || (action?.agent === draft.agent && action.draft === draft.name);

  const refresh = await keepCurrent(signal, (event) => isOfIt(event) || concernsRights(event), async () => {
    const found = await get(base).catch((error) => failedWith(error, 404) ? null : Promise.reject(error));
    if (!found) {
      open.abort();
      return fill(page, h("h1", {}, `${draft.agent}’s draft ${draft.name}`),
        h("div", "card",
          empty("diff", "This draft is gone", "It was discarded or erased, with all that had not landed.")));
    }
    draft = found;
    name.show([draft.state, draft.stopped, draft.call?.status], () => nameOf(draft));
    buttons.show([draft.submissions, draft.you],
      () => [submissionLinks(draft), draftButtons(draft, () => refresh().catch(() => {}))]);
    stopped.show(draft.stopped, () => draft.stopped && notice("info", stopWords(draft)));
  });

  const [calls, changes] = [callsCard(base, signal, isOfIt), liveChanges(id, signal)];
  let mayChange = false;
  const looking = keepCurrent(signal, isOfIt, async () => {
    try {
      /** @type {Look} */
      const look = await post(`${base}/looks`);
      mayChange = look.processes.length > 0;
      processes.show(look.processes, () => processesCard(look.processes));
      calls.addHosts(look.hosts);
      changes.show(look);
    } catch (error) {
      mayChange = true;
      changes.fail(error, lookAgain);
    }
  });
  /** @type {() => Promise<void>} */
  const lookAgain = async () => (await looking)();
  (async () => {
    while (!signal.aborted) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      await (!document.hidden && (mayChange || draft.state === "busy") && lookAgain());
    }
  })();

  fill(page, h("header", "page-head", name.element, buttons.element), stopped.element, processes.element, calls.element,
    changes.element);
  return h("article", "stack", h("a", { href: "/drafts", rel: "up", class: "back" }, icon("back"), "Drafts"), page);
}
