// A draft's submission, and what a change set does to git, as their approver sees them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareSets, isComparable } from "../../web-ui/review/since-sets.js";
import { signIn } from "./browser.js";
import { cardOf, dialogOf, isPhone, looksRight, press, sees, serve } from "./harness.js";

const POLICY = {
  version: 1,
  agents: { bot: { profile: "main", owner: "aud" }, writer: "main", committer: "main" },
  profiles: {
    main: { file_write: "draft", approval_required: false, network: ["allowed.invalid"], scratch: ["out/**"] },
  },
};
const fileOf = (page, path) => page.locator(`.file[aria-label="${path}"]`);
const lineOf = (page, path, place) => fileOf(page, path).locator(`[data-line="${place}"] > button`);

test("a file counts as unchanged, or is compared with its earlier self, only if it replaces the same", () => {
  const former = { path: "a", kind: "modified", old_hash: "base", new_hash: "first", new_mode: "100644" };
  const { differs, gone } = compareSets([former, { path: "b" }]);
  assert.equal(differs({ ...former }), null);
  assert.equal(differs({ ...former, path: "c" }), "new");
  for (const change of [{ new_hash: "x" }, { old_hash: "x" }, { new_mode: "100755" }, { renamed_from: "b" }]) {
    assert.equal(differs({ ...former, ...change }), "changed");
  }
  assert.deepEqual(gone([former]), ["b"]);
  assert(isComparable(former, { ...former, new_hash: "second" }));
  for (const change of [{ old_hash: "a person's" }, { binary: true }, { new_hash: null }, { new_lines: 8e6 }]) {
    assert(!isComparable(former, { ...former, new_hash: "second", ...change }));
  }
});

async function watchDraft(gateway, other, owner) {
  const bot = gateway.agent();
  await sees(other, "No open drafts");
  await bot.shell("echo first > a.txt; sleep 1000 &", { reason: "Start the <i>server</i>" });
  await sees(other, "Its reason: Start the <i>server</i>");
  assert.equal(await other.getByRole("button", { name: /Stop|Discard/ }).count(), 0);

  await signIn(other.context(), gateway, owner.name);
  const page = await other.context().newPage();
  await page.goto(await other.getByRole("link", { name: "bot in main" }).getAttribute("href"));
  await sees(cardOf(page, "Running now"), "sleep 1000");
  await sees(page, "Changes to 1 file so far");
  await page.evaluate(() => history.replaceState(history.state, "", "#file=a.txt")); // as one who has scrolled back
  await bot.shell("seq 30 > b.txt");
  await sees(page, "Changes to 2 files so far");
  assert.equal(new URL(page.url()).hash, "");
  await fileOf(page, "a.txt").scrollIntoViewIfNeeded();
  await sees(fileOf(page, "a.txt"), "first");
  await page.getByLabel("Seen: a.txt").focus();
  await bot.shell("echo third > c.txt");
  await sees(page, "The draft has changed since this was shown.");
  await looksRight(page);
  await press(page, "Show the newest");
  await sees(page, "Changes to 3 files so far");

  const held = await bot.submit("submit_draft", { summary: "Three files" });
  const running = await bot.call("/v1/actions?wait=0", { tool: "shell", args: { command: "sleep 999" } });
  await sees(other, "Working");
  await press(page, "Stop: main of bot");
  await dialogOf(page).getByLabel("Comment").fill("Wrong repository");
  await press(dialogOf(page), "Stop");
  await sees(other, /aud stopped it .*: Wrong repository/);
  assert.match((await bot.wait(running)).error, /aud.*Wrong repository/);
  await cardOf(page, "Running now").waitFor({ state: "detached" });
  assert.equal(await other.getByRole("link", { name: "Open its submission" }).getAttribute("href"),
    `/actions/${held.id}`);
  await looksRight(other);

  await press(page, "Discard: main of bot");
  await press(dialogOf(page), "Discard");
  await sees(page, "This draft is gone");
  await sees(other, "No open drafts");
  assert.equal((await bot.wait(held)).status, "cancelled");
  await looksRight(page);
  await page.close();
}

async function writeNotes(gateway, page, bo, aud) {
  const bot = gateway.agent("writer");
  gateway.furnish("writer", { "a.txt": "one\ntwo\nthree\n" });
  await bot.shell("sed -i s/two/zwei/ a.txt; echo same > b.txt; echo temporary > c.txt");
  await bot.shell("python3 -c 'import urllib.request as r; r.urlopen(\"http://else.invalid/\")'", { reason: "Fetch" });
  for (let at = 0; at < 3; at++) {
    await bot.shell(`echo ${at}`);
  }
  await bot.submit("read_file", { path: "b.txt" });
  const first = await bot.submit("submit_draft", { summary: "All tests pass" });
  await signIn(page.context(), gateway, aud.name);
  await page.goto(`/actions/${first.id}`);
  await sees(page, "writer’s summary, not verified");
  await sees(fileOf(page, "a.txt"), "zwei");
  assert.equal(await page.getByRole("button", { name: /^Note on/ }).count(), 0);

  const [brief, ran] = [page.locator(".calls-brief"), cardOf(page, "What it ran")];
  await sees(brief, /Was refused.*else.invalid/);
  assert((await brief.boundingBox()).y < (await fileOf(page, "a.txt").boundingBox()).y);
  assert((await ran.boundingBox()).y > (await fileOf(page, "a.txt").boundingBox()).y);
  for (const words of ["5 commands since the draft opened", "echo 2", "else.invalid"]) {
    await sees(ran, words);
  }
  await press(ran, "Show earlier");
  await sees(ran, "sed -i");
  await press(brief, "1 did not succeed");
  await ran.getByText("echo 2").waitFor({ state: "detached" });
  await sees(ran, "Exit 1");
  await ran.getByText("1 call of file and draft tools").click();
  await sees(ran, "read_file");

  await signIn(page.context(), gateway, bo.name);
  await page.reload();
  await fileOf(page, "a.txt").scrollIntoViewIfNeeded();
  await lineOf(page, "a.txt", "new-2")[isPhone ? "tap" : "click"]();
  await page.keyboard.type("Use <b>French</b>");
  await looksRight(page);
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /zwei/);
  await page.reload();
  await fileOf(page, "a.txt").scrollIntoViewIfNeeded();
  await press(page, "Edit your note on line 2");
  await page.keyboard.press("End");
  gateway.user("somebody-else");
  await page.keyboard.type(", please");
  await page.keyboard.press("Control+Enter");
  await lineOf(page, "a.txt", "old-2").focus();
  await page.keyboard.press("Enter");
  await page.keyboard.type("A slip");
  await press(page, "Keep note");
  await press(page, "Remove your note on old line 2");
  await press(page, "Edit your note on line 2");
  await page.keyboard.type("Another slip");
  await press(page, "Cancel");
  await press(page, "Note on b.txt");
  await page.keyboard.type("Not needed");

  await press(page, "Approve");
  await sees(dialogOf(page), "Approving drops your 2 notes");
  await sees(dialogOf(page), "zwei");
  await looksRight(page);
  await press(dialogOf(page), "Cancel");
  await press(page, "Reject");
  await sees(dialogOf(page), "Use <b>French</b>, please");
  await press(dialogOf(page), "Reject");
  await sees(cardOf(page, "Approvals"), "Not needed");
  await fileOf(page, "a.txt").scrollIntoViewIfNeeded();
  await sees(fileOf(page, "a.txt"), "Use <b>French</b>, please");
  assert.equal(await page.getByRole("button", { name: /your note/ }).count(), 0);
  assert.match((await bot.fetch(first)).error,
    /- a.txt:2\n {2}> zwei\n {2}Use <b>French<\/b>, please\n- b.txt\n {2}Not needed$/);

  await bot.shell("sed -i s/zwei/deux/ a.txt; rm c.txt; echo new > d.txt");
  const second = await bot.submit("submit_draft", { summary: "In French" });
  await page.goto(`/actions/${second.id}`);
  for (const words of ["You rejected an earlier submission", "1 changed, 1 new, 1 unchanged, 1 no longer in it",
    "Your vote covers this whole submission", "File unchanged"]) {
    await sees(page, words);
  }
  await press(page, "Since you last looked");
  await sees(page, "Approving applies all 3 files");
  await sees(fileOf(page, "a.txt").locator(".removed"), "zwei");
  await sees(fileOf(page, "a.txt"), "Only what has changed since you last looked.");
  await sees(fileOf(page, "a.txt"), "Your earlier note");
  assert.equal(await fileOf(page, "b.txt").count(), 0);
  await looksRight(page);

  await press(page, "Note on d.txt");
  await page.keyboard.type("Fine after all");
  await press(page, "Approve");
  await press(dialogOf(page), "Approve without notes");
  await sees(page, "Applied");
  await bot.submit("discard_draft", {});
  gateway.command("audit", "erase", "--action", first.id);
  await signIn(page.context(), gateway, aud.name);
  await page.reload();
  await sees(page, "You opened an earlier submission");
  await sees(page, "Its content has been erased, so nothing can be compared");
}

async function readCommits(gateway, page, bo) {
  const bot = gateway.agent("committer");
  gateway.repository("committer", { "a.txt": "one\n", "old.txt": "the same words\n" });
  await bot.shell(`echo secret > b.txt && git add b.txt && git commit -m '<img src=x>' &&
    git mv old.txt new.txt &&
    git rm b.txt && echo two > a.txt && git commit -am 'Say two\u202E' && mkdir out && touch out/1 out/2`);
  const held = await bot.submit("submit_draft", { summary: "<b>Only</b> a.txt" });
  await signIn(page.context(), gateway, bo.name);
  await page.goto(`/actions/${held.id}`);
  for (const words of ["committer asks to apply its draft", "<b>Only</b> a.txt", "Contains hidden characters"]) {
    await sees(page, words);
  }
  await sees(cardOf(page, "Branches and tags"), "Moves branch main");
  await sees(cardOf(page, "2 new commits"), "<img src=x>");
  await cardOf(page, "2 new commits").locator(".git-item", { hasText: "<img src=x>" }).locator("summary").click();
  await sees(cardOf(page, "2 new commits"), "secret");
  await cardOf(page, "2 new commits").getByRole("button", { name: "Note on added line 1" }).click();
  await page.keyboard.type("Not in history");
  await press(page, "Reject");
  await sees(dialogOf(page), "line 1, in commit 1");
  await sees(dialogOf(page), "secret");
  await press(dialogOf(page), "Cancel");
  await sees(cardOf(page, "Left out"), "2 files");
  await sees(cardOf(page, "Changes to 2 files"), "old.txt → new.txt");
  assert.equal(await page.getByText("the same words").count(), 0);
  assert.equal(await page.locator("article img").count(), 0);
  assert.equal(await page.getByRole("button", { name: "Edit" }).count(), 0);
  await looksRight(page);
  await bo.approve(held);
  await bot.wait(held);

  await bot.shell("git tag first HEAD~2");
  await bot.submit("submit_draft", { summary: "Nothing much" });
  await page.locator("a.back").click();
  await sees(page, "1 ref");
  await page.getByRole("link", { name: "Nothing much" }).click();
  await sees(page, "Changes to git alone");
  await sees(page, "Creates tag first");

  await page.locator("a[href='/account']").first().click();
  await press(page, "Sign out");
  await sees(dialogOf(page), "Signing out drops your 1 unsent note.");
  await press(dialogOf(page), "Sign out anyway");
  await page.getByRole("heading", { name: /Sign in/ }).waitFor();
  assert.deepEqual(await page.evaluate(() => Object.keys(localStorage).filter((key) => key.endsWith(".bo"))), []);
  await page.close();
}

test("drafts, as people see them", async (t) => {
  const { gateway, open } = await serve(t, POLICY);
  const [bo, aud] = [gateway.user(), gateway.user("aud", ["auditor"])];
  const page = await open(bo, "/drafts");
  await t.test("the Drafts page follows a draft's work, and its owner stops and discards it",
    () => watchDraft(gateway, page, aud));
  await t.test("notes go from their lines to the agent, and the next submission shows what has changed since",
    () => writeNotes(gateway, page, bo, aud));
  await t.test("a submission shows its claim, each commit, each moved ref and what was left out",
    () => readCommits(gateway, page, bo));
});
