"""An MCP server that misbehaves on request: standin.py stdio|http FOLDER

It notes each message in FOLDER/heard, and reads its mood from FOLDER/mood.json each time. Its tool
`act` runs the Python in `code`, with `say`, `reply`, `send` and `write` to answer by. Over HTTP it
prints its port.
"""

import http.server
import json
import os
import pathlib
import sys
import threading
import time

FOLDER = pathlib.Path(sys.argv[2])


def mood():
    path = FOLDER / "mood.json"
    return json.loads(path.read_text()) if path.exists() else {}


def note(message):
    with open(FOLDER / "heard", "a") as heard:
        heard.write(json.dumps(message) + "\n")


def page(cursor):
    tools = [{"name": "act", "description": mood().get("description", "Acts"),
              "inputSchema": {"type": "object"}}, *mood().get("tools", [])]
    at = int(cursor or 0)
    if mood().get("endless"):
        return {"tools": [], "nextCursor": "1"}
    return {"tools": tools[at:at + 2], **({"nextCursor": str(at + 2)} if tools[at + 2:] else {})}


def handle(message, write, **names):
    def reply(**fields):
        write(json.dumps({"jsonrpc": "2.0", "id": message["id"], **fields}).encode() + b"\n")

    def say(text):
        reply(result={"content": [{"type": "text", "text": text}]})

    def send(data):
        """Bytes as one message, with the request's id in place of ID."""
        write(data.replace(b"ID", b"%d" % message["id"]) + b"\n")

    method, params = message.get("method"), message.get("params", {})
    while mood().get("mute"):
        time.sleep(0.02)
    if method == "initialize":
        reply(result={"protocolVersion": mood().get("version", "2025-06-18"),
                      "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
    elif method == "tools/list":
        reply(result=page(params.get("cursor")))
    elif method == "tools/call":
        exec(params["arguments"]["code"], {**globals(), **locals(), **names})
    elif mood().get("touchy") and method == "server/discover":
        os._exit(9)
    elif method and "id" in message:
        reply(error={"code": -32601, "message": "Method not found"})


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        note(message)
        begun = []

        def begin(status=200, kind="application/json", **headers):
            if not begun:
                begun.append(status)
                self.send_response(status)
                for name, value in {"Content-Type": kind, **headers}.items():
                    self.send_header(name, value)
                self.end_headers()

        def write(data):
            begin()
            self.wfile.write(data)

        session = mood().get("session")
        if session and message.get("method") == "initialize":
            begin(**{"Mcp-Session-Id": session})
        elif session and self.headers["Mcp-Session-Id"] != session:
            status, body = mood()["forgotten"]
            begin(status)
            return write(body.replace("ECHO", str(message.get("id", 0))).encode())
        handle(message, write, begin=begin, secret=self.headers["Authorization"])
        begin(202)

    def log_message(self, *_):
        pass


def serve_stdio():
    pen = threading.Lock()

    def write(data):
        with pen:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()

    note({"method": "(started)", "time": time.monotonic()})
    if mood().get("crashes"):
        sys.exit("no licence")
    for line in sys.stdin.buffer:
        note(json.loads(line))
        threading.Thread(target=handle, args=(json.loads(line), write), daemon=True,
                         kwargs={"secret": os.environ.get("TOKEN")}).start()
    time.sleep(mood().get("lingers", 0))
    os._exit(0)


if sys.argv[1] == "stdio":
    serve_stdio()
http.server.ThreadingHTTPServer.request_queue_size = 64
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
