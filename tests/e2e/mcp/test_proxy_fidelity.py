"""What a server sends arrives as it was, or ends the call that it answers and no other."""

import contextlib
import decimal
import json
import re

import pytest

from harness import assent, eventually
from mcp_wire import TASKS, message, modern
from proxied import Bench, text
from receivers import Webhook

BOTH = pytest.mark.parametrize("name", ["piped", "remote"])
NUMBERS = "[1234567890123456789,-18446744073709551617,0.12345678901234567890123,1e999,1e-999,1.5]"
ODD_NAMES = ["user/update", "user update", "użytkownik", "get_" + "long_" * 40 + "name"]
SCHEMA = {"type": "object", "properties": {"n": {"maximum": 2**64 - 1}}}
DEEP = "[" * 70 + "]" * 70
PARSE_ERROR = b'{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}'
FORGOTTEN = '{"jsonrpc":"2.0","error":{"code":-32000,"message":"No valid session"},"id":%s}'


@pytest.fixture(scope="module")
def bench(tmp_path_factory, serve_shared):
    with contextlib.ExitStack() as stack:
        bench = Bench(stack, tmp_path_factory.mktemp("servers"), serve_shared)
        tools = [{"name": name, "title": "Cut \ud83d", "inputSchema": SCHEMA}
                 for name in [*ODD_NAMES, "user_update"]]
        tools.append({"name": "deep", "inputSchema": {**SCHEMA, "enum": json.loads(DEEP)}})
        bench.servers = {"piped": bench.standin("stdio", tools=tools),
                         "remote": bench.standin("http"), "keeper": bench.standin("http")}
        bench.servers["keeper"].set_mood(session="first", forgotten=[400, ""])
        bench.hook = Webhook()
        stack.callback(bench.hook.close)
        bench.proxy({"limits": {"timeout": "20s"}},
                    {"notify": [{**bench.hook.config, "events": ["action.succeeded"]}]},
                    bench.hook.env, twin=bench.servers["piped"].settings, **bench.servers)
        for name in [*bench.servers, "twin"]:
            bench.await_log(f"{name} has new definitions")
        yield bench


def answer(result):
    """Code that answers with these bytes as the result, and the id after it."""
    return "send(%r)" % (b'{"jsonrpc":"2.0","result":%s,"id":ID}' % result)


def exactly(data):
    return json.loads(data, parse_float=decimal.Decimal)


def over_mcp(bench, method, **params):
    return exactly(bench.bot.post("/mcp", message(method, params)).body)["result"]


@BOTH
def test_flawed_text_arrives_mended(bench, name):
    result = b'{"content":[{"type":"text","text":"a\\ud83d b\xff c\0"}],"k\\u0000":1,"r":1,"r":2}'
    action = bench.act(answer(result), name)
    assert text(action) == "a\ufffd b\ufffd c\0"
    assert (action["result"]["k\ufffd"], action["result"]["r"]) == (1, 2)
    refusal = b'{"jsonrpc":"2.0","id":"ID","error":{"code":1,"message":"a\\ud83d\\u0000b"}}'
    assert re.search("error 1: a\ufffd.+b", bench.act(f"send({refusal!r})", name)["error"])


@BOTH
def test_numbers_arrive_exactly(bench, name):
    code = answer(b'{"structuredContent":{"n":%s}}' % NUMBERS.encode())
    result = over_mcp(bench, "tools/call", name=f"{name}__act", arguments={"code": code})
    assert result["structuredContent"] == {"n": exactly(NUMBERS)}
    assert NUMBERS in result["content"][0]["text"]
    action = result["_meta"]["assent/action"]["id"]
    assert NUMBERS.encode() in bench.bo.get(f"/v1/actions/{action}").body
    env = {"ASSENT_URL": bench.gateway.url, "ASSENT_USER_TOKEN": bench.bo.token}
    assert NUMBERS in assent("show", action, "--json", env=env).stdout
    assert NUMBERS.encode() in eventually(lambda: bench.hook.arrived({"id": action}))[0].body


def test_numbers_pass_through_stdio_tasks_and_receipts(bench):
    code = answer(b'{"content":[],"structuredContent":{"n":%s}}' % NUMBERS.encode())
    action = bench.act(code, "piped")["id"]
    request, _ = modern("tasks/get", {"taskId": action}, TASKS)
    env = {"ASSENT_URL": bench.gateway.url, "ASSENT_TOKEN": bench.bot.token}
    assert NUMBERS in assent("mcp", stdin=json.dumps(request), env=env).stdout
    assert NUMBERS.encode() in bench.bot.get(f"/v1/actions/{action}/receipt").body


def test_an_agents_long_decimal_is_refused_and_never_rounded(bench):
    def send(path, body, number):
        return bench.bot.post(path, json.dumps(body).replace('"N"', number).encode(),
                              {"Content-Type": "application/json"})

    args = {"code": "say(repr(params['arguments']['n']))", "n": "N"}
    for path, body in [("/v1/actions", {"tool": "piped__act", "args": args}),
                       ("/mcp", message("tools/call", {"name": "piped__act", "arguments": args}))]:
        refusal = send(path, body, "0.1234567890123456789")
        assert refusal.status == 400 and b"send it as a string" in refusal.body
        assert b'"text":"0.1"' in send(path, body, "0.10000000000000001").body


@pytest.mark.parametrize("place, field", [
    (0, "structuredContent"), (2, "structuredContent"), (1, "content.0.text"),
    (2, "content.0.text")])
def test_a_plan_passes_a_long_number_on_as_text_and_never_rounded(bench, place, field):
    result = b'{"structuredContent":%s,"content":[{"text":"%s"}]}' % ((NUMBERS.encode(),) * 2)

    def second_step(**form):
        reference = {"$ref": f"a.{field}.{place}", **form}
        plan = bench.bot.post("/v1/plans", {"steps": [
            {"id": "a", "tool": "piped__act", "args": {"code": answer(result)}},
            {"id": "b", "tool": "piped__act",
             "args": {"code": "say('well')", "n": [reference]}},
        ]}).expect(200, 202)
        return plan["steps"][1]["action"]

    assert '"as": "text"' in second_step()["error"]
    assert second_step(**{"as": "text"})["args"]["n"] == [NUMBERS[1:].split(",")[place]]


def test_tools_with_odd_names_are_offered_and_called_under_their_own(bench):
    tools = [tool for tool in over_mcp(bench, "tools/list")["tools"]
             if tool["name"].startswith("piped__") and tool["name"] != "piped__act"]
    assert all(re.fullmatch(r"[\w-]{1,64}", tool["name"], re.ASCII) for tool in tools)
    assert all((tool["title"], tool["inputSchema"]) == ("Cut \ufffd", SCHEMA) for tool in tools)
    assert [text(bench.bot.submit(tool["name"], {"code": "say(params['name'])"}))
            for tool in tools] == [*ODD_NAMES, "user_update"]
    bench.await_log('"deep" is left out: .*deeper than 64')


@pytest.mark.parametrize("name, opening", [
    ("piped", ""), ("remote", ""),
    ("remote", "begin(kind='text/event-stream')\nplain = send\n"
               "send = lambda data: (plain(b'data: ' + data + b'\\n'), time.sleep(30))\n"),
], ids=["stdio", "http", "stream"])
def test_an_unreadable_answer_ends_its_own_call_at_once(bench, name, opening, tmp_path):
    gate = tmp_path / "gate"
    other = bench.begin(f"{name}__act", {
        "code": f"while not os.path.exists('{gate}'): time.sleep(0.02)\nsay('mine')"})
    for result, cause in [("b'[NaN]'", "expected a value"), ("b'\"\\\\x\"'", "an invalid escape"),
                          ("b'[' * 3000 + b']' * 3000", "deeper than 64"),
                          ("b'\"' + b'x' * 9 * 2**20 + b'\"'", "more than 8 MiB")]:
        action = bench.act(
            opening + """send(b'{"jsonrpc":"2.0","result":' + %s + b',"id":ID}')""" % result, name)
        assert action["status"] == "unknown" and cause in action["error"], action["error"]
    gate.touch()
    assert text(bench.bot.wait(other)) == "mine"


@pytest.mark.parametrize("name, count", [
    ("piped", 1), ("remote", 1), pytest.param("piped", 8, marks=pytest.mark.slow)])
def test_late_huge_answers_fail_no_other_call(bench, name, count, tmp_path):
    """Eight of them weigh as much as a flood."""
    for number in range(count):
        late = bench.begin(f"{name}__act", {"code": (
            f"open('{tmp_path}/begun{number}', 'w')\n"
            f"while not os.path.exists('{tmp_path}/gate'): time.sleep(0.02)\n"
            f"try: say('x' * 9 * 2**20)\nfinally: open('{tmp_path}/sent{number}', 'w')")})
        eventually((tmp_path / f"begun{number}").exists)
        bench.bot.act("cancel", late).expect(200, 202)
        assert bench.bot.wait(late)["status"] == "unknown"
    assert text(bench.act(
        f"open('{tmp_path}/gate', 'w'); import glob\n"
        f"while len(glob.glob('{tmp_path}/sent*')) < {count}: time.sleep(0.02)\n"
        "write(b' ' * 2**17); say('mine')", name)) == "mine"


def test_a_server_that_cannot_read_a_call_ends_it(bench, tmp_path):
    """Also after a call that was given up, and that the server will never answer."""
    dropped = bench.begin("twin__act", {"code": f"open('{tmp_path}/begun', 'w')"})
    eventually((tmp_path / "begun").exists)
    bench.bot.act("cancel", dropped).expect(200, 202)
    bench.bot.wait(dropped)
    assert text(bench.act("say('well')", "twin")) == "well"
    action = bench.act(f"send({PARSE_ERROR!r})", "twin")
    assert action["status"] == "unknown" and "could not parse" in action["error"]


def test_a_parse_error_among_several_calls_ends_the_one_that_is_left(bench, tmp_path):
    other = bench.begin("twin__act", {"code": (
        f"open('{tmp_path}/begun', 'w')\n"
        f"while not os.path.exists('{tmp_path}/gate'): time.sleep(0.02)\nsay('mine')")})
    eventually((tmp_path / "begun").exists)
    action = bench.act(f"send({PARSE_ERROR!r}); open('{tmp_path}/gate', 'w')", "twin")
    assert action["status"] == "unknown" and "could not parse" in action["error"]
    assert text(bench.bot.wait(other)) == "mine"


def test_an_answer_behind_other_output_is_not_believed_and_not_waited_for(bench):
    logged = """send(b'Sending... {"jsonrpc":"2.0","id":ID,"result":{"content":[]}}')"""
    assert text(bench.act(logged + "; say('well')", "twin")) == "well"
    action = bench.act(logged, "twin")
    assert action["status"] == "unknown" and "standard error" in action["error"]


@pytest.mark.parametrize("forgotten", [
    [400, FORGOTTEN % "null"], [400, FORGOTTEN % "ECHO"], [400, "Invalid session"],
    [404, FORGOTTEN % "ECHO"]], ids=["null", "id", "text", "404"])
def test_a_forgotten_session_is_replaced(bench, forgotten, tmp_path):
    bench.servers["keeper"].set_mood(session=tmp_path.name, forgotten=forgotten)
    code = f"open('{tmp_path}/runs', 'a').write('ran'); say('well')"
    assert text(bench.act(code, "keeper")) == "well" and (tmp_path / "runs").read_text() == "ran"


@pytest.mark.parametrize("forgets", [False, True])
def test_a_call_that_ran_and_got_400_is_not_sent_again(bench, forgets, tmp_path):
    mood = json.dumps({"session": tmp_path.name, "forgotten": [400, FORGOTTEN % "null"]})
    code = (f"open('{tmp_path}/runs', 'a').write('ran')\n"
            f"if {forgets}: (FOLDER / 'mood.json').write_text({mood!r})\n"
            "begin(400); reply(error={'code': -32000, 'message': 'No such session of the court'})")
    action = bench.act(code, "keeper")
    assert action["status"] == "failed" and (tmp_path / "runs").read_text() == "ran"
    assert text(bench.act("say('well')", "keeper")) == "well"


def test_a_server_that_is_named_twice_keeps_two_states(bench):
    first, second = (text(bench.act("say(str(vars(sys).setdefault('born', time.time_ns())))", name))
                     for name in ("piped", "twin"))
    assert first != second
