"""Drafts as REST, MCP and the command line offer them, and what models and people read there."""

import json

import pytest

from harness import assent
from mcp_wire import action_of, ask, modern, text

POLICY = {"version": 1, "agents": {"owned": {"profile": "drafting", "owner": "olga"}}, "profiles": {
    "drafting": {"file_write": "draft", "approval_required": False, "scratch": ["*.tmp"],
                 "rules": [{"effect": "ask", "tool": "read_file", "path": "pay.csv"}]},
    "reviewed": {"file_write": "review", "approval_required": False}}}


@pytest.fixture(scope="module")
def gateway(serve_shared):
    made = serve_shared(POLICY, "mcp_wait: 1s")
    made.approver = made.user()
    return made


def call(agent, query, name, **arguments):
    """Returns the result, once the action has ended or waits for people."""
    while True:
        result = agent.post(f"/mcp?{query}", *modern(
            "tools/call", {"name": name, "arguments": arguments})).json["result"]
        if action_of(result)["status"] not in ("approved", "running"):
            return result
        name, arguments = "assent_wait", {"id": action_of(result)["id"]}


def test_tools_teach_the_flow_and_are_true_in_each_mode(gateway):
    def learn(agent):
        tools = {tool["name"]: tool for tool in ask(agent, "tools/list", {})["result"]["tools"]}
        return ask(agent, "server/discover", {})["result"]["instructions"], tools

    instructions, tools = learn(gateway.agent("learner", "drafting"))
    assert "submit_draft" in instructions and "update_draft" in instructions
    for name in "shell", "execute_python", "write_file":
        assert "submit_draft" in tools[name]["description"]
    assert "fresh" not in json.dumps(tools)
    assert "unasked" not in tools["submit_draft"]["description"]
    paths = tools["submit_draft"]["inputSchema"]["properties"]["paths"]
    assert (paths["type"], paths["items"]) == ("array", {"type": "string"})

    instructions, tools = learn(gateway.agent("other", "reviewed"))
    assert "draft" not in instructions + json.dumps(tools)
    assert "fresh sandbox" in tools["shell"]["description"]


def test_a_model_is_led_through_a_rejection_and_a_conflict(gateway):
    bot = gateway.agent("model", "drafting")
    (gateway.workspace("model") / "pay.csv").write_text("salaries\n")
    assert bot.post("/mcp?draft=", *modern("tools/list", {})).status == 422

    def does(name, **arguments):
        return call(bot, "draft=one", name, **arguments)

    does("shell", command="echo mine > a; touch b.tmp")
    does("write_file", path="pay.csv", content="none\n")
    shown = does("show_draft")
    assert "+mine" in text(shown) and "b.tmp (scratch)" in text(shown) and "pay.csv" in text(shown)
    assert "salaries" not in bot.get(f"/v1/actions/{action_of(shown)['id']}/receipt").body.decode()
    assert "no changes" in text(call(bot, "draft=two", "show_draft"))

    held = action_of(does("submit_draft", summary="Add a"))
    assert "salaries" in json.dumps(gateway.approver.fetch(held))
    assert "salaries" not in json.dumps(bot.fetch(held))
    gateway.approver.act("reject", held, comment="Too short.").expect(200)
    told = text(does("assent_wait", id=held["id"]))
    assert "Too short." in told and "submit_draft again" in told and "dropped" not in told

    (gateway.workspace("model") / "a").write_text("hers\n")
    failed = does("submit_draft", summary="Add a")
    assert "Conflict: a\n" in text(failed) and "update_draft" in text(failed)
    assert bot.fetch(action_of(failed))["conflicts"] == ["a"]
    assert "Conflict: a\n" in text(does("update_draft"))
    does("write_file", path="a", content="hers and mine\n")
    held = gateway.approver.fetch(action_of(does("submit_draft", summary="Add to a")))
    gateway.approver.approve(held).expect(200)
    assert "Applied: a (modified)" in text(does("assent_wait", id=held["id"]))


def test_the_commands_and_who_may_list_and_discard(gateway):
    bot, owner = gateway.agent("owned"), gateway.user("olga", roles=())

    def run(client, *arguments, **options):
        variable = "ASSENT_TOKEN" if client is bot else "ASSENT_USER_TOKEN"
        done = assent(*arguments, env={"ASSENT_URL": gateway.url, variable: client.token},
                      **options)
        return done.stdout + done.stderr

    run(bot, "python", "-", "--draft", "one", stdin="open('a\\x1b[2J', 'w').write('first')")
    steps = [{"id": "a", "tool": "shell", "args": {"command": "touch b c.tmp"}}]
    assert bot.post("/v1/plans?wait=100", {"steps": steps, "draft": "two"}).json["draft"] == "two"
    bot.request("PUT", "/v1/interpreters/i/variables/v?draft=two", b"text").expect(200)
    assert [each["draft"] for each in bot.get("/v1/interpreters").json["interpreters"]] == ["two"]
    shown = run(bot, "draft", "show", "one")
    assert "+first" in shown and "\x1b" not in shown and "c.tmp" not in shown

    assert "/actions/act_" in run(bot, "draft", "submit", "two", "--summary", "Add b", "--no-wait")
    one, two = json.loads(run(bot, "draft", "list", "--json"))["drafts"]
    assert (one["state"], two["state"], "workspace" in one) == ("idle", "submitted", False)
    assert str(gateway.workspace("owned")) in run(gateway.approver, "draft", "list")
    shown = run(gateway.approver, "show", *two["submissions"])
    assert "summary, not verified" in shown and "added b" in shown and "c.tmp (scratch)" in shown

    assert bot.request("DELETE", f"/v1/drafts/{one['id']}").status == 403
    assert "403" in run(gateway.approver, "draft", "discard", two["id"], expect=1)
    assert "is discarded" in run(owner, "draft", "discard", "two", "--agent", "owned")
    assert bot.fetch({"id": two["submissions"][0]})["status"] == "cancelled"
    run(bot, "draft", "discard", expect=2)
    assert "is discarded" in run(bot, "draft", "discard", "one")
    assert bot.get("/v1/drafts").json == {"drafts": []}
