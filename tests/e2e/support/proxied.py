"""MCP servers to put behind a gateway."""

import contextlib
import json
import pathlib
import shutil
import subprocess

import pytest

from harness import NODE, read_lines

SERVERS = pathlib.Path(__file__).with_name("upstreams")
SECRET = "Bearer up-9f8e7d6c5b4a"
HEADERS = {"Authorization": {"env": "UP_SECRET"}}


class Server:
    """`settings` is its entry in `mcp_servers`."""

    def __init__(self, stack, command, transport):
        self.stack, self.command, self.process = stack, [str(word) for word in command], None
        if transport == "stdio":
            self.settings = {"command": self.command, "env": {"TOKEN": {"env": "UP_SECRET"}}}
        else:
            self.start()
            self.settings = {"url": f"http://127.0.0.1:{self.port}/mcp", "headers": HEADERS}

    def start(self, *arguments):
        self.process = self.stack.enter_context(subprocess.Popen(
            [*self.command, *arguments], stdout=subprocess.PIPE, env={"WANTED": SECRET}))
        self.stack.callback(self.process.kill)
        self.port = int(self.process.stdout.readline())

    def kill(self):
        self.process.kill()
        self.process.wait()


class StandIn(Server):
    def __init__(self, stack, folder, transport, **mood):
        self.folder = folder
        self.set_mood(**mood)
        script = shutil.copy(SERVERS / "standin.py", folder)
        super().__init__(stack, ["/usr/bin/python3", script, transport, folder], transport)

    def set_mood(self, **mood):
        (self.folder / "next.json").write_text(json.dumps(mood))
        (self.folder / "next.json").rename(self.folder / "mood.json")

    def heard(self, method):
        path = self.folder / "heard"
        return [message for message in (read_lines(path) if path.exists() else [])
                if message.get("method") == method]


def config_of(servers, **more):
    return json.dumps({"mcp_servers": {name: getattr(server, "settings", server)
                                       for name, server in servers.items()}, **more})


def policy_of(**profile):
    """The agent `bot` is never asked about, and `asker` always."""
    main = {"tools": ["*__*", "shell"], "approval_required": False, **profile}
    return {"version": 1, "agents": {"bot": "main", "asker": "careful"},
            "profiles": {"main": main, "careful": {"tools": ["*__*"], "approval_required": True}}}


class Bench:
    def __init__(self, stack, folder, serve):
        self.stack, self.folder, self.serve = stack, folder, serve

    def official(self, generation, transport):
        return Server(self.stack, [NODE, SERVERS / "official.js", generation, transport], transport)

    def standin(self, transport, **mood):
        folder = self.folder / f"standin{len(list(self.folder.glob('standin*')))}"
        folder.mkdir()
        return StandIn(self.stack, folder, transport, **mood)

    def proxy(self, profile=None, config=None, env=None, **servers):
        self.gateway = self.serve(policy_of(**profile or {}), config_of(servers, **config or {}),
                                  env={"UP_SECRET": SECRET, **(env or {})})
        self.bot, self.bo = self.gateway.agent(), self.gateway.user()
        return self.gateway

    def act(self, code, server="up"):
        return self.bot.submit(f"{server}__act", {"code": code})

    def hold(self, tool, args):
        self.asker = self.gateway.agent("asker")
        held = self.asker.submit(tool, args)
        assert held["status"] == "pending", held
        return held

    def begin(self, tool, args):
        """Does not wait for the end."""
        return self.bot.post("/v1/actions?wait=0", {"tool": tool, "args": args}).expect(200, 202)

    def definitions(self, tool):
        return [record for record in self.gateway.records()
                if record["type"].startswith("tool.") and record["tool"] == tool]

    def await_log(self, pattern):
        return self.gateway.await_log(pattern, 0)


@pytest.fixture
def bench(tmp_path, serve):
    with contextlib.ExitStack() as stack:
        yield Bench(stack, tmp_path, serve)


def text(action):
    """The text of a result, which must have succeeded."""
    assert action["status"] == "succeeded", action
    return action["result"]["content"][0]["text"]
