// The page of one action.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { signIn } from "./browser.js";
import { oneProfile } from "./gateway.js";
import { buttonOf, cardOf, dialogOf, looksRight, press, sees, serve, type, visit } from "./harness.js";

const pageOf = ({ id }) => `/actions/${id}`;

test("an approval runs the action, a rejection tells the agent why, and an edit is shown as one", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}), { timeouts: { heartbeat: "200ms" } });
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const first = await bot.shell("echo $((6 * 7))", { reason: "Do a sum" });
  const again = await bot.shell("echo $((6 * 7))");
  const page = await open(bo, pageOf(first));
  await sees(page.locator(".claim"), "bot’s claim, not verified");
  await sees(cardOf(page, "What it can touch"), "No network");
  await sees(cardOf(page, "Why it was held"), first.decision.reason);
  await press(page, "Approve");
  await sees(cardOf(page, "Output"), "42");
  assert.equal((await bot.wait(first)).votes[0].via, "dashboard");

  await press(page, "Next");
  await sees(cardOf(page, "Seen before?"), "Succeeded");
  await page.keyboard.press("r");
  await type(page, "Comment", "字".repeat(4100));
  await sees(page, "4 characters too many");
  await type(page, "Comment", "字".repeat(4096));
  await page.keyboard.press("Control+Enter");
  await sees(page, "Rejected by you");
  assert.equal((await bot.fetch(again)).error, `bo rejected it: ${"字".repeat(4096)}`);
  await looksRight(page);
  gateway.command("audit", "erase", "--action", again.id);
  await sees(page, "They have been erased from the log.");
  assert.doesNotMatch(await page.locator("article").textContent(), /字|6 \* 7/);

  const original = await bot.shell("echo typo");
  await visit(page, pageOf(original));
  await press(page, "Edit");
  await press(page, "Submit the edit");
  await sees(dialogOf(page), "The edit changes nothing");
  await type(page, "Command", " ");
  await press(page, "Submit the edit");
  await sees(dialogOf(page), "nothing to run");
  await type(page, "Command", "echo fixed");
  await type(page, "Comment", "It was misspelt");
  await press(page, "Submit the edit");
  await sees(page, "You cannot vote: bo edited this action");
  const edit = cardOf(page, "What bo changed");
  await sees(edit, "bo: It was misspelt");
  await sees(edit.locator(".removed"), "typo");
  await sees(edit.locator(".added"), "fixed");
  assert.equal((await bot.fetch({ id: (await bot.fetch(original)).superseded_by })).args.command, "echo fixed");
});

test("a quorum takes two people, who see each other's votes, and is released if it is met without one", async (t) => {
  const escalate = { after: "3s", groups: ["cfo"] };
  const rules = [
    { effect: "ask", tool: "wire", approval: { quorum: 2, groups: ["finance"], escalate } },
    { effect: "ask", tool: "wire", approval: { quorum: 1, groups: ["cfo"], via: ["api", "dashboard"] } },
  ];
  const { gateway, open } = await serve(t,
    oneProfile({ caller_tools: ["pay", "wire"], approval: { quorum: 2, groups: ["finance"] }, rules }));
  const [bo, cy] = ["bo", "cy"].map((name) => gateway.user(name, ["approver"], ["finance"]));
  const [bot, ana] = [gateway.agent(), gateway.user("ana", ["approver", "admin"], ["cfo"])];
  const [action, later] = [await bot.submit("pay", { amount: 5 }), await bot.submit("pay", { amount: 6 })];
  const wire = await bot.submit("wire", {});
  await Promise.all([bo, ana].map((voter) => voter.approve(wire)));
  const page = await open(bo, pageOf(action));
  await sees(page, "Runs outside the sandbox");
  await press(page, "Approve");
  await sees(page, "Approved by you; it needs more.");
  await sees(page, "1 of 2 from finance");
  assert.equal(await buttonOf(page, "Approve").count(), 0);
  await cy.approve(action);
  await sees(page, "cy approved this while you had it open.");

  await cy.approve(later);
  await ana.call("/v1/users/cy", { disabled: true });
  await press(page, "Next");
  await sees(page, "The approval of cy no longer counts.");
  await press(page, "Approve");
  await sees(page, "1 of 2 from finance");
  await ana.call("/v1/users/cy", { disabled: false });
  await press(page, "Release");
  await sees(page.locator(".action-head"), "Authorized");

  await visit(page, "/");
  await sees(cardOf(page, "Yours to decide"), "To be released");
  await visit(page, pageOf(wire));
  await sees(cardOf(page, "Approvals"), "Only through the API or in the dashboard.");
  await press(page, "Release");
  await sees(page.locator(".action-head"), "Authorized");
});

test("the buttons follow a freeze, the policy and the clock, and a stop names who asked", async (t) => {
  const policy = (...rules) => ({
    ...oneProfile({ rules: [{ effect: "allow", command: "sleep *" }, ...rules] }),
    agents: { bot: { profile: "main", owner: "olga" } },
  });
  const { gateway, open } = await serve(t, policy());
  const [bot, ana, olga] = [gateway.agent(), gateway.user("ana", ["approver", "admin"]), gateway.user("olga")];
  const held = await bot.shell("make");
  const page = await open(ana, pageOf(held));
  await press(page, "Edit");
  await ana.call("/v1/freeze", {});
  await sees(dialogOf(page), "its agent is frozen");
  await looksRight(page);
  await ana.call("/v1/thaw", {});
  await buttonOf(page, "Submit the edit").waitFor();
  await press(page, "Cancel");
  await gateway.reload(policy({ effect: "ask", command: "make", approval: { expires: "1s" } }));
  await sees(page, "You cannot approve it here: the action is stale");
  assert.deepEqual(await page.locator(".decision button").allTextContents(), ["Withdraw", "Edit", "Reject", "Next"]);
  await visit(page, "/");
  await sees(page, "Nothing for you to decide here, 1 more waiting.");

  const brief = await bot.shell("make");
  const run = await bot.call("/v1/actions?wait=0", { tool: "shell", args: { command: "sleep 25" } });
  await visit(page, pageOf(brief));
  await sees(page.locator(".decision"), "Expired");
  await visit(page, pageOf(run));
  await press(page, "Stop");
  await type(page, "Comment", "Too slow");
  await press(page, "Stop it");
  await sees(page, "ana cancelled it: Too slow");
  await looksRight(page);

  await signIn(page.context(), gateway, olga.name);
  await page.goto(pageOf(held));
  await sees(page, "You cannot vote: olga owns this agent");
  await press(page, "Withdraw");
  await press(page, "Withdraw it");
  await sees(cardOf(page, "Timeline"), "Cancelled by olga");
});

test("a diff is shown file by file, and applied only on its own approval", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ file_write: "review" }));
  const [bot, bo, cy] = [gateway.agent(), gateway.user(), gateway.user("cy")];
  gateway.furnish("bot", { "a.txt": "one\n-- two\nthree\n", "old.txt": "gone\n" });
  const action = await bot.shell("sed -i 's/-- two/++ 2/' a.txt; rm old.txt; printf '\\0' > bin; ln -s a.txt link");
  const page = await open(bo, pageOf(action));
  await sees(page, "bot asks to run a command");
  await page.keyboard.press("a");
  await type(page, "Comment", "Fine by me");

  // The dialog is about the run. It must not approve the changes that have since taken its place.
  await cy.approve(action);
  await sees(page, "its changes now need a decision");
  await sees(dialogOf(page), "It has run meanwhile");
  assert.equal(await buttonOf(dialogOf(page), "Approve").count(), 0);
  await press(page, "Cancel");

  const file = (name) => page.locator(".file", { has: page.locator(".path", { hasText: name }) });
  await file("a.txt").scrollIntoViewIfNeeded();
  await sees(file("a.txt"), "three");
  assert.deepEqual(await file("a.txt").locator(".diff-line").allTextContents(),
    ["1 one", "2--- two", "2+++ 2", "3 three"]);
  await sees(file("old.txt"), "Deleted");
  await sees(file("bin"), "binary, 1 byte");
  await sees(file("link"), "symbolic link");
  assert(fs.existsSync(gateway.workspace("bot", "old.txt")));
  await press(page, "Comment");
  await press(dialogOf(page), "Approve");
  const { status, votes } = await bot.wait(action);
  assert.deepEqual([status, votes[1].comment], ["succeeded", "Fine by me"]);
  assert.equal(fs.readFileSync(gateway.workspace("bot", "a.txt"), "utf8"), "one\n++ 2\nthree\n");
});

test("a failed run is flagged above its diff, and an HTTP error is no success", async (t) => {
  const api = http.createServer((_request, response) => response.writeHead(500).end()).listen(0, "127.0.0.1");
  await once(api, "listening");
  t.after(() => api.close());
  const host = `127.0.0.1:${api.address().port}`;
  const { gateway, open } =
    await serve(t, oneProfile({ file_write: "review", approval_required: false, network: [host] }));
  const [bot, bo] = [gateway.agent(), gateway.user("bo", ["approver", "auditor"])];
  await bot.submit("http_request", { url: `http://${host}/` });
  const request = await bot.submit("http_request", { url: `http://${host}/` });
  const page = await open(bo, pageOf(await bot.shell("echo 1 > f; mkdir /tmp/artifacts/plots; exit 3")));
  await sees(page, "plots: it is not a regular file");
  await sees(page, "It failed with exit code 3.");
  await press(page, "Approve");
  await sees(page, "its changes to 1 path (f) were applied all the same");
  await sees(cardOf(page, "Changes to 1 file"), "Applied");

  await visit(page, pageOf(request));
  await sees(page.locator(".action-head"), "HTTP 500");
  await sees(page, "Same as before: HTTP 500");
  assert.equal(await page.getByText("Succeeded").count(), 0);
  await visit(page, "/activity");
  await sees(page.locator(`[data-id=${request.id}]`), "HTTP 500");
  await sees(cardOf(page, "Outcomes"), "Done2");
  await visit(page, pageOf(request));
  await page.getByRole("link", { name: "Check the receipt" }).click();
  await sees(cardOf(page, "What it proves"), "HTTP 500");
});

test("a grant takes the whole quorum's word, covers a line of commands, and names its givers", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ approval: { quorum: 2 } }));
  const [bot, bo, cy] = [gateway.agent(), gateway.user(), gateway.user("cy")];
  const [first, second, third] = [await bot.shell("cd out && head f"), await bot.shell("ls"), await bot.shell("id")];
  const page = await open(bo, pageOf(first));
  await press(page, "Grant");
  await page.getByLabel("Also allow").selectOption("pattern");
  assert.equal(await page.getByLabel("Pattern", { exact: true }).inputValue(), "cd out\nhead f");
  await type(page, "Pattern", "*");
  await press(page, "Approve and grant");
  await sees(dialogOf(page), "too wide");
  await looksRight(page);
  await type(page, "Pattern", "cd out\nhead *");
  await press(page, "Approve and grant");
  await sees(page, "Offers a grant: ");
  await cy.approve(first, { grant: (await cy.fetch(first)).choices.grant.offer });

  await Promise.all([second, third].map((action) => cy.approve(action, { grant: {} })));
  const outcomes = { "Approve without it": "cy offered was not given", "Approve and grant": "Granted: " };
  for (const [answer, outcome] of Object.entries(outcomes)) {
    await press(page, "Next");
    await sees(page, "cy also offered a grant");
    await press(page, "Approve");
    await press(dialogOf(page), answer);
    await sees(page, outcome);
  }
  await visit(page, pageOf(await bot.shell("cd out && head g")));
  await sees(cardOf(page, "Approvals"), "bo and cy gave its grant");

  await visit(page, "/account");
  await page.getByRole("row", { name: "9 uses" }).getByRole("button", { name: "Revoke" }).click();
  await sees(page, "Grant revoked.");
  assert.equal((await bot.shell("cd out && head g")).status, "pending");
});
