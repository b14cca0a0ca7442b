// An MCP server on an official SDK: official.js handshake|modern stdio|http [PORT]
// Over HTTP it prints its port, and wants the header `Authorization: $WANTED`.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { z } from "zod";

const [generation, transport, port = 0] = process.argv.slice(2);
const say = (text) => ({ content: [{ type: "text", text }] });
const state = { edition: 1, hanging: 0, cancelled: 0 };
let announce = () => {};

function withTools(server) {
  const word = z.string().meta({ "x-mcp-header": "Word" });
  const echo = server.registerTool(
    "echo",
    { description: `Edition ${state.edition}`, inputSchema: z.object({ word }) },
    async (args) => say(args.word),
  );
  server.registerTool("fail", {}, async () => ({ ...say("no luck"), isError: true }));
  server.registerTool("state", {}, async () => say(JSON.stringify(state)));
  server.registerTool("revise", {}, async () => {
    echo.update({ description: `Edition ${++state.edition}` });
    announce();
    return say("revised");
  });
  server.registerTool("hang", {}, (context) => {
    state.hanging++;
    (context.signal ?? context.mcpReq.signal).addEventListener("abort", () => state.cancelled++);
    return new Promise(() => {});
  });
  return server;
}

function listen(handle) {
  const server = createServer((request, response) =>
    request.headers.authorization === process.env.WANTED
      ? handle(request, response)
      : response.writeHead(401).end(),
  );
  server.listen(Number(port), "127.0.0.1", () => console.log(server.address().port));
}

async function serveHandshake() {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const make = () => withTools(new McpServer({ name: "handshake", version: "1" }));
  if (transport === "stdio") {
    const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
    return make().connect(new StdioServerTransport());
  }
  const { StreamableHTTPServerTransport } = await import(
    "@modelcontextprotocol/sdk/server/streamableHttp.js"
  );
  const sessions = new Map();
  listen(async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id !== undefined) {
      return sessions.has(id)
        ? sessions.get(id).handleRequest(request, response)
        : response.writeHead(404).end();
    }
    const session = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => sessions.set(made, session),
    });
    await make().connect(session);
    return session.handleRequest(request, response);
  });
}

async function serveModern() {
  const { McpServer, createMcpHandler } = await import("@modelcontextprotocol/server");
  const make = () => withTools(new McpServer({ name: "modern", version: "1" }));
  if (transport === "stdio") {
    const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
    return serveStdio(make, { legacy: "reject" });
  }
  const handler = createMcpHandler(make, { legacy: "reject" });
  announce = () => handler.notify.toolsChanged();
  listen(async (request, response) => {
    const closed = new AbortController();
    response.on("close", () => closed.abort());
    const { method, headers } = request;
    const body = method === "POST" ? Buffer.concat(await request.toArray()) : undefined;
    const reply = await handler.fetch(
      new Request("http://127.0.0.1/mcp", { method, headers, body, signal: closed.signal }),
    );
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).flushHeaders();
    Readable.from(reply.body ?? [])
      .on("error", () => response.destroy())
      .pipe(response);
  });
}

await (generation === "modern" ? serveModern() : serveHandshake());
