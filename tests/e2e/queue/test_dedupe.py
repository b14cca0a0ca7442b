"""An identical call joins the action that is open."""

import concurrent.futures

import pytest

from harness import eventually, one_profile


def policy(**approval):
    return {"version": 1, "agents": {"bot": "main", "other": "main"}, "profiles": {"main": {
        "caller_tools": ["refund", "credit", "look", "read_file"], "approval": approval,
        "approval_required": ["refund", "credit", "read_file"]}}}


def call(agent, tool="refund", args=None, **fields):
    return agent.submit(tool, args or {"a": 1, "b": 2}, **{"rejoin": True, **fields})


def test_only_an_identical_call_rejoins(serve):
    gateway = serve(policy())
    bot = gateway.agent()
    first = call(bot)
    size = bot.get("/v1/audit/checkpoint").body
    again = call(bot, args={"b": 2.0, "a": 1}, reason="worded anew")
    assert (again["id"], again["joined"]) == (first["id"], True) and "joined" not in first
    assert bot.get("/v1/audit/checkpoint").body == size

    others = [call(bot, args={"a": 1}), call(bot, "credit"), call(bot, conversation="x"),
              call(bot, on_behalf_of="x"), call(bot, rejoin=False), call(gateway.agent("other")),
              call(bot, enforcement="sandbox"), call(bot, "look"), call(bot, "look")]
    assert len({action["id"] for action in [first, *others]}) == len(others) + 1
    assert (call(bot, "read_file", {"path": "a/../b"})["id"]
            == call(bot, "read_file", {"path": "./b"})["id"])
    gateway.stop()
    gateway.start()
    assert call(bot)["id"] == first["id"]


def test_calls_at_one_moment_make_one_action(serve):
    bot = serve(policy()).agent()
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(lambda _: call(bot)["id"], range(32)))) == 1


@pytest.mark.parametrize("ending", ["claim", "result", "stricter policy"])
def test_an_approval_is_rejoined_while_it_can_be_claimed(serve, ending):
    gateway = serve(policy())
    bot, bo = gateway.agent(), gateway.user()
    first = call(bot)
    bo.approve(first).expect(200)
    again = call(bot)
    assert (again["id"], again["status"], again["joined"]) == (first["id"], "authorized", True)
    if ending == "stricter policy":
        gateway.reload(policy(quorum=2))
    else:
        bot.act(ending, first).expect(200)
    assert call(bot)["status"] == "pending"


def test_an_expired_approval_is_not_rejoined(serve):
    gateway = serve(policy(expires="3s"))
    bot, bo = gateway.agent(), gateway.user()
    first = call(bot)
    bo.approve(first).expect(200)
    assert eventually(lambda: call(bot)["id"] != first["id"])
    assert "expired" in bot.act("claim", first).expect(409)["detail"]


def test_a_run_is_rejoined_until_it_ends(serve):
    bot = serve(one_profile(approval_required=False, limits={"timeout": "5m"})).agent()
    body = {"tool": "shell", "args": {"command": "sleep 300"}, "rejoin": True}
    first, again = (bot.post("/v1/actions?wait=0", body).expect(202) for _ in range(2))
    assert again["id"] == first["id"]
    bot.act("cancel", first).expect(200, 202)
    fresh = bot.post("/v1/actions?wait=0", body).expect(202)
    assert fresh["id"] != first["id"]
    bot.act("cancel", fresh).expect(200, 202)
    keyed = bot.post("/v1/actions", body, {"Idempotency-Key": "k"})
    assert "not both" in keyed.expect(422)["detail"]
