// A receipt cannot show that nothing came after it, nor that a key rotated since was still safe. The log can.
import { plural } from "../lib/format.js";
import { UnsignedError } from "./checkpoint.js";
import { verifyReceipt } from "./receipt.js";

/** @typedef {Awaited<ReturnType<typeof verifyReceipt>>} Proven */
/** @typedef {{tone: "good" | "warn" | "bad", title: string, words: string}} Verdict */

const OPEN = ["pending", "approved", "running"];

/** @param {string} text @param {string[]} keys @returns {Promise<Proven>} */
function verifyByAny(text, [key, ...others]) {
  return verifyReceipt(text, key).catch((error) =>
    error instanceof UnsignedError && others.length > 0 ? verifyByAny(text, others) : Promise.reject(error));
}

/** @param {Proven} proven @param {Proven | null} logged @returns {Verdict} */
function judge({ records, checkpoint }, logged) {
  const { status, type } = records[records.length - 1];
  const later = logged?.records.slice(records.length) ?? [];
  const now = `The action is now ${later.at(-1)?.status}.`;
  const missing = later.filter(({ index }) => index < checkpoint.size).length;
  if (missing > 0) {
    const words = `It lacks ${plural(missing, "record")} that the log had when it was made. ${now}`;
    return { tone: "bad", title: "The receipt was cut short.", words };
  }
  if (later.length > 0) {
    const words = `It is genuine, but the action has had ${plural(later.length, "record")} since. ${now}`;
    return { tone: "warn", title: "The receipt is out of date.", words };
  }
  if (OPEN.includes(status) || (!logged && status === "authorized" && type !== "action.reported")) {
    const words = `Its records are genuine, but they end while the action is ${status}. ` +
      (logged ? "This gateway shows no later ones yet." : "Later ones may have been left out.");
    return { tone: "warn", title: "The receipt shows no outcome.", words };
  }
  return { tone: "good", title: "The receipt holds.", words: "" };
}

/**
 * Throws unless the receipt is genuine.
 * @param {string} text
 * @param {string} key
 * @param {string | null} loggedText The same action's receipt as the gateway gives it now. It is checked too.
 */
export async function checkReceipt(text, key, loggedText) {
  const logged = loggedText === null ? null : await verifyReceipt(loggedText, key).catch(() => null);
  // An earlier key may have been replaced because it was stolen, so it vouches only for what the log still has.
  const proven = await verifyByAny(text, [key, ...logged?.keys ?? []]);
  const stranger = logged && proven.leaves.findIndex((leaf, at) => leaf !== logged.leaves[at]);
  if (stranger !== null && stranger >= 0) {
    throw new Error(`record ${proven.records[stranger].index}: it is signed, but this gateway’s log does not have it`);
  }
  return { ...proven, ...judge(proven, logged) };
}
