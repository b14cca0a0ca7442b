// What an action can touch, as the gateway fixed it when the action arrived.
import { h } from "../lib/dom.js";
import { icon } from "../parts/icons.js";
import { card, chips } from "../parts/layout.js";
import { changesPolicy, isPlan, isSubmission, writesOneFile } from "./words.js";

/**
 * @param {import("../parts/icons.js").IconName} name
 * @param {string} tone
 * @param {string} title
 * @param {Child[]} details
 */
function line(name, tone, title, ...details) {
  return h("li", {}, h("span", `reach-icon ${tone}`, icon(name)),
    h("div", {}, h("b", {}, title), details.map((detail) => detail && h("small", {}, detail))));
}

/** @param {Action} action */
function place(action) {
  const { enforcement, tool, agent, gate } = action;
  if (changesPolicy(action)) {
    return line("policy", "warn", "Every agent’s permissions");
  }
  if (isPlan(action)) {
    const outside = Object.entries(action.context?.steps ?? {}).filter(([, { workspace }]) => !workspace);
    return outside.length === 0 ? line("box", "good", "Its known steps run in the sandbox") :
      line("alert", "warn", "Some steps run outside the sandbox", chips(outside.map(([id]) => id)));
  }
  if (enforcement === "caller") {
    return line("alert", "bad", "Runs outside the sandbox",
      `${agent} runs this itself. Assent cannot limit or see what it does.`);
  }
  if (enforcement === "gateway") {
    return line("alert", "warn", "Runs outside the sandbox", "The gateway makes this call for the agent.");
  }
  if (isSubmission(action)) {
    return line("box", "good", "Work done in a private draft", "Approval applies exactly the changes shown.");
  }
  return gate === "changes" && !writesOneFile(tool) ?
    line("box", "good", "Already ran in the sandbox", "On a throwaway copy. Approval applies exactly these changes.") :
    line("box", "good", "Runs in the sandbox");
}

/** @param {Context} context */
function network({ network: hosts }) {
  if (Array.isArray(hosts)) {
    return line("globe", "warn", "Network: only these hosts", chips(hosts));
  }
  return hosts === "any" ? line("globe", "bad", "The whole public internet") :
    hosts && line("globe", "good", "No network");
}

/** @param {Context} context @param {Action} action */
function files({ workspace, draft, writes, mounts, hide, files: pinned = {} }, action) {
  const { agent } = action;
  const title = isSubmission(action) ? `The real workspace, from draft ${draft?.name}` :
    draft ? `In its draft ${draft.name}` :
      { direct: "Writes files without review", staged: "File changes are staged first" }[writes ?? ""];
  return workspace && line("folder", writes === "direct" ? "warn" : "good", title ?? "Files are read-only",
    h("code", { title: workspace }, workspace.endsWith(`/workspaces/${agent}`) ? `…/workspaces/${agent}` : workspace),
    mounts && ["Also reads ", chips(Object.values(mounts))],
    hide && ["Cannot see ", chips(hide)],
    Object.keys(pinned).length > 0 && ["Pinned to their present content: ", chips(Object.keys(pinned))]);
}

/** A plan reaches as far as any of its steps. @param {Context} context @returns {Context} */
function widest({ steps, ...own }) {
  const all = Object.values(steps ?? {});
  const secrets = [...new Set(all.flatMap((step) => step.secrets ?? []))];
  const writing = all.filter(({ writes }) => writes && writes !== "none");
  return Object.assign({}, ...all, ...writing, own, secrets.length > 0 && { secrets });
}

/** @param {Action} action */
export function reachCard(action) {
  const context = widest(action.context ?? {});
  return card("What it can touch", h("ul", "reach", place(action), network(context), files(context, action),
    context.secrets ? line("key", "warn", "Sent with secrets", chips(context.secrets)) :
      context.network && line("key", "good", "No secrets added")));
}
