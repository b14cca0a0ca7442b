// The lines that notes quote. They are the action's content, so the browser fetches them and never stores them.
import { route } from "../app/api.js";
import { fileAddress, readLines } from "./source.js";

/** Within the gateway's limit, in any script. */
const LONGEST_QUOTE = 200;

/** The gateway takes no NUL, and no bytes that are not UTF-8. @param {string} text */
export const sendable = (text) => text.replace(/[\p{Cs}\0]/gu, "\uFFFD");

/** @param {string} text */
function quoteOf(text) {
  const letters = [...sendable(text.trim().slice(0, 2 * LONGEST_QUOTE + 2))];
  return letters.slice(0, LONGEST_QUOTE).join("") + (letters.length > LONGEST_QUOTE ? "…" : "") || undefined;
}

/** A note whose line cannot be fetched goes without it.
 * @param {{id: string}} action @param {Note[]} notes @returns {Promise<Note[]>} */
export function withQuotes({ id }, notes) {
  return Promise.all(notes.map(async (note) => {
    const { part, path, side = "new", line } = note;
    const file = fileAddress({ base: route`/v1/actions/${id}`, part }, path, side);
    const [found] = line ? await readLines(file, { old: line, new: line, count: 1 }).catch(() => []) : [];
    return { ...note, quote: found && quoteOf(found.text) };
  }));
}
