// How much the dashboard weighs, and how soon its inbox is usable with 10,000 pending actions.
import assert from "node:assert/strict";
import { launch, newContext, signIn } from "../browser/browser.js";
import { Gateway, oneProfile } from "../browser/gateway.js";

const PENDING = 10_000;
const SENDERS = 50;
const LOADS = 7;

/** From the start of navigation until a frame with the rows has been drawn and a row has taken a key. */
function timeUntilUsable() {
  window.usable = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (document.querySelector(".row")) {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => {
          document.dispatchEvent(new KeyboardEvent("keydown", { key: "j" }));
          resolve({ ms: performance.now(), tookKey: document.activeElement.matches(".row a") });
        }));
      }
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}

/** In a new profile, so that nothing is cached. */
async function load(browser, gateway) {
  const context = await newContext(browser, gateway, []);
  await signIn(context, gateway, "bo");
  const page = await context.newPage();
  await page.addInitScript(timeUntilUsable);
  await page.goto("/");
  const { ms, tookKey } = await page.evaluate(() => window.usable);
  assert(tookKey);
  await page.getByText("10,000 actions for you to decide").waitFor();
  const bytes = await page.evaluate(() => performance.getEntries()
    .filter(({ name, entryType }) => entryType === "navigation" || name.includes("/assets/"))
    .reduce((sum, entry) => sum + entry.decodedBodySize, 0));
  await context.close();
  return { ms, bytes };
}

const gateway = await new Gateway(oneProfile({ caller_tools: ["refund"], limits: { pending: PENDING } })).start();
const browser = await launch();
try {
  gateway.user("bo");
  const bot = gateway.agent();
  await Promise.all(Array.from({ length: SENDERS }, async (_, sender) => {
    for (let order = sender; order < PENDING; order += SENDERS) {
      await bot.submit("refund", { order, amount: 25 }, { reason: "The parcel arrived damaged." });
    }
  }));
  const loads = [];
  while (loads.length < LOADS) {
    loads.push(await load(browser, gateway));
  }
  const times = loads.map(({ ms }) => Math.round(ms)).sort((a, b) => a - b);
  console.log(`dashboard: ${(loads[0].bytes / 1000).toFixed(0)} KB of assets (target: under 200)`);
  console.log(`inbox usable with ${PENDING} pending: median ${times[LOADS >> 1]} ms, ` +
    `slowest ${times.at(-1)} ms of ${LOADS} cold loads (target: 1000)`);
} finally {
  await browser.close();
  await gateway.remove();
}
