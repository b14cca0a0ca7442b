// The list of a review's files, with its filter. It stands beside the diffs or, where there is no room, drops down.
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { input, select } from "../parts/controls.js";
import { lineCount } from "../parts/diff.js";
import { icon } from "../parts/icons.js";
import { lazyList, moveByArrows } from "./lazy.js";
import { fileLink } from "./links.js";
import { isFolder, kindWords, nameText, sectionOf, splitPath } from "./words.js";

/** @import { FileView } from "./file.js" */

const ROW_HEIGHT = 30;

/** @type {Record<string, [label: string, test: (file: FileView) => unknown]>} */
const KINDS = {
  all: ["All", () => true],
  unseen: ["Not seen", (file) => !file.isSeen],
  notes: ["With notes", (file) => file.notes.length > 0],
  hidden: ["With hidden characters", (file) => file.change.hidden_characters],
};

/** @param {FileView} file */
function rowContent({ change, isSeen, notes, review }) {
  const [tone, kind] = kindWords(change);
  const since = review.since?.differs(change);
  /** @param {string} style @param {string} label @param {Child} content */
  const sign = (style, label, content) =>
    h("span", { class: `list-sign ${style}`, role: "img", "aria-label": label, title: label }, content);
  return [
    isSeen ? sign("good", `Seen, ${kind}`, icon("check")) :
      sign(`kind ${tone}`, kind, change.renamed_from ? "R" : kind[0]),
    h("span", "unseen", change.path),
    h("span", { class: "list-name", "aria-hidden": "true" }, nameText(splitPath(change.path)[1]),
      isFolder(change) && "/"),
    change.hidden_characters && sign("bad", "Hidden characters", icon("alert")),
    notes.length > 0 && sign("info", plural(notes.length, "note"), icon("edit")),
    since && sign("info", since === "new" ? "New since" : "Changed since", "●"),
    lineCount(change),
  ];
}

/** The headings that start before a file. @param {Change} change @param {Change | undefined} previous */
function headings(change, previous) {
  const [section, [folder]] = [sectionOf(change), splitPath(change.path)];
  const isNewSection = !previous || sectionOf(previous) !== section;
  const isNewFolder = isNewSection ? folder !== "" : splitPath(previous.path)[0] !== folder;
  return [
    isNewSection && h("p", "list-section", section),
    isNewFolder && h("p", { class: "list-folder", title: folder, "aria-hidden": "true" }, h("bdi", {}, folder || "./")),
  ];
}

/** @param {Review} review @param {ChangeTotals} totals @param {() => void} onFilter */
export function fileList(review, totals, onFilter) {
  const text = input("files", { type: "search", placeholder: "Filter files", "aria-label": "Filter files",
    oninput: onFilter, onkeydown(event) {
      if (event.key === "Enter" || event.key === "ArrowDown") {
        event.preventDefault();
        scroller.querySelector("a")?.[event.key === "Enter" ? "click" : "focus"]();
      }
    } });
  /** @type {Record<string, unknown>} */
  const offered = { all: true, unseen: review.seen, notes: review.notes, hidden: totals.hidden_characters };
  const kind = select("show", Object.keys(KINDS).filter((key) => offered[key]).map((key) => [key, KINDS[key][0]]));
  kind.ariaLabel = "Which files";
  kind.addEventListener("change", onFilter);
  const scroller = h("div", "list-rows");
  moveByArrows(scroller, "a");

  /** @type {WeakMap<FileView, HTMLElement>} */
  const rows = new WeakMap();
  /** @type {FileView[]} */
  let shown = [];
  /** @type {FileView | undefined} */
  let current;
  const list = lazyList(scroller, 30, () => ROW_HEIGHT, (/** @type {FileView[]} */ group, first) =>
    group.map((file, at) => {
      const row = h("a", { href: fileLink(file.change.path, undefined, review.part), title: file.change.path,
        tabindex: at > 0 && -1, "aria-current": file === current && "true" }, rowContent(file));
      rows.set(file, row);
      return [headings(file.change, shown[first + at - 1]?.change), row];
    }));
  return {
    element: h("div", { class: "review-list", role: "group", "aria-label": "Files" },
      h("div", "list-filter", text, kind), scroller),
    focus: () => text.focus({ preventScroll: true }),
    /** @param {FileView} file */
    admits: (file) => Boolean(KINDS[kind.value][1](file)) && (!text.value || text.value.toLowerCase().split(" ")
      .every((word) => `${file.change.path} ${file.change.renamed_from ?? ""}`.toLowerCase().includes(word))),
    clearFilter() {
      [text.value, kind.value] = ["", "all"];
    },
    /** @param {FileView[]} files */
    show: (files) => list.show(shown = files),
    /** @param {FileView} file */
    refresh: (file) => rows.has(file) && fill(/** @type {HTMLElement} */ (rows.get(file)), rowContent(file)),
    /** Marks the file that is being read, and keeps it in sight. @param {FileView} file */
    follow(file) {
      rows.get(current ?? file)?.removeAttribute("aria-current");
      current = file;
      list.reach(file);
      rows.get(file)?.setAttribute("aria-current", "true");
      const [row, frame] = [rows.get(file)?.getBoundingClientRect(), scroller.getBoundingClientRect()];
      if (row && (row.top < frame.top || row.bottom > Math.min(frame.bottom, innerHeight))) {
        scroller.scrollTop += row.top - frame.top - frame.height / 3;
      }
    },
  };
}
