// The change set, file by file.
import { get, route } from "../app/api.js";
import { h } from "../lib/dom.js";
import { capital, plural, size } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { countLines, diffBlock, lineCount } from "../parts/diff.js";
import { icon } from "../parts/icons.js";
import { badge, panel } from "../parts/layout.js";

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

/** @param {Action} action @param {Change} change @param {boolean} isOpen */
function file(action, change, isOpen) {
  const tone = change.kind === "added" ? "good" : change.kind === "deleted" ? "bad" : "neutral";
  const details = h("details", { class: "file", open: isOpen },
    h("summary", {}, icon("next"), h("code", "path", change.path),
      h("span", "inline", remarks(change), lineCount(countLines(change.diff)), badge(tone, capital(change.kind)))));
  const complete = () => details.childElementCount === 1 && details.open && details.append(fileBody(action, change));
  details.addEventListener("toggle", complete);
  complete();
  return details;
}

/** @param {Action} action */
export function changesCard(action) {
  if (action.changes.length === 0) {
    return null;
  }
  const total = { added: 0, removed: 0 };
  let [lines, closed] = [0, 0];
  const files = action.changes.map((change) => {
    const { added, removed } = countLines(change.diff);
    const length = change.diff?.split("\n").length ?? 1;
    const fits = lines + length <= MOST_OPEN_LINES;
    total.added += added;
    total.removed += removed;
    lines += fits ? length : 0;
    closed += fits ? 0 : 1;
    return file(action, change, fits);
  });
  return panel(`Changes to ${plural(files.length, "file")}`, h("span", "inline",
    action.applied !== undefined && (action.applied ? badge("good", "Applied") : badge("neutral", "Dropped")),
    closed > 0 && badge("warn", `${plural(closed, "file")} to open below`), lineCount(total)), files);
}

/** What each of a plan's writes would change, by step. @param {Action} plan */
export function previewFiles(plan) {
  let lines = 0;
  return new Map(Object.entries(plan.previews ?? {}).map(([step, changes]) => [step, changes.map((change) => {
    lines += change.diff?.split("\n").length ?? 1;
    return file(plan, change, lines <= MOST_OPEN_LINES);
  })]));
}
