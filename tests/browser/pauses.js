// For tests of many steps, which would spend most of their time in the dashboard's own pauses.
import { serve } from "./harness.js";

/** In the page: the pauses before a refresh, a new button, a reconnection and a poll take a tenth. */
function shortenPauses() {
  const [timeout, interval] = [window.setTimeout, window.setInterval];
  window.setTimeout = (work, ms, ...rest) => timeout(work, ms >= 300 && ms <= 1500 ? ms / 10 : ms, ...rest);
  window.setInterval = (work, ms, ...rest) => interval(work, ms === 3000 ? ms / 10 : ms, ...rest);
}

/** As `serve`, with short pauses. */
export async function serveBriskly(test, policy, config) {
  const { gateway, open } = await serve(test, policy, config);
  return {
    gateway,
    async open(person, address = "/", options = {}) {
      const page = await open(person, "about:blank", options);
      await page.context().addInitScript(shortenPauses);
      await page.goto(address);
      return page;
    },
  };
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
