"""The network as a program finds it that knows of no proxy."""

import json
import os
import socket

import pytest

from hosts import ONE_HOST, ROOT_AND_USER, output
from internet import host, internet, pump  # noqa: F401

HAS_IPV6 = os.path.exists("/proc/net/if_inet6")
LISTED_V6, OTHER_V6 = "2a00:7::1", "2a00:7::2"

# echo() gives what came back, or the name of the error.
ECHO = """
import errno, json, socket
def echo(host, port):
    try:
        with socket.create_connection((host, port), 20) as connection:
            connection.sendall(b"\\0hello")
            return connection.recv(6)[1:].decode()
    except OSError as failure:
        return errno.errorcode.get(failure.errno, repr(failure))
"""


def run(bot, code, **options):
    """The action, and the JSON that its code printed."""
    action = bot.submit("execute_python", {"code": ECHO + code, **options})
    return action, json.loads(output(action))


def serve_echo(internet, name, port, **options):
    return internet.server(name, port, lambda client: pump(client, client), **options)


@pytest.fixture(scope="module")
def bot(internet):
    serve_echo(internet, "db.test", 5432, private=True)
    serve_echo(internet, "other.test", 5432)
    serve_echo(internet, "10.1.2.3", 22)
    serve_echo(internet, "127.0.0.1", 6000)
    serve_echo(internet, "127.0.0.1", 6001)
    if HAS_IPV6:
        serve_echo(internet, LISTED_V6, 7)
    return internet.bot(network=["db.test:5432", "10.1.2.3:22", "127.0.0.1:6000",
                                 f"[{LISTED_V6}]:7", "*.many.test:7", "sink.test:514"])


@ROOT_AND_USER
def test_listed_hosts_are_reached_and_others_are_refused_by_name(internet, bot):
    reached = [("db.test", 5432), ("10.1.2.3", 22), ("127.0.0.1", 6000)]
    refused = [("other.test", 5432), ("db.test", 443), ("10.1.2.4", 22)]
    if HAS_IPV6:
        reached.append((LISTED_V6, 7))
        refused.append((OTHER_V6, 7))
    action, answers = run(bot, f"print(json.dumps([echo(*to) for to in {reached + refused}]))")
    assert answers == ["hello"] * len(reached) + ["ECONNREFUSED"] * len(refused)
    assert action["hosts"] == {
        kind: [f"[{name}]:{port}" if ":" in name else f"{name}:{port}" for name, port in targets]
        for kind, targets in [("contacted", reached), ("refused", refused)]}
    assert "other.test" not in internet.lookups
    control = internet.unconfined("/usr/bin/python3", "-c", ECHO + "print(echo('other.test', 5432))")
    assert control.stdout == "hello\n"
    internet.lookups.clear()


@ROOT_AND_USER
def test_lookups_and_datagrams_carry_nothing_out(internet, bot):
    code = """
def send(address, port):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(20)
        udp.connect((address, port))
        udp.send(b"smuggled")
        try:
            return udp.recv(1)
        except ConnectionRefusedError:
            return "refused"
try:
    found = socket.gethostbyname("smuggled.db.test")
except OSError:
    found = None
print(json.dumps([found, *{send("11.1.1.1", port) for port in range(50, 80)}]))
"""
    action, (address, *answers) = run(bot, code)
    assert address.startswith("240.") and answers == ["refused"]
    assert action["hosts"] == {"contacted": [], "refused": []}
    assert "smuggled.db.test" not in internet.lookups
    assert internet.datagrams() == []
    internet.unconfined("/usr/bin/python3", "-c", ECHO + code)
    assert "smuggled.db.test" in internet.lookups and internet.datagrams() != []


@ROOT_AND_USER
def test_code_runs_its_own_servers_on_any_port(bot):
    action, answers = run(bot, """
import threading, urllib.error, urllib.request
def answer(listener):
    while client := listener.accept()[0]:
        with client:
            client.recv(9999)
            client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\nown")
def fetch(url):
    try:
        return urllib.request.urlopen(url).read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code
ports = 53, 80, 443, 5432
for port in ports:
    threading.Thread(target=answer, args=[socket.create_server(("", port))], daemon=True).start()
names = "localhost", "127.0.0.1", "127.0.0.9", "0.0.0.0", socket.gethostname(), "app.localhost"
print(json.dumps([*{fetch(f"http://{name}:{port}") for name in names for port in ports},
                  echo("db.test", 5432), echo("127.0.0.1", 6001), fetch("http://127.0.0.1:6001")]))
""")
    assert answers == ["own", "hello", "ECONNREFUSED", 403]
    assert action["hosts"] == {"contacted": ["db.test:5432"], "refused": ["127.0.0.1:6001"]}


@ONE_HOST
def test_what_is_sent_just_before_the_end_arrives(internet, bot):
    with internet.listen("sink.test", 514) as sink:
        output(bot.shell("to=/dev/tcp/sink.test/514; printf '\\0last words' > $to"))
        sink.setblocking(False)
        with sink.accept()[0] as connection:
            assert connection.recv(99, socket.MSG_DONTWAIT) == b"\0last words"


@ONE_HOST
def test_an_interpreter_keeps_its_connections_and_a_draft_has_the_network(bot):
    first, _ = run(bot, "kept = socket.create_connection(('db.test', 5432))\n"
                        "kept.sendall(b'\\0'); kept.recv(1); print(0)", interpreter="one")
    second, answers = run(bot, "kept.sendall(b'again')\n"
                               "print(json.dumps([kept.recv(5).decode(), echo('other.test', 1)]))",
                          interpreter="one")
    assert answers == ["again", "ECONNREFUSED"]
    assert first["hosts"] == {"contacted": ["db.test:5432"], "refused": []}
    assert second["hosts"] == {"contacted": [], "refused": ["other.test:1"]}
