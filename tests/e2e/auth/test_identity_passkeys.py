"""Passkeys: enrolment, signed votes, and every way in which either is refused."""

import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from identity import (ED25519, ES256, PRESENT, RS256, VERIFIED, Authenticator, age_tickets, asking,
                      challenge, decode, encode, hold, invited, invited_by, make_key, records,
                      refusal, sha256, signing_arguments, spki)


@pytest.fixture
def gateway(serve):
    return serve(asking(via=["passkey"]))


def keyholder(gateway, name="bo", **options):
    gateway.user(name)
    browser = invited(gateway, name)
    return browser, Authenticator(gateway, **options).enrol(browser)


def signed(browser, key, action, verdict="approve", **fields):
    offer = challenge(browser, action, verdict, **fields).expect(200)
    return browser.act(verdict, action, digest=action["digest"], assertion=key.sign(offer),
                       **fields)


def check_from_the_log_alone(log, vote):
    """What docs/operating/sign-in.md tells an auditor to do."""
    identity = [record["payloads"]["identity"] for record in log[:vote["index"]]
                if record["type"] == "user.set" and record["subject"] == vote["actor"]][-1]
    assertion = vote["payloads"]["assertion"]
    passkey, = [key for key in identity["passkeys"] if key["id"] == assertion["id"]]
    statement = {"purpose": "assent.vote.v1", "nonce": assertion["nonce"], "voter": vote["actor"],
                 **{name: vote[name] for name in ("action", "digest", "verdict")}}
    if "grant" in vote["payloads"]:
        statement["grant"] = vote["payloads"]["grant"]
    client = decode(assertion["client_data"])
    assert decode(json.loads(client)["challenge"]) == sha256(
        json.dumps(statement, sort_keys=True, separators=(",", ":")).encode())
    serialization.load_der_public_key(decode(passkey["public_key"])).verify(
        decode(assertion["signature"]), decode(assertion["authenticator_data"]) + sha256(client),
        *signing_arguments(passkey["algorithm"]))


@pytest.mark.parametrize("algorithm", [ES256, ED25519, RS256])
def test_a_signed_vote_counts_and_can_be_checked_from_the_log(gateway, algorithm):
    (browser, key), bot = keyholder(gateway, algorithm=algorithm), gateway.agent()
    first, second, third = hold(bot), hold(bot), hold(bot)
    assert "passkey" in refusal(browser.approve(first), 403)
    assert signed(browser, key, first).expect(200)["status"] == "authorized"
    assert signed(browser, key, second, "reject").expect(200)["status"] == "rejected"
    signed(browser, key, third, grant={"for": "1h", "uses": 2}).expect(200)

    log = gateway.records()
    votes = [record for record in log if record["type"] == "action.voted"]
    assert [vote["via"] for vote in votes] == ["passkey"] * 3
    for vote in votes:
        check_from_the_log_alone(log, vote)


@pytest.mark.parametrize("algorithm", [ES256, ED25519, RS256])
def test_every_bad_assertion_is_refused_and_logged(gateway, algorithm):
    (browser, key), bot = keyholder(gateway, algorithm=algorithm), gateway.agent()
    other_browser, other_key = keyholder(gateway, "cy")
    action, other_action = hold(bot), hold(bot)
    offer = challenge(browser, action).expect(200)
    good = key.sign(offer)
    cases = [
        (key.sign(offer, key=make_key(algorithm)), 403, "signature is not"),
        ({**good, "signature": ""}, 403, "signature is not"),
        ({**good, "authenticator_data": key.sign(offer)["authenticator_data"]}, 403,
         "signature is not"),
        (key.sign(offer, type="webauthn.create"), 403, "type"),
        (key.sign(offer, origin="https://evil.example"), 403, "another origin"),
        (key.sign(offer, origin=f"http://localhost:{gateway.port + 1}"), 403, "another origin"),
        (key.sign(offer, crossOrigin=True), 403, "frame"),
        (key.sign(offer, topOrigin="https://evil.example"), 403, "frame"),
        (key.sign(offer, rp_id="evil.example"), 403, "another site"),
        (key.sign(offer, flags=VERIFIED), 403, "nobody present"),
        (key.sign(offer, flags=PRESENT), 403, "did not verify"),
        (key.sign(offer, challenge="AAAA"), 403, "not one that Assent issues"),
        (key.sign(challenge(browser, action, "reject").json), 403, "something other"),
        (key.sign(challenge(browser, other_action).json), 403, "something other"),
        (key.sign(challenge(browser, action, grant={"uses": 1}).json), 403, "something other"),
        (key.sign(challenge(other_browser, action).json), 403, "something other"),
        ({**good, "nonce": "0" * 64}, 403, "something other"),
        (other_key.sign(challenge(other_browser, action).json), 403, "not one of the voter's"),
        ({**good, "user_handle": other_key.user_handle}, 403, "not one of the voter's"),
        (key.sign(challenge(browser, action).json, counter=1), 403, "counter"),
        (key.sign(challenge(browser, action).json, counter=0), 403, "counter"),
        ({**good, "authenticator_data": encode(bytes(36))}, 422, "too short"),
        ({**good, "client_data": encode(b"{")}, 422, "client_data"),
        ({**good, "signature": "a+b="}, 422, "base64url"),
        ({**good, "extra": 1}, 422, "extra"),
        ({}, 422, "nonce"),
        ("signed", 422, "assertion"),
    ]
    for assertion, status, words in cases:
        assert words in refusal(browser.approve(action, assertion=assertion), status), words
    assert "something other" in refusal(
        browser.approve(action, assertion=good, grant={"for": "1h"}), 403)
    assert "digest" in refusal(browser.act("reject", action, assertion=good), 422)

    logged = records(gateway, "vote.refused")
    assert len(logged) == len(cases) + 2
    assert all(words in record["payloads"]["cause"] for (*_, words), record in zip(cases, logged))
    assert browser.approve(action, assertion=good).expect(200)["status"] == "authorized"


def test_a_challenge_is_issued_here_good_once_and_expires(serve):
    gateway = serve(asking(via=["passkey"], quorum=2))
    browser, key = keyholder(gateway, counts=False)
    gateway.user("cy")
    action = hold(gateway.agent())

    statement = {"action": action["id"], "digest": action["digest"], "nonce": "mine",
                 "purpose": "assent.vote.v1", "verdict": "approve",
                 "voter": decode(key.user_handle).decode()}
    own = encode(sha256(json.dumps(statement, separators=(",", ":")).encode()))
    home_made = key.sign({"nonce": "mine", "options": {"challenge": own, "rpId": "localhost"}})
    assert "not issued" in refusal(browser.approve(action, assertion=home_made), 403)

    stale = key.sign(challenge(browser, action).json)
    age_tickets(gateway, 5)
    assert "expired" in refusal(browser.approve(action, assertion=stale), 403)

    assertion = key.sign(challenge(browser, action).json)
    gateway.stop()
    gateway.start()
    assert browser.approve(action, assertion=assertion).expect(200, 202)["status"] == "pending"
    assert "has been used" in refusal(browser.approve(action, assertion=assertion), 403)


def test_no_challenge_is_given_for_a_vote_that_cannot_count(gateway):
    (browser, key), bot = keyholder(gateway), gateway.agent()
    keyless = gateway.user("cy")
    action, own = hold(bot), bot.submit("refund", {}, on_behalf_of="bo")
    assert "no passkey" in refusal(challenge(keyless, action), 403)
    assert "cannot vote" in refusal(challenge(browser, own), 403)
    assert "digest" in refusal(challenge(browser, action, digest=own["digest"]), 409)
    challenge(browser, action, "abstain").expect(422)
    challenge(browser, action, "reject", grant={}).expect(422)
    challenge(browser, {**action, "id": "act_0"}).expect(404)
    signed(browser, key, action).expect(200)
    assert "not pending" in refusal(challenge(browser, action), 409)


def test_a_passkey_counts_only_for_later_actions_edited_or_not(gateway):
    editor, bot = gateway.user("ed"), gateway.agent()
    browser, old = keyholder(gateway)
    waiting = hold(bot)
    new = Authenticator(gateway).enrol(browser)
    edited = editor.act("edit", waiting, digest=waiting["digest"],
                        args={"order": "1"}).expect(200, 201, 202)
    offer = challenge(browser, edited).expect(200)
    assert [key["id"] for key in offer["options"]["allowCredentials"]] == [encode(old.id)]
    assert "enrolled after" in refusal(browser.approve(edited, assertion=new.sign(offer)), 403)

    browser.request("DELETE", f"/v1/me/passkeys/{encode(old.id)}").expect(200)
    assert "not one of" in refusal(browser.approve(edited, assertion=old.sign(offer)), 403)
    assert "enrolled after" in refusal(challenge(browser, edited), 403)
    signed(browser, new, hold(bot)).expect(200)

    listed = browser.get("/v1/me/passkeys").expect(200)["passkeys"]
    assert [(key["id"], key["label"]) for key in listed] == [(encode(new.id), "Laptop")]
    enrolled, removed = records(gateway, "passkey.enrolled"), records(gateway, "passkey.removed")
    assert len(enrolled) == 2 and [record["passkey"] for record in removed] == [
        enrolled[0]["passkey"]]
    assert "no passkey" in refusal(browser.request("DELETE", "/v1/me/passkeys/AAAA"), 404)


def test_a_passkey_of_a_former_public_url_signs_nothing(serve):
    gateway = serve(asking(via=["passkey"]), "public_url: https://old.example")
    _, old = keyholder(gateway)
    gateway.stop()
    (gateway.folder / "assent.yaml").write_text("public_url: https://new.example")
    browser = invited(gateway.start(), "bo")
    new, action = Authenticator(gateway).enrol(browser), hold(gateway.agent())
    offer = challenge(browser, action).expect(200)
    stale = old.sign(offer, rp_id="old.example")
    assert "https://new.example" in refusal(browser.approve(action, assertion=stale), 403)
    browser.approve(action, assertion=new.sign(offer)).expect(200)


def test_an_action_that_nobody_could_sign_says_so_at_once(gateway):
    gateway.user("cy")
    bot = gateway.agent()
    early = hold(bot)
    keyholder(gateway)
    assert "enrol passkeys" in early["warning"] and "warning" not in hold(bot)


def test_an_admins_invite_gives_a_first_passkey_but_never_replaces_one(gateway):
    admin = gateway.user("ada", roles=["admin"])
    gateway.user("bo")
    browser = invited_by(admin, "bo")
    key = Authenticator(gateway).enrol(browser)
    Authenticator(gateway).enrol(browser)
    waiting = hold(gateway.agent())

    later = invited_by(admin, "bo")
    assert "operator" in refusal(later.post("/v1/me/passkeys/challenge"), 403)
    later.request("DELETE", f"/v1/me/passkeys/{encode(key.id)}").expect(403)
    signed(later, key, waiting).expect(200)
    Authenticator(gateway).enrol(invited(gateway, "bo"))


def test_every_bad_enrolment_is_refused(gateway):
    other_browser, enrolled = keyholder(gateway, "cy")
    gateway.user("bo")
    browser, key = invited(gateway, "bo"), Authenticator(gateway)

    def enrol(response):
        return browser.post("/v1/me/passkeys", response)

    for deviation, status in [({"type": "webauthn.get"}, 403), ({"origin": gateway.url}, 403),
                              ({"rp_id": "evil.example"}, 403), ({"flags": 0x41}, 403),
                              ({"flags": PRESENT | VERIFIED}, 422),
                              ({"challenge": encode(bytes(32))}, 403)]:
        enrol(key.enrolment(browser, **deviation)).expect(status)
    for fields in [{"id": "AAAA"}, {"id": ""}, {"algorithm": ED25519}, {"algorithm": -35},
                   {"public_key": "AAAA"}, {"public_key": encode(spki(key.key) + b"\0")},
                   {"public_key": encode(spki(ec.generate_private_key(ec.SECP384R1())))},
                   {"public_key": encode(spki(rsa.generate_private_key(65537, 1024))),
                    "algorithm": RS256}]:
        enrol({**key.enrolment(browser), **fields}).expect(422)
    assert "not issued to you" in refusal(enrol(key.enrolment(other_browser)), 403)
    assert "already" in refusal(enrol(enrolled.enrolment(browser)), 409)
    assert "already" in refusal(
        enrol({**key.enrolment(browser), "public_key": encode(spki(enrolled.key))}), 409)
    assert browser.session()["passkeys"] == 0

    response = key.enrolment(browser)
    enrol(response).expect(201)
    assert "has been used" in refusal(enrol(response), 403)
    for _ in range(9):
        Authenticator(gateway).enrol(browser)
    assert "at most 10" in refusal(browser.post("/v1/me/passkeys/challenge"), 409)
    age_tickets(gateway, 15)
    assert "sign in again" in refusal(browser.post("/v1/me/passkeys/challenge"), 403)


def test_enrolments_are_throttled(gateway):
    gateway.user("bo")
    browser = invited(gateway, "bo")
    statuses = [browser.post("/v1/me/passkeys/challenge").status for _ in range(51)]
    assert statuses == [200] * 50 + [429]


@pytest.mark.parametrize("url", ["https://192.0.2.1", "http://assent.example.com"])
def test_a_site_that_can_have_no_passkeys_says_so(serve, url):
    gateway = serve(config=f"public_url: {url}")
    gateway.user("bo")
    browser = invited(gateway, "bo")
    assert browser.get("/v1/session/options").expect(200)["passkey_origin"] is None
    assert "public_url" in refusal(browser.post("/v1/me/passkeys/challenge"), 409)
