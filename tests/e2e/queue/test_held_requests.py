"""Requests by code that wait for people, get a secret or open a host: from proxy to log."""

import base64
import hashlib
import json
import threading

import pytest

import postgres
from cluster import Cluster, at
from harness import OPEN_STATUSES, eventually, one_profile
from hosts import ONE_HOST, ROOT_AND_USER, output
from internet import host, internet  # noqa: F401
from web import hang, site  # noqa: F401

pytestmark = ONE_HOST

TOKEN, PASSWORD = "Bearer real-token-5a1d9c", "warehouse-password-77e1"
HOOK = "https://api.test/hooks/Zq8Wm3Nn5Vv7Cc9Xx1Ll2Pp4"
KEY = "whsec_" + base64.b64encode(b"s" * 32).decode()
SECRETS = [
    {"name": "vault", "hosts": ["vault.test"], "header": "Authorization",
     "value": {"env": "TOKEN"}, "placeholder": "VAULT_TOKEN"},
    {"name": "warehouse", "profiles": ["holder"], "value": {"env": "PASSWORD"}},
    {"name": "hook", "profiles": ["holder"], "value": {"env": "HOOK"}}]
PROFILE = {
    "approval_required": False, "network": ["api.test", "vault.test"],
    "rules": [{"effect": "ask", "host": "api.test", "method": "POST"},
              {"effect": "deny", "host": "api.test", "method": "DELETE", "reason": "Keep it."}]}
PROFILES = {
    "plain": PROFILE,
    "drafter": {**PROFILE, "file_write": "draft", "other_hosts": "ask"},
    "curious": {**PROFILE, "other_hosts": "ask"},
    "holder": {**PROFILE, "env": {"PGPASSWORD": {"secret": "warehouse"},
                                  "HOOK": {"secret": "hook"}}},
    "small": {**PROFILE, "limits": {"disk": "2MB", "pending": 2}},
    "counted": {**PROFILE, "approval_required": ["http_request"], "rules": [
        {"effect": "allow", "id": "two", "host": "api.test", "budget": {"max": 2, "per": "1h"}}]},
}
POLICY = {"version": 1, "agents": {name: name for name in PROFILES}, "profiles": PROFILES}
CURL = "curl -s -w ' %{http_code}\\n'"
BINARY = bytes(range(256)) * 2048
WRITE_BINARY = "perl -e 'print map(chr, 0..255) for 1..2048' > /tmp/body"


class Office:
    """A gateway with an agent for each profile, made when it is first used."""

    def __init__(self, internet, **config):
        self.gateway = internet.serve(POLICY, json.dumps({"secrets": SECRETS, **config}),
                                      env={"TOKEN": TOKEN, "PASSWORD": PASSWORD, "KEY": KEY,
                                           "HOOK": HOOK})
        self.person = self.gateway.user(roles=["approver", "admin"])

    def __getattr__(self, name):
        setattr(self, name, self.gateway.agent(name))
        return getattr(self, name)

    def requests(self, run, query=""):
        """Oldest first."""
        found = self.person.get(f"/v1/actions?parent={run['id']}{query}").expect(200)["actions"]
        return [self.person.fetch(action) for action in reversed(found)]

    def held(self, run, count=1):
        def found():
            waiting = self.requests(run, "&status=pending")
            return len(waiting) == count and waiting
        return eventually(found)[-1]

    def ended(self, action):
        eventually(lambda: self.person.fetch(action)["status"] not in OPEN_STATUSES)
        return self.person.fetch(action)

    def await_clients(self, count):
        eventually(lambda: f"\nassent_code_requests_held {count}\n".encode()
                   in self.person.get("/metrics").body)

    def approve(self, action):
        self.person.approve(action).expect(200)

    def body(self, action):
        return self.person.get(f"/v1/actions/{action['id']}/body")


@pytest.fixture(scope="module")
def sites(internet):
    made = [internet.site(name) for name in ("api.test", "vault.test", "other.test")]
    for one in made:
        one.fallback = lambda handler: handler.reply(handler.headers.get("Authorization", "done"))
    return made


@pytest.fixture
def api(sites):
    for one in sites:
        one.requests.clear()
    return sites[0]


@pytest.fixture(scope="module")
def office(internet):
    return Office(internet)


def begin(agent, command, **fields):
    return agent.post("/v1/actions?wait=0",
                      {"tool": "shell", "args": {"command": command}, **fields}).expect(200, 202)


def finish(agent, command):
    return agent.wait(begin(agent, command))


def seen(server):
    return [(request.method, request.path, request.body) for request in server.requests]


@pytest.mark.store
def test_a_request_is_sent_only_once_it_is_approved(office, api):
    agent = office.plain
    run = begin(agent, f"""{CURL} https://api.test/read; {CURL} -X DELETE https://api.test/x
                           for word in yes no no; do {CURL} -d $word https://api.test/pay; done""")
    first = office.held(run)
    assert (first["tool"], first["parent"]) == ("http_request", run["id"])
    assert {"url": "https://api.test/pay", "method": "POST",
            "body": "yes"}.items() <= first["args"].items()
    assert seen(api) == [("GET", "/read", b"")]
    office.approve(first)
    assert office.person.wait(first)["result"] == {"status": 200, "url": "https://api.test/pay"}
    second = office.held(run)
    office.person.act("reject", second, comment="Not twice").expect(200)

    read, deleted, paid, *rejected = output(agent.wait(run)).replace("\n 4", " 4").splitlines()
    assert (read, paid) == ("done 200", "done 200")
    assert "Keep it." in deleted and deleted.endswith(" 403")
    assert len(rejected) == 2 and all(
        second["id"] in line and line.endswith("Not twice 403") for line in rejected)
    assert seen(api)[1:] == [("POST", "/pay", b"yes")]
    assert [action["status"] for action in office.requests(run)] == ["succeeded", "rejected"]


@pytest.mark.store
def test_a_request_whose_client_has_left_is_not_sent_and_covers_one_retry(office, api):
    agent, post = office.plain, f"{CURL} -d once https://api.test/retry"
    run = begin(agent, post)
    asked = office.held(run)
    office.await_clients(1)
    office.person.act("cancel", run).expect(200, 202)
    assert office.ended(asked)["status"] == "cancelled"

    api.routes["/held"] = lambda handler: (office.await_clients(1), handler.reply())
    office.await_clients(0)
    run = finish(agent, f"{post} & curl -s https://api.test/held")
    asked, = office.requests(run)
    assert asked["status"] == "pending" and asked["id"] in run["result"]["notice"]
    office.approve(asked)
    assert office.person.fetch(asked)["status"] == "approved"
    assert [request.method for request in api.requests] == ["GET"]

    run = begin(agent, f"{post}; {post}")
    again = office.held(run)
    assert again["id"] != asked["id"] and office.person.fetch(asked)["status"] == "succeeded"
    assert seen(api)[1:] == [("POST", "/retry", b"once")]
    office.person.act("cancel", again).expect(200)
    assert "cancelled" in output(agent.wait(run))


def test_a_request_with_a_secret_is_recorded_before_it_is_sent(office, api, sites):
    agent, vault, statuses = office.plain, sites[1], []

    def look(handler):
        statuses.extend(action["status"] for action in office.person.get(
            "/v1/actions?tool=http_request&limit=1").expect(200)["actions"])
        handler.reply(handler.headers["Authorization"], 201)
    vault.routes["/look"] = look
    run = finish(agent, f"""{WRITE_BINARY}; {CURL} -H "authorization: Bearer $VAULT_TOKEN" \\
                          --data-binary @/tmp/body https://vault.test/look""")
    assert output(run) == "[redacted] 201\n" and statuses == ["running"]
    assert (vault.requests[0].headers["Authorization"], vault.requests[0].body) == (TOKEN, BINARY)
    sent, = office.requests(run)
    assert (sent["status"], sent["result"]["status"]) == ("succeeded", 201)
    assert "authorization" not in json.dumps(sent["args"]).lower()
    assert "nobody was asked" in office.body(sent).expect(404)["detail"]
    assert not list((office.gateway.folder / "staged").iterdir())
    order = [record["action"] for record in office.gateway.records() if "action" in record]
    assert order[-2:] == [sent["id"], run["id"]]


@pytest.mark.store
def test_a_held_body_is_a_download_until_it_is_erased(office, api):
    agent = office.plain
    run = begin(agent, f"{WRITE_BINARY}; {CURL} --data-binary @/tmp/body https://api.test/up")
    asked = office.held(run)
    assert (asked["args"]["body_sha256"], asked["args"]["body_bytes"]) == (
        hashlib.sha256(BINARY).hexdigest(), len(BINARY))
    assert office.body(asked).body == BINARY and not api.requests
    assert office.curious.get(f"/v1/actions/{asked['id']}/body").status == 404
    office.approve(asked)
    assert output(agent.wait(run)) == "done 200\n" and seen(api) == [("POST", "/up", BINARY)]
    assert office.body(asked).body == BINARY

    def stored():
        if office.gateway.database_url:
            return office.gateway.sql("SELECT 1 FROM files WHERE action = ?1", asked["id"])
        return list(office.gateway.folder.glob(f"artifacts/{asked['id']}/*"))
    kept, = eventually(stored)
    if office.gateway.database_url:
        office.gateway.sql("UPDATE files SET data = ?2 WHERE action = ?1",
                           asked["id"], BINARY[::-1])
    else:
        kept.write_bytes(BINARY[::-1])
    assert office.body(asked).status == 500
    office.gateway.command("audit", "erase", "--action", asked["id"])
    assert office.body(asked).status == 404 and not stored()


def test_what_is_held_has_no_secret_of_env(office, api):
    agent = office.holder
    run = begin(agent, f"""
        {CURL} -u me:$PGPASSWORD -d password=$PGPASSWORD https://api.test/in?key=$PGPASSWORD
        {WRITE_BINARY}; echo $PGPASSWORD >> /tmp/body
        {CURL} --data-binary @/tmp/body https://api.test/in
        curl -sv -d hello $HOOK; {CURL} -X DELETE https://api.test/{"x" * 128}/$PGPASSWORD >&2""")
    asked = office.held(run)
    assert asked["args"]["body"] == "password=[redacted]" and "redacted" in asked["args"]["url"]
    office.approve(asked)
    office.ended(asked)
    asked = office.held(run)
    assert "holds a secret" in office.body(asked).expect(404)["detail"]
    office.approve(asked)
    office.ended(asked)
    asked = office.held(run)
    assert asked["args"]["url"] == "https://api.test/[redacted]"
    office.approve(asked)
    assert agent.wait(run)["result"]["stdout"].count(" 200\n") == 2
    assert HOOK.endswith(api.requests[2].path)
    assert seen(api)[0] == ("POST", f"/in?key={PASSWORD}", f"password={PASSWORD}".encode())
    logged = json.dumps(office.gateway.records())
    assert PASSWORD[:12] not in logged and HOOK[-12:] not in logged and "Keep it." in logged
    assert base64.b64encode(f"me:{PASSWORD}".encode()).decode() not in logged


def test_explain_answers_for_what_code_would_send(office):
    def effect(agent, url, method="GET", **fields):
        return agent.post("/v1/explain", {"tool": "http_request", "sent_by": "code", **fields,
                                          "args": {"url": url, "method": method}})
    for agent, url, method, expected in [
            (office.plain, "https://api.test/", "DELETE", "deny"),
            (office.plain, "tcp://api.test:443", "CONNECT", "deny"),
            (office.curious, "https://other.test/", "GET", "ask"),
            (office.counted, "http://vault.test/", "GET", "allow"),
            (office.counted, "https://vault.test/", "GET", "ask")]:
        assert effect(agent, url, method).expect(200)["effect"] == expected, url
    assert effect(office.counted, "http://vault.test/", sent_by="agent").json["effect"] == "ask"
    effect(office.plain, "https://api.test/", tool="shell").expect(422)
    effect(office.plain, "https://api.test/", sent_by="me").expect(422)


def test_budgets_and_limits_bind_code(office, api):
    run = begin(office.counted, f"{CURL} https://api.test/[1-3]")
    office.person.act("reject", office.held(run)).expect(200)
    office.counted.wait(run)
    assert [action["status"] for action in office.requests(run)] == [
        "succeeded", "succeeded", "rejected"]

    api.routes["/held"] = lambda handler: (office.await_clients(2), handler.reply())
    lines = output(finish(office.small, f"""
        head -c 3000000 /dev/zero | {CURL} --data-binary @- https://api.test/large
        for word in a b; do curl -s -d $word https://api.test/wait & done
        curl -s https://api.test/held; {CURL} -d c https://api.test/wait"""))
    assert " 413\n" in lines and lines.endswith(" 429\n")
    assert [request.path for request in api.requests] == ["/1", "/2", "/held"]


def test_a_stop_or_a_freeze_ends_a_request(office, api, sites):
    agent, vault = office.plain, sites[1]
    vault.routes["/hang"] = hang
    run = begin(agent, f"{CURL} https://vault.test/hang; echo went on")
    eventually(lambda: vault.requests)
    sent, = office.requests(run)
    office.person.act("cancel", sent).expect(200, 202)
    assert output(agent.wait(run)).endswith("went on\n")
    assert office.person.fetch(sent)["status"] == "unknown"

    run = begin(agent, f"{CURL} -d late https://api.test/frozen")
    asked = office.held(run)
    office.person.post("/v1/freeze", {"agent": "plain"}).expect(200)
    assert office.ended(asked)["status"] == agent.wait(run)["status"] == "cancelled"
    office.person.post("/v1/thaw", {"agent": "plain"}).expect(200)
    assert not api.requests


@pytest.mark.store
def test_an_unlisted_host_is_opened_for_one_run(office, api, sites):
    agent, fetch = office.curious, f"{CURL} -k https://other.test/"
    run = begin(agent, f"{fetch}; {fetch}")
    asked = office.held(run)
    assert asked["args"] == {"method": "CONNECT", "url": "tcp://other.test:443", "unlisted": True}
    office.approve(asked)
    assert output(agent.wait(run)) == "done 200\n" * 2 and len(office.requests(run)) == 1

    run = begin(agent, f"{fetch}; {fetch}")
    office.person.act("reject", office.held(run), comment="Stay in").expect(200)
    assert "Stay in" in agent.wait(run)["result"]["notice"]
    assert len(sites[2].requests) == 2 and len(office.requests(run)) == 1


def test_a_client_that_retries_by_itself_leaves_no_advice_to_retry(office, api):
    api.routes["/held"] = lambda handler: (office.await_clients(2), handler.reply())
    left = threading.Event()
    api.routes["/left"] = lambda handler: (office.await_clients(0), left.set(), handler.reply())
    fetch, post = f"{CURL} -k https://other.test/", f"{CURL} -d retried https://api.test/"
    run = begin(office.curious, f"""{fetch} & one=$!; {post} & two=$!
        curl -s https://api.test/held; kill $one $two; curl -s https://api.test/left
        {fetch}; {post}""")
    eventually(left.is_set)
    for asked in office.requests(run):
        office.approve(asked)
    run = office.curious.wait(run)
    assert output(run) == "done 200\n" * 2 and "notice" not in run["result"]


@ROOT_AND_USER
def test_in_a_draft_a_request_belongs_to_the_call_that_started_its_process(office, api):
    agent = office.drafter
    first = finish(agent, f"""mkfifo /tmp/go /tmp/done
        (read < /tmp/go; timeout 100 {CURL} -d old https://api.test/ > /tmp/done) > /dev/null &""")
    second = begin(agent, f"""echo > /tmp/go; cat /tmp/done; {CURL} -d new https://api.test/
                              {CURL} -k https://other.test/""")
    for run, body in (first, "old"), (second, "new"), (second, None):
        asked = office.held(run)
        assert asked["args"].get("body") == body
        office.approve(asked)
        office.ended(asked)
    assert output(agent.wait(second)) == "done 200\n" * 3
    assert output(finish(agent, f"{CURL} -k https://other.test/")) == "done 200\n"


@pytest.mark.slow
def test_in_an_interpreter_a_request_belongs_to_the_current_call(office, api):
    code = "import urllib.request as r; print(r.urlopen('https://vault.test/').status)"
    for _ in range(2):
        call = office.plain.submit("execute_python", {"code": code, "interpreter": "main"})
        assert output(call) == "200\n" and len(office.requests(call)) == 1

    # One that is still held when its call ends is let go, and so stops no later call's clock.
    api.routes["/held"] = lambda handler: (office.await_clients(1), handler.reply())
    office.plain.wait(office.plain.submit("execute_python", {"interpreter": "main", "code": """if 1:
        from concurrent.futures import ThreadPoolExecutor
        late = ThreadPoolExecutor().submit(r.urlopen, "https://api.test/", b"late")
        r.urlopen("https://api.test/held")"""}))
    office.await_clients(0)
    assert "still waits for approval" in output(office.plain.submit(
        "execute_python", {"interpreter": "main", "code": "late.exception().read()"}))


@pytest.mark.slow
def test_a_client_is_held_only_so_long(internet, api):
    office = Office(internet, timeouts={"held_request": "200ms"})
    post = f"{CURL} -d slow https://api.test/"
    run = finish(office.plain, f"{post}; {post}")
    asked, = office.requests(run)
    assert output(run).count(f"still waits for approval as {asked['id']}") == 2
    office.approve(asked)
    assert not api.requests
    assert output(finish(office.plain, post)) == "done 200\n"


@pytest.mark.slow
@pytest.mark.store
def test_a_held_request_outlasts_a_shutdown_and_a_crash(internet, api, sites):
    office, vault = Office(internet, timeouts={"lease": "3s"}), sites[1]
    gateway, agent = office.gateway, office.plain
    post = f"{WRITE_BINARY}; {CURL} --data-binary @/tmp/body https://api.test/"
    run = begin(agent, post)
    asked = office.held(run)
    gateway.stop()
    gateway.start()
    assert "the gateway is stopping" in output(agent.fetch(run))

    vault.routes["/hang"] = hang
    run = begin(agent, f"curl -s https://vault.test/hang & {post}")
    office.await_clients(1)
    eventually(lambda: vault.requests)
    gateway.kill()
    gateway.start()
    sent, = [action for action in office.requests(run) if action["id"] != asked["id"]]
    assert office.ended(sent)["status"] == agent.wait(run)["status"] == "unknown"
    assert office.body(asked).body == BINARY
    backup = gateway.folder.with_name("backup")
    gateway.command("backup", backup)
    assert [kept.read_bytes() for kept in backup.glob(f"artifacts/{asked['id']}/*")] == [BINARY]
    office.approve(asked)
    assert output(finish(agent, post)) == "done 200\n" and len(api.requests) == 1


@pytest.mark.slow
def test_the_policy_now_in_force_decides(internet, api):
    office = Office(internet)
    run = begin(office.plain, f"{CURL} -d x https://api.test/; {CURL} https://api.test/")
    asked = office.held(run)
    closed = {**PROFILE, "rules": [{"effect": "deny", "host": "api.test", "reason": "Closed."}]}
    office.gateway.reload({**POLICY, "profiles": {**PROFILES, "plain": closed}})
    office.person.approve(asked)
    assert output(office.plain.wait(run)).count(" 403\n") == 2 and not api.requests
    assert office.person.fetch(asked)["status"] == "stale"

    # Its code still holds the secret of a profile that the agent has lost.
    def move(handler):
        office.gateway.reload({**POLICY, "agents": {"holder": "plain"}})
        handler.reply()
    api.routes["/move"] = move
    run = begin(office.holder, f"""curl -s https://api.test/move
                                   {CURL} -d $PGPASSWORD https://api.test/""")
    assert office.held(run)["args"]["body"] == "[redacted]"


@pytest.mark.slow
def test_the_clock_of_a_run_stands_only_while_it_is_held(office, api):
    api.routes["/held"] = lambda handler: (office.await_clients(1), handler.reply())
    run = office.plain.submit("shell", {"timeout": 3, "command": f"""
        {CURL} -d slow https://api.test/clock &
        curl -s https://api.test/held; sleep 3.2; curl -s -o /dev/null https://api.test/late
        wait; sleep 100"""})
    eventually(lambda: len(api.requests) == 2)
    office.approve(office.held(run))
    result = office.plain.wait(run)["result"]
    assert (result["stdout"], result["limit"]) == ("done 200\n", "timeout")


@pytest.mark.slow
def test_a_verifier_can_hold_a_request_that_gets_a_secret(internet, api, sites):
    def judge(handler):
        heard.append(json.loads(handler.body)["data"]["action"])
        is_request = heard[-1]["tool"] == "http_request"
        handler.reply(json.dumps({"verdict": "ask" if is_request else "pass"}))
    heard = []
    scanner = internet.site("127.0.0.1", {"/": judge}, port=0, tls=False)
    office = Office(internet, verifiers={"scanner": {"url": scanner.url, "secret": {"env": "KEY"}}})
    office.gateway.reload(
        {**POLICY, "profiles": {**PROFILES, "plain": {**PROFILE, "verifiers": ["scanner"]}}})
    run = begin(office.plain, f"{WRITE_BINARY}; {CURL} --data-binary @/tmp/body https://vault.test",
                conversation="talk")
    asked = office.held(run)
    assert office.body(asked).body == BINARY and not sites[1].requests
    assert [action["conversation"] for action in heard] == ["talk"] * 2
    office.approve(asked)
    assert output(office.plain.wait(run)) == "[redacted] 200\n"


@pytest.mark.slow
@pytest.mark.postgresql
def test_another_node_shows_the_body_and_takes_the_vote_and_the_retry(tmp_path, site):
    server = site({"/": "done"})
    policy = one_profile(approval_required=False, network=[server.host],
                         rules=[{"effect": "ask", "host": "127.0.0.1", "method": "POST"}])
    with Cluster(tmp_path, postgres.fresh_database(), policy) as nodes:
        agent, person = nodes.first.agent(), at(nodes.add(), nodes.first.user())
        run = agent.shell(f"{WRITE_BINARY}; {CURL} --data-binary @/tmp/body {server.url}")
        asked = person.fetch(run["held_requests"][0])
        assert person.get(f"/v1/actions/{asked['id']}/body").body == BINARY
        person.approve(asked).expect(200)
        assert output(agent.wait(run)) == "done 200\n" and seen(server) == [("POST", "/", BINARY)]
        assert person.get(f"/v1/actions/{asked['id']}/body").body == BINARY

        def pending():
            return person.get("/v1/actions?status=pending").expect(200)["actions"]
        # Of two retries on two nodes, one gets the approval and the other is a new question.
        post = f"{CURL} -d again {server.url}"
        server.routes["/held"] = lambda handler: (eventually(pending), handler.reply())
        left = finish(agent, f"{post} & curl -s {server.url}/held")
        asked = person.fetch(left["held_requests"][0])
        person.approve(asked).expect(200)
        for node in nodes.nodes:
            begin(at(node, agent), post)
        eventually(lambda: person.fetch(asked)["status"] == "succeeded")
        other, = eventually(pending)
        person.act("reject", other).expect(200)
        assert [request.body for request in server.requests].count(b"again") == 1
