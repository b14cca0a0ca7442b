// axe on every page: light on a laptop, and dark on a phone.
import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { press, sees, serve } from "./harness.js";
import { POLICY, settled, stage, VIEWPORTS } from "./scene.js";

async function faultsOf(page, name) {
  await page.evaluate(axe.source);
  const faults = [];
  for (const [at, colorScheme] of ["light", "dark"].entries()) {
    await page.setViewportSize(VIEWPORTS[at]);
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
    faults.push(...violations.filter(({ impact }) => impact === "serious" || impact === "critical")
      .map(({ id, nodes }) => `${name}, ${colorScheme}: ${id} at ${nodes.map((node) => node.target).join(", ")}`));
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) {
      faults.push(`${name}, ${colorScheme}: scrolls sideways`);
    }
  }
  return faults;
}

test("no page has a serious violation, or scrolls sideways", async (t) => {
  const { gateway, open } = await serve(t, POLICY);
  const { person, pages } = await stage(gateway);
  const door = await open(null);
  await settled(door);
  const faults = await faultsOf(door, "sign-in");
  const page = await open(person);
  for (const [name, address] of Object.entries(pages)) {
    await page.goto(address);
    await settled(page);
    await page.locator("[inert]").waitFor({ state: "detached" }); // which axe would pass over
    faults.push(...await faultsOf(page, name));
  }
  await page.goto(pages.hidden);
  await press(page, "Grant");
  faults.push(...await faultsOf(page, "grant"));
  await page.goto(pages.inbox);
  await page.getByLabel("Select all").check();
  await press(page, "Review");
  await sees(page, "Leave out");
  faults.push(...await faultsOf(page, "review"));
  assert.deepEqual(faults, []);
});
