// What a review reads from the gateway. Patches and files come as bytes, a bounded stretch at a time.
import { address, send } from "../app/api.js";
import { decodeExactly, lineAt, parsePatch, PATCH_START } from "../lib/patch.js";

/** @import { Line, Position } from "../lib/patch.js" */
/** Where a page of a patch starts. @typedef {{offset: number, position: Position}} PageStart */

/** @type {PageStart} */
export const FIRST_PAGE = { offset: 0, position: PATCH_START };
export const PAGE_LINES = 20_000;
const MEGABYTE = 1024 * 1024;
const LONGEST_LINE = 128 * MEGABYTE;
const MOST_ENTRIES = 10_000;

/** @param {ChangeList} list @param {string} route @param {Record<string, string | number | null>} query */
const addressIn = ({ base, part }, route, query) => address(`${base}/${route}`, { part: part ?? null, ...query });

/** @param {ChangeList} list @param {string} path @param {"old" | "new"} side */
export const fileAddress = (list, path, side) => addressIn(list, "file", { path, side });

/** @param {ChangeList} list @param {string | null} path Null for the whole set. */
export const patchAddress = (list, path = null) => addressIn(list, "patch", { path });

/**
 * @param {ChangeList} list
 * @param {{limit?: number, cursor?: string | null, unfold?: number}} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<{changes: Change[], next_cursor: string | null}>}
 */
export async function someChanges(list, query, signal) {
  const limit = Math.min(query.limit ?? Infinity, MOST_ENTRIES);
  return (await send("GET", addressIn(list, "changes", { ...query, limit }), undefined, { signal })).json();
}

/** @param {ChangeList} list @param {AbortSignal} [signal] @param {{unfold?: number}} query */
export async function listChanges(list, signal, query = {}) {
  let { changes, next_cursor: cursor } = await someChanges(list, query, signal);
  while (cursor) {
    const page = await someChanges(list, { ...query, cursor }, signal);
    [changes, cursor] = [changes.concat(page.changes), page.next_cursor];
  }
  return changes;
}

/** @param {ChangeList} list @param {string} path @param {"old" | "new"} side @param {AbortSignal} [signal] */
export async function readFileText(list, path, side, signal) {
  const response = await send("GET", fileAddress(list, path, side), undefined, { signal });
  return decodeExactly(new Uint8Array(await response.arrayBuffer()));
}

/** A few long lines stay together, so that they can be compared. @param {number} lines @param {number} bytes */
const isFull = (lines, bytes) => lines >= PAGE_LINES || bytes >= (lines < 50 ? 32 * MEGABYTE : MEGABYTE);

/** @param {Uint8Array[]} pieces @param {number} length */
function joined(pieces, length) {
  const whole = new Uint8Array(length);
  pieces.reduce((at, piece) => (whole.set(piece, at), at + piece.length), 0);
  return whole;
}

/**
 * Reads from an offset on, in pages of whole lines. Leaving the loop ends the download.
 * @param {string} path
 * @param {number} offset
 * @param {AbortSignal} [signal]
 */
async function* pagesOf(path, offset, signal) {
  const headers = offset > 0 ? { Range: `bytes=${offset}-` } : undefined;
  const reader = (await send("GET", path, undefined, { signal, headers })).body?.getReader();
  const read = () => reader?.read().then(({ value }) => value, () => {
    throw new Error("the download broke off");
  });
  let [pieces, length, lines, endsLine] = [/** @type {Uint8Array[]} */ ([]), 0, 0, false];
  try {
    for (let piece = await read(); piece; piece = await read()) {
      let [start, at] = [0, 0];
      while (at < piece.length) {
        if (endsLine && isFull(lines, length + at - start)) {
          yield { bytes: joined([...pieces, piece.subarray(start, at)], length + at - start), lines, isLast: false };
          [pieces, length, lines, start] = [[], 0, 0, at];
          await new Promise((resolve) => setTimeout(resolve)); // lets the page draw
        }
        const end = piece.indexOf(10, at);
        endsLine = end >= 0;
        lines += endsLine ? 1 : 0;
        at = endsLine ? end + 1 : piece.length;
      }
      pieces.push(piece.subarray(start));
      length += piece.length - start;
      if (length > LONGEST_LINE) {
        throw new Error("it has a line that is too long for a browser; download the file to read it");
      }
    }
    yield { bytes: joined(pieces, length), lines: lines + (endsLine || length === 0 ? 0 : 1), isLast: true };
  } finally {
    reader?.cancel().catch(() => {});
  }
}

/**
 * The pages of one file's patch. `next` is where the following one starts, if there is one.
 * @param {ChangeList} list
 * @param {string} path
 * @param {PageStart} start
 * @param {AbortSignal} signal
 */
export async function* patchPages(list, path, start, signal) {
  for await (const { bytes, isLast } of pagesOf(patchAddress(list, path), start.offset, signal)) {
    const { items, end } = parsePatch(decodeExactly(bytes), start.position);
    start = { offset: start.offset + bytes.length, position: end };
    yield { items, end, next: isLast ? null : start };
  }
}

/**
 * Some of a file's lines, as unchanged ones. They are found by `wanted.new`.
 * @param {string} file Its address.
 * @param {{old: number, new: number, count: number}} wanted
 * @param {AbortSignal} [signal]
 */
export async function readLines(file, wanted, signal) {
  /** @type {Line[]} */
  const found = [];
  let first = 1;
  for await (const { bytes, lines } of pagesOf(file, 0, signal)) {
    const texts = first + lines > wanted.new ? decodeExactly(bytes).split("\n") : [];
    for (let at = Math.max(0, wanted.new - first); at < lines && found.length < wanted.count; at++) {
      const line = lineAt(" ", texts[at], { old: wanted.old + found.length, new: wanted.new + found.length });
      found.push(at < texts.length - 1 ? line : { ...line, text: texts[at], ending: "none" });
    }
    first += lines;
    if (found.length === wanted.count) {
      return found;
    }
  }
  throw new Error("the file is shorter than its diff says");
}
