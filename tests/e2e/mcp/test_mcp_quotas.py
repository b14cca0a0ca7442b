"""What an agent's open MCP requests keep in memory counts against its quota, and no other's."""

import contextlib
import json

import pytest

from harness import eventually
from mcp_wire import message, modern, text
from proxied import Bench, config_of

POLICY = {"version": 1, "profiles": {"main": {
    "tools": ["up__*", "held__*"], "approval_required": ["held__*"]}}}
# Their text is 200 KB, and they take 18 MB when parsed, so four are past the quota of 64 MB.
MANY = 90_000


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, serve_shared):
    with contextlib.ExitStack() as stack:
        server = Bench(stack, tmp_path_factory.mktemp("servers"), None).standin("stdio")
        settings = {"command": server.command}
        yield serve_shared(POLICY, config_of({"up": settings, "held": settings}, mcp_wait="10m"))


@pytest.fixture
def bot(gateway, tmp_path):
    return gateway.agent(tmp_path.name.replace("_", "-"), "main")


@pytest.fixture(scope="module")
def bo(gateway):
    return gateway.user()


@pytest.fixture
def begin(gateway, bot):
    """Sends a request, and gives its connection, with the reply unread."""
    with contextlib.ExitStack() as stack:
        def send(body, headers=None):
            connection = stack.enter_context(contextlib.closing(gateway.connect()))
            connection.request("POST", "/mcp", json.dumps(body),
                               {**(headers or {}), "Authorization": f"Bearer {bot.token}"})
            return connection
        yield send


def wait_for(action):
    return {"name": "assent_wait", "arguments": {"id": action["id"]}}


def open_stream(begin, action, **meta):
    response = begin(*modern("tools/call", wait_for(action), progressToken=1, **meta)).getresponse()
    assert response.readline() == b"event: message\n"
    return response


def last_message(stream):
    return json.loads(stream.read().split(b"data: ")[-1])


def is_refused(client, action):
    return client.get(f"/v1/actions/{action['id']}").status == 429


def test_the_requests_of_waiting_streams_count(gateway, bot, begin):
    held = bot.submit("held__act", {"code": ""})
    streams = [open_stream(begin, held, padding=[0] * MANY) for _ in range(4)]
    heavy = message("ping", {"padding": [0] * 1000})
    assert "too many large requests" in bot.post("/mcp", heavy).expect(429)["detail"]
    assert bot.post("/mcp", message("ping")).status == 200
    assert gateway.agent("other", "main").post("/mcp", heavy).status == 200
    bot.act("cancel", held).expect(200)
    assert all("Cancelled" in text(last_message(stream)["result"]) for stream in streams)
    eventually(lambda: bot.post("/mcp", heavy).status == 200)


def test_the_answers_of_a_waiting_batch_count(bot, bo, begin):
    large = bot.submit("up__act", {"code": f"reply(result={{'content': [], 'n': [0] * {MANY}}})"})
    gate, held = (bot.submit("held__act", {"code": f"say('{letter}' * 40000)"}) for letter in "ab")
    stream = open_stream(begin, held)
    calls = [message("tools/call", wait_for(action)) for action in [large] * 4 + [gate]]
    batch = begin(calls)
    eventually(lambda: is_refused(bot, large))
    assert not is_refused(bo, large)

    unsent = message("tools/call", {"name": "up__act", "arguments": {"code": "say('never')"}})
    refusal = bot.post("/mcp", [calls[0], unsent]).expect(503)["detail"]
    assert "stopped after message 1" in refusal
    assert len(bo.get(f"/v1/actions?agent={bot.name}").json["actions"]) == 3
    bo.approve(held).expect(200, 202)
    assert "was carried out, but" in last_message(stream)["error"]["message"]

    bot.act("cancel", gate).expect(200)
    assert len(json.load(batch.getresponse())) == 5
    eventually(lambda: not is_refused(bot, large))
    fetched = bot.post("/mcp", message("tools/call", wait_for(held))).json
    assert text(fetched["result"]) == "b" * 40000


@pytest.mark.slow
def test_the_results_of_streams_count_until_they_are_read(bot, bo, begin):
    held = bot.submit("held__act", {"code": "say('x' * 8_000_000)"})
    probe = bot.submit("up__act", {"code": "say('x' * 40000)"})
    streams = [open_stream(begin, held) for _ in range(9)]
    bo.approve(held).expect(200, 202)
    eventually(lambda: is_refused(bot, probe))
    assert all(len(text(last_message(stream)["result"])) == 8_000_000 for stream in streams)
    eventually(lambda: not is_refused(bot, probe))
