// Links to a file of a review, or to a line of it, in the address's fragment.

/** @param {string} path @param {number} [line] Of the new file. @param {string} [part] */
export function fileLink(path, line, part) {
  const named = Object.entries({ file: path, line, part }).filter(([, value]) => value);
  return `#${new URLSearchParams(named.map((pair) => pair.map(String)))}`.replaceAll("%2F", "/");
}

/** @param {string} fragment @returns {FileLink | null} */
export function linkIn(fragment) {
  const named = new URLSearchParams(fragment.slice(1));
  const path = named.get("file");
  return path ? { path, line: Number(named.get("line")) || undefined, part: named.get("part") ?? undefined } : null;
}

/**
 * Hears the links that are followed to a part. They replace the address, so that Back still leaves the page.
 * @param {string | undefined} part
 * @param {AbortSignal} signal
 * @param {(link: FileLink) => void} follow
 */
export function onFileLink(part, signal, follow) {
  /** @param {FileLink | null} link */
  const hear = (link) => link && link.part === part && follow(link);
  addEventListener("hashchange", () => hear(linkIn(location.hash)), { signal });
  document.addEventListener("click", (event) => {
    const anchor = event.target instanceof Element && event.target.closest("a[href^='#file=']");
    if (anchor instanceof HTMLAnchorElement && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      if (!anchor.closest("dialog")) {
        history.replaceState(history.state, "", anchor.hash);
      }
      hear(linkIn(anchor.hash));
    }
  }, { signal });
}
