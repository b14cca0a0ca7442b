// Notes away from their lines: with a vote, in the dialogs that cast one, and from an earlier submission.
import { fill, h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { notice } from "../parts/layout.js";
import { fileLink } from "./links.js";
import { withQuotes } from "./notes-quotes.js";
import { unsentNotes } from "./notes-store.js";

/** @param {Note} note */
export const lineWords = ({ line, side }) => !line ? "the whole file" : `${side === "old" ? "old " : ""}line ${line}`;

/** @param {string} part */
function partWords(part) {
  const [list, name] = part.split("/");
  return { commits: `commit ${Number(name) + 1}`, refs: "a moved ref", staged: "git’s index" }[list] ?? `step ${name}`;
}

/**
 * @param {Note[]} notes
 * @param {{link?: (note: Note) => string | false | undefined, remark?: (note: Note) => Child}} options
 */
export function notesList(notes, { link, remark } = {}) {
  return h("ul", "notes-list", notes.map((note) => {
    const place = h("bdi", "mono", note.path);
    const href = link?.(note);
    return h("li", {},
      h("p", {}, href ? h("a", { href }, place) : place,
        h("small", {}, ` ${lineWords(note)}${note.part ? `, in ${partWords(note.part)}` : ""} `), remark?.(note)),
      note.quote?.trim() && h("code", "note-quote", note.quote.trim()),
      h("p", "prose", note.text));
  }));
}

/** Under a vote. @param {Note[]} notes */
export const sentNotes = (notes) =>
  notesList(notes, { link: ({ path, line, side, part }) => fileLink(path, side === "old" ? undefined : line, part) });

/** The lines that they quote follow, once fetched. @param {Action} action @param {Note[]} notes */
function unsentList(action, notes) {
  const element = h("div", {}, notesList(notes));
  withQuotes(action, notes).then((quoted) => fill(element, notesList(quoted)));
  return element;
}

/** For the dialog that rejects. @param {Action} action */
export function notesToSend(action) {
  const notes = unsentNotes(action);
  return notes.length > 0 && h("div", {},
    h("h3", {}, `${action.agent} also gets your ${plural(notes.length, "note")}`), unsentList(action, notes));
}

/** For the dialog that approves. @param {Action} action */
export function notesToDrop(action) {
  const notes = unsentNotes(action);
  return notes.length > 0 && notice("warn", h("b", {}, `Approving drops your ${plural(notes.length, "note")}. `),
    `${action.agent} gets notes only with a rejection.`, unsentList(action, notes));
}
