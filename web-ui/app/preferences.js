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

export function applyTheme() {
  document.documentElement.dataset.theme = preference("theme");
}
