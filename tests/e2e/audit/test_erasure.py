"""Erasure, retention and legal holds."""

import concurrent.futures
import datetime
import json

import pytest

from forgery import failure
from harness import assent, eventually, one_profile, read_lines
from identity import invited
from receivers import Webhook, connect  # noqa: F401

POLICY = one_profile(caller_tools=["ping", "refund"], file_write="review",
                     approval_required=["refund"], limits={"pending": 1000})
LEAVING = """
    import os
    mark = 'MARK' + '-of-run'
    os.makedirs('/tmp/artifacts', exist_ok=True)
    open('/tmp/artifacts/chart.txt', 'w').write(mark)
    open('made', 'w').write(mark)
    print(mark * 2000)  # MARK-of-code
"""


def traces(gateway, text):
    """The files that hold it, and the tables."""
    return {str(path.relative_to(gateway.folder)) for path in gateway.folder.rglob("*")
            if path.is_file() and text.encode() in path.read_bytes()} | gateway.tables_holding(text)


def erase(gateway, *flags, **options):
    return gateway.command("audit", "erase", *flags, **options)


def finished(bot, **args):
    action = bot.submit("ping", args)
    bot.act("claim", action).expect(200)
    return action


def soon():
    moment = datetime.datetime.now(datetime.timezone.utc)
    eventually(lambda: datetime.datetime.now(datetime.timezone.utc) - moment
               > datetime.timedelta(milliseconds=3))
    return (moment + datetime.timedelta(milliseconds=2)).isoformat(timespec="milliseconds")


def test_an_actions_bytes_go_from_every_file_and_the_log_still_verifies(serve):
    gateway = serve(POLICY)
    bot, bo = gateway.agent(), gateway.user()
    kept, action = finished(bot, note="KEPT"), bot.python(LEAVING, reason="MARK-of-reason")
    assert {path.split("/")[0] for path in traces(gateway, "MARK-of-run")} >= (
        {"files"} if gateway.database_url else {"staged", "artifacts"})
    assert "still open" in erase(gateway, "--action", action["id"], expect=1).stderr
    bo.act("reject", action, comment="MARK-of-comment").expect(200)

    erase(gateway, "--action", action["id"])
    assert traces(gateway, "MARK-of-") == set() and traces(gateway, "KEPT")
    assert {"agreed": 1, "erased": 1, "ok": True}.items() <= gateway.verify().items()
    shown = bo.fetch(action)
    assert (shown["status"], shown["args"], shown["result"]) == ("rejected", None, None)
    assert "erased" in assent("show", action["id"], env={
        "ASSENT_URL": gateway.url, "ASSENT_USER_TOKEN": bo.token}).stdout
    assert bo.get(f"/v1/actions/{action['id']}/artifacts/chart.txt").status == 404
    assert [listed["id"] for listed in bo.get("/v1/actions").json["actions"]] == [
        action["id"], kept["id"]]
    receipt = gateway.folder.with_name("receipt")
    receipt.write_bytes(bo.get(f"/v1/actions/{action['id']}/receipt").body)
    assert "erased" in assent("audit", "verify", receipt, "--key", gateway.key()).stdout


def test_an_erasure_excuses_only_what_it_lists(serve):
    gateway = serve(POLICY)
    bot = gateway.agent()
    finished(bot)
    erase(gateway, "--action", finished(bot)["id"])
    export = gateway.export()
    lines = (export / "payloads.jsonl").read_text().splitlines(keepends=True)
    (export / "payloads.jsonl").write_text("".join(lines[:-1]))
    assert "is missing" in failure(export, gateway.key())


def test_scattered_erasures_leave_nothing_in_free_space_or_the_journal(serve):
    gateway = serve(POLICY)
    bot = gateway.agent()
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        actions = list(pool.map(lambda n: finished(bot, text=f"_MARK_{n}_" * (1 + n * 37 % 900)),
                                range(300)))
    for number in range(0, 300, 29):
        erase(gateway, "--action", actions[number]["id"])
        assert traces(gateway, f"_MARK_{number}_") == set()
    cutoff = soon()
    finished(bot, text="NEWER")
    erase(gateway, "--before", cutoff)
    assert traces(gateway, "NEWER") and not traces(gateway, "_MARK_")
    assert {"agreed": 1, "erased": 300}.items() <= gateway.verify().items()


def test_a_person_goes_with_their_name_accounts_and_comments(serve):
    gateway = serve(POLICY)
    bot, admin = gateway.agent(), gateway.user("ada", ["admin"])
    leaver = gateway.user("zenobia")
    gateway.command("user", "set", "zenobia", "--chat", "ops=UZENOBIA",
                    "--email", "Queen@palmyra.example")
    browser = invited(gateway, "zenobia")
    voted = bot.submit("refund", {"order": "KEPT"})
    leaver.act("reject", voted, comment="zenobia was here").expect(200)
    bot.submit("unknown", {}, on_behalf_of="queen@palmyra.example")
    asked = bot.submit("refund", {}, on_behalf_of="zenobia")
    assert asked["id"] in erase(gateway, "--user", "zenobia", expect=1).stderr
    assert leaver.get("/v1/actions").status == 200
    bot.act("cancel", asked).expect(200)

    erase(gateway, "--user", "zenobia")
    assert traces(gateway, "zenobia") == traces(gateway, "UZENOBIA") == set()
    assert traces(gateway, "palmyra") == set()
    assert leaver.get("/v1/actions").status == 401 and not browser.is_signed_in
    shown = admin.fetch(voted)
    assert shown["args"] == {"order": "KEPT"} and shown["votes"][0]["user"].startswith("usr_")
    assert gateway.verify()["agreed"] == 0
    gateway.stop()
    gateway.start()
    gateway.user("zenobia").approve(bot.submit("refund", {})).expect(200)
    assert gateway.verify()["agreed"] == 1


def test_what_is_open_or_in_force_outlasts_any_period(serve):
    gateway = serve({**POLICY, "agents": {"bot": "main", "first-policy": "main"}})
    bot, bo = gateway.agent(), gateway.user()
    finished(bot, note="OLD-NOTE")
    gateway.reload(POLICY)
    waiting, claimable = bot.submit("refund", {"note": "WAITING"}), bot.submit("ping", {})
    erase(gateway, "--before", soon())
    assert not traces(gateway, "OLD-NOTE")
    bot.act("claim", claimable).expect(200)
    bo.approve(waiting).expect(200)
    bot.act("claim", waiting).expect(200)
    assert {"agreed": 2, "erased": 1}.items() <= gateway.verify().items()

    erase(gateway, "--before", soon())
    assert traces(gateway, "first-policy") == traces(gateway, "WAITING") == set()
    gateway.stop()
    gateway.start()
    assert finished(bot)["status"] == "authorized" and gateway.verify()["agreed"] == 1


def test_a_replaced_policy_stays_as_long_as_an_action_that_it_decided(serve):
    gateway = serve({**POLICY, "agents": {"bot": "main", "first-policy": "main"}})
    bot = gateway.agent()
    waiting = bot.submit("refund", {})
    gateway.reload(POLICY)
    erase(gateway, "--before", soon())
    assert traces(gateway, "first-policy") and gateway.verify()["agreed"] == 1
    bot.act("cancel", waiting).expect(200)
    erase(gateway, "--before", soon())
    assert not traces(gateway, "first-policy")
    assert "of 0 records" in erase(gateway, "--before", soon()).stdout


def test_a_plan_goes_with_the_original_of_an_edited_step(serve):
    gateway = serve(POLICY)
    bot, bo, di = gateway.agent(), gateway.user(), gateway.user("di")
    plan = bot.post("/v1/plans", {"steps": [
        {"id": "a", "tool": "shell", "args": {"command": "echo ORIGINAL"}},
        {"id": "b", "tool": "refund", "args": {"order": {"$ref": "a.stdout"}}}]}).expect(200, 202)
    held = eventually(lambda: bot.fetch(plan)["steps"][1]["action"])
    edit = bo.act("edit", held, digest=held["digest"], args={"order": "other"}).expect(200, 202)
    bot.act("claim", di.approve(edit).expect(200)).expect(200)
    assert bot.wait(plan)["status"] == "succeeded"
    erase(gateway, "--action", plan["id"])
    assert not traces(gateway, "ORIGINAL")


@pytest.mark.store
def test_a_hold_keeps_the_names_in_an_action_and_the_actions_for_a_name(serve):
    gateway = serve({**POLICY, "agents": {"bot": "main"}})
    bot, bo = gateway.agent(), gateway.user()
    gateway.user("carla")
    voted, denied = bot.submit("refund", {}), bot.submit("unknown", {}, on_behalf_of="carla")
    bo.act("reject", voted).expect(200)
    assert denied["status"] == "denied"
    for held, erased in ((["--action", voted["id"]], ["--user", "bo"]),
                         (["--user", "carla"], ["--action", denied["id"]])):
        hold = gateway.command("audit", "hold", *held).stdout.strip()
        assert hold in erase(gateway, *erased, expect=1).stderr
        gateway.command("audit", "release", hold)
        erase(gateway, *erased)


@pytest.mark.store
def test_the_action_behind_a_live_grant_is_kept(serve):
    gateway = serve(POLICY)
    bot, bo = gateway.agent(), gateway.user()
    action = bot.submit("refund", {})
    granted = bo.approve(action, grant={"for": "1h"}).json["granted"]
    bot.act("claim", action).expect(200)
    assert "still in use" in erase(gateway, "--action", action["id"], expect=1).stderr
    bo.post(f"/v1/grants/{granted}/revoke").expect(200)
    erase(gateway, "--action", action["id"])


@pytest.mark.parametrize("scope", ["action", "agent", "user", "all"])
def test_a_legal_hold_keeps_content_until_it_is_released(serve, scope):
    gateway = serve(POLICY)
    bot, bo, other = gateway.agent(), gateway.user(), gateway.agent("other", "main")
    action = bot.submit("refund", {"note": "HELD"})
    bo.act("reject", action).expect(200)
    finished(other, note="FREE")
    subject = {"action": [action["id"]], "agent": ["bot"], "user": ["bo"], "all": []}[scope]
    hold = gateway.command("audit", "hold", f"--{scope}", *subject, "--comment=case").stdout.strip()
    assert hold in gateway.command("audit", "holds").stdout

    assert hold in erase(gateway, "--action", action["id"], expect=1).stderr
    erase(gateway, "--before", soon())
    assert traces(gateway, "HELD") and bool(traces(gateway, "FREE")) == (scope == "all")
    gateway.command("audit", "release", hold)
    assert "no such legal hold" in gateway.command("audit", "release", hold, expect=1).stderr
    erase(gateway, "--before", soon())
    assert not traces(gateway, "HELD")
    assert [record["held"] for record in gateway.records() if "hold" in record] == [True, False]


@pytest.mark.store
def test_the_gateway_applies_its_retention_period(serve):
    gateway = serve(POLICY, "retention: 1s")
    bot = gateway.agent()
    waiting, action = bot.submit("refund", {"note": "WAITING"}), finished(bot, note="OLD-NOTE")
    eventually(lambda: bot.fetch(action)["args"] is None and not traces(gateway, "OLD-NOTE"))
    assert bot.fetch(waiting)["args"] == {"note": "WAITING"}


def test_a_notification_that_still_waits_carries_nothing_erased(connect):  # noqa: F811
    hook = Webhook()
    hook.fault = lambda call: (503, {}, {})
    hook.config["retries"] = ["200ms"] * 30
    gateway = connect(POLICY, hook)
    action = finished(gateway.agent(), note="SECRET-NOTE")
    erase(gateway, "--action", action["id"])
    tried = len(hook.calls)
    eventually(lambda: len(hook.calls) > tried + 1)
    hook.fault = lambda call: None
    assert "SECRET-NOTE" not in json.dumps(hook.await_events(action, 1))


@pytest.fixture(scope="module")
def unerased(serve_shared):
    return serve_shared(POLICY)


@pytest.mark.parametrize("flags, code, cause", [
    ([], 2, "one of"), (["--user=a", "--action=b"], 2, "one of"),
    (["--before=soon"], 2, "soon"), (["--before=2999-01-01"], 2, "future"),
    (["--action=act_" + "0" * 32], 1, "act_0"), (["--user=nobody"], 1, "nobody")])
def test_a_wrong_erasure_is_refused_and_not_logged(unerased, flags, code, cause):
    gateway = unerased
    assert cause in erase(gateway, *flags, expect=code).stderr
    assert "content.erased" not in {
        record["type"] for record in read_lines(gateway.export() / "records.jsonl")}
