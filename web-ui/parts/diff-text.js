// The text of one line of a diff: its colours, the words that changed, and whatever a reader could not tell from its
// letters. Of a long line only the stretches around its changes are drawn, until more is asked for.
import { changedWords } from "../lib/compare.js";
import { h } from "../lib/dom.js";
import { number, plural } from "../lib/format.js";
import { tokenize } from "../lib/highlight.js";
import { fileLine, hasInvisible, lookAlike, reveal } from "../lib/invisible.js";
import { STRAY_BYTES } from "../lib/patch.js";
import { hanging } from "./code.js";

/** @import { Line } from "../lib/patch.js" */
/** @typedef {[start: number, end: number]} Span */

/** A longer line is folded. */
export const LONG_LINE = 1500;
/** Of a long line: what is shown around a change, of a line without any, and for each press of a fold. */
const [MARGIN, OPENING, STEP] = [80, 600, 40_000];
const MOST_CHANGES_SHOWN = 30;
/** Longer twins are taken to look alike, which only adds labels, since finding out would stall the page. */
const LONGEST_PAIR = 1_000_000;
/** Lines that share less than this part of their text are not compared by words. */
const LEAST_SHARED = 0.35;
/** What needs the character after it, and what belongs to the one before it. */
const [UNFINISHED, JOINED] = [/[\uD800-\uDBFF]|\u200D/, /^(?:\p{M}|\p{Emoji_Modifier}|\p{Cf})/u];

/** @param {Line} line */
const isFirst = (line) => (line.sign === "-" ? line.old : line.new) === 1;

/** @param {Line} line */
const hasBom = (line) => isFirst(line) && line.text[0] === "\uFEFF";

/** @param {Line} line */
const textOf = (line) => hasBom(line) ? fileLine(line.text, true) : line.text;

/** @type {WeakMap<Line, Span[]>} */
const compared = new WeakMap();

/** Where a line differs from its twin. A span is empty where only the twin has something. @param {Line} line */
function changesOf(line) {
  if (line.twin && !compared.has(line)) {
    const pair = line.sign === "-" ? [line, line.twin] : [line.twin, line];
    const [before, after] = pair.map(textOf);
    /** @type {Span[][]} */
    const [removed, added] = [[], []];
    let shared = before.trimStart().length;
    for (const { oldStart, oldEnd, newStart, newEnd } of changedWords(before, after)) {
      shared -= oldEnd - oldStart;
      const last = removed.length - 1;
      if (last >= 0 && /^ ?$/.test(before.slice(removed[last][1], oldStart))) {
        [removed[last][1], added[last][1]] = [oldEnd, newEnd];
      } else {
        removed.push([oldStart, oldEnd]);
        added.push([newStart, newEnd]);
      }
    }
    const isAlike = before.trim() === after.trim() ||
      shared >= LEAST_SHARED * Math.min(before.trim().length, after.trim().length);
    compared.set(pair[0], isAlike ? removed : []).set(pair[1], isAlike ? added : []);
  }
  return compared.get(line) ?? [];
}

/** Text, with a label for bytes that are not UTF-8. @param {string} text @param {boolean} isExact */
function spelt(text, isExact) {
  return text.split(STRAY_BYTES).map((piece, at) => at % 2 === 0 ? piece && reveal(piece, isExact) :
    h("span", { class: "byte", title: "Not UTF-8" }, h("span", "unseen", "byte "),
      piece.replace(/[^]/g, (stray) => ` ${(stray.charCodeAt(0) & 0xFF).toString(16).toUpperCase()}`).slice(1)));
}

/** The first place from `at` on that is not within a character. @param {string} text @param {number} at */
function boundary(text, at) {
  const limit = Math.min(text.length, at + 32);
  while (at > 0 && at < limit && (UNFINISHED.test(text[at - 1]) || JOINED.test(text.slice(at, at + 2)))) {
    at++;
  }
  return Math.max(0, Math.min(at, text.length));
}

/**
 * Draws stretches of a text.
 * @param {string} text
 * @param {Span[]} changes
 * @param {string} language
 * @param {boolean} isExact
 * @returns {(span: Span) => Child}
 */
function painter(text, changes, language, isExact) {
  const tokens = tokenize(text, text.length > LONG_LINE || isExact ? "" : language);
  /** @param {number} start @param {number} end */
  function coloured(start, end) {
    let at = 0;
    return tokens.map(([kind, token]) => {
      const piece = token.slice(Math.max(0, start - at), Math.max(0, end - at));
      at += token.length;
      return piece && (kind ? h("span", `t-${kind}`, spelt(piece, isExact)) : spelt(piece, isExact));
    });
  }
  return ([start, end]) => {
    const pieces = [];
    for (const [from, to] of changes.filter(([from, to]) => from < to && to > start && from < end)) {
      pieces.push(coloured(start, Math.max(start, from)),
        h("mark", {}, spelt(text.slice(Math.max(start, from), Math.min(to, end)), isExact)));
      start = Math.min(to, end);
    }
    return [pieces, coloured(start, end)];
  };
}

/** A button in the place of a stretch, which says what is in it.
 * @param {string} text @param {Span} span @param {Span[]} changes
 * @param {(span: Span) => Child} paint @returns {Child} */
function fold(text, [start, end], changes, paint) {
  if (end - start <= 2 * MARGIN) {
    return paint([start, end]);
  }
  const inside = changes.filter(([from, to]) => from < end && to > start).length;
  const holds = [inside > 0 && plural(inside, "change"), hasInvisible(text.slice(start, end)) && "hidden characters"]
    .filter(Boolean).join(" and ");
  const count = `${end - start > STEP ? `${number(STEP)} of ` : ""}${plural(end - start, "more character")}`;
  const element = h("button", { type: "button", class: `fold ${holds && "warn"}`, onclick() {
    const stop = Math.min(end, boundary(text, start + STEP));
    const shown = h("span", { tabindex: -1 }, paint([start, stop]), fold(text, [stop, end], changes, paint));
    element.replaceWith(shown);
    shown.focus({ preventScroll: true });
  } }, `Show ${count}${holds && `, with ${holds}`}`);
  return element;
}

/** @param {string} text @param {Span[]} changes @param {(span: Span) => Child} paint */
function folded(text, changes, paint) {
  /** @type {Span[]} */
  const windows = [[0, changes.length > 0 ? MARGIN : OPENING]];
  for (const [from, to] of changes.slice(0, MOST_CHANGES_SHOWN)) {
    windows.push([from - MARGIN, Math.min(to, from + OPENING) + MARGIN]);
  }
  windows.push([text.length - MARGIN, text.length]);
  let at = 0;
  return windows.map(([from, to]) => {
    const [last, start] = [at, Math.max(at, boundary(text, from))];
    at = Math.max(start, boundary(text, to));
    return [fold(text, [last, start], changes, paint), paint([start, at])];
  });
}

/** @param {string} label @param {string} title */
const tag = (label, title) => h("span", { class: "line-tag", title }, label);

/**
 * @param {Line} line
 * @param {string} language
 * @param {string | undefined} usualEnding Which needs no label.
 */
export function lineText(line, language, usualEnding) {
  const [text, { ending, twin }] = [textOf(line), line];
  const isExact = twin !== undefined &&
    (text.length + twin.text.length > LONGEST_PAIR || lookAlike(text, textOf(twin)));
  const changes = changesOf(line);
  const paint = painter(text, changes, language, isExact);
  const isOdd = ending !== usualEnding || (twin && twin.ending !== "none" && twin.ending !== ending);
  return hanging(h("span", "diff-text",
    hasBom(line) && tag("BOM", "A byte order mark"),
    text.length > LONG_LINE ? folded(text, changes, paint) : paint([0, text.length]),
    ending === "none" ? tag("No newline at the end", "The file ends without a line ending") :
      isOdd && tag(ending, `This line ends in ${ending}`)), text);
}
