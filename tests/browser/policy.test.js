// The Policy page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { oneProfile } from "./gateway.js";
import { cardOf, looksRight, press, sees, serve, type, visit } from "./harness.js";

const NO_GIT = oneProfile({ rules: [{ id: "no-git", effect: "deny", command: "git" }] });

test("the policy shows its history and a failed reload, and can be tried", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  gateway.agent();
  const page = await open(gateway.user(), "/policy");
  const answer = cardOf(page, "Try an action").locator(".notice");
  await press(page, "Try it");
  await sees(answer, "Held for approval");
  await gateway.reload(NO_GIT);
  await sees(page.locator("pre"), "no-git");
  await sees(answer, "Denied");
  await type(page, "Arguments", '{"command": "ls"}');
  await answer.waitFor({ state: "detached" });

  const failure = page.locator(".notice", { hasText: "The last reload failed" });
  await gateway.reload(oneProfile({ netwrok: "any" }));
  await sees(failure, "netwrok");
  await looksRight(page);
  await gateway.reload(NO_GIT);
  await failure.waitFor({ state: "detached" });
  await cardOf(page, "History").getByRole("link").nth(1).click();
  await sees(page, "No longer in force");
  assert.doesNotMatch(await page.locator("pre").textContent(), /no-git/);
});

test("a governed change shows while it waits, with its diff and its replay", async (t) => {
  const policy = (required) =>
    `version: 1\nagents: {bot: main}\nprofiles:\n  main:\n    approval_required: ${required}\n`;
  const { gateway, open } = await serve(t, policy(true), { governed_policy: { groups: ["security"] } });
  const bo = gateway.user("bo", ["approver"], ["security"]);
  const page = await open(bo, "/policy");
  await sees(page, "There is no agent to try it as yet.");
  const bot = gateway.agent();
  await bo.reject(await bot.shell("echo earlier"));
  await gateway.reload(policy(false));
  const link = page.getByRole("link", { name: "Review the change" });
  const id = (await link.getAttribute("href")).split("/").at(-1);
  await looksRight(page);
  await bo.reject({ id });
  await link.waitFor({ state: "detached" });

  await gateway.reload(`${policy(false)}# again\n`);
  await link.waitFor();
  await visit(page, "/");
  await page.getByRole("link", { name: "A change of policy" }).click();
  await sees(page.locator(".diff-line.added"), "false");
  await sees(cardOf(page, "Replayed over past actions"), "echo earlier");
  await press(page, "Approve");
  await sees(page, "Succeeded");
  assert.equal((await bot.shell("echo later")).status, "succeeded");
});
