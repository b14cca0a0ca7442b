// One file of a review: its header, and below that its diff, its pictures or a remark.
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { lineCount } from "../parts/diff.js";
import { icon } from "../parts/icons.js";
import { badge } from "../parts/layout.js";
import { binaryBody } from "./binary.js";
import { diffHeight, FileDiff } from "./file-diff.js";
import { draw, lazy } from "./lazy.js";
import { jumpTo, letGo } from "./place.js";
import { fileAddress, listChanges } from "./source.js";
import { badges, changedLines, hasContent, isFolder, isUnchangedMove, pathWords, sectionOf } from "./words.js";

const HEAD_HEIGHT = 42;
/** A header with a longer path does not stick, or it could cover the diff. */
const LONGEST_STICKY_PATH = 140;

/** @param {Review} review @param {Change} change */
function bookkeeping(review, change) {
  const note = h("p", "file-note inline", `Git’s own bookkeeping: ${plural(change.files ?? 1, "file")}.`,
    button("List them", async () => {
      const inside = (await listChanges(review, review.signal, { unfold: 1 }))
        .filter(({ folded, path }) => folded && `${path}/`.startsWith(`${change.path}/`));
      note.replaceWith(h("ul", "file-note mono", inside.map(({ kind, path }) => h("li", {}, `${kind} ${path}`))));
    }, "small"));
  return note;
}

/** Why an entry has no lines. @param {Change} change */
function remarkOn(change) {
  if (isFolder(change)) {
    return "A folder.";
  }
  if (change.withheld) {
    return "The profile hides this file, so its content is not shown.";
  }
  if (change.old_hash === change.new_hash) {
    return "Its content is unchanged.";
  }
  return (change.new_bytes ?? 0) + (change.old_bytes ?? 0) === 0 ? "An empty file." : "No lines to show.";
}

export class FileView {
  /** @type {{element: HTMLElement, toggle: HTMLElement, facts: HTMLElement, box: HTMLInputElement} | undefined} */
  #drawn;
  /** @type {{element: HTMLElement, top: HTMLElement, block: HTMLElement, diff?: FileDiff} | undefined} */
  #body;
  /** @type {HTMLElement[]} */
  #placedNotes = [];

  /** @param {Review} review @param {Change} change */
  constructor(review, change) {
    this.review = review;
    this.change = change;
    this.isSeen = review.seen?.has(change) ?? false;
    const isQuiet = change.category === "generated" || change.category === "ignored" || isUnchangedMove(change) ||
      isFolder(change);
    this.isOpen = this.notes.length > 0 ||
      (!this.isSeen && (!isQuiet || Boolean(change.hidden_characters) || sectionOf(change) === "Runs later"));
  }

  get notes() {
    return this.review.notes?.on(this.change.path) ?? [];
  }

  /** A guess, until it has been drawn. */
  get height() {
    return HEAD_HEIGHT + (!this.isOpen ? 0 : this.change.binary ? 120 : diffHeight(this.change));
  }

  /** Only once it has been asked for. */
  get drawnElement() {
    return this.#drawn?.element;
  }

  get element() {
    return (this.#drawn ?? this.#draw()).element;
  }

  #draw() {
    const { review, change } = this;
    const toggle = h("button", { type: "button", class: "file-toggle", onclick: () => {
      if (getSelection()?.isCollapsed !== false || !toggle.contains(getSelection()?.anchorNode ?? null)) {
        this.setOpen(!this.isOpen);
      }
    } }, icon("next"), pathWords(change));
    const facts = h("span", "file-facts");
    const box = h("input", { type: "checkbox", "aria-label": `Seen: ${change.path}` });
    box.addEventListener("change", () => this.setSeen(box.checked));
    const isLong = change.path.length + (change.renamed_from?.length ?? 0) > LONGEST_STICKY_PATH;
    const element = h("div", { class: "file", role: "group", "aria-label": change.path },
      h("div", `file-head ${isLong ? "" : "sticks"}`, h("h3", {}, toggle), facts,
        h("span", "file-tools", this.#tools()), review.seen && h("label", "file-seen", box, "Seen")));
    this.#drawn = { element, toggle, facts, box };
    this.refresh();
    return this.#drawn;
  }

  #tools() {
    const { review, change } = this;
    /** @param {"old" | "new"} side */
    const download = (side) => review.isWhole && !change.withheld && hasContent(change, side) &&
      h("a", { href: fileAddress(review, change.path, side), download: true, class: "button quiet small",
        "aria-label": `Download the ${side} ${change.path}`, title: `Download the ${side} file` },
      icon("download"), side);
    return [
      download("old"), download("new"),
      review.notes?.start && button("Note", () => review.notes?.start?.({ path: change.path }), "quiet small",
        { "aria-label": `Note on ${change.path}` }),
    ];
  }

  #drawBody() {
    const { review, change } = this;
    const isSince = review.showsSince && review.since?.differs(change) === "changed" && !change.binary;
    const diff = !change.folded && (isSince || changedLines(change) > 0 || change.truncated) ?
      new FileDiff(review, change, () => this.#placeNotes()) : undefined;
    /** @type {Child} */
    let content;
    const block = lazy(this.height - HEAD_HEIGHT, (shown) => {
      diff?.load(shown);
      return (content ??= change.folded ? bookkeeping(review, change) : [
        change.binary && binaryBody(review, change),
        change.coarse && h("p", "diff-note", "Too much to compare closely: unchanged lines may be listed as changed."),
        diff?.element ?? (!change.binary && h("p", "file-note", remarkOn(change))),
        change.truncated && h("p", "file-failure", h("b", {}, "This diff is cut short. "),
          "The rest of the change was not kept, and cannot be shown."),
      ]);
    });
    const top = h("div", "file-notes");
    return { element: h("div", "file-body", top, block), top, block, diff };
  }

  /** Brings what is drawn up to date. */
  refresh() {
    if (!this.#drawn) {
      return;
    }
    const { element, toggle, facts, box } = this.#drawn;
    const since = this.review.since?.differs(this.change);
    toggle.ariaExpanded = String(this.isOpen);
    box.checked = this.isSeen;
    fill(facts, since && badge("info", since === "new" ? "New since" : "Changed since"),
      this.notes.length > 0 && badge("info", plural(this.notes.length, "note")),
      badges(this.change), lineCount(this.change));
    if (!this.isOpen) {
      this.#body?.element.remove();
      return;
    }
    this.#body ??= this.#drawBody();
    if (!this.#body.element.parentNode) {
      element.append(this.#body.element);
    }
    this.#body.diff?.rows?.layOut();
    this.#placeNotes();
  }

  /** Forgets the diff, for when another is to be shown. */
  reset() {
    this.#body?.element.remove();
    this.#body = undefined;
    this.isOpen ||= this.review.showsSince && !this.isSeen && sectionOf(this.change) === "Source";
    this.refresh();
  }

  /** Each goes under its line or, if the diff does not have that, above the diff. One that is in place stays there. */
  #placeNotes() {
    const [notes, rows, top] = [this.notes, this.#body?.diff?.rows, this.#body?.top];
    const earlier = this.review.since?.earlierNotes?.(this.change.path);
    if (earlier && top && !top.querySelector(".earlier-notes")) {
      top.prepend(h("div", "earlier-notes", earlier));
    }
    this.#placedNotes.filter((placed) => !notes.some(({ element }) => element === placed))
      .forEach((placed) => placed.remove());
    this.#placedNotes = notes.map(({ element }) => element);
    /** @type {Map<Element, Element>} */
    const lastUnder = new Map();
    for (const { line, side = "new", element } of notes) {
      const row = rows?.rowOf(`${side}-${line}`);
      if (row) {
        const above = lastUnder.get(row) ?? row;
        lastUnder.set(row, element);
        if (element.parentNode !== row.parentNode) {
          above.after(element);
        }
      } else if (rows?.has(`${side}-${line}`)) {
        element.remove();
      } else if (element.parentNode !== top) {
        top?.append(element);
      }
    }
  }

  /** Draws it now, without waiting for it to come near. */
  drawNow() {
    if (this.element && this.#body && this.isOpen) {
      draw(this.#body.block);
    }
  }

  /** @param {boolean} isOpen */
  setOpen(isOpen) {
    const head = this.element.firstElementChild?.getBoundingClientRect().top ?? 0;
    const isStuck = head > this.element.getBoundingClientRect().top + 2;
    this.isOpen = isOpen;
    letGo();
    this.refresh();
    this.drawNow();
    if (isStuck && !isOpen) {
      jumpTo(this.element, "start", this.review.signal);
    }
  }

  /** @param {boolean} isSeen */
  setSeen(isSeen) {
    this.isSeen = isSeen;
    this.setOpen(!isSeen || this.notes.length > 0);
    this.review.onFileChange(this.change.path);
    this.review.seen?.set(this.change, isSeen);
  }

  /** Goes to it. It must be in the page. @param {number} [line] */
  async show(line) {
    this.drawNow();
    this.#drawn?.toggle.focus({ preventScroll: true });
    jumpTo(this.element, "start", this.review.signal);
    const row = line && await this.#body?.diff?.reach(line);
    if (row) {
      document.querySelector(".diff .linked")?.classList.remove("linked");
      row.classList.add("linked");
      jumpTo(row, "center", this.review.signal);
    }
  }
}
