// Agents: adding them, their profiles, and freezing one.
import { address, get, route } from "../app/api.js";
import { h } from "../lib/dom.js";
import { capital, plural, sentence } from "../lib/format.js";
import { button, field, input, select } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { badge, chips, empty, panel, table } from "../parts/layout.js";
import { accessButtons, carefulButton, rowButton, showToken } from "../parts/managing.js";
import { toast } from "../parts/toast.js";

/** @import { Change } from "../parts/managing.js" */

/** @param {string | null} chosen */
async function profileField(chosen) {
  /** @type {Names} */
  const { profiles } = await get("/v1/names");
  return field("Profile", select("profile", [["", "None"], ...profiles.map((name) => [name])], chosen ?? profiles[0]),
    "An entry under agents in the policy wins over this.");
}

/** @param {Change} change */
async function add(change) {
  const fields = [field("Name", input("name", { required: true })), await profileField(null)];
  ask({ title: "Add an agent", verb: "Add", fields },
    async ({ name, profile }) => showToken(name, await change("/v1/agents", { name, profile: profile || undefined })));
}

/** @param {Agent} agent @param {Change} change */
async function edit({ name, profile }, change) {
  ask({ title: `Edit ${name}`, verb: "Save", fields: await profileField(profile ?? "") }, async (values) => {
    const { warning } = await change(route`/v1/agents/${name}`, values);
    toast(warning ? sentence(warning) : "Saved.", Boolean(warning));
  });
}

/** @param {Agent} agent @param {boolean} isFrozenAlone @param {Change} change */
function buttons(agent, isFrozenAlone, change) {
  const { name } = agent;
  const path = route`/v1/agents/${name}`;
  return h("div", "buttons",
    rowButton("Edit", name, () => edit(agent, change)),
    isFrozenAlone ? rowButton("Thaw", name, () => change("/v1/thaw", { agent: name })) :
      carefulButton("Freeze", name, "Its runs in progress are stopped, and nothing new starts until it is thawed.",
        () => change("/v1/freeze", { agent: name })),
    accessButtons(path, agent, change));
}

/** @param {{agents: Agent[]}} reply @param {Change} change @param {string[]} frozen */
export function agentsTab({ agents }, change, frozen) {
  return panel(plural(agents.length, "agent"), button([icon("plus"), "Add an agent"], () => add(change), "small"),
    agents.length === 0 ? empty("terminal", "No agents yet", "Each agent gets a token and a profile.") :
      table(["Name", "Profile", "Owner", "State", ""], agents.map((agent) => [
        h("a", { href: address("/activity", { agent: agent.name }), class: "name" }, agent.name),
        agent.profile ? chips([agent.profile]) : badge("warn", "None: denied everything"),
        agent.owner,
        badge(agent.disabled ? "neutral" : agent.state === "frozen" ? "info" : "good", capital(agent.state)),
        buttons(agent, frozen.includes(agent.name), change),
      ])));
}
