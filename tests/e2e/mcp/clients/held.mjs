// Runs held calls with an official client, and prints what it saw.
// Usage: held.mjs sdk|handshake|modern|tasks http|stdio BINARY
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [generation, way, binary] = process.argv.slice(2);
const { ASSENT_URL, ASSENT_TOKEN, APPROVER_TOKEN } = process.env;
const isOld = generation === "sdk";
const tasks = generation === "tasks" ? new TasksClientExtension() : null;

async function asApprover(path, body) {
  const reply = await fetch(ASSENT_URL + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${APPROVER_TOKEN}` },
    body: body && JSON.stringify(body),
  });
  return reply.json();
}

async function find(status, code) {
  for (;;) {
    const { actions } = await asApprover(`/v1/actions?status=${status}`);
    const found = actions.find((action) => action.args.code === code);
    if (found) {
      return found;
    }
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

async function approve(code) {
  const { id, digest } = await find("pending", code);
  await asApprover(`/v1/actions/${id}/approve`, { digest });
}

function makeTransport() {
  if (way === "stdio") {
    const Stdio = isOld ? OldStdio : StdioClientTransport;
    return new Stdio({ command: binary, args: ["mcp"], env: { ASSENT_URL, ASSENT_TOKEN } });
  }
  const Http = isOld ? OldHttp : StreamableHTTPClientTransport;
  const headers = { Authorization: `Bearer ${ASSENT_TOKEN}` };
  return new Http(new URL("/mcp", ASSENT_URL), { requestInit: { headers } });
}

const options = {};
if (generation === "modern" || tasks) {
  options.versionNegotiation = { mode: "auto" };
}
if (tasks) {
  options.extensions = [tasks];
}
const client = new (isOld ? OldClient : Client)({ name: "test", version: "1" }, options);
await client.connect(makeTransport());

function call(name, args, more) {
  const params = { name, arguments: args };
  return isOld ? client.callTool(params, undefined, more) : client.callTool(params, more);
}

const seen = { tools: (await client.listTools()).tools.map((tool) => tool.name), progress: [] };
seen.version = client.getNegotiatedProtocolVersion?.();
const code = "print(6 * 7)";
if (tasks) {
  const { task } = await tasks.callTool({ name: "execute_python", arguments: { code } });
  seen.progress.push(task.statusMessage);
  await approve(code);
  seen.result = (await tasks.waitFor(task.taskId, { pollIntervalMs: 20 })).result;
  const second = await tasks.callTool({ name: "execute_python", arguments: { code: "pass" } });
  await tasks.cancel(second.task.taskId);
} else {
  const { promise: hasProgress, resolve } = Promise.withResolvers();
  const onprogress = ({ message }) => resolve(seen.progress.push(message));
  const held = call("execute_python", { code }, { onprogress });
  await hasProgress;
  seen.meanwhile = (await call("assent_permissions", {})).structuredContent.pending;
  await approve(code);
  seen.result = await held;

  const controller = new AbortController();
  const dropped = call("execute_python", { code: "pass" }, { signal: controller.signal });
  await find("pending", "pass");
  controller.abort();
  await dropped.catch(() => {});
}
seen.cancelled = (await find("cancelled", "pass")).error;
await client.close();
console.log(JSON.stringify(seen));
