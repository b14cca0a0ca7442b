// All that a person must see before deciding, in the order in which to read it.
import { h } from "../lib/dom.js";
import { hasInvisible } from "../lib/invisible.js";
import { notice } from "../parts/layout.js";
import { backgroundNotices, earlierCallsCard } from "./background.js";
import { changeCards } from "./changes.js";
import { planCards } from "./plan.js";
import { claim, mainArgument, requestCard } from "./request.js";
import { gitItems, hasChanges, isPlan, writesOneFile } from "./words.js";

const SHORT_LINES = 6;

/** @param {Action} action */
export function substance(action) {
  const isLong = (mainArgument(action)?.text.split("\n").length ?? 0) > SHORT_LINES;
  const cards = [isPlan(action) && action.args ? planCards(action) : requestCard(action), changeCards(action)];
  const exitCode = action.result?.exit_code ?? 0;
  const git = gitItems(action);
  const diffs = [action.changes, ...Object.values(action.previews ?? {}), ...git.map(({ changes = [] }) => changes)];
  return [
    hasInvisible([action.args, action.changes, git, action.previews, action.earlier_calls]) &&
    notice("bad", h("b", {}, "Contains hidden characters. "),
      "They are invisible or change the direction of text, and each is marked below."),
    [...diffs.flat(), ...git].some((item) => item.truncated) &&
    notice("warn", h("b", {}, "A diff is cut short. "),
      "Approval applies the whole change, including what cannot be shown."),
    exitCode !== 0 && action.applied === undefined && hasChanges(action) &&
      notice("bad", h("b", {}, `It failed with exit code ${exitCode}. `), "Its changes may be unfinished."),
    backgroundNotices(action),
    claim(action),
    // Where there is a diff, that is what gets approved, so long code goes below it.
    isLong || writesOneFile(action.tool) ? cards.reverse() : cards,
    earlierCallsCard(action),
  ];
}
