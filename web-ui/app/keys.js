// Keyboard shortcuts. None of them decides anything by itself.
import { h } from "../lib/dom.js";
import { openDialog } from "../parts/dialog.js";

const HELP = [
  ["j", "Next in the list"], ["k", "Previous in the list"], ["Enter", "Open"], ["x", "Select"],
  ["v", "Review the selected"], ["i", "Go to the inbox"], ["a", "Approve…"], ["r", "Reject…"],
  ["e", "Edit…"], ["n", "Next to decide"], ["Ctrl Enter", "Confirm"], ["?", "This list"],
  ["]", "Next file"], ["[", "Previous file"], ["s", "Mark seen, and go on"], ["/", "Filter the files"],
  ["u", "Unified or side by side"], ["c", "Note on this line"],
];

export function showKeys() {
  openDialog("Keyboard shortcuts",
    h("ul", "keys", HELP.map(([key, meaning]) => h("li", {}, meaning, h("kbd", {}, key)))));
}

/**
 * @param {AbortSignal} signal
 * @param {Record<string, () => unknown>} keys
 * @param {Element} [scope] While a dialog is open, the keys work only if this is within it.
 */
export function bindKeys(signal, keys, scope) {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element &&
      event.target.matches("textarea, select, input:not([type=checkbox])");
    const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
    if (Object.hasOwn(keys, event.key) && !(isTyping || event.ctrlKey || event.metaKey || event.altKey) &&
        (!dialog || dialog.contains(scope ?? null))) {
      event.preventDefault();
      keys[event.key]();
    }
  }, { signal });
}
