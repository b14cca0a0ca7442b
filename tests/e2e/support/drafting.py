"""A workspace with a person who works in it, and an agent's drafts of it."""

import base64
import io
import os
import stat
import tarfile
import uuid

import pytest

from harness import one_profile
from hosts import KINDS, Host, output

GIT = "git -c user.name=Ana -c user.email=ana@example.com"


def entry(mode, content):
    """A file's text, with a star if it can be run; a link's target; None for a folder."""
    if stat.S_ISLNK(mode):
        return f"-> {content}"
    return None if stat.S_ISDIR(mode) else "*" * bool(mode & 0o100) + content.decode("latin-1")


class Office:
    """A gateway whose agent may open drafts on any of the projects in one folder."""

    def __init__(self, host, gateway=None, **profile):
        self.host, self.root = host, host.folder()
        self.profile = {"file_write": "draft", "approval_required": False,
                        "workspace_roots": [str(self.root)], **profile}
        self.profile["limits"] = {"drafts": 64, **profile.get("limits", {})}
        self.gateway = (gateway or host.serve)(one_profile(**self.profile))
        self.agent, self.approver = self.gateway.agent(), self.gateway.user()

    def project(self, files, script="true"):
        folder = self.host.folder(files).rename(self.root / uuid.uuid4().hex)
        project = Project(self, folder)
        project.person(script)
        return project


class Project:
    def __init__(self, office, folder):
        self.office, self.folder = office, folder

    def person(self, script):
        done = self.office.host.unconfined("sh", "-ec", script, cwd=self.folder, umask=0o022,
                                           env={"PATH": "/usr/bin:/bin"})
        assert done.returncode == 0, done
        return done.stdout

    def tree(self):
        def read(path):
            mode = path.lstat().st_mode
            return entry(mode, os.readlink(path) if stat.S_ISLNK(mode) else
                         path.read_bytes() if stat.S_ISREG(mode) else b"")
        return {str(path.relative_to(self.folder)): read(path) for path in self.folder.rglob("*")
                if ".git" not in path.parts}

    def draft(self, script="true"):
        draft = Draft(self)
        draft.run(script)
        return draft


class Draft:
    def __init__(self, project):
        self.office, self.project, self.name = project.office, project, uuid.uuid4().hex

    def call(self, tool, **args):
        return self.office.agent.submit(tool, args, draft=self.name,
                                        workspace=str(self.project.folder))

    def run(self, script):
        return output(self.call("shell", command=f"set -e; {script}"))

    def tree(self):
        packed = base64.b64decode(self.run("tar cz --exclude=.git --hard-dereference . | base64"))
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            return {each.name[2:]: entry(stat.S_IFDIR, None) if each.isdir() else
                    entry(stat.S_IFLNK, each.linkname) if each.issym() else
                    entry(each.mode, archive.extractfile(each).read())
                    for each in archive if each.name != "."}

    def submit(self, **args):
        return self.call("submit_draft", summary="Some work", **args)

    def accept(self, action):
        """Approves, and returns the action once it is final."""
        self.office.approver.approve(action)
        return self.office.agent.wait(action)

    def land(self, **args):
        action = self.submit(**args)
        assert action["status"] == "pending", action
        done = self.accept(action)
        assert done["status"] == "succeeded", done
        return done

    def update(self):
        action = self.call("update_draft")
        assert action["status"] == "succeeded", action
        return action["result"]

    def changed(self, **args):
        action = self.call("show_draft", **args)
        assert action["status"] == "succeeded", action
        return {change["path"]: change["kind"] for change in action["result"]["changes"]}

    def discard(self):
        assert self.call("discard_draft")["status"] == "succeeded"


@pytest.fixture(scope="module", params=[kind for kind in KINDS if kind != "with_cgroup"])
def host(request):
    """One for a whole file, so that its tests can share an Office."""
    with Host(request.param) as made:
        yield made
