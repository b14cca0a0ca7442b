// Which files a person has marked as seen. The browser keeps the marks, and forgets the oldest first.
import { preference, setPreference } from "../app/preferences.js";
import { me } from "../app/session.js";
import { toastFailure } from "../parts/toast.js";
import { isFolder } from "./words.js";

/** In characters: about 10,000 marks. */
const MOST_STORED = 1_500_000;

/** Half of a SHA-256 is still more than anyone can match. @param {string | null | undefined} hash */
const half = (hash) => hash?.slice(-32);

/** @param {Change} change */
const leavesNoContent = (change) => !change.folded && (change.kind === "deleted" || isFolder(change));

/** @param {string} seenKey @param {string} base Stands in for the hashes of an entry that has none. */
export function seenMarks(seenKey, base) {
  const name = /** @type {const} */ (`seen.${me().name}`);
  const read = () => new Set(preference(name).split("\n").filter(Boolean));
  let marks = read();
  /** @param {Change} change */
  const markOf = (change) => JSON.stringify([seenKey, change.path, change.renamed_from, change.old_mode,
    change.new_mode, half(change.old_hash), half(change.new_hash) ?? (leavesNoContent(change) ? null : base)]);
  return {
    /** @param {Change} change */
    has: (change) => marks.size > 0 && marks.has(markOf(change)),
    /** @param {Change} change @param {boolean} isSeen */
    set(change, isSeen) {
      marks = preference(name) ? read() : marks; // with those that another tab has made
      marks[isSeen ? "add" : "delete"](markOf(change));
      const all = [...marks].join("\n");
      try {
        setPreference(name, all.slice(all.length > MOST_STORED ? all.indexOf("\n", all.length - MOST_STORED) : 0));
      } catch {
        toastFailure("this browser does not keep the mark, so it lasts only until you leave the page");
      }
    },
  };
}
