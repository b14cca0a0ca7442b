"""What happens to a held command or a waiting set when the world moves on, or the gateway dies."""

import concurrent.futures
import os
import time

import pytest

from harness import PATIENCE, eventually
from hosts import ONE_HOST, ROOT_AND_USER
from web import hang, site  # noqa: F401
from workbench import Workbench, assert_ends, host, kinds  # noqa: F401

pytestmark = ONE_HOST


@ROOT_AND_USER
def test_a_waiting_set_survives_a_crash(host):
    bench = Workbench(host.serve, {"a": "old\n"}, file_write="review")
    action = bench.agent.shell("od -An -N8 -tx8 /dev/urandom | tee a")
    failed = bench.agent.shell("touch b; false")
    bench.gateway.kill()
    bench.gateway.start()
    again = bench.agent.fetch(action)
    assert (again["digest"], again["changes"]) == (action["digest"], action["changes"])
    done = bench.accept(action)
    assert done["status"] == "succeeded" and bench.tree() == {"a": done["result"]["stdout"]}
    assert bench.accept(failed)["status"] == "failed" and "b" in bench.tree()


def test_drift_while_a_set_waits_makes_it_stale(host):
    bench = Workbench(host.serve, {"a": "old", "b": "old"}, file_write="review")
    action = bench.agent.shell("truncate -s 0 a b")
    bench.put({"b": "edited by hand"})
    bench.approver.approve(action)
    assert_ends(bench.agent.wait(action), "stale", "b has changed")
    assert bench.tree() == {"a": "old", "b": "edited by hand"}


def test_of_two_sets_for_one_file_the_second_is_stale_and_others_are_not(host):
    bench = Workbench(host.serve, {"a": "old"}, file_write="review")
    actions = [bench.agent.shell(f"echo {n} | tee {name}") for n, name in enumerate("aab")]
    assert [bench.accept(action)["status"] for action in actions] == [
        "succeeded", "stale", "succeeded"]
    assert bench.tree() == {"a": "0\n", "b": "2\n"}


@ROOT_AND_USER
def test_drift_during_the_run_makes_it_stale(host, site):
    pause = site({"/": hang})
    bench = Workbench(host.serve, {"a": "old", "b": "old", "site/page": "old", "next/page": "next"},
                      file_write="review", network=[pause.host])
    meetings = [("echo new >> site/page", "mv site old; mv next site", "site was replaced"),
                ("sed -i s/old/new/ a", "rm a", "a was moved or deleted"),
                ("sed -i s/old/new/ b; touch new", "touch other", None)]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for command, person, named in meetings:
            pause.released.clear()
            asked = len(pause.requests)
            running = pool.submit(bench.agent.shell, f"{command}; curl -s {pause.url}; true")
            eventually(lambda: len(pause.requests) > asked)
            assert host.unconfined("sh", "-ec", person, cwd=bench.folder).returncode == 0
            left = bench.tree()
            pause.released.set()
            if named:
                assert_ends(running.result(), "stale", named)
                assert bench.tree() == left
    assert bench.accept(running.result())["status"] == "succeeded"
    assert bench.tree() == {**left, "b": "new", "new": ""}


@ROOT_AND_USER
@pytest.mark.parametrize("command, edited", [
    ("sh job.sh", "job.sh"), ("sh link.sh", "job.sh"), ("sh later.sh", "later.sh")])
def test_a_file_named_in_a_held_command_is_pinned(host, command, edited):
    bench = Workbench(host.serve, {"job.sh": "echo fine"}, file_write=True, approval_required=True)
    bench.link("link.sh", "job.sh")
    action = bench.agent.shell(command)
    assert action["gate"] == "run"
    bench.put({edited: "touch ran"})
    bench.approver.approve(action)
    assert bench.agent.wait(action)["status"] == "stale"
    assert "ran" not in bench.tree()


def test_a_file_that_is_not_named_may_change(host):
    bench = Workbench(host.serve, {"job.sh": "echo fine"}, approval_required=True)
    action = bench.agent.shell("sh job.sh")
    bench.put({"other": "new"})
    assert bench.accept(action)["result"]["stdout"] == "fine\n"


def crash_during_apply(bench, folder, count):
    """Kills the gateway as soon as a first file is in place, and says how many got there."""
    action = bench.agent.shell(f"mkdir {folder}; cd {folder}; seq {count} | xargs touch")
    assert len(kinds(action)) == count
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(bench.approver.approve, action)
        deadline = time.monotonic() + PATIENCE
        while not (bench.folder / folder / "1").exists():
            assert time.monotonic() < deadline
        bench.gateway.kill()
    time.sleep(0.2)
    return action, len(os.listdir(bench.folder / folder))


def start_with_workspace_away(bench):
    away = bench.folder.rename(bench.folder.with_name("away"))
    bench.folder.touch()
    offset = len(bench.gateway.log)
    bench.gateway.start()
    bench.gateway.await_log("cannot be rolled forward now", offset)
    bench.folder.unlink()
    away.rename(bench.folder)


@pytest.mark.parametrize("start", [
    pytest.param(lambda bench: bench.gateway.start(), id="at_once", marks=ROOT_AND_USER),
    pytest.param(start_with_workspace_away, id="at_a_later_try", marks=pytest.mark.slow)])
def test_a_crash_during_apply_rolls_forward(host, start):
    count = 4000
    bench = Workbench(host.serve, file_write="review")
    for attempt in range(10):
        folder = f"try{attempt}"
        action, placed = crash_during_apply(bench, folder, count)
        start(bench)
        # The very first use of the workspace sees the whole set.
        assert bench.output(f"ls {folder} | wc -l") == f"{count}\n"
        assert bench.agent.wait(action)["status"] == "succeeded"
        assert all(name.startswith("try") for name in os.listdir(bench.folder))
        if placed < count:
            return
    pytest.fail("no crash came in the middle of an apply")
