// What differs between two texts, by lines or by words. The work is bounded: where two texts are too
// unlike, the answer is coarser than it could be, but it always turns the one into the other.

/** Items `oldStart` up to `oldEnd` give way to `newStart` up to `newEnd`.
 * @typedef {{oldStart: number, oldEnd: number, newStart: number, newEnd: number}} Edit */

/** The most insertions and deletions that Myers's search follows. Its memory grows with their square. */
const MOST_DISTANCE = 400;
/** The steps that one comparison may take, beyond a few for each item. */
const MOST_STEPS = 2_000_000;
const CONTEXT_LINES = 3;

/** The span without the items that both sides start and end with.
 * @param {string[]} before @param {string[]} after @param {Edit} span @returns {Edit} */
function trimmed(before, after, { oldStart, oldEnd, newStart, newEnd }) {
  while (oldStart < oldEnd && newStart < newEnd && before[oldStart] === after[newStart]) {
    oldStart++;
    newStart++;
  }
  while (oldStart < oldEnd && newStart < newEnd && before[oldEnd - 1] === after[newEnd - 1]) {
    oldEnd--;
    newEnd--;
  }
  return { oldStart, oldEnd, newStart, newEnd };
}

/**
 * Follows Myers's search back from its end.
 * @param {Int32Array[]} rounds For each distance, how far each diagonal got in the old side.
 * @param {Edit} span
 */
function retrace(rounds, span) {
  /** @type {Edit[]} */
  const edits = [];
  let diagonal = span.oldEnd - span.oldStart - (span.newEnd - span.newStart);
  for (let distance = rounds.length - 1; distance > 0; distance--) {
    const [last, at] = [rounds[distance - 1], (diagonal + distance) / 2];
    const inserts = at === 0 || (at < distance && last[at - 1] < last[at]);
    diagonal += inserts ? 1 : -1;
    const reached = last[inserts ? at : at - 1];
    const [oldStart, newStart] = [span.oldStart + reached, span.newStart + reached - diagonal];
    edits.push({ oldStart, newStart, oldEnd: oldStart + (inserts ? 0 : 1), newEnd: newStart + (inserts ? 1 : 0) });
  }
  return edits.reverse();
}

/** The fewest edits, by Myers's search, or null if they are too many.
 * @param {string[]} before @param {string[]} after @param {Edit} span @param {{steps: number}} budget */
function fewestEdits(before, after, span, budget) {
  const [width, height] = [span.oldEnd - span.oldStart, span.newEnd - span.newStart];
  const rounds = [];
  let last = new Int32Array(1);
  for (let distance = 0; distance <= MOST_DISTANCE && budget.steps > 0; distance++) {
    const round = new Int32Array(distance + 1);
    rounds.push(round);
    for (let at = 0; at <= distance; at++) {
      const from = at === 0 || (at < distance && last[at - 1] < last[at]) ? last[at] : last[at - 1] + 1;
      let [x, y] = [from, from - (2 * at - distance)];
      while (x < width && y < height && before[span.oldStart + x] === after[span.newStart + y]) {
        x++;
        y++;
      }
      if (x === width && y === height) {
        return retrace(rounds, span);
      }
      budget.steps -= 1 + x - from;
      round[at] = x;
    }
    last = round;
  }
  return null;
}

/** Where each item stands, or -1 if it stands in several places.
 * @param {string[]} items @param {number} start @param {number} end */
function places(items, start, end) {
  /** @type {Map<string, number>} */
  const found = new Map();
  for (let at = start; at < end; at++) {
    found.set(items[at], found.has(items[at]) ? -1 : at);
  }
  return found;
}

/** The spans between the most items that each side has once, in the same order: a patience diff's step.
 * @param {string[]} before @param {string[]} after @param {Edit} span @returns {Edit[]} The last comes first. */
function betweenAnchors(before, after, span) {
  /** @typedef {{oldAt: number, newAt: number, previous?: Anchor}} Anchor */
  /** @type {Anchor[]} */
  const piles = [];
  const newPlaces = places(after, span.newStart, span.newEnd);
  for (const [item, oldAt] of places(before, span.oldStart, span.oldEnd)) {
    const newAt = newPlaces.get(item) ?? -1;
    if (oldAt >= 0 && newAt >= 0) {
      let [low, high] = [0, piles.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        [low, high] = piles[middle].newAt < newAt ? [middle + 1, high] : [low, middle];
      }
      piles[low] = { oldAt, newAt, previous: piles[low - 1] };
    }
  }
  const spans = [];
  let { oldEnd, newEnd } = span;
  for (let anchor = piles.at(-1); anchor; anchor = anchor.previous) {
    spans.push({ oldStart: anchor.oldAt + 1, oldEnd, newStart: anchor.newAt + 1, newEnd });
    [oldEnd, newEnd] = [anchor.oldAt, anchor.newAt];
  }
  return [...spans, { ...span, oldEnd, newEnd }];
}

/**
 * The edits that turn one list into the other, in order. No two of them touch.
 * @param {string[]} before
 * @param {string[]} after
 */
export function editsBetween(before, after) {
  /** @type {Edit[]} */
  const edits = [];
  const budget = { steps: MOST_STEPS + 4 * (before.length + after.length) };
  const waiting = [{ oldStart: 0, oldEnd: before.length, newStart: 0, newEnd: after.length }];
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const span = trimmed(before, after, next);
    const [width, height] = [span.oldEnd - span.oldStart, span.newEnd - span.newStart];
    const found = width > 0 && height > 0 ? fewestEdits(before, after, span, budget) : width + height ? [span] : [];
    const parts = !found && budget.steps > 0 ? betweenAnchors(before, after, span) : [];
    if (parts.length > 1) {
      budget.steps -= width + height;
      parts.forEach((part) => waiting.push(part));
      continue;
    }
    for (const edit of found ?? [span]) {
      const last = edits.at(-1);
      if (last?.oldEnd === edit.oldStart && last.newEnd === edit.newStart) {
        [last.oldEnd, last.newEnd] = [edit.oldEnd, edit.newEnd];
      } else {
        edits.push(edit);
      }
    }
  }
  return edits;
}

/** Each with its line end, if it has one. @param {string} text @returns {string[]} */
const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** @param {string} sign @param {string[]} lines */
const signed = (sign, lines) =>
  lines.map((line) => sign + line + (line.endsWith("\n") ? "" : "\n\\ No newline at end of file\n")).join("");

/** @param {number} start @param {number} end */
const hunkRange = (start, end) => `${end > start ? start + 1 : start},${end - start}`;

/** The hunks of a unified diff, with no file names. Empty if the texts are the same.
 * @param {string} oldText @param {string} newText */
export function unifiedDiff(oldText, newText) {
  const [before, after] = [linesOf(oldText), linesOf(newText)];
  const edits = editsBetween(before, after);
  let diff = "";
  for (let at = 0; at < edits.length;) {
    const lead = Math.min(CONTEXT_LINES, edits[at].oldStart);
    const [oldStart, newStart] = [edits[at].oldStart - lead, edits[at].newStart - lead];
    let [body, oldEnd, newEnd] = ["", oldStart, newStart];
    do {
      const edit = edits[at++];
      body += signed(" ", before.slice(oldEnd, edit.oldStart)) + signed("-", before.slice(edit.oldStart, edit.oldEnd)) +
        signed("+", after.slice(edit.newStart, edit.newEnd));
      ({ oldEnd, newEnd } = edit);
    } while (at < edits.length && edits[at].oldStart - oldEnd <= 2 * CONTEXT_LINES);
    const tail = before.slice(oldEnd, oldEnd + CONTEXT_LINES);
    diff += `@@ -${hunkRange(oldStart, oldEnd + tail.length)} +${hunkRange(newStart, newEnd + tail.length)} @@\n` +
      body + signed(" ", tail);
  }
  return diff;
}

/** A word has at most 64 letters, so that a change in a long run of them is found closely. An emoji is one word. */
const WORD =
  /[\p{L}\p{N}_]{1,64}(?:\p{M}|\u200C|\u200D)*| +|[^](?:\p{M}|\p{Emoji_Modifier}|[\u{E0020}-\u{E007F}]|\u200D\P{M})*/gu;
/** What two texts start and end with is passed over in pieces of this length. */
const STRIDE = 256;
/** A longer stretch is one edit, or its words would take too much memory. */
const LONGEST_COMPARED = 2_000_000;

/** Where each word starts, and then where the last ends. @param {string[]} words @param {number} start */
function offsetsOf(words, start) {
  const offsets = new Uint32Array(words.length + 1).fill(start);
  words.forEach((word, at) => (offsets[at + 1] = offsets[at] + word.length));
  return offsets;
}

/**
 * The edits that turn one text into the other by whole words, as offsets into them.
 * @param {string} oldText
 * @param {string} newText
 * @returns {Edit[]}
 */
export function changedWords(oldText, newText) {
  const most = Math.min(oldText.length, newText.length);
  let [head, tail] = [0, 0];
  while (head + 2 * STRIDE <= most && newText.startsWith(oldText.slice(head, head + 2 * STRIDE), head)) {
    head += STRIDE;
  }
  while (head + tail + 2 * STRIDE <= most &&
    newText.endsWith(oldText.slice(-tail - 2 * STRIDE, oldText.length - tail), newText.length - tail)) {
    tail += STRIDE;
  }
  const [before, after] = [oldText, newText].map((text) => text.slice(head, text.length - tail))
    .map((text) => text.length > LONGEST_COMPARED ? [text] : text.match(WORD) ?? []);
  const [oldAt, newAt] = [before, after].map((words) => offsetsOf(words, head));
  return editsBetween(before, after).map(({ oldStart, oldEnd, newStart, newEnd }) =>
    ({ oldStart: oldAt[oldStart], oldEnd: oldAt[oldEnd], newStart: newAt[newStart], newEnd: newAt[newEnd] }));
}
