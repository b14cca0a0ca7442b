"""Floods of idle, trickling and waiting connections, and who is still served meanwhile."""

import contextlib
import http.client
import json
import resource
import select
import socket

import pytest

from harness import PATIENCE, Reply, eventually, one_profile

POLICY = one_profile(caller_tools=["refund"])
OPEN_FILES = 512
CONNECTIONS = OPEN_FILES - 256
BODY = "Content-Length: 9000\r\n\r\n{"


@pytest.fixture
def gateway(serve):
    return serve(POLICY, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE,
                                                               (OPEN_FILES, OPEN_FILES)))


@pytest.fixture
def connect(gateway):
    with contextlib.ExitStack() as stack:
        def send(text, source="127.0.0.1"):
            client = stack.enter_context(
                socket.create_connection(("127.0.0.1", gateway.port), PATIENCE, (source, 0)))
            client.sendall(text.encode())
            return client
        yield send


def head(client, line):
    return f"{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {client.token}\r\n"


def wait_for(client, action):
    return head(client, f"GET /v1/actions/{action['id']}?wait=600") + "\r\n"


def reply_to(client):
    with http.client.HTTPResponse(client) as response:
        response.begin()
        return Reply(response)


def readable(clients):
    poll = select.poll()
    for client in clients:
        poll.register(client, select.POLLIN)
    ready = {fd for fd, _ in poll.poll(0)}
    return [client for client in clients if client.fileno() in ready]


FLOODS = {
    "silent": lambda bot: "",
    "half a head": lambda bot: "GET /healthz HTTP/1.1\r\nX-Slow: ",
    "idle after a reply": lambda bot: "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n",
    "a stranger's body": lambda bot: f"POST /v1/session HTTP/1.1\r\nHost: x\r\n{BODY}",
    "an agent's body": lambda bot: head(bot, "POST /v1/actions") + BODY,
    "an idle agent": lambda bot: head(bot, "GET /v1/me") + "\r\n",
}


@pytest.mark.parametrize("kind", FLOODS)
def test_a_flood_gives_way_to_older_and_newer_connections_of_others(gateway, connect, kind):
    bot, peer, ana = gateway.agent(), gateway.agent("peer", "main"), gateway.user()
    held = peer.submit("refund", {})
    body = '{"tool": "refund", "args": {"order": 2}}'
    waiting = connect(wait_for(peer, held))
    kept_alive = connect(head(ana, "GET /v1/me") + "\r\n")
    assert reply_to(kept_alive).status == 200

    for _ in range(3 * CONNECTIONS):
        connect(FLOODS[kind](bot), source="127.0.0.2")
    # Were the flood only timed out, this would be too, before it was finished.
    slow = connect(head(peer, "POST /v1/actions") + f"Content-Length: {len(body)}\r\n\r\n")
    assert ana.approve(held).status == 200
    assert reply_to(waiting).json["status"] == "authorized"
    slow.sendall(body.encode())
    assert reply_to(slow).status == 202
    kept_alive.sendall((head(ana, "GET /v1/me") + "\r\n").encode())
    assert reply_to(kept_alive).status == 200


def submit_to_the_end(connect, agent):
    """A request counts a moment past its reply, but not past the next on its connection."""
    body = '{"tool": "refund", "args": {}}'
    client = connect(head(agent, "POST /v1/actions") + f"Content-Length: {len(body)}\r\n\r\n{body}")
    action = reply_to(client).expect(202)
    client.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
    assert reply_to(client).status == 200
    return action


def flood_with_waits(connect, agent, admitted):
    """Returns the action, and the connections that wait for it."""
    action = submit_to_the_end(connect, agent)
    clients = [connect(wait_for(agent, action)) for _ in range(admitted + 5)]
    eventually(lambda: len(readable(clients)) >= 5)
    refused = readable(clients)
    for client in refused:
        reply = reply_to(client)
        assert "requests in progress" in reply.expect(429)["detail"]
        assert reply.headers["Retry-After"] == "1"
    return action, [client for client in clients if client not in refused]


def test_an_agent_that_floods_is_told_to_retry_while_others_are_served(gateway, connect):
    bot, peer, ana = gateway.agent(), gateway.agent("peer", "main"), gateway.user()
    action, waiting = flood_with_waits(connect, bot, CONNECTIONS * 9 // 16)
    assert len(waiting) == CONNECTIONS * 9 // 16
    assert bot.post("/v1/actions", {"tool": "refund", "args": {}}).status == 429
    assert len(ana.get("/v1/actions").expect(200)["actions"]) == 1

    for _ in range(2 * CONNECTIONS):
        connect("")
    assert peer.submit("refund", {})["status"] == "pending"
    ana.approve(action).expect(200)
    assert {reply_to(client).json["status"] for client in waiting} == {"authorized"}
    assert bot.submit("refund", {})["status"] == "pending"


def test_agents_together_leave_room_for_people(gateway, connect):
    ana, late = gateway.user(), gateway.agent("late", "main")
    actions = [flood_with_waits(connect, gateway.agent(f"bot{share}", "main"), share)[0]
               for share in (144, 36, 9, 3)]
    assert late.get("/v1/me").status == 429
    ana.approve(actions[0]).expect(200)
    eventually(lambda: late.get("/v1/me").status == 200)


def test_what_waiting_mcp_calls_hold_is_rationed(gateway, connect):
    bot, ana = gateway.agent(), gateway.user()
    action = bot.submit("refund", {})
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
        "name": "assent_wait", "arguments": {"id": action["id"]}, "_meta": {"x": [{}] * 90_000}}})
    calls = [connect(head(bot, "POST /mcp") + f"Content-Length: {len(body)}\r\n\r\n{body}")
             for _ in range(12)]
    eventually(lambda: len(readable(calls)) >= 6)
    ana.approve(action).expect(200)
    assert {reply_to(call).status for call in calls} == {200, 429}
    eventually(lambda: bot.post("/mcp", body.encode()).status == 200)


def test_downloads_that_are_not_read_are_rationed(serve):
    gateway = serve(one_profile(approval_required=False))
    bot = gateway.agent()
    made = bot.shell("head -c 40M /dev/zero > /tmp/artifacts/a")
    path = f"/v1/actions/{made['id']}/artifacts/a"
    with contextlib.ExitStack() as stack:
        statuses = []
        for _ in range(3):
            connection = stack.enter_context(contextlib.closing(gateway.connect()))
            connection.request("GET", path, headers={"Authorization": f"Bearer {bot.token}"})
            statuses.append(stack.enter_context(connection.getresponse()).status)
    assert statuses == [200, 200, 429]
    eventually(lambda: len(bot.get(path).body) == 40 << 20)


def test_replies_that_are_not_read_are_rationed(gateway, connect):
    bot, ana = gateway.agent(), gateway.user()
    order = {"tool": "refund", "args": {"note": "x" * 7_000_000}}
    action = bot.post("/v1/actions", order, {"Idempotency-Key": "k"}).expect(202)
    path, unread = f"/v1/actions/{action['id']}", []
    while (reply := bot.get(path)).status != 429:
        assert len(unread) < 20
        unread.append(connect(head(bot, f"GET {path}") + "\r\n"))
        eventually(lambda: readable(unread[-1:]))
    assert len(unread) >= 9 and "has not read" in reply.json["detail"]
    again = bot.post("/v1/actions", order, {"Idempotency-Key": "k"})
    assert "was carried out" in again.expect(503)["detail"]
    assert bot.get("/v1/me").status == 200 and ana.fetch(action)["args"] == order["args"]

    assert reply_to(unread[0]).json["id"] == action["id"]
    unread[1].close()
    eventually(lambda: bot.get(path).status == 200)
