// Shows the page that the address names. gateway/api/routes.c lists the same addresses.
import { fill, h } from "../lib/dom.js";
import { button } from "../parts/controls.js";
import { closeDialogs } from "../parts/dialog.js";
import { empty, loading } from "../parts/layout.js";
import { messageOf } from "../parts/toast.js";
import { failedWith, send } from "./api.js";
import { AssetError, withStyles } from "./assets.js";
import { listen } from "./live.js";
import { arrive, isSamePage } from "./navigate.js";
import { setTitle } from "./title.js";

const PATIENCE_MS = 150; // a quicker page replaces the last one with no flash between

/**
 * gateway/api/dashboard.c reads each row, which is one line, to have the browser fetch that page's modules at once.
 * @type {Record<string, [title: string, load: () => Promise<(visit: Visit) => Promise<Child>>, ...styles: string[]]>}
 */
const PAGES = {
  "/": ["Inbox", async () => (await import("../pages/inbox.js")).inboxPage],
  "/actions": ["Action", async () => (await import("../pages/action.js")).actionPage, "action", "review", "drafts"],
  "/drafts": ["Drafts", async () => (await import("../drafts/page.js")).draftsPage, "drafts"],
  "/activity": ["Activity", async () => (await import("../pages/activity.js")).activityPage, "charts"],
  "/audit": ["Audit", async () => (await import("../pages/audit.js")).auditPage],
  "/policy": ["Policy", async () => (await import("../pages/policy.js")).policyPage],
  "/admin": ["Admin", async () => (await import("../admin/page.js")).adminPage, "admin"],
  "/account": ["Account", async () => (await import("../pages/account.js")).accountPage],
};

/** @param {unknown} error @param {() => unknown} retry */
export function failure(error, retry) {
  const title = failedWith(error, 404) ? "Not found" : failedWith(error, 403) ? "Not for your role" : "";
  return h("div", "card", h("h1", "unseen", "Error"),
    empty("alert", title || "This page could not be loaded", messageOf(error),
      title ? h("a", { href: "/", class: "button" }, "Go to the inbox") :
        button("Try again", error instanceof AssetError ? () => location.reload() : retry)));
}

/** @param {AbortSignal} ended @param {HTMLElement} outlet @param {(section: string) => void} onArrive */
export function startRouter(ended, outlet, onArrive) {
  let visit = new AbortController();
  const firstAddress = location.href;
  /** Of the page in the outlet, once it is there. @type {Kept | null} */
  let shown = null;
  async function show() {
    if (shown) {
      shown.scroll = scrollY;
    }
    shown = null;
    visit.abort();
    const kept = arrive();
    const { signal } = (visit = new AbortController());
    const [, name, id = ""] = location.pathname.split("/");
    const [page, load, ...styles] = PAGES[`/${name}`] ?? PAGES["/"];
    closeDialogs();
    setTitle({ page });
    onArrive(name === "actions" ? "/" : `/${name}`);
    outlet.inert = true;
    const waiting = setTimeout(() => signal.aborted || fill(outlet, loading()), PATIENCE_MS);
    const query = new URLSearchParams(location.search);
    const built = withStyles(load(), ...styles).then((build) => build({ id, query, signal, kept }));
    const content = await built.catch((error) => {
      // An upgraded gateway has only its own release's modules. If those fail too, reloading again would not help.
      if (error instanceof AssetError && location.href !== firstAddress) {
        const reload = () => signal.aborted || location.reload();
        send("GET", "/healthz").then(reload, () => listen(signal, ({ name }) => name === "online" && reload()));
      }
      listen(signal, (event) => failedWith(error, 0) && event.name === "online" && show());
      return failure(error, show);
    });
    clearTimeout(waiting);
    if (!signal.aborted) {
      fill(outlet, content);
      outlet.inert = false;
      (outlet.querySelector(`[data-id="${CSS.escape(kept.row ?? "")}"]`)?.querySelector("a") ?? outlet)
        .focus({ preventScroll: true });
      scrollTo(0, kept.scroll ?? 0);
      shown = kept;
    }
  }
  history.scrollRestoration = "manual";
  outlet.addEventListener("focusin", ({ target }) => {
    if (shown && target instanceof Element) {
      shown.row = target.closest("[data-id]")?.getAttribute("data-id") ?? undefined;
    }
  });
  addEventListener("popstate", () => isSamePage() || show(), { signal: ended });
  ended.addEventListener("abort", () => visit.abort());
  show();
}
