"""What an action says that a person may do is what the routes then accept."""

import itertools

from harness import assent, one_profile
from identity import invited_by

AMOUNTS = itertools.count(1)


def policy(owner="olga", more_rules=()):
    rules = [{"id": tool, "effect": "ask", "tool": tool, "approval": approval} for tool, approval in
             {"pair": {"quorum": 2, "groups": ["web"]}, "signed": {"via": ["passkey"]},
              "chatted": {"via": ["chat"]}}.items()]
    whole = one_profile(caller_tools=["plain", "pair", "signed", "chatted"],
                        rules=[*rules, *more_rules])
    whole["agents"]["bot"] = {"profile": whole["agents"]["bot"], "owner": owner}
    return whole


def hold(bot, tool):
    return bot.submit(tool, {"amount": next(AMOUNTS)})


def attempt(person, choice, action):
    if choice == "grant":
        return person.approve(action, grant={})
    fields = {"approve": {"digest": action["digest"]},
              "edit": {"digest": action["digest"], "args": {"amount": 0}}}
    return person.act(choice, action, **fields.get(choice, {}))


def test_each_choice_is_allowed_exactly_if_its_route_accepts_it(serve):
    gateway = serve(policy())
    bot = gateway.agent()
    bo, olga = gateway.user("bo", groups=["web"]), gateway.user("olga")
    adam = gateway.user("adam", roles=["admin"])

    def allowed(person, tool, before=lambda action: None, after=lambda: None):
        found = []
        held = {choice: hold(bot, tool)
                for choice in ("approve", "reject", "edit", "grant", "cancel")}
        before(held.values())
        for choice, action in held.items():
            said = person.fetch(action)["choices"][choice]
            assert said["allowed"] == (attempt(person, choice, action).status < 300), (choice, said)
            assert said["allowed"] or said["because"]
            found += [choice] if said["allowed"] else []
        after()
        return " ".join(found)

    assert allowed(bo, "plain") == "approve reject edit grant"
    assert allowed(olga, "plain") == allowed(adam, "plain") == "cancel"
    assert allowed(bo, "signed") == allowed(bo, "chatted") == "reject edit"
    assert allowed(bo, "pair", lambda held: [bo.approve(each) for each in held]) == "reject edit"
    assert allowed(bo, "plain", lambda _: adam.post("/v1/freeze", {}).expect(200),
                   lambda: adam.post("/v1/thaw", {}).expect(200)) == "approve reject grant"
    denying = policy(more_rules=[{"effect": "deny", "tool": "plain"}])
    assert allowed(bo, "plain", lambda _: gateway.reload(denying)) == "reject edit"
    assert "choices" not in bot.fetch(hold(bot, "pair"))


def test_a_quorum_that_is_met_without_a_vote_says_so_and_one_more_releases_it(serve):
    gateway = serve(policy())
    bot = gateway.agent()
    bo, cy = gateway.user("bo", groups=["web"]), gateway.user("cy", groups=["web"])

    def setting(*flags):
        return lambda: gateway.command("user", "set", "bo", *flags)

    for shut_out, let_in in [
            (lambda: gateway.command("user", "disable", "bo"),
             lambda: gateway.command("user", "enable", "bo")),
            (setting("--group", "other"), setting("--group", "web")),
            (setting("--role", "auditor"), setting("--role", "approver")),
            (lambda: gateway.reload(policy(owner="bo")), lambda: gateway.reload(policy()))]:
        held = hold(bot, "pair")
        bo.approve(held).expect(200)
        shut_out()
        assert "quorum_met" not in cy.approve(held).expect(200)
        let_in()
        seen = cy.fetch(held)
        assert seen["quorum_met"] and seen["choices"]["approve"]["allowed"]
        yours = cy.get("/v1/inbox?show=yours").json["actions"]
        assert held["id"] in [row["id"] for row in yours]
        said = assent("approve", held["id"], stdin="y\n",
                      env={"ASSENT_URL": gateway.url, "ASSENT_USER_TOKEN": cy.token}).stdout
        assert "once more" in said and "is authorized" in said


def test_an_edit_must_change_something_and_a_comment_is_counted_in_characters(serve):
    gateway = serve(policy())
    bot, bo, olga = gateway.agent(), gateway.user(), gateway.user("olga")
    held = bot.shell("make")
    same = bo.act("edit", held, digest=held["digest"], args={"command": "make", "cwd": None})
    assert "changes nothing" in same.expect(422)["detail"]
    blank = bo.act("edit", held, digest=held["digest"], args={"command": " \n"})
    assert "nothing to run" in blank.expect(422)["detail"]
    assert "4096 characters" in bo.act("reject", held, comment="字" * 4097).expect(422)["detail"]
    edit = bo.act("edit", held, digest=held["digest"], args={"command": "make all"},
                  comment="𠮷" * 4096).expect(200)
    assert olga.fetch(edit)["original"] == {"args": {"command": "make"}, "comment": "𠮷" * 4096}

    olga.act("cancel", edit, comment="Not today").expect(200)
    assert bot.fetch(edit)["error"] == "olga cancelled it: Not today"


def test_a_terminal_says_which_steps_the_vote_on_a_plan_covers(serve):
    gateway = serve(one_profile(file_write="review"))
    bot, bo = gateway.agent(), gateway.user()
    plan = bot.submit("assent:plan", {"steps": [
        {"id": "a", "tool": "shell", "args": {"command": "make"}},
        {"id": "b", "tool": "shell", "args": {"command": {"$ref": "a.stdout"}}}]})
    said = assent("show", plan["id"],
                  env={"ASSENT_URL": gateway.url, "ASSENT_USER_TOKEN": bo.token}).stdout
    assert "plan cover it" in said and "about its diff" in said and "does not cover it" in said


def test_what_has_no_approve_is_not_listed_as_yours(serve):
    gateway = serve(policy())
    bot, bo = gateway.agent(), gateway.user("bo", groups=["web"])
    gateway.user("cy", groups=["web"])
    stale, sound, first = hold(bot, "plain"), hold(bot, "pair"), hold(bot, "pair")
    cy = invited_by(gateway.user("adam", roles=["admin"]), "cy")
    gateway.reload(policy(more_rules=[{"effect": "deny", "tool": "plain"}]))
    young, old = (attempt(bo, "edit", action).json for action in (hold(bot, "pair"), first))

    for person, yours in (bo, [sound]), (cy, [young]):
        inbox = person.get("/v1/inbox").json
        assert inbox["totals"]["yours"] == 1
        rows = {row["id"]: row["you"] for row in inbox["actions"]}
        for action in stale, sound, young, old:
            is_allowed = person.fetch(action)["choices"]["approve"]["allowed"]
            assert rows[action["id"]]["can_decide"] == is_allowed == (action in yours)
        assert rows[stale["id"]]["stale"] and "elsewhere" not in rows[stale["id"]]


def test_the_inbox_decides_only_so_many_again_and_its_rows_stay_true(serve):
    gateway = serve(one_profile(caller_tools=["plain"], limits={"pending": 500}))
    bot, bo = gateway.agent(), gateway.user()
    for _ in range(203):
        hold(bot, "plain")
    gateway.reload(policy(more_rules=[{"effect": "deny", "tool": "plain"}]))
    inbox = bo.get("/v1/inbox?limit=5").json
    assert inbox["totals"]["yours"] == 3
    assert all(row["you"]["stale"] for row in inbox["actions"])


def test_an_edit_that_changes_nothing_has_an_action_decided_under_a_new_policy(serve):
    gateway = serve(policy())
    bo = gateway.user()
    held = hold(gateway.agent(), "plain")
    same = {"digest": held["digest"], "args": held["args"]}
    bo.act("edit", held, **same).expect(422)
    gateway.reload(policy(more_rules=[{"effect": "allow", "tool": "plain"}]))
    assert bo.act("edit", held, **same).json["status"] == "authorized"
