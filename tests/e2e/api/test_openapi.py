"""/openapi.json: that it is sound, names every route, and is true of real requests and replies."""

import copy
import re
import socket
import subprocess

import jsonschema
import pytest

from harness import NODE, PATIENCE, ROOT, Client, environment, eventually, one_profile
from identity import Authenticator, Browser, challenge, invite_code
from web import site  # noqa: F401

ROLES = {"ROLES_OF_PEOPLE": ["approver", "auditor", "admin"], "ROUTE_PUBLIC": [],
         "READERS": ["agent", "approver", "auditor", "admin"], "ROUTE_ANY_TOKEN": [],
         "ROUTE_STREAMS_BODY": [], "ROUTE_MONITORS": []}
POLICY = one_profile(file_write="review", caller_tools=["refund"], approval_required=["refund"],
                     approval={"groups": ["ops"], "escalate": {"after": "10m", "groups": ["all"]}})
POLICY["profiles"]["drafting"] = {"file_write": "draft", "approval_required": False,
                                  "scratch": ["*.tmp"]}


@pytest.fixture(scope="module")
def gateway(serve_shared):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        config = f"""
            notify:
              - {{name: siem, type: webhook, secret: {{env: HOOK_SECRET}},
                  url: "http://127.0.0.1:{deaf.getsockname()[1]}/"}}"""
        gateway = serve_shared(POLICY, config, env={"HOOK_SECRET": "whsec_" + "A" * 32})
        yield gateway
        gateway.stop()


@pytest.fixture(scope="module")
def document(gateway):
    return Client(gateway, None, None).get("/openapi.json").expect(200)


def operations(document):
    return {(method.upper(), path): operation for path, item in document["paths"].items()
            for method, operation in item.items() if method != "parameters"}


def resolve(document, node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return document["components"][kind][name]


@pytest.mark.slow
def test_redocly_finds_no_error(gateway, tmp_path):
    (tmp_path / "openapi.json").write_bytes(Client(gateway, None, None).get("/openapi.json").body)
    done = subprocess.run(
        [NODE, ROOT / "node_modules/@redocly/cli/bin/cli.js", "lint", "openapi.json"], text=True,
        cwd=tmp_path, capture_output=True, timeout=PATIENCE, env=environment(
            {"REDOCLY_TELEMETRY": "off", "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true", "CI": "true"}))
    assert done.returncode == 0 and "is valid" in done.stderr, done.stdout + done.stderr


def test_it_has_the_routes_roles_and_parameters_of_the_table(document):
    table = (ROOT / "gateway/api/routes.c").read_text()
    table = table.replace("SEARCH", re.search(r"#define SEARCH (.*)", table)[1])
    rows = re.findall(r'\{"([A-Z]+)",\s+"(/[^"]*)",\s+([^,]+),\s+\w+,\s+([^,]+),', table)
    described = operations(document)
    assert sorted(described) == sorted(row[:2] for row in rows), "see gateway/openapi"
    for method, path, roles, query in rows:
        operation = described[method, path]
        parameters = [resolve(document, each) for each in operation.get("parameters", [])]
        assert ({each["name"] for each in parameters if each["in"] == "query"}
                == set(re.findall(r"[a-z_]+", query))), path
        assert set(operation.get("x-roles", [])) == {
            role for word in roles.split(" | ")
            for role in ROLES.get(word, [word.removeprefix("ROLE_").lower()])}, path
        assert operation["security"] or roles == "ROUTE_PUBLIC", path


def closed(node):
    """Refuses members that a schema does not list, so that a new field must be described."""
    if isinstance(node, dict):
        if "type" in node and "properties" in node:
            node.setdefault("additionalProperties", False)
        for child in node.values():
            closed(child)
    elif isinstance(node, list):
        for child in node:
            closed(child)
    return node


class Checker:
    """Holds each exchange of the clients that it watches to the description."""

    def __init__(self, document):
        self.document, self.seen = closed(copy.deepcopy(document)), set()

    def validate(self, value, schema):
        jsonschema.Draft202012Validator(
            {**schema, "components": self.document["components"]}).validate(value)

    def check(self, method, path, body, reply):
        [(route, operation)] = [
            (route, operation) for route, operation in operations(self.document).items()
            if route[0] == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route[1]), path)]
        responses = operation["responses"]
        response = responses.get(str(reply.status)) or responses[f"{reply.status // 100}XX"]
        content = resolve(self.document, response)["content"]
        media_type = reply.headers.get_content_type()
        schema = (content.get("*/*") or content[media_type])["schema"]
        if media_type.endswith("json"):
            self.validate(reply.json, schema)
        if reply.status < 300:
            self.seen.add(route)
            if body and not isinstance(body, bytes):
                accepted = operation["requestBody"]["content"]["application/json"]
                self.validate(body, accepted["schema"])

    def watch(self, client):
        send = client.request

        def request(method, path, body=None, headers=None):
            reply = send(method, path, body, headers)
            self.check(method, path.partition("?")[0], body, reply)
            return reply
        client.request = request
        return client


def act(bot, ana, bo):
    """Returns a run's result."""
    code = "open('/tmp/artifacts/a.txt', 'w').write('a'); open('b', 'w').write('b')"
    staged = bot.python(code, reason="Why not", conversation="c", on_behalf_of="cy")
    for path in "/v1/inbox", "/v1/actions?view=summary", f"/v1/actions/{staged['id']}?unfold=1":
        ana.get(path).expect(200)
    ana.approve(staged, comment="Fine").expect(200)
    done = bot.wait(staged)
    for part in "artifacts/a.txt", "receipt", "repeats":
        assert bot.get(f"/v1/actions/{staged['id']}/{part}").status == 200
    for part in "?view=outline", "/changes", "/patch", "/file?path=b&side=new":
        assert ana.get(f"/v1/actions/{staged['id']}{part}").status == 200

    held = [bot.submit("refund", {"order": number}, rejoin=True) for number in range(4)]
    ana.approve(held[0], grant={"for": "1h", "uses": 2}).expect(200)
    bot.act("claim", held[0]).expect(200)
    bot.act("claim", held[0]).expect(409)
    bot.act("result", held[0], refunded=True).expect(200)
    ana.act("reject", held[1], comment="No").expect(200)
    bo.act("edit", held[2], digest=held[2]["digest"], args={"order": 9}).expect(200)
    bot.act("cancel", held[3]).expect(200)
    bot.post("/v1/actions", {"type": "function_call", "name": "nothing", "arguments": "{}"})
    bot.post("/v1/explain", {"tool": "refund", "args": {}}).expect(200)
    for path in "me", "tools", "tools?format=openai", "tools?format=openai-responses":
        bot.get(f"/v1/{path}").expect(200)
    [grant] = ana.get("/v1/grants").expect(200)["grants"]
    ana.post(f"/v1/grants/{grant['id']}/revoke").expect(200)
    return done["result"]


def hold_a_request(gateway, checker, ana, web):
    gateway.reload({**POLICY, "profiles": {**POLICY["profiles"], "online": {
        "approval_required": False, "network": [web.host],
        "rules": [{"effect": "ask", "host": web.host, "method": "POST"}]}}})
    bot = checker.watch(gateway.agent("sender", "online"))
    run = bot.shell(f"curl {web.url}; printf '\\0' | curl --data-binary @- {web.url}")
    [held] = run["held_requests"]
    for path in f"?parent={run['id']}&view=summary", f"/{held['id']}/body":
        assert ana.get(f"/v1/actions{path}").status == 200
    ana.approve(ana.fetch(held)).expect(200)
    assert len(bot.wait(run)["hosts"]["requests"]) == 2


def work_long(bot, ana):
    bot.request("PUT", "/v1/interpreters/a/variables/b", b"text").expect(200)
    ana.fetch(bot.submit("execute_python", {"code": "b", "interpreter": "a"}))
    bot.get("/v1/interpreters").expect(200)
    bot.request("DELETE", "/v1/interpreters/a").expect(200)
    steps = [{"id": "a", "tool": "refund", "args": {"plan": 1}}]
    for client, verb in (ana, "reject"), (bot, "cancel"), (ana, "approve"):
        plan = bot.post("/v1/plans", {"steps": steps}).expect(202)
        client.post(f"/v1/plans/{plan['id']}/{verb}",
                    {"digest": plan["digest"]} if client is ana else {}).expect(200)
    bot.get(f"/v1/plans/{plan['id']}?wait=100").expect(200)


def work_in_a_draft(gateway, checker, ana):
    coder = checker.watch(gateway.agent("coder", "drafting"))
    coder.shell("touch a b.tmp", draft="one")
    held = ana.fetch(coder.submit("submit_draft", {"summary": "Add a"}, draft="one"))
    assert held["left_out"]["count"] == 1
    draft, = ana.get("/v1/drafts").expect(200)["drafts"]
    live = f"/v1/drafts/{draft['id']}"
    for base in live, f"/v1/actions/{held['id']}":
        assert ana.get(f"{base}/calls").expect(200)["calls"]
        ana.get(f"{base}/hosts").expect(200)
    look = ana.post(f"{live}/looks").expect(200)["base"]
    for route in "changes", "patch", "file?path=a&side=new":
        assert ana.get(f"{look}/{route}").status == 200
    ana.post(f"{live}/stop", {"comment": "Enough"}).expect(200)
    ana.get(live).expect(200)
    ana.request("DELETE", live).expect(200)


def administer(ana):
    for kind, fields in ("agents", {"profile": "main"}), ("users", {"roles": ["auditor"]}):
        ana.post(f"/v1/{kind}", {"name": f"new-{kind}", **fields}).expect(201)
        ana.post(f"/v1/{kind}/new-{kind}/rotate").expect(200)
        ana.post(f"/v1/{kind}/new-{kind}", {"disabled": True}).expect(200)
    ana.post("/v1/users/bo/invite").expect(201)
    for verb in "freeze", "thaw":
        ana.post(f"/v1/{verb}", {"agent": "bot", "comment": "A drill"}).expect(200)
    delivery = eventually(lambda: ana.get("/v1/deliveries").expect(200)["deliveries"])[0]
    ana.post(f"/v1/deliveries/{delivery['id']}/retry").expect(200)
    ana.post("/v1/channels/siem/retry").expect(200)
    ana.post("/v1/channels/siem/drop").expect(409)
    ana.get("/v1/audit/consistency?old_size=1").expect(200)


def sign_in(browser, bot):
    browser.sign_in(invite=invite_code(browser.gateway, "bo")).expect(200)
    browser.session()
    passkey = Authenticator(browser.gateway).enrol(browser)
    passkey.sign_in(browser).expect(200)
    action = bot.submit("refund", {"order": 7})
    assertion = passkey.sign(challenge(browser, action).expect(200))
    browser.approve(action, assertion=assertion).expect(200)
    [listed] = browser.get("/v1/me/passkeys").expect(200)["passkeys"]
    browser.request("DELETE", f"/v1/me/passkeys/{listed['id']}").expect(200)
    browser.post("/v1/me/password", {"password": "a long enough password"}).expect(200)
    browser.request("DELETE", "/v1/session").expect(200)


@pytest.mark.store
def test_real_requests_and_replies_fit_it(gateway, document, site):
    checker = Checker(document)
    bot, browser = checker.watch(gateway.agent()), checker.watch(Browser(gateway))
    ana, bo = (checker.watch(gateway.user(name, ROLES["ROLES_OF_PEOPLE"], ["ops"]))
               for name in ("ana", "bo"))
    checker.validate(act(bot, ana, bo), {"$ref": "#/components/schemas/RunResult"})
    work_long(bot, ana)
    work_in_a_draft(gateway, checker, ana)
    hold_a_request(gateway, checker, ana, site())
    administer(ana)
    sign_in(browser, bot)

    # These need a peer or a restart, never end, or speak a protocol with tests of its own.
    untried = {"/v1/session/oidc", "/v1/session/oidc/callback", "/v1/chat/{channel}", "/v1/events",
               "/assets/{version}/{folder}/{name}", "/mcp", "/v1/channels/{name}/drop"}
    expected = {route for route in operations(document) if route[1] not in untried}
    for method, path in expected:
        if method == "GET":
            ana.get(path.format(id="x", name="x", look="x"))
    assert expected - checker.seen == set()
