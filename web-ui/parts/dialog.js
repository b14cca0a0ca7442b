// Modal dialogs.
import { h } from "../lib/dom.js";
import { button, form, submit } from "./controls.js";
import { icon } from "./icons.js";

/** @param {string} title @param {Child} content @param {string} style */
export function openDialog(title, content, style = "") {
  const dialog = h("dialog", { class: style, "aria-label": title }, h("h2", {}, title), content);
  dialog.append(button(icon("close"), () => dialog.close(), "quiet square dismiss", { "aria-label": "Close" }));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Except one that shows a secret, which only its reader may close. */
export function closeDialogs() {
  /** @type {NodeListOf<HTMLDialogElement>} */ (document.querySelectorAll("dialog:not(.secret)"))
    .forEach((dialog) => dialog.close());
}

/**
 * Asks for something, and closes once the work has succeeded.
 * @param {{title: string, fields: Child, verb: string, style?: string, wide?: boolean}} question
 * @param {(values: import("./controls.js").Values) => unknown} work
 */
export function ask({ title, fields, verb, style, wide }, work) {
  const buttons = [button("Cancel", () => dialog.close()), submit(verb, style)];
  const dialog = openDialog(title, form(fields, buttons, async (values) => {
    await work(values);
    dialog.close();
  }), wide ? "wide" : "");
}
