"""Invites, passwords, cookies and forged requests."""

import concurrent.futures
import hashlib
import http.client
import json
import re

import pytest

from harness import PATIENCE, Client, Gateway, eventually
from identity import (Browser, age_tickets, asking, hold, invite_code, invited, invited_by,
                      records, refusal, signed_in)
from receivers import Slack, member
from receivers import connect  # noqa: F401

PASSWORD = "correct horse battery"


@pytest.fixture
def gateway(serve):
    return serve(asking())


def with_password(gateway, name):
    gateway.user(name)
    browser = invited(gateway, name)
    browser.post("/v1/me/password", {"password": PASSWORD}).expect(200)
    return browser


def test_an_invite_is_one_link_that_works_once(serve):
    gateway = serve(config="public_url: https://assent.example.com/")
    gateway.user("bo", groups=["finance"])
    done = gateway.command("user", "invite", "bo")
    link = re.fullmatch(r"https://assent.example.com/sign-in#invite=(\w{64})\n", done.stdout)
    assert link and done.stderr == ""

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: Browser(gateway).sign_in(invite=link[1]), range(6)))
    winner, *losers = sorted(replies, key=lambda reply: reply.status)
    session = winner.expect(200)
    assert (session["name"], session["groups"], session["method"]) == ("bo", ["finance"], "invite")
    assert all("has been used" in refusal(reply, 401) for reply in losers)
    assert re.fullmatch(r"__Host-assent_session=\w{64}; Path=/; Max-Age=43200; HttpOnly; "
                        r"SameSite=Lax; Secure", winner.headers["Set-Cookie"])

    (invite,), (opened,) = records(gateway, "user.invited"), records(gateway, "session.opened")
    assert (opened["invite"], opened["actor"]) == (invite["index"], invite["subject"])


def test_an_invite_ends_when_replaced_expired_or_disabled(gateway):
    gateway.user("bo")
    replaced, expired = invite_code(gateway, "bo"), invite_code(gateway, "bo")
    Browser(gateway).sign_in(invite=replaced).expect(401)
    age_tickets(gateway, 24 * 60)
    Browser(gateway).sign_in(invite=expired).expect(401)

    code = invite_code(gateway, "bo")
    gateway.command("user", "disable", "bo")
    assert "is disabled" in gateway.command("user", "invite", "bo", expect=1).stderr
    gateway.command("user", "enable", "bo")
    Browser(gateway).sign_in(invite=code).expect(401)
    assert 'no user "cy"' in gateway.command("user", "invite", "cy", expect=1).stderr


def test_a_secret_is_good_for_its_own_purpose_and_gateway_only(gateway, serve):
    other = serve()
    bo, bot = gateway.user("bo"), gateway.agent()
    other.user("bo")
    Browser(gateway).sign_in(invite=invite_code(other, "bo")).expect(401)
    assert "no person's token" in refusal(Browser(gateway).sign_in(token=bot.token), 401)

    cookie = signed_in(gateway, token=bo.token).cookies["assent_session"]
    Browser(gateway).sign_in(invite=cookie).expect(401)
    Client(gateway, "bo", cookie).get("/v1/me").expect(401)
    for value in (invite_code(gateway, "bo"), bo.token, "x" * 3000):
        Browser(gateway).request("GET", "/v1/me",
                                 headers={"Cookie": f"assent_session={value}"}).expect(401)


def test_a_session_votes_via_the_dashboard_and_survives_a_restart(serve):
    gateway = serve(asking(via=["dashboard"]))
    bo, bot = gateway.user("bo"), gateway.agent()
    browser, action = invited(gateway, "bo"), hold(bot)
    gateway.stop()
    gateway.start()
    bo.approve(action).expect(403)
    assert browser.approve(action).expect(200)["status"] == "authorized"
    assert [vote["via"] for vote in records(gateway, "action.voted")] == ["dashboard"]


def test_forged_requests_are_refused_and_forged_votes_logged(gateway):
    gateway.user("bo")
    mallory = signed_in(gateway, token=gateway.user("mallory").token)
    browser, action = invited(gateway, "bo"), hold(gateway.agent())
    path, body = f"/v1/actions/{action['id']}/approve", {"digest": action["digest"]}
    forgeries = [{"X-CSRF-Token": None}, {"X-CSRF-Token": mallory.csrf_token},
                 {"Origin": "https://evil.example"}, {"Origin": "null"},
                 {"Origin": f"http://127.0.0.1:{gateway.port + 1}"}]
    for headers in forgeries:
        assert re.search("CSRF|origin", refusal(browser.post(path, body, headers), 403))
        browser.request("DELETE", "/v1/session", headers=headers).expect(403)
    assert len(records(gateway, "vote.refused")) == len(forgeries)
    browser.post(path, body, {"Origin": gateway.url}).expect(200)

    code = invite_code(gateway, "bo")
    Browser(gateway).post("/v1/session", {"invite": code}, forgeries[2]).expect(403)
    Browser(gateway).post("/v1/session", {"invite": code}, {"Origin": gateway.url}).expect(200)


def test_with_a_public_url_no_other_origin_will_do(serve):
    gateway = serve(config="public_url: https://Assent.example.com:443")
    body = {"token": gateway.user().token}
    for origin, status in [(gateway.url, 403), ("http://assent.example.com", 403),
                           ("https://assent.example.com.evil.example", 403),
                           ("https://assent.example.com", 200)]:
        Browser(gateway).post("/v1/session", body, {"Origin": origin}).expect(status)


def test_a_session_ends_by_signing_out_signing_in_again_or_being_disabled(gateway):
    bo = gateway.user("bo")
    browser, other, thief = invited(gateway, "bo"), invited(gateway, "bo"), Browser(gateway)
    thief.cookies = dict(browser.cookies)
    browser.request("DELETE", "/v1/session").expect(200)
    assert browser.cookies == {} and not thief.is_signed_in and other.is_signed_in
    assert (records(gateway, "session.closed")[0]["session"]
            == records(gateway, "session.opened")[0]["index"])

    thief.cookies = dict(other.cookies)
    other.sign_in(token=bo.token).expect(200)
    assert other.is_signed_in and not thief.is_signed_in

    gateway.command("user", "disable", "bo")
    other.approve(hold(gateway.agent())).expect(401)
    assert [vote["via"] for vote in records(gateway, "vote.refused")] == ["dashboard"]
    Browser(gateway).sign_in(token=bo.token).expect(401)
    gateway.command("user", "enable", "bo")
    assert not other.is_signed_in and invited(gateway, "bo").is_signed_in


def test_signing_out_ends_an_open_event_stream(gateway):
    gateway.user("bo")
    browser = invited(gateway, "bo")
    connection = http.client.HTTPConnection("127.0.0.1", gateway.port, timeout=PATIENCE)
    connection.request("GET", "/v1/events",
                       headers={"Cookie": f"assent_session={browser.cookies['assent_session']}"})
    stream = connection.getresponse()
    assert stream.status == 200
    browser.request("DELETE", "/v1/session").expect(200)
    action = hold(gateway.agent())
    assert action["id"].encode() not in stream.read()
    connection.close()


def test_a_session_expires(serve):
    gateway = serve(config="sign_in: {session_expires: 200ms}")
    browser = Browser(gateway)
    browser.sign_in(token=gateway.user().token).expect(200)
    eventually(lambda: not browser.is_signed_in)
    assert "sign in again" in refusal(browser.get("/v1/me"), 401)


def test_a_token_buys_nothing_that_outlasts_it(gateway):
    bo = gateway.user("bo")
    by_token, by_invite = signed_in(gateway, token=bo.token), invited(gateway, "bo")
    assert not by_token.session()["may_set_password"]
    for path, body in [("/v1/me/password", {"password": PASSWORD}),
                       ("/v1/me/passkeys/challenge", {})]:
        assert "not by API token" in refusal(by_token.post(path, body), 403)
        assert "not a bearer token" in refusal(bo.post(path, body), 409)
    gateway.command("user", "rotate", "bo")
    assert by_invite.is_signed_in and not by_token.is_signed_in


def test_a_change_of_roles_holds_at_once(gateway):
    gateway.user("bo", roles=["admin"])
    browser = invited(gateway, "bo")
    browser.post("/v1/users/bo/invite").expect(201)
    gateway.command("user", "set", "bo", "--role", "auditor")
    browser.post("/v1/users/bo/invite").expect(403)


def test_a_person_has_at_most_32_sessions(gateway):
    token = gateway.user().token
    browsers = [signed_in(gateway, token=token) for _ in range(34)]
    assert sum(browser.is_signed_in for browser in browsers) == 32 and browsers[-1].is_signed_in


def test_passwords_are_set_changed_and_recovered(gateway):
    first = with_password(gateway, "bo")
    browser = signed_in(gateway, name="BO", password=PASSWORD)
    session = browser.session()
    assert session["has_password"] and session["needs_current_password"]

    new = "süßes neues Paßwort"
    assert "current" in refusal(browser.post("/v1/me/password", {"password": new}), 403)
    browser.post("/v1/me/password", {"password": new, "current": "wrong"}).expect(403)
    browser.post("/v1/me/password", {"password": new, "current": PASSWORD}).expect(200)
    assert browser.is_signed_in and not first.is_signed_in
    Browser(gateway).sign_in(name="bo", password=PASSWORD).expect(401)
    signed_in(gateway, name="bo", password=new)

    recovering = invited(gateway, "bo")
    assert not recovering.session()["needs_current_password"]
    age_tickets(gateway, 16)
    recovering.post("/v1/me/password", {"password": PASSWORD}).expect(403)
    assert len(records(gateway, "password.set")) == 2


def test_weak_passwords_are_refused(gateway):
    gateway.user("bartholomew.jones")
    browser = invited(gateway, "bartholomew.jones")
    for password in ("short", "äöüßéèàçñåø", "abababababababab", "Bartholomew.Jones"):
        assert "a password" in refusal(browser.post("/v1/me/password", {"password": password}), 422)
    assert "1024" in browser.post("/v1/me/password",
                                  {"password": PASSWORD * 50}).expect(413, 422)["detail"]


def test_secrets_and_names_are_stored_nowhere_they_should_not_be(gateway):
    browser = with_password(gateway, "bartholomew")
    code = invite_code(gateway, "bartholomew")
    Browser(gateway).sign_in(name="typed-my-password-here", password=PASSWORD).expect(401)
    gateway.stop()
    stored = b"".join(path.read_bytes() for path in gateway.folder.glob("assent.db*"))
    stored += repr(gateway.tables()).encode()
    for secret in (PASSWORD, code, browser.cookies["assent_session"], browser.csrf_token,
                   "typed-my-password-here"):
        assert secret.encode() not in stored and secret not in gateway.log

    (hashed,), = gateway.sql("SELECT hash FROM passwords")
    assert gateway.tables_holding("bartholomew") == {"payloads"}
    _, cost, block, passes, salt, key = hashed.split("$")
    assert key == hashlib.scrypt(PASSWORD.encode(), salt=bytes.fromhex(salt), n=2 ** int(cost),
                                 r=int(block), p=int(passes), maxmem=2 ** 27, dklen=32).hex()
    assert key not in json.dumps(gateway.records())


@pytest.mark.slow
def test_a_refusal_does_not_tell_who_exists(gateway):
    with_password(gateway, "bo")
    with_password(gateway, "gone")
    gateway.user("new")
    gateway.command("user", "disable", "gone")
    replies = [Browser(gateway).sign_in(name=name, password=password) for name, password in
               [("bo", "wrong"), ("gone", PASSWORD), ("new", ""), ("nobody", PASSWORD)]]
    assert {(reply.status, reply.body) for reply in replies} == {(401, replies[0].body)}
    assert ["subject" in record for record in records(gateway, "session.refused")] == [
        True, True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bo", "nobody"])
def test_guessing_is_throttled_even_all_at_once(gateway, name):
    with_password(gateway, "bo")
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda spelling: Browser(gateway).sign_in(
            name=spelling, password="wrong"), [name, name.upper()] * 4))
    assert sorted(reply.status for reply in replies) == [401] * 5 + [429] * 3
    throttled = Browser(gateway).sign_in(name=name, password=PASSWORD)
    assert throttled.status == 429 and 0 < int(throttled.headers["Retry-After"]) <= 60
    invited(gateway, "bo").post("/v1/me/password", {"password": PASSWORD + "!"}).expect(200)


def test_strangers_cannot_grow_the_log_or_hide_behind_a_flood(gateway):
    bo, action = gateway.user("bo"), hold(gateway.agent())
    for _ in range(50):
        Browser(gateway).sign_in(invite="0" * 64).expect(401)
    gateway.command("user", "disable", "bo")
    Browser(gateway).sign_in(token=bo.token).expect(401)
    refused = records(gateway, "session.refused")
    assert len(refused) == 31 and refused[-1]["unlogged"] == 20 and "subject" in refused[-1]

    for _ in range(50):
        assert "disabled" in refusal(bo.approve(action), 401)
    assert len(records(gateway, "vote.refused")) == 29


def test_an_admins_invite_does_not_vote_on_what_is_waiting(gateway):
    admin, bot = gateway.user("ada", roles=["admin", "approver"]), gateway.agent()
    gateway.user("bo")
    waiting = hold(bot)
    as_bo = invited_by(admin, "bo")
    assert "an admin made" in refusal(as_bo.approve(waiting), 403)
    assert "an admin made" in as_bo.fetch(waiting)["choices"]["approve"]["because"]
    later = hold(bot)
    assert [(row["id"], row["you"]["can_decide"]) for row in as_bo.get("/v1/inbox")
            .json["actions"]] == [(later["id"], True), (waiting["id"], False)]
    assert as_bo.get("/v1/inbox").json["totals"]["yours"] == 1

    as_bo.post("/v1/me/password", {"password": PASSWORD}).expect(200)
    signed_in(gateway, name="bo", password=PASSWORD).approve(waiting).expect(403)
    as_bo.act("edit", waiting, digest=waiting["digest"], args={"order": "1"}).expect(403)
    edited = admin.act("edit", waiting, digest=waiting["digest"],
                       args={"order": "1"}).expect(200, 201, 202)
    assert edited["id"] != waiting["id"]
    assert "an admin made" in refusal(as_bo.approve(edited), 403)

    as_bo.approve(hold(bot)).expect(200)
    invited(gateway, "bo").approve(edited).expect(200)
    invite, opened = records(gateway, "user.invited")[0], records(gateway, "session.opened")[1]
    assert invite["actor"].startswith("usr_") and opened["handed"] == invite["index"]


def test_nor_does_a_token_that_an_admin_was_shown(gateway):
    admin, bot = gateway.user("ada", roles=["admin"]), gateway.agent()
    gateway.user("bo")
    waiting = hold(bot)
    token = admin.post("/v1/users/bo/rotate").expect(200)["token"]
    for as_bo in (Client(gateway, "bo", token), signed_in(gateway, token=token)):
        assert "an admin made" in refusal(as_bo.approve(waiting), 403)
        as_bo.approve(hold(bot)).expect(200)
    token = gateway.command("user", "rotate", "bo").stdout.strip()
    Client(gateway, "bo", token).approve(waiting).expect(200)


@pytest.mark.store
def test_nor_does_a_person_whom_an_admin_adds_before_editing_the_action(connect):
    chat = Slack()
    gateway = connect(asking(), chat)
    admin, bot = gateway.user("root", roles=("admin", "approver")), gateway.agent()
    waiting = hold(bot)
    added = admin.post("/v1/users", {"name": "ev", "roles": ["approver"],
                                     "chat": {chat.name: chat.account}}).expect(201)
    puppet = Client(gateway, "ev", added["token"])
    edited = admin.act("edit", waiting, digest=waiting["digest"],
                       args={"order": "1"}).expect(200, 201, 202)
    for voter in puppet, signed_in(gateway, token=puppet.token):
        assert "an admin made after" in refusal(voter.approve(edited), 403)
    chat.press(chat.await_card(edited), "Approve", chat.account)
    assert "an admin made after" in chat.told.pop() and bot.fetch(edited)["status"] == "pending"
    puppet.approve(hold(bot)).expect(200)


def test_nor_does_a_chat_account_that_an_admin_has_linked(connect):
    chat = Slack()
    gateway = connect(asking(), chat)
    member(chat, "bo", "U0EARLIER")
    admin, bot = gateway.user("ada", roles=["admin"]), gateway.agent()
    waiting = hold(bot)
    admin.post("/v1/users/bo", {"chat": {chat.name: chat.account}}).expect(200)
    chat.press(chat.await_card(waiting), "Approve", chat.account)
    assert "an admin made" in chat.told.pop() and bot.fetch(waiting)["status"] == "pending"
    later = hold(bot)
    chat.press(chat.await_card(later), "Approve", chat.account)
    assert bot.wait(later)["status"] == "authorized"


def test_methods_can_be_turned_off_and_their_sessions_end(gateway):
    bo = gateway.user("bo")
    browser = signed_in(gateway, token=bo.token)
    gateway.stop()
    (gateway.folder / "assent.yaml").write_text("sign_in: {methods: [invite]}")
    gateway.start()
    assert browser.get("/v1/session/options").expect(200) == {
        "passkey": False,
        "invite": True, "password": False, "token": False, "oidc": None,
        "passkey_origin": f"http://localhost:{gateway.port}"}
    assert not browser.is_signed_in
    assert "not offered" in refusal(browser.sign_in(token=bo.token), 403)
    assert "not offered" in refusal(browser.sign_in(name="bo", password=PASSWORD), 403)
    assert "not set up" in refusal(browser.get("/v1/session/oidc"), 404)


def test_bad_bodies_are_named(gateway):
    for body, statuses in [(b"{", [400]), ([], [422]), ({}, [422]), ({"name": "bo"}, [422]),
                           ({"invite": "a", "token": "b"}, [422]), ({"invite": 1}, [422]),
                           ({"name": "a" * 200, "password": "b"}, [413, 422]),
                           ({"code": "a"}, [422]), (b" " * 300_000, [413])]:
        assert Browser(gateway).post("/v1/session", body).expect(*statuses)["detail"]
    assert records(gateway, "session.refused") == []


OIDC = "client_id: a, roles: {admin: [x]}"


@pytest.mark.parametrize("settings, complaint", [
    ("{methods: [pasword]}", "password"),
    ("{methods: [oidc]}", "no `oidc` section"),
    ("{session_expires: 31d}", "at most 30d"),
    (f"{{oidc: {{issuer: 'http://login.example.com', {OIDC}}}}}", "must be https"),
    (f"{{oidc: {{issuer: 'https://login.example.com', {OIDC}}}}}", "needs `public_url`"),
    ("{oidc: {issuer: 'https://login.example.com', client_id: a, roles: {}}}", "nobody could"),
    ("{oidc: {issuer: 'https://a.example', client_id: a, roles: {admin: [IT\u00a0Ops]}}}",
     "a no-break space"),
])
def test_bad_settings_stop_the_gateway(tmp_path, settings, complaint):
    gateway = Gateway(tmp_path / "state", config=f"sign_in: {settings}")
    assert complaint in gateway.command("serve", "--listen", "127.0.0.1:0", expect=1).stderr
