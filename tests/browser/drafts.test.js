// A draft's submission, and what a change set does to git, as their approver sees them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { oneProfile } from "./gateway.js";
import { cardOf, dialogOf, press, sees, serve } from "./harness.js";

test("a submission shows its claim, each commit, each moved ref and what was left out", async (t) => {
  const { gateway, open } =
    await serve(t, oneProfile({ file_write: "draft", approval_required: false, scratch: ["out/**"] }));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  gateway.repository("bot", { "a.txt": "one\n", "old.txt": "the same words\n" });
  await bot.shell(`echo secret > b.txt && git add b.txt && git commit -m '<img src=x>' &&
    git mv old.txt new.txt &&
    git rm b.txt && echo two > a.txt && git commit -am 'Say two\u202E' && mkdir out && touch out/1 out/2`);
  const held = await bot.submit("submit_draft", { summary: "<b>Only</b> a.txt" });
  const page = await open(bo, `/actions/${held.id}`);
  for (const words of ["bot asks to apply its draft", "<b>Only</b> a.txt", "Contains hidden characters"]) {
    await sees(page, words);
  }
  await sees(cardOf(page, "Branches and tags"), "Moves branch main");
  await sees(cardOf(page, "2 new commits"), "<img src=x>");
  await cardOf(page, "2 new commits").locator(".git-item", { hasText: "<img src=x>" }).locator("summary").click();
  await sees(cardOf(page, "2 new commits"), "secret");
  await sees(cardOf(page, "Left out"), "2 files");
  await sees(cardOf(page, "Changes to 2 files"), "old.txt → new.txt");
  assert.equal(await page.getByText("the same words").count(), 0);
  assert.equal(await page.locator("article img").count(), 0);
  assert.equal(await page.getByRole("button", { name: "Edit" }).count(), 0);
  await press(page, "Approve");
  await sees(page, "Applied");

  await bot.shell("git tag first HEAD~2");
  await bot.submit("submit_draft", { summary: "Nothing much" });
  await page.goto("/");
  await sees(page, "1 ref");
  await page.getByRole("link", { name: "Nothing much" }).click();
  await sees(page, "Changes to git alone");
  await sees(page, "Creates tag first");
});

test("an admin sees the open drafts, and discards one", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ file_write: "draft", approval_required: false }));
  const bot = gateway.agent();
  await bot.shell("touch a");
  const held = await bot.submit("submit_draft", { summary: "Add a" });
  const page = await open(gateway.user("root", ["admin"]), "/admin?tab=drafts");
  assert.equal(await page.getByRole("link", { name: "Submitted" }).getAttribute("href"), `/actions/${held.id}`);
  await press(page, "Discard: main of bot");
  await press(dialogOf(page), "Discard");
  await sees(page, "No open drafts");
  assert.equal((await bot.wait(held)).status, "cancelled");
});
