// One file's unified diff, with the line numbers of both sides.
import { unifiedDiff } from "../lib/compare.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { languageOf } from "../lib/highlight.js";
import { colouredLines, hanging } from "./code.js";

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
    added > 0 && h("span", "good", `+${number(added)}`),
    removed > 0 && h("span", "bad", `−${number(removed)}`));
}

/**
 * The line that this one replaces or is replaced by, where one alone gave way to one.
 * @param {string[]} lines
 * @param {number} at
 */
function counterpart(lines, at) {
  const first = lines[at][0] === "-" ? at : at - 1;
  const signs = [-1, 0, 1, 2].map((step) => lines[first + step]?.[0] ?? " ").join("");
  return /^[^-]-\+[^+]$/.test(signs) ? lines[first === at ? at + 1 : first] : undefined;
}

/** The line, with the words that its counterpart lacks set off. @param {string} text @param {string} other */
function contrasted(text, other) {
  const [words, others] = [text, other].map((line) => line.match(/\w+|[^]/gu) ?? []);
  const most = Math.min(words.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && words[start] === others[start]) {
    start++;
  }
  while (start + end < most && words.at(-1 - end) === others.at(-1 - end)) {
    end++;
  }
  const stop = words.length - end;
  return [words.slice(0, start).join(""), h("mark", {}, words.slice(start, stop).join("")), words.slice(stop).join("")];
}

/** @param {string} diff @param {string} path */
export function diffBlock(diff, path) {
  const language = languageOf(path);
  let [before, after] = [0, 0];
  return h("div", "diff", bodyOf(diff).map((line, at, lines) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
    }
    const kind = { "+": "added", "-": "removed", " ": "same" }[line[0]];
    if (!kind) {
      return h("div", "diff-note", line);
    }
    const [text, other] = [line.slice(1), counterpart(lines, at)?.slice(1)];
    return h("div", `diff-line ${kind}`,
      h("span", "diff-number", kind !== "added" && before++),
      h("span", "diff-number", kind !== "removed" && after++),
      h("span", "diff-sign", line[0]),
      hanging(h("span", "diff-text", other ? contrasted(text, other) : colouredLines(text, language)[0])));
  }));
}

/** What differs between two texts. @param {string} oldText @param {string} newText @param {string} name */
export function comparison(oldText, newText, name) {
  const diff = unifiedDiff(oldText, newText);
  return diff ? diffBlock(diff, name) : h("p", "file-note", "The two are the same.");
}
