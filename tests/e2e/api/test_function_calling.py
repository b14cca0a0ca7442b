"""Tool definitions and tool calls in OpenAI's shapes, and the example agents."""

import json
import shutil
import subprocess
import sys

import jsonschema
import pytest

from harness import NODE, PATIENCE, ROOT, environment, eventually, one_profile

EXAMPLES = ROOT / "examples" / "agents"


@pytest.fixture(scope="module")
def bot(serve_shared):
    policy = one_profile(approval_required=False, tools=["shell", "list_files"],
                         caller_tools=["refund", "crm.lookup"])
    return serve_shared(policy).agent()


def chat(name, arguments):
    return {"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments}}


def responses(name, arguments):
    return {"id": "fc_1", "type": "function_call", "status": "completed", "call_id": "call_1",
            "name": name, "arguments": arguments}


def test_the_agents_own_tools_are_listed_in_each_shape(bot):
    listed = bot.get("/v1/tools?format=openai").expect(200)
    functions = [tool["function"] for tool in listed["tools"] if tool["type"] == "function"]
    assert sorted(function["name"] for function in functions) == ["list_files", "refund", "shell"]
    assert listed["omitted"] == ["crm.lookup"]
    for function in functions:
        jsonschema.Draft202012Validator.check_schema(function["parameters"])
    assert bot.get("/v1/tools?format=openai-responses").expect(200)["tools"] == [
        {"type": "function", **function, "strict": False} for function in functions]
    assert len(bot.get("/v1/tools").expect(200)["tools"]) == 4
    assert "openai-responses" in bot.get("/v1/tools?format=x").expect(422)["detail"]


@pytest.mark.parametrize("shape", [chat, responses])
def test_a_call_is_posted_as_it_is(bot, shape):
    call = shape("shell", json.dumps({"command": "echo hi", "reason": "Greet"}))
    action = bot.post("/v1/actions", {**call, "on_behalf_of": "ana"}).expect(200)
    assert (action["result"]["stdout"], action["args"]) == ("hi\n", {"command": "echo hi"})
    assert (action["reason"], action["on_behalf_of"]) == ("Greet", "ana")
    assert bot.post("/v1/explain", call).expect(200)["effect"] == "allow"
    assert bot.post("/v1/actions", shape("list_files", "")).expect(200)["status"] == "succeeded"
    own = bot.post("/v1/actions", shape("refund", '{"reason": "damaged"}')).expect(200)
    assert (own["status"], own["args"]) == ("authorized", {"reason": "damaged"})


@pytest.mark.parametrize("shape", [chat, responses])
def test_a_bad_call_is_refused_with_its_cause(bot, shape):
    size = bot.get("/v1/audit/checkpoint").body
    for call, cause in [
            (shape("shell", '{"command": "ls'), '"arguments": malformed JSON'),
            (shape("shell", '{"command": "ls", "command": "rm"}'), "duplicate"),
            (shape("shell", "[]"), "JSON object"), (shape("shell", {}), "a string"),
            (shape("shell", '{"comand": "ls"}'), '"command"'), (shape(None, "{}"), '"name"'),
            ({**shape("shell", "{}"), "type": "custom"}, "function_call"),
            ({**shape("refund", "{}"), "on_behalf": "ana"}, "on_behalf")]:
        assert cause in bot.post("/v1/actions", call).expect(422)["detail"]
    deep = shape("refund", '{"a":' * 64 + "1" + "}" * 64)
    assert "64 levels" in bot.post("/v1/actions", deep).expect(400)["detail"]
    assert bot.get("/v1/audit/checkpoint").body == size


@pytest.mark.slow
@pytest.mark.parametrize("approves", [True, False])
@pytest.mark.parametrize("program", ["agent.py", "agent.js", "openai-agents.js"])
def test_an_example_agent_fixes_its_code_and_waits_for_the_diff(serve, program, approves):
    gateway = serve((EXAMPLES / "policy.yaml").read_text())
    coder, bo = gateway.agent("coder"), gateway.user()
    owner = gateway.workspace("coder").stat()
    for source in (EXAMPLES / "project").glob("*.py"):
        shutil.chown(shutil.copy(source, gateway.workspace("coder")), owner.st_uid, owner.st_gid)
    module = gateway.workspace("coder") / "prices.py"
    before = module.read_text()
    agent = subprocess.Popen(
        [sys.executable if program.endswith(".py") else NODE, EXAMPLES / program], text=True,
        stdout=subprocess.PIPE, env=environment({
            "ASSENT_URL": gateway.url, "ASSENT_TOKEN": coder.token,
            "OPENAI_AGENTS_DISABLE_TRACING": "1"}))

    def held():
        assert agent.poll() is None, agent.stdout.read()
        return bo.get("/v1/actions?status=pending").expect(200)["actions"]
    try:
        [action] = eventually(held)
        [change] = action["changes"]
        assert "+def with_tax" in change["diff"] and "Ran 2 tests" in action["result"]["stderr"]
        assert module.read_text() == before
        (bo.approve(action) if approves else bo.act("reject", action, comment="No")).expect(200)
        output = agent.communicate(timeout=PATIENCE)[0]
    finally:
        agent.kill()
    assert agent.returncode == 0 and "Traceback" in output
    assert ("is refactored" if approves else "bo rejected it: No") in output.splitlines()[-1]
    assert (module.read_text() != before) == approves
