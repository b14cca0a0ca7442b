// One page of a file's diff: its rows, drawn as they come near, with more context on request and notes under lines.
import { fill, h } from "../lib/dom.js";
import { number, plural } from "../lib/format.js";
import { languageOf } from "../lib/highlight.js";
import { isLine, pairUp } from "../lib/patch.js";
import { button } from "../parts/controls.js";
import { diffRow, lineEndings, sideOf } from "../parts/diff.js";
import { LONG_LINE } from "../parts/diff-text.js";
import { icon } from "../parts/icons.js";
import { draw, lazy, moveByArrows } from "./lazy.js";
import { fileAddress, PAGE_LINES, readLines } from "./source.js";
import { typeOf } from "./words.js";

/** @import { Gap, Item, Line } from "../lib/patch.js" */
/** @typedef {Item | [Item | null, Item | null]} Row */

export const ROW_HEIGHT = 21;
/** In rows on the screen. A block is drawn within a frame. */
const BLOCK_HEIGHT = 40;
const CONTEXT_STEP = 20;
const NOTE_BUTTON = "button.diff-numbers";

/** @param {Row} row */
const itemsOf = (row) => Array.isArray(row) ? row.filter((item) => item !== null) : [row];

/** Roughly, in rows on the screen. @param {Row} row */
function heightOf(row) {
  const longest = Math.max(...itemsOf(row).map((item) => isLine(item) ? item.text.length : 0));
  return 1 + Math.floor(Math.min(longest, LONG_LINE) / (Array.isArray(row) || innerWidth < 760 ? 44 : 90));
}

/** @param {Line} line */
const placeOf = (line) => `${sideOf(line)}-${line[sideOf(line)]}`;

export class Rows {
  /** @type {Map<HTMLElement, Row[]>} */
  #blocks = new Map();

  /**
   * @param {Review} review
   * @param {Change} change
   * @param {Item[]} items
   * @param {{isSince: boolean, onDraw: () => void}} options
   */
  constructor(review, change, items, { isSince, onDraw }) {
    this.review = review;
    this.change = change;
    this.items = items;
    this.onDraw = onDraw;
    for (const line of items.filter(isLine)) {
      // A link's target is no line, so it lacks no newline.
      if (line.ending === "none" && typeOf(change[`${sideOf(line)}_mode`]) === "symbolic link") {
        line.ending = "LF";
      }
    }
    this.endings = lineEndings(items);
    /** @type {import("../parts/diff.js").Look} */
    this.look = {
      language: languageOf(change.path),
      ending: this.endings.ending,
      takesNote: (line) => Boolean(review.notes?.start) && !(isSince && line.sign === "-"),
      expanders: review.isWhole ? (gap) => this.#expanders(gap) : undefined,
    };
    this.isSplit = false;
    /** Such a diff gains nothing from two columns. */
    this.isOneSided = ["+", "-"].some((only) => items.every(({ sign }) => sign === only || sign === "\\"));
    this.element = h("div",
      { class: `diff ${this.isOneSided ? "one-sided" : ""}`, onclick: (event) => this.#startNote(event.target) });
    moveByArrows(this.element, NOTE_BUTTON);
    this.layOut();
  }

  layOut() {
    const isSplit = this.review.isSplit && !this.isOneSided;
    if (isSplit !== this.isSplit || this.#blocks.size === 0) {
      this.isSplit = isSplit;
      this.#blocks.clear();
      const pairs = pairUp(this.items);
      const last = this.items.findLast(isLine);
      const widest = Math.max(last?.old ?? 0, last?.new ?? 0, this.change.new_lines ?? 0, 10);
      this.element.style.setProperty("--digits", String(String(widest).length));
      fill(this.element, this.endings.remark, this.#blocksOf(isSplit ? pairs : this.items));
    }
  }

  /** The first is drawn at once. @param {Row[]} rows */
  #blocksOf(rows) {
    const blocks = [];
    for (let end = 0; end < rows.length;) {
      const start = end;
      let height = 0;
      while (end < rows.length && height < BLOCK_HEIGHT) {
        height += heightOf(rows[end++]);
      }
      const own = rows.slice(start, end);
      const block = lazy(height * ROW_HEIGHT, () => {
        const drawn = own.map((row) => diffRow(row, this.look));
        drawn.find((row) => row.querySelector(NOTE_BUTTON))?.querySelector(NOTE_BUTTON)?.removeAttribute("tabindex");
        queueMicrotask(this.onDraw);
        return drawn;
      });
      this.#blocks.set(block, own);
      blocks.push(block);
    }
    blocks.slice(0, 1).forEach(draw);
    return blocks;
  }

  /** @param {(item: Item) => boolean} isWanted */
  #blockWith(isWanted) {
    return [...this.#blocks].find(([, rows]) => rows.some((row) => itemsOf(row).some(isWanted)));
  }

  /** Whether this page has the line. @param {string} place Such as "new-12". */
  has = (place) => this.items.some((item) => isLine(item) && placeOf(item) === place);

  /** The line's row, if it is drawn. @param {string} place @returns {HTMLElement | null} */
  rowOf(place) {
    const line = this.element.querySelector(`[data-line="${place}"]`);
    return line && (line.closest(".diff-pair") ?? /** @type {HTMLElement} */ (line));
  }

  /** Draws a line of the new file, fetching it if it is unchanged. @param {number} line */
  async reach(line) {
    const gap = this.items.find((item) => item.sign === "@" && item.new <= line && line < item.new + item.count);
    if (gap?.sign === "@" && this.review.isWhole) {
      await this.#expand(gap, Math.max(0, line - gap.new - 3), 7);
    }
    const [block] = this.#blockWith((item) => isLine(item) && placeOf(item) === `new-${line}`) ?? [];
    if (block) {
      draw(block);
    }
    return this.rowOf(`new-${line}`);
  }

  /** @param {Element} target */
  #startNote(target) {
    const place = target.closest(NOTE_BUTTON)?.parentElement?.dataset.line;
    const line = place && this.items.find((item) => isLine(item) && placeOf(item) === place);
    if (line && isLine(line)) {
      this.review.notes?.start?.({ path: this.change.path, side: sideOf(line), line: line[sideOf(line)] });
    }
  }

  /** @param {Gap} gap */
  #expanders(gap) {
    /** @param {Child} label @param {string} name @param {number} skipped @param {number} count */
    const expander = (label, name, skipped, count) => button(label, async () => {
      const block = await this.#expand(gap, skipped, count);
      const next = block?.querySelector(`[data-gap="${name}-${skipped > 0 ? gap.new : gap.new + count}"]`) ?? block;
      if (next instanceof HTMLElement) {
        next.tabIndex = next === block ? -1 : 0;
        next.focus({ preventScroll: true });
      }
    }, "quiet small rapid", { "data-gap": `${name}-${gap.new}` });
    const [isShort, isTail] = [gap.count <= CONTEXT_STEP, gap.new + gap.count > (this.change.new_lines ?? 0)];
    const all = gap.count > PAGE_LINES ?
      `Show ${number(PAGE_LINES)} of ${plural(gap.count, "unchanged line")}` :
      `Show ${isShort ? "" : "all "}${plural(gap.count, "unchanged line")}`;
    /** @param {string} where */
    const step = (where) => [icon("next"), `${CONTEXT_STEP} lines`, h("span", "unseen", ` ${where}`)];
    return [
      !isShort && gap.new > 1 && expander(step("down"), "down", 0, CONTEXT_STEP),
      !isShort && !isTail && expander(step("up"), "up", gap.count - CONTEXT_STEP, CONTEXT_STEP),
      expander(all, "all", 0, PAGE_LINES),
    ];
  }

  /** Shows some of a gap's lines, and gives the block that has them.
   * @param {Gap} gap @param {number} skipped @param {number} most */
  async #expand(gap, skipped, most) {
    /** @param {number} from @param {number} count @returns {Gap} */
    const within = (from, count) => ({ sign: "@", old: gap.old + from, new: gap.new + from, count });
    const wanted = within(skipped, Math.min(most, gap.count - skipped));
    const lines = await readLines(fileAddress(this.review, this.change.path, "new"), wanted, this.review.signal);
    const items = [within(0, skipped), ...lines, within(skipped + lines.length, gap.count - skipped - lines.length)]
      .filter((item) => item.sign !== "@" || item.count > 0);
    const [block, rows] = this.#blockWith((item) => item === gap) ?? [];
    if (!block || !rows) {
      return null;
    }
    this.items = this.items.flatMap((item) => item === gap ? items : [item]);
    const blocks = this.#blocksOf(rows.flatMap((row) =>
      !itemsOf(row).includes(gap) ? [row] : /** @type {Row[]} */ (this.isSplit ? pairUp(items) : items)));
    blocks.slice(1, 2).forEach(draw);
    this.#blocks.delete(block);
    block.replaceWith(...blocks);
    return blocks.find((drawn) => drawn.querySelector("[data-gap]")) ?? blocks[0];
  }
}
