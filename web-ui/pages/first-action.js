// The empty inbox of a new install: how to send a first action.
import { h } from "../lib/dom.js";
import { copyable } from "../parts/controls.js";
import { empty } from "../parts/layout.js";

export function firstAction() {
  const add = "export ASSENT_TOKEN=$(assent agent add my-agent --profile reviewed)";
  const send = `curl ${location.origin}/v1/actions \\
  -H "Authorization: Bearer $ASSENT_TOKEN" \\
  -H "Content-Type: application/json" \\
  -d '{"tool": "shell", "args": {"command": "echo hello > hi.txt"}}'`;
  return empty("terminal", "Send a first action", "It appears here the moment that it is held for a person.",
    h("ol", "stack first-steps",
      h("li", "field", h("b", {}, "1. Add an agent"),
        h("small", {}, "On the gateway’s machine. “reviewed” is a profile of the starter policy."),
        copyable(add, "the first command")),
      h("li", "field", h("b", {}, "2. Ask as that agent"), copyable(send, "the second command"))));
}
