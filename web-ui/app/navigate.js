// Moving between pages without loading the document again.

/** @param {string} to @param {boolean} replaces */
export function navigate(to, replaces = false) {
  history[replaces ? "replaceState" : "pushState"](null, "", to);
  scrollTo(0, 0);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Keeps a page's filters in its address. @param {string} to */
export const remember = (to) => history.replaceState(null, "", to);

/** @param {MouseEvent} event */
export function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a");
  const isPlain = event.button === 0 && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (link && isPlain && link.origin === location.origin && !/^(\/v1\/|#)/.test(link.getAttribute("href") ?? "")) {
    event.preventDefault();
    navigate(link.pathname + link.search);
  }
}
