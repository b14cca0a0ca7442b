// All that a person must see before deciding, in the order in which to read it.
import { h } from "../lib/dom.js";
import { hasInvisible } from "../lib/invisible.js";
import { notice } from "../parts/layout.js";
import { backgroundNotices, earlierCallsCard } from "./background.js";
import { changesCard } from "./changes.js";
import { planCards } from "./plan.js";
import { claim, mainArgument, requestCard } from "./request.js";
import { isPlan } from "./words.js";

const SHORT_LINES = 6;

/** @param {Action} action */
export function substance(action) {
  const isLong = (mainArgument(action)?.text.split("\n").length ?? 0) > SHORT_LINES;
  const cards = [isPlan(action) && action.args ? planCards(action) : requestCard(action), changesCard(action)];
  const exitCode = action.result?.exit_code ?? 0;
  return [
    hasInvisible([action.args, action.changes, action.previews, action.earlier_calls]) &&
    notice("bad", h("b", {}, "Contains hidden characters. "),
      "They are invisible or change the direction of text, and each is marked below."),
    [action.changes, ...Object.values(action.previews ?? {})].flat().some((change) => change.truncated) &&
    notice("warn", h("b", {}, "A diff is cut short. "),
      "Approval applies the whole change, including what cannot be shown."),
    exitCode !== 0 && action.applied === undefined && action.changes.length > 0 &&
      notice("bad", h("b", {}, `It failed with exit code ${exitCode}. `), "Its changes may be unfinished."),
    backgroundNotices(action),
    claim(action),
    // Where there is a diff, that is what gets approved, so long code goes below it.
    isLong || action.tool === "write_file" ? cards.reverse() : cards,
    earlierCallsCard(action),
  ];
}
