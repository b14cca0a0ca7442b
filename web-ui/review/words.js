// What is said about an entry: its path, its kind, and all that its lines do not tell.
import { h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { badge } from "../parts/layout.js";

const FILE_TYPES = new Map([["10", "file"], ["12", "symbolic link"], ["04", "folder"], ["16", "submodule"]]);

/** Why a file may run outside the sandbox: a name, and what happens. @type {Record<string, [string, string]>} */
export const RUNS_LATER = {
  ci: ["CI", "runs on your build servers, with their secrets"],
  hook: ["Hook", "runs on the machine of whoever commits or checks out"],
  install: ["Install script", "runs when the project is built or installed"],
  config: ["Tool settings", "can make an editor, agent, shell or git start programs"],
  executable: ["Executable", "can be started as a program"],
  link: ["Link", "can lead other programs to files outside the workspace"],
  dependencies: ["Dependencies", "decide whose code is fetched and run"],
};

/** @param {string} reason */
export const runsLaterWords = (reason) => RUNS_LATER[reason] ?? [reason, "may run later"];

/** @param {string | null | undefined} mode Octal, with the file's type. */
export const typeOf = (mode) => mode ? FILE_TYPES.get(mode.padStart(6, "0").slice(0, 2)) ?? "special file" : null;

/** @param {Change} change @param {"old" | "new"} side */
export const hasContent = (change, side) => ["file", "symbolic link"].includes(typeOf(change[`${side}_mode`]) ?? "");

/** @param {string} mode */
const rightsOf = (mode) => parseInt(mode, 8) & 0o7777;

/** @param {string} mode */
const isExecutable = (mode) => typeOf(mode) === "file" && (rightsOf(mode) & 0o111) !== 0;

/** @param {string} mode */
function modeWords(mode) {
  const type = isExecutable(mode) ? "executable" : typeOf(mode);
  return type === "symbolic link" || type === "submodule" ? type : `${type} (${rightsOf(mode).toString(8)})`;
}

/** @param {Change} change */
export const changedLines = (change) => (change.added_lines ?? 0) + (change.removed_lines ?? 0);

/** @param {Change} change */
export const isUnchangedMove = (change) =>
  Boolean(change.renamed_from && change.new_hash) && change.old_hash === change.new_hash &&
  change.old_mode === change.new_mode;

/** @param {Change} change */
export const isFolder = ({ old_mode: before, new_mode: after }) =>
  [before, after].every((mode) => !mode || typeOf(mode) === "folder") && Boolean(before || after);

/** @param {Change} change @returns {[import("../parts/layout.js").Tone, string]} */
export function kindWords(change) {
  if (change.renamed_from) {
    return ["info", isUnchangedMove(change) ? "Moved, unchanged" : "Moved and changed"];
  }
  return change.kind === "added" ? ["good", "Added"] : change.kind === "deleted" ? ["bad", "Deleted"] :
    ["neutral", "Modified"];
}

/** The heading under which the list has it. @param {Change} change */
export function sectionOf(change) {
  const category = { generated: "Generated", ignored: "Ignored" }[change.category ?? ""];
  if (change.runs_later) {
    return category ?? "Runs later";
  }
  const isLast = isUnchangedMove(change) || (isFolder(change) && change.kind !== "modified");
  return isLast ? "Moves and folders" : category ?? "Source";
}

/** The folder, with its last slash, and the name. @param {string} path */
export const splitPath = (path) => [path.slice(0, path.lastIndexOf("/") + 1), path.slice(path.lastIndexOf("/") + 1)];

/** In a name, a newline or a tab is a hidden character too. @param {string} name */
export const nameText = (name) => name.split(/([\n\t])/).map((piece, at) =>
  at % 2 === 0 ? piece : h("span", "invisible", piece === "\n" ? "U+000A" : "U+0009"));

/** A line may break after each slash. @param {string} path */
export const breakable = (path) => path.split(/(?<=\/)/).map((piece) => [nameText(piece), h("wbr")]);

/** @param {Change} change */
export function pathWords({ path, renamed_from: from }) {
  const [folder, name] = splitPath(path);
  return h("code", "path", from && [h("bdi", "muted", breakable(from)), " → "],
    h("bdi", {}, h("span", "muted", breakable(folder)), h("b", {}, nameText(name))));
}

/** It warns where a mode gives more access than before, or than is usual. @param {Change} change */
function modeBadge({ old_mode: before, new_mode: after }) {
  if (before && after && typeOf(before) !== typeOf(after)) {
    return badge("warn", `${modeWords(before)} → ${modeWords(after)}`);
  }
  if (before && after && before !== after) {
    const [from, to] = [before, after].map(rightsOf);
    return badge(to & ~from ? "warn" : "neutral", `mode ${from.toString(8)} → ${to.toString(8)}`);
  }
  const only = after || before || "100644";
  const isPlain = typeOf(only) === "file" && (only === "100644" || before === after);
  const usual = typeOf(only) === "folder" ? 0o775 : typeOf(only) === "file" ? 0o664 : 0o777;
  return !isPlain && badge(!before && rightsOf(only) & ~usual ? "warn" : "neutral", modeWords(only));
}

/** @param {Change} change */
export function badges(change) {
  const sizes = [change.old_mode && size(change.old_bytes ?? 0), change.new_mode && size(change.new_bytes ?? 0)];
  const [tone, kind] = kindWords(change);
  return [
    change.runs_later && badge("warn", `Runs later: ${runsLaterWords(change.runs_later)[0]}`),
    change.hidden_characters && badge("bad", "Hidden characters"),
    change.withheld && badge("warn", "Hidden by the profile"),
    change.truncated && badge("bad", "Cut short"),
    change.category === "generated" && badge("neutral", "Generated"),
    (change.ignored || change.category === "ignored") && badge("neutral", "Ignored by git"),
    modeBadge(change),
    change.binary && badge("neutral", `binary, ${sizes.filter(Boolean).join(" → ")}`),
    tone !== "neutral" && badge(tone, kind),
  ];
}
