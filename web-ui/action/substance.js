// What a person must read before the changes themselves, in the order in which to read it.
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { fileText, hasInvisible } from "../lib/invisible.js";
import { notice } from "../parts/layout.js";
import { backgroundNotices, earlierCallsCard } from "./background.js";
import { byCodeCards } from "./by-code.js";
import { changeContents, changeLists, isRequestBelow, runsLater, submissionHistory } from "./changes.js";
import { planCards, skippedStepCard } from "./plan.js";
import { claim, requestCard } from "./request.js";
import { gitItems, hasChanges, isPlan } from "./words.js";

/** A file may start with a byte order mark, and end its lines in CRLF.
 * @param {{tool: string, args: Record<string, any> | null}} call @returns {unknown} */
function asRead({ tool, args }) {
  if (isPlan({ tool }) && Array.isArray(args?.steps)) {
    return { ...args, steps: args.steps.map((step) => ({ ...step, args: asRead(step) })) };
  }
  return tool === "write_file" && typeof args?.content === "string" ?
    { ...args, content: fileText(args.content) } : args;
}

/** The gateway counts the files, so this covers those that the page has not loaded. @param {Action} action */
function hiddenCharactersAlarm(action) {
  const lists = changeLists(action).filter(({ totals }) => totals.hidden_characters > 0);
  const places =
    lists.map(({ totals, where = "of the change" }) => `${plural(totals.hidden_characters, "file")} ${where}`);
  const read = [asRead(action), gitItems(action), action.earlier_calls, action.made_by?.args];
  return (lists.length > 0 || hasInvisible(read)) &&
    notice("bad", h("b", {}, "Contains hidden characters. "),
      "They are invisible or change the direction of text, and each is marked below.",
      places.length > 0 && ` See ${places.slice(0, 3).join(", ")}${places.length > 3 ? ", and more" : ""}.`);
}

/** @param {Action} action @param {AbortSignal} signal */
export function substance(action, signal) {
  const exitCode = action.result?.exit_code ?? 0;
  const isOpen = action.applied === undefined;
  return [
    hiddenCharactersAlarm(action),
    gitItems(action).some((item) => item.truncated) &&
      notice("warn", h("b", {}, "What git gets is cut short. "),
        "Approval applies the whole change, including what cannot be shown."),
    action.status === "pending" && changeLists(action).some(({ totals }) => !totals.whole) &&
      notice("warn", h("b", {}, "Only an excerpt of the change can be shown. "),
        "Approval applies the whole change, including any diff that is cut short."),
    exitCode !== 0 && isOpen && hasChanges(action) &&
      notice("bad", h("b", {}, `It failed with exit code ${exitCode}. `), "Its changes may be unfinished."),
    runsLater(action, signal),
    backgroundNotices(action),
    changeContents(action, signal),
    claim({ ...action, reason: action.reason ?? action.made_by?.reason ?? null }),
    isPlan(action) && action.args ? planCards(action, signal) :
      action.parent && action.args ? byCodeCards(action, action.args) :
        !isRequestBelow(action) && (skippedStepCard(action) || requestCard(action)),
    submissionHistory(action, signal),
    earlierCallsCard(action),
  ];
}
