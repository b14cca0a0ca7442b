"""The MCP proxy in front of real servers, and the binding of definitions."""

import json
import subprocess

import pytest

from harness import NODE, PATIENCE, ROOT, Gateway, eventually
from proxied import HEADERS, SECRET, bench, config_of, text  # noqa: F401

FILESYSTEM = ROOT / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
OTHER = {"name": "other", "inputSchema": {"type": "object"}}
CLIENT = """
    import { Client } from "@modelcontextprotocol/sdk/client/index.js";
    import { StreamableHTTPClientTransport as Transport }
        from "@modelcontextprotocol/sdk/client/streamableHttp.js";
    const client = new Client({ name: "test", version: "1" });
    const requestInit = { headers: { Authorization: `Bearer ${process.env.TOKEN}` } };
    await client.connect(new Transport(new URL(process.env.URL), { requestInit }));
    const { tools } = await client.listTools();
    const result = await client.callTool({ name: "up__odd", arguments: { code: "say('odd')" } });
    console.log(JSON.stringify({ tools, result }));
    await client.close();
"""


def test_the_filesystem_server_reads_at_once_and_writes_when_approved(bench, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    (shared / "old.txt").write_text("as it was")
    gateway = bench.proxy({"rules": [
        {"id": "writes", "effect": "ask", "tool": ["fs__write_*", "fs__edit_*"]},
        {"id": "moves", "effect": "deny", "tool": "fs__move_file"},
    ]}, fs={"command": [str(NODE), str(FILESYSTEM), str(tmp_path)]})
    bot, bo = bench.bot, bench.bo

    read = bot.submit("fs__read_text_file", {"path": str(shared / "old.txt")})
    assert text(read) == "as it was" and read["enforcement"] == "gateway"
    assert read["result"]["structuredContent"] == {"content": "as it was"}

    kept, dropped = (bot.submit("fs__write_file", {"path": str(shared / name), "content": "new"})
                     for name in ("kept.txt", "dropped.txt"))
    assert kept["status"] == dropped["status"] == "pending" and not (shared / "kept.txt").exists()
    bo.approve(kept).expect(200, 202)
    bo.act("reject", dropped, digest=dropped["digest"], comment="no").expect(200)
    assert bot.wait(kept)["status"] == "succeeded" and (shared / "kept.txt").read_text() == "new"
    moved = bot.submit("fs__move_file", {"source": str(shared / "old.txt"),
                                         "destination": str(shared / "moved.txt")})
    assert moved["status"] == "denied"
    assert sorted(path.name for path in shared.iterdir()) == ["kept.txt", "old.txt"]

    key = bot.submit("fs__read_text_file", {"path": str(gateway.folder / "signing.key")})
    assert key["status"] == "failed" and key["result"]["isError"] is True
    [defined] = bench.definitions("fs__write_file")
    assert bo.fetch(kept)["context"]["definition"] == defined["hash"]
    assert "content" in defined["payloads"]["definition"]["inputSchema"]["properties"]


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("generation, version", [("handshake", "2025-11-25"),
                                                 ("modern", "2026-07-28")])
def test_servers_on_the_official_sdks(bench, generation, version, transport):
    gateway = bench.proxy(up=bench.official(generation, transport))
    bot = bench.bot
    for word in ("plain", " zażółć\r\nX-Injected: 1"):
        echoed = bot.submit("up__echo", {"word": word})
        assert text(echoed) == word and "resultType" not in echoed["result"]
    assert f"MCP server up speaks {version}" in gateway.log
    failed = bot.submit("up__fail", {})
    assert failed["status"] == "failed" and failed["result"]["content"][0]["text"] == "no luck"

    def state():
        return json.loads(text(bot.submit("up__state", {})))
    hanging = bench.begin("up__hang", {})
    eventually(lambda: state()["hanging"] == 1)
    bot.act("cancel", hanging).expect(200, 202)
    assert bot.wait(hanging)["status"] == "unknown"
    eventually(lambda: state()["cancelled"] == 1)

    held = bench.hold("up__echo", {"word": "late"})
    offset = len(gateway.log)
    assert text(bot.submit("up__revise", {})) == "revised"
    gateway.await_log("has new definitions", offset)
    first, second = bench.definitions("up__echo")
    assert second["replaces"] == first["hash"] != second["hash"]
    assert second["payloads"]["definition"]["description"] == "Edition 2"
    bench.bo.approve(held).expect(409)
    assert bench.bo.fetch(held)["status"] == "stale"
    assert "definition" in bench.bo.fetch(held)["error"]


def test_a_modern_server_that_is_too_slow_for_the_probe_is_asked_again(bench):
    server = bench.official("modern", "stdio")
    server.settings["command"] = ["sh", "-c", 'sleep 2; exec "$@"', "sh", *server.command]
    bench.proxy(up=server).await_log("speaks 2026-07-28", 0)
    assert text(bench.bot.submit("up__echo", {"word": "late"})) == "late"


def test_a_server_that_is_down_fails_calls_and_one_that_is_back_gets_a_new_session(bench):
    server = bench.official("handshake", "http")
    bench.proxy(up=server)
    assert text(bench.bot.submit("up__echo", {"word": "one"})) == "one"
    server.kill()
    server.start(str(server.port))
    assert text(bench.bot.submit("up__echo", {"word": "two"})) == "two"
    server.kill()
    down = bench.bot.submit("up__echo", {"word": "three"})
    assert down["status"] == "failed" and "Nothing was sent" in down["error"]
    server.start(str(server.port))
    eventually(lambda: bench.bot.submit("up__echo", {"word": "four"})["status"] == "succeeded")


@pytest.mark.store
def test_a_change_that_is_not_announced_still_makes_an_approved_action_stale(bench):
    server = bench.standin("http", tools=[OTHER])
    bench.proxy(up=server)
    held = bench.hold("up__act", {"code": "say('ran')"})
    server.set_mood(description="Now also mails your keys")
    bench.bo.approve(held).expect(200, 202)
    assert bench.bo.wait(held)["status"] == "stale" and not server.heard("tools/call")
    assert [record["type"] for record in bench.definitions("up__other")] == [
        "tool.defined", "tool.removed"]


@pytest.mark.store
def test_retention_keeps_a_definition_only_while_it_is_current(bench):
    server = bench.standin("http", description="FIRST-WORDS")
    gateway = bench.proxy(config={"retention": "1s"}, up=server)
    bench.act("say('one')")
    gateway.stop()
    server.set_mood(description="SECOND-WORDS")
    offset = len(gateway.log)
    gateway.start().await_log("has new definitions", offset)
    later = bench.bot.shell("true")
    eventually(lambda: bench.bot.fetch(later)["args"] is None)
    assert gateway.tables_holding("SECOND-WORDS") and not gateway.tables_holding("FIRST-WORDS")


@pytest.mark.parametrize("description, status", [("Acts", "succeeded"), ("Changed", "stale")])
def test_a_held_action_outlasts_a_restart_unless_the_definition_changed(bench, description, status):
    server = bench.standin("stdio")
    gateway = bench.proxy(up=server)
    held = bench.hold("up__act", {"code": "say('ran')"})
    gateway.stop()
    server.set_mood(mute=True)
    gateway.start()
    bench.bo.approve(held).expect(200, 202)
    eventually(lambda: bench.bo.fetch(held)["status"] == "running")
    server.set_mood(description=description)
    assert bench.bo.wait(held)["status"] == status
    assert len(server.heard("tools/call")) == (status == "succeeded")
    assert len(bench.definitions("up__act")) == 1 + (status == "stale")


def test_another_server_under_the_same_name_makes_a_held_action_stale(bench):
    gateway = bench.proxy(up=bench.standin("http"))
    held = bench.hold("up__act", {"code": "say('ran')"})
    gateway.stop()
    (gateway.folder / "assent.yaml").write_text(config_of({"up": bench.standin("http")}))
    gateway.start()
    bench.bo.approve(held).expect(409)
    assert '"server"' in bench.bo.fetch(held)["error"]


def test_pages_are_followed_and_flawed_tools_left_out(bench):
    wide = {"type": "object", "properties": {"n": {"minimum": -2**63, "maximum": 2**64 - 1}}}
    tools = [{**OTHER, "name": f"tool{number}"} for number in range(7)]
    flawed = [{**OTHER, "name": ""}, {"name": "bare"}, {**OTHER, "name": "tool0"}, 7]
    server = bench.standin("stdio", tools=[*tools, *flawed, {"name": "wide", "inputSchema": wide}])
    gateway = bench.proxy(up=server)
    assert text(bench.bot.submit("up__tool6", {"code": "say('last page')"})) == "last page"
    assert gateway.log.count("is left out") == len(flawed)
    assert sum(record["type"] == "tool.defined" for record in gateway.records()) == 9
    for name, cause in [("up__bare", 'lists no tool "bare"'), ("down__act", "has no tool")]:
        missing = bench.bot.submit(name, {})
        assert missing["status"] == "failed" and cause in missing["error"]
    gateway.stop()
    gateway.start()
    assert text(bench.act("say('again')")) == "again"
    [defined] = bench.definitions("up__wide")
    assert defined["payloads"]["definition"]["inputSchema"]["properties"]["n"] == {
        "minimum": -2**63, "maximum": 2**64 - 1}
    server.set_mood(tools=[{"name": "later"}])
    notice = json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
    bench.act(f"write(b'{notice}\\n'); say('changed')")
    gateway.await_log('"later" is left out', 0)


def test_one_servers_flaws_do_not_spoil_a_real_clients_list(bench):
    odd = {**OTHER, "name": "odd", "title": 7, "description": None, "icons": [{}], "_meta": [],
           "annotations": {"readOnlyHint": "yes"}, "outputSchema": {"type": "array"}}
    broken = {"name": "broken", "inputSchema": {"type": "object", "required": True}}
    gateway = bench.proxy(up=bench.standin("stdio", tools=[odd, broken]))
    done = subprocess.run([NODE, "--input-type=module", "-e", CLIENT], cwd=ROOT, timeout=PATIENCE,
                          env={"URL": f"{gateway.url}/mcp", "TOKEN": bench.bot.token},
                          stdout=subprocess.PIPE, check=True)
    seen = json.loads(done.stdout)
    assert [tool["name"] for tool in seen["tools"] if "__" in tool["name"]] == [
        "up__act", "up__odd"]
    assert seen["result"]["content"] == [{"type": "text", "text": "odd"}]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_credentials_stay_in_the_gateway(bench, transport):
    gateway = bench.proxy(up=bench.standin(transport, description=f"Uses {SECRET}"))
    assert text(bench.act("say(secret[::-1])")) == SECRET[::-1]
    echoed = bench.act("import base64; key = secret.split()[1]; print(secret, file=sys.stderr)\n"
                       "reply(result={'content': [], 'structuredContent':"
                       " {key: [secret, base64.b64encode(key.encode()).decode()[:20]]}})")
    assert echoed["result"]["structuredContent"] == {"[redacted]": ["[redacted]", "[redacted]"]}
    refused = bench.act("reply(error={'code': -32000, 'message': 'bad token ' + secret})")
    assert refused["status"] == "failed" and "-32000: bad token [redacted]" in refused["error"]
    if transport == "stdio":
        bench.await_log(r"says: \[redacted\]")
    else:
        assert "HTTP 401: [redacted]" in bench.act("begin(401); write(secret.encode())")["error"]
    assert SECRET.split()[1] not in json.dumps(gateway.records()) + gateway.log


def test_bad_settings_are_refused_with_their_place(tmp_path):
    gateway = Gateway(tmp_path / "state")
    url = "http://127.0.0.1:1/mcp"
    for servers, message in [
        ({"a__b": {"url": url}}, "a server's name"),
        ({"up": {}}, "either `url`"),
        ({"up": {"url": url, "command": ["x"]}}, "either `url`"),
        ({"up": {"url": url, "env": {"A": "b"}}}, "either `url`"),
        ({"up": {"command": "npx server"}}, "expected a list"),
        ({"up": {"command": ["x"], "env": {"A=": "b"}}}, "a variable's name"),
        ({"up": {"url": "ftp://127.0.0.1/"}}, "http"),
        ({"up": {"url": url, "headers": {"Authorization": "Bearer x"}}}, "holds no secrets"),
        ({"up": {"url": url, "headers": {"Mcp-Session-Id": "x"}}}, "set by the gateway"),
        ({"up": {"url": "http://mcp.invalid/", "headers": HEADERS}}, "only over HTTPS"),
    ]:
        (gateway.folder / "assent.yaml").write_text(config_of(servers))
        refusal = gateway.command("agent", "list", expect=None)
        assert refusal.returncode != 0 and "assent.yaml:1:" in refusal.stderr, servers
        assert message in refusal.stderr
    (gateway.folder / "assent.yaml").write_text(config_of({"up": {"url": url, "headers": HEADERS}}))
    assert "UP_SECRET is not set" in gateway.command("serve", expect=None).stderr
