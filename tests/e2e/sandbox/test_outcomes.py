"""What agents and people are told of a failed run, of dropped changes and of an HTTP error."""

import csv
import io
import itertools
import json

import pytest

from harness import PATIENCE, assent, eventually
from web import Site

PROFILES = {
    "review": {"file_write": "review"},
    "globs": {"file_write": ["f*"]},
    "hide": {"file_write": True, "hide": [".env"]},
    "keep": {"file_write": True, "file_delete": False},
    "rules": {"file_write": True,
              "rules": [{"id": "ci", "effect": "deny", "tool": "write_file", "path": "ci/**"}]},
    "brief": {"file_write": "review", "hide": [".env"], "limits": {"timeout": "500ms"}},
    "direct": {"file_write": True, "limits": {"timeout": "500ms"}},
}
numbers = itertools.count()


class Scene:
    def __init__(self, serve, api):
        profiles = {**PROFILES, "web": {"network": [api.host]},
                    "online": {"network": [api.host], "file_write": "review"}}
        self.gateway = serve(json.dumps({"version": 1, "profiles": {
            name: {"approval_required": False, **keys} for name, keys in profiles.items()}}))
        self.api, self.bo = api, self.gateway.user()

    def agent(self, profile):
        """A new agent, and the names in its workspace."""
        bot = self.gateway.agent(f"bot{next(numbers)}", profile)
        folder = self.gateway.workspace(bot.name)
        return bot, lambda: sorted(path.name for path in folder.iterdir())

    def as_bo(self, *arguments, **options):
        env = {"ASSENT_URL": self.gateway.url, "ASSENT_USER_TOKEN": self.bo.token}
        return assent(*arguments, env=env, **options).stdout


@pytest.fixture(scope="module")
def scene(serve_shared):
    api = Site({"/": "fine", "/down": lambda handler: handler.reply("sorry", 500)})
    yield Scene(serve_shared, api)
    api.close()


def call(bot, name, **arguments):
    """Whether an MCP call is an error, and its text."""
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call",
            "params": {"name": name, "arguments": arguments}}
    result = bot.post("/mcp", body, {"Accept": "application/json"}).expect(200)["result"]
    return result["isError"], result["content"][0]["text"]


def run_plan(bot, *steps):
    return bot.post(f"/v1/plans?wait={PATIENCE - 10}", {"steps": steps}).expect(200)


def step(id, tool, after=(), **args):
    return {"id": id, "tool": tool, "args": args, "after": after}


@pytest.mark.parametrize("profile, ending, code", [
    ("globs", "false", 1), ("hide", "kill -SEGV $$", 139), ("rules", "exit 7", 7),
    ("keep", "python3 -c 'raise MemoryError'", 1)])
def test_a_failing_command_keeps_its_writes(scene, profile, ending, code):
    bot, names = scene.agent(profile)
    done = assent("shell", f"echo 1 > f; echo said; {ending}", expect=code,
                  env={"ASSENT_URL": scene.gateway.url, "ASSENT_TOKEN": bot.token})
    assert names() == ["f"] and done.stdout == "said\n"
    assert (f"failed: It ran and failed with exit code {code}, and its changes to 1 path (f) were "
            "applied all the same.") in done.stderr


def test_approvers_see_that_the_command_failed_before_they_approve(scene):
    bot, names = scene.agent("review")
    action = bot.python("open('f', 'w').write('1'); print('said'); 1 / 0")
    assert (action["status"], action["result"]["exit_code"], names()) == ("pending", 1, [])
    assert " of a failed run]" in scene.as_bo("queue", "--agent", bot.name)
    shown = scene.as_bo("approve", action["id"], stdin="y\n")
    assert "Run failed    with exit code 1" in shown
    assert "may be unfinished.\nApprove this?" in shown

    is_error, text = call(bot, "assent_wait", id=action["id"])
    assert is_error and text.startswith("Failed. It ran and failed with exit code 1")
    assert "ZeroDivisionError" in text and "\nApplied: f (added)" in text
    assert bot.fetch(action)["applied"] is True and names() == ["f"]


def test_a_merge_that_conflicts_leaves_its_markers(scene):
    bot, _ = scene.agent("hide")
    git = "git -c user.name=a -c user.email=a@example.org"
    made = bot.shell(f"""git init -q -b main --template= && echo 0 > f && git add f &&
        {git} commit -qm 0 && git branch side && echo 1 > f && {git} commit -qam 1 &&
        git checkout -q side && echo 2 > f && {git} commit -qam 2""")
    assert made["status"] == "succeeded", made
    merged = bot.shell(f"{git} merge main")
    assert (merged["status"], merged["applied"]) == ("failed", True)
    assert bot.shell("git status --short; head -1 f")["result"]["stdout"] == "UU f\n<<<<<<< HEAD\n"


def test_a_failing_step_keeps_its_writes_and_cancels_what_depends_on_it(scene):
    bot, names = scene.agent("globs")
    plan = run_plan(bot, step("a", "shell", command="touch f; false"),
                    step("b", "shell", ["a"], command="touch f2"))
    assert [each["action"]["status"] for each in plan["steps"]] == ["failed", "cancelled"]
    assert plan["status"] == "failed" and names() == ["f"]


@pytest.mark.store
def test_a_limit_names_what_it_drops_and_nothing_hidden(scene):
    bot, names = scene.agent("brief")
    action = bot.shell("touch a .env $'b\\nc' /tmp/artifacts/log; sleep 100")
    assert (action["status"], action["applied"], names()) == ("failed", False, [])
    assert action["error"] == (
        "It ran, but its changes to at least 3 paths (a, b<U+000A>c and more) were dropped. "
        "Nothing was applied. Reason: It was stopped at its timeout limit.")


@pytest.mark.sqlite
def test_artifacts_that_cannot_be_stored_are_listed_as_skipped(scene):
    bot, _ = scene.agent("review")
    folder = scene.gateway.folder / "artifacts"
    aside = folder.rename(folder.with_name("aside"))
    done = assent("shell", "touch /tmp/artifacts/log",
                  env={"ASSENT_URL": scene.gateway.url, "ASSENT_TOKEN": bot.token})
    aside.rename(folder)
    result = bot.fetch(bot.get("/v1/actions").json["actions"][0])["result"]
    assert result["artifacts"] == [] and result["artifacts_skipped"][0]["name"] == "log"
    assert "log was not kept" in done.stderr


def test_a_cancel_names_what_it_drops(scene):
    bot, names = scene.agent("online")
    command = f"touch a; curl -s {scene.api.url}/?wrote; sleep 100"
    action = bot.post("/v1/actions?wait=0", {"tool": "shell", "args": {"command": command}}).json
    eventually(lambda: any(sent.path == "/?wrote" for sent in scene.api.requests))
    bot.act("cancel", action).expect(200, 202)
    assert names() == [] and bot.wait(action)["error"] == (
        "It ran, but its changes to 1 path (a) were dropped. Nothing was applied. "
        "Reason: Its agent cancelled it.")


@pytest.mark.parametrize("profile, command", [("brief", "touch a; rm a"), ("direct", "touch a")])
def test_no_drop_is_claimed_where_there_was_none(scene, profile, command):
    action = scene.agent(profile)[0].shell(f"{command}; sleep 100")
    assert action["result"]["limit"] == "timeout" and not {"error", "applied"} & set(action)


def test_a_set_that_cannot_be_kept_says_that_the_code_ran(scene):
    is_error, text = call(scene.agent("review")[0], "shell", command="mkfifo a; touch b; echo said")
    assert is_error and "said" in text and "not run" not in text
    assert text.startswith("Denied. It ran, but its changes to at least 2 paths (b and more) were "
                           "dropped. Nothing was applied. Reason: a is a FIFO")


def test_a_client_that_follows_an_edit_hears_what_it_dropped(scene):
    bot, names = scene.agent("review")
    action = bot.shell("touch f")
    scene.bo.act("edit", action, digest=action["digest"], args={"command": "true"}).expect(200, 202)
    assert "Before the edit: It ran, but its changes to 1 path (f) were dropped." in call(
        bot, "assent_wait", id=action["id"])[1]


def test_the_http_status_leads(scene, tmp_path):
    bot, _ = scene.agent("web")
    assert not call(bot, "http_request", url=scene.api.url)[0]
    is_error, text = call(bot, "http_request", url=scene.api.url + "/down")
    assert is_error and text.startswith("HTTP status: 500\n")

    action = bot.get("/v1/actions").json["actions"][0]
    assert (action["status"], action["http_status"]) == ("succeeded", 500) and "error" not in action
    assert call(bot, "assent_wait", id=action["id"]) == (is_error, text)
    assert "Status        HTTP 500" in scene.as_bo("show", action["id"])
    assert "HTTP 500" in scene.as_bo("queue", "--status", "all", "--agent", bot.name)
    table = scene.bo.get(f"/v1/actions.csv?agent={bot.name}").body.decode("utf-8-sig")
    assert [row["http_status"] for row in csv.DictReader(io.StringIO(table))] == ["500", "200"]

    assent("audit", "report", scene.gateway.export(), tmp_path / "report.html",
           "--key", scene.gateway.key(), "--from", action["created_at"])
    report = (tmp_path / "report.html").read_text()
    assert "HTTP error</td><td>1<" in report and "succeeded" not in report


def test_a_plan_goes_on_from_an_http_error_only_where_it_looks_at_the_status(scene):
    bot, _ = scene.agent("web")
    get = step("get", "http_request", url=scene.api.url + "/down")
    checks = step("checks", "http_request",
                  url={"$concat": [scene.api.url + "/?got=", {"$ref": "get.status"}]})
    plan = run_plan(bot, get, checks, step("follows", "shell", ["get"], command="true"),
                    step("uses", "shell", command={"$ref": "get.body"}))
    actions = [each["action"] for each in plan["steps"]]
    assert actions[1]["result"]["url"].endswith("got=500") and plan["status"] == "failed"
    for action in actions[2:]:
        assert action["result"] is None and 'step "get" got HTTP 500' in action["error"]

    is_error, text = call(bot, "assent_plan", steps=[get, checks])
    assert is_error and text.startswith("Every step ran, but one got HTTP status 500.")
    assert "Step get: HTTP 500\n" in text and "sorry" in text
