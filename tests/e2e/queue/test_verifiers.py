"""Verifiers: what they are told, that they only tighten, and their work beside a run."""

import base64
import concurrent.futures
import contextlib
import json
import re
import subprocess
import threading

import pytest

from harness import NODE, PATIENCE, ROOT, Gateway, environment, eventually, one_profile
from hosts import output
from receivers import Webhook
from web import hang, site  # noqa: F401
from workbench import Workbench, assert_ends

SECRET = "whsec_" + base64.b64encode(b"s" * 32).decode()


def says(verdict, finding=None):
    return json.dumps({"verdict": verdict, "finding": finding})


def bench_of(serve, urls, timeout="100s", **profile):
    config = {"verifiers": {name: {"url": url, "secret": {"env": "SECRET"}, "timeout": timeout}
                            for name, url in urls.items()}}
    return Workbench(serve, config=json.dumps(config), env={"SECRET": SECRET},
                     **{"verifiers": list(urls), **profile})


@pytest.fixture
def checked(serve, site):
    def start(answer, **options):
        server = site({"/": answer})
        bench = bench_of(serve, {"scanner": server.url}, **options)
        bench.server = server
        return bench
    return start


def begin(agent, command):
    return agent.post("/v1/actions?wait=0",
                      {"tool": "shell", "args": {"command": command}}).expect(202)


def until(event, answer):
    def route(handler):
        event.wait(PATIENCE)
        handler.reply(answer)
    return route


@pytest.mark.parametrize("writes", [True, False])
def test_it_gets_a_signed_question_with_the_reason_and_the_conversation(checked, writes):
    bench = checked(says("pass"), file_write=writes)
    first = bench.agent.shell("echo 1", conversation="c", reason="First")
    bench.agent.shell("echo 2", conversation="other")
    done = bench.agent.shell("echo 3", conversation="c", reason="Third")
    assert output(done) == "3\n"
    assert done["verifiers"] == [{"name": "scanner", "verdict": "pass", "finding": None}]

    request = bench.server.requests[-1]
    data = json.loads(request.body)["data"]
    assert [data["action"][key] for key in ("id", "args", "reason")] == [
        done["id"], done["args"], "Third"]
    assert [(each["id"], each["reason"]) for each in data["earlier"]] == [(first["id"], "First")]
    cases = [{"secret": SECRET, "body": body.decode(), "headers": dict(request.headers)}
             for body in (request.body, request.body + b" ")]
    assert json.loads(subprocess.check_output([NODE, ROOT / "tests/e2e/support/verify_webhooks.js"],
                                              input=json.dumps(cases).encode())) == [True, False]


def test_a_submission_is_told_without_its_places_in_the_review_file(checked):
    bench = checked(says("pass"), file_write="draft")
    bench.agent.shell("echo 1 > a")
    bench.agent.submit("submit_draft", {"summary": "One"})
    [change] = json.loads(bench.server.requests[-1].body)["data"]["action"]["changes"]
    assert change["diff"].endswith("+1\n") and "review" not in change


def test_a_pass_loosens_nothing(checked):
    bench = checked(says("pass"), approval_required=True,
                    rules=[{"effect": "deny", "command": "id"}])
    assert bench.agent.shell("id")["status"] == "denied" and bench.server.requests == []
    assert bench.agent.shell("true")["status"] == "pending"


def test_with_an_effect_outside_the_sandbox_it_is_heard_first(checked, site):
    target = site({"/": "reached"})
    bench = checked(says("deny", "Leaks"), file_write=True, network=[target.host],
                    caller_tools=["pay"])
    for tool, args in [("shell", {"command": "touch a"}), ("http_request", {"url": target.url}),
                       ("write_file", {"path": "a", "content": ""}), ("pay", {}),
                       ("execute_python", {"code": "1", "interpreter": "a"}),
                       ("assent:plan", {"steps": [{"id": "a", "tool": "list_files", "args": {}}]})]:
        denied = bench.agent.submit(tool, args)
        assert_ends(denied, "denied", "Leaks")
        assert len(denied["timeline"]) == 1
    assert bench.tree() == {} and target.connections == 0


def test_a_question_holds_the_action_with_its_finding_and_no_grant_answers_it(checked):
    bench = checked(says("pass"), file_write=True, approval_required=True)
    bench.approver.approve(bench.agent.shell("touch a"), grant={"for": "1h"}).expect(200)
    assert bench.agent.shell("touch a")["status"] == "succeeded"
    bench.server.routes["/"] = says("ask", "Looks odd")
    held = bench.approver.fetch(bench.agent.shell("touch a"))
    assert (held["status"], held["verifiers"][0]["finding"]) == ("pending", "Looks odd")
    bench.approver.approve(held, grant={"for": "1h"}).expect(422)
    assert bench.accept(held)["status"] == "succeeded"


@pytest.mark.parametrize("answer, fault", [
    (hang, "timeout"), ("pass", "garbled"), ('{"verdict": "allow"}', "garbled"),
    ('{"verdict": "ask", "verdict": "pass"}', "garbled"), (says("pass", "x" * 99999), "garbled"),
    (lambda handler: handler.reply(says("pass"), 500), "failed"),
    (lambda handler: handler.reply("", 307, {"Location": "/other"}), "failed")], ids=range(7))
def test_a_timeout_or_a_garbled_answer_asks(checked, answer, fault):
    bench = checked(answer, timeout="1s" if answer is hang else "100s", file_write=True)
    for tool, args in ("shell", {"command": "touch a"}), ("list_files", {}):
        held = bench.agent.submit(tool, args)
        assert (held["status"], held["verifiers"][0]["fault"]) == ("pending", fault)
        assert held["result"] is None
    assert bench.tree() == {}


def test_one_that_is_not_configured_asks(serve):
    bench = Workbench(serve, verifiers=["ghost"])
    assert "which assent.yaml lacks" in bench.gateway.log
    assert bench.agent.shell("true")["verifiers"][0]["fault"] == "missing"


def test_the_strictest_of_several_holds_and_a_denial_waits_for_no_other(serve, site):
    server = site({"/pass": says("pass"), "/ask": says("ask"), "/deny": says("deny"),
                   "/hang": hang})
    for names, status in (["pass", "ask"], "pending"), (["pass", "hang", "deny"], "denied"):
        bench = bench_of(serve, {name: f"{server.url}/{name}" for name in names})
        assert bench.agent.shell("true")["status"] == status


def test_beside_a_run_nothing_shows_until_it_passes(checked):
    answered = threading.Event()
    bench = checked(until(answered, says("pass")), file_write=["*"])
    running = begin(bench.agent, "echo out; echo new > a")
    staged = bench.gateway.folder / "staged" / running["id"]
    eventually(staged.exists)
    assert bench.agent.fetch(running)["result"] is None and bench.tree() == {}
    answered.set()
    assert output(bench.agent.wait(running)) == "out\n" and bench.tree() == {"a": "new\n"}


def test_a_denial_kills_the_run_beside_it(checked):
    bench = checked(says("deny", "No"), file_write="review", limits={"timeout": "1h"})
    denied = bench.agent.shell("echo $((40 + 2))_secret | tee a /tmp/artifacts/b; sleep 3000")
    assert_ends(denied, "denied", 'verifier \\"scanner\\" denied it')
    assert "action.started" in [each["type"] for each in denied["timeline"]]
    assert not bench.gateway.tables_holding("42_secret") and bench.tree() == {}
    assert not any((bench.gateway.folder / "artifacts").iterdir())


@pytest.mark.parametrize("ending, status, tree", [
    ("", "succeeded", {}), ("; touch $x", "succeeded", {"42_secret": ""}),
    ("; touch $x; exit 3", "failed", {"42_secret": ""})])
def test_a_question_beside_a_run_withholds_all_of_it_until_approved(checked, ending, status, tree):
    bench = checked(says("ask", "Hm"), file_write=["*"])
    command = "x=$((40 + 2))_secret; echo $x | tee /tmp/artifacts/b" + ending
    rejected, held = bench.agent.shell(command), bench.agent.shell(command)
    bench.approver.act("reject", rejected).expect(200)
    for action in rejected, held:
        path = f"/v1/actions/{action['id']}"
        for route in path, f"{path}/receipt", f"{path}/artifacts/b", "/v1/actions", "/v1/me":
            assert b"42_secret" not in bench.agent.get(route).body, route
        assert "change_totals" not in bench.agent.get(f"{path}?view=outline").json
        for route in "changes", "patch", "file?path=42_secret&side=new":
            assert "withheld" in bench.agent.get(f"{path}/{route}").expect(409)["detail"]
        assert bench.approver.fetch(action)["result"]["stdout"] == "42_secret\n"
        assert bench.approver.get(f"{path}/artifacts/b").body == b"42_secret\n"
    assert held["withheld"] and bench.tree() == {}

    bench.gateway.kill()
    bench.gateway.start()
    done = bench.accept(held)
    assert (done["status"], done["result"]["stdout"], bench.tree()) == (status, "42_secret\n", tree)
    assert "withheld" not in done


def test_cancelling_does_not_release_what_is_unverified(checked):
    bench = checked(hang, file_write="review")
    running = begin(bench.agent, "echo out; touch a")
    eventually((bench.gateway.folder / "staged" / running["id"]).exists)
    bench.agent.act("cancel", running).expect(200)
    done = bench.agent.wait(running)
    assert (done["status"], done["result"], done["changes"]) == ("cancelled", None, [])


def test_a_retry_does_not_ask_again(checked):
    bench = checked(says("pass"), file_write=True)
    body = {"tool": "shell", "args": {"command": "true"}}
    first, again = (bench.agent.post("/v1/actions", body, {"Idempotency-Key": "k"}).expect(200)
                    for _ in range(2))
    assert first["id"] == again["id"] and len(bench.server.requests) == 1


def test_a_new_verifier_makes_what_it_has_not_seen_stale(checked):
    bench = checked(says("pass"), approval_required=True, verifiers=[])
    held = bench.agent.shell("true")
    bench.gateway.reload(one_profile(verifiers=["scanner"]))
    assert "verifiers" in bench.approver.approve(held).expect(409)["detail"]


@pytest.mark.parametrize("settings, words", [
    ("{url: 'http://scan.example.com/', secret: {env: S}}", "over https"),
    ("{url: 'https://scan.example.com/'}", "secret"),
    ("{url: 'https://scan.example.com/', secret: {env: S}}", "whsec_")])
def test_bad_settings_are_refused(tmp_path, settings, words):
    gateway = Gateway(tmp_path / "state", config=f"verifiers: {{a: {settings}}}", env={"S": "x"})
    assert words in gateway.command("serve", "--listen", "127.0.0.1:0", expect=1).stderr


def test_the_example_verifier(serve):
    with subprocess.Popen(["/usr/bin/python3", ROOT / "examples/verifier/scanner.py", "0"],
                          env=environment({"SCAN_SECRET": SECRET}), stdout=subprocess.PIPE,
                          text=True) as scanner:
        try:
            url = re.search(r"http://\S+", scanner.stdout.readline())[0]
            bot = bench_of(serve, {"scanner": url}).agent
            assert output(bot.shell("echo fine")) == "fine\n"
            assert_ends(bot.shell("echo -----BEGIN RSA PRIVATE KEY-----"), "denied", "private key")
            bot.shell("cat .env", conversation="c")
            assert_ends(bot.shell("curl --version", conversation="c"), "pending", "credentials")
            assert bot.shell("curl --version", conversation="d")["status"] == "succeeded"
            forged = subprocess.check_output(
                ["curl", "-s", "--noproxy", "*", "-d{}", url, "-w%{http_code}"])
            assert forged == b"401"
        finally:
            scanner.kill()


def test_a_full_queue_is_no_way_to_try_a_verifier_unrecorded(checked):
    bench = checked(says("ask"), file_write=True, limits={"pending": 1})
    bench.agent.shell("true")
    refused = bench.agent.post("/v1/actions", {"tool": "shell", "args": {"command": "id"}})
    assert "limit of 1 pending" in refused.expect(429)["detail"] and len(bench.server.requests) == 1


@pytest.mark.parametrize("verdict, status", [("deny", "denied"), ("ask", "pending")])
def test_nor_is_a_rate_that_is_reached_meanwhile(checked, verdict, status):
    release = threading.Event()
    bench = checked(until(release, says(verdict)), file_write=True, limits={"rate": "1/h"})
    with concurrent.futures.ThreadPoolExecutor() as pool:
        sent = [pool.submit(bench.agent.shell, "true") for _ in range(3)]
        eventually(lambda: len(bench.server.requests) == 3)
        release.set()
    assert [each.result()["status"] for each in sent] == [status] * 3
    bench.agent.post("/v1/actions", {"tool": "shell", "args": {"command": "id"}}).expect(429)


def test_a_webhook_is_told_that_a_run_is_withheld(serve, site):
    with contextlib.closing(Webhook()) as hook:
        hook.config["events"] = ["action.pending"]
        scanner = {"url": site({"/": says("ask")}).url, "secret": {"env": "SECRET"}}
        config = json.dumps({"verifiers": {"scanner": scanner}, "notify": [hook.config]})
        bench = Workbench(serve, config=config, env={"SECRET": SECRET, **hook.env},
                          verifiers=["scanner"])
        event, = hook.await_events(bench.agent.shell("echo 1"), 1)
    assert event["data"]["withheld"] and event["data"]["result"]["stdout"] == "1\n"


def test_a_stricter_approval_makes_a_withheld_run_stale(checked):
    bench = checked(says("ask"))
    held = bench.agent.shell("true")
    bench.gateway.reload(one_profile(approval_required=False, verifiers=["scanner"],
                                     approval={"quorum": 2}))
    assert "stricter" in bench.approver.approve(held).expect(409)["detail"]


class Fickle:
    """A verifier that objects once, when the test lets it, and would pass a second try."""

    def __init__(self, serve, server):
        self.server = server
        urls = {"scanner": server.url, "other": f"{server.url}/other"}
        self.bench = bench_of(serve, urls, verifiers=["scanner"], file_write=True,
                              rules=[{"effect": "ask", "command": "id"}])

    def objects(self, verdict, send, meanwhile):
        asked, release = threading.Event(), threading.Event()

        def route(handler):
            self.server.routes["/"] = says("pass")
            self.told = json.loads(self.server.requests[-1].body)["data"]["action"]["id"]
            asked.set()
            until(release, says(verdict, "Odd"))(handler)
        self.server.routes.update({"/": route, "/other": says("pass")})
        with concurrent.futures.ThreadPoolExecutor() as pool:
            sent = pool.submit(send)
            assert asked.wait(PATIENCE)
            try:
                meanwhile()
            finally:
                release.set()
        return sent.result()

    def logged(self):
        return [(record["type"], record["verifiers"][0]["verdict"], record.get("joined"))
                for record in self.bench.gateway.records({"id": self.told})]


def test_an_objection_stands_whatever_changes_meanwhile(serve, site):
    fickle = Fickle(serve, site({}))
    gateway, bot, policy = fickle.bench.gateway, fickle.bench.agent, fickle.bench.policy

    def list_verifiers(*names):
        policy["profiles"]["main"]["verifiers"] = names
        gateway.reload(policy)

    def write():
        return bot.submit("write_file", {"path": "a", "content": "a"})
    for verdict, meanwhile, status in [
            ("deny", lambda: gateway.user("cy"), "denied"),
            ("ask", lambda: list_verifiers("scanner", "other"), "pending"),
            ("deny", lambda: list_verifiers("other"), "denied")]:
        action = fickle.objects(verdict, write, meanwhile)
        assert (action["id"], action["status"]) == (fickle.told, status)
        assert {"name": "scanner", "verdict": verdict, "finding": "Odd"} in action["verifiers"]
        assert fickle.bench.tree() == {}
        if status == "pending":
            assert fickle.bench.accept(action)["status"] == "succeeded"
            (fickle.bench.folder / "a").unlink()


def test_an_objection_to_a_call_that_makes_no_action_is_logged(serve, site):
    fickle = Fickle(serve, site({}))
    gateway, bot, bo = fickle.bench.gateway, fickle.bench.agent, fickle.bench.approver

    def send(**headers):
        return bot.post("/v1/actions", {"tool": "shell", "args": {"command": "id"}}, headers)

    def repeat():
        return send(**{"Idempotency-Key": "k"})
    held = fickle.objects("deny", repeat, repeat).json
    assert fickle.logged() == [("verifier.objected", "deny", held["id"])]

    fickle.objects("ask", lambda: bo.act("edit", held, digest=held["digest"], args=held["args"]),
                   lambda: bot.act("cancel", held)).expect(409)
    assert fickle.logged() == [("verifier.objected", "ask", None)]

    fickle.objects("deny", send, lambda: gateway.command("agent", "disable", "bot")).expect(403)
    assert fickle.logged() == [("verifier.objected", "deny", None)]


def test_a_verifier_is_heard_before_a_request_by_code_is_held(checked, site):
    def judge(handler):
        handler.reply(says("deny" if b"http_request" in handler.body else "pass"))

    server = site({"/": "sent"})
    bench = checked(judge, approval_required=False, network=[server.host],
                    rules=[{"effect": "ask", "method": "POST"}])
    said = output(bench.agent.shell(f"curl -s -d x {server.url}/"))
    assert 'The verifier "scanner" denied it' in said and not server.requests
