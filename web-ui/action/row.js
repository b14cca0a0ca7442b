// An action in a list.
import { ago, timeLeft } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { filesAndFolders, number, plural } from "../lib/format.js";
import { badge } from "../parts/layout.js";
import { votersLine } from "./voters.js";
import { changesPolicy, dots, isPlan, isSubmission, outcomeBadge, outsideBadge, toolIcon } from "./words.js";

/** One vote can count toward several needs, so this tells of the one furthest from met. @param {Summary} action */
function votesSoFar({ needs, progress = [], votes }) {
  const [given, needed] = progress.map(({ approvals }, at) => [approvals, needs[at].quorum])
    .sort((a, b) => (b[1] - b[0]) - (a[1] - a[0]))[0] ?? [0, 1];
  if (given >= needed) {
    return badge("warn", "To be released");
  }
  return h("span", { class: "inline", title: votes.map(({ user }) => user).join(", ") },
    dots(given, needed), `${given} of ${needed}`, h("span", "unseen", " approvals"));
}

/** @type {Record<string, string>} */
const RUNS_LATER = { ci: "CI", config: "tool settings", install: "install script" };

/** What an approver should know of its changes before opening it. @param {Summary} action */
function changesLine({ added_lines: added = 0, removed_lines: removed = 0, runs_later: later, run_failed: failed }) {
  const facts = [
    added + removed > 0 && h("span", {}, `+${number(added)} −${number(removed)} lines`),
    failed && h("b", {}, "the run failed"),
    later && h("b", "caution", "Runs later: ", Object.keys(later).map((why) => RUNS_LATER[why] ?? why).join(", ")),
  ].filter(Boolean);
  return facts.length > 0 && h("p", "unclipped", facts.map((fact, at) => [at > 0 && " · ", fact]));
}

/** @param {Summary} action @param {boolean} isInInbox @param {Child} lead */
export function actionRow(action, isInInbox, lead = null) {
  const { id, agent, tool, summary, reason, changed_files: files, expires_at: expires } = action;
  const lost = isSubmission(action) ? " not applied" : " dropped";
  const fate = action.applied === undefined ? "" : action.applied ? " applied" : lost;
  const { new_commits: commits, moved_refs: refs, staged_files: staged } = action;
  const counts = [
    files && filesAndFolders({ files, folders: action.changed_folders }),
    commits ? plural(commits, "commit") : refs && plural(refs, "ref"), staged && `${staged} staged`,
  ].filter(Boolean);
  // A narrow window must not cut off an amount.
  const isClipped = action.enforcement === "sandbox" && !isPlan(action);
  return h("li", { class: "row", "data-id": id }, lead, toolIcon(action),
    h("div", "row-text",
      h("a", { href: `/actions/${id}`, class: isClipped ? "mono" : "mono unclipped" },
        changesPolicy(action) ? "A change of policy" : summary || tool),
      h("p", {}, h("b", {}, agent), ` · ${tool}`, action.plan && " · step of a plan", action.parent && " · by its code",
        reason && [" · claims ", h("q", {}, h("bdi", {}, reason))]),
      action.made_by && h("p", {}, "Made by ", h("code", {}, action.made_by.summary || action.made_by.tool)),
      changesLine(action),
      !isInInbox && votersLine(action)),
    h("div", "row-facts",
      isInInbox && outsideBadge(action),
      counts.length > 0 && badge("info", counts.join(", ") + fate),
      isInInbox ? [votesSoFar(action), expires && timeLeft(expires)] :
        [outcomeBadge(action), ago(action.created_at)]));
}
