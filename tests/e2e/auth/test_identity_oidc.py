"""Single sign-on: against the real oidc-provider, and against a stand-in that misbehaves."""

import collections
import http.client
import http.cookiejar
import json
import pathlib
import signal
import ssl
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from harness import NODE, PATIENCE
from identity import (ES256, RS256, Authenticator, Browser, asking, challenge, encode, hold,
                      invited, make_key, records, refusal, sha256)
from oidc_stand_in import StandIn

# Only ever a name in links: the tests take each redirect to the gateway's real port.
PUBLIC_URL = "https://assent.test"
CALLBACK = "/v1/session/oidc/callback"
SECRET = "s3cret: with/odd+marks%"
ROLES = {"approver": ["platform", "finance"], "admin": ["admins"]}


def connect(serve, issuer, env=None, **settings):
    oidc = {"issuer": issuer, "client_id": "assent", "client_secret": {"env": "OIDC_SECRET"},
            "roles": ROLES, **settings}
    config = {"public_url": PUBLIC_URL,
              "sign_in": {"oidc": {key: value for key, value in oidc.items() if value}}}
    return serve(asking(groups=["finance"]), json.dumps(config),
                 env={"OIDC_SECRET": SECRET, **(env or {})})


def follow(browser, path):
    reply = browser.get(path)
    assert reply.status == 303, reply
    return reply.headers["Location"].removeprefix(PUBLIC_URL)


@pytest.fixture(scope="module")
def real_issuer():
    client = {"redirect_uris": [PUBLIC_URL + CALLBACK]}
    settings = {
        "clients": [{**client, "client_id": "assent", "client_secret": SECRET},
                    {**client, "client_id": "public", "token_endpoint_auth_method": "none",
                     "id_token_signed_response_alg": "ES256"}],
        "accounts": {"u1": {"preferred_username": "ana", "groups": ["finance", "other"],
                            "email": "ana@example.com", "email_verified": True}},
    }
    script = pathlib.Path(__file__).with_name("oidc_provider.mjs")
    with subprocess.Popen([NODE, script, json.dumps(settings)], stdout=subprocess.PIPE,
                          text=True) as process:
        yield process.stdout.readline().strip()
        process.kill()


class StopAtAssent(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, request, body, code, message, headers, url):
        if url.startswith(PUBLIC_URL):
            return None
        return super().redirect_request(request, body, code, message, headers, url)


def visit_provider(url, account):
    """Signs in and consents, or without an account cancels. Returns the callback's path."""
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), StopAtAssent,
        urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()))

    def go(to, **form):
        with opener.open(to, urllib.parse.urlencode(form).encode() or None, PATIENCE) as page:
            return page.url

    with pytest.raises(urllib.error.HTTPError) as redirect:
        login = go(url)
        if account is None:
            go(f"{login}/abort")
        go(go(login, prompt="login", login=account, password="any"), prompt="consent")
    return redirect.value.headers["Location"].removeprefix(PUBLIC_URL)


@pytest.mark.parametrize("settings, name", [
    ({}, "ana"),
    ({"client_id": "public", "client_secret": None, "name_claim": "email"}, "ana@example.com"),
])
def test_the_whole_flow_with_a_real_provider(serve, real_issuer, settings, name):
    gateway = connect(serve, real_issuer, scopes=["profile", "email", "groups"], label="Corp",
                      **settings)
    browser = Browser(gateway)
    assert browser.get("/v1/session/options").expect(200)["oidc"] == {"label": "Corp"}
    callback = visit_provider(follow(browser, "/v1/session/oidc?next=/inbox%3Ftool%3Dshell"), "u1")
    assert follow(Browser(gateway), callback) == "/sign-in#error=expired"
    replayer = Browser(gateway)
    replayer.cookies = dict(browser.cookies)

    assert follow(browser, callback) == "/inbox?tool=shell", gateway.log
    assert list(browser.cookies) == ["__Host-assent_session"]
    session = browser.session()
    assert [session[field] for field in ("name", "roles", "groups", "method")] == [
        name, ["approver"], ["finance", "other"], "oidc"]
    assert follow(replayer, callback) == "/sign-in#error=provider"
    assert "invalid_grant" in gateway.log

    key = Authenticator(gateway).enrol(browser)
    action = hold(gateway.agent())
    assertion = key.sign(challenge(browser, action).expect(200))
    assert browser.approve(action, assertion=assertion).expect(200)["status"] == "authorized"
    assert records(gateway, "user.set")[0]["payloads"]["identity"] == {
        "name": name, "oidc": {"issuer": real_issuer, "subject": "u1"}, "email": "ana@example.com"}


def test_refusals_by_a_real_provider(serve, real_issuer):
    gateway = connect(serve, real_issuer, env={"OIDC_SECRET": "not the secret"})
    browser = Browser(gateway)

    def callback(account):
        return visit_provider(follow(browser, "/v1/session/oidc"), account)

    assert follow(browser, callback(None)) == "/sign-in#error=denied"
    assert follow(browser, callback("u1")) == "/sign-in#error=provider"
    assert follow(browser, callback("u1").partition("&iss=")[0]) == "/sign-in#error=provider"
    causes = [record["payloads"]["cause"] for record in records(gateway, "session.refused")]
    assert len(causes) == 3 and not browser.is_signed_in
    for cause, words in zip(causes, ["access_denied", "invalid_client", "another issuer"]):
        assert words in cause


@pytest.fixture
def provider():
    with StandIn() as stand_in:
        yield stand_in


class Visit:
    """A browser that has been sent to the stand-in."""

    def __init__(self, gateway, provider):
        self.browser, self.provider = Browser(gateway), provider
        location = follow(self.browser, "/v1/session/oidc")
        self.asked = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(location).query))

    def token(self, **changes):
        return self.provider.token(**{"nonce": self.asked["nonce"], **changes})

    def come_back(self, answer=None, **query):
        """Returns the word of the refusal, or "" once signed in."""
        self.provider.answers["/token"] = (
            answer if isinstance(answer, tuple)
            else {"id_token": answer or self.token(), "access_token": "access"})
        query = {"code": "a code", "state": self.asked["state"], "session_state": "x", **query}
        location = follow(self.browser, f"{CALLBACK}?{urllib.parse.urlencode(query)}")
        word = location.partition("#error=")[2]
        assert self.browser.is_signed_in == (word == "")
        return word


def outcome(gateway, provider, **claims):
    visit = Visit(gateway, provider)
    return visit.come_back(visit.token(**claims))


def federated(gateway, provider, **claims):
    visit = Visit(gateway, provider)
    assert visit.come_back(visit.token(**claims)) == ""
    visit.browser.session()
    return visit.browser


def people(gateway):
    users = json.loads(gateway.command("user", "list", "--json").stdout)["users"]
    return {user["name"]: (user["roles"], user["groups"]) for user in users}


def test_every_bad_token_is_refused_and_logged(serve, provider):
    gateway = connect(serve, provider.issuer)
    provider.keys["short"] = rsa.generate_private_key(65537, 1024)
    provider.publish()
    now = int(time.time())
    cases = [
        ({"exp": now - 120}, "has expired"),
        ({"exp": None}, "lacks its times"),
        ({"exp": str(now + 300)}, "lacks its times"),
        ({"iat": now - 3600}, "older than this sign-in"),
        ({"iat": now + 3600}, "not valid yet"),
        ({"nbf": now + 3600}, "not valid yet"),
        ({"iss": "https://other.example"}, "another issuer"),
        ({"aud": "other"}, "another client"),
        ({"aud": ["assent", "other"]}, "another client"),
        ({"azp": "other"}, "another client"),
        ({"nonce": Visit(gateway, provider).asked["nonce"]}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"sub": ""}, "no subject"),
        ({"sub": "s" * 256}, "no subject"),
        ({"header": {"alg": "none"}}, "RS256 or ES256"),
        ({"header": {"alg": "HS256"}}, "RS256 or ES256"),
        ({"header": {"alg": "ES256"}}, "not signed by"),
        ({"header": {"kid": "ec"}}, "not signed by"),
        ({"header": {"kid": "short"}}, "not signed by"),
        ({"header": {"kid": "unknown"}, "key": provider.keys["rsa"]}, "not signed by"),
        ({"header": {"crit": ["exp"]}}, "critical"),
        ({"key": make_key(RS256)}, "not signed by"),
        ({"header": {"alg": "ES256", "kid": "ec"}, "key": make_key(ES256)}, "not signed by"),
    ]
    for changes, words in cases:
        assert outcome(gateway, provider, **changes) == "provider", words
    logged = records(gateway, "session.refused")
    assert len(logged) == len(cases) and people(gateway) == {}
    for (_, words), record in zip(cases, logged):
        assert words in record["payloads"]["cause"]

    federated(gateway, provider, header={"alg": "ES256", "kid": "ec"})
    federated(gateway, provider, header={"kid": None}, key=provider.keys["rsa"])
    federated(gateway, provider, aud=["assent", "other"], azp="assent")
    provider.keys["rsa"] = make_key(RS256)
    provider.publish()
    federated(gateway, provider)


def test_broken_answers_are_refused(serve, provider):
    gateway = connect(serve, provider.issuer)
    visit = Visit(gateway, provider)
    header, claims, signed = visit.token().split(".")
    ec_token = visit.token(header={"alg": "ES256", "kid": "ec"}).rpartition(".")[0]
    promoted = visit.token(groups=["admins"]).split(".")[1]
    for answer in ["x", "..", f"{header}.{claims}", f"{header}.{claims}.", f"{ec_token}.",
                   f"{ec_token}.AA", f"{ec_token}.{encode(bytes(64))}", f"{header}.{claims}.!",
                   f"{header}.{promoted}.{signed}", f"{header}.{claims}.{signed}.a.b",
                   f"{encode(b'[]')}.{claims}.{signed}", "a" * 200_000, (200, b"<html>"),
                   (200, {}), (302, {}), (500, {"error": "\x1b[31m"}), (200, b" " * 2_000_000)]:
        assert visit.come_back(answer) == "provider", str(answer)[:100]
    for keys in [{}, {"keys": [1, {"kid": "rsa", "kty": "RSA", "n": "!" * 400, "e": ""}]}]:
        provider.answers["/keys"] = keys
        assert visit.come_back() == "provider"
    assert "\x1b" not in gateway.log and "more than 1 MB" in gateway.log


def test_a_flow_belongs_to_one_browser_and_is_good_once(serve, provider):
    gateway = connect(serve, provider.issuer)
    visit, other = Visit(gateway, provider), Visit(gateway, provider)
    cookies = dict(visit.browser.cookies)
    assert visit.come_back(state=other.asked["state"]) == "expired"
    assert visit.come_back(state="") == "expired"
    assert visit.come_back(iss="https://other.example") == "provider"
    assert visit.come_back(code="") == "provider"
    assert "/token" not in [path for path, *_ in provider.requests]

    token = visit.token()
    assert visit.come_back(token) == ""
    form = [form for path, _, form in provider.requests if path == "/token"][0]
    assert encode(sha256(form["code_verifier"].encode())) == visit.asked["code_challenge"]
    assert form["code_verifier"] not in visit.asked.values() and visit.asked["tenant"] == "a"

    gateway.stop()
    gateway.start()
    visit.browser.cookies = cookies
    assert visit.come_back(token) == "expired"
    assert other.come_back(token) == "provider"
    assert other.come_back() == ""


def test_next_stays_on_this_site(serve, provider):
    browser = Browser(connect(serve, provider.issuer))
    for path in ["https://evil.example", "//evil.example", "/\\evil.example", "@evil.example",
                 "/a\r\nSet-Cookie: a=b", "/" + "a" * 1024]:
        reply = browser.get("/v1/session/oidc?next=" + urllib.parse.quote(path))
        assert "a path on this site" in refusal(reply, 422)


def test_a_stranger_cannot_flood_the_provider(serve, provider):
    visit = Visit(connect(serve, provider.issuer), provider)
    words = (visit.come_back((400, {"error": "invalid_grant"})) for _ in range(200))
    assert "throttled" in words and 30 < len(provider.requests) < 200


def test_roles_and_groups_follow_the_claims(serve, provider):
    gateway = connect(serve, provider.issuer, roles_claim="realm_access.roles")

    def holding(*roles):
        return {"realm_access": {"roles": roles}}

    assert outcome(gateway, provider) == "no_role" and people(gateway) == {}
    browser = federated(gateway, provider, groups=["b", "a", "<odd>", 7],
                        **holding("finance", "admins"))
    federated(gateway, provider, groups=["a", "b"], **holding("admins", "finance"))
    assert people(gateway) == {"ana": (["approver", "admin"], ["a", "b"])}
    assert len(records(gateway, "user.set")) == 1

    federated(gateway, provider, preferred_username="renamed", groups="c", **holding("finance"))
    assert people(gateway) == {"ana": (["approver"], ["c"])}
    many = [f"g{number}" for number in range(300)]
    assert outcome(gateway, provider, groups=many, **holding("finance")) == "provider"
    assert outcome(gateway, provider, groups=[]) == "no_role"
    browser.get("/v1/actions").expect(403)

    gateway.command("user", "disable", "ana")
    assert outcome(gateway, provider, **holding("finance")) == "disabled"


def test_nobody_takes_over_a_person_by_name(serve, provider):
    gateway = connect(serve, provider.issuer, groups=["finance"])
    gateway.user("ana", roles=["auditor"])
    local = invited(gateway, "ana")
    local.post("/v1/me/password", {"password": "correct horse battery"}).expect(200)
    assert outcome(gateway, provider, preferred_username="ANA") == "name_taken"
    for name in (None, "operator", "<b>", 7):
        assert outcome(gateway, provider, preferred_username=name) == "name"
    assert people(gateway) == {"ana": (["auditor"], [])}

    gateway.command("user", "link", "ana", "subject-1")
    browser = federated(gateway, provider, groups=["finance", "platform"])
    assert people(gateway) == {"ana": (["approver"], ["finance"])} and not local.is_signed_in
    assert outcome(gateway, provider, sub="subject-2") == "name_taken"
    gateway.user("bo")
    assert "linked to ana" in gateway.command("user", "link", "bo", "subject-1", expect=1).stderr

    Browser(gateway).sign_in(name="ana", password="correct horse battery").expect(401)
    assert "single sign-on" in gateway.command("user", "invite", "ana", expect=1).stderr
    assert "single sign-on" in refusal(
        browser.post("/v1/me/password", {"password": "another long one"}), 403)
    gateway.command("user", "link", "ana", "")
    assert not browser.is_signed_in and invited(gateway, "ana").is_signed_in


def test_an_address_names_a_person_only_if_verified(serve, provider):
    provider.discovery["userinfo_endpoint"] = f"{provider.issuer}/userinfo"
    gateway = connect(serve, provider.issuer, name_claim="email")
    own = {"sub": "subject-1", "email": "ana@example.com", "email_verified": True}
    provider.answers["/userinfo"] = own
    assert outcome(gateway, provider, email="ceo@example.com", email_verified=False) == "name"
    assert outcome(gateway, provider, email="ceo@example.com") == "name"
    provider.answers["/userinfo"] = {**own, "email_verified": False}
    assert outcome(gateway, provider, email_verified=True) == "name"
    provider.answers["/userinfo"] = {**own, "sub": "subject-2"}
    assert outcome(gateway, provider) == "provider"
    provider.answers["/userinfo"] = own
    assert federated(gateway, provider).session()["name"] == "ana@example.com"


def test_the_secret_goes_in_the_form_where_the_provider_takes_only_that(serve, provider):
    provider.discovery["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    federated(connect(serve, provider.issuer), provider)
    (headers, form), = [rest for path, *rest in provider.requests if path == "/token"]
    assert form["client_secret"] == SECRET and "Authorization" not in headers


def test_a_provider_must_be_who_it_was_said_to_be(serve, provider):
    gateway = connect(serve, provider.issuer)
    for change, words in [({"issuer": provider.issuer + "/"}, "must be exactly that"),
                          ({"authorization_endpoint": "javascript:1"}, "authorization_endpoint"),
                          ({"jwks_uri": None}, "jwks_uri")]:
        provider.answers["/.well-known/openid-configuration"] = {**provider.discovery, **change}
        assert follow(Browser(gateway), "/v1/session/oidc") == "/sign-in#error=provider"
        assert words in gateway.log


def test_the_providers_certificate_is_checked(serve, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with StandIn(tls) as provider:
        doubting = connect(serve, provider.issuer)
        assert follow(Browser(doubting), "/v1/session/oidc") == "/sign-in#error=provider"
        assert "certificate" in doubting.log and provider.requests == []
        trusting = connect(serve, provider.issuer, env={"SSL_CERT_FILE": str(certificate)})
        assert federated(trusting, provider).session()["name"] == "ana"


def test_a_crowd_that_only_starts_signing_in_takes_nobodys_place(serve, provider):
    gateway = connect(serve, provider.issuer)
    follow(Browser(gateway), "/v1/session/oidc")
    crowd = [http.client.HTTPConnection("127.0.0.1", gateway.port, timeout=PATIENCE)
             for _ in range(300)]
    # Stopped, so that it finds them all waiting at once.
    gateway.process.send_signal(signal.SIGSTOP)
    try:
        for stranger in crowd:
            stranger.request("GET", "/v1/session/oidc")
    finally:
        gateway.process.send_signal(signal.SIGCONT)
    statuses = collections.Counter(stranger.getresponse().status for stranger in crowd)
    for stranger in crowd:
        stranger.close()
    assert statuses == {303: 300}
