"""The official conformance scenarios that apply to a server of tools.

They call tools by fixed names, and send no token. So a fixture server offers those tools behind the
proxy, and a front adds the token and maps NAME to fixture__NAME. It changes nothing else.
"""

import contextlib
import http.server
import json
import re
import subprocess
import threading
import time

import pytest

from harness import NODE, PATIENCE, ROOT, one_profile

CONFORMANCE = ROOT / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
PREFIX = "fixture__"
TEXT = {"type": "text", "text": "Hello, World!"}
IMAGE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}
RESOURCE = {"type": "resource",
            "resource": {"uri": "test://note", "mimeType": "text/plain", "text": "A note"}}
TOOLS = {
    "test_simple_text": {"content": [TEXT]},
    "test_image_content": {"content": [IMAGE]},
    "test_audio_content": {"content": [{"type": "audio", "mimeType": "audio/wav", "data": "UklG"}]},
    "test_embedded_resource": {"content": [RESOURCE]},
    "test_multiple_content_types": {"content": [TEXT, IMAGE, RESOURCE]},
    "test_error_handling": {"content": [TEXT], "isError": True},
    "test_tool_with_progress": {"content": [TEXT]},
    "json_schema_2020_12_tool": {"content": [TEXT]},
    "greet": None,
    "slow_compute": {"content": [TEXT]},
    "failing_job": {"content": [TEXT], "isError": True},
}
SECONDS = {"failing_job": 1, "test_tool_with_progress": 3}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
    "properties": {"address": {"$ref": "#/$defs/address"}}, "additionalProperties": False,
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["address"]}, "then": {"required": ["phone"]},
    "else": {"required": ["email"]}}


# docs/guides/mcp.md says why the other scenarios, and these checks, do not apply.
COMMON = ["tools-list", "tools-call-simple-text", "tools-call-image", "tools-call-audio",
          "tools-call-embedded-resource", "tools-call-mixed-content", "tools-call-error",
          "tools-call-with-progress", "json-schema-2020-12", "dns-rebinding-protection",
          "server-sse-multiple-streams"]
APPLICABLE = {
    "2025-11-25": [*COMMON, "server-initialize", "server-session-lifecycle", "ping"],
    "2026-07-28": [*COMMON, "server-stateless", "caching", "http-header-validation",
                   "tasks-lifecycle", "tasks-capability-negotiation", "tasks-wire-fields",
                   "tasks-request-headers", "tasks-request-state-removal",
                   "tasks-dispatch-and-envelope"]}
INAPPLICABLE_CHECKS = {
    "sep-2549-prompts-list-caching-hints", "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel", "sep-2663-tasks-get-status-failed",
    "tasks-result-type-complete-on-non-task-responses"}


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def read(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def send(self, status, body, headers):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)


class Fixture(Handler):
    def do_POST(self):
        message = json.loads(self.read())
        method, params = message["method"], message.get("params", {})
        if "id" not in message:
            return self.send(202, b"", {})
        if method == "initialize":
            reply = {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
                                "serverInfo": {"name": "fixture", "version": "1"}}}
        elif method == "tools/list":
            reply = {"result": {"tools": [
                {"name": name, "description": "A fixture.",
                 "inputSchema": SCHEMA if "schema" in name else {"type": "object"}}
                for name in TOOLS]}}
        elif method == "tools/call":
            time.sleep(params["arguments"].get("seconds", SECONDS.get(params["name"], 0)))
            reply = {"result": TOOLS[params["name"]]}
            if params["name"] == "greet":
                greeting = f"Hello, {params['arguments'].get('name')}!"
                reply = {"result": {"content": [{"type": "text", "text": greeting}]}}
        else:
            reply = {"error": {"code": -32601, "message": "no such method"}}
        self.send(200, json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}).encode(),
                  {"Content-Type": "application/json"})


class Front(Handler):
    def do_POST(self):
        def rename(text):
            return re.sub(rf"\b({'|'.join(TOOLS)})\b", PREFIX + r"\1", text)
        headers = {name: rename(value) for name, value in self.headers.items()
                   if name.lower() != "content-length"}
        reply = self.server.agent.request(
            self.command, "/mcp", rename(self.read().decode()).encode(), headers)
        self.send(reply.status, reply.body.replace(PREFIX.encode(), b""), {
            name: value for name, value in reply.headers.items()
            if name.lower() in ("content-type", "mcp-session-id", "allow")})

    do_GET = do_DELETE = do_POST


@contextlib.contextmanager
def listening(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}/mcp"
        yield server
        server.shutdown()


@pytest.fixture
def run(serve, tmp_path):
    """Runs the suite, and gives each scenario's checks."""
    with listening(Fixture) as fixture, listening(Front) as front:
        gateway = serve(one_profile(approval_required=False, tools=[PREFIX + "*"]), json.dumps(
            {"concurrent_runs": 16, "mcp_servers": {"fixture": {"url": fixture.url}}}))
        front.agent = gateway.agent()

        def start(*flags):
            out = tmp_path / "results"
            subprocess.run([NODE, CONFORMANCE, "server", "--url", front.url, "-o", out, *flags],
                           capture_output=True, timeout=PATIENCE)
            return {re.fullmatch(r"server-(.*)-\d{4}-\d\d-\d\dT.*", path.parent.name)[1]:
                    json.loads(path.read_text()) for path in out.glob("*/checks.json")}
        yield start


@pytest.mark.slow
@pytest.mark.parametrize("revision", APPLICABLE)
def test_the_scenarios_that_apply_pass(run, revision):
    scenarios = run("--requirements", revision)
    for name in APPLICABLE[revision]:
        checks = [check for check in scenarios[name] if check["id"] not in INAPPLICABLE_CHECKS]
        assert any(check["status"] == "SUCCESS" for check in checks), name
        assert [check for check in checks if check["status"] == "FAILURE"] == [], name
