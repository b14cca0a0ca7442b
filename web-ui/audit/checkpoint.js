// A checkpoint: a C2SP signed note over the log's size and Merkle root.
import { fromBase64, sha256, toHex, utf8 } from "../lib/bytes.js";

const ED25519_TYPE = 1;

/** @param {string} text */
async function readKey(text) {
  const [, name, id, encoded] = /^([^+\s]+)\+([0-9a-f]{8})\+([\w+/]{44})$/.exec(text.trim()) ?? [];
  const typed = fromBase64(encoded ?? "");
  if (typed[0] !== ED25519_TYPE || !toHex(await sha256(utf8(`${name}\n`), typed)).startsWith(id)) {
    throw new Error("this is not a verifier key: expected NAME+ID+KEY, as `assent audit key` prints it");
  }
  return { name, id, key: await crypto.subtle.importKey("raw", typed.slice(1), "Ed25519", false, ["verify"]) };
}

/**
 * What the note says. Throws unless the key signed it.
 * @param {string} note
 * @param {string} keyText
 */
export async function openCheckpoint(note, keyText) {
  if (!crypto.subtle) {
    throw new Error("browsers check signatures only on HTTPS or localhost");
  }
  const { name, id, key } = await readKey(keyText);
  const text = note.slice(0, note.indexOf("\n\n") + 1);
  const signature = note.slice(text.length + 1).split("\n")
    .filter((line) => line.startsWith(`— ${name} `))
    .map((line) => fromBase64(line.split(" ")[2]))
    .find((bytes) => toHex(bytes.slice(0, 4)) === id);
  if (!signature) {
    throw new Error("the checkpoint is not signed by this key");
  }
  if (!await crypto.subtle.verify("Ed25519", key, signature.slice(4), utf8(text))) {
    throw new Error("the checkpoint's signature is wrong");
  }
  const [origin, size, root] = text.split("\n");
  if (origin !== name || !/^\d{1,15}$/.test(size)) {
    throw new Error(`the signed note is not a checkpoint of ${name}`);
  }
  return { origin, size: Number(size), root: fromBase64(root) };
}
