"""Fewer prompts: standing grants, budgets and suggestions."""

import concurrent.futures
import json

import pytest
import yaml

from harness import assent, eventually, one_profile

PROFILE = {"caller_tools": ["refund", "shell", "read_file"], "limits": {"pending": 1000},
           "rules": [{"id": "no-force", "effect": "deny", "command": "git --force"}]}


@pytest.fixture
def team(serve):
    gateway = serve(one_profile(**PROFILE))
    return gateway, gateway.agent(), gateway.user()


def grant(voter, action, **terms):
    return voter.approve(action, grant=terms).expect(200).get("granted")


def at_once(count, call):
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        return list(pool.map(lambda _: call(), range(count)))


def test_a_grant_covers_the_same_call_of_one_agent_and_is_named_in_the_log(team):
    gateway, bot, bo = team
    granted = grant(bo, bot.shell("make test"), **{"for": "1h"})
    gateway.kill()
    gateway.start()

    again = bot.shell("make test")
    assert (again["status"], again["grant"], again["votes"]) == ("authorized", granted, [])
    assert gateway.records(again)[0]["grant"] == granted
    assert bot.shell("make test-all")["status"] == "pending"
    peer = gateway.agent("peer", "main")
    assert peer.shell("make test")["status"] == "pending"
    [listed] = bot.get("/v1/me").json["grants"]
    assert (listed["id"], listed["used"], listed["granted_by"]) == (granted, 1, ["bo"])
    assert peer.get("/v1/grants").json == {"grants": [], "suspended": []}


def test_a_granted_command_runs_in_the_sandbox(serve):
    gateway = serve(one_profile())
    bot = gateway.agent()
    grant(gateway.user(), bot.shell("echo one"), match={"command": "echo *"})
    assert bot.shell("echo two")["result"]["stdout"] == "two\n"


@pytest.mark.parametrize("command, status", [
    ("git commit -m two", "authorized"), ("git push", "pending"),
    ("git commit -m x; id", "pending"), ("git commit -m $(id)", "pending"),
    ("GIT_DIR=x git commit", "pending"), ("eval git commit", "pending"),
    ("git commit --force", "denied")])
def test_a_pattern_covers_no_more_than_a_rule_would(team, command, status):
    _, bot, bo = team
    grant(bo, bot.shell("git commit -m one"), match={"command": "git commit *"})
    assert bot.shell(command)["status"] == status


@pytest.mark.store
def test_patterns_on_arguments_and_paths(team):
    _, bot, bo = team
    grant(bo, bot.submit("refund", {"amount": 20}), match={"args": {"amount": {"max": 30}}})
    grant(bo, bot.submit("read_file", {"path": "docs/a"}), match={"path": "docs/**"})
    assert [bot.submit(tool, args)["status"] for tool, args in [
        ("refund", {"amount": 30}), ("refund", {"amount": 31}), ("refund", {"amount": "1"}),
        ("read_file", {"path": "docs/b/c"}), ("read_file", {"path": "docs/../x"})]] == [
        "authorized", "pending", "pending", "authorized", "pending"]


@pytest.mark.parametrize("command, terms, cause", [
    ("make", {"match": {"command": "*"}}, "too wide"), ("make", {"match": {}}, "too wide"),
    ("make", {"match": {"path": "**"}}, "too wide"),
    ("make", {"match": {"command": "git *"}}, "does not cover this action"),
    ("make", {"for": "8d"}, "at most 7d"), ("make", {"uses": 0}, '"uses"'),
    ("make", {"four": "1h"}, '"for"'), ("$TOOL x", {}, "cannot be known")])
def test_a_bad_grant_refuses_the_vote(team, command, terms, cause):
    gateway, bot, bo = team
    held = bot.shell(command)
    assert cause in bo.approve(held, grant=terms).expect(422)["detail"]
    assert [record["type"] for record in gateway.records(held)] == [
        "action.submitted", "vote.refused"]


def test_a_grant_never_covers_a_change_set(serve):
    gateway = serve(one_profile(file_write="review"))
    bot, bo = gateway.agent(), gateway.user()
    write = bot.submit("write_file", {"path": "a", "content": "a"})
    assert "change set" in bo.approve(write, grant={}).expect(422)["detail"]

    grant(bo, bot.shell("date +%N > b"))
    staged = bot.shell("date +%N > b")
    assert (staged["status"], staged["gate"]) == ("pending", "changes")
    assert "change set" in bo.approve(staged, grant={}).expect(422)["detail"]


@pytest.mark.store
def test_uses_are_spent_exactly_under_concurrent_calls(team):
    _, bot, bo = team
    grant(bo, bot.shell("make"), uses=10)
    statuses = [action["status"] for action in at_once(40, lambda: bot.shell("make"))]
    assert statuses.count("authorized") == 10
    assert bo.get("/v1/grants").json == {"grants": [], "suspended": []}


def test_a_grant_is_not_listed_as_live_while_its_giver_is_disabled(team):
    gateway, bot, bo = team
    cy = gateway.user("cy")
    granted = grant(bo, bot.shell("make"))
    gateway.command("user", "disable", "bo")
    listed = cy.get("/v1/grants").json
    assert listed["grants"] == bot.get("/v1/me").json["grants"] == []
    assert [suspended["id"] for suspended in listed["suspended"]] == [granted]
    done = assent("grant", "list", env={"ASSENT_URL": gateway.url, "ASSENT_USER_TOKEN": cy.token})
    assert granted not in done.stdout and f"{granted} of bot is suspended" in done.stderr
    gateway.command("user", "enable", "bo")
    assert len(cy.get("/v1/grants").json["grants"]) == 1 and bot.shell("make")["grant"] == granted


def test_a_grant_says_what_a_stricter_policy_has_left_of_it(serve):
    gateway = serve(one_profile())
    bot, bo = gateway.agent(), gateway.user()
    exact = grant(bo, bot.shell("true"))
    wide = grant(bo, bot.shell("echo a"), match={"command": "echo *"})

    def listed():
        return {name: {each["id"]: each.get("reason", "") for each in grants}
                for name, grants in bo.get("/v1/grants").json.items()}

    gateway.reload(one_profile(rules=[
        {"effect": "ask", "command": ["true", "echo a"], "approval": {"quorum": 2}}]))
    assert "stricter" in listed()["suspended"][exact] and bot.shell("true")["status"] == "pending"
    assert "other rules" in listed()["grants"][wide] and bot.shell("echo b")["grant"] == wide
    gateway.reload(one_profile(network=["example.test"]))
    assert listed()["grants"] == {} and "setting" in listed()["suspended"][wide]
    assert bot.shell("echo b")["status"] == "pending"
    gateway.reload(one_profile())
    assert listed() == {"grants": {exact: "", wide: ""}, "suspended": {}}


def test_a_grant_expires(team):
    _, bot, bo = team
    assert grant(bo, bot.shell("make"), **{"for": "100ms"})
    eventually(lambda: not bo.get("/v1/grants").json["grants"])
    assert bot.shell("make")["status"] == "pending"


def test_revoking_also_stops_what_has_not_been_claimed(team):
    gateway, bot, bo = team
    granted = grant(bo, bot.shell("make"))
    released = bot.shell("make")
    bo.post(f"/v1/grants/{granted}/revoke").expect(200)
    bo.post(f"/v1/grants/{granted}/revoke").expect(409)
    assert bot.shell("make")["status"] == "pending"
    assert "revoked" in bot.act("claim", released).expect(409)["detail"]
    assert "grant.revoked" in [record["type"] for record in gateway.records()]


def test_a_rejected_call_never_runs_under_a_grant(team):
    _, bot, bo = team
    first, second = bot.shell("make"), bot.shell("make")
    grant(bo, first)
    assert bot.fetch(second)["status"] == "pending"
    bo.act("reject", second).expect(200)
    assert bot.wait(second)["status"] == "rejected"
    bot.act("claim", second).expect(409)


def test_a_grant_needs_the_whole_quorum_to_offer_it(serve):
    gateway = serve(one_profile(**PROFILE, approval={"quorum": 2}))
    bot, bo, cy = gateway.agent(), gateway.user("bo"), gateway.user("cy")
    for second_offer in None, {"uses": 6}:
        held = bot.shell("make")
        assert held["status"] == "pending" and not grant(bo, held, uses=5)
        action = cy.approve(held, grant=second_offer).expect(200)
        assert action["status"] == "authorized" and "granted" not in action

    held = bot.shell("make")
    grant(bo, held, uses=5)
    assert grant(cy, held, **cy.fetch(held)["votes"][0]["grant"])
    assert bot.shell("make")["status"] == "authorized"


def test_a_grant_holds_only_while_its_votes_would(team):
    gateway, bot, bo = team
    grant(bo, bot.shell("make"))
    assert bot.shell("make", on_behalf_of="bo")["status"] == "pending"
    gateway.reload(one_profile(**PROFILE, approval={"quorum": 2}))
    assert bot.shell("make")["status"] == "pending"
    gateway.reload(one_profile(**PROFILE))
    assert bot.shell("make")["status"] == "authorized"
    gateway.command("user", "disable", "bo")
    assert bot.shell("make")["status"] == "pending"


def budgeted(**budget):
    return one_profile(caller_tools=["refund"], rules=[
        {"id": "small", "effect": "allow", "tool": "refund", "budget": budget}])


@pytest.mark.store
@pytest.mark.parametrize("budget, amount, allowed", [
    ({"sum": "amount", "max": 500}, 30, 16), ({"sum": "amount", "max": 0.3}, 0.1, 3),
    ({"max": 7}, 30, 7), ({"sum": "amount", "max": 500}, -1, 0)])
def test_a_budget_is_exact_under_concurrent_calls(serve, budget, amount, allowed):
    gateway = serve(budgeted(**budget, per="24h"))
    bot, args = gateway.agent(), {"amount": amount}
    statuses = [action["status"] for action in at_once(40, lambda: bot.submit("refund", args))]
    assert (statuses.count("authorized"), statuses.count("pending")) == (allowed, 40 - allowed)

    gateway.kill()
    gateway.start()
    assert bot.post("/v1/explain", {"tool": "refund", "args": args}).json["effect"] == "ask"
    assert gateway.agent("peer", "main").submit("refund", {"amount": 0.1})["status"] == "authorized"
    assert gateway.verify()["agreed"] == 41


def test_a_spent_budget_does_not_hide_a_stricter_policy(serve):
    policy = budgeted(max=1, per="1h")
    gateway = serve(policy)
    bot, bo = gateway.agent(), gateway.user()
    _, held = bot.submit("refund", {}), bot.submit("refund", {})
    policy["profiles"]["main"]["approval"] = {"quorum": 2}
    gateway.reload(policy)
    assert "stricter" in bo.approve(held).expect(409)["detail"]


def test_a_write_under_a_budget_is_applied_unasked_and_then_held(serve):
    gateway = serve(one_profile(file_write="review", rules=[
        {"id": "few", "effect": "allow", "tool": "write_file", "budget": {"max": 2, "per": "1h"}}]))
    bot, bo = gateway.agent(), gateway.user()
    for name in "abc":
        action = bot.submit("write_file", {"path": name, "content": name})
        if action["status"] == "pending":
            bo.approve(action).expect(200)
        assert bot.wait(action)["status"] == "succeeded"
        assert (gateway.workspace() / name).read_text() == name
    assert action["decision"]["effect"] == "ask"


def test_a_budget_comes_back_as_its_window_moves(serve):
    bot = serve(budgeted(max=1, per="300ms")).agent()
    assert bot.submit("refund", {})["status"] == "authorized"
    eventually(lambda: bot.post("/v1/explain", {"tool": "refund", "args": {}}).json["effect"]
               == "allow")
    assert bot.submit("refund", {})["status"] == "authorized"


def test_no_suggestion_waives_the_review_of_a_draft(serve):
    gateway = serve(one_profile(file_write="draft"))
    bot, bo = gateway.agent(), gateway.user()
    for tool, args in [("write_file", {"path": "a", "content": ""}), ("read_file", {"path": "a"}),
                       ("update_draft", {})] * 3:
        bot.wait(bo.approve(bot.submit(tool, args)).expect(200))
    found = json.loads(gateway.command("policy", "suggest", "--json").stdout)["suggestions"]
    assert [item["rule"]["tool"] for item in found] == ["read_file"]


def test_suggestions_are_narrow_counted_and_spare_what_was_rejected(team):
    gateway, bot, bo = team
    approved = [
        *[("shell", {"command": "ls -l 'my docs'"})] * 4,
        *[("shell", {"command": f"git show v{number}"}) for number in (1, 2, 3)],
        *[("shell", {"command": "rm old"})] * 5, *[("shell", {"command": "$TOOL"})] * 3,
        *[("shell", {"command": "id"})] * 2,
        *[("read_file", {"path": f"docs/{name}"}) for name in "abcdef"],
        *[("refund", {"amount": amount, "currency": "EUR", "order": f"o{amount}"})
          for amount in (5, 40, 12, 9, 7, 8, 6)]]
    for tool, args in approved:
        bo.approve(bot.submit(tool, args)).expect(200)
    bo.act("reject", bot.shell("rm old")).expect(200)
    bo.act("reject", bot.submit("refund", {"amount": 41, "currency": "EUR"})).expect(200)

    found = json.loads(gateway.command("policy", "suggest", "--json").stdout)["suggestions"]
    assert [(item["prompts_saved"], item["rule"]) for item in found] == [
        (7, {"effect": "allow", "tool": "refund",
             "args": {"amount": {"min": 5, "max": 40}, "currency": ["EUR"]}}),
        (6, {"effect": "allow", "tool": "read_file", "path": "docs/*"}),
        (4, {"effect": "allow", "tool": "shell", "command": ["ls -l 'my docs'"]}),
        (3, {"effect": "allow", "tool": "shell", "command": ["git show *"]})]

    pasted = yaml.safe_load(gateway.command("policy", "suggest").stdout)
    gateway.reload(one_profile(**{**PROFILE, "rules": PROFILE["rules"] + pasted}))
    assert [bot.submit(*call)["status"] for call in approved].count("authorized") == 20
    assert "No narrow rule" in gateway.command("policy", "suggest").stdout
