"""A held request by code, as its agent and its approver see it in a terminal, over REST and MCP."""
import csv
import io
import subprocess

import pytest

from harness import BINARY, assent, environment, one_profile
from mcp_wire import call, text
from web import site  # noqa: F401


@pytest.mark.store
def test_each_side_learns_of_a_held_request(serve, site):
    web = site({"/up": "stored"})
    gateway = serve(one_profile(approval_required=False, network=[web.host], rules=[
        {"effect": "ask", "host": web.host, "method": "POST", "approval": {"groups": ["ops"]}}]),
        "mcp_wait: 50ms")
    bot, bo = gateway.agent(), gateway.user(groups=["ops"])
    env = {"ASSENT_URL": gateway.url, "ASSENT_TOKEN": bot.token, "ASSENT_USER_TOKEN": bo.token}
    command = f"curl -s {web.url}/up; printf 'a\\0b' | curl -s --data-binary @- {web.url}/up"
    line = f"POST {web.url}/up (body of 3 bytes, not read)"

    with subprocess.Popen([BINARY, "shell", command], env=environment(env), text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as shell:
        try:
            told = [shell.stderr.readline().strip() for _ in range(3)]
            assert told[:2] == ["A request by its code waits for 1 approval from ops.", line]
            held = bo.fetch({"id": told[2].split("/")[-1]})
            run = held["parent"]
            waited = text(call(bot, "assent_wait", {"id": run}))
            assert f"waits for 1 approval from ops: {line}" in waited and held["url"] in waited

            assert f"{line} [from: curl -s" in assent("queue", "--parent", run, env=env).stdout
            shown = assent("show", held["id"], env=env).stdout
            for words in (command, held["args"]["body_sha256"], "Approving sends exactly this"):
                assert words in shown
            assert assent("show", held["id"], "--body", env=env).stdout == "a\0b"
            approved = assent("approve", held["id"], "--digest", held["digest"], env=env)
            assert "stop" not in approved.stdout
            assert shell.communicate()[0] == "storedstored"
        finally:
            shell.terminate()

    shown = assent("show", run, env=env).stdout
    assert f"GET {web.url}/up  HTTP 200" in shown and f"{held['id']}  HTTP 200   {line}" in shown
    table = bo.get(f"/v1/actions.csv?parent={run}").body.decode("utf-8-sig")
    assert [(row["id"], row["parent"]) for row in csv.DictReader(io.StringIO(table))] == [
        (held["id"], run)]
    bo.get("/v1/actions?parent=latest").expect(422)

    # A submission does not wait for people, and neither does a plan for its step's request.
    plan = bot.submit("assent:plan", {"steps": [
        {"id": "send", "tool": "shell", "args": {"command": f"curl -d x {web.url}/up"}}]})
    step = plan["steps"][0]["action"]
    assert (plan["status"], len(step["held_requests"])) == ("running", 1)
    bot.act("cancel", plan).expect(200, 202)
