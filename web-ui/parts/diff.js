// One file's unified diff, with the line numbers of both sides.
import { h } from "../lib/dom.js";
import { languageOf } from "../lib/highlight.js";
import { colouredLines } from "./code.js";

/** @param {string} diff */
function bodyOf(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  return lines[0].startsWith("--- ") && lines[1]?.startsWith("+++ ") ? lines.slice(2) : lines;
}

/** @param {string | null} diff */
export function countLines(diff) {
  const lines = bodyOf(diff ?? "");
  return {
    added: lines.filter((line) => line[0] === "+").length,
    removed: lines.filter((line) => line[0] === "-").length,
  };
}

/** @param {{added: number, removed: number}} count */
export function lineCount({ added, removed }) {
  return h("span", "line-count",
    added > 0 && h("span", "good", `+${added}`), removed > 0 && h("span", "bad", `−${removed}`));
}

/** @param {string} diff @param {string} path */
export function diffBlock(diff, path) {
  const language = languageOf(path);
  let [before, after] = [0, 0];
  return h("div", "diff", bodyOf(diff).map((line) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
    }
    const kind = { "+": "added", "-": "removed", " ": "same" }[line[0]];
    if (!kind) {
      return h("div", "diff-note", line);
    }
    return h("div", `diff-line ${kind}`,
      h("span", "diff-number", kind !== "added" && before++),
      h("span", "diff-number", kind !== "removed" && after++),
      h("span", "diff-sign", line[0]),
      h("span", "diff-text", colouredLines(line.slice(1), language)[0]));
  }));
}
