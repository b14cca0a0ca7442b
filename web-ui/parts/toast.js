// A short message that says how something went.
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { icon } from "./icons.js";

/** @param {unknown} error */
export const messageOf = (error) => sentence(error instanceof Error ? error.message : String(error));

/** @param {string} text @param {boolean} isFailure */
export function toast(text, isFailure = false) {
  const element = h("div", "toast", icon(isFailure ? "alert" : "check"), h("span", {}, text));
  document.getElementById("toasts")?.replaceChildren(element);
  setTimeout(() => element.remove(), isFailure ? 10_000 : 3500);
}

/** @param {unknown} error */
export const toastFailure = (error) => toast(messageOf(error), true);
