"""A crash, a full disk or a failed sync, at each point of a draft's life, loses nobody's work."""

import contextlib
import http.client
import itertools

import pytest

from drafting import GIT, Draft, Office
from faults import CRASH, FULL_DISK, SYNC, switch  # noqa: F401
from harness import eventually, one_profile
from hosts import ONE_HOST, as_root, host  # noqa: F401
from workbench import assert_ends

FILES = {"both": "1\n2\n3\n4\n5\n", "old/a": "a\n", "flat/b": "b\n", "blob": "\0"}
AGENT = rf"""sed -i s/1/agent/ both; mv old new; ln -s both link; {GIT} add -A
             {GIT} commit -qm Agent"""
PERSON = f"""sed -i s/5/person/ both; rm -r flat; echo person > flat; {GIT} add -A
             {GIT} commit -qm Person"""
RESULT = {"both": "agent\n2\n3\n4\nperson\n", "new": None, "new/a": "a\n", "link": "-> both",
          "flat": "person\n", "blob": "\0"}


class Task:
    """The agent and the person each commit, and then the agent's work lands."""

    STEPS = ("open", "work", "submit", "apply", "look", "update")

    def __init__(self, office):
        self.project = office.project(FILES, f"git init -q; git add .; {GIT} commit -qm Start")
        self.draft, self.action = Draft(self.project), None

    def open(self):
        return self.draft.call("shell", command="true")

    def work(self):
        self.project.person(PERSON)
        return self.draft.call("shell", command=f"set -e; {AGENT}")

    def submit(self):
        self.action = self.draft.submit()
        return self.action

    def apply(self):
        agent = self.draft.office.agent
        action = agent.fetch(self.action)
        if action["status"] in ("failed", "stale"):
            assert "link" not in self.project.tree(), action
            action = self.submit()
        if action["status"] == "pending":
            self.draft.office.approver.approve(action).expect(200)
        return agent.wait(action)

    def look(self):
        """The first call after an apply moves the draft's base."""
        return self.draft.call("show_draft")

    def update(self):
        return self.draft.call("update_draft")

    def take(self, steps):
        for step in steps:
            action = getattr(self, step)()
            assert action["status"] == ("pending" if step == "submit" else "succeeded"), action

    def check(self):
        assert self.project.tree() == self.draft.tree() == RESULT
        assert self.draft.changed() == {}
        history = "git fsck --no-dangling; git status --porcelain; git log --format=%s"
        assert self.project.person(history) == self.draft.run(history) == "Agent\nPerson\nStart\n"
        self.draft.discard()


@pytest.mark.sqlite
@pytest.mark.parametrize("host", ["without_cgroup"], indirect=True)
@pytest.mark.parametrize("step", [step for step in Task.STEPS if step != "work"])
@pytest.mark.parametrize("fault, stride", [
    pytest.param(CRASH, 29, marks=pytest.mark.slow, id="some-crashes"),
    pytest.param(CRASH, 1, marks=pytest.mark.endurance, id="crash"),
    pytest.param(FULL_DISK, 1, marks=pytest.mark.endurance, id="full-disk"),
    pytest.param(SYNC, 1, marks=pytest.mark.endurance, id="sync")])
def test_a_fault_at_any_point_loses_nothing(switch, host, step, fault, stride):  # noqa: F811
    office = Office(host, lambda policy: host.serve(policy, "timeouts: {lease: 2s}",
                                                    env=switch.environment()))
    place = Task.STEPS.index(step)

    def complete_crash():
        if fault == CRASH and switch.fired and office.gateway.process is not None:
            office.gateway.kill()
            eventually(lambda: not host.processes())
    for point in itertools.count(stride // 2, stride):
        print("at point", point)
        task = Task(office)
        task.take(Task.STEPS[:place])
        before = task.draft.tree() if step == "update" else None
        with switch.failing(fault, point):
            # The reply is a 503, or none at all.
            with contextlib.suppress(OSError, http.client.HTTPException, AssertionError):
                getattr(task, step)()
            complete_crash()
        complete_crash()  # work that goes on after the reply can meet the fault later
        if office.gateway.process is None:
            office.gateway.start()
        eventually(lambda: office.agent.get("/readyz").status == 200)
        if step == "update" and fault == CRASH:
            assert task.draft.tree() in (before, RESULT), "code saw half of an update"
        task.take(Task.STEPS[place:])
        task.check()
        if not switch.fired:
            break
    assert point > stride // 2, "no fault was met"


@ONE_HOST
def test_a_workspace_past_the_limit_is_refused_until_it_fits(host):  # noqa: F811
    office = Office(host)
    project = office.project({"a": "a"}, "truncate -s 33G disk.img")
    draft = Draft(project)
    action = draft.call("shell", command="true")
    assert_ends(action, "failed", "32 GB")
    assert_ends(action, "failed", "disk.img")
    project.person("rm disk.img")
    assert draft.tree() == {"a": "a"}


@ONE_HOST
@pytest.mark.sqlite
def test_no_copy_takes_the_last_of_the_disk(host):  # noqa: F811
    disk = host.folder()
    as_root(f"mount -t tmpfs -o size=80m,uid={host.gateway_uid} tmpfs {disk}")
    host.stack.callback(as_root, f"umount {disk}")
    office = Office(host, lambda policy: host.serve(policy, state=disk / "state"))
    project = office.project({"a": "a"}, "truncate -s 20M big")
    draft = Draft(project)
    assert_ends(draft.call("shell", command="true"), "failed", "too full")
    project.person("rm big")
    draft.run("echo agent > a")
    project.person("truncate -s 20M big")
    assert_ends(draft.call("update_draft"), "failed", "too full")
    draft.run("head -c 45M /dev/zero > zeros")
    assert_ends(draft.submit(), "failed", "No space left")
    draft.run("rm zeros")
    draft.land()
    assert sorted(project.tree()) == ["a", "big"] and project.tree()["a"] == "agent\n"


@ONE_HOST
def test_drafts_share_a_copy_that_follows_hide_and_goes_with_the_last(host):  # noqa: F811
    office = Office(host)
    project = office.project({"a": "1", "b": "2", "gone/c": "3", "key": "secret"})
    first = project.draft("echo agent > b")
    project.person("touch -r a ../time; printf 9 > a; touch -r ../time a")  # as it was, to a glance
    project.person("rm -r gone; echo 4 > gone")
    second = project.draft()
    assert second.tree() == project.tree()
    assert first.tree() == {"a": "1", "b": "agent\n", "gone": None, "gone/c": "3", "key": "secret"}
    copies = office.gateway.folder / "bases"
    assert len(list(copies.glob("*/*"))) == 1 and (project.folder / "b").stat().st_nlink == 1

    office.gateway.reload(one_profile(**office.profile, hide=["key"]))
    action = first.call("shell", command="cat *")
    assert "secret" not in action["result"]["stdout"] and "key" in action["result"]["notice"]
    assert [change["path"] for change in first.land()["changes"]] == ["b"]
    office.gateway.reload(one_profile(**office.profile))
    assert "update_draft" in first.call("shell", command="true")["result"]["notice"]
    first.update()
    assert first.tree() == project.tree() and project.tree()["key"] == "secret"

    project.person("seq 2001 | xargs touch")
    third = project.draft()
    assert len(list(copies.glob("*/*"))) == 2
    assert {path.stat().st_nlink for path in copies.glob("*/*/files/key")} == {2}
    for draft in first, second:
        draft.discard()
    eventually(lambda: len(list(copies.glob("*/*"))) == 1)
    assert third.tree() == project.tree()
    third.discard()
    eventually(lambda: not list(copies.iterdir()))
