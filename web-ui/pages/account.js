// One's own passkeys, password and appearance, the grants that one can revoke, and signing out.
import { passkeysCard, passwordCard } from "../account/credentials.js";
import { grantsTab } from "../action/grants.js";
import { get, send } from "../app/api.js";
import { announce, keepCurrent } from "../app/live.js";
import { applyTheme, forgetReviews, preference, setPreference } from "../app/preferences.js";
import { hasRole, loadSession, me, missingWayIn } from "../app/session.js";
import { h, region } from "../lib/dom.js";
import { date, plural } from "../lib/format.js";
import { button, field, select } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { card, chips, facts, notice, pageHead } from "../parts/layout.js";
import { changer } from "../parts/managing.js";
import { toast } from "../parts/toast.js";
import { countUnsentNotes } from "../review/notes-store.js";

/** @param {Session} session */
function profileCard({ name, roles, groups, expires_at: expires }) {
  const theme = select("theme", [["", "As the system"], ["light", "Light"], ["dark", "Dark"]], preference("theme"));
  theme.addEventListener("change", () => {
    setPreference("theme", theme.value);
    applyTheme();
  });
  return card(name,
    facts([["Roles", roles.join(", ") || "None"], ["Groups", groups.length > 0 ? chips(groups) : "None"],
      ["Session ends", date(expires)]]),
    field("Theme", theme));
}

/** What a newcomer is to do, and then that they have done it. @param {Session} session @param {boolean} lackedOne */
function wayInNotice(session, lackedOne) {
  if (missingWayIn(session)) {
    return notice("warn", h("b", {}, "Choose how you will sign in next time. "),
      `An invite link works only once, so add ${missingWayIn(session)}.`);
  }
  return lackedOne && session.ways_in.length > 0 &&
    notice("good", h("b", {}, "You are set. "), `Next time, sign in with your ${session.ways_in.join(" or ")}. `,
      session.roles.length > 0 && h("a", { href: "/" }, "Go to the inbox"));
}

function signOut() {
  const [{ name, method, ways_in: ways }, notes] = [me(), countUnsentNotes()];
  async function leave() {
    await send("DELETE", "/v1/session");
    forgetReviews(name);
    announce({ name: "session" });
  }
  const fields = [
    method !== "token" && ways.length === 0 &&
      notice("warn", "You have no other way to sign in, so you will need a new invite link to come back."),
    notes > 0 && notice("warn", `Signing out drops your ${plural(notes, "unsent note")}.`),
  ];
  return fields.some(Boolean) ? ask({ title: "Sign out", verb: "Sign out anyway", style: "danger", fields }, leave) :
    leave();
}

/** @param {{signal: AbortSignal}} visit */
export async function accountPage({ signal }) {
  const [advice, keys, password, profile, standing] = [region(), region(), region(), region(), region()];
  let [lackedWayIn, saves] = [false, 0];
  /** @param {string} message */
  async function done(message) {
    toast(message);
    saves++; // which empties the forms
    await refresh().catch(() => {});
    announce({ name: "session" });
  }
  // A session ages and a grant is used with no event, so both follow the heartbeat.
  const refresh = await keepCurrent(signal, ({ name }) => /^(online|session|user\.|grant\.)/.test(name), async () => {
    const [session, options, { passkeys }, grants] = await Promise.all([
      loadSession().then(me), get("/v1/session/options"), get("/v1/me/passkeys"),
      hasRole("approver") ? get("/v1/grants") : { grants: [], suspended: [] },
    ]);
    const account = { session, options, passkeys, done };
    const { ways_in: ways, may_set_password: maySet, needs_current_password: needsCurrent } = session;
    lackedWayIn ||= session.ways_to_add.length > 0;
    advice.show([missingWayIn(session), ways], () => wayInNotice(session, lackedWayIn));
    keys.show([passkeys, options, ways, session.may_add_passkey || [session.fresh], session.may_remove_passkey],
      () => passkeysCard(account));
    password.show([saves, options, ways, maySet, needsCurrent], () => passwordCard(account));
    profile.show([session.roles, session.groups], () => profileCard(session));
    standing.show(grants, () => grants.grants.length + grants.suspended.length > 0 &&
      grantsTab(grants, changer(() => refresh())));
  });
  return [
    pageHead("Account", "How you sign in, and sign your votes.", button("Sign out", signOut)),
    advice.element,
    h("div", "columns", h("div", "stack", keys.element, password.element), profile.element),
    standing.element,
  ];
}
