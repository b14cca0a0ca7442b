// People, their roles, and the groups that they are in.
import { post, route } from "../app/api.js";
import { h } from "../lib/dom.js";
import { capital, date, plural } from "../lib/format.js";
import { button, checkbox, field, input } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { avatar, badge, chips, empty, panel, table } from "../parts/layout.js";
import { accessButtons, rowButton, showSecret } from "../parts/managing.js";
import { toastFailure } from "../parts/toast.js";

/** @import { Change } from "../parts/managing.js" */

const ROLES = {
  approver: "Votes on actions.", auditor: "Exports the log.", admin: "Manages agents and people, and freezes.",
};

/** @param {{roles: string[], groups: string[], email?: string}} user */
function standingFields({ roles, groups, email = "" }) {
  return [
    Object.entries(ROLES).map(([role, meaning]) =>
      checkbox(role, [capital(role), h("small", {}, meaning)], roles.includes(role))),
    field("Groups", input("groups", { value: groups.join(", ") }), "Separated by commas."),
    field("E-mail", input("email", { value: email }), "They cannot approve what is asked on behalf of this address."),
  ];
}

/** @param {Record<string, string>} values */
function standingOf(values) {
  return {
    roles: Object.keys(ROLES).filter((role) => values[role]),
    groups: values.groups.split(",").map((group) => group.trim()).filter(Boolean),
    email: values.email.trim(),
  };
}

/** @param {string} name */
async function invite(name) {
  const { url, expires_at: expires } = await post(route`/v1/users/${name}/invite`);
  showSecret(`Sign-in link for ${name}`, url, `Send it to them privately. It works once, until ${date(expires)}.`);
}

/** @param {Change} change */
function add(change) {
  const fields =
    [field("Name", input("name", { required: true })), standingFields({ roles: ["approver"], groups: [] })];
  ask({ title: "Add a person", verb: "Add", fields }, async (values) => {
    await change("/v1/users", { name: values.name, ...standingOf(values) });
    await invite(values.name).catch(toastFailure);
  });
}

/** @param {User} user @param {Change} change */
function buttons(user, change) {
  const { name } = user;
  const path = route`/v1/users/${name}`;
  return h("div", "buttons",
    rowButton("Edit", name, () => ask({ title: `Edit ${name}`, verb: "Save", fields: standingFields(user) },
      (values) => change(path, standingOf(values)))),
    !user.disabled && rowButton("Invite", name, () => invite(name)),
    accessButtons(path, user, change));
}

/** @param {{users: User[]}} reply @param {Change} change */
export function peopleTab({ users }, change) {
  return panel(users.length === 1 ? "1 person" : `${users.length} people`,
    button([icon("plus"), "Add a person"], () => add(change), "small"),
    table(["Name", "Roles", "Groups", "State", ""], users.map((user) => [
      h("span", "inline", avatar(user.name), h("b", {}, user.name)),
      user.roles.join(", "),
      user.groups.length > 0 && chips(user.groups),
      user.disabled ? badge("neutral", "Disabled") : badge("good", "Active"),
      buttons(user, change),
    ])));
}

/** @param {{groups: Group[]}} reply */
export function groupsTab({ groups }) {
  return panel(plural(groups.length, "group"), h("small", {}, "To change who is in one, edit the person."),
    groups.length === 0 ? empty("admin", "No groups", "A rule can ask for the votes of a group, such as finance.") :
      table(["Group", "Members", "Can vote", "In the policy"], groups.map((group) => [
        h("b", {}, group.name),
        group.members.join(", "),
        group.approvers === 0 && group.in_policy ? badge("bad", "Nobody") : group.approvers,
        group.in_policy ? "Yes" : "No",
      ])));
}
