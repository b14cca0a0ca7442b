"""The MCP server, with the official clients and on the wire."""

import base64
import concurrent.futures
import http.client
import json
import subprocess

import pytest

from harness import BINARY, NODE, PATIENCE, ROOT, assent, environment, eventually, one_profile
from mcp_wire import MODERN, TASKS, action_of, ask, call, message, modern, text

BRIEF = "mcp_wait: 50ms"
PRINT = {"code": "print(6 * 7)"}


def pending(person):
    return eventually(lambda: person.get("/v1/actions?status=pending").json["actions"])[0]


def open_stream(agent, arguments):
    """A held call, once its first progress has come."""
    body, headers = modern("tools/call", {"name": "execute_python", "arguments": arguments},
                           progressToken="p")
    connection = http.client.HTTPConnection("127.0.0.1", agent.gateway.port, timeout=PATIENCE)
    connection.request("POST", "/mcp", json.dumps(body),
                       {**headers, "Authorization": f"Bearer {agent.token}"})
    response = connection.getresponse()
    assert response.readline() == b"event: message\n" and b"Pending" in response.readline()
    return connection, response


def last_result(response):
    return json.loads(response.read().split(b"data: ")[-1])["result"]


@pytest.mark.parametrize("way", ["http", pytest.param("stdio", marks=pytest.mark.slow)])
@pytest.mark.parametrize("generation", ["sdk", "handshake", "modern", "tasks"])
def test_official_clients_run_a_held_call_and_cancel_another(serve, generation, way):
    gateway = serve(one_profile())
    env = {"ASSENT_URL": gateway.url, "ASSENT_TOKEN": gateway.agent().token,
           "APPROVER_TOKEN": gateway.user().token}
    done = subprocess.run([NODE, ROOT / "tests/e2e/mcp/clients/held.mjs", generation, way, BINARY],
                          env=environment(env), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0 and "Sanitizer" not in done.stderr, done.stderr
    seen = json.loads(done.stdout)
    assert seen["tools"] == ["execute_python", "shell", "read_file", "list_files", "search_files",
                             "assent_plan", "assent_wait", "assent_permissions"]
    assert (seen.get("version") == MODERN) == (generation in ("modern", "tasks"))
    assert seen["progress"][0].startswith("Pending, not run")
    assert generation == "tasks" or seen["meanwhile"] == 1
    assert text(seen["result"]) == "Exit code: 0\nstdout:\n42\n" and not seen["result"]["isError"]
    assert seen["cancelled"] == "Its agent cancelled it."


def test_a_held_call_says_pending_is_joined_and_is_resumed(serve):
    gateway = serve(one_profile(), BRIEF)
    bot, bo = gateway.agent(), gateway.user()
    first = call(bot, "execute_python", {**PRINT, "reason": "To see"})
    held = bot.fetch(action_of(first))
    assert first["isError"] and text(first).startswith("Pending, not run")
    assert f'assent_wait with {{"id": "{held["id"]}"}}' in text(first)
    assert (held["args"], held["reason"]) == (PRINT, "To see")
    assert action_of(call(bot, "execute_python", {**PRINT, "reason": "To see"}))["id"] == held["id"]
    assert action_of(call(bot, "assent_wait", {"id": held["id"]}))["status"] == "pending"
    stranger = gateway.agent("other", "main")
    assert "there is no action" in text(call(stranger, "assent_wait", {"id": held["id"]}))
    bo.approve(held).expect(200)
    bot.wait(held)
    assert "42" in text(call(bot, "assent_wait", {"id": held["id"]}))
    assert action_of(call(bot, "execute_python", PRINT))["id"] != held["id"]


def test_a_waiting_call_and_a_task_follow_an_edit(serve):
    gateway = serve(one_profile())
    bot, bo, cy = gateway.agent(), gateway.user(), gateway.user("cy")
    task = call(bot, "execute_python", PRINT, TASKS)
    _, response = open_stream(bot, PRINT)
    held = pending(bo)
    edited = bo.act("edit", held, digest=held["digest"], args={"code": "print('mended')"})
    cy.approve(edited.expect(200))
    result = last_result(response)
    assert text(result).startswith("bo edited this call") and "stdout:\nmended" in text(result)
    task = ask(bot, "tasks/get", {"taskId": task["taskId"]}, TASKS)["result"]
    assert (task["taskId"], task["status"]) == (held["id"], "completed")
    assert task["result"]["content"] == result["content"][:1] and action_of(result)["joined"]


def test_tasks_are_their_agents_own_and_a_rejection_completes_one(serve):
    gateway = serve(one_profile())
    bot, other, bo = gateway.agent(), gateway.agent("other", "main"), gateway.user()
    named = {"taskId": call(bot, "execute_python", PRINT, TASKS)["taskId"]}
    for method in ("tasks/get", "tasks/update", "tasks/cancel"):
        assert ask(other, method, named, TASKS)["error"]["code"] == -32602
        assert ask(bot, method, named)["error"]["code"] == -32021
    bo.act("reject", {"id": named["taskId"]}, comment="Not today").expect(200)
    assert ask(bot, "tasks/cancel", named, TASKS)["result"] == {"resultType": "complete"}
    task = ask(bot, "tasks/get", named, TASKS)["result"]
    assert task["status"] == "completed" and task["result"]["isError"]
    assert "bo rejected it: Not today" in text(task["result"])


def test_a_hang_up_withdraws_nothing_that_another_call_waits_for(serve):
    gateway = serve(one_profile())
    bot, bo = gateway.agent(), gateway.user()
    first, _ = open_stream(bot, PRINT)
    _, second = open_stream(bot, PRINT)
    first.sock.shutdown(2)
    bo.approve(pending(bo)).expect(200)
    assert "42" in text(last_result(second))


def test_a_stopping_gateway_answers_and_withdraws_nothing(serve):
    gateway = serve(one_profile())
    bot = gateway.agent()
    _, response = open_stream(bot, PRINT)
    held = pending(bot)
    gateway.stop()
    assert held["id"] in text(last_result(response))
    gateway.start()
    assert bot.fetch(held)["status"] == "pending"


def test_a_cancellation_reaches_only_its_own_session(serve):
    gateway = serve(one_profile())
    bot, bo = gateway.agent(), gateway.user()
    hello = message("initialize", {"protocolVersion": "2024-11-05"})
    mine, theirs = ({"Mcp-Session-Id": bot.post("/mcp", hello).headers["Mcp-Session-Id"]}
                    for _ in range(2))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(bot.post, "/mcp", message(
            "tools/call", {"name": "execute_python", "arguments": PRINT}), mine)
        held = pending(bo)
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        assert bot.post("/mcp", cancel, theirs).status == 202
        bo.approve(held).expect(200)
        assert "42" in text(waiting.result().json["result"])


def test_charts_come_back_as_images(serve):
    bot = serve(one_profile(approval_required=False)).agent()
    png = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    result = call(bot, "execute_python", {"code": (
        "import os; os.makedirs('/tmp/artifacts', exist_ok=True); os.chdir('/tmp/artifacts')\n"
        f"open('chart.png', 'wb').write({png!r}); open('fake.png', 'w').write('text')\n"
        f"open('huge.png', 'wb').write({png!r} * 20000)")})
    assert result["content"][1:] == [
        {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png).decode()}]
    assert all(f"Artifact: {name}.png" in text(result) for name in ("chart", "fake", "huge"))


def test_files_and_held_changes_are_told_as_they_are(serve):
    gateway = serve(one_profile(approval_required=False, file_write="review"), "mcp_wait: 1h")
    bot, bo = gateway.agent(), gateway.user()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(call, bot, "shell", {"command": "echo hi > a.txt"})
        bo.act("reject", pending(bo))
        assert "changes to 1 path (a.txt) were dropped" in text(waiting.result())
        assert "Not applied: a.txt (added)" in text(waiting.result())
        waiting = pool.submit(call, bot, "write_file", {"path": "a.txt", "content": "hello"})
        bo.approve(pending(bo))
        assert text(waiting.result()) == "Wrote 5 bytes.\nApplied: a.txt (added)\n"
    assert text(call(bot, "read_file", {"path": "a.txt"})) == "hello"
    assert text(call(bot, "list_files", {})) == "a.txt (file, 5 bytes)\n"


def test_the_rules_reach_the_agent(serve):
    gateway = serve(one_profile(
        file_write=["out/**"], hide=["secret-plan"], caller_tools=["refund", "read_file"],
        limits={"timeout": "7s"}, rules=[
            {"id": "look", "effect": "allow", "command": "ls *"},
            {"id": "no-push", "effect": "deny", "command": "git push", "reason": "Open a PR."},
            {"id": "no-lists", "effect": "deny", "tool": "list_files"},
            {"id": "small", "effect": "allow", "tool": "refund",
             "budget": {"sum": "amount", "max": 500, "per": "24h"}}]), BRIEF)
    bot, bo = gateway.agent(), gateway.user()
    tools = {tool["name"]: tool for tool in ask(bot, "tools/list", {})["result"]["tools"]}
    assert list(tools) == ["execute_python", "shell", "write_file", "edit_file",
                           "assent_plan", "assent_wait", "assent_permissions"]
    for words in ("Limits: 7s, 512 MB", "Network: none", "Writable: only out/**",
                  'Denied:\n- {"command":"git push"} (Open a PR.)',
                  'Runs unasked:\n- {"command":"ls *"}', "Any other call waits"):
        assert words in tools["shell"]["description"]
    assert "ls *" not in tools["execute_python"]["description"]

    bot.submit("refund", {"amount": 120.5})
    assert "Open a PR." in text(call(bot, "shell", {"command": "git push"}))
    assert action_of(call(bot, "read_file", {"path": "a"}))["status"] == "denied"
    bo.act("reject", bot.shell("make"), comment="Not now").expect(200)
    granted = bot.shell("true")
    bo.approve(granted, grant={"uses": 3}).expect(200)
    me = bot.get("/v1/me").expect(200)
    assert call(bot, "assent_permissions", {})["structuredContent"] == me
    assert me["budgets"] == [{"rule": "small", "sum": "amount", "max": 500, "per_ms": 86400000,
                              "spent": 120.5, "remaining": 379.5}]
    assert {"id": "look", "effect": "allow", "when": {"command": "ls *"}} in me["rules"]
    assert {"name": "refund", "enforcement": "caller", "otherwise": "ask"} in me["tools"]
    assert [grant["uses_left"] for grant in me["grants"]] == [3]
    assert [refusal["status"] for refusal in me["refusals"]] == ["rejected", "denied", "denied"]
    assert me["refusals"][0]["reason"] == "bo rejected it: Not now"
    assert "secret-plan" not in json.dumps([me, tools])
    assert gateway.agent("other", "main").get("/v1/me").json["refusals"] == []


def test_a_description_promises_nothing_that_a_stricter_rule_takes_back(serve):
    bot = serve(one_profile(tools=["shell"], approval_required=False, rules=[
        {"effect": "allow", "command": "ls *"}, {"effect": "ask", "tool": "shell"}])).agent()
    description = ask(bot, "tools/list", {})["result"]["tools"][0]["description"]
    assert "unasked" not in description and "A call waits for" in description


def test_bad_input_gets_the_protocols_error(serve):
    gateway = serve(one_profile(limits={"pending": 1}), BRIEF)
    bot, ping = gateway.agent(), message("ping")
    body, headers = modern("tools/call", {"name": "shell"})
    for sent, extra, status, code in [
            (b"{", {}, 400, -32700), (b"", {}, 400, -32700), (b"7", {}, 400, -32600),
            (b'{"id": 1, "a": 1, "a": 2}', {}, 400, -32700), ([], {}, 400, -32600),
            ({**ping, "jsonrpc": "1.0"}, {}, 400, -32600), ({**ping, "id": None}, {}, 400, -32600),
            ({**ping, "params": []}, {}, 400, -32600), (message("nothing"), {}, 200, -32601),
            ([ping] * 33, {}, 400, -32600),
            ([ping], {"MCP-Protocol-Version": "2025-06-18"}, 400, -32600),
            (ping, {"MCP-Protocol-Version": "1999-01-01"}, 400, -32022),
            (ping, {"Origin": "https://evil.example"}, 403, -32600),
            (ping, {"Origin": "http://evil.example", "Host": "evil.example"}, 403, -32600),
            (message("tools/call", {"name": "nothing"}), {}, 200, -32602),
            (message("tools/call", {"name": "shell", "arguments": 1}), {}, 200, -32602),
            (message("tools/list"), headers, 400, -32602),
            (body, {**headers, "Mcp-Name": "read_file"}, 400, -32020),
            (*modern("ping", {}), 404, -32601)]:
        assert bot.post("/mcp", sent, extra).expect(status)["error"]["code"] == code, sent
    assert bot.get("/mcp").status == 405
    assert bot.post("/mcp", ping, {"Origin": gateway.url}).expect(200)["result"] == {}
    assert '"command"' in text(call(bot, "shell", {}))
    assert '"reason"' in text(call(bot, "shell", {"command": "ls", "reason": 1}))
    assert bot.get("/v1/actions").json["actions"] == []
    call(bot, "shell", {"command": "one"})
    assert text(call(bot, "shell", {"command": "two"})).startswith("Not run: ")


def test_a_batch_is_answered_in_order(serve):
    bot = serve(one_profile(approval_required=False)).agent()
    replies = bot.post("/mcp", [
        message("tools/call", {"name": "execute_python", "arguments": PRINT}, "a"),
        {"jsonrpc": "2.0", "method": "notifications/initialized"}, 7, message("ping", id="b")]).json
    assert [reply["id"] for reply in replies] == ["a", None, "b"]
    assert "42" in text(replies[0]["result"]) and replies[1]["error"]["code"] == -32600


def test_stdio_survives_bad_lines_and_names_what_is_wrong(serve):
    gateway = serve(one_profile())
    env = {"ASSENT_URL": gateway.url, "ASSENT_TOKEN": gateway.agent().token}

    def replies(*lines, **changed):
        done = assent("mcp", stdin="\n".join(lines), env={**env, **changed})
        return [json.loads(line) for line in done.stdout.splitlines()]

    ping = json.dumps(message("ping"))
    found = replies("{", "", "x" * (8 * 2**20 + 1), '{"id": 2, "a": "\\u0000"}', ping)
    assert {(reply["id"], reply.get("error", {}).get("code")) for reply in found} == {
        (None, -32700), (None, -32600), (2, -32700), (1, None)}
    assert "token is not known" in replies(ping, ASSENT_TOKEN="wrong")[0]["error"]["message"]
    gateway.stop()
    assert "is it running" in replies(ping)[0]["error"]["message"]
