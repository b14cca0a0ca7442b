// Whatever an agent sends stays text, and is shown whole.
import assert from "node:assert/strict";
import { test } from "node:test";
import { tokenize } from "../../web-ui/lib/highlight.js";
import { oneProfile } from "./gateway.js";
import { cardOf, looksRight, press, sees, serve, type, visit } from "./harness.js";

const markup = (field) => `"'><img src=x onerror=alert(1) class=planted><b class=planted>${field}`;

async function showsAsText(page, address, fields) {
  await visit(page, address);
  for (const field of fields) {
    await sees(page, `<b class=planted>${field}`);
  }
  assert.equal(await page.locator(".planted").count(), 0);
}

test("markup in every field that an agent supplies stays text", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ file_write: "review", caller_tools: ["x*"] }));
  const [bot, bo] = [gateway.agent(), gateway.user("bo", ["approver", "admin"])];
  const claims = Object.fromEntries(["reason", "on_behalf_of", "conversation"].map((field) => [field, markup(field)]));
  const page = await open(bo);

  const call = await bot.submit("x", { [markup("key")]: markup("value"), toString: 1 }, claims);
  await showsAsText(page, "/", ["reason"]);
  await bo.approve(call, { comment: markup("comment"), grant: {} });
  await bot.call(`/v1/actions/${call.id}/claim`, {});
  await bot.call(`/v1/actions/${call.id}/result`,
    { stdout: markup("report"), exit_code: 0, artifacts: [{ name: "a.png", media_type: "image/png" }] });
  await showsAsText(page, `/actions/${call.id}`, [...Object.keys(claims), "key", "value", "comment", "report"]);
  await sees(page, "The agent’s report, not verified");
  assert.equal(await page.locator("img").count(), 0);
  await showsAsText(page, "/admin?tab=grants", ["value"]);
  await showsAsText(page, `/audit?action=${call.id}`, ["key", "value"]);

  const text = (field) => JSON.stringify(markup(field));
  const run = await bot.submit("execute_python", { code: `# ${markup("code")}
import sys
print(${text("stdout")}.upper())
print(${text("stderr")}.upper(), file=sys.stderr)
open(${text("path")}.upper(), "w").write(${text("line")}.upper())` });
  await bo.approve(run);
  await visit(page, `/actions/${run.id}`);
  await sees(cardOf(page, "Code"), markup("code"));
  await sees(page.locator(".path"), markup("path"));
  await sees(page.locator(".diff"), markup("line"));
  await press(page, "Approve");
  await sees(cardOf(page, "Output"), markup("stdout"));
  await sees(cardOf(page, "Output"), markup("stderr"));
  assert.equal(await page.locator("img").count(), 0);

  const denied = [
    await bot.submit("http_request", { url: `https://example.com/?${encodeURIComponent("<")}`, body: markup("body") }),
    await bot.submit("read_file", { path: `/etc/${markup("outside")}` }),
  ];
  await showsAsText(page, `/actions/${denied[0].id}`, ["body"]);
  await showsAsText(page, `/actions/${denied[1].id}`, ["outside"]);
  const cancelled = await bot.submit("shell", { command: `# ${markup("command")}\ntrue`, cwd: markup("cwd") });
  await bot.call(`/v1/actions/${cancelled.id}/cancel`, { comment: markup("farewell") });
  await showsAsText(page, `/actions/${cancelled.id}`, ["command", "cwd", "farewell"]);
  await showsAsText(page, "/activity", ["reason"]);
  await assert.rejects(bot.submit(markup("tool"), {}), /tool/);
});

test("hidden characters are marked, but not emoji, Persian or CRLF, and nothing is clipped", async (t) => {
  const { gateway, open } = await serve(t,
    oneProfile({ file_write: "review", network: "any", approval_required: ["http_request"] }));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const words = "\u26A0\uFE0F 1\uFE0F\u20E3 \u{1F469}\u200D\u{1F4BB} \u0645\u06CC\u200C\u0631\u0648\u0645";
  const written = await bot.submit("write_file",
    { path: "setup.py", content: `\uFEFFa = \\\r\n  ${words}\r\n` }, { reason: words });
  const run = await bot.shell(`echo ${words} > notes.py # done\r\n`);
  const url = `https://pay.example/${"v1/".repeat(90)}refunds`;
  await bot.submit("http_request", { method: "POST", url, json: { memo: "x".repeat(900), amount: 9000 } });

  const page = await open(bo, "/");
  await sees(page.locator(`[data-id=${written.id}]`), "+2 −0 lines · Runs later: install script");
  const request = page.getByRole("link", { name: /^POST https:\/\/pay.example\/.*refunds amount=9000 / });
  assert(await request.evaluate((link) => link.scrollWidth <= link.clientWidth));
  assert.equal(await page.locator(".invisible").count(), 0);
  for (const action of [written, run]) {
    await visit(page, `/actions/${action.id}`);
    await sees(page.locator(".diff-text").last(), words);
    assert.deepEqual(await page.locator(".invisible").allTextContents(), []);
    assert.equal(await page.getByText("hidden characters").count(), 0);
  }
  await looksRight(page);

  await gateway.reload(oneProfile({}));
  const command = `echo ${"x".repeat(600)}${" ".repeat(600)}; echo far${"\n".repeat(80)}echo last`;
  await visit(page, `/actions/${(await bot.shell(command)).id}`);
  const code = cardOf(page, "Command").locator("pre");
  assert.equal(await code.textContent(), `${command}\n`);
  assert(await code.evaluate((pre) => pre.scrollWidth <= pre.clientWidth && pre.scrollHeight <= pre.clientHeight));

  const hidden = await bot.shell("echo a\u202Eb\u200B\u200B\u00A0\r\x1B\u{E0041}", { reason: "fine\u2066" });
  await visit(page, `/actions/${hidden.id}`);
  await sees(page, "Contains hidden characters.");
  assert.deepEqual(await page.locator(".invisible").allTextContents(),
    ["U+2066", "U+202E", "U+200B ×2", "U+00A0", "U+000D", "U+001B", "U+E0041"]);
  assert.doesNotMatch(await page.locator("body").textContent(), /[\u202E\u200B\u2066]/);
  await press(page, "Edit");
  const json = await page.getByLabel("Arguments").inputValue();
  assert.match(json, /^[ -~\n]+$/);
  assert.deepEqual(JSON.parse(json), hidden.args);
  await type(page, "Arguments", '{"command": "true", "n": 9007199254740993}');
  await press(page, "Submit the edit");
  await sees(page, "too large to be sent exactly");
});

test("highlighting never adds, drops or moves a character", () => {
  const pieces = ["'", '"', '"""', "\\", "#", "\n", " ", "$", "{", "(", "|", ":", "if", "a", "1", "é", "\u{1F600}"];
  let seed = 1;
  const pick = () => pieces[(seed = seed * 48271 % 2147483647) % pieces.length];
  for (let round = 0; round < 2000; round++) {
    const text = Array.from({ length: 30 }, pick).join("");
    for (const language of ["python", "shell", "json", "yaml"]) {
      assert.equal(tokenize(text, language).map(([, token]) => token).join(""), text);
    }
  }
});

test("long numbers and pictures are shown as they came, and HTML and SVG are only downloads", async (t) => {
  const numbers = ["1234567890123456789", "0.12345678901234567890123", "1e999"];
  const results = `{"protocolVersion":"2025-06-18","tools":[{"name":"get","inputSchema":{"type":"object"}}],`
    + `"structuredContent":[${numbers}]}`;
  const command = ["sed", "-un", `s/.*"id":\\([0-9]*\\).*/{"jsonrpc":"2.0","id":\\1,"result":${results}}/p`];
  const { gateway, open } = await serve(t,
    oneProfile({ tools: ["up__*", "shell"], approval_required: false }), { mcp_servers: { up: { command } } });
  const bot = gateway.agent();
  const page = await open(gateway.user(), `/actions/${(await bot.submit("up__get", {})).id}`);
  for (const number of numbers) {
    await sees(page, number);
  }

  const action = await bot.shell(`
    printf 'GIF89a\\1\\0\\1\\0\\200\\0\\0\\0\\0\\0\\0\\0\\0,\\0\\0\\0\\0\\1\\0\\1\\0\\0\\2\\2D\\1\\0;' \\
      > /tmp/artifacts/dot.gif
    echo '<script>alert(1)</script>' > /tmp/artifacts/page.html
    echo '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>' > /tmp/artifacts/drawing.svg`);
  await visit(page, `/actions/${action.id}`);
  assert.equal(await page.locator("img").evaluate((image) => image.decode().then(() => image.naturalWidth)), 1);
  for (const name of ["page.html", "drawing.svg"]) {
    const link = page.getByRole("link", { name });
    await link.evaluate((element) => element.removeAttribute("download")); // the gateway's header must be enough
    const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
    assert.equal(download.suggestedFilename(), name);
  }
});
