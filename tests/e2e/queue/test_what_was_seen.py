"""A vote on a plan, or a grant, covers only the files that its voters took on trust."""

import itertools
import json
import re

import pytest

from forgery import forge
from harness import assent, eventually
from plans import actions, finish, plan, shell, statuses, step
from workbench import Workbench

NUMBERS = itertools.count()
UNASKED = [{"effect": "allow", "command": ["touch *", "test *", "sleep *", "echo *", "tee *"]}]


@pytest.fixture(scope="module")
def shared(serve_shared):
    bench = Workbench(serve_shared, file_write=True, approval_required=True, rules=UNASKED)
    main = bench.policy["profiles"]["main"]
    bench.policy["profiles"].update(
        staged={**main, "file_write": ["**"]}, review={**main, "file_write": "review"},
        full={**main, "limits": {"pending": 1}})
    bench.gateway.reload(bench.policy)
    return bench


@pytest.fixture
def fresh(shared):
    """Gives the bench a new agent, whose workspace has job.sh."""
    def make(profile="main"):
        name = f"bot{next(NUMBERS)}"
        shared.agent = shared.gateway.agent(name, profile)
        shared.folder = shared.gateway.workspace(name)
        shared.put({"job.sh": "echo old\n"})
        return shared
    return make


def approved(bench, *steps):
    held = plan(bench.agent, *steps)
    bench.approver.approve(held).expect(200)
    return held


def held_step(bench, planned, name):
    """Waits for it, past an earlier try."""
    def settled():
        now = bench.approver.fetch(planned)
        return (statuses(now)[name] == "pending" or now["status"] not in ("approved", "running")
                ) and now
    held = actions(eventually(settled))[name]
    assert held["status"] == "pending", held
    return held


def wait_for(name):
    return f"touch waiting; until test -e {name}; do sleep 0.01; done"


def meanwhile(bench, files):
    eventually((bench.folder / "waiting").exists)
    bench.put(files)
    bench.put({"go": ""})


@pytest.mark.parametrize("profile", ["main", "staged"])
def test_a_plan_that_edits_a_script_and_runs_it_needs_one_vote(fresh, profile):
    bench = fresh(profile)
    done = finish(bench.agent, approved(
        bench, shell("edit", "sed -i s/old/new/ job.sh; echo 'sh sub/b.sh' >> job.sh"),
        step("save", "write_file", ["edit"], path="sub/b.sh", content="echo saved"),
        shell("run", "sh job.sh sub/b.sh", "save")))
    assert actions(done)["run"]["result"]["stdout"] == "new\nsaved\n"


def test_a_plan_that_nobody_voted_on_has_its_writes_left_unwatched(fresh):
    bench = fresh()
    [edit] = actions(finish(bench.agent, plan(bench.agent, shell("edit", "touch new")))).values()
    assert bench.tree()["new"] == ""
    assert not any("wrote" in record["payloads"] for record in bench.gateway.records(edit)
                   if "payloads" in record)


@pytest.mark.parametrize("first", ["true", "cat job.sh", "echo echo own > job.sh"])
def test_a_script_that_somebody_else_changes_is_asked_about_again(fresh, first):
    bench = fresh()
    held = approved(bench, shell("wait", f"{first}; {wait_for('go')}"),
                    shell("true", "true", "wait"), shell("run", "sh job.sh", "true"))
    meanwhile(bench, {"job.sh": "echo theirs"})
    asked = held_step(bench, held, "run")
    assert "job.sh has changed" in asked["decision"]["reason"]
    assert bench.accept(asked)["result"]["stdout"] == "theirs\n"


def test_so_is_a_step_that_was_waiting_for_its_turn_and_erasure_reaches_both_tries(fresh):
    bench = fresh()
    bench.agent.post("/v1/actions?wait=0", {"tool": "shell", "args": {
        "command": f"{wait_for('go')}; echo echo theirs | tee job.sh note"}}).expect(202)
    held = approved(bench, shell("run", "sh job.sh marker_1"),
                    step("save", "write_file", path="note", content="marker_1"))
    eventually(lambda: set(statuses(bench.agent.fetch(held)).values()) == {"approved"})
    meanwhile(bench, {})
    run, save = (held_step(bench, held, name) for name in ("run", "save"))
    assert bench.agent.fetch({"id": run["repeats"]})["status"] == "stale"
    assert bench.tree()["note"] == "echo theirs\n"
    assert "-echo theirs" in save["changes"][0]["diff"]
    bench.agent.act("cancel", held).expect(200)
    finish(bench.agent, held)
    assert bench.gateway.verify()["disagreed"] == 0
    bench.gateway.command("audit", "erase", "--action", held["id"])
    assert not bench.gateway.tables_holding("marker_1")


def test_a_plan_shows_the_diffs_of_its_writes_to_people(fresh):
    bench = fresh("review")
    held = plan(bench.agent, step("one", "write_file", path="job.sh", content="echo one\n"),
                step("two", "write_file", ["one"], path="job.sh", content="echo two\n"))
    [(name, [change])] = bench.approver.fetch(held)["previews"].items()
    assert name == "one" and "-echo old\n+echo one\n" in change["diff"]
    shown = assent("show", held["id"], env={"ASSENT_URL": bench.gateway.url,
                                            "ASSENT_USER_TOKEN": bench.approver.token}).stdout
    assert "| -echo old" in shown and "does not cover this step" in shown

    bench.approver.approve(held).expect(200)
    second = held_step(bench, held, "two")
    assert "-echo one\n+echo two\n" in second["changes"][0]["diff"]
    first = actions(bench.approver.fetch(held))["one"]
    assert first["covered"] and first["changes"] == [change]
    for action in held, first:
        for route in "", "/receipt":
            told = json.dumps(bench.agent.get(f"/v1/actions/{action['id']}{route}").expect(200))
            assert "echo old" not in told and change["old_hash"] not in told


def test_a_plan_may_write_what_a_file_holds_already(fresh):
    bench = fresh("review")
    held = plan(bench.agent, step("same", "write_file", path="job.sh", content="echo old\n"))
    assert bench.approver.fetch(held)["previews"] == {"same": []}
    bench.approver.approve(held).expect(200)
    assert finish(bench.agent, held)["status"] == "succeeded"


def test_a_held_write_that_would_change_nothing_overwrites_nothing(fresh):
    bench = fresh()
    held = bench.agent.submit("write_file", {"path": "job.sh", "content": "echo old\n"})
    bench.put({"job.sh": "theirs"})
    assert bench.accept(held)["status"] == "stale" and bench.tree() == {"job.sh": "theirs"}


def granted(bench, command, **terms):
    held = bench.agent.shell(command)
    grant = bench.approver.approve(held, grant=terms).expect(200)["granted"]
    assert bench.agent.wait(held)["status"] == "succeeded"
    return grant


def test_a_grant_ends_when_its_script_changes_and_not_for_its_output(fresh):
    bench, command = fresh("full"), "cd sub && sh job.sh >> out.log; tail out.log"
    bench.put({"sub/job.sh": "echo old"})
    grant = granted(bench, command)
    filler = bench.agent.shell("sh other.sh")
    assert bench.output(command) == "old\nold\n"
    bench.agent.act("cancel", filler).expect(200)
    assert "sub/job.sh" in bench.agent.get("/v1/grants").json["grants"][0]["scripts"]

    bench.put({"sub/job.sh": "echo new"})
    held = bench.agent.shell(command)
    assert held["status"] == "pending" and bench.agent.get("/v1/grants").json["grants"] == []
    assert f"{grant} has ended: sub/job.sh has changed" in held["decision"]["reason"]


def test_a_granted_call_does_not_run_a_script_that_changed_while_it_waited(fresh):
    bench = fresh()
    granted(bench, "sh job.sh", match={"command": "sh job.sh *"})
    _, waiting = (
        bench.agent.post("/v1/actions?wait=0", {"tool": "shell", "args": {"command": command}}).json
        for command in (wait_for("go"), "sh job.sh again"))
    meanwhile(bench, {"job.sh": "echo new"})
    done = bench.agent.wait(waiting)
    assert (done["status"], done["result"]) == ("stale", None)
    assert "grant has ended" in done["error"] and bench.agent.get("/v1/grants").json["grants"] == []


def test_the_verifier_names_a_vote_that_was_stretched_over_other_files(fresh, tmp_path):
    bench = fresh()
    edit, run = actions(finish(bench.agent, approved(
        bench, shell("edit", "echo true > job.sh"), shell("run", "sh job.sh", "edit")))).values()
    grant = granted(bench, "sh job.sh")
    bench.put({"job.sh": "echo new"})
    held, later = bench.agent.shell("sh job.sh"), bench.agent.shell("sh job.sh")

    log = forge(bench.gateway, tmp_path / "forged")
    log.rewrite(log.chain(edit)[-1], "wrote", lambda wrote: [])
    ending, = log.find("grant.revoked", grant=grant)
    log.drop(ending)
    log.add(log.chain(held)[0], ending)
    for action in held, later:
        log.chain(action)[0].update(status="approved", grant=grant, files_checked=True)
    verdict = json.dumps(log.verdict())
    for action, words in [(run, "no earlier step"), (held, "job.sh has changed"),
                          (later, "its grant had ended")]:
        assert re.search(f'{action["id"]}: [^"]*{words}', verdict), verdict
