"""The log's lines, the metrics and the probes."""

import contextlib
import json
import os
import pathlib
import re
import signal
import socket
import sqlite3
import subprocess

import pytest

from harness import BINARY, PATIENCE, ROOT, Client, Gateway, environment, eventually, one_profile
from identity import Browser, invite_code

POLICY = one_profile(caller_tools=["refund"], approval_required=["refund"],
                     rules=[{"id": "no-rm", "effect": "deny", "command": "rm"}])
PROMTOOL = ROOT / "build/tools/promtool"  # make puts it there


def line_of(gateway, reply):
    request_id = reply.headers["X-Request-Id"]
    return eventually(lambda: re.search(f".*{request_id}.*duration_ms.*\n", gateway.log))[0]


def test_json_lines_tie_a_reply_to_its_caller_and_action_and_hold_no_secret(serve):
    gateway = serve(POLICY, "log_format: json")
    bot, bo, browser = gateway.agent(), gateway.user(), Browser(gateway)
    invite = invite_code(gateway, "bo")
    browser.sign_in(invite=invite).expect(200)
    browser.post("/v1/session", {"name": "bo", "password": "SECRET-password"}).expect(401)
    bot.get("/v1/SECRET-path?code=SECRET-query").expect(404)
    bot.get("/v1/actions/SECRET-id").expect(404)
    Client(gateway, None, "SECRET-token").get("/v1/me").expect(401)
    reply = bot.post("/v1/actions", {"tool": "shell", "args": {"command": "echo SECRET-output"}},
                     {"X-Request-Id": "SECRET-header"})

    line = json.loads(line_of(gateway, reply))
    assert line.pop("duration_ms") > 0 and line.pop("time") and line.pop("caller")[:4] == "agt_"
    assert line == {"level": "info", "message": "request", "method": "POST", "status": 200,
                    "route": "/v1/actions", "client": "127.0.0.1", "action": reply.json["id"],
                    "request_id": reply.headers["X-Request-Id"]}
    gateway.reload('version: 1\n"\\e[31m\\n": 1')
    gateway.stop()
    lines = list(map(json.loads, gateway.log.splitlines()))
    assert len({line["request_id"] for line in lines if line["message"] == "request"}) == 6
    assert all(line["message"].isprintable() for line in lines)
    for secret in "SECRET", bot.token, bo.token, invite, *browser.cookies.values():
        assert secret not in gateway.log


@pytest.mark.parametrize("config, statuses", [
    ("", []), ("log_requests: failed", ["404"]), ("log_requests: all", ["200", "404"]),
    ("log_requests: none\nlog_format: json", [])])
def test_the_setting_chooses_which_requests_are_logged(serve, config, statuses):
    gateway = serve(POLICY, config)
    for path in "/healthz", "/nothing":
        Client(gateway, None, None).get(path)
    gateway.stop()
    assert sorted(re.findall(r"request_id.*status\W+(\d+)", gateway.log)) == statuses


def test_a_trusted_proxy_may_name_the_request_with_a_plain_word(serve):
    gateway = serve(POLICY, "trusted_proxies: [127.0.0.1]\nlog_requests: all")
    for given, is_kept in ("edge-17", True), ('a" b=c', False), ("x" * 65, False):
        reply = Client(gateway, None, None).request(
            "GET", "/healthz", headers={"X-Request-Id": given, "X-Forwarded-For": "192.0.2.1"})
        assert (reply.headers["X-Request-Id"] == given) == is_kept
        assert line_of(gateway, reply).endswith(" client=192.0.2.1\n")


def test_a_fault_is_logged_with_the_id_of_the_request_that_met_it(tmp_path):
    gateway = Gateway(tmp_path / "state", POLICY).start()
    try:
        bot = gateway.agent()
        action = bot.submit("refund", {})
        gateway.sql("UPDATE payloads SET data = ?1 WHERE name = 'request'", "{}")
        reply = bot.get(f"/v1/actions/{action['id']}")
        assert reply.status == 500
        assert re.search(f"error: .* request_id={reply.headers['X-Request-Id']}\n", gateway.log)
    finally:
        gateway.kill()


def scrape(client):
    reply = client.get("/metrics")
    assert reply.status == 200, reply
    return {name: float(value)
            for name, value in re.findall(r"^([^#].*) (\S+)$", reply.body.decode(), re.MULTILINE)}


def test_a_reader_of_the_log_that_stalls_holds_up_no_request(tmp_path):
    gateway = Gateway(tmp_path / "state", POLICY, "log_format: json\nmetrics_from: [127.0.0.1]")
    with subprocess.Popen([BINARY, "serve", "--dir", gateway.folder, "--listen", "127.0.0.1:0"],
                          stderr=subprocess.PIPE, text=True, env=environment()) as process:
        try:
            gateway.port = next(int(found[1]) for line in process.stderr
                                if (found := re.search(r"listening on .*:(\d+)", line)))
            stranger = Client(gateway, None, None)
            assert {stranger.get("/healthz").status for _ in range(600)} == {200}
            assert scrape(stranger)["assent_log_lines_dropped_total"] > 0
        finally:
            process.terminate()
            process.stderr.read()


def test_the_metrics_pass_promtool_and_count_what_happened(serve):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        channel = {"name": "siem", "type": "webhook", "secret": {"env": "HOOK"},
                   "url": f"http://127.0.0.1:{deaf.getsockname()[1]}/"}
        gateway = serve(POLICY, json.dumps({"notify": [channel]}),
                        env={"HOOK": "whsec_" + "A" * 32})
        bot, bo, monitor = gateway.agent(), gateway.user(), gateway.user("prometheus", ())
        held = [bot.submit("refund", {"order": number}) for number in range(3)]
        bo.approve(held[0]).expect(200)
        bot.shell("true")
        bot.shell("rm a")
        for number in range(20):
            bot.get(f"/v1/made-up-{number}")

        expected = {
            'assent_actions_open{status="pending"}': 2,
            'assent_action_transitions_total{status="pending"}': 3,
            'assent_action_transitions_total{status="authorized"}': 1,
            'assent_action_transitions_total{status="succeeded"}': 1,
            'assent_action_transitions_total{status="denied"}': 1,
            'assent_http_requests_total{method="POST",route="/v1/actions",code="202"}': 3,
            'assent_http_requests_total{method="none",route="none",code="404"}': 20,
            'assent_http_request_duration_seconds_count{method="POST",route="/v1/actions"}': 5,
            "assent_database_up": 1, "assent_executor_up": 1}
        eventually(lambda: expected.items() <= scrape(monitor).items())
        metrics, text = scrape(monitor), monitor.get("/metrics").body
        assert metrics['assent_deliveries{channel="siem",status="waiting"}'] > 0
        assert metrics["assent_oldest_pending_age_seconds"] > 0
        size = int(bo.get("/v1/audit/checkpoint").body.split()[1])
        assert metrics["assent_audit_records"] == size
    assert b"made-up" not in text and b"bot" not in text
    done = subprocess.run([PROMTOOL, "check", "metrics"], input=text, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")
    manual = (ROOT / "docs/operating/monitoring.md").read_text()
    assert [name for name in re.findall(r"# TYPE (\w+)", text.decode()) if name not in manual] == []


@pytest.mark.parametrize("config, forwarded, status", [
    ("", None, 401), ("metrics_from: [127.0.0.1]", None, 200),
    ("metrics_from: [192.0.2.0/24]", "192.0.2.1", 401),
    ("metrics_from: [127.0.0.1]", "192.0.2.1", 401),
    ("metrics_from: [127.0.0.1]\ntrusted_proxies: [127.0.0.1]", "192.0.2.1", 401),
    ("metrics_from: [192.0.2.0/24]\ntrusted_proxies: [127.0.0.1]", "192.0.2.1", 200)])
def test_without_a_token_only_named_addresses_read_the_metrics(serve, config, forwarded, status):
    reply = Client(serve(POLICY, config), None, None).request(
        "GET", "/metrics", headers={"X-Forwarded-For": forwarded} if forwarded else {})
    assert reply.status == status and (b"metrics_from" in reply.body) == (status == 401)


@contextlib.contextmanager
def executor_stopped(gateway):
    [executor] = [int(pid)
                  for path in pathlib.Path(f"/proc/{gateway.process.pid}/task").glob("*/children")
                  for pid in path.read_text().split()]
    os.kill(executor, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(executor, signal.SIGCONT)


@contextlib.contextmanager
def database_locked(gateway):
    with contextlib.closing(sqlite3.connect(gateway.folder / "assent.db", PATIENCE)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("trouble, words, metric", [
    (executor_stopped, "executor", "assent_executor_up"),
    pytest.param(database_locked, "log", "assent_database_up", marks=pytest.mark.sqlite)])
def test_readiness_follows_a_part_that_hangs_and_recovers(serve, trouble, words, metric):
    gateway = serve(POLICY, "metrics_from: [127.0.0.1]")
    stranger = Client(gateway, None, None)
    stranger.get("/readyz").expect(200)
    with trouble(gateway):
        eventually(lambda: stranger.get("/readyz").status == 503)
        assert words in stranger.get("/readyz").expect(503)["detail"]
        assert scrape(stranger)[metric] == 0
        stranger.get("/healthz").expect(200)
    eventually(lambda: stranger.get("/readyz").status == 200)
    assert scrape(stranger)[metric] == 1


def test_a_service_manager_is_told_once_it_listens(serve):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        name = f"assent-test-{os.urandom(8).hex()}"
        manager.bind(f"\0{name}")
        manager.settimeout(PATIENCE)
        serve(POLICY, env={"NOTIFY_SOCKET": f"@{name}"})
        assert manager.recv(64) == b"READY=1"
