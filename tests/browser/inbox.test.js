// The inbox, and staying current.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, oneProfile } from "./gateway.js";
import { buttonOf, cardOf, dialogOf, looksRight, press, sees, serve } from "./harness.js";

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

test("several are decided at once, after each was shown as its own page shows it", async (t) => {
  const rules = [{ effect: "ask", tool: "pay", args: { amount: 102 }, approval: { quorum: 2 } }];
  const { gateway, open } = await serve(t, oneProfile({ caller_tools: ["pay"], rules }));
  const [bot, bo, cy] = [gateway.agent(), gateway.user(), gateway.user("cy")];
  const pay = (amount) => bot.submit("pay", { amount });
  await cy.reject(await pay(101), "Paid already");
  const actions = [await pay(101), await pay(102), await pay(130), await pay(104)];
  actions[2] = await cy.call(`/v1/actions/${actions[2].id}/edit`,
    { digest: actions[2].digest, args: { amount: 103 }, comment: "Digits swapped" });
  const page = await open(bo);
  await sees(page, "4 actions for you");
  for (const key of "jxjxjxjxvv") {
    await page.keyboard.press(key);
  }
  const dialog = dialogOf(page);
  // A double click must not include an action unseen, so its buttons are inert as they appear.
  await buttonOf(dialog, "Include").waitFor();
  const arrivals = await dialog.locator("> .stack").evaluateHandle((body) => {
    const inert = [];
    new MutationObserver(() => inert.push(body.querySelector(".step-foot, button.primary").inert))
      .observe(body, { childList: true });
    return inert;
  });
  for (const words of ["Paid already", "0 of 2", "104", "cy: Digits swapped"]) {
    await sees(dialog, words);
    assert.equal(await dialog.getByRole("button", { name: /Approve/ }).count(), 0);
    if (words === "Paid already" || words.startsWith("cy")) {
      await looksRight(page);
    }
    await press(dialog, words === "Paid already" ? "Leave out" : "Include");
  }
  await cy.reject(actions[3]);
  await buttonOf(dialog, "Approve 3").waitFor();
  assert.deepEqual(await arrivals.jsonValue(), [true, true, true, true]);
  await press(dialog, "Approve 3");
  await sees(dialog, "Approved 1 action. 1 action has your vote and still waits for others.");
  await sees(dialog, "The action is rejected, not pending.");
  const ended = await Promise.all(actions.map(bot.fetch));
  assert.deepEqual(ended.map(({ status }) => status), ["pending", "pending", "authorized", "rejected"]);
});

test("n goes round what matches the filter, and Back finds the list as it was left", async (t) => {
  const rules = [{ effect: "ask", tool: "wire", approval: { via: ["api"] } }];
  const { gateway, open } = await serve(t, oneProfile({ caller_tools: ["pay", "mail", "wire"], rules }));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const mails = [];
  for (let amount = 0; amount < 54; amount++) {
    const action = await bot.submit(amount % 20 === 1 ? "mail" : amount === 0 ? "wire" : "pay", { amount });
    mails.push(...action.tool === "mail" ? [action.id] : []);
  }
  const page = await open(bo);
  await press(page, "Show more");
  await sees(cardOf(page, "Yours to approve only through the API"), "wire");
  await hasTitle(page, "(53) Inbox · Assent");
  const row = page.locator(".row").nth(51);
  await row.getByRole("checkbox").check();
  const top = (await row.boundingBox()).y;
  await row.getByRole("link").click();
  await buttonOf(page, "Approve").waitFor();
  await page.goBack();
  await sees(page, "1 selected.");
  assert.deepEqual([await row.getByRole("checkbox").isChecked(), (await row.boundingBox()).y], [true, top]);

  await page.getByLabel("Filter by tool").selectOption("mail");
  await page.locator(".row").nth(3).waitFor({ state: "detached" });
  await page.locator(`[data-id=${mails[1]}] a`).click();
  for (const at of [1, 2, 0, 1]) {
    await sees(cardOf(page, "Timeline"), mails[at]);
    await page.keyboard.press("n");
  }
  await sees(cardOf(page, "Timeline"), mails[2]);
});

test("a new install's inbox says when it is offline, catches up, and its commands send a first action", async (t) => {
  const { gateway, open } = await serve(t);
  const page = await open(gateway.user());
  await sees(page, "Send a first action");
  const commands = (await page.locator("pre").allTextContents()).join("\n").replace("localhost", "127.0.0.1");
  await gateway.stop();
  await sees(page, "Offline.");
  await page.getByRole("link", { name: "Activity" }).click();
  await buttonOf(page, "Try again").waitFor();
  await gateway.start();
  gateway.script(commands);
  await page.getByText("Offline.").waitFor({ state: "detached" });
  await sees(page, "Download CSV");
  await hasTitle(page, "(1) Activity · Assent");
  await page.getByRole("link", { name: "Inbox" }).click();
  await sees(cardOf(page, "Yours to decide"), "my-agent");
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
