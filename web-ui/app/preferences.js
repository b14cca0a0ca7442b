// What this browser remembers. Storage can be switched off, and then it remembers nothing.

/** @typedef {"theme" | "notify" | "layout" | `${"seen" | "notes" | "opened"}.${string}`} Preference */

/** @param {Preference} name */
export function preference(name) {
  try {
    return localStorage.getItem(`assent.${name}`) ?? "";
  } catch {
    return "";
  }
}

/** @param {Preference} name @param {string} value */
export const setPreference = (name, value) => localStorage.setItem(`assent.${name}`, value);

/** Removes what is kept of a person's reviews, which names files. @param {string} person */
export function forgetReviews(person) {
  for (const kind of /** @type {const} */ (["seen", "notes", "opened"])) {
    if (preference(`${kind}.${person}`)) {
      localStorage.removeItem(`assent.${kind}.${person}`);
    }
  }
}

export function applyTheme() {
  document.documentElement.dataset.theme = preference("theme");
}
