"""A person and an agent's drafts, at work in one repository.

    from repositories import repositories, shared_repositories  # noqa: F401

The tests of a file share one gateway, and each makes its own repository.
"""

import itertools

import pytest

from harness import one_profile
from hosts import Host

LINES = "".join(f"line {number}\n" for number in range(1, 21))

# `edit FILE N TEXT` replaces a line. `commit MESSAGE` commits all, or the paths after it.
HELPERS = """
edit() { sed -i "$2s/.*/$3/" "$1"; }
commit() { message=$1; shift; git add -A -- "$@" && git commit -qm "$message" -- "$@"; }
"""


class Side:
    def status(self):
        return self.run("git status --porcelain").splitlines()

    def log(self, revision="HEAD"):
        return self.run(f"git log --format=%s {revision} --").splitlines()

    def id(self, revision="HEAD"):
        return self.run(f"git rev-parse {revision}").strip()

    def branch(self):
        return self.run("git branch --show-current").strip()


class Person(Side):
    def __init__(self, host, folder):
        self.host, self.folder = host, folder

    def run(self, command):
        done = self.host.unconfined("sh", "-ec", HELPERS + command, cwd=self.folder,
                                    env={"PATH": "/usr/bin:/bin", "HOME": str(self.host.path)})
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        return done.stdout


class Draft(Side):
    def __init__(self, bot, approver, **fields):
        self.bot, self.approver, self.fields = bot, approver, fields

    def call(self, tool, **args):
        return self.bot.submit(tool, args, **self.fields)

    def run(self, command):
        action = self.call("shell", command=f"set -e{HELPERS}{command}")
        assert action["status"] == "succeeded", (action.get("error"), action.get("result"), command)
        return action["result"]["stdout"]

    def submit(self, status="pending", **args):
        action = self.call("submit_draft", summary="The task", **args)
        assert action["status"] == status, (action["status"], action.get("error"), action.get("result"))
        return action

    def approve(self, action, status="succeeded"):
        self.approver.approve(action).expect(200)
        done = self.bot.wait(action)
        assert done["status"] == status, (done["status"], done.get("error"))
        return action

    def land(self, **args):
        return self.approve(self.submit(**args))

    def assert_has_nothing(self):
        assert "nothing to submit" in self.submit("succeeded")["result"]["notice"]

    def update(self):
        action = self.call("update_draft")
        assert action["status"] == "succeeded", action.get("error")
        return action["result"]


class Repositories:
    def __init__(self, host):
        self.host, self.root = host, host.folder()
        self.numbers = itertools.count()
        self.drafts = []
        (host.path / ".gitconfig").write_text(
            "[user]\nname = Ana\nemail = ana@example.com\n[init]\ndefaultBranch = main\n"
            '[protocol "file"]\nallow = always\n')
        self.gateway = host.serve(one_profile(
            file_write="draft", approval_required=False, workspace_roots=[str(self.root)],
            hide=[".env"]))
        self.bot, self.approver = self.gateway.agent(), self.gateway.user()

    def person(self, setup="git init -q; commit Begin"):
        """In a new folder, which has the files `a`, `b` and `c` before `setup` is run."""
        folder = self.root / f"repository{next(self.numbers)}"
        folder.mkdir()
        for name in "abc":
            (folder / name).write_text(LINES.replace("line", name))
        person = Person(self.host, self.host.give(folder))
        person.run(setup)
        return person

    def draft(self, person, command="true"):
        draft = Draft(self.bot, self.approver, draft=f"task{next(self.numbers)}",
                      workspace=str(person.folder))
        self.drafts.append(draft)
        draft.run(command)
        return draft

    def discard_drafts(self):
        while self.drafts:
            self.drafts.pop().call("discard_draft")


@pytest.fixture(scope="module")
def shared_repositories():
    with Host("without_cgroup") as host:
        yield Repositories(host)


@pytest.fixture
def repositories(shared_repositories):
    yield shared_repositories
    shared_repositories.discard_drafts()


def messages(action):
    return [commit["message"].strip() for commit in action.get("commits") or []]


def ref_names(action):
    return sorted(ref["name"] for ref in action.get("refs") or [])


def paths(action):
    return sorted(change["path"] for change in action.get("changes") or [])
