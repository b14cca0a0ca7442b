// The rows of a diff, unified or side by side, and small diffs that are at hand.
import { unifiedDiff } from "../lib/compare.js";
import { h } from "../lib/dom.js";
import { number, plural } from "../lib/format.js";
import { languageOf } from "../lib/highlight.js";
import { isLine, pairUp, parsePatch, usualEnding } from "../lib/patch.js";
import { lineText } from "./diff-text.js";

/** @import { Gap, Item, Line } from "../lib/patch.js" */
/**
 * How one file's rows are drawn.
 * @typedef {object} Look
 * @property {string} language
 * @property {string | undefined} ending The usual one.
 * @property {(line: Line) => boolean} [takesNote] Such a line's number is a button.
 * @property {(gap: Gap) => Child} [expanders]
 */

const KINDS = { "+": "added", "-": "removed", " ": "same" };

/** Those of an excerpt may be too low. A cut one is marked, and a total over excerpts is left out.
 * @param {Change | ChangeTotals} counted */
export function lineCount(counted) {
  const { added_lines: added = 0, removed_lines: removed = 0 } = counted;
  return added + removed > 0 && !("whole" in counted && !counted.whole) && h("span", "line-count",
    "truncated" in counted && counted.truncated && counted.new_lines === undefined && h("span", "muted", "at least"),
    added > 0 && h("span", "good", `+${number(added)}`),
    removed > 0 && h("span", "bad", `−${number(removed)}`));
}

/** The side by whose number a line goes. @param {Line} line */
export const sideOf = (line) => line.sign === "-" ? "old" : "new";

/** @param {Line} line @param {("old" | "new")[]} sides Whose numbers it shows. @param {Look} look */
function lineRow(line, sides, look) {
  const kind = KINDS[line.sign];
  const own = sideOf(line);
  const place = sides.includes(own) && `${own}-${line[own]}`;
  // An unchanged line goes by its new number, which alone is text, so that its button's name matches what it shows.
  const numbers = sides.map((side) => side === own ? h("span", "diff-number", line[side]) :
    h("span", { class: "diff-number", "data-number": line.sign === " " && line[side] }));
  const label = `Note on ${line.sign === " " ? "" : `${kind} `}line ${line[own]}`;
  return h("div", { class: `diff-line ${kind}`, "data-line": place },
    place && look.takesNote?.(line) ?
      h("button", { type: "button", class: "diff-numbers", tabindex: -1, "aria-label": label }, numbers) :
      h("span", "diff-numbers", numbers),
    h("span", line.sign === " " ? "diff-sign" : { class: "diff-sign", role: "img", "aria-label": kind }, line.sign),
    lineText(line, look.language, look.ending));
}

/** @param {Item | [Item | null, Item | null]} row A pair stands side by side.
 * @param {Look} look @returns {HTMLElement} */
export function diffRow(row, look) {
  if (Array.isArray(row)) {
    return row[0] && !isLine(row[0]) ? diffRow(row[0], look) : h("div", "diff-pair", row.map((line, at) =>
      line && isLine(line) ? lineRow(line, [at === 0 ? "old" : "new"], look) : h("div", "diff-blank")));
  }
  if (row.sign === "@") {
    return h("div", "diff-gap", look.expanders?.(row) ?? h("span", {}, plural(row.count, "unchanged line")));
  }
  return row.sign === "\\" ? h("div", "diff-note", row.text) : lineRow(row, ["old", "new"], look);
}

/** The usual line ending, and a row that says so where it is remarkable. @param {Item[]} items */
export function lineEndings(items) {
  const [before, after] = [usualEnding(items, "old"), usualEnding(items, "new")];
  const ending = before ?? after;
  const words = before && after && before !== after ? `Line endings change from ${before} to ${after}.` :
    ending === "CRLF" && "Lines end in CRLF.";
  return { ending, remark: words && h("div", "diff-note", words) };
}

/** @param {string} diff @param {string} path */
export function diffBlock(diff, path) {
  const { items } = parsePatch(diff);
  pairUp(items);
  const { ending, remark } = lineEndings(items);
  return h("div", "diff", remark, items.map((item) => diffRow(item, { language: languageOf(path), ending })));
}

/** What differs between two texts. @param {string} oldText @param {string} newText @param {string} name */
export function comparison(oldText, newText, name) {
  // Where neither ends in a newline, as with most arguments, there is nothing to say about that.
  const end = oldText.endsWith("\n") || newText.endsWith("\n") || !oldText || !newText ? "" : "\n";
  const diff = unifiedDiff(oldText + end, newText + end);
  return diff ? diffBlock(diff, name) : h("p", "file-note", "The two are the same.");
}
