"""A gateway with one agent and one approver, and the agent's workspace."""

import json
import os

import pytest

from harness import one_profile
from hosts import KINDS, Host


@pytest.fixture(params=[kind for kind in KINDS if kind != "with_cgroup"])
def host(request):
    """As root and as an ordinary user. A cgroup makes no difference to files or the network."""
    with Host(request.param) as made:
        yield made


class Workbench:
    def __init__(self, serve, files=None, config=None, env=None, **profile):
        self.policy = one_profile(**{"approval_required": False, **profile})
        self.gateway = serve(self.policy, config, env=env)
        self.agent, self.approver = self.gateway.agent(), self.gateway.user()
        self.folder = self.gateway.workspace()
        self.put(files or {})

    def put(self, files):
        """Writes files from outside, as the workspace's owner would."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.hand_over()

    def link(self, name, target):
        (self.folder / name).symlink_to(target)
        self.hand_over()

    def hand_over(self):
        owner = self.folder.stat()
        for path in self.folder.rglob("*"):
            if path.lstat().st_uid != owner.st_uid:
                os.lchown(path, owner.st_uid, owner.st_gid)

    def tree(self):
        """Each file's content, each link's target, and None for each folder."""
        def content(path):
            if path.is_symlink():
                return f"-> {os.readlink(path)}"
            return path.read_text(errors="replace") if path.is_file() else None
        return {str(path.relative_to(self.folder)): content(path)
                for path in self.folder.rglob("*")}

    def accept(self, action):
        """Approves, and returns the action once it is final."""
        self.approver.approve(action).expect(200)
        return self.agent.wait(action)

    def output(self, command):
        action = self.agent.shell(command)
        assert action["status"] == "succeeded", action
        return action["result"]["stdout"]

    def recorded(self, action, key):
        """The value under this key in the log's payloads for the action."""
        def search(value):
            if isinstance(value, dict):
                yield from [value[key]] if key in value else []
                for inner in value.values():
                    yield from search(inner)
        return next(found for record in self.gateway.records(action)
                    for found in search(record.get("payloads")))


def kinds(action):
    assert (action["status"], action["gate"]) == ("pending", "changes"), action
    return {change["path"]: change["kind"] for change in action["changes"]}


def assert_ends(action, status, words):
    """The action has this status, and says why somewhere other than in its own arguments."""
    told = json.dumps({**action, "args": None})
    assert action["status"] == status and words in told, told[-2000:]
