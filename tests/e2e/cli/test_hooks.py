"""`assent hook`, fed events in the shapes that Claude Code and Codex document."""

import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from harness import (BINARY, PATIENCE, SANITIZER_REPORT, assent, environment, eventually,
                     one_profile)

HARNESSES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}
PROFILE = {"caller_tools": ["*"], "file_write": True, "hide": [".env"], "rules": [
    {"effect": "allow", "tool": ["read_file", "list_files"], "path": "**"},
    {"effect": "allow", "tool": "WebSearch"},
    {"effect": "allow", "command": "ls *"},
    {"effect": "allow", "tool": "write_file", "path": "src/**"},
    {"effect": "deny", "tool": "write_file", "path": ".github/**", "reason": "Leave CI alone."},
    {"effect": "deny", "command": "git push", "reason": "Open a pull request."}]}


class Session:
    """One conversation of a harness, in a scratch project."""

    def __init__(self, bot, project):
        self.bot, self.project = bot, project
        self.env = {"ASSENT_URL": bot.gateway.url, "ASSENT_TOKEN": bot.token,
                    "CLAUDE_PROJECT_DIR": str(project), "HOME": str(project.parent / "home")}

    def event(self, tool, arguments, cwd=""):
        return json.dumps({
            "session_id": str(self.project), "transcript_path": None,
            "cwd": str(self.project / cwd), "permission_mode": "default",
            "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments,
            "tool_use_id": os.urandom(8).hex()})

    def hook(self, tool, arguments, expect, harness="claude-code", cwd=""):
        done = assent("hook", harness, "--wait=0", stdin=self.event(tool, arguments, cwd),
                      env=self.env, expect=expect)
        assert expect == 0 or (done.stdout == "" and done.stderr.startswith("Assent blocked"))
        return done

    def patch(self, *lines, expect):
        text = "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])
        return self.hook("apply_patch", {"command": text}, expect, "codex")

    def start(self, tool, arguments, harness="claude-code"):
        path = self.project.parent / "event.json"
        path.write_text(self.event(tool, arguments))
        with open(path) as event:
            return subprocess.Popen([BINARY, "hook", harness, "--wait=100"], stdin=event, text=True,
                                    stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                    env=environment(self.env))

    def actions(self):
        """Oldest first."""
        listed = self.bot.get("/v1/actions?limit=500").expect(200)["actions"]
        return sorted((action for action in listed if action["conversation"] == str(self.project)),
                      key=lambda action: action["timeline"][0]["record"])


def finish(process, expect):
    errors = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == expect and not SANITIZER_REPORT.search(errors), errors
    return errors


@pytest.fixture(scope="module")
def gateway(serve_shared):
    gateway = serve_shared(one_profile(**PROFILE))
    gateway.bot, gateway.bo = gateway.agent(), gateway.user()
    yield gateway
    assert gateway.verify()["ok"]


@pytest.fixture
def project(tmp_path):
    project = tmp_path.resolve() / "project"
    for folder in "src", ".git", ".github/workflows":
        (project / folder).mkdir(parents=True)
    return project


@pytest.fixture
def session(gateway, project):
    return Session(gateway.bot, project)


def test_each_harness_is_permitted_in_its_own_way(session):
    answer = json.loads(session.hook("Bash", {"command": "ls"}, 0).stdout)["hookSpecificOutput"]
    assert (answer["hookEventName"], answer["permissionDecision"]) == ("PreToolUse", "allow")
    assert session.hook("Bash", {"command": "ls"}, 0, "codex", "src").stdout == ""
    assert [(action["args"]["cwd"], action["enforcement"], action["claimed"])
            for action in session.actions()] == [(".", "caller", True), ("src", "caller", True)]
    for harness in HARNESSES:
        denied = session.hook("Bash", {"command": "ls && git push"}, 2, harness)
        assert "Open a pull request." in denied.stderr


EDIT = {"old_string": "a", "new_string": "b"}


@pytest.mark.parametrize("name, given, tool, args", [
    ("Read", {"file_path": "ROOT/a.c", "limit": 5}, "read_file", {"path": "a.c", "limit": 5}),
    ("Write", {"file_path": "ROOT/src/new/a", "content": "é\n", "path": "decoy"}, "write_file",
     {"path": "src/new/a", "content": "é\n"}),
    ("Edit", {"file_path": "a", **EDIT}, "write_file", {"path": "src/a", **EDIT}),
    ("MultiEdit", {"file_path": "a", "edits": [EDIT]}, "write_file",
     {"path": "src/a", "edits": [EDIT]}),
    ("NotebookEdit", {"notebook_path": "ROOT/src/n.ipynb", "new_source": "1"}, "write_file",
     {"path": "src/n.ipynb", "new_source": "1"}),
    ("Grep", {"pattern": "x"}, "read_file", {"path": "src", "pattern": "x"}),
    ("Glob", {"pattern": "**/*.c", "path": "ROOT"}, "list_files",
     {"path": ".", "pattern": "**/*.c"}),
    ("Glob", {"pattern": "../doc/*"}, "list_files", {"path": "doc", "pattern": "../doc/*"}),
    ("view_image", {"path": "../a.png"}, "read_file", {"path": "a.png"}),
    ("WebSearch", {"query": "x"}, "WebSearch", {"query": "x"}),
])
def test_tools_are_mapped(session, name, given, tool, args):
    given = json.loads(json.dumps(given).replace("ROOT", str(session.project)))
    session.hook(name, given, 0, cwd="src")
    assert [(action["tool"], action["args"]) for action in session.actions()] == [(tool, args)]


def test_links_are_resolved(session, project):
    (project / "src/ci").symlink_to("../.github/workflows")
    (project / "src/dangling").symlink_to(project / ".github/new.yml")
    (project / "src/out").symlink_to(project.parent)
    (project / "src/loop").symlink_to("loop")
    (project / "src/env").symlink_to("../.env")
    for path, cause in [("src/ci/a.yml", "Leave CI alone"), ("src/dangling", "Leave CI alone"),
                        ("src/ci/../a", "could be"), ("src/loop", "too many links"),
                        ("src/env", "hidden"), ("~/a", "starts with ~"), (".env\u00a0", "space"),
                        ("/workspace/src/a", "outside the project"), ("src/out/a", "waiting")]:
        assert cause in session.hook("Write", {"file_path": path, "content": ""}, 2).stderr, path
    assert session.actions()[-1]["args"]["path"] == str(project.parent / "a")
    session.patch("*** Delete File: src/ci", expect=0)

    (project.parent / "alias").symlink_to(project)
    session.env["CLAUDE_PROJECT_DIR"] = str(project.parent / "alias")
    session.hook("Write", {"file_path": str(project / "src/a"), "content": ""}, 0)


def test_a_patch_is_decided_file_by_file(session):
    session.patch("*** Add File: src/a", "+one", "+*** Delete File: b", "*** Update File: src/b",
                  "@@ f", " x", "-y", "+z", "*** End of File", "*** Delete File: src/c",
                  "*** Update File: src/d", "*** Move to: src/e", "@@", "+w", expect=0)
    assert [action["args"] for action in session.actions()] == [
        {"path": "src/a", "content": "one\n*** Delete File: b\n"},
        {"path": "src/b", "diff": "@@ f\n x\n-y\n+z\n*** End of File\n"},
        {"path": "src/c", "delete": True},
        {"path": "src/d", "delete": True, "moved_to": "src/e"},
        {"path": "src/e", "moved_from": "src/d", "diff": "@@\n+w\n"}]


def test_one_refusal_blocks_a_patch_and_withdraws_the_rest(session, gateway):
    done = session.patch("*** Add File: README", "+x", "*** Update File: src/a",
                         "*** Move to: .github/a", expect=2)
    assert "Leave CI alone" in done.stderr
    assert session.actions()[0]["status"] == "cancelled"

    patch = "*** Begin Patch\n*** Delete File: a\n*** Delete File: b\n*** End Patch"
    process = session.start("apply_patch", {"command": patch}, "codex")
    first, second = eventually(lambda: len(found := session.actions()) == 5 and found[3:])
    gateway.bo.act("reject", second, comment="Keep b").expect(200)
    assert "Keep b" in finish(process, 2)
    assert session.bot.fetch(first)["status"] == "cancelled"


def test_a_patch_claims_nothing_until_all_of_it_is_approved(session, gateway):
    lines = "*** Delete File: a", "*** Delete File: b"
    session.patch(*lines, expect=2)
    for action, code in zip(session.actions(), (2, 0)):
        gateway.bo.approve(action).expect(200)
        session.patch(*lines, expect=code)
    assert [action["claimed"] for action in session.actions()] == [True, True]


@pytest.mark.parametrize("lines, cause", [
    ([], "one or more files"), (["*** Chmod File: src/a"], "out of place"),
    (["*** Update File: src/a", "@@", " *** Delete File: .github/a"], "out of place"),
    (["*** Delete File: src/a"] * 2, "twice"), (["*** Add File: ", "+x"], "empty"),
    ([f"*** Delete File: src/{number}" for number in range(201)], "at most 200"),
])
def test_a_doubtful_patch_is_blocked(session, lines, cause):
    assert cause in session.patch(*lines, expect=2).stderr
    assert session.actions() == []


@pytest.mark.parametrize("change, cause", [({"file_delete": False}, "file_delete"),
                                           ({"caller_tools": []}, "denied")])
def test_the_profile_bounds_the_hook(serve, project, change, cause):
    session = Session(serve(one_profile(**{**PROFILE, **change})).agent(), project)
    line = "*** Delete File: src/a" if "file_delete" in change else "*** Add File: src/a\n+x"
    assert cause in session.patch(line, expect=2).stderr
    assert session.actions()[0]["status"] == "denied"


def test_a_profile_without_caller_tools_is_named_as_the_cause(serve, project):
    session = Session(serve(one_profile(file_write=True)).agent(), project)
    assert "caller_tools" in session.patch("*** Delete File: src/a", expect=2).stderr


def test_a_retry_rejoins_and_an_approval_serves_once(session, gateway):
    first = session.hook("Bash", {"command": "make", "description": "Build it"}, 2)
    session.hook("Bash", {"command": "make", "description": "Again", "timeout": 5}, 2)
    [action] = session.actions()
    assert action["url"] in first.stderr and action["reason"] == "Build it"
    gateway.bo.approve(action).expect(200)
    session.hook("Bash", {"command": "make"}, 0)
    session.hook("Bash", {"command": "make"}, 2)
    assert [action["status"] for action in session.actions()] == ["authorized", "pending"]


def test_notes_reach_the_model_whole(session, gateway):
    write = {"file_path": str(session.project / "README"), "content": "Hello\n"}
    session.hook("Write", write, 2)
    notes = [{"path": "README", "line": 1, "text": "Be brief. " * 300 + "Thanks."}]
    gateway.bo.act("reject", session.actions()[0], notes=notes).expect(200)
    assert f"- README:1\n  {notes[0]['text']}\n" in session.hook("Write", write, 2).stderr


def test_a_rejection_between_two_tries_reaches_the_model_once(session, gateway):
    session.hook("Bash", {"command": "make deploy", "description": "Ship it"}, 2)
    [action] = session.actions()
    gateway.bo.act("reject", action, comment="Not on a Friday.").expect(200)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cut_off = Session(session.bot, session.project)
        cut_off.env["ASSENT_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        cut_off.hook("Bash", {"command": "make deploy"}, 2)
    assert "Not on a Friday." in session.hook("Bash", {"command": "make deploy"}, 2).stderr
    assert [action["status"] for action in session.actions()] == ["rejected"]
    assert "still waiting" in session.hook("Bash", {"command": "make deploy"}, 2).stderr


def test_the_hook_waits_through_a_restart(serve, project):
    gateway = serve(one_profile(**PROFILE))
    session, bo = Session(gateway.agent(), project), gateway.user()
    process = session.start("Bash", {"command": "make"})
    [action] = eventually(session.actions)
    gateway.stop()
    gateway.start()
    bo.approve(action).expect(200)
    finish(process, 0)


def test_an_edited_call_is_blocked_and_can_be_made_as_edited(session, gateway):
    cy = gateway.user("cy")
    process = session.start("Bash", {"command": "make all"})
    [action] = eventually(session.actions)
    edited = gateway.bo.act("edit", action, digest=action["digest"],
                            args={**action["args"], "command": "make docs"}).expect(200)
    assert '"make docs"' in finish(process, 2)
    cy.approve(edited).expect(200)
    session.hook("Bash", {"command": "make all"}, 2)
    session.hook("Bash", {"command": "make docs"}, 0)
    assert session.bot.fetch(edited)["claimed"]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1", "SIGABRT"])
def test_a_signal_blocks(session, name):
    process = session.start("Bash", {"command": "make"})
    eventually(session.actions)
    process.send_signal(getattr(signal, name))
    assert "interrupted" in finish(process, 2)


def test_bad_input_blocks(session):
    good = json.loads(session.event("Bash", {"command": "ls"}))
    for event, cause in [
            ("", "input"), ("{", "input"), ("[]", "PreToolUse"), (" " * (9 << 20), "input"),
            ({"hook_event_name": "PostToolUse"}, "PreToolUse"), ({"tool_name": 1}, "tool_name"),
            ({"tool_name": "a b"}, "tool's name"), ({"tool_input": {}}, "command"),
            ({"tool_input": {"command": "ls\0"}}, "NUL"), ({"cwd": "here"}, "cwd"),
            ({"tool_name": "Glob", "tool_input": {"pattern": "*/../../*"}}, "leave its folder")]:
        text = event if isinstance(event, str) else json.dumps({**good, **event})
        assert cause in assent("hook", "codex", stdin=text, env=session.env, expect=2).stderr
    for token, cause in ("", "ASSENT_TOKEN"), ("wrong", "401"):
        session.env["ASSENT_TOKEN"] = token
        assert cause in session.hook("Bash", {"command": "ls"}, 2).stderr
    for arguments in ["cursor"], ["codex", "--wait=soon"], ["codex", "--no-such-option"]:
        assent("hook", *arguments, env=session.env, expect=2)


def test_a_gateway_that_is_down_or_silent_blocks(session):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        session.env["ASSENT_URL"] = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert "cannot reach" in session.hook("Bash", {"command": "ls"}, 2).stderr
        server.listen()
        assert "in time" in session.hook("Bash", {"command": "ls"}, 2).stderr


@pytest.mark.parametrize("harness", HARNESSES)
def test_the_installed_command_decides_and_blocks_without_its_program(session, project, harness):
    program = project.parent / "it's $here" / "assent"
    program.parent.mkdir()
    shutil.copy(BINARY, program)
    assent("hook", harness, "--install", binary=program, cwd=project, env=session.env)
    text = (project / HARNESSES[harness]).read_text()
    [group] = json.loads(text)["hooks"]["PreToolUse"]
    [hook] = group["hooks"]
    assert session.bot.token not in text and hook["timeout"] == 600
    assert hook.get("onFailure") == ("block" if harness == "claude-code" else None)

    def run(command):
        return subprocess.run(["sh", "-c", hook["command"]], env=environment(session.env),
                              input=session.event("Bash", {"command": command}), text=True,
                              capture_output=True, timeout=PATIENCE).returncode
    assert (run("ls"), run("git push")) == (0, 2)
    program.unlink()
    assert run("ls") == 2


def test_installing_loses_nothing_and_can_be_repeated(project):
    theirs = {"type": "command", "command": "lint"}
    settings = {"ratio": 0.1, "big": 2 ** 60, "name": "é", "hooks": {
        "Stop": [{"hooks": [theirs]}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [theirs]}, {"hooks": []}]}}
    real = project / "shared.json"
    real.write_text(json.dumps(settings).replace(
        '"Bash", "hooks": [', '"Bash", "hooks": [{"command": "assent hook codex"}, '))
    real.chmod(0o600)
    (project / "link.json").symlink_to(real)
    texts = []
    for wait in 30, 30, 90:
        assent("hook", "codex", "--install", "--project", project, "--settings", "link.json",
               "--wait", wait)
        texts.append(real.read_text())
        installed = json.loads(texts[-1])
        assert installed["hooks"]["PreToolUse"].pop()["hooks"][0]["timeout"] == wait + 60
        assert installed == settings
    assert texts[0] == texts[1] and '"ratio": 0.1,' in texts[0]
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("text", ["{", "[]", '{"a": 1, "a": 2}', '{"hooks": []}',
                                  '{"hooks": {"PreToolUse": {}}}'])
def test_settings_that_make_no_sense_are_left_alone(project, text):
    path = project / "settings.json"
    path.write_text(text)
    done = assent("hook", "claude-code", "--install", "--settings", path, expect=1)
    assert "is unchanged" in done.stderr and path.read_text() == text
