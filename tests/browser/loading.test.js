// How the dashboard's own files reach the browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { press, sees, serve } from "./harness.js";

const fetched = (page) => page.evaluate(() => performance.getEntriesByType("resource")
  .map(({ name, decodedBodySize }) => ({ path: new URL(name).pathname, bytes: decodedBodySize }))
  .filter(({ path }) => path.startsWith("/assets/")));

test("the page forbids inline code, framing and markup from strings", async (t) => {
  const { gateway, open, problems } = await serve(t);
  const fetchOwn = (route) => fetch(`http://127.0.0.1:${gateway.port}${route}`);
  const response = await fetchOwn("/");
  const policy = response.headers.get("Content-Security-Policy");
  assert.match(policy, /default-src 'none'; script-src 'self'; style-src 'self';.*frame-ancestors 'none'/);
  assert.doesNotMatch(policy, /unsafe|\*|data:/);

  const [asset] = (await response.text()).match(/\/assets\/[^"]+/);
  assert.match((await fetchOwn(asset)).headers.get("Cache-Control"), /^public.*immutable$/);
  assert.equal((await fetchOwn(asset.replace(/[^/]+$/, "none.js"))).status, 404);
  assert.equal((await fetchOwn("/assets/older/app/main.js")).status, 404);

  const page = await open(null);
  await assert.rejects(page.evaluate(() => (document.body.innerHTML = "<b>markup</b>")), /TrustedHTML/);
  await page.close();
  problems.length = 0; // the refusal that was just asked for
});

test("the first page loads only what it needs, all at once, and others come when they are opened", async (t) => {
  const { gateway, open } = await serve(t);
  const page = await open(gateway.user());
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  const files = await fetched(page);
  const paths = files.map(({ path }) => path);
  assert.deepEqual(paths.filter((path) => /\/(admin|audit|review|drafts)\/|activity|charts|sign-in/.test(path)), []);
  const named = await page.locator("link[rel=modulepreload]").evaluateAll((all) =>
    all.map(({ href }) => new URL(href).pathname));
  assert.deepEqual(paths.filter((path) => path.endsWith(".js")).sort(), named.sort());
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  assert(total > 0 && total < 120_000, `${total} bytes`);

  // As after an upgrade, when the modules that an open tab knows of are gone.
  await page.route("**/pages/audit.js", (route) => route.fulfill({ status: 404 }), { times: 1 });
  await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name: "Audit" }).click()]);
  await page.getByRole("heading", { name: "Audit", exact: true }).waitFor();

  await page.route("**/pages/policy.js", (route) => route.abort());
  await page.goto("/policy");
  await sees(page, "could not be fetched");
  await page.unrouteAll();
  await press(page, "Try again");
  await page.getByRole("heading", { name: "Policy", exact: true }).waitFor();
});
