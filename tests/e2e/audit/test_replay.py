"""Logs that are validly signed and break a rule. The verifier must name each."""

import json
import types

import pytest

from forgery import forge, later
from harness import Gateway, assent
from identity import Authenticator, challenge, encode, invited

POLICY = """
    version: 1
    agents: {bot: {profile: main, owner: cy}}
    profiles:
      main:
        caller_tools: [refund, note, wire, tip]
        file_write: review
        approval_required: [note, shell]
        rules:
          - {id: no-rm, effect: deny, command: rm}
          - {id: large, effect: ask, tool: refund, approval: {groups: [finance], quorum: 2}}
          - {id: wires, effect: ask, tool: wire, approval: {via: [passkey]}}
          - {id: tips, effect: allow, tool: tip, budget: {sum: amount, max: 10, per: 1h}}
"""


def play(gateway, scene):
    bot = gateway.agent()
    bo, _, ed = (gateway.user(name, groups=["finance"]) for name in ("bo", "cy", "ed"))
    gateway.user("di")
    admin = gateway.user("ada", ["admin"])

    def approved(action, *voters, **fields):
        for voter in voters:
            voter.approve(action, **fields).expect(200)
        return bot.wait(action)

    scene.denied = bot.shell("rm x")
    scene.ran = approved(bot.shell("echo one"), bo)
    scene.staged = approved(bot.python("open('made', 'w').write('x')"), bo)
    scene.refund = approved(bot.submit("refund", {"amount": 900}), bo, ed)
    bot.act("claim", scene.refund).expect(200)
    scene.tips = [bot.submit("tip", {"amount": 4}) for _ in range(2)]

    scene.granting = approved(bot.submit("note", {}), bo, grant={"for": "1h", "uses": 2})
    scene.granted = [bot.submit("note", {}) for _ in range(2)]

    browser = invited(gateway, "bo")
    key, scene.wire = Authenticator(gateway).enrol(browser), bot.submit("wire", {})
    browser.approve(scene.wire,
                    assertion=key.sign(challenge(browser, scene.wire).expect(200))).expect(200)

    steps = [{"id": "first", "tool": "shell", "args": {"command": "echo two"}}]
    plan = bot.post("/v1/plans", {"steps": steps}).expect(202)
    scene.plan = approved(plan, bo)
    scene.step = bot.get(f"/v1/plans/{plan['id']}").json["steps"][0]["action"]
    noting = bot.post("/v1/plans", {"steps": [{"id": "a", "tool": "note", "args": {"x": 1}}]})
    [step] = approved(noting.expect(202), bo)["steps"]
    assert bot.act("claim", step["action"]).expect(200)["covered"]
    scene.open = bot.shell("echo never")
    admin.post("/v1/freeze").expect(200)
    scene.ids = {user["name"]: user["id"] for user in admin.get("/v1/users").json["users"]}
    scene.receipt = bot.get(f"/v1/actions/{scene.refund['id']}/receipt").json


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    scene = types.SimpleNamespace()
    scene.gateway = Gateway(tmp_path_factory.mktemp("replay") / "state", POLICY).start()
    try:
        play(scene.gateway, scene)
    finally:
        scene.gateway.stop()
    scene.export = scene.gateway.export()
    return scene


@pytest.fixture
def log(scene, tmp_path):
    return forge(scene.gateway, tmp_path / "forged", scene.export)


FORGERIES = []


def named_as(words):
    """For a function that forges the log, and returns the action that it has wronged."""
    def register(forger):
        FORGERIES.append(pytest.param(forger, words, id=forger.__name__))
    return register


@named_as("it ran with no approval")
def a_run_with_no_approval(log, scene):
    log.drop(log.chain(scene.ran)[1])
    return scene.ran


@named_as("it succeeded although its run had failed")
def a_failed_run_that_ends_as_a_success(log, scene):
    log.find("action.staged", action=scene.staged["id"])[0]["run_failed"] = True
    return scene.staged


@named_as("no apply had begun")
def changes_said_to_be_applied_with_no_apply(log, scene):
    log.chain(scene.ran)[-1]["applied"] = True
    return scene.ran


@named_as("let through with no approval")
def an_ask_that_was_never_held(log, scene):
    log.chain(scene.open)[0]["status"] = "approved"
    return scene.open


@named_as("the log says allow, and the policy says ask")
def an_ask_logged_as_allowed(log, scene):
    log.chain(scene.open)[0].update(effect="allow", status="approved",
                                    expires_at=log.chain(scene.open)[0]["time"])
    return scene.open


@named_as("self-approval")
def the_owners_vote(log, scene):
    log.chain(scene.ran)[1]["actor"] = scene.ids["cy"]
    return scene.ran


@named_as("self-approval")
def the_owners_vote_with_the_bar_lifted(log, scene):
    submitted, voted = log.chain(scene.ran)[:2]
    del submitted["barred"]
    voted["actor"] = scene.ids["cy"]
    return scene.ran


@named_as("self-approval")
def the_agents_vote(log, scene):
    submitted, voted = log.chain(scene.ran)[:2]
    voted["actor"] = submitted["agent"]
    return scene.ran


@named_as("short quorum")
def one_vote_of_two(log, scene):
    log.drop(log.chain(scene.refund)[1])
    return scene.refund


@named_as("short quorum")
def one_person_twice(log, scene):
    log.chain(scene.refund)[2]["actor"] = scene.ids["bo"]
    return scene.refund


@named_as("short quorum")
def a_lowered_quorum(log, scene):
    submitted, first = log.chain(scene.refund)[:2]
    submitted["needs"][0]["quorum"] = 1
    log.drop(first)
    return scene.refund


@named_as("eligible")
def a_voter_outside_the_group(log, scene):
    log.chain(scene.refund)[1]["actor"] = scene.ids["di"]
    return scene.refund


@named_as("eligible")
def a_voter_without_the_role(log, scene):
    log.chain(scene.ran)[1]["actor"] = scene.ids["ada"]
    return scene.ran


@named_as("eligible")
def a_voter_who_was_disabled(log, scene):
    log.find("user.set", subject=scene.ids["ed"])[0]["disabled"] = True
    return scene.refund


@named_as("a vote came after it had expired")
def a_late_vote(log, scene):
    submitted, voted = log.chain(scene.ran)[:2]
    voted["time"] = later(submitted["expires_at"], seconds=1)
    return scene.ran


@named_as("a vote came after it had expired")
def a_late_vote_dated_back(log, scene):
    submitted = log.chain(scene.ran)[0]
    log.add(submitted, {"v": 1, "actor": "operator", "content": {}}, type="policy.refused",
            time=later(submitted["expires_at"], minutes=2))
    return scene.ran


@named_as("its deadline was put off")
def a_deadline_beyond_the_policys(log, scene):
    submitted = log.chain(scene.open)[0]
    submitted["expires_at"] = later(submitted["expires_at"], days=1)
    return scene.open


@named_as("ran twice")
def a_second_start_after_the_end(log, scene):
    *_, started, ended = log.chain(scene.ran)
    log.add(ended, started, previous=ended["index"])
    return scene.ran


@named_as("ran twice")
def a_second_start_from_the_same_vote(log, scene):
    *_, started, ended = log.chain(scene.ran)
    log.add(ended, started)
    return scene.ran


@named_as("submitted twice")
def a_second_life_of_one_action(log, scene):
    chain = log.chain(scene.ran)
    log.add(chain[-1], chain[0])
    return scene.ran


@named_as("ran twice")
def a_second_claim(log, scene):
    claimed = log.chain(scene.refund)[-1]
    log.add(claimed, claimed, previous=claimed["index"])
    return scene.refund


@named_as("it ran although it was denied")
def a_denied_action_that_ran(log, scene):
    [denial] = log.chain(scene.denied)
    log.add(denial, log.chain(scene.ran)[2], action=denial["action"], digest=denial["digest"],
            previous=denial["index"])
    return scene.denied


@named_as("the outcome of a run, although it was denied")
def a_denial_with_output(log, scene):
    [denial], ended = log.chain(scene.denied), log.chain(scene.ran)[-1]
    for part in "content", "payloads":
        denial[part]["result"] = ended[part]["result"]
    return scene.denied


@named_as("the log says allow, and the policy says deny")
def a_denial_logged_as_allowed(log, scene):
    log.chain(scene.denied)[0].update(effect="allow", status="approved")
    return scene.denied


@named_as("its digest is not that of its content")
def other_arguments_than_were_approved(log, scene):
    log.rewrite(log.chain(scene.ran)[0], "request",
                lambda request: {**request, "args": {"command": "echo other"}})
    return scene.ran


@named_as("the digest of other content")
def a_vote_on_another_digest(log, scene):
    log.chain(scene.ran)[1]["digest"] = scene.open["digest"]
    return scene.ran


@named_as("no approval")
def changes_applied_unasked(log, scene):
    log.find("action.staged", action=scene.staged["id"])[0]["status"] = "running"
    return scene.staged


@named_as("had spent 4, and the log says 0")
def a_budget_that_forgot(log, scene):
    log.chain(scene.tips[1])[0]["spent"]["tips"] = 0
    return scene.tips[1]


@named_as("its grant was used up")
def a_grant_used_too_often(log, scene):
    voted = log.chain(scene.granting)[1]
    voted["granted"]["uses"] = 1
    log.rewrite(voted, "grant", lambda terms: {**terms, "uses": 1})
    return scene.granted[1]


@named_as("its grant had expired")
def a_grant_used_too_late(log, scene):
    used = log.chain(scene.granted[1])[0]
    used["time"] = later(used["time"], hours=2)
    return scene.granted[1]


@named_as("its grant had expired")
def a_late_use_of_a_grant_dated_back(log, scene):
    used = log.chain(scene.granted[0])[-1]
    log.add(used, {"v": 1, "actor": "operator", "content": {}}, type="policy.refused",
            time=later(used["time"], hours=2))
    return scene.granted[1]


@named_as("was revoked")
def a_grant_used_after_its_revocation(log, scene):
    used = log.chain(scene.granted[0])[-1]
    log.add(used, {"v": 1, "time": used["time"], "actor": "operator", "content": {}},
            type="grant.revoked", grant=scene.granted[0]["grant"])
    return scene.granted[1]


@named_as("beyond what a quorum offered")
def a_grant_longer_than_its_terms(log, scene):
    granted = log.chain(scene.granting)[1]["granted"]
    granted["expires_at"] = later(granted["expires_at"], hours=1)
    return scene.granting


@named_as("do not cover it")
def a_grant_for_another_call(log, scene):
    submitted = log.chain(scene.open)[0]
    voted = log.chain(scene.granting)[1]
    voted["granted"]["uses"] = 3
    log.rewrite(voted, "grant", lambda terms: {**terms, "uses": 3})
    submitted.update(status="approved", grant=voted["granted"]["id"], expires_at=submitted["time"])
    return scene.open


@named_as("its passkey signature does not hold")
def a_passkey_vote_that_the_passkey_did_not_sign(log, scene):
    log.rewrite(log.chain(scene.wire)[1], "assertion",
                lambda assertion: {**assertion, "nonce": encode(bytes(32))})
    return scene.wire


@named_as("eligible")
def a_vote_by_another_way_than_the_rule_asks(log, scene):
    log.chain(scene.wire)[1]["via"] = "api"
    return scene.wire


@named_as("its plan was not running")
def a_step_of_a_plan_that_nobody_approved(log, scene):
    log.drop(*log.chain(scene.plan)[1:])
    return scene.step


@named_as("the wrong gate")
def a_plan_that_would_start_over(log, scene):
    *_, started, ended = log.chain(scene.plan)
    staged = log.add(log.chain(scene.step)[-1], log.find("action.staged")[0], status="running",
                     action=scene.plan["id"], previous=started["index"], effect="allow")
    ended["previous"] = staged["index"]
    return scene.plan


@named_as("frozen")
def a_run_during_a_freeze(log, scene):
    log.add(log.chain(scene.ran)[1], log.find("freeze.set")[0])
    return scene.ran


@named_as("not in force")
def a_decision_under_people_of_the_past(log, scene):
    log.chain(scene.ran)[0]["people"] = log.find("agent.set")[0]["index"]
    return scene.ran


@pytest.mark.parametrize("forger, words", FORGERIES)
def test_the_verifier_names(log, scene, forger, words):
    action = forger(log, scene)
    verdict = log.verdict()
    assert (verdict["ok"], verdict.get("intact")) == (False, True), verdict
    assert action["id"] in verdict["findings"][0] and words in verdict["findings"][0], verdict
    assert verdict["disagreed"] >= 1


def test_the_true_log_agrees_in_full_when_signed_again(log):
    assert log.verdict() == {
        "ok": True, "records": len(log.records), "agreed": len(log.find("action.submitted")),
        "disagreed": 0, "erased": 0, "withheld": 0, "other_evaluator": 0}


def test_integrity_is_reported_apart_from_replay(log, scene):
    log.chain(scene.open)[0]["status"] = "approved"
    log.chain(scene.refund)[2]["actor"] = scene.ids["bo"]
    shown = assent("audit", "verify", log.sign(), "--key", log.key, expect=1).stdout
    assert "unchanged since they were signed" in shown and "2 disagreed" in shown
    assert "no approval" in shown and "short quorum" in shown


def test_an_older_evaluators_decision_agrees_only_if_this_one_reaches_it_too(log, scene):
    for record in log.find("action.submitted"):
        record["evaluator"] = 1
    verdict = log.verdict()
    assert (verdict["agreed"], verdict["other_evaluator"]) == (len(log.find("action.submitted")), 0)
    submitted = log.chain(scene.refund)[0]
    submitted["rules"] = ["another"]
    verdict = log.verdict()
    assert (verdict["ok"], verdict["other_evaluator"]) == (True, 1)
    submitted["evaluator"] = 2
    assert "other rules" in log.verdict()["error"]


def test_another_evaluators_decision_is_skipped_and_its_votes_are_still_checked(log, scene):
    submitted, first = log.chain(scene.refund)[:2]
    submitted["evaluator"] = 99
    verdict = log.verdict()
    assert (verdict["ok"], verdict["other_evaluator"]) == (True, 1)
    assert verdict["agreed"] == len(log.find("action.submitted")) - 1
    log.drop(first)
    assert "short quorum" in log.verdict()["error"]


def test_withholding_content_hides_no_short_quorum(scene, tmp_path):
    log = forge(scene.gateway, tmp_path / "forged", scene.gateway.export("--to", "2001-01-01"))
    assert log.verdict()["agreed"] == 0 and log.verdict()["ok"]
    log.drop(log.chain(scene.refund)[1])
    assert "short quorum" in log.verdict()["error"]


def test_an_erasure_of_what_must_be_kept_is_named(log, scene):
    for record, words in ((log.chain(scene.open)[0], "is open"),
                          (log.find("policy.loaded")[-1], "policy in force")):
        erasure = log.add(log.records[-1], {"v": 1, "actor": "operator", "content": {}},
                          time=record["time"], type="content.erased",
                          records=[[record["index"]] * 2])
        assert words in log.verdict()["error"]
        log.drop(erasure)


@pytest.mark.parametrize("kind", ["user.set", "agent.set", "freeze.set"])
def test_only_an_admin_changes_who_may_do_what(log, scene, kind):
    log.find(kind)[0]["actor"] = scene.ids["bo"]
    assert "was no admin" in log.verdict()["error"]


def test_enrolling_a_passkey_gains_no_group(log, scene):
    [enrolled] = log.find("user.set", actor=scene.ids["bo"])
    enrolled["groups"].append("security")
    assert "was no admin" in log.verdict()["error"]


def test_a_policy_cannot_be_left_out_to_stop_the_replay(log):
    [loaded] = log.find("policy.loaded")
    loaded.update(content={}, payloads={})
    assert "holds none" in log.verdict()["error"]


def test_a_clock_that_was_wrong_for_a_while_wrongs_no_later_action(log, scene):
    for record in log.chain(scene.denied):
        record["time"] = later(record["time"], days=365)
    assert log.verdict()["ok"]


def test_a_receipt_is_checked_and_never_counts_as_agreed(scene, tmp_path):
    (tmp_path / "receipt").write_text(json.dumps(scene.receipt))
    verdict = json.loads(assent("audit", "verify", tmp_path / "receipt", "--json",
                                "--key", scene.gateway.key()).stdout)
    assert (verdict["ok"], verdict["records"], verdict["agreed"]) == (True, 4, 0)


@pytest.mark.parametrize("value", [pytest.param(None, marks=pytest.mark.slow), *(
    pytest.param(value, marks=pytest.mark.endurance)
    for value in (-1, 2 ** 53 - 1, "x", [[]], {"id": 1}))])
def test_signed_nonsense_in_any_field_gets_a_verdict(log, scene, value):
    fields = {(record["type"], name): record for record in log.records[1:] for name in record
              if name not in ("index", "follows", "content", "previous", "policy", "people")}
    for (_, name), record in fields.items():
        kept, record[name] = record[name], value
        assert log.verdict()["records"] > 0
        record[name] = kept
