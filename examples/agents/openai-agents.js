// The same agent on @openai/agents. Leave out `model` to use a real one.
import { Agent, run, setTracingDisabled, tool, Usage } from "@openai/agents";
import { listTools, runTool } from "./assent.js";
import { respond, task } from "./scripted-model.js";

setTracingDisabled(true); // traces would be sent to OpenAI

const tools = (await listTools()).map(({ name, description, parameters }) => tool({
  name, description, parameters, strict: false,
  execute: (args) => runTool({ type: "function_call", name, arguments: JSON.stringify(args) }),
}));

const model = {
  async getResponse(request) {
    const { call_id: callId, ...item } = respond(request.input, request.tools);
    return { usage: new Usage(), output: [callId ? { ...item, callId } : item] };
  },
};

const agent = new Agent({ name: "coder", instructions: "Work in small steps.", tools, model });
console.log((await run(agent, task)).finalOutput);
