// Trying an action against the policy in force. Nothing is run or logged.
import { whoMay } from "../action/words.js";
import { post } from "../app/api.js";
import { fill, h } from "../lib/dom.js";
import { field, form, input, parseArguments, select, submit, textarea } from "../parts/controls.js";
import { card, chips, notice } from "../parts/layout.js";

const EXAMPLES = new Map(Object.entries({
  shell: { command: "git status" },
  execute_python: { code: "print(1)" },
  read_file: { path: "README.md" },
  list_files: { path: "." },
  search_files: { pattern: "TODO" },
  write_file: { path: "notes.txt", content: "" },
  edit_file: { path: "notes.txt", old: "before", new: "after" },
  http_request: { url: "https://example.com/" },
}).map(([tool, args]) => [tool, JSON.stringify(args, null, 2)]));

/** @param {Decision & {status: string, needs: Need[], grant: string | null}} answer */
function verdict({ status, reason, rules, needs, grant }) {
  const isHeld = status === "pending";
  const isDenied = status === "denied";
  return notice(isHeld ? "warn" : isDenied ? "bad" : "good",
    h("b", {}, isHeld ? "Held for approval" : isDenied ? "Denied" : grant ? "Allowed by a standing grant" : "Allowed"),
    h("p", "prose", reason),
    isHeld && needs.map((need) => h("p", {}, `Needs ${need.quorum} from ${whoMay(need)}.`)),
    rules.length > 0 && chips(rules));
}

/** @param {string[]} agents */
export function trialCard(agents) {
  if (agents.length === 0) {
    return card("Try an action", h("p", "muted", "There is no agent to try it as yet."));
  }
  const outcome = h("div", { class: "region", role: "status" });
  const args = textarea("args", EXAMPLES.get("shell"), { class: "mono", spellcheck: "false" });
  const tool = input("tool", { value: "shell", required: true, list: "tools" });
  tool.addEventListener("input", () => {
    if ([...EXAMPLES.values()].includes(args.value)) {
      args.value = EXAMPLES.get(tool.value) ?? args.value;
    }
  });
  return card("Try an action", form([
    h("div", "fields", field("Agent", select("agent", agents.map((name) => [name]))), field("Tool", tool)),
    h("datalist", { id: "tools" }, [...EXAMPLES.keys()].map((value) => h("option", { value }))),
    field("Arguments", args, "As JSON. Nothing is run."),
  ], submit("Try it"), async (values) => {
    fill(outcome);
    fill(outcome, verdict(await post("/v1/explain", { ...values, args: parseArguments(values.args) })));
  }), outcome);
}
