"""Groups, quorum, escalation, edits, and authority that is checked again."""

import concurrent.futures
import os

import pytest

from harness import eventually, one_profile


def asking(*approvals, **profile):
    """`refund` is held by one rule for each of these."""
    return one_profile(caller_tools=["refund"], **profile, rules=[
        {"id": f"rule-{place}", "effect": "ask", "tool": "refund", "approval": approval}
        for place, approval in enumerate(approvals)])


def refund(bot, amount=5, **fields):
    return bot.submit("refund", {"amount": amount}, **fields)


def status_after(voter, action):
    return voter.approve(action).expect(200)["status"]


def start(bot, command):
    return bot.post("/v1/actions?wait=0", {"tool": "shell", "args": {"command": command}}).json


def test_a_quorum_takes_distinct_members_and_survives_a_restart(serve):
    gateway = serve(asking({"groups": ["finance", "legal"], "quorum": 2}))
    bot, outsider = gateway.agent(), gateway.user("ed", groups=["web"])
    bo, cy = gateway.user("bo", groups=["finance", "legal"]), gateway.user("cy", groups=["legal"])
    held = refund(bot)
    assert held["needs"] == [{"groups": ["finance", "legal"], "quorum": 2}]

    assert "finance, legal" in outsider.approve(held).expect(403)["detail"]
    outsider.act("reject", held).expect(403)
    assert status_after(bo, held) == "pending"
    assert "already voted" in bo.approve(held).expect(409)["detail"]
    gateway.kill()
    gateway.start()
    assert bot.fetch(held)["progress"] == [{"approvals": 1, "eligible": 2}]
    assert status_after(cy, held) == "authorized"

    causes = [record["payloads"]["cause"] for record in gateway.records(held)
              if record["type"] == "vote.refused"]
    assert len(causes) == 3 and "already voted" in causes[2]


def test_every_matching_rule_must_be_met_and_the_earliest_expiry_holds(serve):
    gateway = serve(asking({"groups": ["finance"], "quorum": 2, "expires": "4h"},
                           {"groups": ["legal"], "expires": "2h"}))
    bot = gateway.agent()
    bo, cy = (gateway.user(name, groups=["finance"]) for name in ("bo", "cy"))
    both = gateway.user("di", groups=["finance", "legal"])

    held = refund(bot)
    assert [status_after(voter, held) for voter in (bo, cy, both)] == [
        "pending", "pending", "authorized"]
    held = refund(bot)
    assert [status_after(voter, held) for voter in (both, bo)] == ["pending", "authorized"]
    submitted = gateway.records(held)[0]
    hours = (int(submitted["expires_at"][11:13]) - int(submitted["time"][11:13])) % 24
    assert hours == 2


def test_two_approvals_at_one_instant_append_one_line(serve):
    gateway = serve(one_profile(file_write=True))
    bot, voters = gateway.agent(), [gateway.user(f"voter{number}") for number in range(4)]
    for round_number in range(1, 6):
        held = bot.shell("echo line >> lines")
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            codes = sorted(pool.map(lambda voter: voter.approve(held).status, voters))
        assert codes == [200, 409, 409, 409]
        assert bot.wait(held)["status"] == "succeeded"
        assert (gateway.workspace() / "lines").read_text() == "line\n" * round_number


def test_an_approval_counts_only_by_the_ways_named_and_a_rejection_by_any(serve):
    gateway = serve(asking({"via": ["passkey", "chat"]}))
    bot, bo = gateway.agent(), gateway.user()
    held = refund(bot)
    assert "via chat or passkey, not api" in bo.approve(held).expect(403)["detail"]
    assert bo.act("reject", held).expect(200)["status"] == "rejected"


def test_escalation_adds_groups_across_a_restart(serve):
    def policy(after):
        return asking({"groups": ["finance"], "escalate": {"after": after, "groups": ["cfo"]}})
    gateway = serve(policy("30m"))
    bot, cy = gateway.agent(), gateway.user("cy", groups=["cfo"])
    bo = gateway.user("bo", groups=["finance"])
    cy.approve(refund(bot)).expect(403)

    gateway.reload(policy("1s"))
    first, second = refund(bot), refund(bot)
    gateway.kill()
    gateway.start()
    for held, voter in (first, cy), (second, bo):
        eventually(lambda: bot.fetch(held)["needs"][0]["groups"] == ["finance", "cfo"])
        assert status_after(voter, held) == "authorized"
        assert [record["type"] for record in gateway.records(held)] == [
            "action.submitted", "action.escalated", "action.voted"]


def test_an_expiry_comes_after_a_restart(serve):
    gateway = serve(asking({"expires": "1s"}))
    bot = gateway.agent()
    held = refund(bot)
    gateway.kill()
    gateway.start()
    assert bot.wait(held)["status"] == "expired"


def test_too_few_eligible_people_is_said_at_once(serve):
    gateway = serve(asking({"quorum": 2}))
    bot, _, _ = gateway.agent(), gateway.user("bo"), gateway.user("cy")
    assert "warning" not in refund(bot)
    assert "needs 2 and has 1" in refund(bot, on_behalf_of="cy")["warning"]


def test_only_people_eligible_now_and_at_submission_count(serve):
    gateway = serve(asking({"groups": ["finance"], "quorum": 2}))
    bot, promoted = gateway.agent(), gateway.user("ed")
    bo, cy, di = (gateway.user(name, groups=["finance"]) for name in ("bo", "cy", "di"))
    held = refund(bot)
    gateway.command("user", "set", "ed", "--group", "finance")
    for latecomer in promoted, gateway.user("fay", groups=["finance"]):
        assert "when this action was submitted" in latecomer.approve(held).expect(403)["detail"]

    assert status_after(bo, held) == "pending"
    gateway.command("user", "set", "bo", "--group", "")
    assert [status_after(voter, held) for voter in (cy, di)] == ["pending", "authorized"]


def test_an_owner_stays_barred_and_a_new_one_becomes_so(serve):
    def owned_by(owner):
        return {**asking({}), "agents": {"bot": {"profile": "main", "owner": owner}}}
    gateway = serve(owned_by("ana"))
    bot, ana, bo = gateway.agent(), gateway.user("ana"), gateway.user("bo")
    held = refund(bot)
    gateway.reload(owned_by("bo"))
    assert [voter.approve(held).status for voter in (ana, bo)] == [403, 403]


HELD = {"approval": {"groups": ["web", "ops"]}}


@pytest.mark.parametrize("profile, cause", [
    ({**HELD, "rules": [{"effect": "deny", "tool": "shell"}]}, "now denies"),
    ({"approval": {"groups": ["web", "ops"], "quorum": 2}}, "stricter"),
    ({"approval": {"groups": ["web"]}}, "stricter"),
    ({"approval": {"groups": ["web", "ops"], "via": ["passkey"]}}, "stricter"),
    ({"approval": {"groups": ["web", "ops"], "expires": "10m"}}, "stricter"),
    ({**HELD, "network": "any"}, '"network"'),
    ({**HELD, "file_write": True}, '"writes"'),
    ({**HELD, "mounts": {"/data": "/usr/share"}}, '"mounts"'),
    ({**HELD, "env": {"BASH_ENV": "x"}}, '"env"'),
    ({**HELD, "caller_tools": ["shell"]}, "now denies")])
def test_a_stricter_policy_or_another_context_makes_it_stale(serve, profile, cause):
    gateway = serve(one_profile(**HELD))
    bot, bo = gateway.agent(), gateway.user(groups=["web"])
    held = bot.shell("true")
    gateway.reload(one_profile(**profile))
    assert cause in bo.approve(held).expect(409)["detail"]
    assert bot.fetch(held)["status"] == "stale"


def test_a_looser_policy_releases_nothing(serve):
    gateway = serve(asking({"quorum": 2}))
    bot, bo, cy = gateway.agent(), gateway.user("bo"), gateway.user("cy")
    held = refund(bot)
    gateway.reload(asking(approval_required=False))
    assert refund(bot)["status"] == "authorized"
    assert [status_after(voter, held) for voter in (bo, cy)] == ["pending", "authorized"]


@pytest.mark.parametrize("gate", ["run", "changes"])
@pytest.mark.parametrize("change", ["voter", "agent", "policy"])
def test_authority_is_checked_again_at_start_and_at_apply(serve, gate, change):
    profile = {"file_write": "review", "approval_required": gate == "run"}
    gateway = serve(one_profile(**profile))
    bot, bo, admin = gateway.agent(), gateway.user(), gateway.user("root", ["admin"])
    held = bot.shell("touch made")
    admin.post("/v1/freeze").expect(200)
    assert (held["gate"], status_after(bo, held)) == (gate, "approved")

    if change == "policy":
        gateway.reload(one_profile(**profile, rules=[{"effect": "deny", "command": "touch"}]))
    else:
        gateway.command(*(["user", "disable", "bo"] if change == "voter" else
                          ["agent", "disable", "bot"]))
    admin.post("/v1/thaw").expect(200)
    assert admin.wait(held)["status"] == "stale"
    assert not (gateway.workspace() / "made").exists()


def test_disabling_takes_hold_at_once(serve):
    gateway = serve(one_profile(approval_required=["execute_python"], limits={"timeout": "110s"}))
    bot, bo, cy = gateway.agent(), gateway.user("bo"), gateway.user("cy")
    running, held = start(bot, "sleep 100"), bot.python("pass")

    gateway.command("user", "disable", "bo")
    assert "disabled" in bo.approve(held).expect(401)["detail"]
    gateway.command("agent", "disable", "bot")
    bot.get("/v1/me").expect(401)
    assert "stale" in cy.approve(held).expect(409)["detail"]
    stopped = cy.wait(running)
    assert stopped["status"] == "cancelled" and "disabled" in stopped["error"]
    gateway.command("agent", "enable", "bot")
    assert bot.shell("true")["status"] == "succeeded"


def test_an_edit_is_a_new_action_that_is_decided_afresh(serve):
    gateway = serve(one_profile(caller_tools=["refund"], limits={"pending": 1}, rules=[
        {"id": "small", "effect": "allow", "tool": "refund", "args": {"amount": {"max": 5}}},
        {"id": "huge", "effect": "deny", "tool": "refund", "args": {"amount": {"above": 999}}}]))
    bot, bo, cy, di = gateway.agent(), gateway.user("bo"), gateway.user("cy"), gateway.user("di")

    def edit(editor, action, amount):
        return editor.act("edit", action, digest=action["digest"], args={"amount": amount})

    assert edit(bo, refund(bot, 50), 5).expect(200)["status"] == "authorized"
    assert edit(bo, refund(bot, 50), 5000).expect(200)["status"] == "denied"

    first = refund(bot, 50, reason="Broken on arrival")
    edit(bo, {**first, "digest": "sha256:0"}, 40).expect(409)
    second = edit(bo, first, 40).expect(200)
    assert (second["status"], second["agent"], second["supersedes"], second["edited_by"],
            second["reason"]) == ("pending", "bot", first["id"], "bo", "Broken on arrival")
    ended = bot.wait(first)
    assert (ended["status"], ended["superseded_by"]) == ("cancelled", second["id"])
    edit(cy, first, 30).expect(409)
    edit(bo, second, 5).expect(403)

    third = edit(cy, second, 30).expect(200)
    assert [voter.approve(third).status for voter in (bo, cy, di)] == [403, 403, 200]


def test_a_claim_succeeds_once_and_a_result_is_logged(serve):
    gateway = serve(asking(approval_required=False))
    bot = gateway.agent()
    action = refund(bot)
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        codes = sorted(pool.map(lambda _: bot.act("claim", action).status, range(6)))
    assert codes == [200] + [409] * 5

    reported = bot.act("result", action, refund_id="re_1").expect(200)
    assert (reported["status"], reported["result"]) == ("authorized", {"refund_id": "re_1"})
    bot.act("result", action, refund_id="re_2").expect(409)
    assert gateway.records(action)[-1]["payloads"]["result"] == {"refund_id": "re_1"}

    exact = b'{"wei":12345678901234567890,"ether":0.1234567890123456789}'
    assert exact in bot.post(f"/v1/actions/{refund(bot)['id']}/result", exact).body


def test_a_claim_needs_an_authorization_that_still_stands(serve):
    gateway = serve(asking({}))
    bot, bo = gateway.agent(), gateway.user()
    held = refund(bot)
    assert "not authorized" in bot.act("claim", held).expect(409)["detail"]
    bot.act("result", held).expect(409)
    bo.approve(held).expect(200)
    gateway.command("user", "disable", "bo")
    assert "no longer eligible" in bot.act("claim", held).expect(409)["detail"]

    gateway.reload(asking(approval_required=False, approval={"expires": "1ms"}))
    brief = refund(bot)
    eventually(lambda: refund(bot)["created_at"] > brief["expires_at"])
    assert "expired" in bot.act("claim", brief).expect(409)["detail"]


@pytest.mark.parametrize("scope", [{}, {"agent": "bot"}])
def test_a_freeze_stops_runs_and_blocks_starts_applies_and_claims(serve, scope):
    gateway = serve(one_profile(
        file_write="review", approval_required=["execute_python", "refund"],
        caller_tools=["refund", "ping"], limits={"timeout": "110s"}))
    bot, peer, bo = gateway.agent(), gateway.agent("peer", "main"), gateway.user()
    admin = gateway.user("root", ["admin"])
    waiting = [bot.shell("touch made"), bot.python("print(1)"), refund(bot)]
    authorized, running = bot.submit("ping", {}), start(bot, "touch dropped; sleep 100")

    freeze, = admin.post("/v1/freeze", {**scope, "comment": "A drill"}).expect(200)["freezes"]
    assert (freeze["agent"], freeze["by"], freeze["comment"]) == (
        scope.get("agent"), "root", "A drill")
    stopped = bot.wait(running)
    assert stopped["status"] == "cancelled" and "frozen" in stopped["error"]
    gateway.kill()
    gateway.start()
    assert [status_after(bo, action) for action in waiting] == ["approved"] * 3
    assert "frozen" in bot.act("claim", authorized).expect(409)["detail"]
    assert "frozen" in bot.submit("ping", {})["decision"]["reason"]
    assert peer.submit("ping", {})["status"] == ("authorized" if scope else "denied")
    assert [bot.fetch(action)["status"] for action in waiting] == ["approved"] * 3
    assert list(gateway.workspace().iterdir()) == []

    assert admin.post("/v1/thaw", scope).expect(200) == {"all": False, "agents": [], "freezes": []}
    assert [bot.wait(action)["status"] for action in waiting] == [
        "succeeded", "succeeded", "authorized"]
    assert [path.name for path in gateway.workspace().iterdir()] == ["made"]
    bot.act("claim", authorized).expect(200)


def test_proposing_a_write_does_not_read_the_file(serve):
    gateway = serve(one_profile(file_write="review"))
    bot, bo = gateway.agent(), gateway.user()
    notes = gateway.workspace() / "notes"
    notes.write_text("confidential\n")
    os.chown(notes, notes.parent.stat().st_uid, notes.parent.stat().st_gid)
    held = bot.submit("write_file", {"path": "notes", "content": "new\n"})

    assert held["changes"] == [{"path": "notes", "kind": "modified", "diff": None}]
    assert b"confidential" not in bot.get(f"/v1/actions/{held['id']}/receipt").body
    assert "-confidential" in bo.fetch(held)["changes"][0]["diff"]


def test_a_receipt_gives_an_agent_no_fingerprint_of_a_file(serve):
    gateway = serve(one_profile())
    bot, bo = gateway.agent(), gateway.user()
    (gateway.workspace() / "pin").write_text("1234")
    held = bot.submit("read_file", {"path": "pin"})
    fingerprint = bo.fetch(held)["context"]["files"]["pin"].encode()
    path = f"/v1/actions/{held['id']}/receipt"
    assert fingerprint in bo.get(path).body and fingerprint not in bot.get(path).body


def test_a_quorum_that_came_about_without_a_vote_can_be_confirmed(serve):
    gateway = serve(asking({"quorum": 2}))
    bot, bo, cy = gateway.agent(), gateway.user("bo"), gateway.user("cy")
    held = refund(bot)
    assert status_after(bo, held) == "pending"
    gateway.command("user", "disable", "bo")
    assert status_after(cy, held) == "pending"
    cy.approve(held).expect(409)
    gateway.command("user", "enable", "bo")
    assert status_after(cy, held) == "authorized"


def test_an_edit_during_a_freeze_is_refused_and_loses_nothing(serve):
    gateway = serve(asking({}))
    bot, bo = gateway.agent(), gateway.user(roles=["approver", "admin"])
    held = refund(bot)
    bo.post("/v1/freeze").expect(200)
    assert "frozen" in bo.act("edit", held, digest=held["digest"], args={}).expect(409)["detail"]
    assert [record["type"] for record in gateway.records(held)] == [
        "action.submitted", "vote.refused"]
