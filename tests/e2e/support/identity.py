"""A browser without pages, and a software authenticator."""

import base64
import hashlib
import http.cookies
import json
import os

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

from harness import Client, one_profile

ES256, ED25519, RS256 = -7, -8, -257
PRESENT, VERIFIED, HAS_CREDENTIAL = 0x01, 0x04, 0x40


def asking(**approval):
    """A policy under which the caller tool `refund` waits for people."""
    return one_profile(caller_tools=["refund"],
                       rules=[{"id": "refunds", "tool": "refund", "effect": "ask",
                               **({"approval": approval} if approval else {})}])


def hold(bot):
    action = bot.submit("refund", {"order": os.urandom(4).hex()})
    assert action["status"] == "pending", action
    return action


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def decode(text):
    return base64.urlsafe_b64decode(text + "==")


def sha256(data):
    return hashlib.sha256(data).digest()


def invite_code(gateway, name):
    return gateway.command("user", "invite", name).stdout.strip().partition("#invite=")[2]


def records(gateway, kind):
    return [record for record in gateway.records() if record["type"] == kind]


def refusal(reply, status):
    return reply.expect(status)["detail"]


def age_tickets(gateway, minutes):
    """Makes every session, invite and challenge that much older."""
    gateway.sql("UPDATE tickets SET issued = issued - ?1, expires = expires - ?1", minutes * 60_000)


class Browser(Client):
    """Keeps cookies, whatever their age, and sends the CSRF token as the dashboard does."""

    def __init__(self, gateway):
        super().__init__(gateway, None, None)
        self.cookies, self.csrf_token = {}, None

    def request(self, method, path, body=None, headers=None):
        sent = {"Cookie": "; ".join(map("=".join, self.cookies.items())),
                "X-CSRF-Token": self.csrf_token if method != "GET" else None, **(headers or {})}
        reply = super().request(method, path, body,
                                {name: value for name, value in sent.items() if value})
        for line in reply.headers.get_all("Set-Cookie", []):
            for name, morsel in http.cookies.SimpleCookie(line).items():
                self.cookies[name] = morsel.value
                if morsel["max-age"] == "0":
                    del self.cookies[name]
        return reply

    def sign_in(self, **fields):
        reply = self.post("/v1/session", fields)
        if reply.status == 200:
            self.csrf_token = reply.json["csrf_token"]
        return reply

    def session(self):
        session = self.get("/v1/session").expect(200)
        self.csrf_token = session["csrf_token"]
        return session

    @property
    def is_signed_in(self):
        return self.get("/v1/session").status == 200


def signed_in(gateway, **fields):
    browser = Browser(gateway)
    browser.sign_in(**fields).expect(200)
    return browser


def invited(gateway, name):
    return signed_in(gateway, invite=invite_code(gateway, name))


def invited_by(admin, name):
    url = admin.post(f"/v1/users/{name}/invite").expect(201)["url"]
    return signed_in(admin.gateway, invite=url.partition("#invite=")[2])


def make_key(algorithm):
    return {ES256: lambda: ec.generate_private_key(ec.SECP256R1()),
            ED25519: ed25519.Ed25519PrivateKey.generate,
            RS256: lambda: rsa.generate_private_key(65537, 2048)}[algorithm]()


def signing_arguments(algorithm):
    return {ES256: [ec.ECDSA(hashes.SHA256())], ED25519: [],
            RS256: [padding.PKCS1v15(), hashes.SHA256()]}[algorithm]


def spki(key):
    return key.public_key().public_bytes(serialization.Encoding.DER,
                                         serialization.PublicFormat.SubjectPublicKeyInfo)


class Authenticator:
    """One credential. Keyword arguments make a response deviate from an honest one."""

    def __init__(self, gateway, algorithm=ES256, counts=True):
        self.origin = Browser(gateway).get("/v1/session/options").expect(200)["passkey_origin"]
        self.algorithm, self.key, self.id = algorithm, make_key(algorithm), os.urandom(32)
        self.counter, self.counts, self.user_handle = 0, counts, None

    def respond(self, ceremony, challenge, rp_id, flags, counter=None, **client):
        self.counter += self.counts
        client = {"type": ceremony, "challenge": challenge, "origin": self.origin,
                  "crossOrigin": False, **client}
        counter = self.counter if counter is None else counter
        return (json.dumps(client).encode(),
                sha256(rp_id.encode()) + bytes([flags]) + counter.to_bytes(4, "big"))

    def create(self, options, **deviations):
        self.user_handle = options["user"]["id"]
        client, data = self.respond("webauthn.create", **{
            "challenge": options["challenge"], "rp_id": options["rp"]["id"],
            "flags": PRESENT | VERIFIED | HAS_CREDENTIAL, **deviations})
        data += bytes(16) + len(self.id).to_bytes(2, "big") + self.id
        return {"id": encode(self.id), "label": "Laptop", "algorithm": self.algorithm,
                "public_key": encode(spki(self.key)), "client_data": encode(client),
                "authenticator_data": encode(data)}

    def enrolment(self, browser, **deviations):
        offer = browser.post("/v1/me/passkeys/challenge").expect(200)
        return self.create(offer["options"], **deviations)

    def enrol(self, browser):
        browser.post("/v1/me/passkeys", self.enrolment(browser)).expect(201)
        return self

    def sign(self, offer, key=None, **deviations):
        client, data = self.respond("webauthn.get", **{
            "challenge": offer["options"]["challenge"], "rp_id": offer["options"]["rpId"],
            "flags": PRESENT | VERIFIED, **deviations})
        signature = (key or self.key).sign(data + sha256(client),
                                           *signing_arguments(self.algorithm))
        return {"nonce": offer["nonce"], "id": encode(self.id), "client_data": encode(client),
                "authenticator_data": encode(data), "signature": encode(signature),
                "user_handle": self.user_handle}

    def sign_in(self, browser, **deviations):
        offer = browser.post("/v1/session/challenge").expect(200)
        return browser.sign_in(passkey=self.sign(offer, **deviations))


def challenge(voter, action, verdict="approve", **fields):
    return voter.act("challenge", action,
                     **{"digest": action["digest"], "verdict": verdict, **fields})
