// Moving between pages without loading the document again, and what a page keeps for when one comes back.

/** @typedef {{key: string, list?: {address: string, key: string}}} Entry What the browser's history holds. */

/** The pages that list actions, to which an action's page leads back. */
const LISTS = new Map([["/", "Inbox"], ["/activity", "Activity"]]);

/** @type {Map<string, Kept>} */
const keptByKey = new Map();
/** @type {{address: string, entry: Entry} | null} */
let shown = null;

const here = () => location.pathname + location.search;
const newKey = () => Math.random().toString(36).slice(2);

/** @param {string} to @param {Entry} entry @param {boolean} replaces */
function go(to, entry, replaces = false) {
  history[replaces ? "replaceState" : "pushState"](entry, "", to);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** @param {string} to @param {boolean} replaces */
export function navigate(to, replaces = false) {
  const list = shown && LISTS.has(location.pathname) ? { address: here(), key: shown.entry.key } : shown?.entry.list;
  go(to, { key: newKey(), list: to.startsWith("/actions/") ? list : undefined }, replaces);
}

/** Keeps a page's filters in its address. @param {string} to */
export function remember(to) {
  history.replaceState(history.state, "", to);
  shown &&= { ...shown, address: here() };
}

/** Whether the history has moved only to another fragment of the page that is shown. */
export function isSamePage() {
  if (shown?.address === here() && history.state === null) {
    history.replaceState(shown.entry, "");
  }
  return shown?.address === here() && history.state.key === shown.entry.key;
}

/** For the router, as it begins to show a page. Gives what that page kept when it was last there. */
export function arrive() {
  /** @type {Entry} */
  const entry = history.state ?? { key: newKey() };
  history.replaceState(entry, "");
  shown = { address: here(), entry };
  const kept = keptByKey.get(entry.key) ?? {};
  keptByKey.set(entry.key, kept);
  return kept;
}

/** The list from which this action, or the first of a run of them, was opened. `open` shows it as it was left. */
export function openedFrom() {
  const { address, key } = shown?.entry.list ?? { address: "/", key: newKey() };
  const { pathname, searchParams: query } = new URL(address, location.origin);
  return { address, query, title: LISTS.get(pathname), open: () => go(address, { key }) };
}

/** @param {MouseEvent} event */
export function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a");
  const isPlain = event.button === 0 && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) &&
    !(link && link.target);
  if (link && isPlain && link.origin === location.origin && !/^(\/v1\/|#)/.test(link.getAttribute("href") ?? "")) {
    event.preventDefault();
    if (link.rel === "up") {
      openedFrom().open();
    } else {
      navigate(link.pathname + link.search + link.hash);
    }
  }
}
