// The Activity page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, oneProfile } from "./gateway.js";
import { cardOf, download, looksRight, press, sees, serve, type } from "./harness.js";

const rowOf = (page, { id }) => page.locator(`[data-id="${id}"]`);
const choose = (page, label, option) =>
  page.getByRole("combobox", { name: label, exact: true }).selectOption({ label: option });

async function lists(page, ...actions) {
  const shown = () => page.locator("[data-id]").evaluateAll((rows) => rows.map((row) => row.dataset.id));
  await eventually(async () => `${await shown()}` === `${actions.map(({ id }) => id)}`);
}

test("activity is searched by voter, text, status, tool and local day, and downloaded", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ caller_tools: ["refund"] }));
  const [bot, bo, cy] = [gateway.agent(), gateway.user(), gateway.user("cy")];
  const given = await bot.submit("refund", { to: "Zoë" });
  await bo.approve(given, { grant: { for: "1h" } });
  const granted = await bot.submit("refund", { to: "Zoë" });
  const [refused, erased] = [await bot.shell("rm one", { reason: "=1+1" }), await bot.shell("rm zoë")];
  await bo.reject(refused);
  await cy.reject(erased);
  gateway.command("audit", "erase", "--action", erased.id);

  // A zone in which the date is not that of UTC.
  const timeZone = new Date(given.created_at).getUTCHours() < 11 ? "Etc/GMT+12" : "Pacific/Kiritimati";
  const page = await open(bo, "/activity", { timezoneId: timeZone });
  await sees(page.locator(".figures"), "Actions4Held for people3");
  await sees(rowOf(page, granted), "Under a grant from bo");
  const clock = new Date(given.created_at).toLocaleTimeString("en-US", { timeZone, timeStyle: "short" });
  await sees(rowOf(page, given), clock.replace(/\s/g, " "));
  await looksRight(page);

  await choose(page, "Approved by", "bo");
  await lists(page, granted, given);
  assert.equal(await page.locator(".figures").count(), 0);
  assert.equal(page.url(), `${gateway.url}/activity?approved_by=bo`);
  assert.match(await download(page, "Download CSV"), new RegExp(`bo approved by a grant given on ${given.id}`));
  await choose(page, "Approved by", "Anybody");
  await choose(page, "Rejected by", "bo");
  await lists(page, refused);
  await choose(page, "Rejected by", "Anybody");
  await choose(page, "Status", "Approved");
  await page.reload();
  await lists(page, granted, given);
  await choose(page, "Status", "Any status");
  await choose(page, "Tool", "shell");
  await sees(page.locator(".figures"), "Actions2Held for people2");
  await type(page, "Text in the arguments", " ZOË ");
  await sees(page, "1 erased action could not be searched.");
  await sees(page, "Nothing matches this search.");
  await looksRight(page);

  await page.goto("/activity?tool=refund");
  await type(page, "From", new Date(given.created_at).toLocaleDateString("sv", { timeZone }));
  await type(page, "To", new Date(granted.created_at).toLocaleDateString("sv", { timeZone }));
  await sees(page.locator(".figures"), "Actions2Held for people1");
  await sees(page.locator(".axis"), `${new Date(given.created_at).toLocaleDateString("en-US",
    { timeZone, month: "short", day: "numeric" })}, 12:00 AM`);
  await lists(page, granted, given);
  await type(page, "To", "2020-01-01");
  await sees(page, "The period ends before it starts.");
});

test("activity is live, keeps its pages and its place, and follows a partial search", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ limits: { pending: 100 } }));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const sent = [];
  for (let count = 0; count < 60; count++) {
    sent.unshift(await bot.shell(`echo item-${count}.`));
  }
  const page = await open(bo, "/activity");
  await press(page, "Show more");
  await lists(page, ...sent);
  const watched = rowOf(page, sent[55]);
  await watched.scrollIntoViewIfNeeded();
  const place = async () => Math.round((await watched.boundingBox()).y);
  const before = await place();
  const newest = await bot.shell("echo newest");
  await bo.reject(sent[57]);
  await sees(rowOf(page, sent[57]), "Rejected by bo");
  gateway.command("audit", "erase", "--action", sent[57].id);
  await bo.reject(sent[59]); // so that the stream need not wait for its heartbeat
  await sees(rowOf(page, sent[57]), "(erased)");
  await lists(page, newest, ...sent);
  await sees(page.locator(".figures"), "Actions61");
  assert(Math.abs(await place() - before) <= 2);

  await watched.getByRole("link").click();
  await sees(page, "asks to run a command");
  await bo.reject(sent[58]);
  await page.goBack();
  await sees(rowOf(page, sent[58]), "Rejected by bo");
  assert(Math.abs(await place() - before) <= 2);

  // As the gateway answers when the newest stretch of a long log has no match.
  const { promise: goOn, resolve } = Promise.withResolvers();
  await page.route(/\/v1\/actions\?q=/, async (route) => {
    if (!route.request().url().includes("cursor=")) {
      return route.fulfill({ json: { actions: [], next_cursor: sent[30].id, partial: true, last_record: 1 } });
    }
    await goOn;
    return route.continue();
  });
  await type(page, "Text in the arguments", "item-3.");
  await sees(cardOf(page, "Actions"), /Searching… Back to/);
  assert.equal(await page.getByText("Nothing matches").count(), 0);
  resolve();
  await lists(page, sent[56]);
});
