"""Drafts in the queue and the log: their workspaces, plans, verifiers, erasure and replay."""

import base64
import contextlib
import json
import pathlib
import types

import pytest

from forgery import forge
from harness import Gateway, assent, eventually, one_profile
from hosts import output
from web import site  # noqa: F401
from workbench import Workbench, assert_ends

ASKS = [{"effect": "ask", "command": "sh"}, {"effect": "ask", "command": "printf"}]


def profile(**keys):
    return {"file_write": "draft", "approval_required": False, "rules": ASKS, **keys}


def send(agent, tool, args, headers=None, **fields):
    return agent.post("/v1/actions", {"tool": tool, "args": args, **fields}, headers)


def folders(gateway):
    return {path.name for path in gateway.folder.glob("drafts/drf_*")}


def draft_of(gateway, action):
    return gateway.records(action)[0]["draft"]


@pytest.fixture(scope="module")
def bench(serve_shared, tmp_path_factory):
    root = tmp_path_factory.mktemp("repos")
    for name in "one", "two", "one/inner":
        (root / name).mkdir()
        (root / name / "name").write_text(name)
    (root / "link").symlink_to("two")
    bench = Workbench(serve_shared, **profile(workspace_roots=[str(root)], limits={"drafts": 50}))
    bench.root = root
    return bench


@pytest.mark.store
def test_a_draft_opens_on_a_folder_directly_in_a_root_and_stays_there(bench):
    def read(**fields):
        return send(bench.agent, "read_file", {"path": "name"}, draft="rooted", **fields)

    for named in ("link", f"{bench.root}/link", f"{bench.root}/one/inner", f"{bench.root}/one/..",
                  str(bench.root), "..", "", "missing", "/etc", str(bench.gateway.folder)):
        assert "workspace_roots" in read(workspace=named).expect(422)["detail"], named
    for fields in {"workspace": "one"}, {"workspace": f"{bench.root}/one/"}, {}:
        assert read(**fields).expect(200)["result"]["content"] == "one"
    assert "is open on" in read(workspace="two").expect(422)["detail"]
    assert "letters" in send(bench.agent, "list_files", {}, draft="../x").expect(422)["detail"]


def test_an_idempotency_key_is_for_one_draft_and_outlasts_it(bench):
    bench.agent.submit("list_files", {}, draft="keyed")
    key = {"Idempotency-Key": "once"}
    first = send(bench.agent, "discard_draft", {}, key, draft="keyed").expect(200)
    assert first["result"] == {"discarded": True}
    assert send(bench.agent, "discard_draft", {}, key, draft="keyed").json["id"] == first["id"]
    send(bench.agent, "discard_draft", {}, key, draft="other").expect(422)
    assert not bench.agent.submit("discard_draft", {}, draft="keyed")["result"]["discarded"]


def test_plans_and_edits_keep_to_their_draft_and_its_files_are_pinned(bench):
    bot, bo = bench.agent, bench.approver
    steps = [{"id": "make", "tool": "write_file", "args": {"path": "job", "content": "echo ran"}},
             {"id": "run", "tool": "shell", "args": {"command": "sh job"}, "after": ["make"]}]
    plan = bench.accept(bot.post("/v1/plans", {"steps": steps, "draft": "planned"}).expect(202))
    assert output(plan["steps"][1]["action"]) == "ran\n"

    held = bot.shell("sh job", draft="planned")
    edited = bo.act("edit", held, digest=held["digest"], args={"command": "cat job"}).expect(200)
    assert output(bot.wait(edited)) == "echo ran"

    held = bot.shell("sh job", draft="planned")
    bot.shell("echo 'echo other' > job", draft="planned")
    assert_ends(bench.accept(held), "stale", "job has changed")
    assert not (bench.folder / "job").exists()


@pytest.mark.store
def test_erasing_an_action_takes_its_draft_only_when_told(bench):
    gateway = bench.gateway
    wrote = bench.agent.shell("echo secret > note", draft="erased")
    draft = draft_of(gateway, wrote)
    refused = gateway.command("audit", "erase", "--action", wrote["id"], expect=1).stderr
    assert "add --drafts" in refused and draft in folders(gateway)
    assert bench.agent.fetch(wrote)["args"] is not None

    said = gateway.command("audit", "erase", "--action", wrote["id"], "--drafts").stdout
    assert "Discarded 1 draft." in said and draft not in folders(gateway)
    missed = bench.agent.submit("read_file", {"path": "note"}, draft="erased")
    assert missed["status"] == "failed" and "an erasure removed" in missed["error"]
    gateway.user("ada", ["admin"]).request("DELETE", "/v1/drafts/erased?agent=bot").expect(200)
    assert "A person discarded" in bench.agent.shell("ls", draft="erased")["result"]["notice"]


def test_an_erasure_with_no_gateway_takes_the_copy_of_the_workspace_too(serve):
    bench = Workbench(serve, {"note": "secret"}, **profile())
    wrote = bench.agent.shell("touch a")
    assert bench.agent.get("/v1/me").json["limits"]["processes"] == 1024
    bench.gateway.stop()
    assert list(bench.gateway.folder.glob("bases/**/note"))
    bench.gateway.command("audit", "erase", "--action", wrote["id"], "--drafts")
    assert not list(bench.gateway.folder.glob("bases/**/note")) and not folders(bench.gateway)


def test_a_first_call_is_held_with_the_drafts_own_folders(bench):
    held = bench.agent.shell("sh /tmp/job", draft="first")
    bench.agent.shell("echo 'echo other' > /tmp/job", draft="first")
    assert_ends(bench.accept(held), "stale", "/tmp/job has changed")


def test_a_submission_repeats_another_by_its_changes_and_not_by_its_summary(bench):
    def submit(content):
        bench.agent.submit("write_file", {"path": "again", "content": content}, draft="again")
        held = bench.agent.submit("submit_draft", {"summary": "As before"}, draft="again")
        found = bench.approver.get(f"/v1/actions/{held['id']}/repeats").expect(200)
        return held["id"], [action["id"] for action in found["actions"]]

    first, _ = submit("one")
    assert submit("two")[1] == [] and submit("one")[1] == [first]


def test_path_rules_bind_each_commit_and_a_denial_can_be_mended(serve):
    bench = Workbench(serve, **profile(rules=[
        {"id": "ci", "effect": "deny", "tool": "write_file", "path": "ci/*.yml"},
        {"id": "tags", "effect": "deny", "tool": "write_file", "path": ".git/refs/tags/**"}]))

    def submitted(script):
        bench.output(script)
        return bench.agent.submit("submit_draft", {"summary": "Work"})

    assert bench.accept(submitted("git init -q; touch a; git add a; git commit -qm A"))["applied"]
    for script, rule in (
            ("mkdir ci; touch ci/a.yml; git add ci; git commit -qm In; git revert --no-edit @",
             "ci"),
            ("git update-index --add --cacheinfo 160000,$(git rev-parse @),ci; git commit -qm S",
             "ci"),
            ("git tag v1", "tags")):
        denied = submitted(f"git reset -q --hard $(git rev-list --max-parents=0 @); {script}")
        assert (denied["status"], denied["decision"]["rules"]) == ("denied", [rule]), script
    mended = submitted("git tag -d v1; touch b; git add b; git commit -qm B")
    assert [commit["message"].strip() for commit in bench.accept(mended)["commits"]] == ["B"]


def test_verifiers_hear_a_call_first_and_a_submission_with_its_changes(serve, site):
    def answer(handler):
        action = json.loads(server.requests[-1].body)["data"]["action"]
        is_bad = "rm" in action["args"].get("command", "") or "bad" in str(action.get("changes"))
        handler.reply(json.dumps({"verdict": "deny" if is_bad else "pass"}))

    server = site({"/": answer})
    config = {"verifiers": {"scanner": {"url": server.url, "secret": {"env": "SECRET"}}}}
    bench = Workbench(serve, config=json.dumps(config), **profile(verifiers=["scanner"]),
                      env={"SECRET": "whsec_" + base64.b64encode(b"s" * 32).decode()})
    bench.output("echo bad > made")
    assert bench.agent.shell("rm made")["status"] == "denied"
    assert bench.agent.submit("submit_draft", {"summary": "First"})["status"] == "denied"
    assert bench.output("cat made; echo good > made") == "bad\n"
    assert bench.accept(bench.agent.submit("submit_draft", {"summary": "Second"}))["applied"]
    asked = json.loads(server.requests[-1].body)["data"]["action"]
    assert "+good" in asked["changes"][0]["diff"] and asked["commits"] == asked["refs"] == []


def test_a_freeze_or_other_settings_end_a_drafts_processes_and_keep_its_files(serve):
    bench = Workbench(serve, **profile())
    gateway, admin = bench.gateway, bench.gateway.user("ada", ["admin"])
    name = f"lasting-{gateway.port}"

    def is_running():
        for path in pathlib.Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if path.read_bytes().startswith(f"{name}\0".encode()):
                    return True
        return False

    def stopped_by(change):
        bench.output(f"echo more >> made; (exec -a {name} sleep 1000) &")
        eventually(is_running)
        change()
        eventually(lambda: not is_running())

    stopped_by(lambda: admin.post("/v1/freeze").expect(200))
    admin.post("/v1/thaw").expect(200)
    stopped_by(lambda: gateway.reload(one_profile(**profile(env={"MODE": "other"}))))
    assert bench.output("cat made") == "more\nmore\n"
    stopped_by(lambda: admin.request("DELETE", "/v1/drafts/main?agent=bot").expect(200))
    eventually(lambda: not folders(gateway))


def test_a_policy_that_moves_on_leaves_a_draft_only_to_be_discarded(serve, tmp_path):
    bench = Workbench(serve, **profile())
    bot, gateway = bench.agent, bench.gateway
    bench.output("echo work > made")
    held = bot.shell("printf x > made")
    gateway.reload(one_profile(file_write=True, approval_required=False))
    bench.approver.approve(held)
    assert bot.wait(held)["status"] == "stale" and bench.tree() == {}
    assert "file_write: draft" in send(bot, "list_files", {}, draft="main").expect(422)["detail"]

    (tmp_path / "other").mkdir()
    gateway.reload(one_profile(**profile(workspace=str(tmp_path / "other"))))
    assert "no longer a workspace" in send(bot, "list_files", {}).expect(422)["detail"]
    assert len(folders(gateway)) == 1
    assert bot.submit("discard_draft", {})["result"]["discarded"]
    eventually(lambda: not folders(gateway))


@pytest.mark.slow
@pytest.mark.store
def test_a_restore_never_passes_an_empty_draft_off_as_the_old_one(serve, tmp_path):
    (tmp_path / "project").mkdir()
    bench = Workbench(serve, **profile(workspace=str(tmp_path / "project")))
    admin = bench.gateway.user("ada", ["admin"])
    bench.output("echo work > made")
    assert "the drafts, in" in bench.gateway.command("backup", tmp_path / "saved").stdout
    (tmp_path / "restored").mkdir(0o700)
    (tmp_path / "restored/assent.yaml").write_text("{}")
    assent("restore", tmp_path / "saved", "--dir", tmp_path / "restored")
    forgotten = tmp_path / "restored/drafts" / f"drf_{'0' * 32}"
    (forgotten / "work").mkdir(parents=True)

    restored = Gateway(tmp_path / "restored", database="sqlite").start()
    try:
        bot = bench.agent
        bot.gateway = admin.gateway = restored
        admin.post("/v1/thaw").expect(200)
        assert_ends(bot.shell("cat made"), "failed", "out of reach")
        assert bot.submit("discard_draft", {})["result"]["discarded"]
        assert output(bot.shell("ls")) == ""
    finally:
        restored.stop()
    restored.verify()
    assert (forgotten / "work").exists() and restored.log.count(forgotten.name) == 1


@pytest.fixture(scope="module")
def scene(serve_shared):
    policy = {**one_profile(**profile(limits={"drafts": 2})),
              "agents": {"bot": {"profile": "main", "owner": "cy"}, "rival": "main"}}
    gateway = serve_shared(policy)
    bot, rival, bo, cy = gateway.agent(), gateway.agent("rival"), gateway.user(), gateway.user("cy")
    scene = types.SimpleNamespace(gateway=gateway, first=bot.shell("sh a"))
    scene.second, scene.rivals = bot.shell("sh b", draft="second"), rival.shell("sh c")
    cy.post(f"/v1/drafts/{scene.first['draft_id']}/stop").expect(200)
    cy.request("DELETE", "/v1/drafts/main?agent=bot").expect(200)
    scene.third = bot.shell("sh d", draft="third")
    bot.shell("touch e", draft="third", on_behalf_of="bo")
    scene.submission = bot.submit("submit_draft", {"summary": "For bo"}, draft="third")
    scene.refusal = bo.approve(scene.submission)
    scene.export = gateway.export()
    return scene


@pytest.mark.store
def test_who_asked_for_work_in_a_draft_cannot_approve_it(scene):
    assert "some of the work in this draft" in scene.refusal.expect(403)["detail"]


def a_submission_open_to_who_asked_for_its_work(log, scene):
    del log.find("action.staged")[0]["barred"]
    return "had a part in its draft"


def a_call_in_a_draft_never_opened(log, scene):
    log.drop(log.find("draft.opened", name="second")[0])
    return "its draft was not open"


def a_call_in_a_discarded_draft(log, scene):
    log.chain(scene.third)[0]["draft"] = log.chain(scene.first)[0]["draft"]
    return "its draft was not open"


def a_call_in_another_agents_draft(log, scene):
    opened = log.find("draft.opened", name="second")[0]
    opened["agent"] = opened["actor"] = log.chain(scene.rivals)[0]["agent"]
    return "another agent's"


def a_call_that_hides_its_draft(log, scene):
    del log.chain(scene.second)[0]["draft"]
    return "name different drafts"


def a_call_on_another_workspace(log, scene):
    log.rewrite(log.find("draft.opened", name="second")[0], "workspace", lambda _: "/elsewhere")
    return "on another workspace"


def a_discard_by_a_mere_approver(log, scene):
    log.find("draft.ended")[0]["actor"] = log.find("user.set")[0]["subject"]
    return "discarded a draft"


def a_stop_by_a_mere_approver(log, scene):
    log.find("draft.stopped")[0]["actor"] = log.find("user.set")[0]["subject"]
    return "stopped a draft"


def a_draft_past_the_limit(log, scene):
    log.drop(log.find("draft.ended")[0])
    return "more drafts than"


@pytest.mark.parametrize("forger", [
    a_call_in_a_draft_never_opened, a_call_in_a_discarded_draft, a_call_in_another_agents_draft,
    a_call_that_hides_its_draft, a_call_on_another_workspace, a_discard_by_a_mere_approver,
    a_stop_by_a_mere_approver, a_draft_past_the_limit, a_submission_open_to_who_asked_for_its_work])
def test_the_verifier_names(scene, tmp_path, forger):
    log = forge(scene.gateway, tmp_path / "forged", scene.export)
    words = forger(log, scene)
    verdict = log.verdict()
    assert (verdict["ok"], verdict.get("intact")) == (False, True), verdict
    assert words in verdict["findings"][0], verdict
