// A function-calling agent in the shape of the Responses API, with no dependencies.
import { listTools, runTool } from "./assent.js";
import { respond, task } from "./scripted-model.js";

const tools = await listTools();
const input = [{ role: "user", content: task }];
let item;
while ((item = respond(input, tools)).type === "function_call") {
  input.push(item, { type: "function_call_output", call_id: item.call_id, output: await runTool(item) });
}
console.log(item.content[0].text);
