// Signing in: by invite link, single sign-on, passkey, password or token. The address stays as it is,
// so a link to an action leads there afterwards.
import { passkeyForm, passwordForm, signIn, singleSignOnLink, tokenForm } from "../account/sign-in-forms.js";
import { get } from "../app/api.js";
import { h } from "../lib/dom.js";
import { form, submit } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { notice } from "../parts/layout.js";

const FAILURES = new Map([
  ["expired", "That sign-in took too long. Start again."],
  ["denied", "Your identity provider refused the sign-in."],
  ["no_role", "Your account has no role in Assent. Ask an admin."],
  ["name", "Your identity provider sent no name that Assent can use."],
  ["name_taken", "Somebody else in Assent already has your name. Ask an admin."],
  ["disabled", "Your account is disabled."],
  ["throttled", "Too many attempts. Wait a little, then try again."],
]);

/** This page at the address where passkeys work, unless this is it. @param {SignInOptions} options */
const elsewhere = ({ passkey_origin: origin }) => origin && origin !== location.origin &&
  { host: new URL(origin).host, href: origin + location.pathname + location.search + location.hash };

/**
 * A button, so that a mail scanner which opens the link does not spend it.
 * @param {string} invite
 * @param {SignInOptions} options
 */
function inviteForm(invite, options) {
  const better = elsewhere(options);
  return [
    h("div", {}, h("h1", {}, "Welcome"), h("p", "muted", "This link signs you in, once.")),
    better && [
      notice("info", `Passkeys work only at ${better.host}.`),
      h("a", { class: "button primary", href: better.href }, `Open the link at ${better.host}`),
    ],
    form([], better ? submit("Continue here, without passkeys", "") : submit("Continue"), () => signIn({ invite })),
  ];
}

/** @param {SignInOptions} options @param {string | null} failure @param {boolean} wasSignedIn */
function usualForms(options, failure, wasSignedIn) {
  const { oidc, password, token } = options;
  const better = options.passkey && elsewhere(options);
  const passkey = options.passkey && !better;
  return [
    h("h1", {}, "Sign in"),
    wasSignedIn && notice("info", "You have been signed out."),
    failure && notice("bad", FAILURES.get(failure) ?? "Single sign-on failed. The gateway’s log says why."),
    better && notice("info", "To use a passkey, go to ", h("a", { href: better.href }, better.host), "."),
    oidc && singleSignOnLink(oidc.label),
    passkey && passkeyForm(oidc ? "" : "primary"),
    password && [(oidc || passkey) && h("p", "or", "or"), passwordForm(oidc || passkey ? "" : "primary")],
    token && tokenForm(!password && !oidc && !passkey),
  ];
}

/** @param {boolean} wasSignedIn */
export async function signInPage(wasSignedIn) {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const invite = fragment.get("invite");
  /** @type {SignInOptions} */
  const options = await get("/v1/session/options");
  return h("main", "door stack",
    h("div", "brand", icon("check"), "Assent"),
    h("div", "card stack",
      invite ? inviteForm(invite, options) : usualForms(options, fragment.get("error"), wasSignedIn)),
    invite ? h("small", {}, "Been here before? ", h("a", { href: "#" }, "Sign in another way")) : options.invite &&
      h("small", {}, h("p", {}, "No way in yet? An admin makes you a link with"),
        h("code", "chip", "assent user invite NAME")));
}
