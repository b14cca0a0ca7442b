// Modal dialogs.
import { h, region } from "../lib/dom.js";
import { button, form, submit, valuesOf } from "./controls.js";
import { icon } from "./icons.js";
import { notice } from "./layout.js";

/** @import { Values } from "./controls.js" */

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
 * @typedef {object} Asking
 * @property {(reason: string) => void} hinder Says why it cannot be sent, and takes its buttons. "" gives them back.
 * @property {Promise<Values | undefined>} unsent Once it closes: what it held, unless that was sent.
 */

/**
 * Asks for something, and closes once the work has succeeded.
 * @param {{title: string, fields: Child, verb: string, otherVerb?: string, style?: string, wide?: boolean}} question
 * @param {(values: Values, isOther: boolean) => unknown} work
 * @returns {Asking}
 */
export function ask({ title, fields, verb, otherVerb, style, wide }, work) {
  const other = otherVerb ? [h("button", { class: "button", value: "other" }, otherVerb)] : [];
  const senders = [...other, submit(verb, style)];
  const hindrance = region();
  hindrance.element.role = "alert";
  let isSent = false;
  const element = form([fields, hindrance.element], [button("Cancel", () => dialog.close()), senders],
    async (values, pressed) => {
      if (!senders[0].hidden) {
        await work(values, pressed === "other");
        isSent = true;
        dialog.close();
      }
    });
  const dialog = openDialog(title, element, wide ? "wide" : "");
  return {
    hinder(reason) {
      senders.forEach((sender) => (sender.hidden = reason !== ""));
      hindrance.show(reason, () => reason && notice("warn", reason));
    },
    unsent: new Promise((resolve) =>
      dialog.addEventListener("close", () => resolve(isSent ? undefined : valuesOf(element)))),
  };
}
