// The Audit page.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { verifyReceipt } from "../../web-ui/audit/receipt.js";
import { Gateway, oneProfile } from "./gateway.js";
import { download, press, sees, serve } from "./harness.js";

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
