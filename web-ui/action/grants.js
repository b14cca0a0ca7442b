// Standing grants that are in force.
import { route } from "../app/api.js";
import { timeLeft } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { empty, panel, table } from "../parts/layout.js";
import { rowButton } from "../parts/managing.js";

/** @param {{grants: Grant[]}} reply @param {import("../parts/managing.js").Change} change */
export function grantsTab({ grants }, change) {
  return panel(plural(grants.length, "standing grant"), null,
    grants.length === 0 ?
      empty("repeat", "No standing grants", "An approver can allow an action to repeat for a while.") :
      table(["Agent", "Covers", "Given by", "Ends", ""], grants.map((grant) => [
        h("b", {}, grant.agent),
        h("div", {}, h("a", { href: `/actions/${grant.action}`, class: "mono" },
          `${grant.tool} ${JSON.stringify(grant.match ?? grant.args)}`),
        grant.scripts.length > 0 && h("p", {}, h("small", {}, `Ends with a change to ${grant.scripts.join(", ")}`))),
        grant.granted_by.join(", "),
        h("span", {}, timeLeft(grant.expires_at), grant.uses_left !== null && `, or ${plural(grant.uses_left, "use")}`),
        h("div", "buttons", rowButton("Revoke", grant.agent, () => change(route`/v1/grants/${grant.id}/revoke`))),
      ])));
}
