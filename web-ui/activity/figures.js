// The figures above the activity list.
import { STATUS_TONES, statusOfMany } from "../action/words.js";
import { get } from "../app/api.js";
import { keepCurrent } from "../app/live.js";
import { now } from "../lib/clock.js";
import { endOfDay, startOfDay, stepsOf } from "../lib/days.js";
import { h, region } from "../lib/dom.js";
import { date, number, plural, span } from "../lib/format.js";
import { barChart, columnChart, legend } from "../parts/charts.js";
import { notice, panel } from "../parts/layout.js";

const TONES = [
  ["good", "Done or authorized"], ["bad", "Refused or failed"], ["warn", "Open"], ["neutral", "Other"],
];
const MOST_RULES = 6;
const REST = 4; // times as long as counting took, so that an open page cannot keep the gateway busy

/** @param {string} status */
const toneOf = (status) =>
  status === "unknown" ? "neutral" : STATUS_TONES[status] === "info" ? "warn" : STATUS_TONES[status] ?? "neutral";

/** @param {number | null} count */
function seconds(count) {
  if (count === null || count < 1) {
    return count === null ? "–" : "<1s";
  }
  const whole = Math.round(count);
  return span(whole * 1000) + (whole > 60 && whole < 600 && whole % 60 > 0 ? ` ${whole % 60}s` : "");
}

/** @param {string} title @param {Child} aside @param {Child} content */
const chart = (title, aside, content) => panel(title, aside, h("div", "card-body", content));

/** @param {Figures} figures */
function volume({ stats, hours }) {
  /** @type {Intl.DateTimeFormatOptions} */
  const style =
    { month: "short", day: "numeric", ...hours < 24 ? { hour: "numeric", minute: "2-digit" } : { year: "numeric" } };
  return columnChart(stats.volume.map(({ at, outcomes }) => ({
    label: (hours > 24 ? "From " : "") + date(at, style),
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

/** @param {Figures} counted */
function charts(counted) {
  const { stats } = counted;
  const { total, held, asked, decision_time: times } = stats;
  const figures = [
    ["Actions", number(total)],
    ["Held for people", [number(held), asked > held && h("small", {}, ` asked ${number(asked)} times`)]],
    ["Median decision", seconds(times.median_seconds)], ["Nine in ten within", seconds(times.p90_seconds)],
  ];
  return [
    stats.counted_from &&
      notice("info", `Too many actions to count: the figures begin on ${date(stats.counted_from)}.`),
    h("dl", "card figures", figures.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
    total > 0 && [
      chart("Volume", legend(TONES), volume(counted)),
      h("div", "charts",
        chart("Outcomes", null, barChart(Object.entries(stats.outcomes).sort((a, b) => b[1] - a[1])
          .map(([status, count]) => ({ label: statusOfMany(status), parts: [[toneOf(status), count]] })))),
        chart("Time to decision", h("small", {}, plural(times.count, "decision")), decisionTimes(times)),
        chart("Rules that ask most", legend([["good", "Yes"], ["bad", "No"]]),
          barChart(stats.rules.slice(0, MOST_RULES).map(({ rule, asked: count, approved, rejected }) => ({
            label: rule ?? "Profile default",
            parts: [["good", approved], ["bad", rejected], ["neutral", count - approved - rejected]],
          }))))),
    ],
  ];
}

/** Without dates the list has every action, and so must the figures. @param {Record<string, string>} filters */
async function count({ agent, tool, ...period }) {
  /** @type {Activity} */
  const { first_at: first, last_at: last } = await get("/v1/activity");
  const today = new Date(now()).toISOString();
  const to = period.to || endOfDay(new Date([today, last ?? today, period.from].sort()[2]));
  const from = period.from || startOfDay(new Date([first ?? today, to].sort()[0]));
  const { hours, starts } = stepsOf(from, to);
  return { hours, stats: await get("/v1/stats", { agent, tool, from, to, steps: starts.join(",") }) };
}

/**
 * Nothing, if a filter is set that the figures cannot follow.
 * @param {Record<string, string>} filters As the API takes them.
 * @param {AbortSignal} signal
 */
export async function activityFigures(filters, signal) {
  if (Object.entries(filters).some(([name, value]) => value && !["agent", "tool", "from", "to"].includes(name))) {
    return null;
  }
  const shown = region();
  let restUntil = 0;
  await keepCurrent(signal, ({ action }) => action, async () => {
    await new Promise((resolve) => setTimeout(resolve, restUntil - performance.now()));
    const start = performance.now();
    const counted = await count(filters);
    restUntil = performance.now() + REST * (performance.now() - start);
    shown.show(counted, () => charts(counted));
  });
  return shown.element;
}
