// Freezing and thawing. The freeze of all agents and an agent's own are separate, and either one holds it.
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { commentField } from "../parts/comment.js";
import { button } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { rowButton } from "../parts/managing.js";

/** @import { Change } from "../parts/managing.js" */

/** @param {{title: string, verb: string, consequence: string, agent?: string}} question @param {Change} change */
function askToFreeze({ title, verb, consequence, agent }, change) {
  const fields = [h("p", {}, consequence), commentField("Everybody who signs in sees this.")];
  ask({ title, verb, style: "danger", fields },
    ({ comment }) => change("/v1/freeze", { agent, comment: comment || undefined }));
}

/** @param {Frozen} frozen @param {Change} change */
export function freezeAllButton({ all, agents }, change) {
  if (all) {
    const spared = agents.length === 1 ? agents[0] : plural(agents.length, "agent");
    const label = agents.length === 0 ? "Thaw all agents" : `Thaw all but ${spared}`;
    return button(label, () => change("/v1/thaw"), "primary");
  }
  const title = "Freeze all agents";
  const consequence = "Runs in progress are stopped, and nothing starts until you thaw.";
  return button([icon("pause"), title], () => askToFreeze({ title, verb: "Freeze", consequence }, change), "wary");
}

/** @param {string} agent @param {Frozen} frozen @param {Change} change */
export function freezeOneButton(agent, { all, agents }, change) {
  if (agents.includes(agent)) {
    return rowButton(all ? "Thaw with the rest" : "Thaw", agent, () => change("/v1/thaw", { agent }));
  }
  const [verb, consequence] = all ? ["Keep frozen", "It stays frozen when the others are thawed."] :
    ["Freeze", "Its runs in progress are stopped, and nothing new starts until it is thawed."];
  return rowButton(verb, agent, () => askToFreeze({ title: `${verb}: ${agent}`, verb, consequence, agent }, change));
}

/** In words; or "" if it is not frozen. @param {string} agent @param {Frozen} frozen */
export function freezeState(agent, { all, agents }) {
  if (agents.includes(agent)) {
    return all ? "Frozen, and stays so" : "Frozen";
  }
  return all ? "Frozen with all" : "";
}
