// Plans and interpreters, as their approver sees them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, oneProfile } from "./gateway.js";
import { buttonOf, cardOf, looksRight, press, sees, serve, visit } from "./harness.js";

const shell = (id, command, after) => ({ id, tool: "shell", args: { command }, after });

test("a plan is shown as a graph with every step, and follows its progress", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({}));
  const [bot, bo, cy] = [gateway.agent(), gateway.user(), gateway.user("cy")];
  const plan = await bot.submit("assent:plan", {
    steps: [
      shell("left", "echo '<img src=x>'"), shell("right", "echo true"), shell("next", "true", ["left"]),
      shell("join", { $ref: "right.stdout", as: "trim" }, ["next"]), shell("last", "id", ["join"]),
    ],
  });
  const page = await open(bo, `/actions/${plan.id}`);
  await sees(page, "bot asks to run a plan");
  await sees(cardOf(page, "left"), "echo '<img src=x>'");
  const node = (id) => page.locator(".node", { hasText: id });
  await sees(node("left"), "Your vote covers it");
  await sees(node("join"), "Decided later");
  await sees(cardOf(page, "join"), "stdout of step right, trimmed");
  const tops = await Promise.all(["left", "right", "next", "join"].map(async (id) => (await node(id).boundingBox()).y));
  assert.ok(tops[0] === tops[1] && tops[1] < tops[2] && tops[2] < tops[3], String(tops));
  assert.deepEqual([await page.locator(".feeds").count(), await page.locator(".precedes").count()], [1, 3]);
  assert.equal(await buttonOf(page, "Edit").count() + await buttonOf(page, "Grant").count(), 0);

  await press(page, "Approve");
  await sees(node("next"), "Succeeded");
  await sees(node("join"), "Waits for a vote");
  await sees(page, "A step waits for a decision: join");
  await sees(cardOf(page, "left"), "The vote on the plan covered running it.");
  await sees(node("last"), "Approved");
  await looksRight(page);

  const { action: step } = (await cy.fetch(plan)).steps[3];
  const args = { command: "echo instead" };
  await bo.approve(await cy.call(`/v1/actions/${step.id}/edit`, { digest: step.digest, args }));
  await sees(node("last"), "Succeeded");
  await sees(cardOf(page, "join"), "Edited by cy");
  assert.equal(await cardOf(page, "join").locator("pre").first().textContent(), "echo instead");
  await cardOf(page, "last").getByRole("link", { name: "Open" }).click();
  await sees(cardOf(page, "Approvals"), "bo approved its plan");
});

test("a plan shows the diffs that it can and says what will ask, and a call shows those before it", async (t) => {
  const { gateway, open } = await serve(t, oneProfile({ file_write: "review" }));
  const write = (id, after) => ({ id, tool: "write_file", args: { path: "a.txt", content: `${id}\n` }, after });
  const [bot, bo] = [gateway.agent(), gateway.user()];
  const commands = [shell("build", "make", ["two"]), shell("look", "ls"), shell("note", "id > out")];
  const plan = await bot.submit("assent:plan", { steps: [write("one"), write("two", ["one"]), ...commands] });
  const page = await open(bo, `/actions/${plan.id}`);
  await sees(page.locator(".file"), "Added");
  await sees(page.locator(".node", { hasText: "one" }), "Your vote covers it");
  await sees(page.locator(".node", { hasText: "two" }), "Needs approval");
  await sees(page, "Its diff is not known yet");
  await sees(page.locator(".node", { hasText: "build" }), "May ask again");
  await sees(page.locator(".node", { hasText: "look" }), "Your vote covers it");
  await sees(page.locator(".node", { hasText: "note" }), "Needs approval");
  assert.equal(await cardOf(page, "one write_file").locator("pre:visible").count(), 0);
  await looksRight(page);
  await bo.reject(plan);
  await sees(page.locator(".node", { hasText: "two" }), "Not run");

  const failing = await bot.submit("assent:plan",
    { steps: [shell("a", "id > f"), shell("b", { $ref: "a.stdout" })] });
  await bo.approve(failing);
  const first = await eventually(async () => (await bo.fetch(failing)).steps[0].action);
  await visit(page, `/actions/${first.id}`);
  await sees(page, "whose approval covers running it, but not its changes.");
  await bo.reject(first);
  await visit(page, `/actions/${(await bot.wait(failing)).steps[1].action.id}`);
  await sees(cardOf(page, "As the plan has it"), "stdout of step a");

  await gateway.reload(oneProfile({ approval: { quorum: 2 } }));
  await visit(page, `/actions/${(await bot.submit("assent:plan", { steps: [shell("both", "id")] })).id}`);
  await sees(page.locator(".node"), "The votes cover it");

  await gateway.reload(oneProfile({ file_write: "draft", approval_required: false }));
  await bot.shell("id > g");
  await visit(page, `/actions/${(await bot.submit("submit_draft", { summary: "First" })).id}`);
  await bot.shell("id > h");
  await bot.submit("submit_draft", { summary: "Second" });
  await page.getByRole("link", { name: "Open the new submission" }).click();
  await sees(page.locator(".claim"), "Second");

  await gateway.reload(oneProfile({ verifiers: ["scanner"] }));
  await bot.submit("execute_python", { code: "print = exec", interpreter: "main" });
  const held = await bot.submit("execute_python", { code: "print(text)", interpreter: "main" });
  await visit(page, `/actions/${held.id}`);
  await sees(cardOf(page, "1 earlier call to main"), "print = exec");
  await sees(page, "Verifier scanner: Ask. No usable answer");
});
