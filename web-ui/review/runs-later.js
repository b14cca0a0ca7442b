// What a change would have run outside the sandbox, once it is applied. An approver reads this first.
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { notice } from "../parts/layout.js";
import { failureNote } from "./failure.js";
import { fileLink } from "./links.js";
import { listChanges, readFileText, someChanges } from "./source.js";
import { breakable, RUNS_LATER, runsLaterWords } from "./words.js";

/** A list of changes, and words for where it is unless it is the set's own.
 * @typedef {ChangeList & {totals: ChangeTotals, where?: string}} Holder */
/** @typedef {{change: Change, holder: Holder}} Found */

const FIRST_LINKS = 4;
const MORE_LINKS = 100;
/** Most such files stand first in their list. Lock files and installed packages stand after the source. */
const FIRST_ENTRIES = 100;
/** Beyond these, a file is named again for each commit that has it. */
const [MOST_COMPARED_FILES, MOST_COMPARED_BYTES] = [20, 2_000_000];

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

/** Git and the workspace hash a file in different ways, so only the contents tell whether two are the same.
 * @param {Found} one @param {Found} other @param {AbortSignal} signal */
async function haveSameContent(one, other, signal) {
  const bytes = one.change.new_bytes ?? Infinity;
  if (bytes !== other.change.new_bytes || bytes > MOST_COMPARED_BYTES) {
    return false;
  }
  const reading = [one, other].map(({ holder, change }) => readFileText(holder, change.path, "new", signal));
  return Promise.all(reading).then(([text, otherText]) => text === otherText, () => false);
}

/** The same content at the same path is named once, where it is first found.
 * @param {Holder[]} holders @param {AbortSignal} signal */
async function findAll(holders, signal) {
  /** @type {Map<string, Found>} */
  const versions = new Map();
  for (const holder of holders) {
    for (const change of await findIn(holder, signal)) {
      const key = JSON.stringify([change.path, change.new_hash, change.runs_later]);
      versions.set(key, versions.get(key) ?? { change, holder });
    }
  }
  const found = [...versions.values()];
  const own = new Map(found.filter(({ holder }) => !holder.part).map((item) => [item.change.path, item]));
  const repeated = found.filter(({ holder, change }) => holder.part && own.has(change.path));
  const copies = await Promise.all(repeated.slice(0, MOST_COMPARED_FILES).map(async (item) =>
    await haveSameContent(item, own.get(item.change.path) ?? item, signal) && item));
  return found.filter((item) => !copies.includes(item));
}

/** @param {Holder[]} all The set's own files come first. @param {AbortSignal} signal */
export function runsLaterNotice(all, signal) {
  const holders = all.filter((holder) => countIn(holder) > 0);
  const given = holders.flatMap(({ totals }) => Object.keys(totals.runs_later));
  const reasons = [...new Set([...Object.keys(RUNS_LATER), ...given])].filter((reason) => given.includes(reason));
  const places = new Map(reasons.map((reason) => [reason, h("span", "runs-links muted", "Loading…")]));
  const problem = h("div");

  async function load() {
    fill(problem);
    try {
      const found = await findAll(holders, signal);
      places.forEach((place, reason) =>
        fill(place, links(found.filter(({ change }) => change.runs_later === reason), FIRST_LINKS)));
    } catch (error) {
      places.forEach((place) => fill(place));
      fill(problem, failureNote("Their names", error, load, signal));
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
