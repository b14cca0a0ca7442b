// Agents, people, groups, grants, drafts and deliveries, and the switch that stops everything.
import { commentField } from "../action/dialogs.js";
import { grantsTab } from "../action/grants.js";
import { get } from "../app/api.js";
import { keepCurrent } from "../app/live.js";
import { h, region } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { pageHead } from "../parts/layout.js";
import { changer } from "../parts/managing.js";
import { agentsTab } from "./agents.js";
import { deliveriesTab } from "./deliveries.js";
import { draftsTab } from "./drafts.js";
import { groupsTab, peopleTab } from "./people.js";

/** @import { Change } from "../parts/managing.js" */
/** @typedef {(replies: any, change: Change, frozen: string[]) => Child} Build Takes the replies merged. */

/**
 * Deliveries, drafts and the uses of grants have no events of their own, so they follow the heartbeat.
 * @type {{name: string, paths: string[], build: Build, polls?: true}[]}
 */
const TABS = [
  { name: "agents", paths: ["/v1/agents"], build: agentsTab },
  { name: "people", paths: ["/v1/users"], build: peopleTab },
  { name: "groups", paths: ["/v1/groups"], build: groupsTab },
  { name: "grants", paths: ["/v1/grants"], build: grantsTab, polls: true },
  { name: "drafts", paths: ["/v1/drafts"], build: draftsTab, polls: true },
  { name: "deliveries", paths: ["/v1/channels", "/v1/deliveries"], build: deliveriesTab, polls: true },
];

/** @param {boolean} isFrozen @param {Change} change */
function freezeButton(isFrozen, change) {
  if (isFrozen) {
    return button("Thaw all agents", () => change("/v1/thaw"), "primary");
  }
  const title = "Freeze all agents";
  return button([icon("pause"), title], () => {
    const fields = [h("p", {}, "Runs in progress are stopped, and nothing starts until you thaw."), commentField()];
    ask({ title, verb: "Freeze", style: "danger", fields },
      ({ comment }) => change("/v1/freeze", { comment: comment || undefined }));
  }, "wary");
}

/** @param {Visit} visit */
export async function adminPage({ query, signal }) {
  const tab = TABS.find(({ name }) => name === query.get("tab")) ?? TABS[0];
  const [freeze, body] = [region(), region()];
  const change = changer(() => refresh());
  /** @param {LiveEvent} event */
  const matters = ({ name }) => name === "online" ? tab.polls : /^(agent|user|freeze|grant|policy)\./.test(name);
  const refresh = await keepCurrent(signal, matters, async () => {
    const [frozen, ...replies] = await Promise.all(["/v1/freeze", ...tab.paths].map((path) => get(path)));
    freeze.show(frozen.all, () => freezeButton(frozen.all, change));
    body.show([replies, frozen], () => tab.build(Object.assign({}, ...replies), change, frozen.agents));
  });
  return [
    pageHead("Admin", "Who may ask, and who may decide.", freeze.element),
    h("nav", { class: "tabs", "aria-label": "Admin" }, TABS.map(({ name }) =>
      h("a", { href: `/admin?tab=${name}`, "aria-current": name === tab.name && "page" }, capital(name)))),
    body.element,
  ];
}
