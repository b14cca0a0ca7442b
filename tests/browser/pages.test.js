// Activity, audit, policy and admin.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { once } from "node:events";
import { test } from "node:test";
import { verifyReceipt } from "../../web-ui/audit/receipt.js";
import { eventually, Gateway, oneProfile } from "./gateway.js";
import { cardOf, dialogOf, press, sees, serve, type } from "./harness.js";

async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  return fs.readFileSync(await file.path(), "utf8");
}

test("activity is searched through its address, charted and downloaded", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ rules: [{ id: "removals", effect: "ask", command: "rm" }] }));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  await bo.reject(await bot.shell("rm one", { reason: "=1+1" }));
  await bot.shell("rm two");
  const page = await open(bo, "/activity");
  await sees(cardOf(page, "Rules that ask most"), "removals2");
  await sees(cardOf(page, "Outcomes"), "Rejected1");
  await page.getByLabel("Person").selectOption("bo");
  await page.getByText("rm two").waitFor({ state: "detached" });
  assert.equal(page.url(), `${gateway.url}/activity?person=bo`);
  await page.reload();
  await sees(page, "rm one");
  const csv = await download(page, "Download CSV");
  assert(csv.includes("'=1+1") && !csv.includes("rm two"), csv);
  await type(page, "To (UTC)", "2020-01-01");
  await sees(page, "Nothing matches this search.");
});

test("a receipt is checked in the browser, and any damage to it is named", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  const [bot, bo] = [gateway.agent(), gateway.user("bo", ["approver", "auditor"])];
  const action = await bot.shell("echo honest");
  await bot.wait(await bo.approve(action));
  const page = await open(bo, `/actions/${action.id}`);
  await page.getByRole("link", { name: "Check the receipt" }).click();
  await sees(page, "The receipt holds.");
  await sees(page, "This browser checked the signature.");
  const text = await download(page, "Save the receipt");
  assert.match(await download(page, "Export the log"), /records\.jsonl/);

  const buffer = Buffer.from(text.replaceAll("echo honest", "echo forged"));
  await page.getByLabel("Or a saved receipt").setInputFiles({ name: "r.json", mimeType: "application/json", buffer });
  await press(page, "Check the receipt");
  await sees(page, /its payload "\w+" was changed/);
  assert.equal(await page.getByText("The receipt holds.").count(), 0);

  const key = gateway.command("audit", "key");
  const damages = [
    [(receipt) => (receipt.records[1].leaf = receipt.records[1].leaf.replace("approve", "reject")), /signed root/],
    [(receipt) => receipt.records[0].proof.pop(), /signed root/],
    [(receipt) => receipt.records.splice(1, 1), /not the next record/],
    [(receipt) => receipt.records.shift(), /not the next record/],
    [(receipt) => (receipt.action = "act_other"), /not the next record/],
    [(receipt) => (receipt.checkpoint = receipt.checkpoint.replace(/\n(\d+)\n/, "\n$10\n")), /signature is wrong/],
    [(receipt) => (receipt.records = []), /not a receipt/],
  ];
  for (const [damage, complaint] of damages) {
    const receipt = JSON.parse(text);
    damage(receipt);
    await assert.rejects(verifyReceipt(JSON.stringify(receipt), key), complaint);
  }
  const other = new Gateway();
  t.after(() => fs.rmSync(other.scratch, { recursive: true }));
  await assert.rejects(verifyReceipt(text, other.command("audit", "key")), /not signed by this key/);
  await assert.rejects(verifyReceipt(text, "no key"), /not a verifier key/);

  // Each size of log has proofs of another shape.
  for (let count = 0; count < 20; count++) {
    for (const { id } of [action, await bot.shell("true")]) {
      assert.equal((await verifyReceipt(JSON.stringify(await bo.call(`/v1/actions/${id}/receipt`)), key)).withheld, 0);
    }
  }
});

test("the policy shows its history and a failed reload, and can be tried", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  gateway.agent();
  const page = await open(gateway.user(), "/policy");
  await press(page, "Try it");
  await sees(page, "Held for approval");
  await gateway.reload(oneProfile({ rules: [{ id: "no-git", effect: "deny", command: "git" }] }));
  await sees(page.locator("pre"), "no-git");
  await press(page, "Try it");
  await sees(cardOf(page, "Try an action"), "Denied");
  await gateway.reload(oneProfile({ netwrok: "any" }));
  await sees(page.locator(".notice", { hasText: "The last reload failed" }), "netwrok");
  await cardOf(page, "History").getByRole("link").nth(1).click();
  await sees(page, "No longer in force");
  assert.doesNotMatch(await page.locator("pre").textContent(), /no-git/);
});

test("an admin adds an agent and a person, freezes, thaws and disables", async (t) => {
  const { gateway, open } = await serve(t);
  const admin = gateway.user("root", ["admin"]);
  const page = await open(admin, "/admin");
  await press(page, "Add an agent");
  await type(page, "Name", "helper");
  await page.getByLabel("Profile").selectOption("reviewed");
  await press(page, "Add");
  const token = await dialogOf(page).locator("pre").textContent();
  await press(page, "Done");
  const whoAmI = () =>
    fetch(`http://127.0.0.1:${gateway.port}/v1/me`, { headers: { Authorization: `Bearer ${token}` } });
  assert.equal((await (await whoAmI()).json()).profile, "reviewed");

  await press(page, "Freeze all agents");
  await press(dialogOf(page), "Freeze");
  await sees(page, "All agents are frozen.");
  assert.equal((await (await whoAmI()).json()).frozen, true);
  await press(page, "Thaw all agents");
  await page.getByText("All agents are frozen.").waitFor({ state: "detached" });
  await press(page, "Disable: helper");
  await press(dialogOf(page), "Disable");
  await sees(page.locator("table"), "Disabled");
  assert.equal((await whoAmI()).status, 401);

  await page.getByRole("link", { name: "People" }).click();
  await press(page, "Add a person");
  await type(page, "Name", "cy");
  await type(page, "Groups", "finance, web");
  await press(page, "Add");
  await sees(dialogOf(page), "/sign-in#invite=");
  await press(page, "Done");
  await page.getByRole("link", { name: "Groups" }).click();
  await sees(page.getByRole("row", { name: "finance" }), "cy");
});

test("a delivery that failed is shown and sent again, and one of a removed channel is dropped", async (t) => {
  let status = 400;
  const receiver = http.createServer((_request, response) => response.writeHead(status).end()).listen(0, "127.0.0.1");
  await once(receiver, "listening");
  t.after(() => receiver.close());
  const { gateway, open } = await serve(t, oneProfile({}));
  await gateway.stop();
  fs.writeFileSync(`${gateway.folder}/hook.secret`, `whsec_${Buffer.alloc(32, 7).toString("base64")}`, { mode: 0o600 });
  const url = `http://127.0.0.1:${receiver.address().port}/`;
  gateway.write("assent.yaml",
    { notify: [{ name: "siem", type: "webhook", url, secret: { file: "hook.secret" }, events: ["action.pending"] }] });
  await gateway.start();
  const admin = gateway.user("root", ["admin"]);
  const bot = gateway.agent();
  await bot.shell("true");
  await eventually(async () => (await admin.call("/v1/deliveries")).deliveries[0]?.error);
  const page = await open(admin, "/admin?tab=deliveries");
  await sees(cardOf(page, "Not delivered"), "400");
  await sees(cardOf(page, "1 channel"), "Retry all");
  await page.route("**/retry", (request) => {
    status = 200; // no sooner, or the gateway's own next attempt could arrive first
    return request.continue();
  });
  await page.getByRole("button", { name: "Send again" }).click();
  await sees(page, "Nothing is waiting");

  status = 400;
  await bot.shell("false");
  await gateway.stop();
  gateway.write("assent.yaml", {});
  await gateway.start();
  await page.reload();
  await sees(cardOf(page, "Not delivered"), "no longer in assent.yaml");
  await page.getByRole("button", { name: "Drop all: siem" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Drop all" }).click();
  await sees(page, "No channels");
});
