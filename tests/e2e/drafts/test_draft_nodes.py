"""A draft lives on one node, and any node takes its calls."""

import subprocess

import pytest

import postgres
from cluster import Cluster, at
from harness import eventually, one_profile
from hosts import output
from workbench import assert_ends

pytestmark = pytest.mark.postgresql

POLICY = one_profile(file_write="draft", approval_required=False,
                     rules=[{"effect": "ask", "command": "sh"}])


@pytest.fixture
def nodes(tmp_path):
    with Cluster(tmp_path, postgres.fresh_database(), POLICY, "timeouts: {lease: 3s}") as made:
        yield made


def test_calls_and_pins_go_to_its_node_and_wait_for_no_other(nodes):
    one = nodes.first
    bot, bo = one.agent(), one.user()
    bot.shell("echo 'echo first' > job")
    two = nodes.add()
    far_bot, far_bo = at(two, bot), at(two, bo)

    held = far_bot.shell("sh job")
    far_bo.approve(held).expect(200)
    assert output(far_bot.wait(held)) == "first\n"
    held = far_bot.shell("sh job")
    far_bot.shell("echo 'echo second' > job")
    far_bo.approve(held).expect(200)
    assert_ends(far_bot.wait(held), "stale", "job has changed")
    assert not (two.folder / "drafts").exists() and one.sql("SELECT * FROM pin_requests") == []

    submission = far_bot.submit("submit_draft", {"summary": "A job"})
    one.stop()
    assert_ends(far_bot.shell("cat job"), "failed", "out of reach")
    metrics = two.user("ada", ["admin"]).get("/metrics").body
    assert b"assent_drafts_open 1\n" in metrics and b"assent_drafts_unreachable 1\n" in metrics
    far_bo.approve(submission).expect(200)
    assert far_bot.wait(submission)["applied"]

    one.start()
    assert output(far_bot.shell("cat job")) == "echo second\n"
    assert far_bot.submit("show_draft", {})["result"]["changes"] == []
    assert far_bot.submit("discard_draft", {})["result"]["discarded"]
    eventually(lambda: not list(one.folder.glob("drafts/drf_*")))


def test_another_node_lands_a_drafts_commits(nodes):
    one = nodes.first
    bot, bo = one.agent(), one.user()
    bot.shell("git init -q && echo work > made && git add made && git commit -qm Work")
    submission = bot.submit("submit_draft", {"summary": "A repository"})
    two = nodes.add()
    one.stop()
    at(two, bo).approve(submission).expect(200)
    assert at(two, bot).wait(submission)["applied"]
    workspace = one.workspace()
    shown = subprocess.check_output(
        ["git", "-c", f"safe.directory={workspace}", "-C", workspace, "show", "HEAD:made"])
    assert shown == b"work\n"


@pytest.mark.slow
def test_a_node_that_shares_the_folder_takes_over_from_one_that_was_killed(nodes):
    bot = nodes.first.agent()
    bot.shell("echo work > made")
    two = nodes.add(shares_folder=True)
    nodes.first.kill()
    assert output(at(two, bot).shell("cat made")) == "work\n"


@pytest.mark.slow
def test_a_person_looks_at_a_draft_and_stops_it_from_another_node(nodes):
    one = nodes.first
    bot, ada = one.agent(), one.user("ada", ["admin"])
    live = f"/v1/drafts/{bot.shell('seq 100000 > long; sleep 1000 &')['draft_id']}"
    two = nodes.add()
    far = at(two, ada)
    look = far.post(f"{live}/looks").expect(200)
    assert look["change_totals"]["added_lines"] == 100000 and look["processes"]
    assert far.get(f"{look['base']}/patch").body == ada.get(f"{look['base']}/patch").body
    assert far.get(f"{look['base']}/file?path=long&side=new").body.endswith(b"\n100000\n")
    assert "take a new one" in far.get(f"{live}/looks/0-5-{'0' * 64}/changes").expect(404)["detail"]
    assert not (two.folder / "drafts").exists() and one.sql("SELECT * FROM pin_requests") == []

    far.post(f"{live}/stop").expect(200)
    eventually(lambda: not far.post(f"{live}/looks").json["processes"])
    assert "ada stopped" in at(two, bot).shell("test -e long")["result"]["notice"]
