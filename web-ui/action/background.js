// What an action's arguments do not tell: findings, where its data came from, and earlier calls.
import { h } from "../lib/dom.js";
import { capital, plural, size } from "../lib/format.js";
import { codeBlock } from "../parts/code.js";
import { notice, panel } from "../parts/layout.js";
import { statusBadge } from "./words.js";

/** @param {Action} action */
export function backgroundNotices({ verifiers = [], untrusted, withheld, status, plan, step, covered, timeline }) {
  const asksAgain = timeline.some((record) => record.status === "pending");
  return [
    verifiers.map(({ name, verdict, finding }) => (verdict !== "pass" || finding) &&
      notice(verdict === "pass" ? "good" : verdict === "ask" ? "warn" : "bad",
        h("b", {}, `Verifier ${name}: ${capital(verdict)}. `), h("bdi", "prose", finding))),
    withheld && notice("warn", h("b", {}, "Its output is withheld from the agent. "),
      status === "pending" && "Approval releases it, and applies any changes."),
    untrusted && notice("warn", h("b", {}, "Holds untrusted data. "),
      "Part of its arguments came from the network or an upstream server."),
    plan && notice("info", `Step ${step} of `, h("a", { href: `/actions/${plan}` }, "a plan"),
      !covered ? "." : `, whose approval covers ${asksAgain ? "running it, but not its changes" : "it"}.`),
  ];
}

/** @param {EarlierCall} call */
function earlierCall({ id, status, ran, args }) {
  const upload = args?.upload;
  return [
    h("h3", "block-label inline", h("a", { href: `/actions/${id}` }, ran ? "Ran" : "Has not run"), statusBadge(status)),
    upload ? h("p", "file-note", h("code", {}, upload.variable), ` = an upload of ${size(upload.bytes)}`) :
      codeBlock(args?.code ?? "# Erased from the log.", "python"),
  ];
}

/** @param {Action} action */
export function earlierCallsCard({ earlier_calls: calls = [], earlier_calls_cut: isCut, interpreter }) {
  return calls.length > 0 && panel(`${plural(calls.length, "earlier call")} to ${interpreter}`,
    h("small", {}, "They can change what this code does"),
    isCut && h("p", "file-note", h("a", { href: `/actions/${calls[0].id}` }, "There are still earlier calls")),
    calls.map(earlierCall));
}
