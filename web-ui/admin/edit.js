// Editing an agent or a person, without undoing what another admin saved meanwhile.
import { failedWith, get, route } from "../app/api.js";
import { fill, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { ask } from "../parts/dialog.js";
import { toast } from "../parts/toast.js";

/** @import { Values } from "../parts/controls.js" */

/**
 * @template {Principal} Subject
 * @typedef {object} Editor
 * @property {"agents" | "users"} kind
 * @property {(subject: Subject) => Values} valuesOf Every field, with "" for a box that is not ticked.
 * @property {(values: Values) => Child} fields
 * @property {(values: Values) => Record<string, unknown>} bodyOf
 */

/** @param {Record<string, unknown>} before @param {Record<string, unknown>} after */
const changesOf = (before, after) =>
  Object.entries(after).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key]));

/** @param {Record<string, unknown>} before @param {Record<string, unknown>} after */
function describeChanges(before, after) {
  return changesOf(before, after).map(([key, value]) => {
    const words = value instanceof Object && !Array.isArray(value) ?
      Object.entries(value).map((pair) => pair.join("=")) : [value].flat();
    return `${key}: ${words.join(", ") || "none"}`;
  }).join("; ");
}

/**
 * Sends only what was changed, on condition that the subject is still as the dialog showed it.
 * @template {Principal} Subject
 * @param {Subject} subject
 * @param {Editor<Subject>} editor
 * @param {import("../parts/managing.js").Change} change
 */
export function askToEdit(subject, { kind, valuesOf, fields, bodyOf }, change) {
  const { name } = subject;
  const holder = h("div", "stack", fields(valuesOf(subject)));

  /** @param {Values} typed @returns {Promise<void>} */
  async function save(typed) {
    const shown = valuesOf(subject);
    const mine = Object.fromEntries(Object.keys(shown).map((key) => [key, typed[key] ?? ""]));
    const changes = Object.fromEntries(changesOf(bodyOf(shown), bodyOf(mine)));
    if (Object.keys(changes).length === 0) {
      return toast("Nothing was changed.");
    }
    try {
      const { warning } = await change(route`/v1/${kind}/${name}`, { ...changes, if_version: subject.version });
      return toast(warning ? `Saved. ${sentence(warning)}` : "Saved.", Boolean(warning));
    } catch (error) {
      /** @type {Subject[]} */
      const all = failedWith(error, 409) ? (await get(`/v1/${kind}`))[kind] : [];
      const newer = all.find((other) => other.name === name && other.version !== subject.version);
      if (!newer) {
        throw error;
      }
      subject = newer;
    }
    const theirs = describeChanges(bodyOf(shown), bodyOf(valuesOf(subject)));
    if (!theirs) {
      return save(typed); // only a token or a passkey has changed
    }
    const kept = /** @type {Values} */ (Object.fromEntries(changesOf(shown, mine)));
    fill(holder, fields({ ...valuesOf(subject), ...kept }));
    throw new Error(`not saved: somebody changed ${name} meanwhile (${theirs}). Check the form, and save again`);
  }
  ask({ title: `Edit ${name}`, verb: "Save", fields: holder }, save);
}
