// The dashboard's own comparisons, which need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { changedWords, editsBetween, unifiedDiff } from "../../web-ui/lib/compare.js";

/** Whole numbers below a limit, the same each time. */
function seeded(seed) {
  return (limit) => Math.floor((seed = seed * 48271 % 2147483647) / 2147483647 * limit);
}

function edited(before, after, edits) {
  const pieces = edits.flatMap((edit, at) =>
    [before.slice(edits[at - 1]?.oldEnd ?? 0, edit.oldStart), after.slice(edit.newStart, edit.newEnd)]);
  return [...pieces, before.slice(edits.at(-1)?.oldEnd ?? 0)].flat();
}

const cost = (edits) => edits.reduce((sum, edit) => sum + edit.oldEnd - edit.oldStart + edit.newEnd - edit.newStart, 0);

function leastCost(before, after) {
  let row = Array.from({ length: after.length + 1 }, (_, at) => at);
  for (const item of before) {
    const next = [row[0] + 1];
    after.forEach((other, at) => next.push(item === other ? row[at] : 1 + Math.min(row[at + 1], next[at])));
    row = next;
  }
  return row.at(-1);
}

/** Applies hunks strictly: their numbers, counts and context must all be right. */
function patched(text, diff) {
  const [before, after] = [text.match(/[^\n]*\n|[^\n]+/g) ?? [], []];
  let at = 0;
  for (const hunk of diff.split(/^(?=@@)/m).filter(Boolean)) {
    const [oldStart, oldCount, newStart, newCount] = hunk.match(/\d+/g).map(Number);
    const lines = [...hunk.matchAll(/^([-+ ])(.*)\n(\\.*\n)?/gm)];
    const side = (other) => lines.filter((line) => line[1] !== other).map((line) => line[2] + (line[3] ? "" : "\n"));
    const start = oldCount > 0 ? oldStart - 1 : oldStart;
    assert(start >= at);
    after.push(...before.slice(at, start));
    assert.deepEqual(before.slice(start, start + oldCount), side("+"));
    assert.deepEqual([newStart, newCount], [after.length + (newCount > 0), side("-").length]);
    after.push(...side("-"));
    at = start + oldCount;
  }
  return [...after, ...before.slice(at)].join("");
}

test("the edits between small lists are right and the fewest", () => {
  const random = seeded(1);
  for (let round = 0; round < 1000; round++) {
    const [before, after] = [0, 1].map(() => Array.from({ length: random(14) }, () => "abcd"[random(4)]));
    const edits = editsBetween(before, after);
    assert.deepEqual(edited(before, after, edits), after);
    assert.equal(cost(edits), leastCost(before, after));
  }
});

test("large lists are compared closely where they are alike, and rightly where they are not", () => {
  const random = seeded(2);
  const before = Array.from({ length: 20_000 }, (_, at) => `line ${at}`);
  const alike = before.map((line, at) => at % 10 === 5 ? `${line}!` : line);
  assert.equal(cost(editsBetween(before, alike)), 4000);
  const noise = () => Array.from({ length: 20_000 }, () => "ab"[random(2)]);
  for (const [one, other] of [[before, before.toReversed()], [noise(), noise()], [before, noise()]]) {
    assert.equal(edited(one, other, editsBetween(one, other)).join(), other.join());
  }
});

test("a unified diff turns the old text into the new", () => {
  const random = seeded(3);
  for (let round = 0; round < 500; round++) {
    const lines = Array.from({ length: random(40) }, () => "abcdefgh"[random(8)]);
    const changed = lines.flatMap((line) => [[], [line, "x"]][random(16)] ?? [line]);
    const [before, after] = [lines, changed].map((side) => side.join("\n") + ["", "\n"][random(2)]);
    assert.equal(patched(before, unifiedDiff(before, after)), after);
  }
  assert.equal(unifiedDiff("same\n", "same\n"), "");
});

test("changed words are whole, however far apart they are in a long line", () => {
  const words = (before, after) => changedWords(before, after)
    .map((edit) => [before.slice(edit.oldStart, edit.oldEnd), after.slice(edit.newStart, edit.newEnd)]);
  assert.deepEqual(words("un café 😀 noir", "un cafè 😁 noir"), [["café", "cafè"], ["😀", "😁"]]);
  const filler = "lorem ipsum ".repeat(10_000);
  assert.deepEqual(words(`${filler}one ${filler}two ${filler}`, `${filler}uno ${filler}dos ${filler}`),
    [["one", "uno"], ["two", "dos"]]);
});
