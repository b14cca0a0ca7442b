// Verifier keys, and the records that lead from a log's first key to its newest.
import { fromBase64, sha256, toHex, utf8 } from "../lib/bytes.js";

const ED25519_TYPE = 1;
const SIGNATURE = /^[A-Za-z0-9+/]{86}==$/;

/** @param {string} text */
export async function readKey(text) {
  if (!crypto.subtle) {
    throw new Error("browsers check signatures only on HTTPS or localhost");
  }
  const [, name, id, encoded] = /^([^+\s]+)\+([0-9a-f]{8})\+([\w+/]{44})$/.exec(text.trim()) ?? [];
  const typed = fromBase64(encoded ?? "");
  if (typed[0] !== ED25519_TYPE || !toHex(await sha256(utf8(`${name}\n`), typed)).startsWith(id)) {
    throw new Error("this is not a verifier key: expected NAME+ID+KEY, as `assent audit key` prints it");
  }
  return { name, id, key: await crypto.subtle.importKey("raw", typed.slice(1), "Ed25519", false, ["verify"]) };
}

/** @param {string} keyText @param {string} statement @param {string} signature */
async function hasSigned(keyText, statement, signature) {
  const { key } = await readKey(keyText);
  return SIGNATURE.test(signature) && crypto.subtle.verify("Ed25519", key, fromBase64(signature), utf8(statement));
}

/** @param {KeyRecord} before @param {KeyRecord} record */
async function checkRotation(before, record) {
  const { index, follows, replaces, key } = record;
  if (replaces !== before.key || !(index > before.index) ||
      (await readKey(key)).name !== (await readKey(replaces)).name) {
    throw new Error(`record ${index}: it does not replace the key that was in force`);
  }
  const statement = `assent key rotation v1\n${index}\n${follows}\n${replaces}\n${key}\n`;
  if (!await hasSigned(replaces, statement, record.old_signature) ||
      !await hasSigned(key, statement, record.new_signature)) {
    throw new Error(`record ${index}: the rotation is not signed by both keys`);
  }
}

/**
 * The log's keys, oldest first, each vouched for by its neighbours. If the trusted key is none of them, they
 * count for nothing, and it stands alone.
 * @param {KeyRecord[]} records Record 0 and each rotation.
 * @param {string} trusted
 */
export async function followKeys(records, trusted) {
  for (const [at, record] of records.entries()) {
    if (record.type !== (at === 0 ? "log.created" : "key.rotated") || typeof record.key !== "string") {
      throw new Error("one of its keys neither begins a log nor rotates its key");
    }
    if (at > 0) {
      await checkRotation(records[at - 1], record);
    }
  }
  const keys = records.map(({ key }) => key);
  return keys.includes(trusted.trim()) ? keys : [trusted.trim()];
}
