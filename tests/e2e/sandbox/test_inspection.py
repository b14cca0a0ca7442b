"""Requests to inspected hosts: what reaches the server, and what comes back to the code."""

import contextlib
import gzip
import hashlib
import http.server
import json
import threading

import pytest

from harness import PATIENCE, eventually
from hosts import ONE_HOST, output
from internet import host, internet, write_certificate  # noqa: F401
from web import hang, redirect

pytestmark = ONE_HOST

CREDENTIAL = "real-token-5a1d9c40e7"
SECRETS = {"secrets": [{"name": "vault", "hosts": ["vault.test"], "header": "Authorization",
                        "value": {"env": "TOKEN"}, "placeholder": "VAULT_TOKEN"}]}
PRELUDE = r"""
import http.client, json, os, socket, ssl
TLS = ssl.create_default_context(capath="/etc/ssl/certs")

def connect(name="api.test"):
    return TLS.wrap_socket(socket.create_connection((name, 443)), server_hostname=name,
                           suppress_ragged_eofs=False)

def client(name="api.test"):
    return http.client.HTTPSConnection(name, context=TLS)

def raw(data, connection=None):
    with connection or connect() as connection:
        connection.sendall(data)
        return connection.makefile("rb").read().decode()

def show(*values):
    print(json.dumps(values))
"""


@pytest.fixture(scope="module")
def bot(internet):
    return internet.bot(
        config=json.dumps(SECRETS), env_of_gateway={"TOKEN": f"Bearer {CREDENTIAL}"},
        network=["*.test"], limits={"disk": "4MB"},
        rules=[{"effect": "deny", "host": "*.test", "url_path": "/admin/**", "reason": "Closed."}])


@pytest.fixture(scope="module")
def sites(internet):
    return {"api": internet.site("api.test"), "plain": internet.site("api.test", tls=False),
            "vault": internet.site("vault.test")}


def fresh_site(name):
    @pytest.fixture(name=name)
    def fixture(sites):
        site = sites[name]
        site.requests, site.routes, site.connections = [], {"/": "fine"}, 0
        return site
    return fixture


api, plain, vault = map(fresh_site, ("api", "plain", "vault"))


def run(bot, code):
    """The action, and each row that the code showed."""
    action = bot.python(PRELUDE + code)
    return action, [json.loads(line) for line in output(action).splitlines()]


def listed(action):
    return action["hosts"]["requests"]


def start_stream(handler, headers=None):
    handler.send_response(200)
    for name, value in {"Transfer-Encoding": "chunked", **(headers or {})}.items():
        handler.send_header(name, value)
    handler.end_headers()


def send_chunk(handler, data):
    handler.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def test_the_server_gets_what_was_decided_over_one_connection(bot, api, plain):
    api.routes["/moved"] = redirect("https://api.test/admin/keys")
    action, [[replies], [direct], [proxied]] = run(bot, r"""
show(raw(b"GET /x/%2e%2e/?%61=1 HTTP/1.1\r\nHost: api.test\r\nA: 1\r\na: 2\r\nEmpty:\r\n"
         b"Connection: Hop\r\nHop: 1\r\nProxy-Authorization: x\r\n\r\n"
         b"HEAD / HTTP/1.1\r\nHost: api.test\r\n\r\n"
         b"PUT / HTTP/1.1\r\nHost: api.test\r\nExpect: 100-continue\r\n"
         b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"
         b"POST /moved HTTP/1.1\r\nHost: api.test\r\nContent-Length: 0\r\n\r\n"
         b"GET /x/../%61dmin/keys HTTP/1.1\r\nHost: api.test\r\n\r\n"))
half_closed = socket.create_connection(("api.test", 80))
half_closed.sendall(b"GET / HTTP/1.0\r\n\r\n")
half_closed.shutdown(socket.SHUT_WR)
show(half_closed.makefile().read())
show(raw(b"GET http://api.test/ HTTP/1.1\r\nHost: api.test\r\n\r\n",
         socket.create_connection(("127.0.0.1", 3128))))
""")
    assert [reply[:3] for reply in replies.split("HTTP/1.1 ")[1:]] == [
        "200", "200", "100", "200", "302", "403"]
    assert replies.count("fine") == 2 and "Closed." in replies
    assert [(each.method, each.path, dict(each.headers), each.body) for each in api.requests] == [
        ("GET", "/?a=1", {"Host": "api.test", "A": "1, 2", "Empty": ""}, b""),
        ("HEAD", "/", {"Host": "api.test"}, b""),
        ("PUT", "/", {"Host": "api.test", "Content-Length": "2"}, b"{}"),
        ("POST", "/moved", {"Host": "api.test", "Content-Length": "0"}, b"")]
    assert api.connections == 1
    assert direct.endswith("fine") and proxied.endswith("Connection: close\r\n\r\nfine")
    assert [(each["method"], each["url"], each.get("status")) for each in listed(action)] == [
        ("GET", "https://api.test/?a=1", 200), ("HEAD", "https://api.test/", 200),
        ("PUT", "https://api.test/", 200), ("POST", "https://api.test/moved", 302),
        ("GET", "https://api.test/admin/keys", None), ("GET", "http://api.test/", 200)]
    assert "Closed." in listed(action)[4]["refused"]


def test_bad_requests_get_an_error_and_reach_no_server(bot, api, vault):
    action, rows = run(bot, r"""
POST = b"POST / HTTP/1.1\r\nHost: api.test\r\n"
for request in [
        POST + b"Content-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\nGET /admin/x",
        POST + b"Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n",
        POST + b"A: b\r\n" * 20000,
        POST + b"X-HTTP-Method-Override: DELETE\r\n\r\n",
        POST + b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: vault.test\r\n\r\n",
        b"\0\0\0\x08no http"]:
    show(*raw(request).split(" ", 2)[1:])
try:
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(
        socket.create_connection(("vault.test", 443)), server_hostname="vault.test")
except ssl.SSLCertVerificationError:
    show("distrusted", raw(b"GET /admin/x HTTP/1.0\r\n\r\n"))
""")
    for (status, text), expected in zip(rows, [
            ("400", "given twice"), ("400", "longer than its size"), ("431", "headers are over"),
            ("400", "may not be set"), ("426", "WebSocket"), ("403", "names vault.test:443"),
            ("400", "not an HTTP/1 request"), ("distrusted", "Closed.")], strict=True):
        assert status == expected[0] and expected[1] in text, text
    assert api.connections == vault.connections == 0
    assert action["hosts"]["refused"] == ["api.test:443", "vault.test:443"]
    assert "cannot pin a certificate" in action["result"]["notice"]


def test_a_body_that_a_server_leaves_unread_is_no_second_request(bot, internet):
    paths = []

    class Careless(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            paths.append(self.path)
            self.wfile.write(b"HTTP/1.1 204 Done\r\n\r\n")

    internet.server("careless.test", 80, lambda connection: Careless(connection, ("", 0), None))
    _, rows = run(bot, r"""
careless = http.client.HTTPConnection("careless.test")
for body in [b"GET /admin/a HTTP/1.1\r\n\r\n", b"\xa0GET /admin/b HTTP/1.1\r\nA: ", b"G", None]:
    careless.request("GET", "/", body)
    reply = careless.getresponse()
    show(reply.status, reply.read().decode())
""")
    assert rows == [[204, ""]] * 4 and paths == ["/"] * 4


def test_endless_trailers_end_a_reply(bot, api):
    def endless(handler):
        start_stream(handler)
        handler.wfile.write(b"0\r\n")
        handler.close_connection = True
        with contextlib.suppress(OSError):
            while True:
                handler.wfile.write(b"A: %s\r\n" % (b"b" * 1000))

    api.routes["/"] = endless
    assert "trailers are over 256 KB" in bot.shell("curl -s https://api.test")["result"]["notice"]
    assert "trailers are over" in bot.submit("http_request", {"url": api.url})["error"]


def test_a_client_that_pins_a_certificate_is_told_why_it_fails(bot, api):
    action = bot.shell("curl -sk --pinnedpubkey sha256//AAAA https://api.test; echo $?")
    assert output(action) == "90\n" and api.connections == 0
    assert action["hosts"]["refused"] == ["api.test:443"]
    assert "cannot pin a certificate" in action["result"]["notice"]


def test_a_secret_is_scrubbed_from_a_reply_that_is_packed_or_streams(bot, vault, api):
    heard = threading.Event()

    def packed(handler):
        echo = handler.headers["Authorization"]
        handler.reply(gzip.compress(echo.encode()), 200, {"Content-Encoding": "gzip", "X": echo})

    def events(handler):
        start_stream(handler, {"Content-Type": "text/event-stream"})
        send_chunk(handler, b"data: first\n\n")
        assert heard.wait(PATIENCE)
        for byte in f"data: {CREDENTIAL}\n\n".encode():
            send_chunk(handler, bytes([byte]))
        send_chunk(handler, b"")

    vault.routes.update({"/packed": packed, "/events": events})
    api.routes["/heard"] = lambda handler: (heard.set(), handler.reply())
    _, rows = run(bot, r"""
vault = client("vault.test")
vault.request("GET", "/packed", headers={"authorization": os.environ["VAULT_TOKEN"],
                                         "Accept-Encoding": "gzip", "Range": "bytes=0-9"})
reply = vault.getresponse()
show(reply.headers["X"], reply.headers["Content-Encoding"], reply.read().decode())
vault.request("GET", "/events")
reply = vault.getresponse()
show(reply.read(13).decode())
raw(b"GET /heard HTTP/1.0\r\n\r\n")
show(reply.read().decode())
""")
    assert rows == [["[redacted]", None, "[redacted]"], ["data: first\n\n"],
                    ["data: [redacted]\n\n"]]
    assert dict(vault.requests[0].headers) == {
        "Host": "vault.test", "Accept-Encoding": "gzip", "Authorization": f"Bearer {CREDENTIAL}"}
    assert vault.connections == 1 and "Authorization" not in api.requests[0].headers


def test_a_large_body_streams_or_is_stored_within_the_disk_limit(bot, api, vault):
    action, rows = run(bot, r"""
PIECE = bytes(range(256)) * 1024
for name, body in [("api.test", iter([PIECE] * 20)), ("vault.test", iter([PIECE] * 3)),
                   ("vault.test", iter([PIECE] * 20)), ("vault.test", PIECE * 20)]:
    connection = client(name)
    connection.request("PUT", "/", body)
    show(connection.getresponse().status)
""")
    piece = bytes(range(256)) * 1024
    assert rows == [[200], [200], [413], [413]]
    assert [each.body for each in api.requests + vault.requests] == [piece * 20, piece * 3]
    args = bot.fetch({"id": listed(action)[1]["action"]})["args"]
    assert (args["body_sha256"], args["body_bytes"]) == (
        hashlib.sha256(piece * 3).hexdigest(), 3 * len(piece))


def test_a_server_that_fails_is_never_taken_for_one_that_answered(bot, internet, api, plain, vault):
    def hang_up(handler):
        handler.close_connection = True

    def break_off(handler):
        start_stream(handler)
        send_chunk(handler, b"a part")
        handler.close_connection = True

    write_certificate(internet.path / "untrusted.pem", "untrusted.test")
    strangers = [internet.site("untrusted.test", certificate=internet.path / "untrusted.pem"),
                 internet.site("misnamed.test", certificate=internet.certificate("api.test"))]
    for site in (api, plain, vault):
        site.routes.update({"/hang-up": hang_up, "/break-off": break_off})
    action, rows = run(bot, r"""
for name in ["untrusted.test", "misnamed.test", "nowhere.test"]:
    show(raw(b"GET / HTTP/1.0\r\n\r\n", connect(name))[9:12])
vault = client("vault.test")
for path in ["/", "/hang-up"]:
    vault.request("GET", path)
    reply = vault.getresponse()
    show(reply.status, b"may have had effect" in reply.read())
for connection in [connect(), socket.create_connection(("api.test", 80))]:
    try:
        show(raw(b"GET /break-off HTTP/1.0\r\n\r\n", connection))
    except OSError:
        show("broken")
""")
    assert rows == [["502"]] * 3 + [[200, False], [502, True]] + [["broken"]] * 2
    assert [site.requests for site in strangers] == [[], []]
    assert [each.path for each in vault.requests] == ["/", "/hang-up"]
    assert bot.fetch({"id": listed(action)[4]["action"]})["status"] == "unknown"
    assert "certificate" in action["result"]["notice"]


def test_a_kept_connection_that_the_server_has_closed_loses_no_action(bot, api, vault):
    closed = threading.Event()

    def close_afterwards(handler):
        handler.reply("fine")
        handler.close_connection = True
        handler.connection.setblocking(False)
        with contextlib.suppress(OSError):
            handler.connection.unwrap()
        closed.set()

    def endless(handler):
        start_stream(handler)
        send_chunk(handler, b"data: enough\n\n")
        handler.rfile.read(1)
        closed.set()

    vault.routes.update({"/close": close_afterwards, "/endless": endless})
    api.routes["/closed"] = lambda handler: (closed.wait(PATIENCE), closed.clear(), handler.reply())
    action, rows = run(bot, r"""
vault = client("vault.test")
for path in ["/close", "/endless"]:
    vault.request("POST", path, "once=1")
    reply = vault.getresponse()
    show(reply.status, reply.read(12).decode())
    if path == "/endless":
        vault.close()
    raw(b"GET /closed HTTP/1.0\r\n\r\n")
""")
    assert rows == [[200, "fine"], [200, "data: enough"]]
    assert [each.path for each in vault.requests] == ["/close", "/endless"]
    assert bot.wait({"id": listed(action)[2]["action"], "status": "running"})[
        "status"] == "succeeded"


def test_a_server_that_hangs_holds_up_no_other_request(bot, api):
    api.routes["/hang"] = hang
    api.routes["/after"] = lambda handler: handler.reply(
        eventually(lambda: len(api.requests) == 2) and "fine")
    action, [[reply]] = run(bot, r"""
waiting = connect()
waiting.sendall(b"GET /hang HTTP/1.0\r\n\r\n")
show(raw(b"GET /after HTTP/1.0\r\n\r\n"))
""")
    assert reply.endswith("fine")
    assert {"method": "GET", "url": "https://api.test/hang"} in listed(action)
