"""How fast requests to an inspected host go, with and without a secret to scrub."""

import json
import random
import statistics
import time

from hosts import KINDS, Host, output
from internet import Internet
from measuring import verdict, watch_proxy

MB = 1 << 20
SIZE_MB, ROUNDS, REQUESTS, EVENTS = 512, 3, 300, 100
SECRETS = {"secrets": [{"name": "vault", "hosts": ["vault.test"], "header": "Authorization",
                        "value": {"env": "TOKEN"}, "placeholder": "VAULT_TOKEN"}]}
HOSTS = {"api.test": "a rule", "vault.test": "a secret"}
LINE = b'data: {"delta": {"text": "a \\"few\\" words &amp; 100%25 more\\n"}, "index": 4096}\n\n'
CONTENTS = {"random": random.Random(1).randbytes(MB), "text": (LINE * MB)[:MB]}
LISTEN = """
import time, urllib.request
for line in urllib.request.urlopen("https://%s/events"):
    if line.strip():
        print(1000 * (time.monotonic() - float(line[5:])))
"""


def download(content):
    def route(handler):
        handler.reply(headers={"Content-Length": SIZE_MB * MB})
        for _ in range(SIZE_MB):
            handler.wfile.write(content)
    return route


def drop_body(handler):
    for _ in range(SIZE_MB if handler.command == "PUT" else 0):
        handler.rfile.read(MB)


def events(handler):
    handler.send_response(200)
    handler.send_header("Connection", "close")
    handler.end_headers()
    for _ in range(EVENTS):
        time.sleep(0.01)
        handler.wfile.write(b"data:%f\n\n" % time.monotonic())


def measure(host, bot, name):
    for label, command in [
            *((f"a download of {kind} bytes", f"-w %{{speed_download}} https://{name}/{kind}")
              for kind in CONTENTS),
            ("an upload", f"-w %{{speed_upload}} -T /tmp/body https://{name}/put")]:
        args = {"command": f"truncate -s {SIZE_MB}M /tmp/body; curl -sf -o /dev/null {command}"}
        rounds = [watch_proxy(host, bot, "shell", args) for _ in range(ROUNDS)]
        rate = statistics.median(float(text) for text, _ in rounds) / 1e6
        verdict(rate >= 200, f"With {HOSTS[name]}, {label}: {rate:.0f} MB/s, in "
                f"{max(peak for _, peak in rounds):.1f} MB; the target is at least 200 MB/s")
    times = output(bot.shell(f"curl -sf -w '%{{time_total}} ' 'https://{name}/?[1-{REQUESTS}]'"))
    print(f"  With {HOSTS[name]}, a request on a kept connection: "
          f"{1000 * statistics.median(map(float, times.split())):.2f} ms")
    late = statistics.median(map(float, output(bot.python(LISTEN % name)).split()))
    verdict(late < 5, f"With {HOSTS[name]}, an event comes {late:.2f} ms after it was sent, "
                      "and the next is sent after 10")


def main():
    print("Inspected hosts")
    with Host(KINDS[0]) as host:
        internet = Internet(host)
        routes = {"/": "", "/put": "", "/events": events,
                  **{f"/{kind}": download(content) for kind, content in CONTENTS.items()}}
        for name in HOSTS:
            server = internet.site(name, routes).server
            server.RequestHandlerClass = type(
                "Dropping", (server.RequestHandlerClass,), {"read_body": drop_body})
        bot = internet.bot(
            config=json.dumps(SECRETS), env_of_gateway={"TOKEN": "Bearer real-token-5a1d9c40e7"},
            network=list(HOSTS), limits={"disk": "1GB", "timeout": "2m"},
            rules=[{"effect": "deny", "host": "api.test", "method": "DELETE"}])
        for name in HOSTS:
            measure(host, bot, name)


if __name__ == "__main__":
    main()
