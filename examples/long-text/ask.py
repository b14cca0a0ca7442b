"""Answers a question about 100 MB of logs, and reads only a few KB of them.

The three calls are the kind that a model writes when it is told the variable's name and no more.

    ASSENT_TOKEN=... python3 ask.py
"""

import json
import os
import random
import sys
import urllib.request
from collections.abc import Iterator

URL = os.environ.get("ASSENT_URL", "http://127.0.0.1:8470")
QUESTION = "Which service had the most errors, and what happened to it just before they began?"
SERVICES = ["search", "billing", "profile", "mailer", "checkout", "images"]
MINUTES, LINES_A_MINUTE = 1440, 1100

CALLS = [
    "len(log), log[:200]",
    """import collections, re
errors = collections.Counter(re.findall(r" ERROR (\\w+) ", log))
errors.most_common(3)""",
    """worst = errors.most_common(1)[0][0]
by_minute = collections.Counter(re.findall(rf"\\n(\\S+) ERROR {worst} ", log))
onset = min(minute for minute, count in by_minute.items() if count > 20)
notice = log.rfind(f" NOTICE {worst} ", 0, log.index(onset))
print(f"Errors began at {onset}, after:")
print(log[log.rfind("\\n", 0, notice) + 1:log.index("\\n", notice)])""",
]

traffic = {"sent": 0, "received": 0}


def made_up_log() -> Iterator[bytes]:
    """A day of it, a minute at a time. One deploy breaks one service."""
    chance = random.Random(1)
    for minute in range(MINUTES):
        stamp = f"2026-03-01T{minute // 60:02}:{minute % 60:02}"
        deployed = "billing" if minute == 871 else chance.choice(SERVICES)
        lines = [f"{stamp} NOTICE {deployed} deploy d-{3600 + minute} by ci-bot\n"]
        for service in chance.choices(SERVICES, k=LINES_A_MINUTE):
            risk = 0.4 if service == "billing" and 871 < minute < 900 else 0.001
            level = "ERROR" if chance.random() < risk else "INFO"
            lines.append(f"{stamp} {level} {service} request {chance.getrandbits(112):028x}\n")
        piece = "".join(lines).encode()
        traffic["sent"] += len(piece)
        yield piece


def ask(method: str, path: str, body: bytes | Iterator[bytes]) -> str:
    """Waits for any approval, and gives what the call printed."""
    request = urllib.request.Request(
        f"{URL}{path}?wait=3600", body, method=method,
        headers={"Authorization": f"Bearer {os.environ['ASSENT_TOKEN']}"})
    with urllib.request.urlopen(request) as reply:
        text = reply.read()
    traffic["received"] += len(text)
    action = json.loads(text)
    if action["status"] != "succeeded":
        sys.exit(f"{action['status']}: {action.get('error') or action['result']}")
    return str(action["result"]["stdout"])


if __name__ == "__main__":
    print(QUESTION)
    ask("PUT", "/v1/interpreters/logs/variables/log", made_up_log())
    for code in CALLS:
        call = {"tool": "execute_python", "args": {"interpreter": "logs", "code": code}}
        print(f"\n>>> {code}\n{ask('POST', '/v1/actions', json.dumps(call).encode())}", end="")
    print(f"\nUploaded {traffic['sent']:,} bytes; received {traffic['received']:,} bytes back.")
