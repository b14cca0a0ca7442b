"""Bad input, slow clients, and who may call what."""

import contextlib
import re
import select
import socket

import pytest

from harness import PATIENCE, ROOT, Client, eventually, one_profile

SHELL = b'{"tool":"shell","args":{"command":"true"}%s}'
REFUND = b'{"tool":"refund","args":%s}'


@pytest.fixture(scope="module")
def bot(serve_shared):
    return serve_shared(one_profile(approval_required=False, caller_tools=["refund"])).agent()


def nested(levels):
    return b'{"a":' * levels + b"1" + b"}" * levels


BAD_BODIES = {
    "empty": (b"", 422, '"tool" is missing'),
    "cut short": (b'{"tool":', 400, "line 1, column"),
    "trailing text": (SHELL % b"" + b"x", 400, "malformed JSON"),
    "no object": (b"[]", 422, "object"),
    "unknown field": (SHELL % b',"raeson":"x"', 422, 'did you mean "reason"'),
    "unknown argument": (b'{"tool":"shell","args":{"comand":"x"}}', 422, '"command"'),
    "wrong type": (b'{"tool":"shell","args":[]}', 422, '"args" must be an object'),
    "repeated key": (b'{"tool":"shell","tool":"x","args":{}}', 400, "duplicate"),
    "escaped NUL": (REFUND % b'{"a":"\\u0000"}', 400, "NUL"),
    "raw NUL": (SHELL % b"" + b"\0", 400, "NUL"),
    "not UTF-8": (REFUND % b'{"a":"\xff"}', 400, "UTF-8"),
    "half a pair": (REFUND % b'{"a":"\\ud800"}', 400, "Unicode"),
    "large integer": (REFUND % b'{"a":9007199254740992}', 400, "2^53"),
    "huge integer": (REFUND % (b'{"a":' + b"9" * 40 + b"}"), 400, "2^53"),
    "large real": (REFUND % b'{"a":-1e16}', 400, "2^53"),
    "65 levels": (REFUND % nested(64), 400, "64 levels"),
    "100,000 levels": (b"[" * 100_000, 400, "64 levels"),
    "too many values": (REFUND % (b'{"a":[' + b"{}," * 100_000 + b"1]}"), 413, "100000 values"),
    "long reason": (SHELL % (b',"reason":"' + b"x" * 20_000 + b'"'), 422, "16384 bytes"),
    "odd enforcement": (SHELL % b',"enforcement":"none"', 422, "sandbox, gateway or caller"),
    "reserved tool": (b'{"tool":"assent:change_policy","args":{}}', 422, "tool"),
    "over 8 MB": (b" " * (8 << 20) + b"{}", 413, "8 MB"),
}


@pytest.mark.parametrize("name", BAD_BODIES)
def test_a_bad_body_is_refused_with_its_cause(bot, name):
    body, status, cause = BAD_BODIES[name]
    size = bot.get("/v1/audit/checkpoint").body
    reply = bot.post("/v1/actions", body)
    assert cause in reply.expect(status)["detail"]
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert reply.json["status"] == status
    assert bot.get("/v1/audit/checkpoint").body == size


def test_input_at_each_limit_is_taken(bot):
    filler = (8 << 20) - len(REFUND % b'{"a":""}')
    for args in nested(63), b'{"a":-9007199254740991}', b'{"a":"%s"}' % (b"x" * filler):
        action = bot.post("/v1/actions", REFUND % args).expect(200)
        assert bot.fetch(action)["args"] == action["args"]
    assert bot.gateway.verify()["ok"]


@pytest.mark.parametrize("path, status, cause", [
    ("/v1/actions?stauts=pending", 422, "stauts"), ("/v1/actions?status=pendng", 422, '"pending"'),
    ("/v1/actions?limit=0", 422, "from 1 to"), ("/v1/actions?limit=1&limit=2", 422, "repeated"),
    ("/v1/actions?from=2026-02-30", 422, "not a date"), ("/v1/actions?cursor=x", 422, "cursor"),
    ("/v1/actions?tool=%00", 422, "not text"), ("/v1/actions/x", 404, "no action x"),
    (f"/v1/actions/act_{'0' * 32}?wait=soon", 422, "seconds"),
    (f"/v1/actions/act_{'0' * 32}?wait=nan", 422, "seconds"),
    ("/v1/nothing", 404, "no route"), ("/v1/%ff", 404, "no route"),
    (f"/v1/actions/act_{'0' * 32}/approve", 405, "POST")])
def test_a_bad_address_is_refused_with_its_cause(bot, path, status, cause):
    assert cause in bot.get(path).expect(status)["detail"]


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Basic YTpi"])
def test_a_wrong_token_is_refused(bot, header):
    reply = Client(bot.gateway, None, None).post(
        "/v1/actions", SHELL % b"", {"Authorization": header} if header else {})
    assert "token" in reply.expect(401)["detail"]
    assert reply.headers["WWW-Authenticate"] == "Bearer"


def connect(bot, head):
    client = socket.create_connection(("127.0.0.1", bot.gateway.port), PATIENCE)
    client.sendall(f"POST /v1/actions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {bot.token}\r\n"
                   f"{head}".encode())
    return client


def test_an_oversized_body_is_refused_however_it_is_framed(bot):
    with connect(bot, f"Content-Length: {1 << 40}\r\n\r\n") as client:
        assert client.recv(64).startswith(b"HTTP/1.1 413")
    with connect(bot, "Transfer-Encoding: chunked\r\n\r\n") as client:
        client.sendall((b"100000\r\n" + b" " * 0x100000 + b"\r\n") * 9 + b"0\r\n\r\n")
        assert client.recv(64).startswith(b"HTTP/1.1 413")
    with connect(bot, f"X-Padding: {'x' * 13_000}\r\n\r\n") as client:
        assert client.recv(64).startswith(b"HTTP/1.1 431")


def test_one_caller_holding_back_large_bodies_shuts_out_nobody_else(serve):
    gateway = serve(one_profile(approval_required=False, caller_tools=["refund"]))
    bot, large = gateway.agent(), {"tool": "refund", "args": {"a": "x" * 100_000}}
    with contextlib.ExitStack() as stack:
        # Eight fill its share, unless one is refused while a probe has some of it.
        statuses = []
        while 429 not in statuses and len(statuses) < 32:
            client = stack.enter_context(connect(bot, f"Content-Length: {8 << 20}\r\n\r\n"))
            client.sendall(b" " * ((8 << 20) - 1))
            statuses.append(bot.post("/v1/actions", large).status)
        assert statuses[:7] == [200] * 7 and statuses[-1] == 429
        assert bot.submit("refund", {})["status"] == "authorized"
        assert gateway.agent("peer", "main").post("/v1/actions", large).status == 200
    eventually(lambda: bot.post("/v1/actions", large).status == 200)


def test_a_token_that_is_replaced_while_its_body_is_held_back_is_refused(serve):
    bot = serve(one_profile(approval_required=False)).agent()
    body = SHELL % b""
    with connect(bot, f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n") as client:
        assert client.recv(64).startswith(b"HTTP/1.1 100")
        bot.gateway.command("agent", "rotate", "bot")
        client.sendall(body)
        assert client.recv(64).startswith(b"HTTP/1.1 401")


def test_slow_and_vanishing_clients_are_dropped_while_others_are_served(serve):
    bot = serve(one_profile(approval_required=False, caller_tools=["refund"]),
                "timeouts: {request: 3s}").agent()
    connect(bot, "Content-Length: 100\r\n\r\n{").close()
    silent = socket.create_connection(("127.0.0.1", bot.gateway.port))
    dripping = [connect(bot, "X-Slow: "), connect(bot, "Content-Length: 10000\r\n\r\n")]
    remaining = {silent, *dripping}
    for _ in range(PATIENCE * 2):
        assert bot.submit("refund", {})["status"] == "authorized"
        remaining -= set(select.select(list(remaining), [], [], 0.5)[0])
        if not remaining:
            break
        for client in remaining - {silent}:
            client.send(b" ")
    assert not remaining
    for client in silent, *dripping:
        client.close()


PEOPLE = "approver auditor admin"
ANY_TOKEN = f"agent {PEOPLE} no-role"
ANYBODY = f"{ANY_TOKEN} stranger"
ACCESS = {
    "agent": ["POST /v1/actions", "POST /v1/actions/{id}/claim", "POST /v1/actions/{id}/result",
              "GET /v1/tools", "POST /mcp", "POST /v1/plans",
              "PUT /v1/interpreters/{name}/variables/{variable}"],
    "approver": ["POST /v1/actions/{id}/approve", "POST /v1/actions/{id}/reject",
                 "POST /v1/actions/{id}/edit", "POST /v1/actions/{id}/challenge",
                 "POST /v1/plans/{id}/approve", "POST /v1/plans/{id}/reject"],
    "auditor": ["GET /v1/audit/export"],
    "admin": ["POST /v1/freeze", "POST /v1/thaw", "GET /v1/groups",
              "POST /v1/users/{name}/invite", "GET /v1/channels", "POST /v1/channels/{name}/retry",
              "GET /v1/deliveries", "POST /v1/deliveries/{id}/retry",
              "POST /v1/channels/{name}/drop",
              *[f"{method} /v1/{kind}{rest}" for kind in ("agents", "users") for method, rest in [
                  ("GET", ""), ("POST", ""), ("POST", "/{name}"), ("POST", "/{name}/rotate")]]],
    "approver admin": ["POST /v1/grants/{id}/revoke"],
    PEOPLE: ["GET /v1/policy", "GET /v1/freeze", "GET /v1/inbox", "GET /v1/stats",
             "GET /v1/policy/history", "GET /v1/names", "GET /v1/activity",
             "GET /v1/actions/{id}/calls", "GET /v1/actions/{id}/hosts",
             "POST /v1/drafts/{name}/looks",
             *[f"GET /v1/drafts/{{name}}{rest}" for rest in (
                 "", "/calls", "/hosts", "/looks/{look}/changes", "/looks/{look}/patch",
                 "/looks/{look}/file")]],
    f"agent {PEOPLE}": ["GET /v1/actions", "GET /v1/actions/{id}", "GET /v1/actions/{id}/receipt",
                        "GET /v1/actions/{id}/artifacts/{name}", "POST /v1/explain",
                        "GET /v1/grants", "GET /v1/actions.csv", "GET /v1/actions/{id}/repeats",
                        "GET /v1/events", "GET /v1/plans/{id}", "GET /v1/interpreters",
                        "GET /v1/drafts", "GET /v1/actions/{id}/changes",
                        "GET /v1/actions/{id}/patch", "GET /v1/actions/{id}/file",
                        "GET /v1/actions/{id}/body"],
    f"{PEOPLE} no-role": ["GET /metrics"],
    ANY_TOKEN: ["POST /v1/actions/{id}/cancel", "GET /v1/me", "GET /v1/audit/checkpoint",
                "GET /v1/audit/consistency", "GET /v1/audit/key",
                "GET /v1/session", "DELETE /v1/session",
                "POST /v1/me/password", "GET /v1/me/passkeys", "POST /v1/me/passkeys",
                "POST /v1/me/passkeys/challenge", "DELETE /v1/me/passkeys/{id}",
                "POST /v1/plans/{id}/cancel", "DELETE /v1/interpreters/{name}",
                "DELETE /v1/drafts/{name}", "POST /v1/drafts/{name}/stop"],
    ANYBODY: ["GET /healthz", "GET /readyz", "GET /openapi.json",
              "GET /v1/session/options", "POST /v1/session", "GET /v1/session/oidc",
              "POST /v1/session/challenge",
              "GET /v1/session/oidc/callback", "POST /v1/chat/{channel}",
              "GET /", "GET /sign-in", "GET /actions/{id}", "GET /activity", "GET /audit",
              "GET /policy", "GET /admin", "GET /account", "GET /drafts", "GET /drafts/{id}",
              "GET /assets/{version}/{folder}/{name}"],
}


def test_every_route_with_every_role(serve):
    table = (ROOT / "gateway/api/routes.c").read_text()
    routes = [" ".join(row) for row in re.findall(r'\{"([A-Z]+)",\s+"(/[^"]*)"', table)]
    admitted = {route: who.split() for who, listed in ACCESS.items() for route in listed}
    assert sorted(routes) == sorted(admitted), "say above who may call each route"

    gateway = serve(one_profile())
    callers = {"agent": gateway.agent(), "no-role": gateway.user("no-role", ()),
               "stranger": Client(gateway, None, None),
               "disabled": gateway.user("disabled", PEOPLE.split()),
               **{role: gateway.user(role, [role]) for role in PEOPLE.split()}}
    gateway.command("user", "disable", "disabled")
    for route in routes:
        method, path = re.sub(r"\{\w+\}", "x", route).split()
        is_public = "stranger" in admitted[route]
        for who, caller in callers.items():
            # The role is checked first and the query next, so no handler runs or changes anything.
            status = caller.request(method, path + "?no-such-parameter=1").status
            if is_public or who in admitted[route]:
                assert status not in (401, 403) and status < 500, (route, who)
            else:
                assert status == (401 if who in ("stranger", "disabled") else 403), (route, who)
