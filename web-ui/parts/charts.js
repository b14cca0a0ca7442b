// Bar charts. Their lengths are set through the CSS object model, which the CSP allows.
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";

/** @typedef {{label: string, parts: [tone: string, count: number][]}} Bar */

/** @param {Bar} bar */
const totalOf = ({ parts }) => parts.reduce((sum, [, count]) => sum + count, 0);

/** @param {Bar} bar @param {number} most */
function segments({ parts }, most) {
  return parts.filter(([, count]) => count > 0).map(([tone, count]) => {
    const segment = h("i", tone);
    segment.style.flexBasis = `${100 * count / most}%`;
    return segment;
  });
}

/** Upright bars, over time. @param {Bar[]} bars */
export function columnChart(bars) {
  const most = Math.max(1, ...bars.map(totalOf));
  const busiest = bars.find((bar) => totalOf(bar) === most);
  return h("div",
    { class: "chart", role: "img", "aria-label": busiest ? `At most ${most}, at ${busiest.label}` : "Nothing" },
    h("small", {}, number(most)),
    h("div", "uprights",
      bars.map((bar) => h("div", { title: `${bar.label}: ${number(totalOf(bar))}` }, segments(bar, most)))),
    h("div", "axis", [bars[0], bars.at(-1)].map((bar) => h("small", {}, bar?.label))));
}

/** Level bars, each with its name and figure. @param {Bar[]} bars */
export function barChart(bars) {
  const most = Math.max(1, ...bars.map(totalOf));
  return bars.length === 0 ? h("p", "muted", "Nothing in this period.") : h("ul", "levels", bars.map((bar) =>
    h("li", {}, h("span", { title: bar.label }, bar.label), h("div", {}, segments(bar, most)),
      h("b", {}, number(totalOf(bar))))));
}

/** @param {string[][]} entries Each a tone and its meaning. */
export const legend = (entries) => h("ul", "legend", entries.map(([tone, name]) => h("li", {}, h("i", tone), name)));
