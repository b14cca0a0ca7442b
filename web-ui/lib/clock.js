// Times that keep themselves current, by the gateway's clock.
import { h } from "./dom.js";
import { date, span } from "./format.js";

const URGENT_MS = 5 * 60_000;
/** @type {Intl.DateTimeFormatOptions} */
const MINUTE = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
let offsetMs = 0;

export const now = () => Date.now() + offsetMs;

/** @param {string | null} header A reply's Date, which is exact only to the second. */
export function setClock(header) {
  const difference = Date.parse(header ?? "") - Date.now();
  offsetMs = Math.abs(difference) > 5000 ? difference : 0;
}

/** @param {HTMLTimeElement} element */
function update(element) {
  const ms = Date.parse(element.dateTime) - now();
  let text = `${element.dataset.exact} · ${ms > -10_000 ? "just now" : `${span(-ms)} ago`}`;
  if (element.dataset.live === "left") {
    text = ms > 0 ? `${span(ms)} left` : "out of time";
    element.classList.toggle("urgent", ms < URGENT_MS);
  }
  if (element.textContent !== text) {
    element.textContent = text;
  }
  return element;
}

/** @param {string} time @param {"ago" | "left"} kind */
const live = (time, kind) =>
  h("time", { datetime: time, title: date(time, { dateStyle: "full", timeStyle: "long" }), "data-live": kind });

/** When it was, and how long ago that is. @param {string} time */
export function ago(time) {
  const element = live(time, "ago");
  const isThisYear = new Date(time).getFullYear() === new Date(now()).getFullYear();
  element.dataset.exact = date(time, isThisYear ? MINUTE : { ...MINUTE, year: "numeric" });
  return update(element);
}

/** @param {string} time */
export const timeLeft = (time) => update(live(time, "left"));

export function startClock() {
  setInterval(() => {
    for (const element of document.querySelectorAll("time")) {
      if (element.dataset.live) {
        update(element);
      }
    }
  }, 1000);
}
