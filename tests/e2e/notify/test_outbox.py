"""Webhooks, and the outbox that every channel is served from."""

import json
import subprocess
import threading

import pytest

from harness import NODE, PATIENCE, ROOT, Gateway, eventually, one_profile
from receivers import Discord, Mattermost, Slack, Teams, Webhook, await_empty_outbox
from receivers import connect  # noqa: F401

REFUNDS = one_profile(caller_tools=["refund"])
UNASKED = one_profile(caller_tools=["refund"], approval_required=False)
DOWN = 503, {}, {}


def admin_of(gateway):
    return gateway.user("root", roles=["admin"])


def listed(admin, query=""):
    return admin.get(f"/v1/deliveries?{query}").expect(200)["deliveries"]


def await_failures(admin, count):
    return eventually(lambda: len(failed := listed(admin, "status=failed")) == count and failed)


def test_standardwebhooks_verifies_both_secrets_during_rotation(connect):
    hook, old, stranger = Webhook(), Webhook("old"), Webhook("stranger")
    hook.config["secret"] = [{"env": "siem_SECRET"}, {"env": "old_SECRET"}]
    gateway = connect(UNASKED, hook, old, stranger)
    hook.await_events(gateway.agent().submit("refund", {"note": "naïve \u202e"}), 1)
    assert "took the sample" in gateway.command("notify", "test", "siem").stdout
    cases = [{"secret": secret, "body": call.body.decode() + extra, "headers": call.headers}
             for call in hook.calls
             for secret, extra in [(hook.secret, ""), (old.secret, ""), (stranger.secret, ""),
                                   (hook.secret, " ")]]
    done = subprocess.run([NODE, ROOT / "tests/e2e/support/verify_webhooks.js"],
                          input=json.dumps(cases),
                          capture_output=True, text=True, check=True, timeout=PATIENCE)
    assert json.loads(done.stdout) == [True, True, False, False] * 2


def test_events_outlast_an_outage_and_a_crash_in_order_and_unchanged(connect):
    hook = Webhook()
    hook.config["retries"] = ["300ms"] * 32
    hook.fault = lambda call: DOWN
    gateway = connect(one_profile(), hook)
    bot, bo = gateway.agent(), gateway.user()
    actions = [bot.shell(f"echo {number}") for number in range(3)]
    eventually(lambda: hook.calls)
    for action in actions:
        bo.approve(action).expect(200)
        bot.wait(action)
    gateway.user("newcomer")
    hook.fault = hook.hang
    count = len(hook.calls)
    eventually(lambda: len(hook.calls) > count)
    gateway.kill()
    hook.fault = lambda call: None
    gateway.start()

    for number, action in enumerate(actions):
        events = hook.await_events(action, 4)
        statuses = ["pending", "approved", "running", "succeeded"]
        assert [event["type"] for event in events] == [f"action.{each}" for each in statuses]
        assert [event["data"]["status"] for event in events] == statuses
        assert [len(event["data"]["votes"]) for event in events] == [0, 1, 1, 1]
        assert events[3]["data"]["result"]["stdout"] == f"{number}\n"
    sent = {(call.headers["webhook-id"], call.body) for call in hook.calls}
    assert len(sent) == len({identity for identity, _ in sent}) == 12


def test_a_groups_webhook_hears_of_an_action_once_it_escalates_to_that_group(connect):
    everything, cfo = Webhook("everything"), Webhook("cfo")
    cfo.config["groups"] = ["cfo"]
    gateway = connect(one_profile(caller_tools=["refund"], approval={
        "groups": ["finance"], "quorum": 2, "escalate": {"after": "200ms", "groups": ["cfo"]},
    }), everything, cfo)
    bo, bot = gateway.user(groups=["cfo"]), gateway.agent()
    action = bot.submit("refund", {})
    cfo.await_events(action, 1)
    bo.approve(action).expect(200)
    bot.act("cancel", action).expect(200)
    told = [("action.pending", "action.submitted"), ("action.pending", "action.escalated"),
            ("action.cancelled", "action.ended")]
    for hook, expected in [(everything, told), (cfo, told[1:])]:
        assert [(event["type"], event["record_type"])
                for event in hook.await_events(action, len(expected))] == expected


def test_one_actions_trouble_holds_up_no_other(connect):
    hook = Webhook()
    hook.config["retries"] = ["1h"]
    hook.fail_next((500, {}, {}))
    gateway = connect(REFUNDS, hook)
    bot, admin = gateway.agent(), admin_of(gateway)
    stuck = bot.submit("refund", {})
    bot.act("cancel", stuck).expect(200)
    hook.await_events(bot.submit("refund", {}), 1)
    second, first = eventually(lambda: len(waiting := listed(admin)) == 2 and waiting)
    assert hook.arrived(stuck) == []
    assert (first["attempts"], first["error"]) == (1, "the reply was HTTP 500")
    assert (second["event"], second["next_attempt_at"]) == ("action.cancelled", None)
    for delivery in (second, first):
        admin.post(f"/v1/deliveries/{delivery['id']}/retry").expect(200)
    assert [event["type"] for event in hook.await_events(stuck, 2)] == [
        "action.pending", "action.cancelled"]


@pytest.mark.parametrize("tool, answer", [
    (Webhook, (429, {}, {"Retry-After": "1"})), (Webhook, (503, {}, {"Retry-After": "1"})),
    (Slack, (429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "1"})),
    (Mattermost, (429, {}, {"Retry-After": "1"})), (Teams, (429, {}, {"Retry-After": "1"})),
    (Discord, (429, {"retry_after": 1.0}, {}))])
def test_retry_after_silences_the_whole_channel(connect, tool, answer):
    receiver = tool()
    receiver.fail_next(answer)
    gateway = connect(REFUNDS, receiver)
    bot, admin = gateway.agent(), admin_of(gateway)
    bot.submit("refund", {})
    bot.submit("refund", {})
    await_empty_outbox(admin)
    assert [call.status for call in receiver.calls] == [answer[0], 200, 200]
    assert receiver.calls[1].at - receiver.calls[0].at >= 0.99


def test_a_pause_outlasts_a_restart_and_costs_no_attempt(connect):
    hook = Webhook()
    hook.fail_next((429, {}, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    gateway = connect(REFUNDS, hook)
    admin = admin_of(gateway)
    action = gateway.agent().submit("refund", {})
    eventually(lambda: listed(admin)[0]["error"])
    gateway.stop()
    gateway.start()
    channel, = admin.get("/v1/channels").expect(200)["channels"]
    assert channel["paused"] and channel["paused_until"] < "2099"
    assert (listed(admin)[0]["attempts"], len(hook.calls)) == (0, 1)
    assert admin.post("/v1/channels/siem/retry").expect(200) == {"retried": 1}
    hook.await_events(action, 1)


@pytest.mark.store
def test_deliveries_of_a_removed_channel_are_shown_until_they_are_sent_or_dropped(connect):
    kept, back, gone = hooks = Webhook("kept"), Webhook("back"), Webhook("gone")
    for hook in hooks:
        hook.fail_next((429, {}, {"Retry-After": "3600"}))
    gateway = connect(REFUNDS, *hooks)
    admin = admin_of(gateway)
    action = gateway.agent().submit("refund", {})
    eventually(lambda: all(each["error"] for each in listed(admin)))

    def restart_with(*remaining):
        gateway.stop()
        (gateway.folder / "assent.yaml").write_text(
            json.dumps({"notify": [hook.config for hook in remaining]}))
        gateway.name_database()
        gateway.start()
        return [(each["name"], each["type"], each["waiting"])
                for each in admin.get("/v1/channels").expect(200)["channels"]]
    assert restart_with(kept) == [("kept", "webhook", 1), ("back", "removed", 1),
                                  ("gone", "removed", 1)]
    assert "channel gone is no longer in assent.yaml, and 1 of its deliveries" in gateway.log
    assert b'assent_deliveries{channel="gone",status="waiting"} 1' in admin.get("/metrics").body
    [stranded] = listed(admin, "channel=gone")
    assert "no longer in assent.yaml" in stranded["error"] and stranded["next_attempt_at"] is None

    admin.post("/v1/channels/kept/drop").expect(409)
    assert admin.post("/v1/channels/gone/drop").expect(200) == {"dropped": 1}
    admin.post("/v1/channels/gone/drop").expect(404)
    assert restart_with(kept, back) == [("kept", "webhook", 1), ("back", "webhook", 1)]
    admin.post("/v1/channels/back/retry").expect(200)
    back.await_events(action, 1)


def test_a_channel_that_hangs_holds_up_neither_decisions_nor_others_nor_a_stop(connect):
    dead, live = Webhook("dead"), Webhook("live")
    dead.config["timeout"] = "1m"
    dead.fault = dead.hang
    gateway = connect(UNASKED, dead, live)
    bot = gateway.agent()
    for _ in range(20):
        live.await_events(bot.submit("refund", {}), 1)
    gateway.stop()
    assert len(dead.calls) == 1
    dead.fault = lambda call: None
    gateway.start()
    eventually(lambda: len(dead.arrived()) == 20)


def test_failed_deliveries_are_listed_and_can_be_sent_again(connect):
    hook = Webhook()
    hook.config["retries"] = ["10ms", "20ms"]
    hook.fault = lambda call: (302, {"echo": call.path}, {"Location": hook.url + "/moved"})
    gateway = connect(UNASKED, hook)
    bot, admin = gateway.agent(), admin_of(gateway)
    actions = [bot.submit("refund", {"amount": amount}) for amount in range(3)]
    failed = await_failures(admin, 3)
    assert [(each["action"], each["attempts"], each["next_attempt_at"]) for each in failed] == [
        (action["id"], 3, None) for action in reversed(actions)]
    assert "redirects are not followed" in failed[0]["error"]
    assert {call.path for call in hook.calls} == {"/hook/in-the-url"}
    assert "in-the-url" not in json.dumps(failed) + gateway.log

    page = admin.get("/v1/deliveries?limit=2&channel=siem").expect(200)
    assert page["deliveries"] + listed(admin, f"cursor={page['next_cursor']}") == failed
    assert admin.get("/v1/deliveries?status=lost").status == 422
    assert admin.get("/v1/deliveries?channel=nowhere").status == 404
    retry = f"/v1/deliveries/{failed[0]['id']}/retry"
    assert gateway.user().post(retry).status == bot.get("/v1/deliveries").status == 403

    hook.fault = lambda call: None
    assert admin.post(retry).expect(200)["status"] == "waiting"
    await_empty_outbox(admin)
    assert len(hook.arrived()) == 1 and admin.post(retry).status == 404
    assert admin.post("/v1/channels/siem/retry").expect(200) == {"retried": 2}
    eventually(lambda: not listed(admin))
    assert len(hook.arrived()) == 3


def test_410_pauses_a_webhook_until_an_admin_sends_again(connect):
    hook = Webhook()
    hook.fail_next((410, {}, {}))
    gateway = connect(UNASKED, hook)
    bot, admin = gateway.agent(), admin_of(gateway)
    bot.submit("refund", {})
    await_failures(admin, 1)
    bot.submit("refund", {})
    assert admin.get("/v1/channels").expect(200)["channels"] == [{
        "name": "siem", "type": "webhook", "waiting": 1, "failed": 1, "dropped": 0,
        "paused": True, "paused_until": None}]
    admin.post("/v1/channels/siem/retry").expect(200)
    eventually(lambda: len(hook.arrived()) == 2)


def test_ok_false_is_a_failure_that_names_its_fix(connect):
    chat = Slack()
    chat.rooms.clear()
    gateway = connect(REFUNDS, chat)
    admin = admin_of(gateway)
    action = gateway.agent().submit("refund", {})
    failed, = await_failures(admin, 1)
    assert "channel_not_found" in failed["error"] and failed["attempts"] == 3
    assert "invite the app" in gateway.command("notify", "test", "ops", expect=1).stderr
    chat.rooms.add("C0OPS")
    admin.post(f"/v1/deliveries/{failed['id']}/retry").expect(200)
    chat.await_card(action, "Approval needed")


def test_chat_outlasts_an_outage_and_asks_about_nothing_that_has_ended(connect):
    chats = [tool(tool.__name__) for tool in (Slack, Mattermost, Discord, Teams)]
    for chat in chats:
        chat.config["retries"] = ["300ms"] * 32
        chat.fault = lambda call: "hang up"
    gateway = connect(REFUNDS, *chats)
    bot, admin = gateway.agent(), admin_of(gateway)
    waiting, ended = bot.submit("refund", {}), bot.submit("refund", {})
    bot.act("cancel", ended).expect(200)
    eventually(lambda: all(chat.calls for chat in chats))
    gateway.stop()
    for chat in chats:
        chat.fail_next(DOWN)
    gateway.start()
    await_empty_outbox(admin)
    for chat in chats:
        assert len(chat.messages) == 2
        chat.await_card(waiting, "Approval needed")
        assert chat.buttons(chat.await_card(ended, "Cancelled")) == {}
        assert chat.name + " took" in gateway.command("notify", "test", chat.name).stdout


def test_a_vote_while_the_card_is_being_posted_still_updates_it(connect):
    chat, may_answer = Slack(), threading.Event()
    chat.fault = lambda call: None if may_answer.wait(PATIENCE) else "hang up"
    gateway = connect(REFUNDS, chat)
    bo = gateway.user()
    action = gateway.agent().submit("refund", {})
    eventually(lambda: chat.calls)
    bo.approve(action).expect(200)
    may_answer.set()
    chat.await_card(action, "Authorized")
    assert [call.path for call in chat.calls] == ["/api/chat.postMessage", "/api/chat.update"]


@pytest.mark.store
def test_the_backlog_is_bounded_and_copies_no_content(connect):
    hook = Webhook()
    hook.config |= {"backlog": 5, "retries": ["1h"]}
    hook.fault = lambda call: DOWN
    gateway = connect(UNASKED, hook)
    bot, admin = gateway.agent(), admin_of(gateway)
    actions = [bot.submit("refund", {"note": "PRIVATE"}) for _ in range(12)]
    eventually(lambda: admin.get("/v1/channels").json["channels"][0]["dropped"] == 7)
    assert [each["action"] for each in listed(admin)] == [each["id"] for each in actions[:6:-1]]
    assert "backlog of 5 is full" in gateway.log
    gateway.stop()
    assert gateway.tables_holding("PRIVATE") == {"payloads"}


def test_a_webhook_masks_credentials_wherever_they_recur_and_is_bounded(connect):
    hook = Webhook()
    hook.config["events"] = ["action.succeeded", "action.authorized"]
    bot = connect(UNASKED, hook).agent()
    event, = hook.await_events(bot.shell("f() { echo $2; }; f --token DUMMY123"), 1)
    assert event["data"]["args"]["command"].endswith("--token [masked]")
    assert event["data"]["result"]["stdout"] == "[masked]\n"
    assert (event["masked"], event["cut"]) == (True, False) and b"DUMMY" not in hook.calls[0].body

    event, = hook.await_events(bot.submit("refund", {"password": "allow"}), 1)
    assert event["data"]["decision"]["effect"] == "allow"

    event, = hook.await_events(bot.shell("seq 100000"), 1)
    assert event["cut"] and event["data"]["result"]["stdout"].endswith("bytes in all]")
    event, = hook.await_events(bot.submit("refund", {"rows": ["x" * 1000] * 1000}), 1)
    assert event["cut"] and event["data"]["args"] is None and event["data"]["tool"] == "refund"


HOOK = {"name": "a", "type": "webhook", "url": "https://hooks.invalid/in-the-url",
        "secret": {"env": "SECRET"}}


@pytest.mark.parametrize("channels, cause", [
    ([{**HOOK, "type": "slak"}], "slack"),
    ([{**HOOK, "events": ["action.pendng"]}], "action.pending"),
    ([{**HOOK, "token": {"env": "SECRET"}}], "token"),
    ([{**HOOK, "secret": "whsec_in-the-url"}], "this file holds no secrets"),
    ([{**HOOK, "secret": [{"env": "SECRET"}] * 3}], "a list of two"),
    ([{**HOOK, "secret": {"env": "UNSET"}}], "UNSET is not set"),
    ([{**HOOK, "secret": {"env": "SHORT"}}], "openssl rand"),
    ([{**HOOK, "url": "ftp://127.0.0.1/in-the-url"}], "http or https"),
    ([{**HOOK, "groups": []}], "at least one"),
    ([{"name": "a", "type": "slack", "team": "T1", "channel": "#ops", "token": {"env": "SECRET"},
       "signing_secret": {"env": "SECRET"}}], "not a name"),
    ([{"name": "a", "type": "teams"}], "url"),
    ([HOOK, HOOK], "another channel"),
    ([{**HOOK, "name": "b"}], 'no channel "a"'),
])
def test_a_wrong_channel_is_explained_without_its_secrets(tmp_path, channels, cause):
    gateway = Gateway(tmp_path / "state", config=json.dumps({"notify": channels}),
                      env={"SECRET": "whsec_" + "A" * 32, "SHORT": "whsec_in-the-url"})
    message = gateway.command("notify", "test", "a", expect=1).stderr
    assert cause in message and "in-the-url" not in message


def test_notify_test_explains_a_receiver_that_is_silent_or_gone(connect):
    chat = Teams()
    chat.config["timeout"] = "200ms"
    chat.fault = chat.hang
    gateway = connect(REFUNDS, chat)
    assert "within 0.2 seconds" in gateway.command("notify", "test", "ops", expect=1).stderr
    chat.close()
    message = gateway.command("notify", "test", "ops", expect=1).stderr
    assert "Connection refused" in message and "in-the-url" not in message


def test_notify_test_tells_a_wrong_secret_from_a_wrong_url(connect):
    hook = Webhook()
    hook.fail_next((401, {}, {}), (404, {}, {}))
    gateway = connect(REFUNDS, hook)
    for advice in ("the same secret", "check `url`"):
        assert advice in gateway.command("notify", "test", "siem", expect=1).stderr
