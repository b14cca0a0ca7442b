"""The egress proxy, with real clients in the sandbox and servers on loopback."""

import hashlib
import os
import subprocess

import pytest

from hosts import ONE_HOST, ROOT_AND_USER, output
from servers import package_routes
from web import certificate, redirect, site  # noqa: F401
from workbench import Workbench, host  # noqa: F401

pytestmark = ONE_HOST

# Sends raw bytes to the proxy, and gives the first line of its answer.
ASK = """
import socket
def dial():
    return socket.create_connection(("127.0.0.1", 3128))
def ask(text):
    with dial() as proxy:
        proxy.sendall(text.encode())
        return proxy.makefile().readline().strip()
"""


def answers(bench, *heads):
    result = bench.agent.python(f"{ASK}\nfor head in {heads!r}: print(ask(head))")["result"]
    assert result["exit_code"] == 0, result
    return result["stdout"].splitlines()


@ROOT_AND_USER
def test_curl_reaches_allowed_hosts_and_the_record_names_them(host, site, certificate):
    plain, secure, other = site({"/": "plain\n"}), site({"/": "tls\n"}, certificate), site()
    bench = Workbench(host.serve, {"ca.pem": certificate.read_text()},
                      network=[plain.host, secure.host])
    action = bench.agent.shell(
        f"curl -s {plain.url} {other.url} {plain.url}; curl -s --cacert ca.pem {secure.url}")
    assert action["result"]["stdout"] == (
        f"plain\nAssent's proxy: {other.host} is not in the profile's `network`\nplain\ntls\n")
    assert other.connections == 0
    assert bench.recorded(action, "hosts") == {
        "contacted": [plain.host, secure.host], "refused": [other.host]}


def test_a_listed_loopback_port_goes_by_localhost_too(host, site, certificate):
    sites = [site({"/": "reached\n"}, tls) for tls in (None, certificate) * 2]
    folder = host.folder({"ca.pem": certificate.read_text()})
    bot = host.bot(workspace=folder, network=[each.host for each in sites],
                   env_of_gateway={"SSL_CERT_FILE": str(folder / "ca.pem")},
                   rules=[{"effect": "deny", "method": "DELETE",
                           "host": [each.host for each in sites[2:]]}])
    urls = " ".join(each.url.replace("127.0.0.1", "localhost") for each in sites)
    action = bot.shell(f"curl -sS --cacert ca.pem {urls}")
    assert output(action) == "reached\n" * 4
    assert [each["url"] for each in action["hosts"]["requests"]] == [
        f"{each.url}/" for each in sites[2:]]


@ROOT_AND_USER
def test_without_the_proxy_settings_code_reaches_the_same_hosts(host, site):
    allowed, other = site({"/": "reached"}), site({"/": "reached"})
    bench = Workbench(host.serve, network=[allowed.host])
    assert bench.agent.shell(f"curl --noproxy '*' {other.url}")["result"]["exit_code"] == 7
    assert other.connections == 0
    assert bench.output(f"curl -s --noproxy '*' {allowed.url}") == "reached"
    assert "BEGIN CERTIFICATE" in bench.output('head -1 "$SSL_CERT_FILE"')


def test_a_redirect_to_a_host_that_is_not_allowed_is_never_followed(host, site):
    other = site({"/": "reached"})
    allowed = site({"/": redirect(other.url)})
    bench = Workbench(host.serve, network=[allowed.host])
    assert "is not in the profile" in bench.output(f"curl -sL {allowed.url}")
    result = bench.agent.python(f"import urllib.request as r; r.urlopen('{allowed.url}')")["result"]
    assert "403: Assent's proxy" in result["stderr"]
    assert len(allowed.requests) == 2 and other.connections == 0


def test_large_bodies_pass_both_ways_unchanged(host, site):
    content = os.urandom(6 * 2**20)
    echo = site({"/": lambda handler: handler.reply(handler.body)})
    bench = Workbench(host.serve, {"up": content}, network=[echo.host])
    ways = ["", "-H 'Transfer-Encoding: chunked'", "--proxytunnel"]
    sums = bench.output(";".join(
        f"curl -s {way} --data-binary @up {echo.url} | sha256sum" for way in ways))
    assert sums == f"{hashlib.sha256(content).hexdigest()}  -\n" * len(ways)


@pytest.mark.slow
def test_pip_installs_through_the_proxy(host, site, certificate):
    index = site(certificate=certificate)
    index.routes.update(package_routes(index.url))
    bench = Workbench(host.serve, {"ca.pem": certificate.read_text()}, network=[index.host],
                      limits={"timeout": "100s"})
    assert bench.output(
        f"python3 -m pip install -q --disable-pip-version-check --cert ca.pem --target /tmp/lib "
        f"--index-url {index.url}/simple greeting && python3 /tmp/lib/greeting.py") == "hello\n"


def test_git_clones_through_the_proxy(host, site, certificate, tmp_path):
    subprocess.run("git init -q origin && cd origin && echo cloned > readme && git add . && "
                   "git -c user.name=a -c user.email=a@example.org commit -qm one",
                   shell=True, check=True, cwd=tmp_path)

    def git_server(handler):
        path, _, query = handler.path.partition("?")
        reply = subprocess.run(["git", "http-backend"], input=handler.body, capture_output=True,
                               env={"GIT_PROJECT_ROOT": tmp_path, "GIT_HTTP_EXPORT_ALL": "1",
                                    "PATH_INFO": path, "QUERY_STRING": query,
                                    "REQUEST_METHOD": handler.command,
                                    "CONTENT_TYPE": handler.headers.get("Content-Type", "")})
        head, _, body = reply.stdout.partition(b"\r\n\r\n")
        handler.reply(body, headers=dict(line.split(": ") for line in head.decode().splitlines()))

    plain, secure = site(), site(certificate=certificate)
    plain.fallback = secure.fallback = git_server
    bench = Workbench(host.serve, {"ca.pem": certificate.read_text()}, file_write=True,
                      network=[plain.host, secure.host])
    assert bench.output(
        f"git clone -q {plain.url}/origin a && GIT_SSL_CAINFO=ca.pem git clone -q "
        f"{secure.url}/origin b && cat a/readme b/readme") == "cloned\ncloned\n"


def test_loopback_needs_its_literal_address_and_a_deny_rule_wins(host, site):
    named, denied = site(), site()
    bench = Workbench(host.serve, network=[f"localhost:{named.port}", denied.host], rules=[
        {"id": "no", "effect": "deny", "host": denied.host}])
    by_name, by_rule = answers(bench, f"CONNECT localhost:{named.port} HTTP/1.1\r\n\r\n",
                               f"GET http://0x7f.1:{denied.port}/ HTTP/1.1\r\n\r\n")
    assert "403" in by_name and "loopback address" in by_name
    assert "403" in by_rule and "denied by a rule" in by_rule
    assert named.connections == denied.connections == 0


def test_any_does_not_cover_loopback(host, site):
    local = site()
    bench = Workbench(host.serve, network="any")
    for answer in answers(bench, *(f"CONNECT {host}:{local.port} HTTP/1.1\r\n\r\n" for host in [
            "127.0.0.1", "2130706433", "[::ffff:127.0.0.1]", "localhost"])):
        assert "403" in answer and "loopback address" in answer
    assert local.connections == 0


@ROOT_AND_USER
def test_code_reaches_a_server_of_its_own(host):
    bench = Workbench(host.serve, {"page": "own"}, network="any")
    action = bench.agent.python("""
        import http.server as h, threading, urllib.request
        server = h.HTTPServer(("127.0.0.1", 8000), h.SimpleHTTPRequestHandler)
        threading.Thread(target=server.handle_request).start()
        print(urllib.request.urlopen("http://127.0.0.1:8000/page").read().decode())
    """)
    assert action["result"]["stdout"] == "own\n"


@ROOT_AND_USER
def test_the_gateways_own_port_is_refused_even_if_listed(host):
    bench = Workbench(host.serve)
    own = f"127.0.0.1:{bench.gateway.port}"
    bench.policy["profiles"]["main"]["network"] = [own]
    assert "in force" in bench.gateway.reload(bench.policy)
    for answer in answers(bench, f"CONNECT {own} HTTP/1.1\r\n\r\n",
                          f"GET http://{own}/healthz HTTP/1.1\r\n\r\n"):
        assert "403" in answer and "gateway's own port" in answer


def test_a_server_gets_one_request_with_its_own_name(host, site):
    allowed = site({"/": ""})
    bench = Workbench(host.serve, network=[allowed.host])
    request = f"GET {allowed.url}/ HTTP/1.1\r\n\r\n"
    other = request[:-2] + "Host: other.example\r\n\r\n"
    refused, passed = answers(bench, other, request + other)
    assert " 403 " in refused and "Host header is other.example" in refused
    assert passed == "HTTP/1.1 200 OK" and allowed.connections == 1
    assert [request.headers.get_all("Host") for request in allowed.requests] == [[allowed.host]]


def test_bad_requests_and_floods_harm_only_themselves(host, site):
    allowed = site({"/": ""})
    bench = Workbench(host.serve, network=[allowed.host])
    good = f"GET {allowed.url}/ HTTP/1.1\r\n\r\n"
    statuses = [answer.split()[1] for answer in answers(
        bench, "nonsense\r\n\r\n", good[:-2] + "X: " + "x" * 40000 + "\r\n\r\n", good)]
    assert statuses == ["400", "431", "200"]
    result = bench.agent.python(ASK + """
idle = [dial() for _ in range(1024)]
print(dial().makefile().readline())
""")["result"]
    assert "503" in result["stdout"] and "at most 1024 connections" in result["stdout"]
    assert answers(bench, good) == ["HTTP/1.1 200 OK"]
