#!/usr/bin/env python3
"""A function-calling agent in the shape of Chat Completions, with the standard library alone."""

import json
import os
import pathlib
import urllib.error
import urllib.request
from typing import Any

Json = dict[str, Any]
SCRIPT: Json = json.loads(pathlib.Path(__file__).with_name("script.json").read_text())


def assent(path: str, body: Json | None = None) -> Json:
    request = urllib.request.Request(
        os.environ.get("ASSENT_URL", "http://127.0.0.1:8470") + path,
        None if body is None else json.dumps(body).encode(),
        {"Authorization": "Bearer " + os.environ["ASSENT_TOKEN"],
         "Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request) as response:
            reply: Json = json.load(response)
            return reply
    except urllib.error.HTTPError as problem:
        raise ValueError(json.load(problem)["detail"]) from None


def run_tool(call: Json) -> str:
    """Posts the model's call as it is, waits for people, and returns what the model should read."""
    try:
        action = assent("/v1/actions?output=short", call)
    except ValueError as problem:
        return json.dumps({"error": str(problem)})
    if action["status"] == "pending":
        print("Waiting for approval:", action["url"], flush=True)
    while action["status"] in ("pending", "approved", "running") or "superseded_by" in action:
        newest = action.get("superseded_by", action["id"])
        action = assent(f"/v1/actions/{newest}?wait=60&output=short")
    edit = ["edited_by", "args", "before_edit"] if "edited_by" in action else []
    keys = ["status", "result", "error", *edit]
    return json.dumps({key: action.get(key) for key in keys})


def model(messages: list[Json], tools: list[Json]) -> Json:
    """Follows script.json while it reads what it expects. Call a real model here instead."""
    number = sum(message["role"] == "assistant" for message in messages)
    turn, read = SCRIPT["turns"][number], messages[-1]["content"]
    if turn["after"] not in read:
        return {"role": "assistant", "content": f"I stopped at: {read}"}
    if "answer" in turn:
        return {"role": "assistant", "content": turn["answer"]}
    if all(tool["function"]["name"] != turn["tool"] for tool in tools):
        return {"role": "assistant", "content": f"I have no tool {turn['tool']}."}
    function = {"name": turn["tool"], "arguments": json.dumps(turn["arguments"])}
    return {"role": "assistant",
            "tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]}


def main() -> None:
    tools = assent("/v1/tools?format=openai&output=short")["tools"]
    messages: list[Json] = [{"role": "user", "content": SCRIPT["task"]}]
    while "tool_calls" in (message := model(messages, tools)):
        messages.append(message)
        for call in message["tool_calls"]:
            output = run_tool(call)
            print(call["function"]["name"], "->", output, flush=True)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
    print(message["content"])


if __name__ == "__main__":
    main()
