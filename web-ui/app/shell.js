// The frame around every page of somebody who is signed in.
import { ago } from "../lib/clock.js";
import { fill, h, region } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { avatar, notice } from "../parts/layout.js";
import { get } from "./api.js";
import { bindKeys, showKeys } from "./keys.js";
import { concernsRights, connect, keepCurrent, listen } from "./live.js";
import { navigate } from "./navigate.js";
import { notifyOf } from "./notifications.js";
import { startRouter } from "./router.js";
import { hasRole, me, missingWayIn, watchSession } from "./session.js";
import { setTitle } from "./title.js";

/** @param {AbortSignal} signal */
function navigation(signal) {
  const count = h("span", "count");
  keepCurrent(signal, (event) => event.action || concernsRights(event), async () => {
    const { yours } = (await get("/v1/inbox", { limit: 0 })).totals;
    fill(count, yours > 0 && number(yours));
    setTitle({ count: signal.aborted ? 0 : yours });
  }).catch(() => {});
  return h("nav", { "aria-label": "Pages" },
    h("a", { href: "/" }, icon("inbox"), "Inbox", count),
    h("a", { href: "/drafts" }, icon("diff"), "Drafts"),
    h("a", { href: "/activity" }, icon("activity"), "Activity"),
    h("a", { href: "/audit" }, icon("audit"), "Audit"),
    h("a", { href: "/policy" }, icon("policy"), "Policy"),
    hasRole("admin") && h("a", { href: "/admin" }, icon("admin"), "Admin"));
}

/** @param {AbortSignal} signal */
function offlineBanner(signal) {
  const banner = region();
  listen(signal, ({ name }) => {
    if (name === "online" || name === "offline") {
      banner.show(name, () => name === "offline" &&
        notice("warn", h("b", {}, "Offline. "), "What you see may be out of date. Reconnecting…"));
    }
  });
  banner.element.role = "status";
  return banner.element;
}

/** @param {Freeze} freeze */
function freezeLine({ agent, by, at, comment }) {
  return h("p", {}, h("b", {}, agent ? `${agent} is frozen. ` : "All agents are frozen. "),
    comment && [h("q", {}, comment), " "], at && h("small", {}, `By ${by}, `, ago(at)));
}

/** @param {AbortSignal} signal */
function freezeBanner(signal) {
  const banner = region();
  keepCurrent(signal, ({ name }) => name === "freeze.set", async () => {
    /** @type {Frozen} */
    const { freezes } = await get("/v1/freeze");
    banner.show(freezes, () => freezes.length > 0 &&
      notice("info", freezes.map(freezeLine), h("p", {}, "Nothing of theirs runs until an admin thaws them.")));
  }).catch(() => {});
  return banner.element;
}

/** @param {AbortSignal} signal */
function wayInReminder(signal) {
  const banner = region();
  watchSession(signal, (session) => banner.show(missingWayIn(session), () => missingWayIn(session) &&
    notice("warn", h("b", {}, "You have no way to sign in again. "),
      h("a", { href: "/account" }, `Add ${missingWayIn(session)}`), " before this session ends.")));
  return banner.element;
}

/** @param {AbortSignal} signal Ends with the session. */
export function shell(signal) {
  const outlet = h("div", { class: "stack", tabindex: -1 });
  const side = h("header", "side",
    h("a", { href: "/", class: "brand" }, icon("check"), "Assent"),
    navigation(signal),
    h("a", { href: "/account", class: "me" },
      avatar(me().name), h("div", {}, me().name, " ", h("small", {}, "Account"))));
  const reminder = wayInReminder(signal);
  connect(signal);
  listen(signal, notifyOf);
  bindKeys(signal, { "?": showKeys, i: () => navigate("/") });
  startRouter(signal, outlet, (section) => {
    reminder.hidden = section === "/account"; // which says more
    for (const link of side.querySelectorAll("nav a, .me")) {
      link.ariaCurrent = link.getAttribute("href") === section ? "page" : null;
    }
  });
  return h("div", "shell",
    button("Skip to the content", () => outlet.focus(), "skip"),
    side,
    h("main", "content stack", offlineBanner(signal), reminder, freezeBanner(signal), outlet));
}
