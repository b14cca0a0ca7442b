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
  await page.locator("main > [tabindex] h1").waitFor({ state: "attached" });
  const old = await page.evaluateHandle((to) => {
    const heading = document.querySelector("main > [tabindex] h1");
    const link = Object.assign(document.body.appendChild(document.createElement("a")), { href: to });
    link.click();
    link.remove();
    return heading;
  }, address);
  await page.waitForFunction((heading) => !heading.isConnected && document.querySelector("h1"), old);
}
