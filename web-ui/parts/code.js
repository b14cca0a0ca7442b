// Code and output, always whole: lines wrap, and nothing scrolls out of sight.
import { h } from "../lib/dom.js";
import { tokenize } from "../lib/highlight.js";

/** Past this, a node for each line would stall the page. */
const MOST_NUMBERED_LINES = 3000;

/**
 * @param {string} text
 * @param {string} language
 * @returns {Child[][]} The pieces of each line.
 */
function colouredLines(text, language) {
  /** @type {Child[][]} */
  const lines = [[]];
  for (const [kind, token] of tokenize(text, language)) {
    token.split("\n").forEach((piece, at) => {
      if (at > 0) {
        lines.push([]);
      }
      lines[lines.length - 1].push(kind && piece ? h("span", `t-${kind}`, piece) : piece);
    });
  }
  return lines;
}

/** Makes the rest of a line that wraps stand further in than its start. @param {HTMLElement} element */
export function hanging(element, text = element.textContent) {
  const indent = /^ {0,10}/.exec(text)?.[0].length ?? 0;
  element.style.setProperty("--hang", `${indent + 2}ch`);
  return element;
}

/** @param {string} text */
export const plainBlock = (text) => h("pre", "code", text);

/** @param {string} text @param {string} language */
export function codeBlock(text, language = "") {
  const lines = colouredLines(text.replace(/(?<![\\\r])\r\n/g, "\n").replace(/\n$/, ""), language);
  if (lines.length > MOST_NUMBERED_LINES) {
    return plainBlock(text);
  }
  if (lines.length === 1) {
    return h("pre", "code", lines[0]);
  }
  return h("pre", "code numbered", lines.map((line) => hanging(h("span", "line", line, "\n"))));
}

/** @param {unknown} value */
export const jsonBlock = (value) => codeBlock(JSON.stringify(value, null, 2), "json");
