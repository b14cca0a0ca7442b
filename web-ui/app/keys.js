// Keyboard shortcuts. None of them decides anything by itself.
import { h } from "../lib/dom.js";
import { openDialog } from "../parts/dialog.js";

const HELP = [
  ["j", "Next in the list"], ["k", "Previous in the list"], ["Enter", "Open"], ["x", "Select"],
  ["v", "Review the selected"], ["i", "Go to the inbox"], ["a", "Approve…"], ["r", "Reject…"],
  ["e", "Edit…"], ["n", "Next to decide"], ["Ctrl Enter", "Confirm"], ["?", "This list"],
];

export function showKeys() {
  openDialog("Keyboard shortcuts",
    h("ul", "keys", HELP.map(([key, meaning]) => h("li", {}, meaning, h("kbd", {}, key)))));
}

/** @param {AbortSignal} signal @param {Record<string, () => unknown>} keys */
export function bindKeys(signal, keys) {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element &&
      event.target.matches("textarea, select, input:not([type=checkbox])");
    if (Object.hasOwn(keys, event.key) && !(isTyping || event.ctrlKey || event.metaKey || event.altKey) &&
        !document.querySelector("dialog[open]")) {
      event.preventDefault();
      keys[event.key]();
    }
  }, { signal });
}
