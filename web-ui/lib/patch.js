// Reading a unified diff: its bytes as text, its lines with their numbers, and which line replaces which.

/**
 * `old` and `new` are its numbers, or on the side that lacks it, those of the next line there.
 * @typedef {object} Line
 * @property {"+" | "-" | " "} sign
 * @property {string} text Without its ending.
 * @property {"LF" | "CRLF" | "none"} ending
 * @property {number} old
 * @property {number} new
 * @property {Line} [twin] The line that it replaces, or is replaced by.
 */
/** Unchanged lines that are left out.
 * @typedef {{sign: "@", old: number, new: number, count: number}} Gap */
/** @typedef {{sign: "\\", text: string}} Remark */
/** @typedef {Line | Gap | Remark} Item */
/** How far a patch has been read: the next line's numbers, and whether a hunk has begun.
 * @typedef {{old: number, new: number, isInHunk: boolean}} Position */

/** @type {Position} */
export const PATCH_START = { old: 1, new: 1, isInHunk: false };

/** Bytes that are not UTF-8, as `decodeExactly` leaves them. */
export const STRAY_BYTES = /([\uDC80-\uDCFF]+)/u;

/** In a block with more pairs to choose from than this, lines are paired in their order. */
const MOST_CANDIDATES = 400;
/** Of one call. */
const MOST_ARGUMENTS = 8192;

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** The length of the UTF-8 character that starts here, or 0. @param {Uint8Array} bytes @param {number} at */
function characterLength(bytes, at) {
  const first = bytes[at];
  const length = first < 0x80 ? 1 : first < 0xC2 ? 0 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : first < 0xF5 ? 4 : 0;
  let [low, high] = [first === 0xE0 ? 0xA0 : first === 0xF0 ? 0x90 : 0x80,
    first === 0xED ? 0x9F : first === 0xF4 ? 0x8F : 0xBF];
  for (let next = at + 1; next < at + length; next++) {
    if (!(bytes[next] >= low && bytes[next] <= high)) {
      return 0;
    }
    [low, high] = [0x80, 0xBF];
  }
  return length;
}

/**
 * UTF-8 as text, in which different bytes stay different: one that is no part of a character becomes
 * U+DC00 plus its value, which no text can hold.
 * @param {Uint8Array} bytes
 */
export function decodeExactly(bytes) {
  const whole = decoder.decode(bytes);
  if (!whole.includes("\uFFFD")) {
    return whole;
  }
  const units = new Uint16Array(bytes.length);
  let count = 0;
  for (let at = 0, length; at < bytes.length; at += length || 1) {
    length = characterLength(bytes, at);
    let code = length === 0 ? 0xDC00 + bytes[at] : bytes[at] & (length === 1 ? 0x7F : 0x7F >> length);
    for (let next = at + 1; next < at + length; next++) {
      code = code << 6 | bytes[next] & 0x3F;
    }
    if (code > 0xFFFF) {
      units[count++] = 0xD7C0 + (code >> 10);
    }
    units[count++] = code > 0xFFFF ? 0xDC00 + (code & 0x3FF) : code;
  }
  return Array.from({ length: Math.ceil(count / MOST_ARGUMENTS) }, (_, at) => Reflect.apply(String.fromCharCode, null,
    units.subarray(at * MOST_ARGUMENTS, Math.min(count, (at + 1) * MOST_ARGUMENTS)))).join("");
}

/** @param {Line["sign"]} sign @param {string} text Up to its LF.
 * @param {{old: number, new: number}} at @returns {Line} */
export function lineAt(sign, text, at) {
  const isCrlf = text.endsWith("\r");
  return { sign, text: isCrlf ? text.slice(0, -1) : text, ending: isCrlf ? "CRLF" : "LF", old: at.old, new: at.new };
}

/** @param {Item | undefined} item @returns {item is Line} */
export const isLine = (item) => item !== undefined && "ending" in item;

/**
 * The lines of a patch, or of a stretch of one. Headers are passed over.
 * @param {string} patch
 * @param {Position} start
 */
export function parsePatch(patch, start = PATCH_START) {
  /** @type {Item[]} */
  const items = [];
  const at = { ...start };
  for (const text of patch.split("\n")) {
    const [sign, last] = [text[0], items.at(-1)];
    const hunk = sign === "@" && /^@@ -(\d+)(,0 )?\S* ?\+(\d+)(,0 )?/.exec(text);
    if (hunk) {
      const [old, next] = [1, 3].map((group) => Number(hunk[group]) + (hunk[group + 1] ? 1 : 0));
      if (next > at.new) {
        items.push({ sign: "@", old: at.old, new: at.new, count: next - at.new });
      }
      Object.assign(at, { old, new: next, isInHunk: true });
    } else if (at.isInHunk && (sign === "+" || sign === "-" || sign === " ")) {
      items.push(lineAt(sign, text.slice(1), at));
      at.old += sign === "+" ? 0 : 1;
      at.new += sign === "-" ? 0 : 1;
    } else if (text.startsWith("\\ No newline") && isLine(last)) {
      last.text += last.ending === "CRLF" ? "\r" : "";
      last.ending = "none";
    } else if (sign === "\\") {
      items.push({ sign, text: text.slice(2) });
    } else if (text.startsWith("diff --git ")) {
      Object.assign(at, PATCH_START);
    }
  }
  return { items, end: at };
}

/** From 0 to 1: how much of two lines is the same at their starts and ends.
 * @param {string} one @param {string} other */
function likeness(one, other) {
  const most = Math.min(one.length, other.length, 200);
  let [start, end] = [0, 0];
  while (start < most && one[start] === other[start]) {
    start++;
  }
  while (start + end < most && one[one.length - 1 - end] === other[other.length - 1 - end]) {
    end++;
  }
  return (start + end) / Math.min(Math.max(one.length, other.length, 1), 200);
}

/** Pairs as many as the shorter side has, in order, so that they are most alike.
 * @param {Line[]} fewer @param {Line[]} more */
function pairBlock(fewer, more) {
  const spare = fewer.length * more.length > MOST_CANDIDATES ? 0 : more.length - fewer.length;
  const places = Array.from({ length: spare + 1 }, (_, skipped) => skipped);
  // best[at][skipped]: the most likeness from line `at` on, once so many of `more` have been passed over.
  const best = spare > 0 ? [...fewer, null].map(() => places.map(() => 0)) : [];
  for (let at = best.length - 2; at >= 0; at--) {
    for (let skipped = spare; skipped >= 0; skipped--) {
      const paired = likeness(fewer[at].text.trim(), more[at + skipped].text.trim()) + best[at + 1][skipped];
      best[at][skipped] = Math.max(paired + (spare - skipped) * 1e-6, best[at][skipped + 1] ?? 0);
    }
  }
  let skipped = 0;
  fewer.forEach((line, at) => {
    while (skipped < spare && best[at][skipped] === best[at][skipped + 1]) {
      skipped++;
    }
    line.twin = more[at + skipped];
    line.twin.twin = line;
  });
}

/** Where the run of lines with this sign ends. @param {Item[]} items @param {number} at @param {string} sign */
function endOfRun(items, at, sign) {
  while (items[at]?.sign === sign) {
    at++;
  }
  return at;
}

/**
 * Gives twins to the lines, and sets them side by side. An item that belongs to both sides stands on both.
 * @param {Item[]} items
 * @returns {[Item | null, Item | null][]}
 */
export function pairUp(items) {
  /** @type {[Item | null, Item | null][]} */
  const rows = [];
  for (let at = 0; at < items.length;) {
    const middle = endOfRun(items, at, "-");
    const end = endOfRun(items, middle, "+");
    const [removed, added] = /** @type {Line[][]} */ ([items.slice(at, middle), items.slice(middle, end)]);
    if (end === at) {
      rows.push([items[at], items[at]]);
    } else if (removed.length < added.length) {
      pairBlock(removed, added);
      added.forEach((line) => rows.push([line.twin ?? null, line]));
    } else {
      pairBlock(added, removed);
      removed.forEach((line) => rows.push([line, line.twin ?? null]));
    }
    at = Math.max(end, at + 1);
  }
  return rows;
}

/** The ending that most lines of a side have, if it has any. @param {Item[]} items @param {"old" | "new"} side */
export function usualEnding(items, side) {
  const counts = { LF: 0, CRLF: 0, none: 0 };
  for (const item of items) {
    if (isLine(item) && item.sign !== (side === "old" ? "+" : "-")) {
      counts[item.ending]++;
    }
  }
  return counts.CRLF > counts.LF ? "CRLF" : counts.LF > 0 ? "LF" : undefined;
}
