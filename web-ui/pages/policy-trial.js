// Trying an action against the policy in force. Nothing is run or logged.
import { whoMay } from "../action/words.js";
import { get, post } from "../app/api.js";
import { keepCurrent } from "../app/live.js";
import { fill, h, region } from "../lib/dom.js";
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

/** @param {AbortSignal} signal */
export async function trialCard(signal) {
  const [body, outcome] = [region(), region()];
  const agent = select("agent", []);
  const args = textarea("args", EXAMPLES.get("shell"), { class: "mono", spellcheck: "false" });
  const tool = input("tool", { value: "shell", required: true, list: "tools" });
  tool.addEventListener("input", () => {
    if ([...EXAMPLES.values()].includes(args.value)) {
      args.value = EXAMPLES.get(tool.value) ?? args.value;
    }
  });

  /** What was tried, for as long as the form still says so. @type {object | null} */
  let tried = null;
  let turn = 0;
  /** @param {object | null} question */
  async function ask(question) {
    const mine = ++turn;
    /** @type {Parameters<typeof verdict>[0] | null} */
    let answer = null;
    tried = question;
    try {
      answer = question && await post("/v1/explain", question);
    } finally {
      if (mine === turn) {
        outcome.show(answer, () => answer && verdict(answer));
      }
    }
  }
  const element = form([
    h("div", "fields", field("Agent", agent), field("Tool", tool)),
    h("datalist", { id: "tools" }, [...EXAMPLES.keys()].map((value) => h("option", { value }))),
    field("Arguments", args, "As JSON. Nothing is run."),
  ], submit("Try it"), (values) => ask({ ...values, args: parseArguments(values.args) }));
  element.addEventListener("input", () => ask(null));
  outcome.element.role = "status";

  // Besides the policy, an answer rests on people, freezes, grants and what the agent has spent.
  /** @param {LiveEvent} event */
  const matters = ({ type, action }) => action ? tried && action.agent === agent.value : type;
  await keepCurrent(signal, matters, async () => {
    /** @type {Names} */
    const { agents } = await get("/v1/names");
    if (agents.length !== agent.length) {
      const chosen = agent.value;
      fill(agent, agents.map((value) => h("option", { value, selected: value === chosen }, value)));
    }
    body.show(agents.length > 0, () =>
      agents.length > 0 ? [element, outcome.element] : h("p", "muted", "There is no agent to try it as yet."));
    await ask(tried).catch(() => {});
  });
  return card("Try an action", body.element);
}
