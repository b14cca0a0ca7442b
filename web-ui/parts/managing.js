// What the admin's tabs and the account page share.
import { post, send } from "../app/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { button, copyable } from "./controls.js";
import { ask, openDialog } from "./dialog.js";
import { notice } from "./layout.js";

/**
 * Sends a request, by default a POST, and then brings the page up to date.
 * @typedef {(path: string, body?: object, method?: string) => Promise<any>} Change
 */

/** @param {() => Promise<void>} refresh @returns {Change} */
export const changer = (refresh) => async (path, body, method) => {
  try {
    return await (method ? send(method, path, body) : post(path, body));
  } finally {
    // A refusal often means that the page was behind. A reply may hold a token, so it does not wait for this.
    refresh().catch(() => {});
  }
};

/** @param {string} title @param {string} secret @param {string} advice @param {string} [warning] */
export function showSecret(title, secret, advice, warning) {
  const dialog = openDialog(title, h("div", "stack", h("p", "muted", advice), copyable(secret, "it"),
    warning && notice("warn", sentence(warning)),
    h("div", "buttons end", button("Done", () => dialog.close(), "primary"))), "secret");
}

/** A button in a row. @param {string} verb @param {string} name @param {() => unknown} work */
export const rowButton = (verb, name, work) => button(verb, work, "small", { "aria-label": `${verb}: ${name}` });

/**
 * One that asks first.
 * @param {string} verb
 * @param {string} name
 * @param {string} consequence
 * @param {() => unknown} work
 */
export function carefulButton(verb, name, consequence, work) {
  return rowButton(verb, name, () =>
    ask({ title: `${verb}: ${name}`, verb, style: "danger", fields: h("p", {}, consequence) }, work));
}
