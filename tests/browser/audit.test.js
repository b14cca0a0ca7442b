// The Audit page.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { verifyReceipt } from "../../web-ui/audit/receipt.js";
import { checkReceipt } from "../../web-ui/audit/verdict.js";
import { Gateway, oneProfile } from "./gateway.js";
import { download, looksRight, press, sees, serve } from "./harness.js";

async function checkFile(page, buffer) {
  await page.getByLabel("Or a saved receipt").setInputFiles({ name: "r.json", mimeType: "application/json", buffer });
  await press(page, "Check the receipt");
}

/** Without its last record, and that record's content. */
function cutShort(text) {
  const receipt = JSON.parse(text);
  const { index } = receipt.records.pop();
  return JSON.stringify({ ...receipt, payloads: receipt.payloads.filter(({ record }) => record !== index) });
}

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

  const saved = `\uFEFF${JSON.stringify(JSON.parse(text), null, 2).replaceAll("\n", "\r\n")}`;
  for (const encoding of ["utf8", "utf16le"]) {
    await checkFile(page, Buffer.from(saved, encoding));
    await sees(page, "The receipt holds.");
    await checkFile(page, Buffer.from(cutShort(text)));
    await sees(page, "The receipt was cut short.");
  }
  await looksRight(page);
  await checkFile(page, Buffer.from(text.replaceAll("echo honest", "echo forged")));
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
    [(receipt) => receipt.records.pop(), /lacks that record/],
    [(receipt) => delete receipt.checkpoint, /"checkpoint" is missing/],
    [(receipt) => (receipt.checkpoint = "x"), /not a signed note/],
    [(receipt) => (receipt.checkpoint = receipt.checkpoint.replace(/.{4}\n$/, "!\n")), /not signed/],
    [(receipt) => (receipt.records[1] = null), /"records\[1\]" is malformed/],
    [(receipt) => (receipt.records[0].index = 1.5), /"records\[0\].index" is malformed/],
    [(receipt) => (receipt.records[0].proof[0] = "!"), /"records\[0\].proof\[0\]" is malformed/],
    [(receipt) => (receipt.payloads[0].data = 1), /"payloads\[0\].data" is malformed/],
    [(receipt) => (receipt.payloads[0].remarks = "fine"), /"remarks", which nobody signed/],
    [(receipt) => (receipt.keys = ["null"]), /keys is not a record/],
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
  await assert.rejects(verifyReceipt(text.slice(0, 99), key), /not JSON/);
  assert.equal((await checkReceipt(cutShort(text), key, null)).title, "The receipt shows no outcome.");

  // Each size of log has proofs of another shape.
  for (let count = 0; count < 20; count++) {
    for (const { id } of [action, await bot.shell("true")]) {
      assert.equal((await verifyReceipt(JSON.stringify(await bo.call(`/v1/actions/${id}/receipt`)), key)).withheld, 0);
    }
  }
});

test("a receipt holds across a rotation of the key, and only by the chain of keys", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const action = await bot.shell("true");
  const receipt = async () => JSON.stringify(await bo.call(`/v1/actions/${action.id}/receipt`));
  const waiting = await receipt();
  await bo.reject(action);
  const [before, oldKey] = [await receipt(), gateway.command("audit", "key")];
  gateway.command("audit", "rotate");
  const after = await receipt();
  const newKey = JSON.parse(JSON.parse(after).keys[1]).key;

  const page = await open(bo, "/audit");
  await checkFile(page, Buffer.from(before));
  await sees(page, "The receipt holds.");
  await sees(page, `assent audit verify RECEIPT --key ${oldKey}`);
  await looksRight(page);
  await assert.rejects(verifyReceipt(before.replace('"v":1', '"v":1.0'), oldKey), /version 1/);
  await checkFile(page, Buffer.from(waiting));
  await sees(page, "The receipt is out of date.");
  await page.getByLabel("Key to check against").fill(oldKey);
  await page.getByText("The receipt is out of date.").waitFor({ state: "detached" });
  await checkFile(page, Buffer.from(after));
  await sees(page, "The receipt holds.");

  // The retired key vouches for nothing that the log does not still have.
  await assert.rejects(checkReceipt(before, newKey, null), /not signed by this key/);
  await assert.rejects(checkReceipt(before, newKey, cutShort(after)), /log does not have it/);
  const changed = JSON.parse(after);
  const rotation = JSON.parse(changed.keys[1]);
  changed.keys[1] = JSON.stringify({ ...rotation, old_signature: rotation.new_signature });
  await assert.rejects(verifyReceipt(JSON.stringify(changed), oldKey), /not signed by both keys/);
  const other = new Gateway();
  t.after(() => fs.rmSync(other.scratch, { recursive: true }));
  await assert.rejects(checkReceipt(after, other.command("audit", "key"), after), /not signed by this key/);
});
