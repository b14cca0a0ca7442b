// What statuses and tools are called, and how they look.
import { h } from "../lib/dom.js";
import { capital, plural } from "../lib/format.js";
import { icon } from "../parts/icons.js";
import { badge } from "../parts/layout.js";

/** No agent can have the operator's name, so none can pass a call off as this. @param {ActionBase} action */
export const changesPolicy = ({ agent, tool }) => agent === "operator" && tool === "assent:change_policy";

/** @param {{tool: string}} action */
export const isPlan = ({ tool }) => tool === "assent:plan";

/** A caller's own tool of that name is none. @param {ActionBase} action */
export const isSubmission = ({ tool, enforcement }) => tool === "submit_draft" && enforcement === "sandbox";

/** Code opens it, and nothing on it is decided. @param {Action} action */
export const isConnection = ({ parent, args }) => Boolean(parent) && args?.method === "CONNECT";

/** @param {Action} action @returns {GitItem[]} */
export const gitItems = ({ refs = [], commits = [], staged = [] }) => [...refs, ...commits, ...staged];

/** To files, or to git. @param {Action} action */
export const hasChanges = (action) => (action.change_totals?.files ?? 0) + gitItems(action).length > 0;

/** @type {Record<string, import("../parts/layout.js").Tone>} */
export const STATUS_TONES = {
  pending: "warn", approved: "info", running: "info", succeeded: "good", authorized: "good", failed: "bad",
  denied: "bad", rejected: "bad", expired: "neutral", cancelled: "neutral", stale: "neutral", unknown: "warn",
};

/** @param {string} status */
export const statusBadge = (status) => badge(STATUS_TONES[status] ?? "neutral", capital(status));

/** For a count or a filter, where `succeeded` takes in the requests that got an HTTP error. @param {string} status */
export const statusOfMany = (status) =>
  status === "succeeded" ? "Done" : status === "approved" ? "Waiting to start" : capital(status);

/** @typedef {{status: string, http_status?: number}} Outcome */

/** A reply's status says more than that a reply came. @param {Outcome} action */
export const outcomeWord = ({ status, http_status: reply }) =>
  status === "succeeded" && reply ? `HTTP ${reply}` : status;

/** @param {Outcome} action */
export function outcomeBadge(action) {
  const isError = action.status === "succeeded" && (action.http_status ?? 0) >= 400;
  return badge(isError ? "bad" : STATUS_TONES[action.status] ?? "neutral", capital(outcomeWord(action)));
}

/** @param {ActionBase} action */
export function outsideBadge(action) {
  if (action.parent) {
    return badge("warn", "Leaves the sandbox");
  }
  return action.enforcement !== "sandbox" && !changesPolicy(action) && !isPlan(action) &&
    badge("warn", "Outside the sandbox");
}

/** @type {Map<string, [import("../parts/icons.js").IconName, string]>} */
const TOOLS = new Map([
  ["shell", ["terminal", "run a command"]],
  ["execute_python", ["code", "run Python"]],
  ["read_file", ["file", "read a file"]],
  ["list_files", ["folder", "list a folder"]],
  ["search_files", ["folder", "search files"]],
  ["write_file", ["edit", "write a file"]],
  ["edit_file", ["edit", "edit a file"]],
  ["http_request", ["globe", "send a request"]],
  ["show_draft", ["diff", "see its draft"]],
  ["submit_draft", ["diff", "apply its draft"]],
  ["update_draft", ["repeat", "update its draft"]],
  ["discard_draft", ["close", "discard its draft"]],
  ["assent:plan", ["plan", "run a plan"]],
]);

/** Such a call is held with its diff, before anything runs. @param {string} tool */
export const writesOneFile = (tool) => tool === "write_file" || tool === "edit_file";

/** @param {ActionBase} action */
export function toolIcon(action) {
  return h("span", "tool-icon", icon(changesPolicy(action) ? "policy" : TOOLS.get(action.tool)?.[0] ?? "tool"));
}

/** @param {Action} action */
export function headline(action) {
  const { agent, tool, gate, status } = action;
  if (changesPolicy(action)) {
    return "A change of policy";
  }
  const asks = status === "pending" ? "asks" : "asked";
  if (action.parent) {
    const deed = isConnection(action) ? "open a connection" : action.args?.refs?.length ? "push" : "send a request";
    return `${agent}’s code ${asks} to ${deed}`;
  }
  const isAboutOutput = !hasChanges(action) && action.withheld;
  const isAboutGit = !action.change_totals?.files && hasChanges(action);
  const afterRun = isAboutOutput ? "see a run’s output" : isAboutGit ? "change a git repository" : "change files";
  const hasRun = gate === "changes" && !writesOneFile(tool) && !isSubmission(action);
  const wish = hasRun ? afterRun : TOOLS.get(tool)?.[1] ?? `call ${tool}`;
  return `${agent} ${asks} to ${wish}`;
}

/** @type {Record<string, string>} */
const WAYS = { api: "through the API", dashboard: "in the dashboard", chat: "in chat", passkey: "with a passkey" };

/** @param {string[]} ways Of voting, as the policy's `via` names them. */
export const wayWords = (ways) => ways.map((way) => WAYS[way] ?? way).join(" or ");

/** @param {Need} need */
export const whoMay = ({ groups }) => groups.length > 0 ? groups.join(" or ") : "any approver";

/** @param {GrantOffer} grant */
export function grantWords({ for: span, uses, match }) {
  const conditions = Object.entries(match ?? {}).map(([key, value]) =>
    `${key.replace("_", " ")} ${[value].flat().map((each) => JSON.stringify(each)).join(" or ")}`);
  const scope = match ? conditions.join(" and ") : "the same arguments";
  return `${scope} for ${span}${uses ? `, up to ${plural(uses, "time")}` : ""}`;
}

/** One dot for each approval that is needed. @param {number} given @param {number} needed */
export function dots(given, needed) {
  return h("span", { class: "dots", "aria-hidden": "true" },
    Array.from({ length: Math.min(needed, 7) }, (_, at) => h("i", at < given ? "given" : "")));
}
