// Requests that code makes in its sandbox, as their approver sees them.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { test } from "node:test";
import { oneProfile } from "./gateway.js";
import { buttonOf, cardOf, dialogOf, download, looksRight, press, sees, serve, visit } from "./harness.js";

const [OLD, NEW, NONE] = ["1", "2", "0"].map((digit) => digit.repeat(40));
const packet = (line) => (line.length + 4).toString(16).padStart(4, "0") + line;
const PUSH = packet(`${OLD} ${NEW} refs/heads/main\0 report-status`) + packet(`${OLD} ${NONE} refs/heads/<b>`) +
  `0000${packet("ci.skip")}0000`;

test("a push by code is decided beside its command, and the run lists what it asked for", async (t) => {
  const seen = [];
  async function listen() {
    const site = http.createServer((request, reply) => {
      seen.push(`${request.method} ${request.url}`);
      request.resume().on("end", () => reply.end("fine"));
    }).listen(0, "127.0.0.1");
    t.after(() => site.close().closeAllConnections());
    await once(site, "listening");
    return `127.0.0.1:${site.address().port}`;
  }
  const [host, other] = [await listen(), await listen()];
  const { gateway, open } = await serve(t, oneProfile({
    approval_required: false, network: [host, other],
    rules: [{ effect: "ask", host: [host, other], method: "POST" }, { effect: "deny", host, method: "DELETE" }],
  }));
  const [bot, bo] = [gateway.agent(), gateway.user()];
  gateway.furnish("bot", { push: PUSH });
  const run = await bot.shell([
    `curl -s ${host}/a/info/refs; curl -sX DELETE ${host}/a`,
    `curl -s --data-binary @push ${host}/a/git-receive-pack`,
    `exec 3<>/dev/tcp/${other.replace(":", "/")}; echo SSH-2.0-x >&3; read <&3`,
  ].join("\n"));

  const page = await open(bo);
  await sees(page, "Made by curl -s");
  await page.getByRole("link", { name: 'push: deletes "<b>"; moves main; with 1 option' }).click();
  await sees(page, "bot’s code asks to push");
  await sees(page, "Approving sends exactly this, once.");
  await sees(cardOf(page, "Request"), "Deletedrefs/heads/<b>");
  await sees(cardOf(page, "Request"), "With the optionsci.skip");
  await sees(cardOf(page, "The command that made it"), "--data-binary @push");
  assert.equal(await download(page, "Download"), PUSH);
  assert.equal(await buttonOf(page, "Edit").count(), 0);
  await looksRight(page);
  await press(page, "Grant");
  await dialogOf(page).getByLabel("Also allow").selectOption("pattern");
  await press(dialogOf(page), "Approve and grant");
  await sees(page, "Ended with HTTP 200");
  const { grants: [{ match }] } = await bo.call("/v1/grants");
  assert.deepEqual(match, { host, method: "POST", url_path: "/a/git-receive-pack" });

  await visit(page, `/actions/${run.id}`);
  await sees(page, "A request by its code waits for a decision");
  await looksRight(page);
  await page.getByRole("link", { name: "Open the waiting request" }).click();
  await sees(page, `Approving opens ${other} to all code in this run`);
  await looksRight(page);
  await bo.reject((await bo.fetch(run)).held_requests[0], "No.");
  await sees(cardOf(page, "Connection"), "Failed");

  await visit(page, `/actions/${run.id}`);
  for (const line of ["HTTP 200POST", "Rejectedconnect to", `RefusedDELETE http://${host}/a`, "HTTP 200GET"]) {
    await sees(cardOf(page, "Requests by its code"), line);
  }
  assert.deepEqual(seen, ["GET /a/info/refs", "POST /a/git-receive-pack"]);
});
