"""A small verifier: denies private keys, and asks before an agent that read credentials goes out.

    SCAN_SECRET=whsec_... python3 scanner.py [PORT]
"""

import base64
import hashlib
import hmac
import http.server
import json
import os
import re
import sys
import time
from typing import Any

LARGEST_BODY = 64 << 20
OLDEST_SECONDS = 300
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----")
CREDENTIALS = re.compile(r"\.env\b|\.netrc\b|\bid_(rsa|ed25519)\b|\.aws/")
GOING_OUT = re.compile(r"\b(curl|wget|urllib|requests)\b|https?://")

KEY = base64.b64decode(os.environ["SCAN_SECRET"].removeprefix("whsec_"))


def judge(action: dict[str, Any], earlier: list[dict[str, Any]]) -> dict[str, str]:
    text = json.dumps(action["args"])
    if PRIVATE_KEY.search(text):
        return {"verdict": "deny", "finding": "Its arguments hold a private key."}
    readers = [each["id"] for each in [*earlier, action]
               if CREDENTIALS.search(json.dumps(each["args"]))]
    if readers and GOING_OUT.search(text):
        return {"verdict": "ask",
                "finding": f"It may reach the network, and {readers[0]} named credentials."}
    return {"verdict": "pass"}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def is_signed(self, body: bytes) -> bool:
        """As Standard Webhooks has it."""
        stamp = self.headers.get("webhook-timestamp", "")
        signed = f"{self.headers.get('webhook-id')}.{stamp}.".encode() + body
        expected = b"v1," + base64.b64encode(hmac.digest(KEY, signed, hashlib.sha256))
        return (stamp.isdecimal() and abs(time.time() - int(stamp)) <= OLDEST_SECONDS
                and any(hmac.compare_digest(given, expected)
                        for given in self.headers.get("webhook-signature", "").encode().split()))

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length) if 0 <= length <= LARGEST_BODY else b""
        status, reply = 401, b""
        if self.is_signed(body):
            data = json.loads(body)["data"]
            status, reply = 200, json.dumps(judge(data["action"], data["earlier"])).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 8471
    server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler)
    print(f"Listening on http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
