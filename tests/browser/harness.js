// What the tests share: one browser, and a gateway for each test.
import assert from "node:assert/strict";
import { after, before } from "node:test";
import { launch, newContext, signIn } from "./browser.js";
import { Gateway } from "./gateway.js";

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

/**
 * `open(person, address)` gives a page, signed in unless `person` is null. The test fails on any
 * script error, breach of the CSP or request to another host, and if the gateway ends badly.
 */
export async function serve(test, policy, config) {
  const gateway = await new Gateway(policy, config).start();
  const [contexts, problems] = [[], []];
  test.after(async () => {
    await Promise.all(contexts.map((context) => context.close()));
    await gateway.remove();
    assert.deepEqual(problems, []);
  });
  async function open(person, address = "/", options = {}) {
    const context = await newContext(browser, gateway, problems, { reducedMotion: "reduce", ...options });
    contexts.push(context);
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
