// Checking a receipt with nothing but the verifier key.
import { fromBase64, fromHex, sha256, toHex, utf8 } from "../lib/bytes.js";
import { parseExactly } from "../lib/json.js";
import { openCheckpoint } from "./checkpoint.js";
import { followKeys } from "./keys.js";
import { parseObject, parseReceipt } from "./receipt-file.js";

/**
 * The root that an inclusion proof leads to (RFC 9162, 2.1.3.2), or "" if it has the wrong length.
 * @param {ProvenRecord} proven
 * @param {number} size
 */
async function rootOf({ leaf, index, proof }, size) {
  let [place, last] = [BigInt(index), BigInt(size - 1)];
  let hash = await sha256(Uint8Array.of(0), utf8(leaf));
  for (const sibling of proof.map(fromBase64)) {
    if (last === 0n) {
      return "";
    }
    if (place % 2n === 1n || place === last) {
      hash = await sha256(Uint8Array.of(1), sibling, hash);
      while (place % 2n === 0n && place > 0n) {
        [place, last] = [place / 2n, last / 2n];
      }
    } else {
      hash = await sha256(Uint8Array.of(1), hash, sibling);
    }
    [place, last] = [place / 2n, last / 2n];
  }
  return last === 0n && index >= 0 && index < size ? toHex(hash) : "";
}

/**
 * Throws, naming the first thing that does not hold.
 * @param {string} text
 * @param {string} keyText
 */
export async function verifyReceipt(text, keyText) {
  const receipt = parseReceipt(text);
  const keyRecords = receipt.keys.map((leaf) => parseObject(leaf, "one of its keys is not a record"));
  const keys = await followKeys(keyRecords, keyText);
  const signer = keys[keys.length - 1];
  const checkpoint = await openCheckpoint(receipt.checkpoint, signer);
  /** @type {LogRecord[]} */
  const records = [];
  for (const proven of receipt.records) {
    if (await rootOf(proven, checkpoint.size) !== toHex(checkpoint.root)) {
      throw new Error(`record ${proven.index}: its proof does not lead to the signed root`);
    }
    const record = JSON.parse(proven.leaf);
    if (record.index !== proven.index || record.action !== receipt.action ||
        (record.previous ?? 0) !== (records.at(-1)?.index ?? 0)) {
      throw new Error(`record ${proven.index}: it is not the next record of this action`);
    }
    records.push(record);
  }
  /** @type {Map<string, any>} */
  const contents = new Map();
  for (const { record, name, salt, data } of receipt.payloads) {
    const owner = records.find(({ index }) => index === record);
    if (!owner) {
      throw new Error(`the receipt has content of record ${record}, but lacks that record`);
    }
    const expected = owner.payloads?.[name];
    // The salt's length is fixed, or the start of the data could pass for salt.
    if (!/^[0-9a-f]{32}$/.test(salt) || expected !== `sha256:${toHex(await sha256(fromHex(salt), utf8(data)))}`) {
      throw new Error(`record ${record}: its payload "${name}" was changed`);
    }
    contents.set(`${record} ${name}`, parseExactly(data));
  }
  const named = records.flatMap((record) => Object.keys(record.payloads ?? {})).length;
  const args = contents.get(`${records[0].index} request`)?.args;
  const leaves = receipt.records.map(({ leaf }) => leaf);
  return { action: receipt.action, checkpoint, keys, signer, records, leaves, args, withheld: named - contents.size };
}
