// The figures above the activity list.
import { STATUS_TONES, statusOfMany } from "../action/words.js";
import { h } from "../lib/dom.js";
import { date, number, span } from "../lib/format.js";
import { barChart, columnChart, legend } from "../parts/charts.js";
import { notice, panel } from "../parts/layout.js";

const TONES = [["good", "Done"], ["bad", "Refused or failed"], ["warn", "Open"], ["neutral", "Lapsed"]];
const MOST_RULES = 6;

/** @param {string} status */
const toneOf = (status) => STATUS_TONES[status] === "info" ? "warn" : STATUS_TONES[status] ?? "neutral";

/** @param {number | null} count */
const seconds = (count) => count === null ? "–" : count < 1 ? "<1s" : span(count * 1000);

/** @param {string} title @param {Child} aside @param {Child} content */
const chart = (title, aside, content) => panel(title, aside, h("div", "card-body", content));

/** @param {Stats} stats */
function volume(stats) {
  /** @type {Intl.DateTimeFormatOptions} */
  const style =
    { month: "short", day: "numeric", ...stats.step_seconds < 86_400 && { hour: "numeric", minute: "2-digit" } };
  return columnChart(stats.volume.map(({ at, outcomes }) => ({
    label: date(at, style),
    parts: TONES.map(([tone]) =>
      [tone, Object.entries(outcomes).reduce((sum, [status, count]) =>
        sum + (toneOf(status) === tone ? count : 0), 0)]),
  })));
}

/** @param {Stats["decision_time"]} times */
function decisionTimes({ count, histogram }) {
  const used = count === 0 ? [] :
    histogram.slice(0, Math.max(4, histogram.findLastIndex((step) => step.count > 0) + 1));
  return barChart(used.map(({ up_to_seconds: most, count: within }, at) => ({
    label: most === null ? `Over ${seconds(used[at - 1].up_to_seconds)}` : `Up to ${seconds(most)}`,
    parts: [["info", within]],
  })));
}

/** @param {Stats} stats */
export function activityCharts(stats) {
  const { total, asked, decision_time: times } = stats;
  const figures = [
    ["Actions", number(total)], ["Held for people", number(asked)],
    ["Median decision", seconds(times.median_seconds)], ["Nine in ten within", seconds(times.p90_seconds)],
  ];
  return [
    stats.counted_from &&
      notice("info", `Too many actions to count: the figures begin on ${date(stats.counted_from)}.`),
    h("dl", "card figures", figures.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
    total > 0 && [
      chart("Volume", legend(TONES), volume(stats)),
      h("div", "charts",
        chart("Outcomes", null, barChart(Object.entries(stats.outcomes).sort((a, b) => b[1] - a[1])
          .map(([status, count]) => ({ label: statusOfMany(status), parts: [[toneOf(status), count]] })))),
        chart("Time to decision", null, decisionTimes(times)),
        chart("Rules that ask most", legend([["good", "Yes"], ["bad", "No"]]),
          barChart(stats.rules.slice(0, MOST_RULES).map(({ rule, asked: count, approved, rejected }) => ({
            label: rule ?? "Profile default",
            parts: [["good", approved], ["bad", rejected], ["neutral", count - approved - rejected]],
          }))))),
    ],
  ];
}
