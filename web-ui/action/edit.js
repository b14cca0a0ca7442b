// An action that an approver edited, beside what it replaced.
import { h } from "../lib/dom.js";
import { comparison } from "../parts/diff.js";
import { panel } from "../parts/layout.js";
import { mainArgument } from "./request.js";

/** @param {unknown} value */
const asJson = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** @param {string} tool @param {Record<string, any>} before @param {Record<string, any>} after */
function differences(tool, before, after) {
  const [old, now] = [mainArgument({ tool, args: before }), mainArgument({ tool, args: after })];
  if (!old || !now) {
    return comparison(asJson(before), asJson(after), "arguments.json");
  }
  const name = now.others.path ?? { shell: "command.sh", python: "code.py" }[now.language] ?? "";
  const end = old.text.endsWith("\n") || now.text.endsWith("\n") ? "" : "\n";
  return [
    old.text !== now.text && comparison(old.text + end, now.text + end, name),
    asJson(old.others) !== asJson(now.others) &&
      [h("h3", "block-label", "Other arguments"), comparison(asJson(old.others), asJson(now.others), "arguments.json")],
  ];
}

/** The editor's comment, and what they changed. @param {Action} action */
export function editDetails({ tool, args, original, edited_by: editor }) {
  return [
    original?.comment && h("p", "file-note prose", h("b", {}, `${editor}: `), h("bdi", {}, original.comment)),
    original?.args && args ? differences(tool, original.args, args) :
      h("p", "file-note", "The arguments have been erased from the log."),
  ];
}

/** @param {Action} action */
export function editCard(action) {
  const label = action.original?.edited ? "Open the earlier edit" : "Open the original";
  return action.supersedes && panel(`What ${action.edited_by} changed`,
    h("a", { href: `/actions/${action.supersedes}`, class: "aside-link" }, label), editDetails(action));
}
