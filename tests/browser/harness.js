// What the tests share: one browser, and a gateway for each test.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before } from "node:test";
import axe from "axe-core";
import { launch, newContext, signIn } from "./browser.js";
import { Gateway } from "./gateway.js";

/** Every test runs on a laptop in the light theme and, with WIDTH=390, on a phone in the dark one. */
export const isPhone = process.env.WIDTH === "390";
const SCREEN = isPhone ? { viewport: { width: 390, height: 844 }, colorScheme: "dark", hasTouch: true } : {};

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

/** In the page: the pauses before a refresh, a new button, a reconnection and a poll take a tenth. */
function shortenPauses() {
  const [timeout, interval] = [window.setTimeout, window.setInterval];
  window.setTimeout = (work, ms, ...rest) => timeout(work, ms >= 300 && ms <= 1500 ? ms / 10 : ms, ...rest);
  window.setInterval = (work, ms, ...rest) => interval(work, ms === 3000 ? ms / 10 : ms, ...rest);
}

/** Fails if the page scrolls sideways and, with AXE=1, if axe finds anything. */
export async function looksRight(page) {
  const where = new URL(page.url()).pathname;
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${where} scrolls sideways`);
  if (process.env.AXE) {
    await page.locator("[inert]").first().waitFor({ state: "detached" }); // which axe would pass over
    if (!await page.evaluate(() => "axe" in window)) {
      await page.evaluate(axe.source);
    }
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
    assert.deepEqual(violations.map(({ id, nodes }) => `${where}: ${id} at ${nodes.map(({ target }) => target)}`), []);
  }
}

/**
 * `open(person, address)` gives a page, signed in unless `person` is null. The test fails on any
 * script error, breach of the CSP or request to another host, if a page that it leaves open
 * does not look right, and if the gateway ends badly.
 */
export async function serve(test, policy, config) {
  const gateway = await new Gateway(policy, config).start();
  const [contexts, problems] = [[], []];
  test.after(async () => {
    const pages = contexts.flatMap((context) => context.pages());
    for (const page of test.error ? [] : pages) {
      await looksRight(page).catch((error) => problems.push(error.message));
    }
    await Promise.all(contexts.map((context) => context.close()));
    await gateway.remove();
    assert.deepEqual(problems, []);
  });
  async function open(person, address = "/", options = {}) {
    const context = await newContext(browser, gateway, problems, { reducedMotion: "reduce", ...SCREEN, ...options });
    contexts.push(context);
    await context.addInitScript(shortenPauses);
    if (person) {
      await signIn(context, gateway, person.name);
    }
    const page = await context.newPage();
    await page.goto(address);
    return page;
  }
  return { gateway, open, problems };
}

export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const buttonOf = (scope, name) => scope.getByRole("button", { name, exact: true });
export const press = (scope, name) => buttonOf(scope, name).click();
export const type = (scope, label, text) => scope.getByLabel(label, { exact: true }).fill(text);
export const dialogOf = (page) => page.getByRole("dialog");
export const cardOf = (page, name) => page.locator("section", { has: page.getByRole("heading", { name }) });

/** Follows a link, and returns the text of the file that comes. */
export async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  return fs.readFileSync(await file.path(), "utf8");
}

/** Goes to a page as a link would, without loading the dashboard again. */
export async function visit(page, address) {
  const shown = page.locator("main > [tabindex]:not([inert])"); // it is inert from a click until the next is there
  await shown.evaluate((outlet, href) => {
    const link = Object.assign(outlet.appendChild(document.createElement("a")), { href });
    link.click();
    link.remove();
  }, address);
  await shown.waitFor();
}
