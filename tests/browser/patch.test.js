// How the dashboard reads a patch, which needs no browser.
import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { test } from "node:test";
import { decodeExactly, pairUp, parsePatch, STRAY_BYTES } from "../../web-ui/lib/patch.js";

const brief = (item) => item.sign === "@" ? `@${item.old},${item.new} ×${item.count}` :
  `${item.sign}${item.old},${item.new} ${item.text} ${item.ending}`;

test("any bytes can be had back from their text, and UTF-8 is read as it is", () => {
  const values = [0x41, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBB, 0xBD, 0xBF, 0xC0, 0xC3, 0xE0, 0xE9, 0xED, 0xEF, 0xF0, 0xF4];
  let seed = 1;
  const pick = () => values[(seed = seed * 48271 % 2147483647) % values.length];
  for (let round = 0; round < 20_000; round++) {
    const bytes = Buffer.from(Array.from({ length: 1 + round % 6 }, pick));
    const pieces = decodeExactly(bytes).split(STRAY_BYTES);
    assert(bytes.equals(Buffer.concat(pieces.map((piece, at) => Buffer.from(piece, at % 2 ? "latin1" : "utf8")))));
    assert.equal(pieces.length === 1, isUtf8(bytes));
  }
  assert.equal(decodeExactly(Buffer.from("\uFEFF\uFFFD💀")), "\uFEFF\uFFFD💀");
});

test("lines get their numbers and endings, wherever a page of the patch ends", () => {
  const lines = [
    "diff --git a/f b/f", "--- a/f", "+++ b/f", "@@ -3,2 +3,2 @@ heading", " same\r", "--- a/g", "+++ b/g",
    "@@ -9,0 +10 @@", "+@@ -1 +1 @@", "@@ -20 +21 @@", "-last", "+last\r",
  ].map((line) => `${line}\n`);
  const expected = [
    "@1,1 ×2", " 3,3 same CRLF", "-4,4 -- a/g LF", "+5,4 ++ b/g LF", "@5,5 ×5", "+10,10 @@ -1 +1 @@ LF", "@10,11 ×10",
    "-20,21 last LF", "+21,21 last CRLF",
  ];
  for (let cut = 0; cut <= lines.length; cut++) {
    const first = parsePatch(lines.slice(0, cut).join(""));
    assert.deepEqual([...first.items, ...parsePatch(lines.slice(cut).join(""), first.end).items].map(brief), expected);
  }
});

test("text that replaces a binary is read, and a last CR is no line ending", () => {
  const { items } = parsePatch("diff --git a/f b/f\nGIT binary patch\nliteral 0\nHcmV?d00001\n\n" +
    "diff --git a/f b/f\n--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+text\r\n\\ No newline at end of file\n");
  assert.deepEqual(items.map(brief), ["+1,1 text\r none"]);
});

test("a line is set beside the one that is most like it, and none is lost or moved", () => {
  const texts = (patch) =>
    pairUp(parsePatch(`@@ -1 +1 @@\n${patch}`).items).map((row) => row.map((line) => line?.text));
  assert.deepEqual(texts("-total = 1\n+# why\n+total = 2\n+log()\n"),
    [[undefined, "# why"], ["total = 1", "total = 2"], [undefined, "log()"]]);
  let seed = 1;
  const random = (limit) => (seed = seed * 48271 % 2147483647) % limit;
  for (let round = 0; round < 500; round++) {
    const lines = Array.from({ length: random(30) }, () => `${"--++ "[random(5)]}${random(30)}`);
    const rows = texts(lines.join("\n"));
    ["+", "-"].forEach((other, side) => assert.deepEqual(rows.map((row) => row[side]).filter(Boolean),
      lines.filter((line) => line[0] !== other).map((line) => line.slice(1))));
  }
});
