// The ways to sign in, for the sign-in page and for proving oneself again.
import { address, get, post } from "../app/api.js";
import { announce } from "../app/live.js";
import { remember } from "../app/navigate.js";
import { proveByPasskey } from "../app/passkeys.js";
import { missingWayIn } from "../app/session.js";
import { h } from "../lib/dom.js";
import { field, form, input, submit } from "../parts/controls.js";
import { icon } from "../parts/icons.js";

/** @param {object} proof */
export async function signIn(proof) {
  const session = await post("/v1/session", proof);
  if (location.pathname === "/sign-in") {
    remember(missingWayIn(session) ? "/account" : "/");
  }
  announce({ name: "session" });
}

/** @param {string} label */
export function singleSignOnLink(label) {
  const next = location.pathname === "/sign-in" ? "/" : location.pathname + location.search;
  return h("a", { class: "button primary", href: address("/v1/session/oidc", { next }) }, `Continue with ${label}`);
}

/** @param {string} style @param {boolean} [isAgain] Then only the passkeys of whoever is signed in are offered. */
export function passkeyForm(style, isAgain) {
  return form([], submit([icon("key"), "Sign in with a passkey"], style),
    async () => signIn(await proveByPasskey(isAgain ? (await get("/v1/me/passkeys")).passkeys : [])));
}

/** @param {string} style @param {string} [name] */
export function passwordForm(style, name) {
  return form([
    field("Name", input("name", { required: true, autocomplete: "username", value: name, readonly: Boolean(name) })),
    field("Password", input("password", { required: true, type: "password", autocomplete: "current-password" })),
  ], submit("Sign in", style), (values) => signIn({ ...values, name: values.name.trim() }));
}

/** @param {boolean} isOpen */
export function tokenForm(isOpen) {
  return h("details", { open: isOpen }, h("summary", {}, "Use an API token"),
    form(field("Token", input("token", { required: true, type: "password" })), submit("Sign in with the token", ""),
      (values) => signIn({ token: values.token.trim() })));
}
