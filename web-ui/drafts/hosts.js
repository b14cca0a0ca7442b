// The hosts that a draft's code has reached, and those that it was refused.
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { chips } from "../parts/layout.js";

/** @param {DraftHosts} recorded @param {DraftHosts | undefined} recent @param {number} most Named before a fold. */
export function hostLines(recorded, recent, most) {
  /** @param {"contacted" | "refused"} list @param {string} title @param {string} tone */
  function line(list, title, tone) {
    const names = [...new Set([...recorded[list], ...recent?.[list] ?? []])].sort();
    const rest = names.slice(most);
    return names.length > 0 && h("div", {}, h("b", tone, `${title} `), chips(names.slice(0, most)),
      rest.length > 0 && h("details", {}, h("summary", {}, `and ${number(rest.length)} more`), chips(rest)));
  }
  const lines = [line("contacted", "Reached", ""), line("refused", "Was refused", "bad")];
  return [
    lines,
    recorded.incomplete ? h("p", "warn", "There were more hosts than these, or some have been erased.") :
      !lines.some(Boolean) && h("p", "muted", "It reached no host."),
  ];
}
