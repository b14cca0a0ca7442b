// The Policy page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { oneProfile } from "./gateway.js";
import { cardOf, press, sees, serve } from "./harness.js";

test("the policy shows its history and a failed reload, and can be tried", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  gateway.agent();
  const page = await open(gateway.user(), "/policy");
  await press(page, "Try it");
  await sees(page, "Held for approval");
  await gateway.reload(oneProfile({ rules: [{ id: "no-git", effect: "deny", command: "git" }] }));
  await sees(page.locator("pre"), "no-git");
  await press(page, "Try it");
  await sees(cardOf(page, "Try an action"), "Denied");
  await gateway.reload(oneProfile({ netwrok: "any" }));
  await sees(page.locator(".notice", { hasText: "The last reload failed" }), "netwrok");
  await cardOf(page, "History").getByRole("link").nth(1).click();
  await sees(page, "No longer in force");
  assert.doesNotMatch(await page.locator("pre").textContent(), /no-git/);
});
