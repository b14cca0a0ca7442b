// Numbers, sizes and spans of time, in words.

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** "29 files and 2 folders". @param {{files: number, folders?: number}} totals */
export function filesAndFolders({ files: all, folders = 0 }) {
  const counts = [(all > folders || all === 0) && plural(all - folders, "file"), folders && plural(folders, "folder")];
  return counts.filter(Boolean).join(" and ");
}

/** "a, b and c". @param {string[]} all */
export const names = (all) => new Intl.ListFormat("en-GB").format(all);

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The API's messages start in lower case and lack a full stop. @param {string} text */
export const sentence = (text) => capital(text) + (/[.!?]$/.test(text) ? "" : ".");

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  const amount = Number((bytes / 1024 ** power).toFixed(1));
  return power === 0 ? plural(bytes, "byte") : `${amount} ${"KMG"[power - 1]}B`;
}

/** @param {number} ms */
export function span(ms) {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) {
    return `${Math.floor(ms / 1000)}s`;
  }
  if (minutes < 60) {
    return `${minutes}m`;
  }
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) {
    return `${Math.floor(hours / 24)}d`;
  }
  return hours < 10 && minutes % 60 > 0 ? `${hours}h ${minutes % 60}m` : `${hours}h`;
}

/** @param {string} time @param {Intl.DateTimeFormatOptions} style */
export function date(time, style = { dateStyle: "medium", timeStyle: "medium" }) {
  return new Date(time).toLocaleString(undefined, style).replace(/\s/g, " ").replace(/\p{Cf}/gu, "");
}

/** Enough of a hash to tell it from its neighbours. @param {string} hash */
export const shortHash = (hash) => hash.replace("sha256:", "").slice(0, 12);
