"""What each kind of outgoing request does about proxies, certificates, redirects and resending."""

import base64
import json
import select
import shutil
import socket
import subprocess
import urllib.parse

import pytest

from harness import BINARY, Client, assent, environment, eventually, one_profile
from web import certificate, redirect, site  # noqa: F401

CALLERS = ("channel", "verifier", "sign-in", "mcp", "command", "bridge")
NEED_HTTPS = ("verifier", "sign-in")  # beyond loopback


def relay(handler):
    """Answers as a proxy does. Every name under .test leads to loopback, and only here."""
    target = urllib.parse.urlsplit(handler.path if "//" in handler.path else "//" + handler.path)
    with socket.create_connection(("127.0.0.1", target.port)) as server:
        if handler.command == "CONNECT":
            handler.send_response(200)
            handler.end_headers()
        else:
            fields = "".join(f"{name}: {value}\r\n" for name, value in handler.headers.items())
            server.sendall(f"{handler.command} {target.path} HTTP/1.0\r\n{fields}\r\n".encode()
                           + handler.body)
        handler.close_connection = True
        other = {server: handler.connection, handler.connection: server}
        while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
            other[source].sendall(data)


@pytest.fixture
def proxy(site):
    proxy = site()
    handler = proxy.server.RequestHandlerClass
    proxy.server.RequestHandlerClass = type("Proxy", (handler,), {"do_CONNECT": handler.answer})
    proxy.fallback = relay
    return proxy


def call_each(serve, servers, env):
    """Has each caller make a request to its own server, and waits until it has ended."""
    secret = {"env": "SECRET"}
    config = {
        "public_url": "https://assent.test",
        "notify": [{"name": "hook", "type": "webhook", "url": servers["channel"].url,
                    "secret": secret, "events": ["action.expired"]}],
        "verifiers": {"scanner": {"url": servers["verifier"].url, "secret": secret}},
        "sign_in": {"oidc": {"issuer": servers["sign-in"].url, "client_id": "assent",
                             "roles": {"approver": ["staff"]}}},
        "mcp_servers": {"up": {"url": servers["mcp"].url}}}
    policy = {"version": 1, "agents": {"bot": "main", "checked": "checked"}, "profiles": {
        "main": {"approval_required": False, "network": [servers["http_request"].host]},
        "checked": {"approval_required": False, "verifiers": ["scanner"]}}}
    env = {**env, "SECRET": "whsec_" + base64.b64encode(b"s" * 32).decode()}
    gateway = serve(policy, json.dumps(config), env=env)
    gateway.command("notify", "test", "hook", expect=1)
    gateway.agent("checked").post("/v1/actions?wait=0",
                                  {"tool": "shell", "args": {"command": "ls"}})
    Client(gateway, None, None).get("/v1/session/oidc")
    gateway.agent().submit("http_request", {"url": servers["http_request"].url})
    eventually(lambda: "verifier scanner" in gateway.log and "MCP server up" in gateway.log)

    env["ASSENT_TOKEN"] = "token"
    assent("shell", "true", env={**env, "ASSENT_URL": servers["command"].url}, expect=1)
    with subprocess.Popen([BINARY, "mcp"], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=environment({**env, "ASSENT_URL": servers["bridge"].url})) as bridge:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=bridge.stdin,
              flush=True)
        assert "error" in json.loads(bridge.stdout.readline())


@pytest.mark.parametrize("scheme, host, is_trusted", [
    ("http", "127.0.0.1", False), ("https", "127.0.0.1", True), ("http", "far.test", True),
    ("https", "far.test", False)])
def test_proxies_and_certificates_for_each_caller(serve, site, proxy, certificate, scheme, host,
                                                  is_trusted):
    elsewhere, is_far = site(), host == "far.test"
    servers = {name: site({}, certificate if scheme == "https" or (is_far and name in NEED_HTTPS)
                          else None) for name in (*CALLERS, "http_request")}
    for name, server in servers.items():
        server.fallback = redirect(elsewhere.url, 307)
        server.url = server.url.replace("127.0.0.1", host if name in CALLERS else "127.0.0.1")
    call_each(serve, servers, {"http_proxy": proxy.url, "https_proxy": proxy.url,
                               "SSL_CERT_FILE": str(certificate) if is_trusted else ""})

    assert {(request.method == "CONNECT", request.headers["Host"])
            for request in proxy.requests} == {
        (servers[name].url.startswith("https"), f"far.test:{servers[name].port}")
        for name in CALLERS if is_far}
    assert not any("Authorization" in request.headers
                   for request in proxy.requests if request.method == "CONNECT")
    for server in servers.values():
        assert server.connections > 0
        assert bool(server.requests) == (is_trusted or scheme == "http")
        assert all(sent.headers["User-Agent"].startswith("Assent/") for sent in server.requests)
    assert elsewhere.connections == 0


@pytest.mark.parametrize("host, variable, no_proxy, is_proxied", [
    ("far.test", "all_proxy", "other.test", True), ("far.test", "http_proxy", ".test", False),
    ("far.test", "https_proxy", "", False), ("gateway.localhost", "all_proxy", "", False)])
def test_the_variables_that_choose_a_proxy(site, proxy, tmp_path, host, variable, no_proxy,
                                           is_proxied):
    server, hosts = site(), tmp_path / "hosts"
    hosts.write_text("127.0.0.1 far.test\n")
    assent("-rm", "sh", "-ec", f"mount --bind {hosts} /etc/hosts; exec {BINARY} queue",
           binary="unshare", expect=1,
           env={"ASSENT_URL": f"http://{host}:{server.port}", "ASSENT_USER_TOKEN": "token",
                variable: proxy.url, "no_proxy": no_proxy})
    assert (len(server.requests), len(proxy.requests)) == (1, is_proxied)


def test_code_in_the_sandbox_never_uses_the_gateways_proxy(serve, site, proxy):
    server = site({"/": "direct"})
    bot = serve(one_profile(approval_required=False, network=[server.host]),
                env={"http_proxy": proxy.url, "all_proxy": proxy.url}).agent()
    assert bot.shell(f"curl -s {server.url}")["result"]["stdout"] == "direct"
    assert proxy.connections == 0


def test_a_proxy_that_refuses_is_named_as_the_cause(proxy):
    proxy.fallback = lambda handler: handler.reply("", 407)
    said = assent("queue", expect=1, env={"ASSENT_URL": "https://far.test",
                                          "ASSENT_USER_TOKEN": "token", "https_proxy": proxy.url})
    assert "the proxy answered HTTP 407" in said.stderr


def test_a_command_never_posts_twice_when_its_connection_dies(site, tmp_path):
    def answer_only_the_first(handler):
        if len(server.requests) == 1:
            handler.reply(json.dumps({"id": "act_" + "0" * 32, "status": "authorized"}))
        else:
            handler.close_connection = True
    server = site()
    server.fallback = answer_only_the_first
    call = {"hook_event_name": "PreToolUse", "cwd": str(tmp_path), "tool_name": "Bash",
            "tool_input": {"command": "true"}}
    said = assent("hook", "claude-code", stdin=json.dumps(call), expect=None,
                  env={"ASSENT_URL": server.url, "ASSENT_TOKEN": "token"})
    assert [request.path.rsplit("/", 1)[1] for request in server.requests] == [
        "actions?wait=0", "claim"]
    assert "may have received the request" in said.stdout + said.stderr


@pytest.mark.parametrize("names_another", [False, True], ids=["control", "named"])
def test_a_named_file_takes_the_place_of_the_systems_authorities(site, certificate, tmp_path,
                                                                 names_another):
    system, other = tmp_path / "certs", tmp_path / "other.pem"
    system.mkdir()
    shutil.copy(certificate, system / "ca-certificates.crt")
    subprocess.run(["openssl", "rehash", system], check=True)
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=other",
                    "-keyout", "/dev/null", "-out", other], check=True, capture_output=True)
    server = site({}, certificate)
    assent("-rm", "sh", "-ec", f"mount --bind {system} /etc/ssl/certs; exec {BINARY} queue",
           binary="unshare", expect=1,
           env={"ASSENT_URL": server.url, "ASSENT_USER_TOKEN": "token",
                "SSL_CERT_FILE": str(other) if names_another else ""})
    assert server.connections > 0 and bool(server.requests) != names_another
