// A checkpoint: a C2SP signed note over the log's size and Merkle root.
import { fromBase64, toHex, utf8 } from "../lib/bytes.js";
import { readKey } from "./keys.js";

export class UnsignedError extends Error {}

/**
 * What the note says. Throws unless the key signed it.
 * @param {string} note
 * @param {string} keyText
 */
export async function openCheckpoint(note, keyText) {
  const { name, id, key } = await readKey(keyText);
  const text = note.slice(0, note.indexOf("\n\n") + 1);
  if (!text) {
    throw new Error("the checkpoint is not a signed note");
  }
  const signature = note.slice(text.length + 1).split("\n")
    .filter((line) => line.startsWith(`— ${name} `) && /^\S+ \S+ [A-Za-z0-9+/]{91}=$/.test(line))
    .map((line) => fromBase64(line.split(" ")[2]))
    .find((bytes) => toHex(bytes.slice(0, 4)) === id);
  if (!signature) {
    throw new UnsignedError("the checkpoint is not signed by this key");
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
