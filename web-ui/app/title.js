// The tab's title: how many actions wait for this person, and where they are.
import { number } from "../lib/format.js";

const shown = { page: "", count: 0 };

/** @param {Partial<typeof shown>} change */
export function setTitle(change) {
  const { page, count } = Object.assign(shown, change);
  document.title = `${count > 0 ? `(${number(count)}) ` : ""}${page} · Assent`;
}
