// The dashboard marks the same hidden characters as the gateway does. No browser is needed.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { escapeInvisible, fileText, hiddenRuns, lookAlike } from "../../web-ui/lib/invisible.js";

const cases = JSON.parse(readFileSync(new URL("../unit/base/hidden_cases.json", import.meta.url), "utf8"));

test("only what can hide something is marked", () => {
  for (const { name, file, text = fileText(file), marks } of cases) {
    const found = hiddenRuns(text).flatMap(({ start, end }) => [...text.slice(start, end)]);
    const codes = found.map((character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0"));
    assert.equal(codes.join(" "), marks, name);
    const json = escapeInvisible(JSON.stringify(text));
    assert.equal(JSON.parse(json), text, name);
    assert.deepEqual(hiddenRuns(json), [], name);
  }
});

test("lines that differ only in a harmless character can be told apart", () => {
  for (const [one, other] of [["\u26A0", "\u26A0\uFE0F"], ["a", "a\r"], ["a", "\uFEFFa"]]) {
    assert(lookAlike(one, other));
    assert.deepEqual([one, other].map((line) => hiddenRuns(line, true).length), [0, 1]);
  }
  assert(!lookAlike("a\r", "b\r") && !lookAlike("a", "a"));
});
