"""http_request: what is sent, how it ends, redirects, and secrets."""

import base64
import concurrent.futures
import gzip
import json
import urllib.parse

from harness import Gateway, eventually, one_profile
from web import certificate, hang, redirect, site  # noqa: F401
from workbench import Workbench, assert_ends

TOKEN = "k9/Zq+7Lm2Xw4Rt8Vb"


def fetch(bench, url, **args):
    return bench.agent.submit("http_request", {"url": url, **args})


def with_secret(serve, hosts, profiles=("main",), env=None, **profile):
    config = json.dumps({"secrets": [
        {"name": "billing", "hosts": hosts, "profiles": profiles, "header": "Authorization",
         "value": {"env": "BILLING"}}]})
    return Workbench(serve, config=config, env={"BILLING": f"Bearer {TOKEN}", **(env or {})},
                     **profile)


def test_requests_are_sent_as_given(serve, site):
    api = site({"/": lambda handler: handler.reply("made", 201, {"X-Id": "7"}), "/bin": b"\xff"})
    unused = site()
    bench = Workbench(serve, network=[api.host],
                      env={"http_proxy": unused.url, "ALL_PROXY": unused.url})
    action = fetch(bench, api.url + "/?q=1", method="put", headers={"X-A": "b", "X-Empty": ""},
                   json={"n": [1, "é"]})
    result = action["result"]
    assert (result["status"], result["headers"]["x-id"], result["body"]) == (201, "7", "made")
    assert action["enforcement"] == "gateway"
    assert bench.recorded(action, "hosts") == {"contacted": [api.host], "refused": []}
    fetch(bench, api.url, method="POST", form={"a b": "c&d", "n": "1"})
    fetch(bench, api.url, method="POST", body="<a/>", headers={"content-type": "text/xml"})
    fetch(bench, api.url, method="POST")
    assert fetch(bench, api.url, method="HEAD")["result"]["body"] == ""
    assert [(sent.method, sent.headers["Content-Type"], sent.body) for sent in api.requests] == [
        ("PUT", "application/json", '{"n":[1,"é"]}'.encode()),
        ("POST", "application/x-www-form-urlencoded", b"a%20b=c%26d&n=1"),
        ("POST", "text/xml", b"<a/>"), ("POST", None, b""), ("HEAD", None, b"")]
    first = api.requests[0]
    assert (first.path, first.headers["X-A"], first.headers["X-Empty"]) == ("/?q=1", "b", "")
    assert fetch(bench, api.url + "/bin")["result"]["body_base64"] == "/w=="
    missing = fetch(bench, api.url + "/absent")
    assert (missing["status"], missing["result"]["status"]) == ("succeeded", 404)
    assert unused.connections == 0


def test_headers_cannot_redirect_or_split_a_request(serve, site):
    api = site()
    bench = Workbench(serve, network=[api.host])
    for headers in [{"Host": "other.example"}, {"A": "b\r\nHost: other.example"},
                    {"Content-Length": "0"}, {"A: b\r\nC": "d"}]:
        reply = bench.agent.post("/v1/actions", {
            "tool": "http_request", "args": {"url": api.url, "headers": headers}})
        assert reply.status in (400, 422) or reply.json["status"] == "failed", reply
    assert api.connections == 0


def test_addresses_are_checked_as_in_the_proxy(serve, site):
    local = site()
    bench = Workbench(serve, network=[f"localhost:{local.port}"])
    for url in [local.url, f"http://localhost:{local.port}/"]:
        assert fetch(bench, url)["status"] == "denied"
    assert local.connections == 0
    bench.policy["profiles"]["main"]["network"] = [f"127.0.0.1:{bench.gateway.port}"]
    bench.gateway.reload(bench.policy)
    assert_ends(fetch(bench, bench.gateway.url + "/healthz"), "failed", "gateway's own port")


def test_a_deny_on_one_method_or_path_leaves_the_rest_of_its_host(serve, site):
    api = site({"/": "fine", "/moved": redirect("/admin/x")})
    bench = Workbench(serve, network=[api.host], rules=[
        {"effect": "deny", "host": api.host, "method": "DELETE"},
        {"effect": "deny", "host": "127.0.0.1", "url_path": "/admin/**"}])
    assert fetch(bench, api.url)["result"]["body"] == "fine"
    assert fetch(bench, api.url, method="DELETE")["status"] == "denied"
    assert fetch(bench, api.url + "/admin/x")["status"] == "denied"
    assert fetch(bench, api.url + "/moved")["result"]["redirect_not_followed"]
    assert [(sent.method, sent.path) for sent in api.requests] == [("GET", "/"), ("GET", "/moved")]


def test_a_reply_is_bounded_even_when_compressed(serve, site):
    def endless(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            handler.wfile.write("€".encode() * 1000)

    bomb = gzip.compress(b"0" * 50_000_000, 1)
    api = site({"/": endless,
                "/bomb": lambda handler: handler.reply(bomb, headers={"Content-Encoding": "gzip"})})
    bench = Workbench(serve, network=[api.host], limits={"output": "1KB"})
    for path, character in [("/", "€"), ("/bomb", "0")]:
        result = fetch(bench, api.url + path)["result"]
        assert result["truncated"] and set(result["body"]) == {character}
        assert 990 < len(result["body"].encode()) <= 1024


def test_sent_and_unanswered_is_unknown_and_never_repeated(serve, site, certificate):
    api = site({"/hang": hang, "/drop": lambda handler: setattr(handler, "close_connection", True)})
    untrusted = site(certificate=certificate)
    bench = Workbench(serve, network=[api.host, untrusted.host], limits={"timeout": "2s"})
    assert_ends(fetch(bench, api.url + "/drop", method="POST"), "unknown", "may have taken effect")
    assert_ends(fetch(bench, api.url + "/hang"), "unknown", "timeout")
    assert [request.path for request in api.requests] == ["/drop", "/hang"]
    assert_ends(fetch(bench, untrusted.url), "failed", "not sent")
    assert untrusted.requests == []


def test_cancelling_ends_the_wait_and_the_outcome_is_unknown(serve, site):
    api = site({"/": hang})
    bench = Workbench(serve, network=[api.host], limits={"timeout": "1h"})
    with concurrent.futures.ThreadPoolExecutor() as pool:
        running = pool.submit(fetch, bench, api.url)
        eventually(lambda: api.requests)
        bench.agent.act("cancel", bench.agent.get("/v1/actions").json["actions"][0])
    assert_ends(running.result(), "unknown", "cancelled")


def test_a_redirect_is_followed_only_if_it_would_be_allowed_unasked(serve, site):
    other, outside = site({"/": "there"}), site()
    api = site({"/see": redirect("end", 303), "/keep": redirect(other.url, 307), "/end": "end",
                "/out": redirect(outside.url), "/held": redirect("/admin/x"),
                "/loop": redirect("/loop"), "/file": redirect("file:///etc/passwd")})
    bench = Workbench(serve, network=[api.host, other.host], rules=[
        {"id": "admin", "effect": "ask", "url_path": "/admin/**"}])
    sent = {"method": "POST", "body": "data", "headers": {"X-Key": "mine"}}
    assert fetch(bench, api.url + "/see", **sent)["result"]["url"] == api.url + "/end"
    last = api.requests[-1]
    assert (last.method, last.body, last.headers["X-Key"]) == ("GET", b"", "mine")
    assert fetch(bench, api.url + "/keep", **sent)["result"]["body"] == "there"
    last = other.requests[-1]
    assert (last.method, last.body, last.headers["X-Key"]) == ("POST", b"data", None)
    for path in ["/out", "/held", "/loop", "/file"]:
        result = fetch(bench, api.url + path)["result"]
        assert result["status"] == 302 and result["redirect_not_followed"], result
    paths = [request.path for request in api.requests]
    assert outside.connections == 0 and "/admin/x" not in paths and paths.count("/loop") == 11


def test_a_secret_goes_only_to_its_hosts(serve, site, certificate):
    other = site({"/": ""})
    api = site({"/": ""}, certificate)
    local = site({"/": redirect(other.url), "/leak": redirect(f"{other.url}/?key={TOKEN}")})
    bench = with_secret(serve, [api.host, local.host], env={"SSL_CERT_FILE": str(certificate)},
                        network=[api.host, local.host, other.host])
    fetch(bench, api.url, headers={"authorization": "mine"})
    assert api.requests[0].headers.get_all("Authorization") == [f"Bearer {TOKEN}"]
    assert fetch(bench, local.url)["result"]["status"] == 200
    assert "holds a secret" in fetch(bench, local.url + "/leak")["result"]["redirect_not_followed"]
    assert [request.headers["Authorization"] for request in other.requests] == [None]
    assert TOKEN not in bench.output(f"env; cat /proc/*/environ 2>&1; curl -s {local.url}")
    assert local.requests[-1].headers["Authorization"] is None


def test_a_held_request_names_its_secrets(serve, site):
    api = site({"/": ""})
    bench = with_secret(serve, [api.host], network=[api.host], approval_required=True)
    action = fetch(bench, api.url)
    assert bench.recorded(action, "secrets") == ["billing"] and api.connections == 0
    assert bench.accept(action)["status"] == "succeeded" and len(api.requests) == 1


def test_a_secret_file_must_be_private_to_serve(tmp_path, site):
    api = site({"/": ""})
    policy = one_profile(network=[api.host], approval_required=False)
    gateway = Gateway(tmp_path / "state", policy, f"""
        secrets: [{{name: key, hosts: "{api.host}", header: X-Key, value: {{file: api.key}}}}]
    """)
    agent = gateway.agent()
    key = gateway.folder / "api.key"
    key.write_text(TOKEN + "\n")
    key.chmod(0o644)
    refusal = gateway.command("serve", "--listen", "127.0.0.1:0", expect=1).stderr
    assert "assent.yaml:2:" in refusal and "chmod 600" in refusal
    key.chmod(0o600)
    try:
        gateway.start()
        agent.submit("http_request", {"url": api.url})
    finally:
        gateway.stop()
    assert api.requests[0].headers["X-Key"] == TOKEN


def test_a_secret_goes_only_with_its_profiles(serve, site):
    api = site({"/": ""})
    fetch(with_secret(serve, [api.host], ["deploy"], network=[api.host]), api.url)
    assert api.requests[0].headers["Authorization"] is None


def test_a_secret_comes_back_in_no_form_and_is_stored_nowhere(serve, site):
    def broken(handler):
        handler.reply(TOKEN[:-1], headers={"Content-Length": 1000})
        handler.close_connection = True

    api = site({
        "/echo": lambda handler: handler.reply(str(handler.headers), headers={"X-Seen": TOKEN}),
        "/url": urllib.parse.quote(TOKEN, safe=""), "/json": TOKEN.replace("/", "\\/"),
        "/wide": TOKEN.encode("utf-16-le"), "/base64": base64.b64encode(TOKEN.encode()),
        "/gzip": lambda handler: handler.reply(gzip.compress(TOKEN.encode()),
                                               headers={"Content-Encoding": "gzip"}),
        "/cut": "." * 1015 + TOKEN, "/broken": broken})
    bench = with_secret(serve, [api.host], network=[api.host], limits={"output": "1KiB"})
    result = fetch(bench, api.url + "/echo")["result"]
    assert "Authorization: [redacted]\n" in result["body"]
    assert result["headers"]["x-seen"] == "[redacted]"
    for path in ["/url", "/json", "/wide", "/base64", "/gzip", "/cut"]:
        assert fetch(bench, api.url + path)["result"]["body"].strip(".") == "[redacted]", path
    action = fetch(bench, api.url + "/broken")
    assert action["status"] == "failed" and "body" not in action["result"]
    for name in "Range", "x-ms-range":
        assert_ends(fetch(bench, api.url + "/echo", headers={name: "bytes=0-9"}), "failed", name)

    stored = [path for path in bench.gateway.folder.rglob("*") if path.is_file()]
    for path in [bench.gateway.log_path, *stored]:
        assert TOKEN[:8].encode() not in path.read_bytes(), path
