"""What each kind of outgoing request does about proxies, certificates and redirects."""

import base64
import json
import select
import shutil
import socket
import subprocess

import pytest

from harness import BINARY, Client, assent, environment, eventually
from web import certificate, redirect, site  # noqa: F401

PROXIED = {"channel", "verifier", "sign-in", "command", "bridge"}
CALLERS = PROXIED | {"mcp server", "http_request"}


def tunnel(handler):
    """Answers CONNECT, as a proxy does."""
    port = int(handler.path.removeprefix("127.0.0.1:"))
    with socket.create_connection(("127.0.0.1", port)) as server:
        handler.send_response(200)
        handler.end_headers()
        handler.close_connection = True
        other = {server: handler.connection, handler.connection: server}
        while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
            other[source].sendall(data)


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
        "mcp_servers": {"up": {"url": servers["mcp server"].url}}}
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


@pytest.mark.parametrize("scheme, is_trusted, no_proxy, proxied, heard", [
    ("http", False, "", set(), CALLERS),
    ("https", True, "", PROXIED, CALLERS),
    ("https", True, "127.0.0.1", set(), CALLERS),
    ("https", False, "", PROXIED, set()),
], ids=["plain", "trusted", "no_proxy", "untrusted"])
def test_proxies_and_certificates_for_each_caller(serve, site, certificate, scheme, is_trusted,
                                                  no_proxy, proxied, heard):
    proxy, elsewhere = site(), site()
    handler = proxy.server.RequestHandlerClass
    proxy.server.RequestHandlerClass = type("Proxy", (handler,), {"do_CONNECT": handler.answer})
    servers = {name: site({}, certificate if scheme == "https" else None) for name in CALLERS}
    for server in servers.values():
        server.fallback = redirect(elsewhere.url, 307)
        proxy.routes[server.host] = tunnel
    call_each(serve, servers, {
        "http_proxy": proxy.url, "https_proxy": proxy.url, "all_proxy": proxy.url,
        "no_proxy": no_proxy, "SSL_CERT_FILE": str(certificate) if is_trusted else ""})

    assert {(request.method, request.path) for request in proxy.requests} == {
        ("CONNECT", servers[name].host) for name in proxied}
    assert not any("Authorization" in request.headers for request in proxy.requests)
    assert all(server.connections > 0 for server in servers.values())
    assert {name for name, server in servers.items() if server.requests} == heard
    assert all(request.headers["User-Agent"].startswith("Assent/")
               for server in servers.values() for request in server.requests)
    assert elsewhere.connections == 0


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
