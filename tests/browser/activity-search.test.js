// The Activity page's logic, without a browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { MOST_ARRIVALS, actionSearch, isSearching, nothingYet, timeOfId } from "../../web-ui/activity/search.js";
import { periodOf, stepsOf } from "../../web-ui/lib/days.js";

const START = Date.parse("2026-03-01T00:00Z");
const idAt = (minute) => `act_${(START + minute * 60_000).toString(16).padStart(12, "0")}${"0".repeat(20)}`;
const range = (count, first = 0) => Array.from({ length: count }, (_, at) => first + at);

/** A search for pending actions in a log of which one request looks at 40. */
function searchOf(statuses) {
  const log = new Map(statuses.map((status, minute) => [idAt(minute), status]));
  const state = { record: 1, requests: 0 };
  const found = nothingYet();
  const search = actionSearch(found, {}, async ({ from, to, cursor, limit }) => {
    state.requests++;
    const left = [...log.keys()].sort().reverse().filter((id) =>
      (!cursor || id < cursor) && !(timeOfId(id) < Date.parse(from)) && !(timeOfId(id) > Date.parse(to)));
    const seen = left.slice(0, Math.min(40, limit));
    return {
      actions: seen.filter((id) => log.get(id) === "pending").map((id) => ({ id })),
      erased: seen.filter((id) => log.get(id) === "erased").length,
      next_cursor: left.length > seen.length ? seen.at(-1) : null, last_record: state.record,
    };
  });
  async function load() {
    while (isSearching(found)) {
      await search.loadPage();
    }
  }
  return { log, state, found, search, load, ids: () => found.rows.map(({ id }) => id) };
}

test("a search goes on past empty pages to the end, and adds up what was erased", async () => {
  const { found, search, load, ids } = searchOf(["pending", "erased", ...range(200).map(() => "denied"), "erased"]);
  await search.loadPage();
  assert(isSearching(found) && found.rows.length === 0);
  await load();
  assert.deepEqual([ids(), found.cursor, found.erased], [[idAt(0)], null, 2]);
});

test("changes are taken in within what is loaded, and the rest follows without a gap or a repeat", async () => {
  const { log, state, found, search, load, ids } = searchOf(range(200).map((at) => at === 150 ? "denied" : "pending"));
  await load();
  const changes = [[300, "pending"], [160, "rejected"], [150, "pending"], [3, "rejected"]];
  changes.forEach(([minute, status]) => log.set(idAt(minute), status));
  await search.takeIn(changes.map(([minute]) => idAt(minute)));
  const matches = () => [...log.keys()].filter((id) => log.get(id) === "pending").sort().reverse();
  assert.deepEqual(ids(), matches().slice(0, 80));

  state.requests = 0;
  await search.takeInAll();
  assert.equal(state.requests, 1);
  log.set(idAt(130), "expired");
  state.record++;
  await search.takeInAll();
  found.wanted = Infinity;
  await load();
  assert.deepEqual(ids(), matches());
});

test("a flood of new actions is left out, and what is loaded stays current", async () => {
  const { log, found, search, load, ids } = searchOf(["pending", "pending"]);
  await load();
  range(MOST_ARRIVALS + 2, 2).forEach((minute) => log.set(idAt(minute), "pending"));
  log.set(idAt(0), "rejected");
  await search.takeIn([...log.keys()]);
  assert.deepEqual([ids(), found.isBehind], [[idAt(1)], true]);
});

test("days and a chart's steps follow the local clock, also when it changes", () => {
  process.env.TZ = "America/New_York";
  assert.deepEqual(periodOf({ from: "2026-03-08", to: "2026-03-08" }),
    { from: "2026-03-08T05:00:00.000Z", to: "2026-03-09T03:59:59.999Z" });
  assert.throws(() => periodOf({ from: "2026-03-08", to: "2026-03-07" }), /ends before/);
  assert.throws(() => periodOf({ from: "0202-03-08" }), /1970/);
  for (const [last, hours, count] of [["2026-03-08", 1, 23], ["2026-03-14", 3, 56], ["2026-05-01", 24, 55],
    ["2026-12-31", 168, 43], ["9999-12-30", 728112, 96]]) {
    const { from, to } = periodOf({ from: "2026-03-08", to: last });
    const steps = stepsOf(from, to);
    assert.deepEqual([steps.hours, steps.starts.length + 1], [hours, count]);
    assert(steps.starts.every((start) => new Date(start).getHours() % Math.min(hours, 24) === 0));
  }
});
