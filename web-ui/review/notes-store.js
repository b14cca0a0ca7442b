// The notes that a person has written and not sent. The browser keeps them from the first letter on.
import { preference, setPreference } from "../app/preferences.js";
import { me } from "../app/session.js";

const KEPT_MS = 30 * 24 * 3600_000;

/** @typedef {Record<string, {at: number, notes: UnsentNote[]}>} Shelf */

/** What the browser has refused to store, by the name that it would have. @type {Map<string, Shelf>} */
const unstored = new Map();
const changes = new EventTarget();
const nameOf = () => /** @type {const} */ (`notes.${me().name}`);

/** @returns {Shelf} */
function read() {
  try {
    return unstored.get(nameOf()) ?? JSON.parse(preference(nameOf()));
  } catch {
    return {};
  }
}

/** Of all actions. */
export const countUnsentNotes = () => Object.keys(read()).flatMap((id) => unsentNotes({ id })).length;

/** Empty ones too, which are being written. @param {{id: string}} action */
export const keptNotes = ({ id }) => read()[id]?.notes ?? [];

/** @param {{id: string}} action @returns {Note[]} */
export const unsentNotes = (action) =>
  keptNotes(action).map((kept) => ({ ...kept.note, text: kept.note.text.trim() })).filter(({ text }) => text);

/** False if they will not outlast this page. @param {{id: string}} action @param {UnsentNote[]} notes */
export function keepNotes({ id }, notes) {
  const shelf = Object.fromEntries(Object.entries({ ...read(), [id]: { at: Date.now(), notes } })
    .filter(([, kept]) => kept.notes.length > 0 && kept.at > Date.now() - KEPT_MS));
  try {
    setPreference(nameOf(), JSON.stringify(shelf));
    unstored.delete(nameOf());
  } catch {
    unstored.set(nameOf(), shelf);
  }
  changes.dispatchEvent(new Event("change"));
  return !unstored.has(nameOf());
}

/** Hears this tab and every other. @param {AbortSignal} signal @param {() => void} listener */
export function onNotesChange(signal, listener) {
  changes.addEventListener("change", listener, { signal });
  addEventListener("storage", ({ key }) => key?.startsWith("assent.notes.") && listener(), { signal });
}
