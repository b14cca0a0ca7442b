"""What a webhook costs each decision, and how fast its backlog empties."""

import json
import os
import pathlib
import selectors
import socket
import statistics
import tempfile
import time

from harness import Gateway, eventually, one_profile
from receivers import Webhook

DECISIONS = 10000
CONNECTIONS = 32
ROUNDS = 3


def decide(gateway, token):
    """Decisions a second. Each connection has one request in flight."""
    body = json.dumps({"tool": "refund", "args": {"amount": 5}})
    request = (f"POST /v1/actions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
               f"Content-Length: {len(body)}\r\n\r\n{body}").encode()
    selector = selectors.DefaultSelector()
    links = [socket.create_connection(("127.0.0.1", gateway.port)) for _ in range(CONNECTIONS)]
    started, sent, answered = time.monotonic(), CONNECTIONS, 0
    for link in links:
        selector.register(link, selectors.EVENT_READ, bytearray())
        link.sendall(request)
    while answered < DECISIONS:
        for key, _ in selector.select():
            key.data.extend(key.fileobj.recv(65536))
            if key.data.endswith(b"}\n"):
                assert key.data.startswith(b"HTTP/1.1 200"), key.data
                key.data.clear()
                answered += 1
                if sent < DECISIONS:
                    sent += 1
                    key.fileobj.sendall(request)
    rate = DECISIONS / (time.monotonic() - started)
    for link in links:
        link.close()
    return rate


def cpu_seconds(gateway):
    fields = pathlib.Path(f"/proc/{gateway.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def measure(folder, has_channel):
    hook = Webhook()
    hook.config["retries"] = ["2s"] * 32
    hook.fault = lambda call: (503, {}, {})
    gateway = Gateway(folder, one_profile(caller_tools=["refund"], approval_required=False),
                      json.dumps({"notify": [hook.config] if has_channel else []}), hook.env)
    try:
        gateway.start()
        decisions = decide(gateway, gateway.agent().token)
        figures = {"decisions/s": decisions,
                   "CPU µs a decision": cpu_seconds(gateway) / DECISIONS * 1e6}
        if not has_channel:
            return figures
        hook.fault, refused = lambda call: None, len(hook.calls)
        eventually(lambda: len(hook.calls) >= refused + DECISIONS)
        seconds = hook.calls[-1].at - hook.calls[refused].at
        return {**figures, "deliveries/s once it is back": DECISIONS / seconds}
    finally:
        gateway.stop()
        hook.close()


def main():
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [[measure(pathlib.Path(scratch) / f"{number}-{has_channel}", has_channel)
                   for has_channel in (False, True)] for number in range(ROUNDS)]
    for case, results in zip(("no channel", "a dead webhook"), zip(*rounds)):
        for what in results[0]:
            values = [result[what] for result in results]
            print(f"{case}: {statistics.median(values):,.0f} {what} "
                  f"({min(values):,.0f} to {max(values):,.0f})")


if __name__ == "__main__":
    main()
