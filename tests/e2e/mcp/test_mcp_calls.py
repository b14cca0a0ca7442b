"""Which calls are one action, and for whom a call is made."""

import contextlib
import http.client
import json
import re

import pytest

from harness import assent, eventually, one_profile
from mcp_wire import TASKS, action_of, ask, call, message, modern, text
from proxied import Bench, config_of

pytestmark = pytest.mark.store
POLICY = {"version": 1, "agents": {"bot": "main"}, "profiles": {"main": {
    "tools": ["shell", "up__*", "free__*"], "approval_required": ["shell", "up__*"]}}}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, serve_shared):
    with contextlib.ExitStack() as stack:
        server = Bench(stack, tmp_path_factory.mktemp("servers"), None).standin("stdio")
        settings = {"command": server.command}
        yield serve_shared(POLICY, config_of({"up": settings, "free": settings}, mcp_wait="20ms"))


@pytest.fixture(scope="module")
def bot(gateway):
    return gateway.agent()


@pytest.fixture(scope="module")
def bo(gateway):
    return gateway.user()


def plan_of(tool, args):
    return {"steps": [{"id": "a", "tool": tool, "args": args}]}


def kinds_of_call(word):
    return {"shell": {"command": f"echo {word}"}, "up__act": {"code": f"say('{word}')"},
            "assent_plan": plan_of("up__act", {"code": f"say('{word} planned')"})}


def is_told_of_joining(result):
    told = any("Joined: " in item["text"] for item in result["content"])
    assert told == action_of(result).get("joined", False)
    return told


@pytest.mark.parametrize("tool", ["shell", "assent_plan"])
def test_calls_with_different_reasons_are_different_actions(bot, tool):
    results = [call(bot, tool, {**kinds_of_call("refund")[tool], "reason": reason})
               for reason in ("The first order", "The second order", None)]
    assert len({action_of(result)["id"] for result in results}) == 3
    assert not any(map(is_told_of_joining, results))


@pytest.mark.parametrize("tool", kinds_of_call(""))
def test_a_call_that_joins_is_told_so_in_every_answer(bot, bo, tool):
    args = kinds_of_call("twice")[tool]
    first, second = call(bot, tool, args), call(bot, tool, args)
    task = call(bot, tool, args, TASKS)
    assert action_of(first)["id"] == action_of(second)["id"] == action_of(task)["id"]
    assert not is_told_of_joining(first) and is_told_of_joining(second)
    assert "Joined: " in task["statusMessage"] and action_of(task)["joined"]
    bo.approve(bo.fetch(action_of(first))).expect(200, 202)
    bot.wait(action_of(first))

    own, joined = (call(bot, "assent_wait", json.loads(re.search("with ({.*})", text(result))[1]))
                   for result in (first, second))
    done = ask(bot, "tasks/get", {"taskId": task["taskId"]}, TASKS)["result"]
    assert not is_told_of_joining(own) and is_told_of_joining(joined)
    assert "twice" in text(own) and text(joined) == text(own) and not joined.get("isError")
    assert (done["taskId"], done["result"]) == (task["taskId"], joined)


@pytest.mark.parametrize("tool", ["free__act", "assent_plan"])
def test_the_repeat_of_a_slow_call_does_not_run_it_twice(bot, tool, tmp_path):
    args = {"code": f"while not os.path.exists('{tmp_path}/gate'): time.sleep(0.02)\n"
                    f"open('{tmp_path}/runs', 'a').write('x'); say('done')"}
    results = [call(bot, tool, plan_of("free__act", args) if tool == "assent_plan" else args)
               for _ in range(2)]
    (tmp_path / "gate").touch()
    assert [is_told_of_joining(result) for result in results] == [False, True]
    assert {bot.wait(action_of(result))["status"] for result in results} == {"succeeded"}
    assert (tmp_path / "runs").read_text() == "x"


@pytest.fixture(scope="module")
def patient(tmp_path_factory, serve_shared):
    """A gateway whose calls wait for their results."""
    with contextlib.ExitStack() as stack:
        bench = Bench(stack, tmp_path_factory.mktemp("servers"), serve_shared)
        bench.proxy(up=bench.standin("stdio"))
        yield bench


def refund(folder):
    return {"code": f"open('{folder}/runs', 'a').write('x')\n"
                    f"while not os.path.exists('{folder}/gate'): time.sleep(0.02)\nsay('done')"}


@contextlib.contextmanager
def open_call(agent, url, args, tool="up__act", **meta):
    """Hangs up at the end."""
    body, headers = modern("tools/call", {"name": tool, "arguments": args}, **meta)
    with contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request("POST", "/mcp", json.dumps(body), {
            **headers, "Authorization": f"Bearer {agent.token}",
            "Content-Type": "application/json"})
        yield connection


@pytest.mark.parametrize("meta", [{}, {"progressToken": 1}], ids=["plain", "stream"])
@pytest.mark.parametrize("is_noticed", [False, True])
def test_a_broken_call_that_is_sent_again_runs_once(patient, meta, is_noticed, tmp_path):
    bot, args = patient.bot, refund(tmp_path)
    with open_call(bot, patient.gateway.url, args, **meta):
        eventually((tmp_path / "runs").exists)
        first = bot.get("/v1/actions?status=running").json["actions"][0]
    if is_noticed:
        assert bot.wait(first)["status"] == "unknown"
    (tmp_path / "gate").touch()
    again = call(bot, "up__act", args)
    assert action_of(again)["id"] == first["id"] and is_told_of_joining(again)
    assert (tmp_path / "runs").read_text() == "x"

    meant = call(bot, "up__act", args)
    assert [item["text"] for item in meant["content"]] == ["done"]
    assert (tmp_path / "runs").read_text() == "xx"


def test_a_broken_call_that_never_ran_is_asked_anew(patient, tmp_path):
    asker, args = patient.gateway.agent("asker"), refund(tmp_path)
    with open_call(asker, patient.gateway.url, args):
        first, = eventually(lambda: asker.get("/v1/actions?status=pending").json["actions"])
    assert asker.wait(first)["status"] == "cancelled"
    again = action_of(call(asker, "up__act", args, TASKS))
    assert again["id"] != first["id"] and again["status"] == "pending"


def test_code_that_was_stopped_and_could_reach_nobody_runs_again(serve):
    gateway = serve(one_profile(approval_required=False, file_write=True))
    bot, args = gateway.agent(), {"command": "[ -e begun ] || { touch begun; sleep 100; }; echo hi"}
    with open_call(bot, gateway.url, args, "shell", progressToken=1):
        eventually((gateway.workspace() / "begun").exists)
        first, = bot.get("/v1/actions?status=running").json["actions"]
    assert bot.wait(first)["status"] == "cancelled"
    again = call(bot, "shell", args)
    assert "hi" in text(again) and not is_told_of_joining(again)


def send(bot, tool, args, query="", **meta):
    request = modern("tools/call", {"name": tool, "arguments": args}, **meta)
    return bot.post("/mcp" + query, *request).expect(200)["result"]


@pytest.mark.parametrize("way, tool", [
    (way, tool) for way in ("argument", "meta", "address", "option") for tool in kinds_of_call("")
    if (way, tool) != ("argument", "up__act")])
def test_the_person_for_whom_a_call_is_made_cannot_approve_it(gateway, bot, bo, way, tool):
    args = kinds_of_call(way)[tool]
    if way == "argument":
        result = send(bot, tool, {**args, "on_behalf_of": "bo"})
    elif way == "meta":
        result = send(bot, tool, args, **{"assent/on_behalf_of": "bo"})
    elif way == "address":
        result = send(bot, tool, args, "?on_behalf_of=bo")
    else:
        env = {"ASSENT_URL": gateway.url, "ASSENT_TOKEN": bot.token}
        line = json.dumps(message("tools/call", {"name": tool, "arguments": args}))
        done = assent("mcp", "--on-behalf-of", "bo", env=env, stdin=line)
        result = json.loads(done.stdout)["result"]
    held = bo.fetch(action_of(result))
    assert held["on_behalf_of"] == "bo" and "on_behalf_of" not in held["args"]
    bo.approve(held).expect(403)
    assert held["warning"] in text(result) and action_of(result)["warning"] == held["warning"]


def test_another_servers_argument_of_that_name_is_its_own(bot):
    args = {"code": "", "on_behalf_of": {"customer": 7}}
    held = bot.fetch(action_of(send(bot, "up__act", args, "?on_behalf_of=lee%2Bx@example.com")))
    assert (held["args"], held["on_behalf_of"]) == (args, "lee+x@example.com")


def test_a_model_cannot_replace_the_name_that_the_address_gives(bot):
    def takers(query):
        tools = bot.post("/mcp" + query, message("tools/list")).json["result"]["tools"]
        return [tool["name"] for tool in tools
                if "on_behalf_of" in tool["inputSchema"].get("properties", {})]

    assert (takers(""), takers("?on_behalf_of=bo")) == (["shell", "assent_plan"], [])
    for name, words in [("cy", 'on behalf of "bo"'), (7, "a string"), ("x" * 256, "255 bytes")]:
        refusal = send(bot, "shell", {"command": "ls", "on_behalf_of": name}, "?on_behalf_of=bo")
        assert refusal["isError"] and words in text(refusal) and "_meta" not in refusal
    assert "1 to 255" in bot.post("/mcp?on_behalf_of=", message("ping")).expect(422)["detail"]
