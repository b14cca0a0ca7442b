// An action's change set: its files, what goes to git, and what was left out.
import { route } from "../app/api.js";
import { callsCard } from "../drafts/calls.js";
import { fill, h } from "../lib/dom.js";
import { capital, filesAndFolders, plural } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { lineCount } from "../parts/diff.js";
import { badge, panel } from "../parts/layout.js";
import { filesReview } from "../review/files.js";
import { notesFor } from "../review/notes.js";
import { goToCard } from "../review/place.js";
import { runsLaterNotice } from "../review/runs-later.js";
import { findEarlier, sinceFor, sinceNotice } from "../review/since.js";
import { gitCards, gitParts } from "./git.js";
import { mainArgument, requestCard } from "./request.js";
import { hasChanges, isSubmission, writesOneFile } from "./words.js";

/** For each showing of an action, what is built for its change set.
 * @type {WeakMap<AbortSignal, {key: string, life: AbortController, built: Map<string, any>}>} */
const showings = new WeakMap();

const SHORT_LINES = 6;

/** @param {Action} action */
const baseOf = (action) => route`/v1/actions/${action.id}`;

/**
 * Builds a piece once for each change set, so that a live update leaves the reader's place and open files alone.
 * @template Piece
 * @param {Action} action
 * @param {AbortSignal} signal Ends the showing.
 * @param {string} name
 * @param {(signal: AbortSignal) => Piece} build
 * @returns {Piece}
 */
function once(action, signal, name, build) {
  const key = JSON.stringify([action.id, action.digest, action.change_totals, action.preview_totals]);
  let shown = showings.get(signal);
  if (shown?.key !== key) {
    shown?.life.abort();
    showings.set(signal, shown = { key, life: new AbortController(), built: new Map() });
  }
  if (!shown.built.has(name)) {
    shown.built.set(name, build(AbortSignal.any([signal, shown.life.signal])));
  }
  return shown.built.get(name);
}

/** Each list of changes that an action has, its own files first.
 * @param {Action} action @returns {import("../review/runs-later.js").Holder[]} */
export function changeLists(action) {
  const base = baseOf(action);
  return [
    ...action.change_totals ? [{ base, totals: action.change_totals }] : [],
    ...gitParts(action).map((list) => ({ base, ...list })),
    ...Object.entries(action.preview_totals ?? {})
      .map(([step, totals]) => ({ base, part: `previews/${step}`, totals, where: `in the step ${step}` })),
  ];
}

/** @param {Action} action @param {AbortSignal} signal */
export const runsLater = (action, signal) =>
  once(action, signal, "runs later", (ended) => runsLaterNotice(changeLists(action), ended));

/** @param {Action} action @param {Omit<ReviewOptions, "base">} options */
function reviewOf(action, options) {
  const [seenKey, notes] = [action.context?.draft?.id ?? action.id, notesFor(action, options.part)];
  return filesReview({ base: baseOf(action), seenKey, notes, ...options });
}

/** @param {Action} action @param {AbortSignal} signal */
const earlierSubmission = (action, signal) => isSubmission(action) && action.args && hasChanges(action) ?
  once(action, signal, "earlier", () => findEarlier(action)) : undefined;

/** How a submission differs from the last that this person looked at.
 * @param {Action} action @param {AbortSignal} signal */
export function submissionHistory(action, signal) {
  const earlier = earlierSubmission(action, signal);
  return earlier && once(action, signal, `since ${action.status === "pending"}`, () => sinceNotice(action, earlier));
}

/** @param {Action} action @param {AbortSignal} signal */
const callsOf = (action, signal) => isSubmission(action) && hasChanges(action) ?
  once(action, signal, "calls", (ended) => callsCard(baseOf(action), ended)) : undefined;

/** @param {{count: number, at_least?: boolean}} counted */
const fileCount = ({ count, at_least: isMore }) => `${isMore ? "at least " : ""}${plural(count, "file")}`;

/** @param {Pick<Action, "left_out">} action @returns {ChangeCard[]} */
export function leftOutCard({ left_out: leftOut }) {
  return !leftOut?.paths.length ? [] : [{
    label: `${capital(fileCount(leftOut))} left out`,
    card: panel("Left out", h("small", {}, `${capital(fileCount(leftOut))}, never applied`),
      h("ul", "file-note", leftOut.paths.map((item) => h("li", {}, h("code", {}, item.path),
        ` · ${item.reason}`, item.path.endsWith("/") && `, ${fileCount(item)}`)))),
  }];
}

/** Where there is a diff, that is what gets approved, so long code goes below it. @param {Action} action */
export function isRequestBelow(action) {
  const lines = mainArgument(action)?.text.split("\n").length ?? 0;
  return hasChanges(action) && lines > (writesOneFile(action.tool) ? 0 : SHORT_LINES);
}

/** @param {Action} action @param {AbortSignal} signal */
function cardsOf(action, signal) {
  return once(action, signal, "cards", (ended) => {
    const [totals, status] = [action.change_totals, h("span")];
    const earlier = earlierSubmission(action, signal);
    /** @type {ChangeCard[]} */
    const files = totals?.files ? [{
      label: [filesAndFolders(totals), lineCount(totals)],
      card: reviewOf(action, { totals, status, since: earlier && sinceFor(action, earlier), signal: ended }),
    }] : [];
    const gitAlone = files.length === 0 && hasChanges(action) && panel("Changes to git alone", status,
      h("p", "file-note", "No file in the workspace changes. What git holds does, as shown below."));
    const git = gitCards(action, ended, (options) => reviewOf(action, { ...options, title: null, signal: ended }));
    /** @type {ChangeCard[]} */
    const request = isRequestBelow(action) ?
      [{ label: mainArgument(action)?.title, card: h("div", "stack", requestCard(action)) }] : [];
    return { status, gitAlone, cards: [...files, ...git, ...leftOutCard(action), ...request] };
  });
}

/** Says what the change holds and what was run for it, and leads to each part, since its files can run to any length.
 * @param {Action} action @param {AbortSignal} signal */
export function changeContents(action, signal) {
  const { cards } = cardsOf(action, signal);
  const isShort = writesOneFile(action.tool) || (cards.length < 2 && (action.change_totals?.files ?? 0) < 2);
  const calls = callsOf(action, signal);
  return (!isShort || calls) && once(action, signal, "contents", (ended) => h("div", "change-overview",
    !isShort && h("p", "change-contents inline", "In this change:", cards.map(({ card, label, loses }) =>
      button(label, () => goToCard(card, ended), `small ${loses ? "wary" : ""}`))),
    calls?.brief));
}

/** @param {Action} action @param {AbortSignal} signal */
export function changeCards(action, signal) {
  const { status, gitAlone, cards } = cardsOf(action, signal);
  const lost = isSubmission(action) ? "Not applied" : "Dropped";
  fill(status, action.applied !== undefined && (action.applied ? badge("good", "Applied") : badge("neutral", lost)));
  return [gitAlone, cards.map(({ card }) => card), callsOf(action, signal)?.element];
}

/** What each of a plan's writes would change, by step. @param {Action} plan @param {AbortSignal} signal */
export function previewFiles(plan, signal) {
  const previews = Object.entries(plan.preview_totals ?? {});
  return once(plan, signal, "previews", (ended) => new Map(previews.map(([step, totals]) =>
    [step, totals.files === 0 ? [] :
      [reviewOf(plan, { part: `previews/${step}`, totals, title: null, signal: ended })]])));
}
