// What an action can touch, as the gateway fixed it when the action arrived.
import { h } from "../lib/dom.js";
import { icon } from "../parts/icons.js";
import { card, chips } from "../parts/layout.js";
import { changesPolicy, isConnection, isPlan, isSubmission, writesOneFile } from "./words.js";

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
  if (isConnection(action)) {
    return line("alert", "warn", "A way out of the sandbox", "The run’s code can send there all that it can read.");
  }
  if (action.parent) {
    return line("alert", "warn", "Leaves the sandbox", "The reply goes to the run’s code.");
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
function network({ network: hosts, other_hosts: others }) {
  if (Array.isArray(hosts) && others) {
    return line("globe", "warn", hosts.length > 0 ? "Network: these hosts" : "Network: no host is listed",
      hosts.length > 0 && chips(hosts), "A person is asked about any other.");
  }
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

/** @param {Context} context */
function secrets({ secrets: added, placeholders: usable, env_secrets: held, network: hosts }) {
  return [
    added && line("key", "warn", "Sent with secrets", chips(added)),
    usable && line("key", "warn", "Its requests can get secrets", chips(usable)),
    held && line("key", "warn", "Its code holds secrets", chips(Object.values(held))),
    !added && !usable && !held && hosts && line("key", "good", "No secrets added"),
  ];
}

/** A plan reaches as far as any of its steps. @param {Context} context @returns {Context} */
function widest({ steps, ...own }) {
  const all = Object.values(steps ?? {});
  const added = [...new Set(all.flatMap((step) => step.secrets ?? []))];
  const writing = all.filter(({ writes }) => writes && writes !== "none");
  return Object.assign({}, ...all, ...writing, own, added.length > 0 && { secrets: added });
}

/** @param {Action} action */
export function reachCard(action) {
  const context = widest(action.context ?? {});
  return card("What it can touch", h("ul", "reach",
    place(action), !action.parent && network(context), files(context, action),
    !isConnection(action) && secrets(context)));
}
