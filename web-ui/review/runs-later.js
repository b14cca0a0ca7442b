// What a change would have run outside the sandbox, once it is applied. An approver reads this first.
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { notice } from "../parts/layout.js";
import { failureNote } from "./file-diff.js";
import { fileLink } from "./links.js";
import { listChanges, someChanges } from "./source.js";
import { breakable, RUNS_LATER, runsLaterWords } from "./words.js";

/** A list of changes, and words for where it is unless it is the set's own.
 * @typedef {ChangeList & {totals: ChangeTotals, where?: string}} Holder */
/** @typedef {{change: Change, holder: Holder}} Found */

const FIRST_LINKS = 4;
const MORE_LINKS = 100;
/** Most such files stand first in their list. Lock files and installed packages stand after the source. */
const FIRST_ENTRIES = 100;

/** @param {Holder} holder */
const countIn = ({ totals }) => Object.values(totals.runs_later).reduce((sum, count) => sum + count, 0);

/** @param {Found[]} found @param {number} most @returns {Child} */
function links(found, most) {
  const rest = found.slice(most);
  const more = button(`${plural(rest.length, "more file")}`, () => {
    const shown = h("span", "runs-links", links(rest, MORE_LINKS));
    more.replaceWith(shown);
    shown.querySelector("a")?.focus();
  }, "small");
  return [
    found.slice(0, most).map(({ change, holder }) => h("span", {},
      h("a", { href: fileLink(change.path, undefined, holder.part) }, h("code", {}, breakable(change.path))),
      holder.where && h("small", {}, ` ${holder.where}`))),
    rest.length > 0 && more,
  ];
}

/** @param {Holder} holder @param {AbortSignal} signal */
async function findIn(holder, signal) {
  const first = await someChanges(holder, { limit: Math.max(FIRST_ENTRIES, countIn(holder)) }, signal);
  const isEnough = !first.next_cursor || first.changes.filter((change) => change.runs_later).length >= countIn(holder);
  return (isEnough ? first.changes : await listChanges(holder, signal)).filter((change) => change.runs_later);
}

/** @param {Holder[]} all The set's own files come first. @param {AbortSignal} signal */
export function runsLaterNotice(all, signal) {
  const holders = all.filter((holder) => countIn(holder) > 0);
  const given = holders.flatMap(({ totals }) => Object.keys(totals.runs_later));
  const reasons = [...new Set([...Object.keys(RUNS_LATER), ...given])].filter((reason) => given.includes(reason));
  const places = new Map(reasons.map((reason) => [reason, h("span", "runs-links muted", "Loading…")]));
  const problem = h("div");

  async function load() {
    /** The same content at the same path is named once. @type {Map<string, Found>} */
    const found = new Map();
    fill(problem);
    try {
      for (const holder of holders) {
        for (const change of await findIn(holder, signal)) {
          const key = JSON.stringify([change.path, change.new_hash, change.runs_later]);
          found.set(key, found.get(key) ?? { change, holder });
        }
      }
      places.forEach((place, reason) =>
        fill(place, links([...found.values()].filter(({ change }) => change.runs_later === reason), FIRST_LINKS)));
    } catch (error) {
      places.forEach((place) => fill(place));
      fill(problem, failureNote("Their names", error, load));
    }
  }

  if (holders.length === 0) {
    return null;
  }
  load();
  const element = notice("warn", h("h2", {}, "Can run outside the sandbox later"),
    h("dl", {}, [...places].map(([reason, place]) => h("div", {},
      h("dt", {}, h("b", {}, runsLaterWords(reason)[0]), ` ${runsLaterWords(reason)[1]}`), h("dd", {}, place)))),
    problem);
  element.classList.add("runs-later");
  return element;
}
