"""What the proxy does with a connection as a whole: relay it, refuse it, or ask about it."""

import json
import socket
import ssl
import struct

import pytest

from harness import eventually
from hosts import ONE_HOST, ROOT_AND_USER, output
from internet import host, internet, pump  # noqa: F401

pytestmark = ONE_HOST

PROFILE = {
    "approval_required": False, "other_hosts": "ask",
    "network": ["web.test", "gone.test", "api.test", "api.test:25",
                *(f"tcp.test:{port}" for port in (7, 25, 80, 81, 5432))],
    "rules": [{"effect": "ask", "host": "api.test", "method": "POST"},
              {"effect": "deny", "host": "api.test", "url_path": "/private", "method": "GET",
               "reason": "Not for agents."}]}
ASKING = {**PROFILE, "rules": PROFILE["rules"][:1]}
PROFILES = {"plain": PROFILE, "asking": ASKING, "drafter": {**PROFILE, "file_write": "draft"}}

# dial() goes straight to the host, and tunnel() through the proxy's port.
CLIENT = r"""
import json, select, socket, threading
def dial(host, port):
    return socket.create_connection((host, port), 60)
def tunnel(host, port):
    line = dial("127.0.0.1", 3128)
    line.sendall(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
    assert b" 200 " in line.recv(39)
    return line
def read(line):
    with line, line.makefile("rb") as stream:
        return stream.read()
def talk(line, text):
    line.sendall(text)
    return read(line).decode()
def together(count, work):
    threads = [threading.Thread(target=work) for _ in range(count)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
"""


def greet(client):
    client.sendall(b"220 ready\n")
    client.sendall(b"got %d" % len(client.makefile("rb").read()))


def break_off(client):
    client.recv(1)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def upgrade(client):
    if b"Upgrade: websocket" in client.recv(4096):
        client.sendall(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
        client.sendall(client.recv(5).upper())


@pytest.fixture(scope="module")
def names(internet):
    """Each server name that reached the TLS servers."""
    seen = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate = internet.certificate("web.test")
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    context.set_ecdh_curve("secp384r1")  # which no client offers at first, so it asks again
    context.sni_callback = lambda _, name, __: seen.append(name)

    def secure(client):
        with context.wrap_socket(client, server_side=True) as line:
            line.sendall(line.recv(4))

    def postgresql(client):
        client.recv(8)
        client.sendall(b"S")
        secure(client)

    for name, port, handle in [
            ("web.test", 443, secure), ("api.test", 443, secure), ("tcp.test", 5432, postgresql),
            ("tcp.test", 25, greet), ("api.test", 25, greet), ("tcp.test", 80, upgrade),
            ("tcp.test", 81, break_off), ("tcp.test", 7, lambda client: pump(client, client)),
            ("new.test", 25, lambda client: client.sendall(b"hi"))]:
        internet.server(name, port, handle)
    return seen


@pytest.fixture(scope="module")
def gateway(internet, names):
    return internet.serve({"version": 1, "agents": {name: name for name in PROFILES},
                           "profiles": PROFILES})


@pytest.fixture(scope="module")
def agents(gateway):
    return {name: gateway.agent(name) for name in PROFILES}


@pytest.fixture(scope="module")
def person(gateway):
    return gateway.user()


def begin(agent, code):
    return agent.post("/v1/actions?wait=0",
                      {"tool": "execute_python", "args": {"code": CLIENT + code}}).expect(200, 202)


def held(person, run):
    return eventually(lambda: person.get(
        f"/v1/actions?parent={run['id']}&status=pending").expect(200)["actions"])[0]


def test_tls_reaches_only_the_name_that_was_allowed(agents, names):
    names.clear()
    action = agents["plain"].python(CLIENT + r"""
import ssl
context = ssl._create_unverified_context()
def secure(line, name, **options):
    try:
        with context.wrap_socket(line, server_hostname=name, **options) as line:
            secure.session = line.session
            line.sendall(b"ping")
            return line.recv(4).decode() + " again" * line.session_reused
    except ssl.SSLError as failure:
        return failure.reason
def postgresql():
    line = dial("tcp.test", 5432)
    line.sendall(bytes.fromhex("0000000804d2162f"))
    assert line.recv(1) == b"S"
    return line
for way in dial, tunnel:
    print(*(secure(way("web.test", 443), name) for name in ("web.test", None, "other.test")))
print(*(secure(postgresql(), name) for name in ("tcp.test", None, "other.test")))
context.maximum_version = ssl.TLSVersion.TLSv1_2
print(secure(dial("web.test", 443), "web.test"),
      secure(dial("web.test", 443), "web.test", session=secure.session))
""")
    denied = "TLSV1_ALERT_ACCESS_DENIED"
    assert output(action).splitlines() == [
        f"ping {denied} {denied}", f"ping {denied} {denied}", f"ping ping {denied}",
        "ping ping again"]
    assert set(names) == {"web.test", "tcp.test", None}
    assert action["hosts"]["refused"] == ["web.test:443", "tcp.test:5432"]
    assert "web.test:443: the TLS server name is other.test" in action["result"]["notice"]


@ROOT_AND_USER
def test_a_connection_behaves_as_a_direct_one_would(agents):
    action = agents["plain"].python(CLIENT + r"""
for way in dial, tunnel:
    line = way("tcp.test", 25)
    greeting = line.recv(10)
    line.sendall(b"abc")
    line.shutdown(socket.SHUT_WR)
    print(greeting.split()[0].decode(), read(line).decode())
    try:
        talk(way("tcp.test", 81), b"\0")
    except ConnectionResetError:
        print("reset")
    request = b"GET / HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\n\r\nframe"
    print(talk(way("tcp.test", 80), request % b"tcp.test").split()[-1],
          talk(way("tcp.test", 80), request % b"other.test").split()[1])
line = dial("tcp.test", 80)
line.sendall(b"\0no request")
assert line.recv(1) == b""
line.sendall(b"unread")
closing = select.poll()
closing.register(line, select.POLLERR)
assert closing.poll(60000)
print(talk(dial("gone.test", 80), b"GET / HTTP/1.0\r\n\r\n").split()[1])
""")
    assert output(action) == "220 got 3\nreset\nFRAME 403\n" * 2 + "502\n"
    assert action["hosts"] == {"refused": ["tcp.test:80"], "contacted": [
        "tcp.test:25", "tcp.test:81", "tcp.test:80", "gone.test:80"]}
    assert action["result"]["notice"].startswith(
        "A connection was refused: tcp.test:80: the Host header is other.test, which is another "
        "host. A connection failed: cannot resolve gone.test: ")


def test_streams_that_stall_or_are_dropped_leave_others_whole(agents):
    """More of them stall than the proxy has pipes."""
    action = agents["plain"].python(CLIENT + r"""
import os
def stall():
    line = dial("tcp.test", 7)
    line.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    while select.select([], [line], [], 0.02)[1]:
        line.send(bytes(65536))
    return line
def echo():
    line, content = dial("tcp.test", 7), b"\0" + os.urandom(1 << 20)
    threading.Thread(target=lambda: (line.sendall(content), line.shutdown(socket.SHUT_WR))).start()
    whole.append(read(line) == content)
whole, stalled = [], [stall() for _ in range(4)]
together(3, echo)
[line.close() for line in stalled]
together(3, echo)
print(json.dumps(whole))
""")
    assert json.loads(output(action)) == [True] * 6


def test_parallel_connections_share_a_question_and_nothing_is_looked_up_before(
        internet, agents, person):
    run = begin(agents["plain"], r"""
def refusal(target):
    return talk(dial("127.0.0.1", 3128), b"CONNECT %s HTTP/1.1\r\n\r\n" % target).split("\r")[0]
print(refusal(b"10.0.0.1:25"))
lines = [dial("new.test", 25) for _ in range(5)]
print(*(read(line).decode() for line in lines))
print(refusal(b"never.test:25"))
""")
    asked = held(person, run)
    assert "new.test" not in internet.lookups
    person.approve(person.fetch(asked)).expect(200)
    eventually(lambda: person.fetch(asked)["status"] == "succeeded")
    person.act("reject", person.fetch(held(person, run)), comment="Stay in").expect(200)
    private, greetings, rejected = output(agents["plain"].wait(run)).splitlines()
    assert " 403 " in private and "only public hosts" in private
    assert greetings == "hi hi hi hi hi"
    assert " 403 " in rejected and "Stay in" in rejected and "never.test" not in internet.lookups
    assert len(person.get(f"/v1/actions?parent={run['id']}").expect(200)["actions"]) == 2


def test_what_cannot_be_inspected_is_asked_about_or_refused(agents, person, names):
    code = r"""
import ssl
context = ssl._create_unverified_context()
context.set_alpn_protocols(["h2"])
def grpc():
    line = context.wrap_socket(dial("api.test", 443), server_hostname="api.test")
    line.sendall(b"ping")
    return line.recv(4)
for attempt in grpc, lambda: dial("api.test", 25).recv(3):
    try:
        print(attempt().decode())
    except OSError:
        print("refused")
"""
    names.clear()
    denied = agents["plain"].python(CLIENT + code)
    assert output(denied) == "refused\n" * 2 and not names
    assert denied["hosts"] == {"contacted": [], "refused": ["api.test:443", "api.test:25"]}

    run = begin(agents["asking"], code)
    for port in 443, 25:
        asked = person.fetch(held(person, run))
        assert asked["args"] == {"method": "CONNECT", "url": f"tcp://api.test:{port}"}
        person.approve(asked).expect(200)
    assert output(agents["asking"].wait(run)) == "ping\n220\n"


def test_a_draft_lists_each_request_with_one_call_and_tells_what_waits(internet, agents, person):
    internet.site("api.test", {"/": "open"}, tls=False)
    agent, url = agents["drafter"], "http://api.test"
    first = agent.shell(f"curl -s {url}/ {url}/ {url}/private")
    opened, refused = first["hosts"]["requests"]
    assert opened == {"method": "GET", "url": f"{url}/", "status": 200, "count": 2}
    assert "Not for agents." in refused["refused"]
    assert first["result"]["notice"].startswith(f"GET {url}/private was refused: ")

    second = agent.shell(f"curl -s -d x {url}/ > /dev/null 2>&1 &")
    asked = held(person, second)

    def told():
        call = agent.shell("true")
        return "requests" in call["hosts"] and call
    call = eventually(told)
    assert call["hosts"]["requests"] == [
        {"method": "POST", "url": f"{url}/", "action": asked["id"], "waiting": True}]
    assert f"waits for approval as {asked['id']}" in call["result"]["notice"]
