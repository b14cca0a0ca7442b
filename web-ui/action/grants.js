// Standing grants that are in force, and those that are suspended.
import { route } from "../app/api.js";
import { timeLeft } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { plural, sentence } from "../lib/format.js";
import { empty, panel, table } from "../parts/layout.js";
import { rowButton } from "../parts/managing.js";
import { toast } from "../parts/toast.js";

/** @import { Change } from "../parts/managing.js" */

/** @param {Grant[]} grants @param {Change} change */
function grantsTable(grants, change) {
  return table(["Agent", "Covers", "Given by", "Ends", ""], grants.map((grant) => [
    h("b", {}, grant.agent),
    h("div", {},
      h("a", { href: `/actions/${grant.action}`, class: "mono" },
        `${grant.tool} ${JSON.stringify(grant.match ?? grant.args)}`),
      grant.scripts.length > 0 && h("p", {}, h("small", {}, `Ends with a change to ${grant.scripts.join(", ")}`)),
      grant.reason && h("p", {}, h("small", {}, sentence(grant.reason)))),
    grant.granted_by.join(", "),
    h("span", {}, timeLeft(grant.expires_at), grant.uses_left !== null && `, or ${plural(grant.uses_left, "use")}`),
    h("div", "buttons", rowButton("Revoke", grant.agent,
      () => change(route`/v1/grants/${grant.id}/revoke`).then(() => toast("Grant revoked.")))),
  ]));
}

/** @param {{grants: Grant[], suspended: Grant[]}} reply @param {Change} change */
export function grantsTab({ grants, suspended }, change) {
  return [
    panel(plural(grants.length, "standing grant"), null, grants.length > 0 ? grantsTable(grants, change) :
      empty("repeat", "No standing grants", "An approver can allow an action to repeat for a while.")),
    suspended.length > 0 && panel(plural(suspended.length, "suspended grant"),
      h("small", {}, "These cover nothing, unless the cause is undone."), grantsTable(suspended, change)),
  ];
}
