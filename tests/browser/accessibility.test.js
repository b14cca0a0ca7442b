// Every page, with something on it. `make test-slow` runs this with axe, at both widths.
import { test } from "node:test";
import { looksRight, press, sees, serve } from "./harness.js";
import { POLICY, settled, stage } from "./scene.js";

test("no page has a violation, or scrolls sideways", async (t) => {
  const { gateway, open } = await serve(t, POLICY);
  const { person, pages } = await stage(gateway);
  await settled(await open(null));
  const page = await open(person);
  for (const address of Object.values(pages)) {
    await page.goto(address);
    await settled(page);
    await looksRight(page);
  }
  await page.goto(pages.hidden);
  await press(page, "Grant");
  await looksRight(page);
  await page.goto(pages.inbox);
  await page.getByLabel("Select all").check();
  await press(page, "Review");
  await sees(page, "Leave out");
});
