"""The network as a program finds it that knows of no proxy."""

import json
import os
import signal
import socket
import sys

import pytest

from harness import eventually, one_profile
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

# Runs a command in which no raw socket can be made, and so no second namespace is of use.
WITHOUT_RAW_SOCKETS = """
import ctypes, os, struct, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
internet_raw = struct.pack("IIQQ" * 2, 0, 4, 2, 0, 1, 7, 15, 3)
call = seccomp.seccomp_syscall_resolve_name(b"socket")
assert seccomp.seccomp_rule_add_array(rules, 0x50001, call, 2, internet_raw) == 0
assert seccomp.seccomp_load(rules) == 0
os.execvp(sys.argv[1], sys.argv[1:])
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
                                 f"[{LISTED_V6}]:7", "sink.test:514"])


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
    assert "other.test:5432 is not in the profile's `network`" in action["result"]["notice"]
    control = ECHO + "print(echo('other.test', 5432))"
    assert internet.unconfined("/usr/bin/python3", "-c", control).stdout == "hello\n"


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
        output(bot.shell("printf '\\0last words' > /dev/tcp/sink.test/514"))
        sink.setblocking(False)
        with sink.accept()[0] as connection:
            assert connection.recv(99, socket.MSG_DONTWAIT) == b"\0last words"


@ONE_HOST
def test_an_interpreter_keeps_its_connections_across_calls(bot):
    first, _ = run(bot, "kept = socket.create_connection(('db.test', 5432))\n"
                        "kept.sendall(b'\\0'); kept.recv(1); print(0)", interpreter="one")
    second, answers = run(bot, "kept.sendall(b'again')\n"
                               "print(json.dumps([kept.recv(5).decode(), echo('other.test', 1)]))",
                          interpreter="one")
    assert answers == ["again", "ECONNREFUSED"]
    assert first["hosts"] == {"contacted": ["db.test:5432"], "refused": []}
    assert second["hosts"] == {"contacted": [], "refused": ["other.test:1"]}


@ONE_HOST
def test_a_draft_has_the_network_and_is_told_when_its_proxy_has_died(host, internet, bot):
    drafter = internet.bot(network=["db.test:5432"], file_write="draft")

    def call():
        code = ECHO + "print(echo('db.test', 5432))"
        return drafter.submit("execute_python", {"code": code}, draft="one")
    others = set(host.named("assent-proxy"))
    assert output(call()) == "hello\n"
    for proxy in set(host.named("assent-proxy")) - others:
        os.kill(proxy, signal.SIGKILL)
    eventually(lambda: "proxy has died" in call()["result"].get("notice", ""))


@ONE_HOST
@pytest.mark.slow
def test_any_port_is_reached_however_many_there_have_been(internet):
    serve_echo(internet, "far.test", 40000)
    _, answers = run(internet.bot(network="any"), """
import concurrent.futures
kept = socket.create_connection(("far.test", 40000))
for port in range(40001, 40300):
    try:
        socket.create_connection(("11.9.9.9", port)).close()
    except ConnectionResetError:
        pass
kept.sendall(b"\\0kept")
with concurrent.futures.ThreadPoolExecutor(20) as pool:
    echoes = set(pool.map(echo, ["far.test"] * 20, [40000] * 20))
print(json.dumps([kept.recv(5)[1:].decode(), *echoes]))
""")
    assert answers == ["kept", "hello"]


@ONE_HOST
@pytest.mark.slow
def test_without_a_second_namespace_the_proxys_port_serves_and_all_are_told(host, internet):
    internet.site("plain.test", {"/": "reached "}, tls=False)
    (host.path / "restrict.py").write_text(WITHOUT_RAW_SOCKETS)
    gateway = internet.gateway(one_profile(approval_required=False, network=["plain.test"]))
    gateway.binary = host.write_launcher(
        "restricted", [*internet.enter, sys.executable, "-IS", str(host.path / "restrict.py")])
    result = gateway.start().agent().shell(
        "curl -s plain.test; curl -s --noproxy '*' plain.test; echo $?")["result"]
    assert result["stdout"] == "reached 6\n"
    for said in result["notice"], gateway.log_path.read_text(), gateway.command("doctor").stdout:
        assert "programs that use `https_proxy` can reach the network (cannot make a raw" in said
