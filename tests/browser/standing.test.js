// What the dashboard says of votes, dialogs and placeholders. These need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { jsonPieces, textPieces } from "../../web-ui/action/placeholders.js";
import { grantFate, hindrance, obstacle, tallyWords, verdictWords } from "../../web-ui/action/standing.js";

const approval = (user, more) => ({ user, verdict: "approve", gate: "run", ...more });
const voted = (...statuses) => statuses.map((status) => ({ type: "action.voted", status }));
const [yes, no] = [{ allowed: true }, (because) => ({ allowed: false, because })];

test("only a quorum is said to have approved an action", () => {
  const [bo, cy, gone] = [approval("bo"), approval("cy"), approval("cy", { counts: false })];
  for (const [action, words] of [
    [{ status: "pending", votes: [] }, ""],
    [{ status: "pending", votes: [gone, bo] }, "Approved by you; it needs more."],
    [{ status: "pending", votes: [gone] }, "The approval of cy no longer counts."],
    [{ status: "pending", votes: [bo, cy], quorum_met: true }, "Approved by you and cy; it waits to be released."],
    [{ status: "pending", votes: [cy], gate: "changes" }, ""],
    [{ status: "expired", votes: [cy], timeline: voted("pending") }, "It had only the approval of cy"],
    [{ status: "expired", votes: [cy], gate: "changes", timeline: voted("approved") }, "Its run was approved by cy"],
    [{ status: "failed", votes: [cy, bo, cy], timeline: voted("pending", "approved") }, "Approved by cy and you"],
    [{ status: "rejected", votes: [bo, { ...cy, verdict: "reject" }] }, "Rejected by cy"],
  ]) {
    assert.equal(verdictWords({ gate: "run", ...action }, "bo"), words);
  }
});

test("somebody who cannot approve is told why, unless they have", () => {
  const said = (approve, reject, votes = []) => hindrance({ choices: { approve, reject }, votes, gate: "run" }, "bo");
  assert.equal(said(yes, yes), "");
  assert.equal(said(no("a"), no("bo owns it")), "You cannot vote: bo owns it.");
  assert.equal(said(no("use the API"), yes), "You cannot approve it here: use the API.");
  assert.equal(said(no("voted"), yes, [approval("bo")]), "");
});

test("a dialog is held back by another digest, a lost choice or a new offer", () => {
  const then = { digest: "a", choices: { approve: yes, reject: yes, edit: yes, grant: yes } };
  const now = (choices, digest = "a") => ({ digest, choices: { ...then.choices, ...choices } });
  assert.equal(obstacle("approve", then, now({ edit: no("frozen") })), "");
  assert.equal(obstacle("edit", then, now({ edit: no("frozen") })), "This can no longer be done: frozen.");
  assert.match(obstacle("reject", then, { status: "expired" }), /the action is expired/);
  assert.match(obstacle("approve", then, { status: "cancelled", superseded_by: "act_1" }), /edited it meanwhile/);
  assert.match(obstacle("reject", then, now({}, "b")), /It has run meanwhile/);
  const offered = now({ grant: { allowed: true, offer: { for: "1h" } } });
  assert.match(obstacle("approve", then, offered), /what can be granted/);
  assert.equal(obstacle("reject", then, offered), "");
});

test("a grant is called given only if its very terms were", () => {
  const [day, hour] = [approval("bo", { grant: { for: "24h" } }), approval("cy", { grant: { for: "1h" } })];
  assert.equal(grantFate({ status: "pending", gate: "run", votes: [day] }, day), "offered");
  assert.equal(grantFate({ status: "pending", gate: "changes", votes: [day] }, day), "dropped");
  const granted = { status: "succeeded", gate: "run", votes: [day, hour], granted: "grt_1" };
  assert.deepEqual([day, hour].map((vote) => grantFate(granted, vote)), ["dropped", "given"]);
});

test("a vote on several counts as approved only what no longer waits", () => {
  const [done, waits] = [{ status: "approved" }, { status: "pending" }];
  assert.equal(tallyWords("approve", [done, waits]),
    "Approved 1 action. 1 action has your vote and still waits for others.");
  assert.equal(tallyWords("approve", [waits, waits]), "2 actions have your vote and still wait for others.");
  assert.equal(tallyWords("reject", []), "");
});

test("a placeholder is set apart from text, and text that looks like one is not", () => {
  const [reference, piece] = [{ $ref: "a.body.id", as: "url" }, { step: "a", field: "body.id", forms: ["url"] }];
  assert.deepEqual(textPieces({ $concat: ["id=", reference, 7, { $literal: reference }] }),
    ["id=", piece, "7", JSON.stringify(reference)]);
  const pieces = jsonPieces({ id: reference, list: [{ $concat: ['"', reference] }], raw: { $literal: { $ref: "b" } } });
  assert.equal(pieces.map((each) => typeof each === "string" ? each : "…").join(""),
    '{\n  "id": …,\n  "list": [\n    "\\"…"\n  ],\n  "raw": {\n    "$ref": "b"\n  }\n}');
});
