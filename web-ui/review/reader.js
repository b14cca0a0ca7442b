// Where a review's reader is, and the keys that move them on.
import { bindKeys } from "../app/keys.js";
import { toast, toastFailure } from "../parts/toast.js";
import { heldElement, letGo } from "./place.js";

/** @import { FileView } from "./file.js" */

/** What stands for text that is not in the page. */
const UNDRAWN = ".lazy:empty, .file-head:last-child, .fold, .diff-pager";

export class Reader {
  /** The file that is being read. @type {FileView | undefined} */
  current;

  /** @param {import("./files.js").FilesReview} view */
  constructor(view) {
    this.view = view;
    addEventListener("scroll", ({ target }) => target instanceof Node && target.contains(view.element) && this.track(),
      { signal: view.review.signal, capture: true, passive: true });
  }

  /** Of several reviews in a page, the keys go to the one with the focus, or else to that of the set's own files.
   * @param {Record<string, () => unknown>} others */
  bindKeys(others) {
    const { element, review } = this.view;
    const keys = {
      "]": () => this.move(1), "[": () => this.move(-1), s: () => this.markSeen(), c: () => this.pickLine(), ...others,
    };
    /** @param {string} selector */
    const first = (selector) => (element.closest("dialog") ?? document).querySelector(selector);
    const isAddressed = () =>
      element === (document.activeElement?.closest(".review") ?? first(".review.card") ?? first(".review"));
    // Or "not found" would be taken to mean that the change lacks it.
    addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (key === "f" && (ctrlKey || metaKey) && element.querySelector(UNDRAWN)) {
        toast("The browser searches only what is near the screen. To search it all, download the patch.", true);
      }
    }, { signal: review.signal });
    bindKeys(review.signal,
      Object.fromEntries(Object.entries(keys).map(([key, act]) => [key, () => isAddressed() && act()])), element);
  }

  /** Where a file's header comes to rest. */
  get readingLine() {
    return Math.max(0, this.view.element.closest("dialog")?.getBoundingClientRect().top ?? 0) +
      (this.view.hasList ? 56 : 8);
  }

  /** Whether the reader has come to the files. */
  get isReading() {
    const { top, bottom } = this.view.column.getBoundingClientRect();
    return this.view.column.contains(heldElement()) || (top < this.readingLine && bottom > this.readingLine);
  }

  /** Finds the file that is being read. */
  track() {
    const line = this.readingLine;
    const { column } = this.view;
    const element = (column.contains(heldElement()) ? heldElement()?.closest(".file") : null) ??
      [...column.querySelectorAll(".file")].find((file) => file.getBoundingClientRect().bottom > line);
    const file = this.view.byPath.get(element?.ariaLabel ?? "");
    if (file && file !== this.current) {
      this.current = file;
      this.view.list.follow(file);
    }
  }

  /** @param {FileView | undefined} file @param {number} [line] */
  goTo(file, line) {
    if (file) {
      this.view.uncover(file);
      file.show(line).catch(toastFailure);
      this.track();
    }
  }

  /** @param {number} step */
  move(step) {
    this.track();
    const at = this.current ? this.view.shown.indexOf(this.current) : -1;
    this.goTo(this.view.shown[this.isReading ? at + step : Math.max(at, 0)]);
  }

  /** Only a file that is on the screen can be marked by a key. */
  markSeen() {
    this.track();
    const file = this.current;
    const { top, bottom } = file?.element.getBoundingClientRect() ?? { top: 0, bottom: 0 };
    if (file && this.view.review.seen && bottom > 0 && top < innerHeight - 150) {
      file.setSeen(!file.isSeen);
      const { shown } = this.view;
      this.goTo(file.isSeen && shown.slice(shown.indexOf(file)).find((next) => !next.isSeen) || file);
    } else {
      this.move(1);
    }
  }

  /** Starts a note on the line that has the focus, or gives the focus to the first line in sight. */
  pickLine() {
    const lines = /** @type {HTMLElement[]} */ ([...this.view.column.querySelectorAll("button.diff-numbers")]);
    const focused = lines.find((line) => line === document.activeElement);
    letGo();
    focused?.click();
    if (!focused) {
      lines.find((line) => line.getBoundingClientRect().top > this.readingLine + 20)?.focus();
    }
  }
}
