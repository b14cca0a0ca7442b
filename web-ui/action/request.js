// What the agent asks for: every argument, whole.
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { languageOf } from "../lib/highlight.js";
import { fileText } from "../lib/invisible.js";
import { codeBlock, jsonBlock } from "../parts/code.js";
import { copyButton } from "../parts/controls.js";
import { diffBlock } from "../parts/diff.js";
import { chips, notice, panel, table } from "../parts/layout.js";
import { changesPolicy, isSubmission } from "./words.js";

/** The argument that is a tool's substance: its name, heading and language. */
const MAIN_ARGUMENTS = new Map([
  ["shell", ["command", "Command", "shell"]],
  ["execute_python", ["code", "Code", "python"]],
  ["write_file", ["content", "Content", ""]],
]);

/** @param {Pick<Action, "tool" | "args">} action */
export function mainArgument({ tool, args }) {
  const [name = "", title = "", language = ""] = MAIN_ARGUMENTS.get(tool) ?? [];
  if (!name || typeof args?.[name] !== "string" || (tool === "execute_python" && args.upload && !args.code)) {
    return null;
  }
  const { [name]: text, ...others } = args;
  const path = typeof others.path === "string" ? others.path : "";
  const shown = tool === "write_file" ? fileText(text) : String(text);
  return { name, title, text: String(text), shown, others, language: language || languageOf(path) };
}

/** @param {Record<string, any>} args */
function policyChange({ diff, replay, policy }) {
  /** @type {Record<string, string>[]} */
  const changes = replay?.changes ?? [];
  /** @type {string[]} */
  const warnings = replay?.warnings ?? [];
  return [
    warnings.map((warning) => notice("warn", warning)),
    panel("policy.yaml", null, diffBlock(diff ?? "", "policy.yaml"),
      h("details", {}, h("summary", "block-label", "The whole new policy"),
        typeof policy?.text === "string" ? codeBlock(fileText(policy.text), "yaml") : jsonBlock(policy ?? null))),
    replay && panel("Replayed over past actions",
      h("small", {}, `${replay.changed} of ${plural(replay.replayed, "action")} would be decided differently`),
      changes.length > 0 && table(["Action", "Agent", "Was", "Would be"], changes.map((change) => [
        h("a", { href: `/actions/${change.id}`, class: "mono" }, change.summary || change.tool),
        change.agent, change.was, h("b", { title: change.reason }, change.now),
      ]))),
  ];
}

/** @param {Action} action */
export function requestCard(action) {
  const { args, tool, change_totals: totals } = action;
  if (!args) {
    return panel("Arguments", null, h("p", "file-note", "They have been erased from the log."));
  }
  if (changesPolicy(action)) {
    return policyChange(args);
  }
  if (isSubmission(action)) {
    return h("figure", "claim",
      h("figcaption", {}, `${action.agent}’s summary, not verified`), h("blockquote", "prose", args.summary),
      args.paths && h("p", "muted", "Only these paths are submitted: ", chips(args.paths)));
  }
  const main = mainArgument(action);
  if (!main) {
    return panel("Arguments", h("code", "chip", tool), jsonBlock(args));
  }
  // A write whose diff is complete would say everything twice.
  const isInDiff = tool === "write_file" && totals?.whole && totals.added_lines + totals.removed_lines > 0;
  const block = codeBlock(main.shown, main.language);
  const lines = main.text.trimEnd().split("\n").length;
  return panel(main.title,
    h("span", "inline", lines > 1 && h("small", {}, plural(lines, "line")), copyButton(main.text, `the ${main.name}`)),
    isInDiff ? h("details", {}, h("summary", "file-note", "The whole new file"), block) : block,
    Object.keys(main.others).length > 0 && [h("h3", "block-label", "Other arguments"), jsonBlock(main.others)]);
}

/** The agent's own words, which nothing has checked. @param {Action} action */
export function claim({ agent, reason, on_behalf_of: person }) {
  return Boolean(reason || person) && h("figure", "claim",
    h("figcaption", {}, `${agent}’s claim, not verified`),
    reason && h("blockquote", "prose", reason),
    person && h("p", "prose muted", "On behalf of ", h("bdi", {}, person)));
}
