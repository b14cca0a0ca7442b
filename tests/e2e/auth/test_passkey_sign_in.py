"""Signing in with a passkey alone, and the first way in after an invite."""

import json
import struct

import pytest

from harness import BUILD
from identity import (PRESENT, VERIFIED, Authenticator, Browser, age_tickets, asking, challenge,
                      encode, hold, invited, invited_by, make_key, records, refusal, signed_in)

PASSWORD = {"password": "correct horse battery"}
IS_BACKED_UP = 0x10


@pytest.fixture(scope="module")
def gateway(serve_shared):
    return serve_shared(asking())


@pytest.fixture(scope="module")
def bot(gateway):
    return gateway.agent()


def keyholder(gateway, name, **options):
    gateway.user(name)
    browser = invited(gateway, name)
    return browser, Authenticator(gateway, **options).enrol(browser)


def offer_for(gateway):
    return Browser(gateway).post("/v1/session/challenge").expect(200)


@pytest.mark.store
def test_a_passkey_signs_in_once_for_each_challenge_and_the_log_names_it(gateway):
    _, key = keyholder(gateway, "al", counts=False)
    offer = offer_for(gateway)
    assert offer["options"]["userVerification"] == "required"
    assert offer["options"]["allowCredentials"] == []
    stored = gateway.sql("SELECT count(*) FROM tickets")
    for _ in range(100):
        offer_for(gateway)
    assert gateway.sql("SELECT count(*) FROM tickets") == stored

    session = Browser(gateway).sign_in(passkey=key.sign(offer)).expect(200)
    assert (session["name"], session["method"], session["ways_in"]) == (
        "al", "passkey", ["passkey"])
    assert "already" in refusal(Browser(gateway).sign_in(passkey=key.sign(offer)), 401)
    opened, enrolled = (records(gateway, kind)[-1]
                        for kind in ("session.opened", "passkey.enrolled"))
    assert opened["passkey"] == enrolled["passkey"] and "handed" not in opened


def test_bad_assertions_are_refused_and_a_vote_is_no_sign_in_nor_the_reverse(gateway, bot):
    (browser, key), (_, other) = keyholder(gateway, "bo"), keyholder(gateway, "cy")
    action, offer = hold(bot), offer_for(gateway)
    vote = challenge(browser, action).expect(200)
    expiry, _, random = offer["nonce"].partition(".")
    for assertion, cause in [
            (key.sign(offer, key=make_key(key.algorithm)), "not known here"),
            ({**key.sign(offer), "user_handle": other.user_handle}, "not known here"),
            ({**key.sign(offer), "id": encode(other.id)}, "not known here"),
            (key.sign(offer, flags=PRESENT), "did not verify"),
            (key.sign(offer, flags=PRESENT | VERIFIED | IS_BACKED_UP), "backed up"),
            (key.sign(offer, type="webauthn.create"), "type"),
            (key.sign(offer, origin="https://other.example"), "another origin"),
            (key.sign(offer, rp_id="other.example"), "another site"),
            (key.sign(offer, crossOrigin=True), "frame"),
            ({**key.sign(offer), "nonce": f"{int(expiry) + 1}.{random}"}, "not issued"),
            (key.sign(vote), "not issued for signing in"),
            (key.sign(offer_for(gateway), counter=1), "copied")]:
        assert cause in refusal(Browser(gateway).sign_in(passkey=assertion), 401)
    assert "something other" in refusal(browser.approve(action, assertion=key.sign(offer)), 403)
    Browser(gateway).sign_in(passkey={"id": "x"}).expect(422)
    Browser(gateway).sign_in(passkey=key.sign(offer)).expect(200)
    browser.approve(action, assertion=key.sign(vote)).expect(200)


def test_a_stranger_cannot_ask_for_somebodys_passkeys(gateway):
    _, key = keyholder(gateway, "di")
    known, unknown = (refusal(Browser(gateway).post("/v1/session/challenge", {"name": name}), 422)
                      for name in ("di", "nobody"))
    assert known == unknown
    key.user_handle = None
    assert "whose it is" in refusal(key.sign_in(Browser(gateway)), 422)


def test_the_first_sign_in_after_a_rotation_of_the_key(serve):
    gateway = serve()
    _, key = keyholder(gateway, "bo")
    gateway.command("audit", "rotate")
    key.sign_in(Browser(gateway)).expect(200)


def test_disabled_people_and_removed_passkeys_are_shut_out(gateway):
    owner, key = keyholder(gateway, "ed")
    thief = Browser(gateway)
    key.sign_in(thief).expect(200)
    spare = Authenticator(gateway).enrol(owner)
    owner.request("DELETE", f"/v1/me/passkeys/{encode(key.id)}").expect(200)
    assert owner.is_signed_in and not thief.is_signed_in
    assert "removed" in refusal(key.sign_in(thief), 401)
    gateway.command("user", "disable", "ed")
    assert "disabled" in refusal(spare.sign_in(Browser(gateway)), 401)


def test_a_passkey_from_an_admins_invite_does_not_vote_on_what_was_waiting(gateway, bot):
    admin = gateway.user("root", ["admin"])
    gateway.user("fi")
    waiting = hold(bot)
    browser = invited_by(admin, "fi")
    age_tickets(gateway, 60)
    Authenticator(gateway).enrol(browser).sign_in(browser).expect(200)
    assert "an admin made" in refusal(browser.approve(waiting), 403)
    browser.approve(hold(bot)).expect(200)


def test_an_old_session_adds_a_first_way_in_and_nothing_more(gateway):
    token = gateway.user("gu", roles=()).token
    stolen, first = invited(gateway, "gu"), invited(gateway, "gu")
    begun = Authenticator(gateway).enrolment(stolen)
    signed_in(gateway, token=token).post("/v1/me/password", PASSWORD).expect(403)
    age_tickets(gateway, 60)
    session = first.session()
    assert (session["ways_in"], session["ways_to_add"]) == ([], ["password", "passkey"])
    stolen.post("/v1/me/passkeys", begun).expect(403)
    stolen.post("/v1/me/password", PASSWORD).expect(403)
    key = Authenticator(gateway).enrol(first)
    first.post("/v1/me/password", PASSWORD).expect(403)
    stolen.request("DELETE", f"/v1/me/passkeys/{encode(key.id)}").expect(403)
    assert not stolen.session()["may_remove_passkey"]
    key.sign_in(first).expect(200)
    first.post("/v1/me/password", PASSWORD).expect(200)
    assert not first.session()["needs_current_password"]

    gateway.user("hu")
    browser = invited(gateway, "hu")
    age_tickets(gateway, 60)
    browser.post("/v1/me/password", PASSWORD).expect(200)
    browser.post("/v1/me/password", {"password": "another long password"}).expect(403)
    browser.post("/v1/me/passkeys/challenge").expect(403)


def test_a_challenge_outlasts_a_restart_but_not_five_minutes(serve, tmp_path):
    gateway = serve(config="public_url: https://assent.test", database="sqlite")
    _, key = keyholder(gateway, "bo")
    first, second = offer_for(gateway), offer_for(gateway)
    gateway.env = {"LD_PRELOAD": str(BUILD / "tests/e2e/support/clock_shim.so"),
                   "CLOCK_AHEAD": str(tmp_path / "ahead"),
                   "ASAN_OPTIONS": "verify_asan_link_order=0"}
    for seconds, offer, status in (0, first, 200), (301, second, 401):
        gateway.stop()
        (tmp_path / "ahead").write_bytes(struct.pack("l", seconds))
        gateway.start()
        Browser(gateway).sign_in(passkey=key.sign(offer)).expect(status)


def test_single_sign_on_is_not_got_round_and_failures_are_throttled(serve):
    oidc = {"issuer": "https://login.test", "client_id": "assent", "roles": {"approver": ["all"]}}
    gateway = serve(config=json.dumps({"public_url": "https://assent.test",
                                       "sign_in": {"oidc": oidc}}))
    _, key = keyholder(gateway, "bo")
    gateway.command("user", "link", "bo", "u1")
    assert "single sign-on" in refusal(key.sign_in(Browser(gateway)), 401)
    statuses = {key.sign_in(Browser(gateway), flags=PRESENT).status for _ in range(60)}
    assert statuses == {401, 429}
