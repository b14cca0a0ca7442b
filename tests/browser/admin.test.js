// The Admin page.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { once } from "node:events";
import { test } from "node:test";
import { eventually, oneProfile } from "./gateway.js";
import { buttonOf, cardOf, dialogOf, looksRight, press, sees, serve, type } from "./harness.js";

test("an admin adds an agent and a person, freezes, thaws and disables", async (t) => {
  const { gateway, open } = await serve(t);
  const admin = gateway.user("root", ["admin"]);
  const page = await open(admin, "/admin");
  await press(page, "Add an agent");
  await type(page, "Name", "helper");
  await page.getByLabel("Profile").selectOption("reviewed");
  await press(page, "Add");
  const token = await dialogOf(page).locator("pre").textContent();
  await press(page, "Done");
  const whoAmI = () =>
    fetch(`http://127.0.0.1:${gateway.port}/v1/me`, { headers: { Authorization: `Bearer ${token}` } });
  assert.equal((await (await whoAmI()).json()).profile, "reviewed");

  await press(page, "Freeze all agents");
  await press(dialogOf(page), "Freeze");
  await sees(page, "All agents are frozen.");
  assert.equal((await (await whoAmI()).json()).frozen, true);
  await sees(page.locator("table"), "Frozen with all");
  await press(page, "Keep frozen: helper");
  await type(page, "Comment", "It leaked a key");
  await press(dialogOf(page), "Keep frozen");
  await sees(page, /helper is frozen. It leaked a key By root/);
  await buttonOf(page, "Thaw with the rest: helper").waitFor();
  await looksRight(page);
  await press(page, "Thaw all but helper");
  await page.getByText("All agents are frozen.").waitFor({ state: "detached" });
  assert.equal((await (await whoAmI()).json()).frozen, true);
  await press(page, "Thaw: helper");
  await sees(page.locator("table"), "Active");
  await press(page, "Disable: helper");
  await press(dialogOf(page), "Disable");
  await sees(page.locator("table"), "Disabled");
  assert.equal((await whoAmI()).status, 401);

  await page.getByRole("link", { name: "People" }).click();
  await press(page, "Add a person");
  await type(page, "Name", "cy");
  await type(page, "Groups", "finance, web");
  await press(page, "Add");
  await sees(dialogOf(page), `${gateway.url}/sign-in#invite=`);
  await press(page, "Done");
  await page.getByRole("link", { name: "Groups" }).click();
  await sees(page.getByRole("row", { name: "finance" }), "cy");
});

test("Admin tells the truth about profiles and grants, and loses no edit and no token", async (t) => {
  const profile = { caller_tools: ["pay"] };
  const { gateway, open } = await serve(t, { ...oneProfile(profile), profiles: { main: profile, spare: {} } });
  const [root, ana] = [gateway.user("root", ["admin"]), gateway.user("ana", ["admin"])];
  const [bot, bo] = [gateway.agent(), gateway.user("bo")];
  await ana.call("/v1/agents", { name: "helper", profile: "spare" });
  await bo.approve(await bot.submit("pay", {}), { grant: { for: "1h" } });
  const page = await open(root, "/admin");
  const row = page.getByRole("row", { name: "helper" });
  await sees(row, "Active");
  await gateway.reload(oneProfile(profile));
  await sees(row, "Denied everything");
  await looksRight(page);
  for (const name of ["helper", "bot"]) {
    await press(page, `Edit: ${name}`);
    await press(page, "Save");
    await dialogOf(page).waitFor({ state: "detached" });
  }
  const { agents } = await ana.call("/v1/agents");
  assert.deepEqual(Object.fromEntries(agents.map((agent) => [agent.name, agent.stored_profile])),
    { bot: null, helper: "spare" });

  await page.getByRole("link", { name: "People" }).click();
  await press(page, "Edit: bo");
  await type(page, "E-mail", "bo@example.com");
  await ana.call("/v1/users/bo", { roles: ["auditor"], groups: ["web"] });
  await press(page, "Save");
  await sees(dialogOf(page), "somebody changed bo meanwhile (roles: auditor; groups: web)");
  await looksRight(page);
  await ana.call("/v1/users/bo/rotate", {}); // which is no reason to ask again
  await press(page, "Save");
  await sees(page, "Saved.");
  const saved = (await ana.call("/v1/users")).users.find(({ name }) => name === "bo");
  assert.deepEqual([saved.roles, saved.groups, saved.email], [["auditor"], ["web"], "bo@example.com"]);

  await press(page, "New token: root");
  const [first] = await page.context().cookies();
  const renewed = page.waitForResponse((reply) => reply.url().endsWith("/v1/users") && reply.ok() &&
    reply.request().headerValue("Cookie").then((cookie) => !cookie.includes(first.value)));
  await press(dialogOf(page), "New token");
  await renewed;
  root.token = await dialogOf(page).locator("pre").textContent();
  assert.equal((await root.call("/v1/me")).name, "root");
  await press(page, "Done");

  await page.getByRole("link", { name: "Grants" }).click();
  await sees(page, "No standing grants");
  await looksRight(page);
  await press(cardOf(page, "1 suspended grant"), "Revoke: bot");
  await cardOf(page, "1 suspended grant").waitFor({ state: "detached" });
});

test("a delivery that failed is shown and sent again, and one of a removed channel is dropped", async (t) => {
  let status = 400;
  const receiver = http.createServer((_request, response) => response.writeHead(status).end()).listen(0, "127.0.0.1");
  await once(receiver, "listening");
  t.after(() => receiver.close());
  const { gateway, open } = await serve(t, oneProfile({}));
  await gateway.stop();
  fs.writeFileSync(`${gateway.folder}/hook.secret`, `whsec_${Buffer.alloc(32, 7).toString("base64")}`, { mode: 0o600 });
  const url = `http://127.0.0.1:${receiver.address().port}/`;
  gateway.write("assent.yaml",
    { notify: [{ name: "siem", type: "webhook", url, secret: { file: "hook.secret" }, events: ["action.pending"] }] });
  await gateway.start();
  const admin = gateway.user("root", ["admin"]);
  const bot = gateway.agent();
  await bot.shell("true");
  await eventually(async () => (await admin.call("/v1/deliveries")).deliveries[0]?.error);
  const page = await open(admin, "/admin?tab=deliveries");
  await sees(cardOf(page, "Not delivered"), "400");
  await sees(cardOf(page, "1 channel"), "Retry all");
  await page.route("**/retry", (request) => {
    status = 200; // no sooner, or the gateway's own next attempt could arrive first
    return request.continue();
  });
  await page.getByRole("button", { name: "Send again" }).click();
  await sees(page, "Nothing is waiting");

  status = 400;
  await bot.shell("false");
  await gateway.stop();
  gateway.write("assent.yaml", {});
  await gateway.start();
  await page.reload();
  await sees(cardOf(page, "Not delivered"), "no longer in assent.yaml");
  await page.getByRole("button", { name: "Drop all: siem" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Drop all" }).click();
  await sees(page, "No channels");
});
