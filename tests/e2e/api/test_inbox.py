import pytest

from desk import POLICY, desk, ids, pages  # noqa: F401
from harness import eventually, one_profile


def inbox(person, query=""):
    return person.get(f"/v1/inbox?{query}").expect(200)


def test_a_new_install_has_no_history(desk):
    assert not inbox(desk.bo)["has_history"]
    desk.refund(1)
    empty = inbox(desk.bo)
    assert empty["has_history"] and empty["actions"] == []
    assert empty["totals"] == {"pending": 0, "yours": 0, "matching": 0}
    assert desk.bot.get("/v1/inbox").status == 403


def test_what_i_can_decide_comes_first_then_what_expires_soonest(desk):
    large, note = desk.refund(2000), desk.bot.submit("note", {})
    medium, owned = desk.refund(60, reason="asked twice"), desk.refund(70, desk.other)
    assert ids(inbox(desk.bo)["actions"]) == ids([medium, owned, note, large])
    assert ids(inbox(desk.cy)["actions"]) == ids([medium, note, large, owned])
    assert ids(inbox(desk.di, "order=oldest")["actions"]) == ids([note, medium, owned, large])
    assert ids(inbox(desk.di, "order=newest")["actions"]) == ids([owned, medium, note, large])
    assert ids(inbox(desk.di, "show=others")["actions"]) == ids([large])
    assert inbox(desk.ada)["totals"]["yours"] == 0

    narrowed = inbox(desk.di, "agent=BOT&tool=refund&show=yours")
    assert narrowed["totals"] == {"pending": 4, "yours": 3, "matching": 1}
    assert narrowed["agents"] == [{"name": "bot", "count": 3}, {"name": "other", "count": 1}]
    assert narrowed["tools"] == [{"name": "note", "count": 1}, {"name": "refund", "count": 3}]
    summary, = narrowed["actions"]
    assert (summary["reason"], summary["rules"]) == ("asked twice", ["medium"])
    assert summary["expires_at"] == medium["expires_at"]
    assert "args" not in summary and "digest" not in summary
    assert inbox(desk.di, "agent=nobody")["actions"] == inbox(desk.di, "limit=0")["actions"] == []


def test_tells_apart_actions_that_differ_only_in_who_may_decide(desk):
    plain, voted = desk.refund(2000), desk.refund(2000)
    barred = desk.refund(2000, on_behalf_of="bo")
    desk.bo.approve(voted).expect(200)
    desk.ada.post("/v1/users/di", {"groups": ["finance"]}).expect(200)
    later = desk.refund(2000)
    assert ids(inbox(desk.bo, "show=yours")["actions"]) == ids([plain, later])
    assert ids(inbox(desk.cy, "show=yours")["actions"]) == ids([plain, voted, barred, later])
    assert ids(inbox(desk.di, "show=yours")["actions"]) == ids([later])

    desk.cy.approve(voted).expect(200)
    desk.cy.act("reject", plain).expect(200)
    desk.bot.act("cancel", barred).expect(200)
    assert ids(inbox(desk.cy)["actions"]) == ids([later])


def test_follows_escalation_and_expiry(desk):
    desk.gateway.reload(POLICY.replace("30m", "1s").replace("after: 1h", "after: 1s"))
    cfo = desk.gateway.user("ev", groups=["cfo"])
    desk.refund(60)
    large = desk.refund(2000)
    eventually(lambda: inbox(cfo)["totals"] == {"pending": 1, "yours": 1, "matching": 1})
    assert ids(inbox(cfo, "show=yours")["actions"]) == ids([large])


def test_holds_an_action_at_each_of_its_gates(serve):
    gateway = serve(one_profile(file_write="review"))
    bot, bo = gateway.agent(), gateway.user()
    bo.approve(bot.shell("touch a b")).expect(200)
    summary, = eventually(lambda: inbox(bo, "show=yours")["actions"])
    assert (summary["gate"], summary["changed_files"]) == ("changes", 2)
    assert bo.get("/v1/stats").expect(200)["asked"] == 2


@pytest.mark.store
def test_paging_keeps_its_place_while_actions_are_decided(desk):
    held = [desk.refund(60) for _ in range(5)] + [desk.refund(2000) for _ in range(2)]
    assert [ids(page["actions"]) for page in pages(desk.di, "/v1/inbox?limit=3")] == [
        ids(held[:3]), ids(held[3:6]), ids(held[6:])]
    cursor = inbox(desk.di, "limit=2")["next_cursor"]
    desk.di.approve(held[1]).expect(200)
    assert ids(inbox(desk.di, f"limit=2&cursor={cursor}")["actions"]) == ids(held[2:4])
    for query, cause in (("cursor=1.2", "cursor"), ("order=size", "expiry, oldest, newest"),
                         ("limit=501", "500")):
        assert cause in desk.di.get(f"/v1/inbox?{query}").expect(422)["detail"]
