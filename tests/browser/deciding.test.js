// The page of one action.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { oneProfile } from "./gateway.js";
import { buttonOf, cardOf, dialogOf, press, sees, serve, type } from "./harness.js";

const pageOf = ({ id }) => `/actions/${id}`;

test("an approval runs the action, and a rejection tells the agent why", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const first = await bot.shell("echo $((6 * 7))", { reason: "Do a sum" });
  const again = await bot.shell("echo $((6 * 7))");
  const page = await open(bo, pageOf(first));
  await sees(page.locator(".claim"), "bot’s claim, not verified");
  await sees(cardOf(page, "What it can touch"), "No network");
  await sees(cardOf(page, "Why it was held"), first.decision.reason);
  await press(page, "Approve");
  await sees(cardOf(page, "Output"), "42");
  assert.equal((await bot.wait(first)).votes[0].via, "dashboard");

  await press(page, "Next");
  await sees(cardOf(page, "Seen before?"), "Succeeded");
  await page.keyboard.press("r");
  await type(page, "Comment", "Once is enough");
  await page.keyboard.press("Control+Enter");
  await sees(page, "Rejected by you");
  assert.equal((await bot.fetch(again)).error, "bo rejected it: Once is enough");
});

test("a quorum takes two people, and each sees the other's vote arrive", async (t) => {
  const { gateway, open } =
    await serve(t, oneProfile({ caller_tools: ["pay"], approval: { quorum: 2, groups: ["finance"] } }));
  const [bo, cy] = ["bo", "cy"].map((name) => gateway.user(name, ["approver"], ["finance"]));
  const [bot, outsider] = [gateway.agent(), gateway.user("di")];
  const action = await bot.submit("pay", { amount: 5 });
  const [first, second, third] = await Promise.all([bo, cy, outsider].map((person) => open(person, pageOf(action))));
  await sees(third, "You cannot vote: di is in none of the groups");
  await sees(first, "Runs outside the sandbox");
  await press(first, "Approve");
  await sees(first, "Approved by you; it needs more.");
  assert.equal(await buttonOf(first, "Approve").count() + await buttonOf(third, "Approve").count(), 0);
  assert.equal((await bot.fetch(action)).status, "pending");

  await sees(second, "1 of 2 from finance");
  await press(second, "Approve");
  await sees(first, "cy approved this while you had it open.");
  assert.equal((await bot.fetch(action)).status, "authorized");
});

test("a diff is shown file by file, and applied only on its own approval", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ file_write: "review" }));
  const [bot, bo, cy] = [gateway.agent(), gateway.user(), gateway.user("cy")];
  gateway.furnish("bot", { "a.txt": "one\n-- two\nthree\n", "old.txt": "gone\n" });
  const action = await bot.shell("sed -i 's/-- two/++ 2/' a.txt; rm old.txt; printf '\\0' > bin; ln -s a.txt link");
  const page = await open(bo, pageOf(action));
  await sees(page, "bot asks to run a command");
  await page.keyboard.press("a");

  // The dialog is about the run. It must not approve the changes that have since taken its place.
  await cy.approve(action);
  await sees(page, "its changes now need a decision");
  await sees(dialogOf(page), "It has run meanwhile");
  assert.equal(await buttonOf(dialogOf(page), "Approve").count(), 0);
  await press(page, "Cancel");

  const file = (name) => page.locator(".file", { has: page.locator(".path", { hasText: name }) });
  await sees(file("a.txt"), "three");
  assert.deepEqual(await file("a.txt").locator(".diff-line").allTextContents(),
    ["11 one", "2--- two", "2+++ 2", "33 three"]);
  await sees(file("old.txt"), "Deleted");
  await sees(file("bin"), "binary, 1 byte");
  await sees(file("link"), "symbolic link");
  assert(fs.existsSync(gateway.workspace("bot", "old.txt")));
  await press(page, "Approve");
  assert.equal((await bot.wait(action)).status, "succeeded");
  assert.equal(fs.readFileSync(gateway.workspace("bot", "a.txt"), "utf8"), "one\n++ 2\nthree\n");
});

test("a failed run is flagged above its diff, and an HTTP error is no success", async (t) => {
  const api = http.createServer((_request, response) => response.writeHead(500).end()).listen(0, "127.0.0.1");
  await once(api, "listening");
  t.after(() => api.close());
  const host = `127.0.0.1:${api.address().port}`;
  const { gateway, open } =
    await serve(t, oneProfile({ file_write: "review", approval_required: false, network: [host] }));
  const [bot, bo] = [gateway.agent(), gateway.user("bo", ["approver", "auditor"])];
  const request = await bot.submit("http_request", { url: `http://${host}/` });
  const page = await open(bo, pageOf(await bot.shell("echo 1 > f; mkdir /tmp/artifacts/plots; exit 3")));
  await sees(page, "plots: it is not a regular file");
  await sees(page, "It failed with exit code 3.");
  await press(page, "Approve");
  await sees(page, "its changes to 1 path (f) were applied all the same");
  await sees(cardOf(page, "Changes to 1 file"), "Applied");

  await page.goto(pageOf(request));
  await sees(page.locator(".action-head"), "HTTP 500");
  assert.equal(await page.getByText("Succeeded").count(), 0);
  await page.goto("/activity");
  await sees(page.locator(`[data-id=${request.id}]`), "HTTP 500");
  await sees(cardOf(page, "Outcomes"), "Done1");
  await page.goto(pageOf(request));
  await page.getByRole("link", { name: "Check the receipt" }).click();
  await sees(cardOf(page, "What it proves"), "HTTP 500");
});

test("an edit makes a new action, and a grant covers repeats until it is revoked", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  const [bot, bo] = [gateway.agent(), gateway.user("bo", ["approver", "admin"])];
  const original = await bot.shell("echo typo");
  const page = await open(bo, pageOf(original));
  await press(page, "Edit");
  await type(page, "Command", "echo fixed");
  await press(page, "Submit the edit");
  await sees(page, "You cannot vote: bo edited this action");
  assert.equal((await bot.fetch({ id: (await bot.fetch(original)).superseded_by })).args.command, "echo fixed");

  await page.goto(pageOf(await bot.shell("echo one")));
  await press(page, "Grant");
  await page.getByLabel("Also allow").selectOption("pattern");
  await type(page, "Pattern", "*");
  await press(page, "Approve and grant");
  await sees(dialogOf(page), "too wide");
  await type(page, "Pattern", "echo *");
  await press(page, "Approve and grant");
  await sees(page, "Granted: ");
  assert.equal((await bot.shell("echo two")).status, "succeeded");

  await page.goto("/admin?tab=grants");
  await sees(page, "9 uses");
  await page.goto("/account");
  await sees(page, "9 uses");
  await press(page, "Revoke: bot");
  await sees(page, "Grant revoked.");
  assert.equal((await bot.shell("echo three")).status, "pending");
});

test("a governed change of policy shows its diff and its replay", async (t) => {
  const policy = (required) =>
    `version: 1\nagents: {bot: main}\nprofiles:\n  main:\n    approval_required: ${required}\n`;
  const { gateway, open } = await serve(t, policy(true));
  const [bot, bo] = [gateway.agent(), gateway.user("bo", ["approver"], ["security"])];
  await bo.reject(await bot.shell("echo earlier"));
  await gateway.stop();
  gateway.write("assent.yaml", "governed_policy: {groups: [security]}");
  await gateway.start();
  await gateway.reload(policy(false));
  const page = await open(bo);
  await page.getByRole("link", { name: "A change of policy" }).click();
  await sees(page.locator(".diff-line.added"), "false");
  await sees(cardOf(page, "Replayed over past actions"), "echo earlier");
  await press(page, "Approve");
  await sees(page, "Succeeded");
  assert.equal((await bot.shell("echo later")).status, "succeeded");
});
