"""MCP servers that hang, flood, die or talk nonsense."""

import json

import pytest

from harness import eventually
from proxied import bench, text  # noqa: F401

TRANSPORTS = pytest.mark.parametrize("transport", ["stdio", "http"])
STREAM = "begin(kind='text/event-stream')\n"


def assert_unknown(server, action, cause):
    assert action["status"] == "unknown" and cause in action["error"], action
    assert [call["params"]["arguments"] for call in server.heard("tools/call")].count(
        action["args"]) == 1


@TRANSPORTS
def test_a_call_without_a_usable_answer_is_unknown_and_never_resent(bench, transport):
    server = bench.standin(transport)
    bench.proxy(up=server)
    cases = {
        "reply(result={'content': 'text'})": "not the result of a tool",
        "reply(result=7)": "neither a result nor an error",
        "reply(result={'content': json.loads('[' * 99 + ']' * 99)})": "nests deeper",
        "say('x' * 9 * 2**20)": "more than 8 MiB",
    }
    cases |= {
        "os._exit(3)": "ended with code 3",
        "while True: write(b'noise\\n' * 10000)": "flooded",
        "while True: write(b'x' * 2**20)": "flooded",
        "while True: sys.stderr.write('noise\\n' * 10000)": "flooded",
    } if transport == "stdio" else {
        "write(b'<html>')": "without a JSON-RPC answer",
        "message['id'] += 1; say('for another')": "without a JSON-RPC answer",
        "begin(502)": "HTTP 502",
        "1 / 0": "may have taken effect",
        STREAM + "while True: write(b': noise\\n' * 10000)": "flooded",
    }
    for code, cause in cases.items():
        assert_unknown(server, bench.act(code), cause)
        assert text(bench.act("say('well')")) == "well"
    assert len(bench.gateway.log) < 100_000


def test_a_huge_answer_costs_its_call_and_not_the_process(bench):
    server = bench.standin("stdio")
    bench.proxy(up=server)
    assert_unknown(server, bench.act("say('x' * 70 * 2**20)"), "more than 8 MiB")
    assert text(bench.act("say('well')")) == "well" and len(server.heard("(started)")) == 1


@pytest.mark.sqlite
def test_an_approved_call_waits_for_a_server_too_busy_to_list_its_tools(bench):
    server = bench.standin("stdio")
    gateway = bench.proxy(config={"timeouts": {"mcp_list": "3s"}}, up=server)
    policy = (gateway.folder / "policy.yaml").read_text()
    bench.gateway.reload(policy.replace('"tools":', '"limits": {"timeout": "10m"}, "tools":'))
    held = bench.hold("up__act", {"code": "say('second')"})
    server.set_mood(mute=True)
    first = bench.begin("up__act", {"code": "say('first')"})
    eventually(lambda: server.heard("tools/call"))
    bench.bo.approve(held).expect(200, 202)
    bench.await_log("up is busy")
    server.set_mood()
    assert (text(bench.bot.wait(first)), text(bench.asker.wait(held))) == ("first", "second")
    assert len(server.heard("(started)")) == 1


@TRANSPORTS
def test_a_call_that_runs_out_of_time_is_unknown_and_the_server_is_told(bench, transport):
    server = bench.standin(transport)
    gateway = bench.proxy(up=server)
    assert text(bench.act("say('ready')")) == "ready"
    policy = (gateway.folder / "policy.yaml").read_text()
    gateway.reload(policy.replace('"main": {', '"main": {"limits": {"timeout": "1s"}, '))
    assert_unknown(server, bench.act("time.sleep(600)"), "the time ran out")
    [notice] = eventually(lambda: server.heard("notifications/cancelled"))
    assert notice["params"]["requestId"] == server.heard("tools/call")[-1]["id"]


def test_noise_around_an_answer_is_passed_over_and_a_servers_requests_are_answered(bench):
    piped, remote = bench.standin("stdio"), bench.standin("http")
    bench.proxy(up=piped, far=remote)
    ask = """
for method in ('ping', 'sampling/createMessage'):
    write(frame(json.dumps({'jsonrpc': '2.0', 'id': method, 'method': method}).encode()))
write(frame(b'\\xff{garbage'))
write(frame(json.dumps({'jsonrpc': '2.0', 'id': message['id'], 'result': {
    'content': [{'type': 'text', 'text': 'a\\0b'}],
    'structuredContent': [2**62, 1e300]}}).encode()))
"""
    for server, name, start in [
        (piped, "up", "frame = lambda data: data + b'\\n'"),
        (remote, "far",
         STREAM + "frame = lambda data: b'id: 1\\r\\ndata: ' + data + b'\\r\\n' * 2"),
    ]:
        action = bench.bot.fetch(bench.act(start + ask, name))
        assert text(action) == "a\0b"
        assert action["result"]["structuredContent"] == [2**62, 1e300]
        eventually(lambda: len(server.heard(None)) == 2)
        ping, sampling = server.heard(None)
        assert ping["result"] == {} and sampling["error"]["code"] == -32601


def test_refusals_are_failures_and_redirects_are_not_followed(bench):
    server, elsewhere = bench.standin("http"), bench.standin("http")
    bench.proxy(up=server)
    for code, cause in {
        "begin(429)": "HTTP 429",
        f"begin(307, Location='{elsewhere.settings['url']}')": "redirects are not followed",
        "reply(result={'resultType': 'input_required'})": "more input",
    }.items():
        action = bench.act(code)
        assert action["status"] == "failed" and cause in action["error"]
    assert len(server.heard("tools/call")) == 3 and not elsewhere.heard("tools/call")


@TRANSPORTS
def test_servers_that_hang_hold_up_neither_the_start_nor_other_calls(bench, transport):
    stuck, mute = bench.standin(transport), bench.standin(transport, mute=True)
    bench.proxy(config={"concurrent_runs": 1}, up=bench.standin(transport), stuck=stuck, mute=mute)
    gate = stuck.folder / "gate"
    code = f"while not os.path.exists('{gate}'): time.sleep(0.02)\nsay('at last')"
    calls = [bench.begin("stuck__act", {"code": code}) for _ in range(10)]
    eventually(lambda: len(stuck.heard("tools/call")) == 8)
    assert text(bench.act("say('well')")) == "well"
    assert bench.bot.shell("true")["status"] == "succeeded"
    assert [bench.bot.fetch(call)["status"] for call in calls] == ["running"] * 8 + ["approved"] * 2
    gate.touch()
    assert {text(bench.bot.wait(call)) for call in calls} == {"at last"}


def test_a_call_that_is_cancelled_before_it_is_sent_is_cancelled(bench):
    server = bench.standin("stdio")
    bench.proxy(up=server)
    held = bench.hold("up__act", {"code": "say('ran')"})
    server.set_mood(mute=True)
    bench.bo.approve(held).expect(200, 202)
    eventually(lambda: bench.bo.fetch(held)["status"] == "running")
    bench.asker.act("cancel", held).expect(200, 202)
    assert bench.bo.wait(held)["status"] == "cancelled" and not server.heard("tools/call")


def test_a_server_that_keeps_dying_is_restarted_ever_more_slowly(bench):
    server = bench.standin("stdio", crashes=True)
    bench.proxy(up=server)
    failed = bench.act("say('ran')")
    assert failed["status"] == "failed" and "Nothing was sent" in failed["error"]
    bench.await_log("says: no licence")
    eventually(lambda: len(server.heard("(started)")) >= 5)
    starts = [start["time"] for start in server.heard("(started)")]
    assert starts[4] - starts[3] >= 1
    server.set_mood()
    bench.await_log("has new definitions")
    assert text(bench.act("say('ran')")) == "ran"


def test_servers_that_cannot_be_used_say_why(bench):
    bench.proxy(gone={"command": ["no-such-program"]}, endless=bench.standin("stdio", endless=True),
                future=bench.standin("http", version="1999-01-01"),
                up=bench.standin("stdio", touchy=True))
    for name, cause in [("gone", "cannot run no-such-program"), ("future", "no version of MCP"),
                        ("endless", "more than 1000 pages")]:
        bench.await_log(f"{name} cannot be used: .*{cause}")
    assert "cannot run no-such-program" in bench.act("", "gone")["error"]
    # This one dies of the modern probe, and is then asked the old way.
    bench.await_log("up has new definitions")
    assert text(bench.act("say('ran')")) == "ran"


@TRANSPORTS
def test_calls_at_once_each_get_their_own_answer(bench, transport):
    bench.proxy(up=bench.standin(transport))
    notice = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
    noise = f"write(b'{json.dumps(notice)}\\n')\n" if transport == "stdio" else ""
    calls = [bench.begin("up__act", {"code": f"{noise}time.sleep({number % 5} / 100)\n"
                                             f"say('{number},' * 20000) #" + "x" * 100_000})
             for number in range(40)]
    for number, call in enumerate(calls):
        assert text(bench.bot.wait(call)) == f"{number}," * 20000
