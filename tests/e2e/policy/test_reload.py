"""Changing the policy of a running gateway, governed or not, and asking what a change would do."""

import concurrent.futures
import hashlib
import json
import threading

import pytest

from harness import Client, one_profile

GOVERNED = "governed_policy: {groups: [security], quorum: 2}"


def pinging(effect, **profile):
    return one_profile(caller_tools=["ping"], **profile,
                       rules=[{"id": "ping", "effect": effect, "tool": "ping"}])


def hash_of(policy):
    return "sha256:" + hashlib.sha256(json.dumps(policy).encode()).hexdigest()


def effect_of_ping(bot):
    return bot.post("/v1/explain", {"tool": "ping", "args": {}}).expect(200)["effect"]


def proposals(person):
    return person.get("/v1/actions?status=pending&agent=operator").expect(200)["actions"]


def test_a_reload_is_atomic_and_logged(serve):
    gateway = serve(pinging("allow"))
    bot, done = gateway.agent(), threading.Event()

    def keep_pinging():
        decisions = []
        while not done.is_set():
            decisions.append(bot.submit("ping", {})["decision"])
        return decisions

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        pingers = [pool.submit(keep_pinging) for _ in range(3)]
        try:
            for effect in ["deny", "allow"] * 5:
                assert "in force" in gateway.reload(pinging(effect))
                assert bot.submit("ping", {})["decision"]["effect"] == effect
        finally:
            done.set()
    for decision in (decision for pinger in pingers for decision in pinger.result()):
        assert decision["policy"] == hash_of(pinging(decision["effect"]))

    assert "unchanged" in gateway.reload(pinging("allow"))
    loaded = [record for record in gateway.records() if record["type"] == "policy.loaded"]
    assert len(loaded) == 11
    assert json.loads(loaded[-1]["payloads"]["policy"]["text"]) == pinging("allow")


def test_a_broken_file_leaves_the_old_policy_in_force(serve):
    gateway = serve(pinging("allow"))
    bot, bo = gateway.agent(), gateway.user()
    said = gateway.reload("version: 1\nprofiles:\n  main:\n    aproval_required: true\n")
    assert "policy.yaml:4:5" in said and "approval_required" in said

    assert effect_of_ping(bot) == "allow"
    shown = bo.get("/v1/policy").expect(200)
    assert shown["hash"] == hash_of(pinging("allow"))
    assert "policy.yaml:4:5" in shown["reload_error"]["message"]
    assert "policy.refused" in [record["type"] for record in gateway.records()]
    gateway.reload(pinging("allow"))
    assert bo.get("/v1/policy").json["reload_error"] is None
    gateway.reload(pinging("allow"))
    assert [record["type"] for record in gateway.records()].count("policy.recovered") == 1


def test_a_policy_in_utf16_is_logged_and_survives_a_restart(serve):
    gateway = serve(pinging("deny"))
    gateway.stop()
    (gateway.folder / "policy.yaml").write_text(json.dumps(pinging("allow")), encoding="utf-16")
    assert gateway.start().agent().submit("ping", {})["status"] == "authorized"
    assert gateway.verify()["agreed"] == 1


def test_explaining_makes_no_action(serve):
    gateway = serve(pinging("ask"))
    bot, bo, call = gateway.agent(), gateway.user(), {"tool": "ping", "args": {}}
    explained = bot.post("/v1/explain", call).expect(200)
    assert explained == bo.post("/v1/explain", {**call, "agent": "bot"}).expect(200)
    assert bo.get("/v1/actions").json["actions"] == []
    assert bot.submit(**call)["decision"].items() <= explained.items()
    bot.post("/v1/explain", {**call, "agent": "peer"}).expect(403)
    bo.post("/v1/explain", call).expect(422)


@pytest.mark.store
def test_replay_lists_what_would_change(serve, tmp_path):
    common = {"caller_tools": ["refund", "ping", "mail"], "approval_required": ["mail"]}
    gateway = serve(one_profile(**common, file_write="review"))
    bot = gateway.agent()
    refunds = [bot.submit("refund", {"amount": 40}) for _ in range(3)]
    bot.submit("ping", {})
    mail, staged = bot.submit("mail", {}), bot.shell("touch made")
    candidate = tmp_path / "candidate.yaml"
    candidate.write_text(json.dumps(one_profile(
        caller_tools=common["caller_tools"], approval_required=["refund"], file_write=["out/**"],
        rules=[{"id": "capped", "effect": "allow", "tool": "refund",
                "budget": {"sum": "amount", "max": 100, "per": "1h"}},
               {"id": "two", "effect": "ask", "tool": "mail", "approval": {"quorum": 2}}])))

    report = json.loads(gateway.command("policy", "replay", candidate, "--json").stdout)
    assert (report["replayed"], report["changed"]) == (6, 3)
    assert [(item["id"], item["gate"], item["was"], item["now"]) for item in report["changes"]] == [
        (refunds[2]["id"], "run", "allow", "ask"), (mail["id"], "run", "ask", "ask"),
        (staged["id"], "changes", "ask", "deny")]
    assert "3 of 6 actions" in gateway.command("policy", "replay", candidate).stdout
    assert "0 of 6" in gateway.command("policy", "replay", gateway.folder / "policy.yaml").stdout
    assert "0 of 0" in gateway.command("policy", "replay", candidate, "--to", "2001-01-01").stdout


def test_the_preview_and_the_reload_tell_of_a_reset_budget_and_an_unknown_owner(serve):
    def refunding(rule, owner):
        policy = one_profile(caller_tools=["refund"], rules=[
            {"id": rule, "effect": "allow", "tool": "refund",
             "budget": {"sum": "amount", "max": 100, "per": "1h"}}])
        return {**policy, "agents": {"bot": {"profile": "main", "owner": owner}}}
    gateway = serve(refunding("small", "ana"), "governed_policy: true")
    assert '"ana", names nobody' in gateway.command("agent", "add", "bot").stderr
    bot = Client(gateway, "bot", gateway.routine("agent", "rotate", "bot"))
    ana = gateway.user("ana")
    assert bot.submit("refund", {"amount": 90})["status"] == "authorized"

    said = ['has spent 90 of the budget of rule "small"', '"Ana.Smith", names nobody']
    offset = len(gateway.log)
    gateway.reload(refunding("petty", "Ana.Smith"))
    [change] = proposals(ana)
    for told in (gateway.log[offset:], "".join(change["args"]["replay"]["warnings"]),
                 gateway.command("policy", "replay", gateway.folder / "policy.yaml").stdout):
        assert all(words in told for words in said), told
    ana.approve(change).expect(200)
    assert said[1] in bot.submit("refund", {"amount": 500})["warning"]


def test_a_governed_change_takes_force_only_on_quorum(serve):
    gateway = serve(pinging("deny"), GOVERNED)
    bot, admin = gateway.agent(), gateway.user("root", ["admin", "approver"])
    bo, cy = (gateway.user(name, groups=["security"]) for name in ("bo", "cy"))
    denied = bot.submit("ping", {})
    assert "awaits approval" in gateway.reload(pinging("allow"))
    [change] = proposals(bo)
    assert '\n+{"version"' in change["args"]["diff"]
    assert [(item["id"], item["now"]) for item in change["args"]["replay"]["changes"]] == [
        (denied["id"], "allow")]

    admin.approve(change).expect(403)
    assert "change of policy" in bo.approve(change, grant={}).expect(422)["detail"]
    bot.get(f"/v1/actions/{change['id']}").expect(404)
    bo.approve(change).expect(200)
    gateway.kill()
    gateway.start()
    assert effect_of_ping(bot) == "deny"
    assert [action["id"] for action in proposals(bo)] == [change["id"]]

    assert cy.approve(change).expect(200)["status"] == "succeeded"
    assert effect_of_ping(bot) == "allow"
    assert bo.get("/v1/policy").json["approved_as"] == change["id"]


@pytest.mark.store
def test_a_governed_change_can_be_rejected_replaced_or_withdrawn(serve):
    gateway = serve(pinging("deny"), "governed_policy: true")
    bot, bo = gateway.agent(), gateway.user()
    gateway.reload(pinging("allow"))
    [replaced] = proposals(bo)
    gateway.reload(pinging("ask"))
    [rejected] = proposals(bo)
    assert "cancelled" in bo.approve(replaced).expect(409)["detail"]
    bo.act("reject", rejected).expect(200)

    gateway.reload(pinging("allow"))
    assert "unchanged" in gateway.reload(pinging("deny"))
    assert proposals(bo) == [] and effect_of_ping(bot) == "deny"
