// Stands in for a model: follows script.json while it reads what it expects.
import { readFileSync } from "node:fs";

const { task, turns } = JSON.parse(readFileSync(new URL("script.json", import.meta.url), "utf8"));
export { task };

/** @param {string} text */
function say(text) {
  const content = [{ type: "output_text", text }];
  return { type: "message", role: "assistant", status: "completed", content };
}

/**
 * The next item of output, as the Responses API would give it.
 * @param {{type?: string}[]} input
 * @param {{name: string}[]} tools
 */
export function respond(input, tools) {
  const number = input.filter((item) => item.type === "function_call").length;
  const { after, answer, tool: name, arguments: args } = turns[number];
  const { content, output } = input.at(-1);
  const read = content ?? output.text ?? output;
  if (!read.includes(after)) {
    return say(`I stopped at: ${read}`);
  }
  if (answer || !tools.some((tool) => tool.name === name)) {
    return say(answer ?? `I have no tool ${name}.`);
  }
  return { type: "function_call", call_id: `call_${number}`, name, arguments: JSON.stringify(args) };
}
