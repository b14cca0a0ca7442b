// Saves a picture of every page, at both widths and in both themes: node screenshots.js FOLDER
import assert from "node:assert/strict";
import { launch, newContext, signIn } from "./browser.js";
import { Gateway } from "./gateway.js";
import { POLICY, settled, stage, VIEWPORTS } from "./scene.js";

const folder = process.argv[2];
assert(folder, "name the folder to save the pictures in");
const gateway = await new Gateway(POLICY).start();
const browser = await launch();
const problems = [];

async function shoot(page, name) {
  for (const viewport of VIEWPORTS) {
    // As tall as the page, so that the bars which stick to its foot stand there.
    await page.setViewportSize(viewport);
    const height = await page.evaluate(() => document.documentElement.scrollHeight);
    await page.setViewportSize({ ...viewport, height });
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${folder}/${name}-${viewport.width}-${colorScheme}.png` });
    }
  }
}

async function visit(page, name, address) {
  await page.goto(address);
  await settled(page);
  await shoot(page, name);
}

try {
  const context = await newContext(browser, gateway, problems);
  const page = await context.newPage();
  await visit(page, "sign-in", "/");
  await signIn(context, gateway, gateway.user("cy").name);
  await visit(page, "new", "/");
  const { person, pages } = await stage(gateway);
  await signIn(context, gateway, person.name);
  for (const [name, address] of Object.entries(pages)) {
    await visit(page, name, address);
  }
  await page.setViewportSize({ width: 1280, height: 934 });
  await page.emulateMedia({ colorScheme: "light" });
  await page.goto(pages.draft);
  await settled(page);
  await page.screenshot({ path: `${folder}/dashboard.png` });
  await page.goto(pages.hidden);
  await page.getByRole("button", { name: "Grant" }).click();
  await shoot(page, "grant");
  await page.goto("/");
  await page.getByLabel("Select all").check();
  await page.getByRole("button", { name: "Review" }).click();
  await page.getByText("1 of 4", { exact: true }).waitFor();
  await shoot(page, "review");
  assert.deepEqual(problems, []);
} finally {
  await browser.close();
  await gateway.remove();
}
