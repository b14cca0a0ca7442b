// Agents, people, groups, grants and deliveries, and the switch that stops everything.
import { grantsTab } from "../action/grants.js";
import { get } from "../app/api.js";
import { keepCurrent } from "../app/live.js";
import { h, region } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { pageHead } from "../parts/layout.js";
import { changer } from "../parts/managing.js";
import { agentsTab } from "./agents.js";
import { deliveriesTab } from "./deliveries.js";
import { freezeAllButton } from "./freeze.js";
import { groupsTab, peopleTab } from "./people.js";

/** @import { Change } from "../parts/managing.js" */
/** @typedef {(replies: any, change: Change) => Child} Build Takes the replies merged, and `frozen`. */

/**
 * Deliveries and the uses of grants have no events of their own, so they follow the heartbeat.
 * @type {{name: string, paths: string[], build: Build, polls?: true}[]}
 */
const TABS = [
  { name: "agents", paths: ["/v1/agents"], build: agentsTab },
  { name: "people", paths: ["/v1/users", "/v1/session/options"], build: peopleTab },
  { name: "groups", paths: ["/v1/groups"], build: groupsTab },
  { name: "grants", paths: ["/v1/grants"], build: grantsTab, polls: true },
  { name: "deliveries", paths: ["/v1/channels", "/v1/deliveries"], build: deliveriesTab, polls: true },
];

/** @param {Visit} visit */
export async function adminPage({ query, signal }) {
  const tab = TABS.find(({ name }) => name === query.get("tab")) ?? TABS[0];
  const [freeze, body] = [region(), region()];
  const change = changer(() => refresh());
  /** @param {LiveEvent} event */
  const matters = ({ name }) => name === "online" ? tab.polls : /^(agent|user|freeze|grant|policy)\./.test(name);
  const refresh = await keepCurrent(signal, matters, async () => {
    const [frozen, ...replies] = await Promise.all(["/v1/freeze", ...tab.paths].map((path) => get(path)));
    freeze.show(frozen, () => freezeAllButton(frozen, change));
    body.show([replies, frozen], () => tab.build(Object.assign({ frozen }, ...replies), change));
  });
  return [
    pageHead("Admin", "Who may ask, and who may decide.", freeze.element),
    h("nav", { class: "tabs", "aria-label": "Admin" }, TABS.map(({ name }) =>
      h("a", { href: `/admin?tab=${name}`, "aria-current": name === tab.name && "page" }, capital(name)))),
    body.element,
  ];
}
