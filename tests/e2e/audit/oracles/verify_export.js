// A second verifier, which follows docs/reference/log-format.md and shares no code with the first.
// Prints how many digests it recomputed.
import assert from "node:assert/strict";
import { createHash, createPublicKey, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import process from "node:process";
import canonicalize from "canonicalize";

const [folder, keyText] = process.argv.slice(2);
const read = (name) => readFileSync(`${folder}/${name}`, "utf8");
const linesOf = (name) => read(name).split("\n").slice(0, -1);
const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256"))
  .digest();
const written = (hash) => `sha256:${hash.toString("hex")}`;

function rootOf(hashes) {
  if (hashes.length === 1) {
    return hashes[0];
  }
  const split = 2 ** Math.floor(Math.log2(hashes.length - 1));
  return sha256("\x01", rootOf(hashes.slice(0, split)), rootOf(hashes.slice(split)));
}

const [, origin, keyId, encodedKey] = keyText.match(/^([^+]+)\+([0-9a-f]{8})\+(.+)$/);
const typedKey = Buffer.from(encodedKey, "base64");
assert.equal(sha256(`${origin}\n`, typedKey).toString("hex", 0, 4), keyId);
const jwk = { kty: "OKP", crv: "Ed25519", x: typedKey.subarray(1).toString("base64url") };

const leaves = linesOf("records.jsonl");
const hashes = leaves.map((leaf) => sha256("\x00", leaf));
const [text, signatureLine] = read("checkpoint").split(/(?<=\n)\n/);
const signature = Buffer.from(signatureLine.split(" ")[2], "base64");
assert.equal(text, `${origin}\n${leaves.length}\n${rootOf(hashes).toString("base64")}\n`);
assert(verify(null, Buffer.from(text), createPublicKey({ key: jwk, format: "jwk" }),
  signature.subarray(4)));

const records = leaves.map((leaf, index) => {
  const record = JSON.parse(leaf);
  assert.equal(canonicalize(record), leaf);
  assert.equal(record.index, index);
  assert.equal(record.follows, index === 0 ? undefined : written(hashes[index - 1]));
  return { ...record, contents: {} };
});
assert.equal(records[0].key, keyText);

for (const line of linesOf("payloads.jsonl")) {
  const { record, name, salt, data } = JSON.parse(line);
  assert.equal(canonicalize({ record, name, salt, data }), line);
  assert.equal(records[record].payloads[name], written(sha256(Buffer.from(salt, "hex"), data)));
  records[record].contents[name] = JSON.parse(data);
}

let digests = 0;
const submissions = new Map();
for (const record of records) {
  assert.deepEqual(Object.keys(record.contents), Object.keys(record.payloads ?? {}));
  if (record.type === "action.submitted") {
    submissions.set(record.action, record);
  }
  if (record.type !== "action.submitted" && record.type !== "action.staged") {
    continue;
  }
  const { action, agent, tool, contents: { request } } = submissions.get(record.action);
  const { gate, contents: { changes } } = record;
  const bound = { origin, action, agent, tool, gate, args: request.args, context: request.context };
  if (gate === "changes") {
    bound.changes = changes.entries.map(({ path, old_mode, new_mode, old_hash, new_hash }) =>
      ({ path, old_mode, new_mode, old_hash, new_hash }));
  }
  if (changes?.git) {
    const kept = ([key]) => ["repository", "name", "old", "new", "id"].includes(key);
    bound.git = Object.fromEntries(["refs", "commits", "staged"].map((part) => [part,
      (changes.git[part] ?? []).map((item) => Object.fromEntries(Object.entries(item).filter(kept)))]));
    if ("stored" in changes.git) {
      bound.git.stored = changes.git.stored;
    }
  }
  const label = `assent action digest v${bound.git ? 2 : 1}\n`;
  const salt = Buffer.from((gate === "changes" ? changes : request).salt, "hex");
  assert.equal(record.digest, written(sha256(label, salt, canonicalize(bound))));
  digests++;
}
process.stdout.write(`${digests}\n`);
