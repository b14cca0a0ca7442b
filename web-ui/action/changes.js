// The change set, file by file.
import { get, route } from "../app/api.js";
import { h } from "../lib/dom.js";
import { capital, plural, size } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { countLines, diffBlock, lineCount } from "../parts/diff.js";
import { icon } from "../parts/icons.js";
import { badge, panel } from "../parts/layout.js";
import { gitCards } from "./git.js";
import { hasChanges, isSubmission } from "./words.js";

/** Files past this many lines in all start closed, or a large set would stall the page. */
const MOST_OPEN_LINES = 4000;
const FILE_TYPES = new Map([["10", "file"], ["12", "symbolic link"], ["04", "folder"]]);

/** @param {string} mode Octal, with the file's type. */
function modeWords(mode) {
  const type = FILE_TYPES.get(mode.padStart(6, "0").slice(0, 2));
  return `${type === "file" && parseInt(mode, 8) & 0o111 ? "executable" : type} (${mode.slice(-3)})`;
}

/** What the diff does not tell. @param {Change} change */
function remarks({ old_mode: before, new_mode: after, ...change }) {
  const only = before || after || "";
  const sizes = [before && size(change.old_bytes ?? 0), after && size(change.new_bytes ?? 0)].filter(Boolean);
  return [
    before && after ? before !== after && badge("warn", `${modeWords(before)} → ${modeWords(after)}`) :
      only && !only.endsWith("100644") && badge("warn", modeWords(only)),
    change.binary && badge("warn", `binary, ${sizes.join(" → ")}`),
    change.truncated && badge("bad", "diff cut short"),
  ];
}

/** @param {Action} action @param {Change} change */
function fileBody(action, change) {
  if (change.folded) {
    const note = h("p", "file-note inline", `Git’s own bookkeeping: ${plural(change.files ?? 1, "file")}.`,
      button("List them", async () => {
        /** @type {Action} */
        const whole = await get(route`/v1/actions/${action.id}`, { unfold: 1 });
        const inside = whole.changes.filter(({ folded, path }) => folded && `${path}/`.startsWith(`${change.path}/`));
        note.replaceWith(h("ul", "file-note mono", inside.map(({ kind, path }) => h("li", {}, `${kind} ${path}`))));
      }, "small"));
    return note;
  }
  const block = change.diff ? diffBlock(change.diff, change.path) : null;
  return block?.childElementCount ? block :
    h("p", "file-note", change.binary ? "Binary content cannot be shown." : "No lines to show.");
}

/** @param {Action} action @param {Change} change @param {boolean} isOpen @param {Child} remark */
function file(action, change, isOpen, remark = null) {
  const tone = change.kind === "added" ? "good" : change.kind === "deleted" ? "bad" : "neutral";
  const details = h("details", { class: "file", open: isOpen },
    h("summary", {}, icon("next"),
      change.renamed_from ?
        h("code", "path", h("bdi", {}, change.renamed_from), " → ", h("bdi", {}, change.path)) :
        h("code", "path", change.path),
      h("span", "inline", remark, remarks(change), change.renamed_from ? badge("neutral", "Moved, unchanged") :
        [lineCount(countLines(change.diff)), badge(tone, capital(change.kind))])));
  const complete = () => details.childElementCount === 1 && details.open && details.append(fileBody(action, change));
  details.addEventListener("toggle", complete);
  complete();
  return details;
}

/** @param {Change[]} changes */
const withoutMoves = (changes) => changes.filter((change) => !change.renamed_from && !change.renamed_to);

/**
 * Lists the files of one page, which share its room. A commit's diff that the page has already starts closed.
 * So do files that have only moved, which come last.
 * @param {Action} action
 */
function fileLister(action) {
  const opened = new Set();
  const tally = { lines: 0, closed: 0 };
  /** @type {FileLister} */
  const list = (changes) => withoutMoves(changes).map((change) => {
    const length = change.diff?.split("\n").length ?? 1;
    const key = JSON.stringify([change.path, change.kind, change.diff]);
    if (change.diff && !change.truncated && opened.has(key)) {
      return file(action, change, false, badge("neutral", "As above"));
    }
    const fits = tally.lines + length <= MOST_OPEN_LINES;
    if (fits) {
      tally.lines += length;
      opened.add(key);
    } else {
      tally.closed++;
    }
    const isFolder = !change.diff && !change.binary && (change.new_mode ?? change.old_mode)?.startsWith("04");
    return file(action, change, fits && !isFolder);
  }).concat(changes.filter((change) => change.renamed_from).map((change) => file(action, change, false)));
  return { list, tally };
}

/** @param {{count: number, at_least?: boolean}} counted */
const fileCount = ({ count, at_least: isMore }) => `${isMore ? "at least " : ""}${plural(count, "file")}`;

/** @param {Action} action */
function leftOutCard({ left_out: leftOut }) {
  return leftOut && leftOut.paths.length > 0 &&
    panel("Left out", h("small", {}, `${capital(fileCount(leftOut))}, never applied`),
      h("ul", "file-note", leftOut.paths.map((item) => h("li", {}, h("code", {}, item.path),
        ` · ${item.reason}`, item.path.endsWith("/") && `, ${fileCount(item)}`))));
}

/** The files, what goes to git, and what was left out. @param {Action} action */
export function changeCards(action) {
  const { list, tally } = fileLister(action);
  const files = list(action.changes);
  const git = gitCards(action, list);
  const total = { added: 0, removed: 0 };
  for (const { added, removed } of withoutMoves(action.changes).map(({ diff }) => countLines(diff))) {
    total.added += added;
    total.removed += removed;
  }
  const lost = isSubmission(action) ? "Not applied" : "Dropped";
  const facts = h("span", "inline",
    action.applied !== undefined && (action.applied ? badge("good", "Applied") : badge("neutral", lost)),
    tally.closed > 0 && badge("warn", `${plural(tally.closed, "file")} to open below`), lineCount(total));
  return [
    files.length > 0 ? panel(`Changes to ${plural(files.length, "file")}`, facts, files) :
      hasChanges(action) && panel("Changes to git alone", facts,
        h("p", "file-note", "No file in the workspace changes. What git holds does, as shown below.")),
    git, leftOutCard(action),
  ];
}

/** What each of a plan's writes would change, by step. @param {Action} plan */
export function previewFiles(plan) {
  let lines = 0;
  return new Map(Object.entries(plan.previews ?? {}).map(([step, changes]) => [step, changes.map((change) => {
    lines += change.diff?.split("\n").length ?? 1;
    return file(plan, change, lines <= MOST_OPEN_LINES);
  })]));
}
