"""Votes from Slack, Mattermost and Discord, and the callbacks that must not count as one."""

import copy
import json
import re
import time
import urllib.parse

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from harness import Client, one_profile
from receivers import Discord, Mattermost, Slack, await_empty_outbox, member
from receivers import connect  # noqa: F401

every_tool = pytest.mark.parametrize("tool", [Slack, Mattermost, Discord])
REFUNDS = one_profile(caller_tools=["refund"])


def refusals(gateway):
    return [record for record in gateway.records() if record["type"] == "vote.refused"]


@every_tool
def test_a_quorum_from_chat_and_api_runs_the_action_and_the_card_follows(connect, tool):
    chat = tool()
    gateway = connect(one_profile(approval={"quorum": 2, "groups": ["web"]}), chat)
    member(chat, groups=["web"])
    ana, bot = gateway.user("ana", groups=["web"]), gateway.agent()
    action = bot.shell("echo hello", reason="to greet")

    card = chat.await_card(action)
    for words in ("bot: shell", "echo hello", "to greet", "requires approval", "0 of 2 from web",
                  "Expires", 'network: "none"'):
        assert words in chat.text(card)
    assert action["url"] in json.dumps(card)
    chat.approve(card, chat.account)
    card = chat.await_card(action, "1 of 2 from web\nbo approved (chat)")
    chat.approve(card, chat.account)
    assert "already voted" in chat.told.pop()
    assert bot.fetch(action)["status"] == "pending"

    ana.approve(action).expect(200)
    done = bot.wait(action)
    assert done["result"]["stdout"] == "hello\n"
    assert [(vote["user"], vote["via"], vote.get("channel")) for vote in done["votes"]] == [
        ("bo", "chat", "ops"), ("ana", "api", None)]
    assert chat.buttons(chat.await_card(action, "Succeeded")) == {}
    assert len(chat.messages) == 1
    vote = next(record for record in gateway.records(action) if record["type"] == "action.voted")
    assert (vote["via"], vote["channel"], vote["digest"]) == ("chat", "ops", action["digest"])


def test_a_quorum_that_an_escalation_completes_is_released_from_its_card(connect):
    chat = Slack()
    late = {"groups": ["dev"], "escalate": {"after": "1s", "groups": ["cfo"]}}
    gateway = connect(one_profile(caller_tools=["pay"], rules=[
        {"effect": "ask", "tool": "pay", "approval": approval}
        for approval in ({"groups": ["cfo"]}, late)]), chat)
    member(chat, groups=["cfo"])
    bot = gateway.agent()
    action = bot.submit("pay", {})
    chat.approve(chat.await_card(action), chat.account)
    if bot.fetch(action)["status"] == "pending":  # unless the vote came after the escalation
        chat.approve(chat.await_card(action, "once more"), chat.account)
    assert bot.fetch(action)["status"] == "authorized"


@pytest.mark.store
def test_a_card_is_redrawn_when_a_voter_who_returns_completes_its_quorum(connect):
    chat = Slack()
    gateway = connect(one_profile(caller_tools=["pay"], rules=[
        {"effect": "ask", "tool": "pay", "approval": {"quorum": 2}}]), chat)
    bo, cy = member(chat), gateway.user("cy")
    action = gateway.agent().submit("pay", {})
    cy.approve(action, grant={}).expect(200)
    chat.await_card(action, "A grant was offered")
    gateway.command("user", "disable", "cy")
    bo.approve(action).expect(200)
    chat.await_card(action, "bo approved")
    gateway.command("user", "enable", "cy")
    chat.approve(chat.await_card(action, "once more"), chat.account)
    assert bo.fetch(action)["status"] == "authorized"


def test_a_card_shows_what_changed_in_a_file_that_moved(connect):
    chat = Slack()
    gateway = connect(one_profile(file_write="review", approval_required=False), chat)
    bot, bo = gateway.agent(), member(chat)
    bo.approve(bot.shell("seq 101 130 > old.txt")).expect(200)
    action = bot.shell("sed s/115/changed/ old.txt > new.txt; rm old.txt")
    card = str(chat.await_card(action, "+changed"))
    assert "-115" in card and "-130" not in card and "+130" not in card


@every_tool
def test_reject_asks_for_a_reason_which_the_agent_gets(connect, tool):
    chat = tool()
    gateway = connect(REFUNDS, chat)
    bo, bot = member(chat), gateway.agent()
    action = bot.submit("refund", {"amount": 5})
    chat.reject(chat.await_card(action), chat.account, "Too soon + 100% wrong & <é>")
    assert bot.fetch(action)["error"] == "bo rejected it: Too soon + 100% wrong & <é>"
    assert chat.buttons(chat.await_card(action, "Too soon + 100% wrong & <é>")) == {}

    # The form is open while somebody decides elsewhere.
    action = bot.submit("refund", {"amount": 6})
    chat.press(chat.await_card(action), "Reject", chat.account)
    assert bot.fetch(action)["status"] == "pending"
    bo.approve(action).expect(200)
    chat.submit(chat.account, "No")
    assert "authorized, not pending" in chat.told.pop()


@every_tool
def test_a_click_by_nobody_or_by_the_ineligible_is_refused_and_logged(connect, tool):
    chat = tool()
    gateway = connect(one_profile(caller_tools=["refund"], approval={"groups": ["finance"]}), chat)
    member(chat)
    member(chat, "cy", "777", groups=["finance"])
    bot = gateway.agent()
    action = bot.submit("refund", {"amount": 5})
    gateway.command("user", "disable", "cy")
    card = chat.await_card(action)
    for account, cause in [("555000555", "belongs to no approver"), ("777", "only an enabled"),
                           (chat.account, "none of the groups")]:
        chat.approve(card, account)
        assert cause in chat.told.pop()
        chat.reject(card, account, "No")
        assert cause in chat.told.pop()
    assert chat.forms == [] and bot.fetch(action)["status"] == "pending"

    logged = refusals(gateway)
    assert [(record["action"], record["via"], record["channel"]) for record in logged] == [
        (action["id"], "chat", "ops")] * 6
    assert (logged[0]["actor"], logged[0]["payloads"]["account"]) == ("gateway", "555000555")
    assert "555000555" not in (gateway.export() / "records.jsonl").read_text()


def slack_forgeries(chat, card):
    def click(changes=None, **options):
        return chat.click(card, "Approve", chat.account, changes, **options)
    body, headers = click()
    yield 401, click(secret="not the secret")
    yield 401, click(age=400)
    yield 401, click(age=-400)
    yield 401, (body, {})
    yield 401, (body + b"&x", headers)
    yield 401, (body.replace(chat.account.encode(), b"U0ANA"), headers)
    yield 401, (body, {**headers, "X-Slack-Request-Timestamp": "1"})
    yield 403, click({"team": {"id": "T0THEIRS"}})
    yield 403, click({"team": None, "user": {"id": chat.account}})
    yield 400, click({"actions": []})
    yield 400, click({"actions": [{"action_id": "approve", "value": "act_1:x"}]})
    yield 400, click({"user": {"id": 7}})
    for form in (b"", b"payload=%7B", b"payload=%00", b"ssl_check=1"):
        yield 400, chat.sign(form)
    yield 413, chat.sign(b"x" * 300000)


def mattermost_forgeries(chat, card):
    def click(changes):
        return chat.click(card, "Approve", chat.account, changes)
    rejecting = chat.buttons(card)["Reject"]["integration"]["context"]["pass"]
    verb, ticket, until, code = rejecting.split(" ")
    for forged in ("", 5, f"approve {ticket} {until} {code}", f"{verb} {ticket} 9{until} {code}"):
        yield 401, click({"context": {"pass": forged}})
    yield 401, click({"context": None})
    yield 401, click({"type": "dialog_submission", "state": rejecting})
    yield 403, click({"channel_id": "elsewhere"})
    yield 401, click({"user_id": ""})
    yield 401, click({"context": {"pass": chat.make_pass(f"approve {ticket} 1700000000000")}})
    for trigger in (None, "", "?", chat.trigger(chat.account, age=31)):
        yield 401, click({"trigger_id": trigger})
    old = chat.make_pass(f"approve {ticket} 1700000000000", chat.account, "dialog")
    yield 401, chat.submission({"state": old, "elements": []}, chat.account)
    yield 400, (b"{", {})


def discord_forgeries(chat, card):
    def click(changes=None, **options):
        return chat.click(card, "Approve", chat.account, changes, **options)
    body, headers = click()
    yield 401, click(key=ed25519.Ed25519PrivateKey.generate())
    yield 401, click(age=400)
    yield 401, (body, {})
    yield 401, (body + b" ", headers)
    yield 401, (body.replace(chat.account.encode(), b"777"), headers)
    yield 401, (b'{"type":1}', headers)
    yield 403, click({"guild_id": "1"})
    yield 400, click({"data": {"custom_id": "approve:"}})
    yield 400, click({"member": None})
    yield 400, click({"type": 2})
    yield 400, chat.sign(b"{")


@pytest.mark.parametrize("tool, forgeries", [
    (Slack, slack_forgeries), (Mattermost, mattermost_forgeries), (Discord, discord_forgeries)])
def test_forged_old_malformed_and_replayed_callbacks_change_nothing(connect, tool, forgeries):
    chat = tool()
    gateway = connect(one_profile(caller_tools=["refund"], approval={"quorum": 2}), chat)
    member(chat)
    bot = gateway.agent()
    action = bot.submit("refund", {"amount": 5})
    card = chat.await_card(action)

    def checkpoint():
        return bot.get("/v1/audit/checkpoint").body
    before = checkpoint()
    for status, callback in forgeries(chat, card):
        assert chat.send(callback).status == status, callback
    assert chat.send(chat.click(card, "Approve", chat.account), "nowhere").status == 404
    assert checkpoint() == before

    genuine = [chat.approval(card, account) for account in (chat.account, "555")]
    assert [chat.send(callback).status for callback in genuine] == [200, 200]
    before = checkpoint()
    gateway.stop()
    gateway.start()
    assert [chat.send(callback).status for callback in genuine] == [409, 409]
    assert checkpoint() == before and len(bot.fetch(action)["votes"]) == 1


def test_a_mattermost_vote_is_the_clickers_own(connect):
    """bo knows both buttons' passes, and has genuine triggers of their own."""
    chat, ana, cy = Mattermost(), "a" * 26, "y" * 26
    gateway = connect(one_profile(caller_tools=["refund"], approval={"quorum": 2}), chat)
    member(chat)
    member(chat, "ana", ana)
    bot = gateway.agent()
    action = bot.submit("refund", {"amount": 5})
    card = chat.await_card(action)
    before = bot.get("/v1/audit/checkpoint").body

    def refusal(callback):
        return chat.send(callback).expect(401)["detail"]
    forger = ec.generate_private_key(ec.SECP256R1())
    for label in ("Approve", "Reject"):
        # The answer does not tell ana, who may vote, from cy, who is nobody.
        assert len({refusal(chat.click(card, label, victim, {"trigger_id": trigger}))
                    for victim in (ana, cy)
                    for trigger in (chat.trigger(chat.account), chat.trigger(victim, key=forger))
                    }) == 1
        assert chat.forms == []

        # Even with the victim's own trigger, bo gets nothing to vote with.
        for victim in (ana, cy):
            assert chat.send(chat.click(card, label, victim)).expect(200) == {}
            assert chat.forms.pop()["user"] == victim

        chat.press(card, label, chat.account)
        form = chat.forms.pop()
        assert action["id"] in form["introduction_text"] and form["submit_label"] == label
        verb, ticket, until, code = form["state"].split(" ")
        assert int(until) / 1000 <= time.time() + 15 * 60
        refusal(chat.submission(form, ana, "As ana"))
        refusal(chat.click(card, label, chat.account, {"context": {"pass": form["state"]}}))
        other = {"approve": "reject", "reject": "approve"}[verb]
        button = chat.buttons(card)[label]["integration"]["context"]["pass"]
        for state, account in [
                (button, chat.account), (button, ""),
                (f"{other} {ticket} {until} {code}", chat.account),
                # 0.1.0 made this state for whichever user a callback named.
                (chat.make_pass(f"reason {ticket} {until}", ana), ana)]:
            refusal(chat.submission(form | {"state": state}, account, "No"))
    assert bot.get("/v1/audit/checkpoint").body == before

    # A button of a card that 0.1.0 posted opens a dialog too.
    released = {"context": {"pass": chat.make_pass(f"approve {ticket} {until}")}}
    chat.send(chat.click(card, "Approve", chat.account, released)).expect(200)
    assert bot.fetch(action)["votes"] == []
    body, headers = chat.submission(chat.forms.pop(), chat.account)
    assert [chat.send((each, headers)).status for each in (body, body + b" ")] == [200, 409]
    assert [vote["user"] for vote in bot.fetch(action)["votes"]] == ["bo"]
    chat.approve(card, ana)
    assert bot.fetch(action)["status"] == "authorized"


def test_discord_gets_its_pong(connect):
    chat = Discord()
    connect(REFUNDS, chat)
    assert chat.send(chat.sign(b'{"type": 1}')).expect(200) == {"type": 1}


def test_a_guest_from_another_slack_workspace_is_nobody(connect):
    chat = Slack()
    chat.config["app"] = "A0APP"
    gateway = connect(REFUNDS, chat)
    member(chat)
    action = gateway.agent().submit("refund", {"amount": 5})
    card = chat.await_card(action)
    assert chat.send(chat.click(card, "Approve", chat.account, {"api_app_id": "A0X"})).status == 403
    guest = {"user": {"id": chat.account, "team_id": "T0THEIRS"}}
    assert chat.send(chat.click(card, "Approve", chat.account, guest)).status == 200
    assert [record["actor"] for record in refusals(gateway)] == ["gateway"]


def test_one_slack_app_serves_several_channels_through_one_url(connect):
    chat = Slack()
    chat.rooms.add("C0FINANCE")
    finance = {**chat.config, "name": "finance", "channel": "C0FINANCE"}
    chat.config["profiles"] = ["other"]
    gateway = connect(REFUNDS, chat, also=[finance])
    member(chat)
    bot = gateway.agent()
    action = bot.submit("refund", {"amount": 5})
    chat.reject(chat.await_card(action), chat.account, "No")
    assert bot.fetch(action)["votes"][0]["channel"] == "finance"


@every_tool
def test_each_gate_has_its_own_card_and_digest(connect, tool):
    chat = tool()
    gateway = connect(one_profile(file_write="review"), chat)
    member(chat)
    bot = gateway.agent()
    action = bot.shell("echo new > page.txt; chmod 755 page.txt")
    first = chat.await_card(action)
    chat.approve(first, chat.account)
    second = chat.await_card(action, "Approval needed for changes", index=1)
    assert "added page.txt (mode 100755)" in chat.text(second) and "\n+new" in chat.text(second)
    assert chat.buttons(chat.await_card(action, "changes await review", index=0)) == {}

    chat.approve(first, chat.account)
    assert "digest differs" in chat.told.pop()
    assert not (gateway.workspace() / "page.txt").exists()
    chat.approve(second, chat.account)
    assert bot.wait(action)["status"] == "succeeded"
    assert (gateway.workspace() / "page.txt").read_text() == "new\n"
    for index in (0, 1):
        chat.await_card(action, "Succeeded", index=index)


def test_approve_is_refused_where_the_card_did_not_offer_it(connect):
    chat = Slack()
    gateway = connect(one_profile(caller_tools=["refund"], rules=[{
        "id": "strong", "effect": "ask", "tool": "shell", "approval": {"via": ["api"]}}]), chat)
    member(chat)
    bot = gateway.agent()
    for action, cause in [(bot.submit("refund", {"note": "x" * 5000}), "cannot show all"),
                          (bot.shell("true"), "must be approved via api")]:
        card = copy.deepcopy(chat.await_card(action))
        assert list(chat.buttons(card)) == ["Reject"]
        chat.buttons(card)["Reject"]["action_id"] = "approve"
        chat.press(card, "Reject", chat.account)
        assert cause in chat.told.pop()
        assert bot.fetch(action)["status"] == "pending"


def test_no_link_decides_anything(connect):
    chat = Mattermost()
    gateway = connect(REFUNDS, chat)
    bo, bot = member(chat), gateway.agent()
    action = bot.submit("refund", {"amount": 5})
    links = set(re.findall(r"http://[^\s\")]+", json.dumps(chat.await_card(action))))
    assert links == {action["url"], f"http://localhost:{gateway.port}/v1/chat/ops"}
    for link in links:
        for method in ("GET", "HEAD"):
            for client in (bo, Client(gateway, "crawler", None)):
                client.request(method, urllib.parse.urlsplit(link).path)
    assert bot.fetch(action)["status"] == "pending"


def test_the_card_is_updated_whichever_way_the_action_ends(connect):
    chat = Slack()
    gateway = connect(one_profile(rules=[{
        "id": "brief", "effect": "ask", "command": "date", "approval": {"expires": "1s"}}]), chat)
    bo, bot, admin = member(chat), gateway.agent(), gateway.user("root", roles=["admin"])
    (gateway.workspace() / "job.sh").write_text("true")
    expired, cancelled, stale, failed = held = [
        bot.shell(command) for command in ("date", "true", "sh job.sh", "exit 3")]
    for action in held:
        chat.await_card(action)
    gateway.stop()
    gateway.start()
    bot.act("cancel", cancelled).expect(200)
    (gateway.workspace() / "job.sh").write_text("false")
    bo.approve(stale)
    bo.approve(failed).expect(200)
    for action, words in zip(held, ("Expired", "Cancelled", "Stale", "Exit code 3")):
        assert chat.buttons(chat.await_card(action, words)) == {}
    await_empty_outbox(admin)
    assert len(chat.messages) == 4


def test_a_refusal_does_not_quote_the_agent(connect):
    chat = Mattermost()
    gateway = connect(one_profile(), chat)
    member(chat)
    action = gateway.agent().shell("echo @all")
    card = chat.await_card(action)
    gateway.reload(one_profile(rules=[{"id": "no", "effect": "deny", "command": "echo"}]))
    chat.approve(card, chat.account)
    assert chat.told == ["Your vote was not counted: the action is stale; its card says why."]
    assert "@all" not in chat.live(chat.await_card(action, "Stale"))


def test_a_change_of_policy_can_be_approved_from_chat(connect):
    chat = Slack()
    gateway = connect(one_profile(), chat, governed_policy=True)
    bo = member(chat)
    assert "awaits" in gateway.reload(REFUNDS)
    [change] = bo.get("/v1/actions?status=pending").json["actions"]
    card = chat.await_card(change, json.dumps(REFUNDS))
    assert "assent:change_policy" in chat.text(card)
    chat.approve(card, chat.account)
    assert gateway.agent().submit("refund", {})["status"] == "pending"
