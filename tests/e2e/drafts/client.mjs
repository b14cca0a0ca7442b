// The official MCP client, led by a script: each line in is a tool call, and each line out its result.
// The first line out is what the client learnt on connecting. Usage: client.mjs BINARY ARGUMENT...
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const { ASSENT_URL, ASSENT_TOKEN } = process.env;
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: { ASSENT_URL, ASSENT_TOKEN } }));
console.log(JSON.stringify({ instructions: client.getInstructions(), ...await client.listTools() }));
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line), undefined, { timeout: 600_000 })));
}
await client.close();
