// Signing in: by invite link, single sign-on, password or token. The address stays as it is, so a
// link to an action leads there afterwards.
import { address, get, post } from "../app/api.js";
import { announce } from "../app/live.js";
import { remember } from "../app/navigate.js";
import { h } from "../lib/dom.js";
import { field, form, input, submit } from "../parts/controls.js";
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

/** @param {object} proof */
async function signIn(proof) {
  await post("/v1/session", proof);
  if (location.pathname === "/sign-in") {
    remember("/");
  }
  announce({ name: "session" });
}

/** A button, so that a mail scanner which opens the link does not spend it. @param {string} invite */
function inviteForm(invite) {
  return [
    h("div", {}, h("h1", {}, "Welcome"), h("p", "muted", "This link signs you in, once.")),
    form([], submit("Continue"), () => signIn({ invite })),
  ];
}

/** @param {string | null} failure @param {boolean} wasSignedIn */
async function usualForms(failure, wasSignedIn) {
  const { oidc, password, token } = await get("/v1/session/options");
  const next = location.pathname === "/sign-in" ? "/" : location.pathname + location.search;
  return [
    h("h1", {}, "Sign in"),
    wasSignedIn && notice("info", "You have been signed out."),
    failure && notice("bad", FAILURES.get(failure) ?? "Single sign-on failed. The gateway’s log says why."),
    oidc && h("a", { class: "button primary", href: address("/v1/session/oidc", { next }) },
      `Continue with ${oidc.label}`),
    password && form([
      field("Name", input("name", { required: true, autocomplete: "username" })),
      field("Password", input("password", { required: true, type: "password", autocomplete: "current-password" })),
    ], submit("Sign in", oidc ? "" : "primary"), signIn),
    token && h("details", { open: !password && !oidc }, h("summary", {}, "Use an API token"),
      form(field("Token", input("token", { required: true, type: "password" })), submit("Sign in with the token", ""),
        (values) => signIn({ token: values.token.trim() }))),
  ];
}

/** @param {boolean} wasSignedIn */
export async function signInPage(wasSignedIn) {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const invite = fragment.get("invite");
  return h("main", "door stack",
    h("div", "brand", icon("check"), "Assent"),
    h("div", "card stack", invite ? inviteForm(invite) : await usualForms(fragment.get("error"), wasSignedIn)),
    h("small", {}, invite ? ["Been here before? ", h("a", { href: "#" }, "Sign in another way")] :
      [h("p", {}, "No way in yet? An admin makes you a link with"), h("code", "chip", "assent user invite NAME")]));
}
