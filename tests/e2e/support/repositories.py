"""A person and an agent's drafts, at work in one repository.

    from repositories import repositories, shared_repositories  # noqa: F401

The tests of a file share one gateway, and each makes its own repository.
"""

import pytest

from drafting import Draft, Office, Project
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


class Person(Project, Side):
    def run(self, script):
        return self.person(f"export HOME={self.office.host.path}{HELPERS}{script}")


class GitDraft(Draft, Side):
    def run(self, script):
        return super().run(f":{HELPERS}{script}")

    def submit_as(self, status):
        action = self.submit()
        assert action["status"] == status, (action.get("error"), action.get("result"))
        return action

    def assert_has_nothing(self):
        assert "nothing to submit" in self.submit_as("succeeded")["result"]["notice"]


class Repositories(Office):
    def __init__(self, host, **profile):
        super().__init__(host, hide=[".env"], **profile)
        self.drafts = []
        (host.path / ".gitconfig").write_text(
            "[user]\nname = Ana\nemail = ana@example.com\n[init]\ndefaultBranch = main\n"
            '[protocol "file"]\nallow = always\n')

    def person(self, script="git init -q; commit Begin"):
        """In a new folder, which has the files `a`, `b` and `c` before the script is run."""
        project = self.project({name: LINES.replace("line", name) for name in "abc"})
        person = Person(self, project.folder)
        person.run(script)
        return person

    def draft(self, person, script="true"):
        self.drafts.append(GitDraft(person))
        self.drafts[-1].run(script)
        return self.drafts[-1]

    def discard_drafts(self):
        while self.drafts:
            self.drafts.pop().discard()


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
