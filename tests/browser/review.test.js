// Reading a change: its list of files, and their diffs.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { signIn } from "./browser.js";
import { eventually } from "./gateway.js";
import { buttonOf, cardOf, dialogOf, download, isPhone, looksRight, press, sees, serve, type } from "./harness.js";

const fileOf = (scope, path) => scope.locator(`.file[aria-label="${path}"]`);
const lineOf = (file, place) => file.locator(`[data-line=${place}]`);
const linesOf = (count, line) => Array.from({ length: count }, (_, at) => `${line(at + 1)}\n`).join("");
const listOf = (scope) => scope.locator(".review-list");

/** Waits until the element is on the screen, with nothing over it. */
const inSight = (locator) => eventually(() => locator.evaluate((element) => {
  const { left, top, width } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(left + width / 2, top + 10));
}));

/** Where there is no room beside the diffs, the list drops down. */
async function showList(scope) {
  if (!await listOf(scope).isVisible()) {
    await press(scope, "Files");
  }
}

/** By the list, as a person would. */
async function goTo(scope, path) {
  await showList(scope);
  await listOf(scope).getByRole("link", { name: path }).click();
  await inSight(fileOf(scope, path).locator(".file-head"));
  return fileOf(scope, path);
}

/** Scrolls until a file's last line is there. */
const readToEnd = (file, place) => eventually(async () => {
  await file.evaluate((element) => element.scrollIntoView({ block: "end" }));
  return await lineOf(file, place).count() > 0;
});

async function readLargeDiffs(gateway, page) {
  const bot = gateway.agent();
  const filler = "lorem ipsum ".repeat(8_700);
  const small = linesOf(120, (at) => `line ${at}`);
  gateway.furnish("bot", {
    "b.csv": linesOf(9_500, (at) => `${at},old,${"x".repeat(30)}`),
    "d-line.txt": `${filler}alpha ${filler}beta ${filler}end\n`,
    "z-small.txt": small,
  });
  const action = await bot.shell(`sed -i s/old/new/ b.csv; seq 9001 > c-added.txt; seq -f %090.0f 46000 > a-data.txt
    sed -i 's/alpha/omega/; s/beta/gamma/' d-line.txt; sed -i 's/^line 60$/line sixty/' z-small.txt`);
  await page.goto(`/actions/${action.id}`);
  await sees(cardOf(page, "Changes to 5 files"), "+64,503−9,502");
  await lineOf(fileOf(page, "a-data.txt"), "new-1").waitFor();

  const isSmall = (url) => url.pathname.endsWith("/patch") && url.searchParams.get("path") === "z-small.txt";
  await page.route(isSmall, (route) => route.abort());
  const edit = await goTo(page, "z-small.txt");
  await sees(edit, "This diff could not be loaded.");
  await page.unroute(isSmall);
  await page.evaluate(() => new BroadcastChannel("assent").postMessage({ name: "sync" })); // the gateway is back
  await sees(edit, "sixty");
  await buttonOf(edit, "20 lines up").dispatchEvent("click", { detail: 2 }); // as in a quick succession
  await sees(lineOf(edit, "new-37"), "line 37");
  await press(edit, "20 lines down");
  await sees(lineOf(edit, "new-83"), "line 83");
  assert.equal(await lineOf(edit, "new-36").or(lineOf(edit, "new-84")).count(), 0);
  await press(edit, "Show all 37 unchanged lines");
  await readToEnd(edit, "new-120");
  assert.equal(await download(page, "Download the old z-small.txt"), small);
  assert.equal(await download(page, "Download the new z-small.txt"), small.replace("line 60", "line sixty"));

  const long = await goTo(page, "d-line.txt");
  await sees(long, "omega");
  assert.deepEqual(await long.locator("mark").allTextContents(), ["alpha", "beta", "omega", "gamma"]);
  assert((await long.textContent()).length < 3000);
  // The line is taken out of the page, where laying it out would take long.
  const unfolded = await lineOf(long, "new-1").locator(".diff-text").evaluate((text) => {
    text.remove();
    while (text.querySelector(".fold")) {
      text.querySelector(".fold").click();
    }
    return text.textContent;
  });
  assert(unfolded === `${filler}omega ${filler}gamma ${filler}end`);
  await page.keyboard.press("Control+f");
  await sees(page, "The browser searches only what is near the screen");

  for (const [path, counts, last] of [["b.csv", "+9,500−9,500", "new-9500"], ["c-added.txt", "+9,001", "new-9001"]]) {
    await sees(await goTo(page, path), counts);
    await readToEnd(fileOf(page, path), last);
  }
  const data = await goTo(page, "a-data.txt");
  await sees(data, /Page 1 of a long diff. 7\d% of it is on later pages/);
  await buttonOf(data, "Next page").first().click();
  await sees(data, "Page 2 of");
  await looksRight(page);
  await buttonOf(data, "Last page").first().click();
  await sees(data, "This is the last.");
  await readToEnd(data, "new-46000");
  await sees(lineOf(data, "new-46000"), "0046000");
  await eventually(async () => await page.locator(".diff-line").count() < 500);
  assert.match(await download(page, "Download the patch"), /^\+9001$[^]*^\+line sixty$/m);

  await page.goto(`/actions/${action.id}#file=a-data.txt&line=25000`);
  await inSight(lineOf(data, "new-25000"));
}

async function readOddFiles(gateway, page, bo) {
  const bot = gateway.agent("odd");
  const picture = (name) => fs.readFileSync(new URL(`../../docs/images/${name}`, import.meta.url));
  gateway.furnish("odd", {
    "a.png": picture("dashboard.png"), "latin.txt": Buffer.from("caf\xE9\nna\xEFf\n", "latin1"),
    "dos.txt": "one\r\ntwo\r\nthree\r\n", "ends.txt": "one\ntwo\nthree\nfour\n", "run.sh": "true\n",
  });
  const first = await bot.shell("mkdir old; seq 40 > old/kept.txt; seq 100 140 > old/edited.txt");
  await bo.approve(first);
  await bot.wait(first);
  const long = "services/payments/internal/reconciliation/NightlySettlementReport.sh";
  const action = await bot.shell(String.raw`mv old new; sed -i s/120/twenty/ new/edited.txt
    printf 'GIF89a\1\0\1\0\200\0\0\0\0\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;' > a.png; printf '\0\1' > b.bin
    printf 'GIF89a N N\200\0\0\0\0\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;' > vast.gif
    printf 'caf\350\nna\\xEFf\n' > latin.txt; sed -i s/two/2/ dos.txt; chmod +x run.sh; ln -s /etc/hosts link
    echo 1 > 'odd #&%2F+	name'
    printf '\357\273\277one\ntwo\r\nthree\nfour' > ends.txt
    mkdir -p $(dirname ${long}); printf 'echo \342\200\256\n' > ${long}; chmod +x ${long}`);
  const screen = page.viewportSize();
  await page.setViewportSize({ ...screen, height: 4000 }); // so that every file is drawn
  await page.goto(`/actions/${action.id}`);
  await sees(page, /Contains hidden characters.*See 2 files of the change/);
  await sees(page, /Changes to 12 files and \d+ folders?$/);
  const textsOf = async (path) => {
    await fileOf(page, path).locator(".diff-line").first().waitFor();
    return fileOf(page, path).locator(".diff-line:not(.same) .diff-text").allTextContents();
  };

  assert.deepEqual(await textsOf(long), ["echo U+202E"]);
  await sees(fileOf(page, long), "Runs later: Executable");
  const { width, height } = await fileOf(page, long).locator(".path").boundingBox();
  assert(width > 200 && height <= 80, `the path takes ${width} by ${height} pixels`);
  assert.deepEqual(await textsOf("link"), ["/etc/hosts"]);
  await sees(fileOf(page, "run.sh"), "mode 644 → 755");

  const pictures = fileOf(page, "a.png").getByRole("img", { name: "a.png" });
  await sees(fileOf(page, "a.png"), /After image\/gif · 35 bytes · 1 × 1/);
  await sees(fileOf(page, "a.png"), /Before image\/png · [\d.]+ KB · \d{4} × \d+/);
  assert.equal(await pictures.count(), 2);
  await sees(fileOf(page, "vast.gif"), "This picture is too large to show here.");
  assert.equal(await fileOf(page, "vast.gif").locator("img").count(), 0);
  await sees(fileOf(page, "b.bin"), "application/octet-stream · 2 bytes");
  await sees(fileOf(page, "b.bin"), "sha256:b413f47d13ee2fe6c845b2ee141af81de858df4ec549a58b7970bb96645bc8d2");
  assert.equal(await download(page, "Download the new b.bin"), "\0\x01");

  assert.deepEqual(await textsOf("latin.txt"), ["cafbyte E9", "nabyte EFf", "cafbyte E8", "na\\xEFf"]);
  assert.deepEqual(await textsOf("odd #&%2F+\tname"), ["1"]);
  await sees(fileOf(page, "odd #&%2F+\tname"), "odd #&%2F+U+0009name");
  assert.deepEqual(await textsOf("dos.txt"), ["two", "2"]);
  await sees(fileOf(page, "dos.txt"), "Lines end in CRLF.");
  assert.deepEqual(await textsOf("ends.txt"),
    ["one", "twoLF", "BOMone", "twoCRLF", "four", "fourNo newline at the end"]);
  assert.deepEqual(await textsOf("new/edited.txt"), ["120", "twenty"]);
  await sees(fileOf(page, "new/edited.txt"), "old/edited.txt → new/edited.txt");
  await sees(fileOf(page, "new/kept.txt"), "Moved, unchanged");
  assert.equal(await fileOf(page, "old/kept.txt").count(), 0);
  await looksRight(page);
  await page.setViewportSize(screen);
  await goTo(page, "odd #&%2F+\tname");
}

async function readExcerpt(gateway, page) {
  const action =
    await gateway.agent("free").shell("seq -f %0900.0f 400 > long.txt; head -c 17M /dev/urandom > noise.bin");
  await page.goto(`/actions/${action.id}`);
  await sees(page, "Only the log’s excerpt of this change is kept.");
  await sees(fileOf(page, "long.txt"), "Cut short");
  await sees(fileOf(page, "long.txt"), "The rest of the change was not kept");
  assert.equal(await page.locator("a[download][href*='/file?'], a[download][href*='/patch']").count(), 0);
}

async function followList(gateway, page) {
  const [bot, cy] = [gateway.agent("drafter"), gateway.user("cy")];
  gateway.repository("drafter", { "a.txt": "the first words\n", ".gitignore": "*.log\n" });
  await bot.shell(`echo {} > package.json; git add .; git commit -qm Try; git rm -q package.json; git commit -qm Undo
    mkdir -p .github/workflows src; echo 'on: push' > .github/workflows/ci.yml
    echo noise > 0.log; echo evil > .envrc; git add -f 0.log .github .envrc; git commit -qm Log; echo good > .envrc
    echo 'the second words' > a.txt; for n in $(seq 10 59); do seq 30 > src/$n.txt; echo $n >> src/$n.txt; done`);
  const held = await bot.submit("submit_draft", { summary: "Much" });
  const fetched = [];
  page.on("request", (request) => fetched.push(new URL(request.url()).searchParams.get("path")));
  await page.evaluate(() => localStorage.setItem("assent.seen.bo", Array.from({ length: 16_000 },
    (_, at) => `an old mark ${at}`.padEnd(99)).join("\n")));
  await page.route((url) => url.searchParams.has("cursor"), (route) => route.abort(), { times: 1 });
  await page.goto(`/actions/${held.id}`);
  const [warning, review] = [page.locator(".runs-later"), cardOf(page, "Changes to 54 files")];
  await sees(warning, "runs on your build servers");
  await sees(warning, /package.json in commit/);
  assert.deepEqual((await warning.locator("dd").allTextContents()).map((text) => text.replace(/\w{12}/, "ID")),
    [".github/workflows/ci.yml", "package.json in commit ID", ".envrc.envrc in commit ID"]);
  await sees(review, "The other files could not be loaded.");
  await page.keyboard.press("/");
  await type(review, "Filter files", "ci.yml");
  await looksRight(page);
  await type(review, "Filter files", "");
  await page.keyboard.press("Escape");
  await buttonOf(review, "Try again").dispatchEvent("click");
  await warning.getByRole("link", { name: "ci.yml" }).click();
  await inSight(lineOf(fileOf(page, ".github/workflows/ci.yml"), "new-1"));

  await page.keyboard.press("s");
  await sees(review, /^1 of \d+ seen/);
  assert.equal(await fileOf(page, ".github/workflows/ci.yml").locator(".diff").count(), 0);
  assert(await page.evaluate(() => localStorage.getItem("assent.seen.bo").length <= 1_500_000));
  const edit = await goTo(review, "a.txt");
  await sees(edit, "second");
  if (!isPhone) {
    await page.keyboard.press("u");
    assert.equal(await edit.locator(".diff-pair").textContent(), "1-the first words1+the second words");
  }
  await edit.getByRole("checkbox", { name: "Seen" }).check();
  await goTo(review, "src/10.txt");
  for (const [key, path] of [["]", "src/11.txt"], ["]", "src/12.txt"], ["[", "src/11.txt"]]) {
    await page.keyboard.press(key);
    await inSight(lineOf(fileOf(page, path), "new-1"));
  }
  assert(!fetched.includes("src/59.txt") && !fetched.includes("0.log"));

  await page.keyboard.press("/");
  await type(review, "Filter files", "LOG");
  await sees(review, /Showing 1 of \d+ files/);
  await sees(listOf(review), "Ignored");
  await page.keyboard.press("Enter");
  await sees(fileOf(page, "0.log"), "noise");
  await press(review, "Show all");
  await press(page, "Moves branch main");
  await inSight(page.getByRole("heading", { name: "Branches and tags" }));
  await warning.getByRole("link", { name: "package.json" }).click();
  await inSight(lineOf(fileOf(cardOf(page, "3 new commits"), "package.json"), "new-1"));

  // A vote by another changes the page around the reader, who stays where they were.
  await page.evaluate(() => history.replaceState(history.state, "", "#file=src/58.txt&line=31"));
  await page.reload();
  const line = lineOf(fileOf(page, "src/58.txt"), "new-31");
  await inSight(line);
  await sees(review, /^2 of \d+ seen/);
  await line.click();
  await cy.reject(held, "Not yet");
  await sees(page, "Not applied");
  await inSight(line);

  await bot.shell("echo 'the third words' > a.txt");
  const again = await bot.submit("submit_draft", { summary: "Again" });
  await page.goto(`/actions/${again.id}#file=a.txt`);
  await sees(edit, "third");
  await sees(review, /^1 of \d+ seen/);
  assert.equal(await edit.locator(".diff-pair").count(), isPhone ? 0 : 1);
  await signIn(page.context(), gateway, "cy");

  await page.goto("/");
  await page.getByRole("checkbox", { name: "Again" }).check();
  await press(page, "Review");
  await sees(dialogOf(page), /^0 of \d+ seen/);
  await fileOf(dialogOf(page), "a.txt").waitFor();
  await inSight(lineOf(await goTo(dialogOf(page), "src/30.txt"), "new-2"));
  await page.keyboard.press("]");
  await inSight(lineOf(fileOf(page, "src/31.txt"), "new-2"));
}

test("a change is shown as it is", async (t) => {
  const { gateway, open } = await serve(t, {
    version: 1,
    agents: { bot: "reviewed", odd: "reviewed", free: "free", drafter: "drafting" },
    profiles: {
      reviewed: { file_write: "review", approval_required: false },
      drafting: { file_write: "draft", approval_required: false },
      free: { file_write: true, file_delete: false, approval_required: false },
    },
  });
  const bo = gateway.user();
  const page = await open(bo, "about:blank");
  await t.test("any diff has its true counts, and can be read to its end", () => readLargeDiffs(gateway, page));
  await t.test("where only the log's excerpt is kept, the page says so", () => readExcerpt(gateway, page));
  await t.test("moves, pictures, bytes, line endings and modes are shown for what they are",
    () => readOddFiles(gateway, page, bo));
  await t.test("the list leads through a draft, and remembers what each person has seen",
    () => followList(gateway, page));
});
