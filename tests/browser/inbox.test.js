// The inbox, and staying current.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, oneProfile } from "./gateway.js";
import { buttonOf, cardOf, dialogOf, press, sees, serve } from "./harness.js";

const hasTitle = (page, title) => eventually(async () => await page.title() === title);

test("actions come and go live, one's own first, with the count in the title", async (t) => {
  const rules = [{ id: "pay", effect: "ask", tool: "pay", approval: { groups: ["finance"], expires: "10m" } }];
  const { gateway, open } = await serve(t, oneProfile({ caller_tools: ["pay"], rules }));
  const [bot, bo, cy] = [gateway.agent(), gateway.user(), gateway.user("cy", ["approver"], ["finance"])];
  const page = await open(bo);
  await sees(page, "Send a first action");
  const [theirs, mine] = [await bot.submit("pay", { amount: 7 }), await bot.shell("echo mine")];
  await sees(cardOf(page, "Yours to decide"), "echo mine");
  await sees(cardOf(page, "Waiting for others"), /^\dm left$/);
  assert.deepEqual(await page.locator(".row").evaluateAll((rows) => rows.map((row) => row.dataset.id)),
    [mine.id, theirs.id]);
  await hasTitle(page, "(1) Inbox · Assent");

  await page.getByLabel("Filter by tool").selectOption("pay");
  await page.getByText("echo mine").waitFor({ state: "detached" });
  assert.equal(page.url(), `${gateway.url}/?tool=pay`);
  await Promise.all([theirs, mine].map((action) => cy.reject(action)));
  await sees(page, "All clear");
  await hasTitle(page, "Inbox · Assent");
});

test("the commands in a new install's inbox send a first action", async (t) => {
  const { gateway, open } = await serve(t);
  const page = await open(gateway.user());
  await sees(page, "Send a first action");
  gateway.script((await page.locator("pre").allTextContents()).join("\n").replace("localhost", "127.0.0.1"));
  await sees(cardOf(page, "Yours to decide"), "my-agent");
});

test("several are decided at once, after each was shown", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ caller_tools: ["pay"] }));
  const [bot, bo, cy] = [gateway.agent(), gateway.user(), gateway.user("cy")];
  const actions = [];
  for (const amount of [101, 102, 103, 104]) {
    actions.push(await bot.submit("pay", { amount }));
  }
  const page = await open(bo);
  await sees(page, "4 actions for you");
  for (const key of "jxjxjxv") {
    await page.keyboard.press(key);
  }
  const dialog = dialogOf(page);
  for (const [amount, choice] of [["101", "Include"], ["102", "Leave out"], ["103", "Include"]]) {
    await sees(cardOf(page, "Arguments"), amount);
    assert.equal(await dialog.getByRole("button", { name: /Approve/ }).count(), 0);
    await press(dialog, choice);
  }
  await cy.reject(actions[2]);
  await press(dialog, "Approve 2");
  await sees(dialog, "Approved 1 action.");
  await sees(dialog, "The action is rejected, not pending.");
  const ended = await Promise.all(actions.map(bot.fetch));
  assert.deepEqual(ended.map(({ status }) => status), ["authorized", "pending", "rejected", "pending"]);
});

test("it says when it is offline, and catches up", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const page = await open(bo);
  await sees(page, "Send a first action");
  await gateway.stop();
  await sees(page, "Offline.");
  await page.getByRole("link", { name: "Activity" }).click();
  await buttonOf(page, "Try again").waitFor();
  await gateway.start();
  await bot.shell("echo meanwhile");
  await page.getByText("Offline.").waitFor({ state: "detached" });
  await sees(page, "Download CSV");
  await hasTitle(page, "(1) Activity · Assent");
});

test("tabs share one stream, which outlives the first of them, and notify if asked", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const first = await open(bo, "/", { permissions: ["notifications"] });
  await sees(first, "Send a first action");
  const second = await first.context().newPage();
  const streams = [];
  second.on("request", (request) => request.url().endsWith("/v1/events") && streams.push(request));
  await second.goto("/");
  await press(second, "Notifications");
  await sees(second, "You will be notified");
  // A headless browser has no screen for notifications, and all its tabs count as focused.
  await second.evaluate(() => {
    document.hasFocus = () => false;
    window.Notification =
      new Proxy(Notification, { construct: (Real, given) => (window.notified = new Real(...given)) });
  });
  await bot.shell("echo one");
  await sees(second, "echo one");
  assert.equal(await second.evaluate(() => window.notified.title), "bot is waiting for you");
  assert.equal(streams.length, 0);

  await first.close();
  await bot.shell("echo two");
  await sees(second, "echo two");
  assert.equal(streams.length, 1);
});
