// The review of a list of changes: its files in a list, and their diffs beside it.
import { preference, setPreference } from "../app/preferences.js";
import { fill, h } from "../lib/dom.js";
import { filesAndFolders, number, plural } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { lineCount } from "../parts/diff.js";
import { icon } from "../parts/icons.js";
import { chips } from "../parts/layout.js";
import { toastFailure } from "../parts/toast.js";
import { failureNote } from "./failure.js";
import { FileView } from "./file.js";
import { lazyList } from "./lazy.js";
import { linkIn, onFileLink } from "./links.js";
import { fileList } from "./list.js";
import { jumpTo, letGo } from "./place.js";
import { Reader } from "./reader.js";
import { seenMarks } from "./seen.js";
import { patchAddress, someChanges } from "./source.js";

/** The rest of the list is fetched once the first diff is there, so that a large set opens as soon as a small one. */
const [FIRST_ENTRIES, PATIENCE_MS] = [30, 1000];
const FILES_IN_GROUP = 10;
/** The least pixels for two columns of code, for the list beside the diffs (as in review.css), and for both. */
const [SPLIT_WIDTH, LIST_WIDTH, SPLIT_AND_LIST_WIDTH] = [620, 860, 1300];

export class FilesReview {
  /** @type {FileView[]} */
  files = [];
  /** Those that the filter lets through. @type {FileView[]} */
  shown = [];
  /** @type {Map<string, FileView>} */
  byPath = new Map();
  /** Where the rest of the list starts. Null once it is all here. @type {string | null | undefined} */
  cursor;
  /** A link that waits for its file. @type {FileLink | null} */
  wanted = null;
  /** Ends the pause before the rest of the list is fetched. */
  hurry = () => {};

  /** @param {ReviewOptions} options */
  constructor(options) {
    const { base, part, totals, signal, seenKey, notes } = (this.options = options);
    /** @type {Review} */
    this.review = {
      base, part, signal, notes, isWhole: totals.whole, isSplit: false, showsSince: false,
      seen: seenKey ? seenMarks(seenKey, base) : undefined,
      onFileChange: (path) => this.refreshFile(path),
      onLoad: () => requestAnimationFrame(() => setTimeout(this.hurry)),
    };
    this.hasList = totals.files > 1 && !part?.startsWith("previews/");
    this.list = fileList(this.review, totals, () => this.filter());
    this.above = h("div", { role: "status" });
    this.column = h("div");
    this.below = h("div");
    this.diffs = lazyList(this.column, FILES_IN_GROUP, (/** @type {FileView} */ file) => file.height,
      (group) => group.map((file) => file.element));
    this.progress = h("span", { class: "review-progress", role: "status" });
    this.sinceSlot = h("span", "review-since");
    this.listButton = button([icon("list"), "Files"], () => this.toggleList(), "small");
    this.splitButton = button("Side by side", () => this.toggleSplit(), "small", { hidden: true });
    this.element = this.draw();
    this.reader = new Reader(this);
    this.listen();
    this.wanted = options.opensAt ?? linkIn(location.hash);
    this.wanted = this.wanted?.part === part ? this.wanted : null;
    this.load();
  }

  draw() {
    const { totals, status, title = `Changes to ${filesAndFolders(totals)}` } = this.options;
    /** @param {string} name @param {number} step */
    const mover = (name, step) => button(icon("next"), () => this.reader.move(step),
      `quiet small square rapid ${name.toLowerCase()}`, { "aria-label": `${name} file`, title: `${name} file` });
    return h("section", `review ${title ? "card" : ""} ${this.hasList ? "has-list" : ""}`,
      title && h("header", "card-head", h("div", "inline", h("h2", {}, title), lineCount(totals), status),
        h("div", "review-tools inline", this.sinceSlot, !this.hasList && this.splitButton,
          totals.whole && h("a", { href: patchAddress(this.review), download: true, class: "button quiet small",
            "aria-label": "Download the patch" }, icon("download"), h("span", {}, "Patch")))),
      !totals.whole && h("p", "review-note", h("b", {}, "Only the log’s excerpt of this change is kept. "),
        "Long diffs are cut, and there are no whole files to show or download."),
      this.hasList && h("div", "review-bar", this.listButton, this.progress,
        this.splitButton, mover("Previous", -1), mover("Next", 1)),
      h("div", "review-body", this.hasList && h("div", "review-side", this.list.element),
        h("div", "review-files", this.above, this.column, this.below)));
  }

  listen() {
    const { signal, part, notes, since } = this.options;
    const resizing = new ResizeObserver(() => this.fit());
    resizing.observe(this.column);
    signal.addEventListener("abort", () => resizing.disconnect());
    onFileLink(part, signal, (link) => this.follow(link));
    notes?.watch((path) => this.refreshFile(path, true), signal);
    since?.then((hook) => hook && this.offerSince(hook), toastFailure);
    this.element.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && this.element.classList.contains("list-dropped")) {
        event.preventDefault();
        this.toggleList();
        this.listButton.focus();
      }
    });
    this.reader.bindKeys({ u: () => this.splitButton.click(), "/": () => this.findFile() });
  }

  async load() {
    const { review } = this;
    try {
      while (this.cursor !== null) {
        const [isFirst, left] = [this.cursor === undefined, this.options.totals.files - this.files.length];
        fill(this.below, h("p", "file-note", `Loading ${plural(left, isFirst ? "file" : "more file")}…`));
        if (!isFirst && !this.wanted && this.files.length <= FIRST_ENTRIES) {
          await new Promise((resolve) => setTimeout(this.hurry = () => resolve(null), PATIENCE_MS));
        }
        const query = isFirst ? { limit: FIRST_ENTRIES } : { cursor: this.cursor };
        const { changes, next_cursor: cursor } = await someChanges(review, query, review.signal);
        const files = changes.map((change) => new FileView(review, change));
        files.forEach((file) => this.byPath.set(file.change.path, file));
        [this.files, this.cursor] = [this.files.concat(files), cursor];
        if (isFirst && !this.wanted) {
          files.slice(0, FILES_IN_GROUP).find((file) => file.isOpen)?.drawNow(); // it loads while the rest is drawn
        }
        this.show();
        if (this.wanted) {
          this.follow(this.wanted);
        }
      }
      fill(this.below);
    } catch (error) {
      const what = this.files.length > 0 ? "The other files" : "The files";
      fill(this.below, failureNote(what, error, () => this.load(), review.signal));
    }
  }

  /** Shows the files that the filter lets through, and says so if that is not all. */
  show() {
    const { since, showsSince } = this.review;
    this.shown = this.files.filter((file) => this.list.admits(file) && (!showsSince || since?.differs(file.change)));
    this.diffs.show(this.shown);
    if (this.hasList) {
      this.list.show(this.shown);
    }
    const all = filesAndFolders(this.options.totals);
    const gone = showsSince && this.cursor === null && since?.gone(this.files.map((file) => file.change));
    fill(this.above, (showsSince || this.shown.length < this.files.length) && h("div", "review-note inline",
      h("span", {}, `Showing ${number(this.shown.length)} of ${all}`,
        showsSince ? `, and only what has changed in them. Approving applies all ${all}.` : "."),
      button("Show all", () => this.showAll(), "small"),
      gone && gone.length > 0 && h("p", {}, "No longer in the change: ", chips(gone))));
    this.count();
  }

  filter() {
    const isPast = this.column.getBoundingClientRect().top < 0;
    letGo();
    this.hurry();
    this.show();
    if (isPast) {
      this.above.scrollIntoView({ block: "start" });
    }
  }

  showAll() {
    this.list.clearFilter();
    this.setSince(false);
  }

  count() {
    const [seen, all] = [this.files.filter((file) => file.isSeen).length, this.options.totals.files];
    const words = `${number(seen)} of ${number(all)} seen`;
    if (this.review.seen && this.progress.textContent !== words) {
      fill(this.progress, h("progress", { value: seen, max: all, "aria-hidden": "true" }), words);
    }
  }

  /** @param {string} path @param {boolean} opens */
  refreshFile(path, opens = false) {
    const file = this.byPath.get(path);
    if (file) {
      file.isOpen ||= opens && file.notes.length > 0;
      file.refresh();
      this.list.refresh(file);
      this.count();
    }
  }

  /** @param {SinceHook} since */
  offerSince(since) {
    this.review.since = since;
    fill(this.sinceSlot,
      button(since.label, () => this.setSince(!this.review.showsSince), "small", { "aria-pressed": "false" }));
    for (const file of this.files) {
      file.refresh();
      this.list.refresh(file);
    }
  }

  /** @param {boolean} showsSince */
  setSince(showsSince) {
    if (showsSince !== this.review.showsSince) {
      this.review.showsSince = showsSince;
      this.sinceSlot.firstElementChild?.setAttribute("aria-pressed", String(showsSince));
      this.files.filter((file) => this.review.since?.differs(file.change)).forEach((file) => file.reset());
    }
    this.filter();
  }

  /** Follows the room that there is. */
  fit() {
    const hasRoom = this.column.offsetWidth >= SPLIT_WIDTH;
    const isSplit = hasRoom && preference("layout") === "split";
    this.listButton.ariaExpanded = String(this.list.element.offsetWidth > 0);
    // Not at once, since a change of size would be reported within the report of another.
    requestAnimationFrame(() => {
      this.splitButton.hidden = !hasRoom;
      this.splitButton.ariaPressed = String(isSplit);
      if (isSplit !== this.review.isSplit) {
        const place = this.reader.isReading ? this.reader.current : undefined;
        this.review.isSplit = isSplit;
        this.element.classList.toggle("list-hidden", isSplit && this.element.clientWidth < SPLIT_AND_LIST_WIDTH);
        this.files.forEach((file) => file.refresh());
        if (place) {
          jumpTo(place.element, "start", this.review.signal);
        }
      }
    });
  }

  toggleSplit() {
    setPreference("layout", this.review.isSplit ? "unified" : "split");
    this.fit();
  }

  toggleList() {
    const isBeside = this.element.clientWidth >= LIST_WIDTH;
    if (this.element.classList.toggle(isBeside ? "list-hidden" : "list-dropped") && !isBeside) {
      letGo();
      if (!this.reader.isReading) {
        this.above.scrollIntoView({ block: "start" });
      }
    }
    this.fit();
    if (this.reader.current) {
      this.list.follow(this.reader.current);
    }
  }

  findFile() {
    if (this.hasList && this.list.element.offsetWidth === 0) {
      this.toggleList();
    }
    this.list.focus();
    this.list.element.firstElementChild?.scrollIntoView({ block: "nearest" });
  }

  /** Draws a file, with nothing over it. @param {FileView} file */
  uncover(file) {
    this.element.classList.remove("list-dropped");
    this.diffs.reach(file);
    this.hurry();
    this.fit();
  }

  /** @param {FileLink} link */
  follow(link) {
    const file = this.byPath.get(link.path) ?? this.files.find(({ change }) => change.renamed_from === link.path);
    this.wanted = file || this.cursor === null ? null : link;
    this.hurry();
    if (file) {
      if (!this.shown.includes(file)) {
        this.showAll();
      }
      file.setOpen(true);
      this.reader.goTo(file, link.line);
    } else if (this.cursor === null) {
      toastFailure(`this change has no file ${link.path}`);
    }
  }
}

/** @param {ReviewOptions} options */
export const filesReview = (options) => new FilesReview(options).element;
