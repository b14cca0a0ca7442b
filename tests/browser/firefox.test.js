// The main flow in Debian's Firefox. Playwright drives only a build of its own, so this uses Puppeteer.
import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { findProgram } from "./browser.js";
import { eventually, Gateway, oneProfile, PATIENCE_MS } from "./gateway.js";

/** Whatever is not for this machine goes to a proxy that hangs up. */
async function launchFirefox(t) {
  const proxy = net.createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  t.after(() => proxy.close());
  await once(proxy, "listening");
  const { address, port } = proxy.address();
  const settings = {
    type: 1, http: address, http_port: port, ssl: address, ssl_port: port, failover_direct: false, allow_bypass: false,
  };
  return puppeteer.launch({
    browser: "firefox", executablePath: findProgram("firefox-esr", "FIREFOX"), timeout: PATIENCE_MS,
    defaultViewport: { width: 1280, height: 800 },
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" }, // without which it keeps asking for its settings
    extraPrefsFirefox: {
      ...Object.fromEntries(Object.entries(settings).map(([name, value]) => [`network.proxy.${name}`, value])),
      "network.trr.mode": 5,
    },
  });
}

test("in Firefox, a newcomer reads a draft, rejects it with a note, approves the next, and finds that", async (t) => {
  const browser = await launchFirefox(t);
  t.after(() => browser.close());
  const gateway = await new Gateway(oneProfile({ file_write: "draft", approval_required: false })).start();
  t.after(() => gateway.remove());
  const [bot] = [gateway.agent(), gateway.user("bo")];
  gateway.repository("bot", { "a.txt": "one\ntwo\nthree\n" });

  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  const sees = (text) => eventually(() => page.evaluate((words) => document.body.innerText.includes(words), text));
  const click = async (selector) => {
    await page.waitForSelector("[inert]", { hidden: true });
    await page.locator(selector).click();
  };
  const press = (name, within = "") => click(`::-p-xpath(${within}//button[normalize-space()="${name}"])`);
  const follow = (name) => click(`::-p-xpath(//a[contains(., "${name}")])`);

  await page.goto(`${gateway.url}/sign-in#invite=${gateway.invite("bo")}`);
  await press("Continue");
  await sees("Choose how you will sign in next time.");
  await follow("Inbox");

  await bot.shell("sed -i s/two/zwei/ a.txt; seq 9001 > b.txt; git add .; git commit -m Count");
  const first = await bot.submit("submit_draft", { summary: "Count in German" });
  await follow("Count in German");
  await sees("+9,002");
  await click("[aria-label='a.txt'] [data-line='new-2'] > button");
  await page.keyboard.type("In French");
  await press("Keep note");
  await press("Side by side");
  await eventually(() => page.$eval("[aria-label='b.txt']", (file) => {
    file.scrollIntoView({ block: "end" });
    return file.querySelector("[data-line='new-9001']") !== null;
  }));
  await press("Reject");
  await press("Reject", "//dialog");
  assert.match((await bot.wait(first)).error, /a\.txt:2\n.*zwei\n.*In French/);

  await bot.shell("sed -i s/zwei/deux/ a.txt; git commit -am French");
  const second = await bot.submit("submit_draft", { summary: "Count in French" });
  await page.setViewport({ width: 390, height: 844 });
  await page.goto(`${gateway.url}/actions/${second.id}`);
  await sees("1 changed, 1 unchanged");
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await press("Approve");
  assert.equal((await bot.wait(second)).applied, true);

  await page.goto(`${gateway.url}/activity?approved_by=bo`);
  await sees("Count in French");
  assert(!await page.evaluate(() => document.body.innerText.includes("Count in German")));
  await page.goto(`${gateway.url}/audit?action=${second.id}`);
  await sees("The receipt holds.");
  assert.deepEqual(problems, []);
});
