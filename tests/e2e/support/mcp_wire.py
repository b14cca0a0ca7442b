"""MCP as a client speaks it to the gateway."""

MODERN = "2026-07-28"
TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
ACCEPT = {"Accept": "application/json, text/event-stream"}


def message(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}}


def modern(method, params, capabilities=None, **meta):
    """The body and the headers of a request."""
    meta = {"io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientCapabilities": capabilities or {}, **meta}
    name = params.get("name") or params.get("taskId")
    return message(method, {**params, "_meta": meta}), {
        **ACCEPT, "MCP-Protocol-Version": MODERN, "Mcp-Method": method,
        **({"Mcp-Name": name} if name else {})}


def ask(agent, method, params, capabilities=None):
    return agent.post("/mcp", *modern(method, params, capabilities)).json


def call(agent, name, arguments, capabilities=None):
    return ask(agent, "tools/call", {"name": name, "arguments": arguments}, capabilities)["result"]


def text(result):
    return result["content"][0]["text"]


def action_of(result):
    return result["_meta"]["assent/action"]
