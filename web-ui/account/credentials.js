// The cards in which a person manages their passkeys and their password.
import { post, route, send } from "../app/api.js";
import { enrolPasskey } from "../app/passkeys.js";
import { ago } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { button, field, form, input, submit } from "../parts/controls.js";
import { ask, openDialog } from "../parts/dialog.js";
import { badge, card, notice } from "../parts/layout.js";
import { rowButton } from "../parts/managing.js";
import { passkeyForm, passwordForm, singleSignOnLink } from "./sign-in-forms.js";

/**
 * @typedef {object} Account
 * @property {Session} session
 * @property {SignInOptions} options
 * @property {Passkey[]} passkeys
 * @property {(message: string) => Promise<void>} done Says so, and brings the page up to date.
 */

/** For a session that is too old to be trusted with credentials. @param {Account} account @param {string} purpose */
function signInAgain({ session: { name, ways_in: ways }, options }, purpose) {
  const forms = () => [
    ways.includes("oidc") && options.oidc && singleSignOnLink(options.oidc.label),
    ways.includes("passkey") && options.passkey_origin === location.origin && passkeyForm("primary", true),
    ways.includes("password") && passwordForm("", name),
  ].filter(Boolean);
  if (forms().length === 0) {
    return notice("info", `To ${purpose}, sign in with a new invite link. The operator makes one with `,
      h("code", {}, `assent user invite ${name}`), ".");
  }
  return h("div", "buttons",
    button(`Sign in again to ${purpose}`, () => openDialog("Sign in again", h("div", "stack", forms()))));
}

/** @param {Passkey} passkey @param {Account} account */
function askToRemove(passkey, { session, options, passkeys, done }) {
  const usable = passkeys.filter(({ origin }) => origin === options.passkey_origin);
  const isLastWayIn = session.ways_in.join() === "passkey" && usable.every(({ id }) => id === passkey.id);
  const fields = [
    h("p", {}, "It will no longer sign you in or sign your votes. Your other sessions end too."),
    isLastWayIn && notice("warn", h("b", {}, "This is your last way to sign in. "),
      "Add another passkey or set a password first, or you will need a new invite link."),
  ];
  ask({ title: `Remove ${passkey.label}`, verb: isLastWayIn ? "Remove it anyway" : "Remove", style: "danger", fields },
    () => send("DELETE", route`/v1/me/passkeys/${passkey.id}`).then(() => done("Passkey removed.")));
}

/** @param {Passkey} passkey @param {Account} account */
function passkeyLine(passkey, account) {
  const { label, origin, created_at: at } = passkey;
  return h("li", {},
    h("span", "inline", h("b", {}, label), origin !== account.options.passkey_origin && badge("warn", `For ${origin}`)),
    h("small", {}, ago(at)),
    account.session.may_remove_passkey && rowButton("Remove", label, () => askToRemove(passkey, account)));
}

/** @param {Account} account */
function enrolment(account) {
  const { session, options: { passkey_origin: origin }, done } = account;
  if (!origin) {
    return notice("info", "Passkeys need an HTTPS public_url in assent.yaml.");
  }
  if (origin !== location.origin) {
    return notice("info", "Passkeys work only at ", h("a", { href: `${origin}/account` }, origin),
      ". You sign in there anew",
      session.ways_in.length === 0 && session.may_set_password && ", so set a password first", ".");
  }
  if (session.may_add_passkey) {
    return form(field("Name of the passkey", input("label", { placeholder: "Work laptop" }), "Optional."),
      submit("Add a passkey", session.ways_in.length === 0 ? "primary" : ""),
      ({ label }) => enrolPasskey(label.trim()).then(() => done("Passkey added.")));
  }
  if (!session.fresh) {
    return signInAgain(account, "change passkeys");
  }
  return notice("info", session.may_remove_passkey ? "You can have no more passkeys. Remove one to add another." :
    ["This sign-in goes back to an admin’s invite, so it cannot change the passkeys that you had before. Sign in " +
      "with one of them, or ask the operator to run ", h("code", {}, `assent user invite ${session.name}`), "."]);
}

/** @param {Account} account */
export function passkeysCard(account) {
  const { session, options, passkeys } = account;
  const signsIn = options.passkey && !session.ways_in.includes("oidc");
  return card("Passkeys",
    h("p", "muted", signsIn && "A passkey signs you in with your fingerprint, face or PIN. ",
      "A vote made with one is your own signature, for actions that are sent after you add it."),
    passkeys.length > 0 && h("ul", "repeats", passkeys.map((passkey) => passkeyLine(passkey, account))),
    enrolment(account));
}

/** @param {Account} account */
export function passwordCard(account) {
  const { session, options, done } = account;
  if (!options.password || session.ways_in.includes("oidc")) {
    return null;
  }
  if (!session.may_set_password) {
    return card("Password", h("p", "muted", "You have none."), signInAgain(account, "set a password"));
  }
  const secret = { type: "password", required: true };
  const fields = [
    input("username", { hidden: true, autocomplete: "username", value: session.name }),
    session.needs_current_password &&
      field("Current password", input("current", { ...secret, autocomplete: "current-password" })),
    field("New password", input("password", { ...secret, autocomplete: "new-password" }),
      "At least 12 characters. Your other sessions end."),
  ];
  return card("Password", form(fields, submit(session.has_password ? "Change the password" : "Set a password", ""),
    async ({ password, current }) => {
      await post("/v1/me/password", { password, current });
      await done("Password saved.");
    }));
}
