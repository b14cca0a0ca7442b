// One file's diff, fetched when it is reached. A very long one is read a page at a time.
import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { parsePatch } from "../lib/patch.js";
import { button } from "../parts/controls.js";
import { failureNote } from "./failure.js";
import { jumpTo } from "./place.js";
import { ROW_HEIGHT, Rows } from "./rows.js";
import { FIRST_PAGE, PAGE_LINES, patchPages } from "./source.js";
import { changedLines } from "./words.js";

/** @import { Item, Position } from "../lib/patch.js" */

/** A guess, in pixels. @param {Change} change */
export const diffHeight = (change) =>
  Math.min(changedLines(change) + (change.kind === "modified" ? 9 : 0), PAGE_LINES) * ROW_HEIGHT || 36;

export class FileDiff {
  /** @type {Rows | undefined} */
  rows;
  #starts = [FIRST_PAGE];
  /** @type {Promise<void> | undefined} */
  #loading;
  /** @type {AbortSignal | undefined} */
  #loadingFor;

  /** @param {Review} review @param {Change} change @param {() => void} onDraw */
  constructor(review, change, onDraw) {
    this.review = review;
    this.change = change;
    this.onDraw = onDraw;
    const waiting = h("p", "file-note", "Loading…");
    waiting.style.height = `${diffHeight(change)}px`;
    this.element = h("div", { tabindex: -1 }, waiting);
  }

  /** Fetches the first page, unless that is done or under way. @param {AbortSignal} signal */
  load(signal) {
    if (!this.rows && (!this.#loading || this.#loadingFor?.aborted)) {
      this.#loadingFor = AbortSignal.any([signal, this.review.signal]);
      this.#loading = this.#loadFirst(this.#loadingFor);
    }
    return this.#loading;
  }

  /** @param {AbortSignal} signal */
  async #loadFirst(signal) {
    const { review, change } = this;
    try {
      const since = review.showsSince && review.since?.differs(change) === "changed" && await review.since.diff(change);
      if (since) {
        const { items, end } = parsePatch(since);
        fill(this.element, h("p", "diff-note", "Only what has changed since you last looked."),
          this.#rowsOf(items, end, true));
      } else {
        await this.#turnTo(0, () => true, signal);
      }
    } catch (error) {
      if (!signal.aborted) {
        const retry = () => (this.#loading = this.#loadFirst(this.#loadingFor = review.signal));
        fill(this.element, failureNote("This diff", error, retry, signal));
      }
    }
    review.onLoad();
  }

  /** @param {Item[]} items @param {Position | null} end Null unless they are the last. @param {boolean} isSince */
  #rowsOf(items, end, isSince = false) {
    const count = end && this.review.isWhole ? (this.change.new_lines ?? 0) + 1 - end.new : 0;
    if (end && count > 0) {
      items.push({ sign: "@", old: end.old, new: end.new, count });
    }
    this.rows = new Rows(this.review, this.change, items, { isSince, onDraw: this.onDraw });
    return items.length > 0 ? this.rows.element : h("p", "file-note", "No lines to show.");
  }

  /**
   * Shows the first page from `first` on that is wanted, or else the last.
   * @param {number} first
   * @param {(end: Position) => boolean} isWanted
   * @param {AbortSignal} signal
   */
  async #turnTo(first, isWanted, signal) {
    let page = first;
    for await (const { items, end, next } of patchPages(this.review, this.change.path, this.#starts[first], signal)) {
      if (next) {
        this.#starts[page + 1] = next;
      }
      if (!next || isWanted(end)) {
        const pager = () => (page > 0 || next) && this.#pager(page, next?.offset);
        fill(this.element, pager(), this.#rowsOf(items, next ? null : end), pager());
        return;
      }
      page++;
    }
  }

  /** @param {number} page @param {number | undefined} end Its offset in the patch, unless it is the last. */
  #pager(page, end) {
    /** @param {string} label @param {number} first @param {boolean} stops */
    const turn = (label, first, stops) => button(label, async () => {
      await this.#turnTo(first, () => stops, this.review.signal);
      this.element.focus({ preventScroll: true });
      jumpTo(this.element, "start", this.review.signal);
    }, "small");
    const left = end && Math.ceil(100 - 100 * end / (this.change.diff_bytes ?? Infinity));
    return h("div", "diff-pager inline",
      h("span", {}, h("b", {}, `Page ${number(page + 1)} of a long diff. `),
        end ? `${left}% of it is on later pages.` : "This is the last."),
      page > 0 && [turn("First page", 0, true), turn("Previous page", page - 1, true)],
      end !== undefined && [turn("Next page", page + 1, true), turn("Last page", this.#starts.length - 1, false)]);
  }

  /** The row of a line of the new file, on whichever page it is. @param {number} line */
  async reach(line) {
    await this.load(this.review.signal);
    if (this.#starts.length > 1 && !this.rows?.has(`new-${line}`)) {
      const first = Math.max(0, this.#starts.findLastIndex(({ position }) => position.new < line));
      await this.#turnTo(first, (end) => end.new > line, this.review.signal);
    }
    return this.rows?.reach(line);
  }
}
