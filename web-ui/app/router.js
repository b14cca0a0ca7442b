// Shows the page that the address names. gateway/api/routes.c lists the same addresses.
import { fill, h } from "../lib/dom.js";
import { accountPage } from "../pages/account.js";
import { actionPage } from "../pages/action.js";
import { activityPage } from "../pages/activity.js";
import { auditPage } from "../pages/audit.js";
import { inboxPage } from "../pages/inbox.js";
import { policyPage } from "../pages/policy.js";
import { button } from "../parts/controls.js";
import { closeDialogs } from "../parts/dialog.js";
import { empty, loading } from "../parts/layout.js";
import { messageOf } from "../parts/toast.js";
import { failedWith } from "./api.js";
import { listen } from "./live.js";
import { setTitle } from "./title.js";

const PATIENCE_MS = 150; // a quicker page replaces the last one with no flash between

/** @type {Record<string, [title: string, build: (visit: Visit) => Promise<Child>]>} */
const PAGES = {
  "/": ["Inbox", inboxPage],
  "/actions": ["Action", actionPage],
  "/activity": ["Activity", activityPage],
  "/audit": ["Audit", auditPage],
  "/policy": ["Policy", policyPage],
  "/admin": ["Admin", async (visit) => (await import("../admin/page.js")).adminPage(visit)],
  "/account": ["Account", accountPage],
};

/** @param {unknown} error @param {() => unknown} retry */
export function failure(error, retry) {
  const title = failedWith(error, 404) ? "Not found" : failedWith(error, 403) ? "Not for your role" : "";
  return h("div", "card", h("h1", "unseen", "Error"),
    empty("alert", title || "This page could not be loaded", messageOf(error),
      title ? h("a", { href: "/", class: "button" }, "Go to the inbox") : button("Try again", retry)));
}

/** @param {AbortSignal} ended @param {HTMLElement} outlet @param {(section: string) => void} onArrive */
export function startRouter(ended, outlet, onArrive) {
  let visit = new AbortController();
  async function show() {
    visit.abort();
    const { signal } = (visit = new AbortController());
    const [, name, id = ""] = location.pathname.split("/");
    const [page, build] = PAGES[`/${name}`] ?? PAGES["/"];
    closeDialogs();
    setTitle({ page });
    onArrive(name === "actions" ? "/" : `/${name}`);
    outlet.inert = true;
    const waiting = setTimeout(() => signal.aborted || fill(outlet, loading()), PATIENCE_MS);
    const content = await build({ id, query: new URLSearchParams(location.search), signal }).catch((error) => {
      listen(signal, (event) => failedWith(error, 0) && event.name === "online" && show());
      return failure(error, show);
    });
    clearTimeout(waiting);
    if (!signal.aborted) {
      fill(outlet, content);
      outlet.inert = false;
      outlet.focus({ preventScroll: true });
    }
  }
  addEventListener("popstate", show, { signal: ended });
  ended.addEventListener("abort", () => visit.abort());
  show();
}
