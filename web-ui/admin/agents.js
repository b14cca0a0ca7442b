// Agents: adding them, their profiles, and what holds them back.
import { address, get, route } from "../app/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { button, field, input, select } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { badge, chips, empty, panel, table } from "../parts/layout.js";
import { rowButton } from "../parts/managing.js";
import { accessButtons, showToken } from "./access.js";
import { askToEdit } from "./edit.js";
import { freezeOneButton, freezeState } from "./freeze.js";

/** @import { Change } from "../parts/managing.js" */

/** @returns {Promise<string[]>} */
const loadProfiles = async () => (await get("/v1/names")).profiles;

/** @param {string[]} profiles @param {string} chosen @param {string} hint */
function profileField(profiles, chosen, hint = "An entry under agents in the policy wins over this.") {
  const lost = chosen && !profiles.includes(chosen) ? [[chosen, `${chosen} (not in the policy)`]] : [];
  return field("Profile", select("profile", [["", "None"], ...lost, ...profiles.map((name) => [name])], chosen), hint);
}

/** @param {Change} change */
async function add(change) {
  const profiles = await loadProfiles();
  const fields = [field("Name", input("name", { required: true })), profileField(profiles, profiles[0] ?? "")];
  ask({ title: "Add an agent", verb: "Add", fields }, async ({ name, profile }) =>
    showToken(name.trim(), await change("/v1/agents", { name: name.trim(), profile: profile || undefined })));
}

/** @param {Agent} agent */
const isSetByPolicy = (agent) => agent.profile !== agent.stored_profile;

/** @param {Agent} agent @param {Change} change */
async function edit(agent, change) {
  const profiles = await loadProfiles();
  const hint = isSetByPolicy(agent) ? `The policy gives it ${agent.profile}, which wins over this.` : undefined;
  askToEdit(agent, {
    kind: "agents",
    valuesOf: ({ stored_profile: profile }) => ({ profile: profile ?? "" }),
    fields: ({ profile }) => profileField(profiles, profile, hint),
    bodyOf: (values) => values,
  }, change);
}

/** @param {Agent} agent */
function profileOf(agent) {
  const note = agent.profile_defined ? isSetByPolicy(agent) && "set by the policy" : "not in the policy";
  return agent.profile ? h("span", "inline", chips([agent.profile]), note && h("small", {}, note)) : "None";
}

/** @param {Agent} agent @param {Frozen} frozen */
function stateOf({ name, disabled, profile_defined: hasProfile }, frozen) {
  const freeze = freezeState(name, frozen);
  const hindrances = [
    disabled && badge("neutral", "Disabled"),
    freeze && badge("info", freeze),
    !hasProfile && badge("warn", "Denied everything"),
  ].filter(Boolean);
  return h("span", "inline", hindrances.length > 0 ? hindrances : badge("good", "Active"));
}

/** @param {{agents: Agent[], frozen: Frozen}} reply @param {Change} change */
export function agentsTab({ agents, frozen }, change) {
  return panel(plural(agents.length, "agent"), button([icon("plus"), "Add an agent"], () => add(change), "small"),
    agents.length === 0 ? empty("terminal", "No agents yet", "Each agent gets a token and a profile.") :
      table(["Name", "Profile", "Owner", "State", ""], agents.map((agent) => [
        h("a", { href: address("/activity", { agent: agent.name }), class: "name" }, agent.name),
        profileOf(agent),
        agent.owner,
        stateOf(agent, frozen),
        h("div", "buttons",
          rowButton("Edit", agent.name, () => edit(agent, change)),
          freezeOneButton(agent.name, frozen, change),
          accessButtons(route`/v1/agents/${agent.name}`, agent, change)),
      ])));
}
