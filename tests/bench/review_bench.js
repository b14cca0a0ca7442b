// How soon a review shows its first diff, with 10 files and with 2,000, and how smoothly the large one scrolls.
import assert from "node:assert/strict";
import { launch, newContext, signIn } from "../browser/browser.js";
import { Gateway, oneProfile } from "../browser/gateway.js";

const SIZES = [10, 2000];
const ROUNDS = Number(process.env.ROUNDS ?? 7);
const MOST_RATIO = 1.5;
/** Each file has 50 of its 100 lines replaced, which makes 100 changed lines. */
const CONTENT = Array.from({ length: 100 }, (_, at) =>
  `    ${at % 20 < 10 ? "before" : "total"}_${at} = compute(order.items[${at}], rate="standard")\n`).join("");

/** From the start of navigation, or from a click, until a frame with a diff's lines has been drawn. */
function timeFirstDiff() {
  let start = 0;
  addEventListener("click", (event) => (start = event.timeStamp), true);
  window.firstDiff = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (document.querySelector(".diff-line")) {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
      }
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}

/** Scrolls at 100 pixels a frame or, with `leaps`, jumps through the whole set and waits for lines each time. */
async function scrollThrough(leaps) {
  const frame = () => new Promise(requestAnimationFrame);
  const isDrawn = () => Boolean(document.elementFromPoint(innerWidth * 0.7, innerHeight / 2)
    .closest(".diff-line, .diff-gap, .file-head"));
  const found = { times: [], elements: 0, blanks: 0 };
  document.querySelector(".review").scrollIntoView();
  for (let step = 1, last = await frame(); step <= (leaps ? 99 : 1000); step++) {
    scrollTo(0, leaps ? document.documentElement.scrollHeight * step / 100 : scrollY + 100);
    let now = await frame();
    while (leaps && !isDrawn() && now - last < 5000) {
      now = await frame();
    }
    found.times.push(now - last);
    found.blanks += isDrawn() ? 0 : 1;
    found.elements = Math.max(found.elements, document.getElementsByTagName("*").length);
    last = now;
  }
  return found;
}

const percentile = (values, share) =>
  Math.round(values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]);

const gateway = await new Gateway(oneProfile({ file_write: "review", approval_required: false })).start();
const browser = await launch();
const [bot, bo] = [gateway.agent(), gateway.user()];

/** A set that nobody has opened. */
async function hold(files) {
  const action = await bot.shell(`ls | head -${files} | xargs sed -i s/before/after/`);
  assert.equal(action.changes.length, files);
  return action;
}

/** In a new profile, so that nothing is cached. */
async function opening(action, isByClick, then = () => {}) {
  const context = await newContext(browser, gateway, []);
  await signIn(context, gateway, "bo");
  const page = await context.newPage();
  await page.addInitScript(timeFirstDiff);
  await page.goto(isByClick ? "/" : `/actions/${action.id}`);
  if (isByClick) {
    await page.locator(`a[href="/actions/${action.id}"]`).click();
  }
  const ms = await page.evaluate(() => window.firstDiff);
  await then(page);
  await context.close();
  return ms;
}

async function compareOpenings(isByClick) {
  const times = { first: SIZES.map(() => []), later: SIZES.map(() => []) };
  for (let round = 0; round < ROUNDS; round++) {
    // In turns, so that whatever else the machine does falls on both sizes.
    for (const at of round % 2 ? [1, 0] : [0, 1]) {
      const action = await hold(SIZES[at]);
      times.first[at].push(await opening(action, isByClick));
      times.later[at].push(await opening(action, isByClick));
      await bo.reject(action);
    }
  }
  for (const [which, sizes] of Object.entries(times)) {
    const [small, large] = sizes.map((values) => percentile(values, 0.5));
    console.log(`first diff ${isByClick ? "after a click in the inbox" : "of a cold load"}, ${which} opening: ` +
      `${small} ms with 10 files, ${large} ms with 2,000, ${(large / small).toFixed(2)} times ` +
      `(medians of ${ROUNDS}; target: ${MOST_RATIO})`);
  }
}

async function measureScrolling(page) {
  await page.getByText("+100,000−100,000").first().waitFor();
  await page.getByText(/Loading .* more files/).waitFor({ state: "detached" });
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const { times: frames, blanks, elements } = await page.evaluate(scrollThrough, false);
  const { metrics } = await session.send("Performance.getMetrics");
  const busyMs = 1000 * metrics.find(({ name }) => name === "TaskDuration").value / frames.length;
  console.log(`scrolling 2,000 files: ${percentile(frames, 0.5)} ms between frames at the median, ` +
    `${percentile(frames, 0.99)} at the 99th percentile and ${percentile(frames, 1)} at most; ` +
    `${busyMs.toFixed(1)} ms of CPU a frame; ${blanks} of ${frames.length} frames waited for lines`);
  const leaps = await page.evaluate(scrollThrough, true);
  console.log(`jumping through them: lines after ${percentile(leaps.times, 0.5)} ms at the median and ` +
    `${percentile(leaps.times, 1)} at most; never more than ${Math.max(elements, leaps.elements)} elements`);
}

try {
  gateway.furnish("bot",
    Object.fromEntries(Array.from({ length: SIZES[1] }, (_, at) => [`m${1000 + at}.py`, CONTENT])));
  await compareOpenings(false);
  await compareOpenings(true);
  await opening(await hold(SIZES[1]), false, measureScrolling);
} finally {
  await browser.close();
  await gateway.remove();
}
