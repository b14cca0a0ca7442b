// People, their roles, and the groups that they are in.
import { post, route } from "../app/api.js";
import { me } from "../app/session.js";
import { h } from "../lib/dom.js";
import { capital, date, plural } from "../lib/format.js";
import { button, checkbox, field, input } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { avatar, badge, chips, empty, notice, panel, table } from "../parts/layout.js";
import { rowButton, showSecret } from "../parts/managing.js";
import { toastFailure } from "../parts/toast.js";
import { accessButtons, showToken } from "./access.js";
import { askToEdit } from "./edit.js";

/** @import { Values } from "../parts/controls.js" */
/** @import { Change } from "../parts/managing.js" */

const ROLES = {
  approver: "Votes on actions.", auditor: "Exports the log.", admin: "Manages agents and people, and freezes.",
};

/** @param {Pick<User, "roles" | "groups" | "email" | "chat">} user @returns {Values} */
function valuesOf({ roles, groups, email = "", chat = {} }) {
  return {
    ...Object.fromEntries(Object.keys(ROLES).map((role) => [role, roles.includes(role) ? "on" : ""])),
    groups: groups.join(", "),
    email,
    chat: Object.entries(chat).map((account) => account.join("=")).join(", "),
  };
}

/** @param {Values} values */
function standingFields(values) {
  return [
    Object.entries(ROLES).map(([role, meaning]) =>
      checkbox(role, [capital(role), h("small", {}, meaning)], Boolean(values[role]))),
    field("Groups", input("groups", { value: values.groups }), "Separated by commas."),
    field("E-mail", input("email", { value: values.email }),
      "They cannot approve what is asked on behalf of this address."),
    field("Chat accounts", input("chat", { value: values.chat, placeholder: "ops=U0123" }),
      "For voting in chat: each a channel and their id there, separated by commas."),
  ];
}

/** @param {string} text */
const itemsOf = (text) => text.split(",").map((item) => item.trim()).filter(Boolean);

/** @param {Values} values */
function standingOf(values) {
  return {
    roles: Object.keys(ROLES).filter((role) => values[role]),
    groups: itemsOf(values.groups),
    email: values.email.trim(),
    chat: Object.fromEntries(itemsOf(values.chat).map((account) => {
      const [channel, ...id] = account.split("=");
      return [channel.trim(), id.join("=").trim()];
    })),
  };
}

/** @param {string} name @param {string} [warning] */
async function invite(name, warning) {
  const { url, expires_at: expires } = await post(route`/v1/users/${name}/invite`);
  showSecret(`Sign-in link for ${name}`, url,
    `Send it to them privately. It works once, until ${date(expires)}, and replaces any earlier link.`, warning);
}

/** @param {boolean} mayInvite @param {Change} change */
function add(mayInvite, change) {
  const fields =
    [field("Name", input("name", { required: true })), standingFields(valuesOf({ roles: ["approver"], groups: [] }))];
  ask({ title: "Add a person", verb: "Add", fields }, async (values) => {
    const name = values.name.trim();
    const reply = await change("/v1/users", { name, ...standingOf(values) });
    await (mayInvite ? invite(name, reply.warning).catch(toastFailure) : showToken(name, reply));
  });
}

/** @param {User} user @param {Change} change */
function edit(user, change) {
  /** @param {Values} values */
  const fields = (values) => [
    user.single_sign_on && notice("info", "Their identity provider sets their roles and groups again at each sign-in."),
    user.name === me().name && notice("info", "This is you. Without the admin role, you cannot give it back."),
    standingFields(values),
  ];
  askToEdit(user, { kind: "users", valuesOf, fields, bodyOf: standingOf }, change);
}

/** @param {User} user */
function stateOf({ erased, disabled, roles }) {
  if (erased || disabled) {
    return badge("neutral", erased ? "Erased" : "Disabled");
  }
  return roles.length === 0 ? badge("warn", "No role") : badge("good", "Active");
}

/** @param {{users: User[], invite: boolean}} reply @param {Change} change */
export function peopleTab({ users, invite: mayInvite }, change) {
  const admins = users.filter(({ disabled, roles }) => !disabled && roles.includes("admin"));
  return panel(users.length === 1 ? "1 person" : `${users.length} people`,
    button([icon("plus"), "Add a person"], () => add(mayInvite, change), "small"),
    table(["Name", "Roles", "Groups", "State", ""], users.map((user) => [
      h("span", "inline", avatar(user.name), h("b", {}, user.name),
        user.single_sign_on && h("small", {}, "single sign-on")),
      user.roles.join(", "),
      user.groups.length > 0 && chips(user.groups),
      stateOf(user),
      !user.erased && h("div", "buttons",
        rowButton("Edit", user.name, () => edit(user, change)),
        mayInvite && !user.disabled && !user.single_sign_on && rowButton("Invite", user.name, () => invite(user.name)),
        accessButtons(route`/v1/users/${user.name}`, user, change,
          { isOwn: user.name === me().name, mustStay: admins.length === 1 && admins[0] === user })),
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
