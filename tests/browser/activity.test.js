// The Activity page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { oneProfile } from "./gateway.js";
import { cardOf, download, sees, serve, type } from "./harness.js";

test("activity is searched through its address, charted and downloaded", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ rules: [{ id: "removals", effect: "ask", command: "rm" }] }));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  await bo.reject(await bot.shell("rm one", { reason: "=1+1" }));
  await bot.shell("rm two");
  const page = await open(bo, "/activity");
  await sees(cardOf(page, "Rules that ask most"), "removals2");
  await sees(cardOf(page, "Outcomes"), "Rejected1");
  await page.getByLabel("Person").selectOption("bo");
  await page.getByText("rm two").waitFor({ state: "detached" });
  assert.equal(page.url(), `${gateway.url}/activity?person=bo`);
  await page.reload();
  await sees(page, "rm one");
  const csv = await download(page, "Download CSV");
  assert(csv.includes("'=1+1") && !csv.includes("rm two"), csv);
  await type(page, "To (UTC)", "2020-01-01");
  await sees(page, "Nothing matches this search.");
});
