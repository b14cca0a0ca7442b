// One's own passkeys, password, appearance and grants, and signing out.
import { grantsTab } from "../action/grants.js";
import { get, post, route, send } from "../app/api.js";
import { announce } from "../app/live.js";
import { navigate } from "../app/navigate.js";
import { enrolPasskey } from "../app/passkeys.js";
import { applyTheme, preference, setPreference } from "../app/preferences.js";
import { loadSession, me } from "../app/session.js";
import { ago } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { date } from "../lib/format.js";
import { button, field, form, input, select, submit } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { card, chips, facts, notice, pageHead } from "../parts/layout.js";
import { changer } from "../parts/managing.js";
import { toast } from "../parts/toast.js";

/** @param {string} message */
function done(message) {
  toast(message);
  navigate("/account", true);
}

/** @param {{id: string, label: string, created_at: string}} passkey */
function passkeyLine({ id, label, created_at: at }) {
  const fields = h("p", {}, "You will no longer be able to sign votes with it.");
  const remove = () => ask({ title: `Remove ${label}`, verb: "Remove", style: "danger", fields },
    () => send("DELETE", route`/v1/me/passkeys/${id}`).then(() => done("Passkey removed.")));
  return h("li", {}, h("b", {}, label), h("small", {}, ago(at)), me().fresh && button("Remove", remove, "small"));
}

/** @param {string | null} origin */
function enrolment(origin) {
  if (!origin) {
    return notice("info", "Passkeys need an HTTPS public_url in assent.yaml.");
  }
  if (origin !== location.origin) {
    return notice("info", "Passkeys work only at ", h("a", { href: `${origin}/account` }, origin), ".");
  }
  if (!me().fresh) {
    return notice("info", "To change passkeys, sign in again with a password, an invite link or single sign-on.");
  }
  return form(field("Name of the passkey", input("label", { required: true, placeholder: "Work laptop" })),
    submit("Add a passkey", ""), ({ label }) => enrolPasskey(label).then(() => done("Passkey added.")));
}

async function passkeysCard() {
  const [{ passkeys }, options] = await Promise.all([get("/v1/me/passkeys"), get("/v1/session/options")]);
  return card("Passkeys",
    h("p", "muted",
      "With a passkey, a vote is your own signature. It counts for actions that are sent after you add it."),
    passkeys.length > 0 && h("ul", "repeats", passkeys.map(passkeyLine)),
    enrolment(options.passkey_origin));
}

function passwordCard() {
  const session = me();
  if (!session.may_set_password) {
    return card("Password", h("p", "muted", "A password cannot be set from this session."));
  }
  const secret = { type: "password", required: true };
  const fields = [
    input("username", { hidden: true, autocomplete: "username", value: session.name }),
    session.needs_current_password &&
      field("Current password", input("current", { ...secret, autocomplete: "current-password" })),
    field("New password", input("password", { ...secret, minlength: 12, autocomplete: "new-password" }),
      "At least 12 characters."),
  ];
  return card("Password", form(fields, submit(session.has_password ? "Change the password" : "Set a password", ""),
    ({ password, current }) => post("/v1/me/password", { password, current }).then(() => done("Password saved."))));
}

function profileCard() {
  const { name, roles, groups, expires_at: expires } = me();
  const theme = select("theme", [["", "As the system"], ["light", "Light"], ["dark", "Dark"]], preference("theme"));
  theme.addEventListener("change", () => {
    setPreference("theme", theme.value);
    applyTheme();
  });
  return card(name,
    facts([["Roles", roles.join(", ")], ["Groups", groups.length > 0 ? chips(groups) : "None"],
      ["Session ends", date(expires)]]),
    field("Theme", theme));
}

/** An approver can take back what they granted, without being an admin. */
async function ownGrants() {
  /** @type {{grants: Grant[]}} */
  const { grants } = await get("/v1/grants");
  const mine = grants.filter((grant) => grant.granted_by.includes(me().name));
  return mine.length > 0 && grantsTab({ grants: mine }, changer(async () => done("Grant revoked.")));
}

export async function accountPage() {
  await loadSession();
  const signOut = () => send("DELETE", "/v1/session").then(() => announce({ name: "session" }));
  return [
    pageHead("Account", "How you sign in, and sign your votes.", button("Sign out", signOut)),
    h("div", "columns", h("div", "stack", profileCard(), passwordCard()), await passkeysCard()),
    await ownGrants(),
  ];
}
