"""Gateways as root and as an ordinary user, the latter with a delegated cgroup and with none.

    from hosts import host  # noqa: F401

A test that takes `host` runs once for each: without a cgroup in `make test`, and on the others in
`make test-slow`. The mark ROOT_AND_USER or ONE_HOST narrows that to the kinds that its outcome can
depend on.

When an ordinary user starts the suite, sudo makes the cgroups, and test_sandbox_host.py runs every
case with `as_root` in its name through sudo.

As a program, this readies the caller's cgroup, so that several test runs can then share it.
"""

import atexit
import contextlib
import functools
import itertools
import os
import pathlib
import shlex
import shutil
import subprocess
import tempfile
import textwrap
import uuid

import pytest

import postgres
from harness import BINARY, PATIENCE, Gateway, eventually, one_profile

IS_ROOT = os.geteuid() == 0
NOBODY = 65534
ORDINARY = 61234 if IS_ROOT else os.geteuid()
KINDS = ["as_root"] * IS_ROOT + ["with_cgroup", "without_cgroup"]
HIERARCHIES = ("memory", "pids", "cpu", "cpuacct", "unified")
SUDO = [] if IS_ROOT else ["sudo"]

EVERY_HOST = pytest.mark.hosts(*KINDS)
ROOT_AND_USER = pytest.mark.hosts("as_root", "without_cgroup")  # root always has a cgroup
ONE_HOST = pytest.mark.hosts("without_cgroup")


def as_root(script):
    subprocess.run([*SUDO, "sh", "-ec", script], check=True, timeout=PATIENCE)


def own_cgroups():
    """The folders of this process's cgroups, by controller; version 2 is `unified`."""
    mounts = [line.split() for line in
              pathlib.Path("/proc/self/mountinfo").read_text().splitlines()]
    folders = {}
    for line in pathlib.Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.strip().split(":", 2)
        for name in (controllers or "unified").split(","):
            for fields in mounts:
                kind, options = fields[-3], fields[-1].split(",")
                if kind == "cgroup2" if name == "unified" else kind == "cgroup" and name in options:
                    folders[name] = pathlib.Path(fields[4], os.path.relpath(path, fields[3]))
    return {name: folders[name] for name in HIERARCHIES if name in folders}


def lineage(pid):
    while pid:
        yield pid
        pid = int(pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def open_unified(folder):
    """Version 2 hands controllers down only from a cgroup that holds no process."""
    if folder.name == "test-runner":
        return folder.parent
    if "memory" not in (folder / "cgroup.controllers").read_text().split():
        return folder
    if (folder / "cgroup.type").exists():
        members = set(map(int, (folder / "cgroup.procs").read_text().split()))
        assert members <= set(lineage(os.getpid())), (
            "The tests need a cgroup of their own: "
            "systemd-run --user --scope -p Delegate=yes make test")
        as_root(f"cd {folder}; mkdir -p test-runner; for pid in {' '.join(map(str, members))} $$;"
                " do echo $pid > test-runner/cgroup.procs; done")
    for controller in {"memory", "pids", "cpu"} & set(
            (folder / "cgroup.controllers").read_text().split()):
        as_root(f"echo +{controller} > {folder}/cgroup.subtree_control")
    return folder


def share_own_cgroup():
    """Must come before processes that are not our ancestors start in it."""
    if "unified" in own_cgroups():
        open_unified(own_cgroups()["unified"])


@functools.cache
def reachable_binary():
    """One copy for all of this process's hosts, on their file system."""
    folder = tempfile.mkdtemp(prefix="assent-test-")
    atexit.register(shutil.rmtree, folder)
    return shutil.copy(BINARY, folder)


class Host:
    """A scratch folder, a user and cgroups beneath our own, to start gateways in."""

    def __init__(self, kind, delegated=HIERARCHIES):
        self.is_root = kind == "as_root"
        self.has_cgroup = kind != "without_cgroup"
        self.gateway_uid = 0 if self.is_root else ORDINARY
        self.uid = NOBODY if self.is_root else ORDINARY  # what code runs as
        self.gid = self.uid if IS_ROOT else os.getegid()
        self.numbers = itertools.count()
        self.stack = contextlib.ExitStack()

        # Not tmp_path, nor the binary in place: another user may be unable to reach them.
        self.path = pathlib.Path(tempfile.mkdtemp(prefix="assent-test-")).resolve()
        self.stack.callback(as_root, f"rm -rf {shlex.quote(str(self.path))}")
        self.path.chmod(0o755)
        if not self.is_root:
            self.give(self.path)
        self.cgroups = self.make_cgroups(delegated if kind == "with_cgroup" else ())
        os.link(reachable_binary(), self.path / "assent")
        self.binary = self.write_launcher()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stack.close()

    def make_cgroups(self, delegated):
        name, parents = f"test-{uuid.uuid4().hex}", own_cgroups()
        if "unified" in parents:
            parents["unified"] = open_unified(parents["unified"])
        made = sorted({parent / name for parent in parents.values()})
        given = [f"chown -R {ORDINARY} {parent / name}" for controller, parent in parents.items()
                 if controller in delegated]
        as_root("; ".join([f"mkdir {folder}" for folder in made] + given))
        self.stack.callback(self.remove_cgroups)
        return made

    def remove_cgroups(self):
        eventually(lambda: not self.processes())
        as_root(f"find {' '.join(map(str, self.cgroups))} -depth -type d -exec rmdir {{}} +")

    def write_launcher(self, name="launch", through=()):
        """`through` is a command that runs the rest, before the user is changed."""
        launcher = self.path / name
        # Once a gateway has moved to its leaf, version 2 lets nobody into the cgroup above.
        launcher.write_text(textwrap.dedent(f"""\
            #!/bin/sh -e
            case $1 in serve|doctor)
                for cgroup in {' '.join(map(str, self.cgroups))}; do
                    [ ! -d $cgroup/assent.gateway ] || cgroup=$cgroup/assent.gateway
                    tables="$tables $cgroup/cgroup.procs"
                done
                echo $$ | {' '.join(SUDO)} tee $tables > /dev/null
            esac
            exec {shlex.join([*through, *self.become(self.gateway_uid)])} {self.path}/assent "$@"
            """))
        launcher.chmod(0o755)
        return launcher

    @staticmethod
    def become(uid):
        if uid == os.geteuid():
            return []
        return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]

    def give(self, path):
        """Makes a file or a tree the sandbox user's."""
        subprocess.run(["chown", "-hR", f"{self.uid}:{self.gid}", path], check=True)
        return path

    def folder(self, files=None):
        """A new folder with these files, which belongs to the user that code runs as."""
        folder = self.path / f"folder{next(self.numbers)}"
        folder.mkdir()
        for name, contents in (files or {}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(contents)
        return self.give(folder)

    def gateway(self, policy=None, config=None, state=None, make=Gateway, **options):
        """Not yet started. In the end it must stop cleanly, and leave a log that verifies."""
        state = state or self.path / f"state{next(self.numbers)}"
        gateway = make(state, policy, config, **{"binary": self.binary, "cwd": "/", **options})
        self.stack.callback(gateway.verify)
        self.stack.callback(gateway.stop)
        return gateway

    def serve(self, policy=None, config=None, **options):
        return self.gateway(policy, config, **options).start()

    def bot(self, files=None, config=None, state=None, env_of_gateway=None, **profile):
        """An agent that is never asked about, on a new gateway. It has `workspace`, a folder."""
        workspace = profile.pop("workspace", None) or self.folder(files)
        policy = one_profile(**{"approval_required": False, "workspace": str(workspace), **profile})
        agent = self.serve(policy, config, state=state, env=env_of_gateway).agent()
        agent.workspace = workspace
        return agent

    def unconfined(self, *command, **options):
        """The control: the user that code runs as, with no sandbox."""
        return subprocess.run([*self.become(self.uid), *map(str, command)], timeout=PATIENCE,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              **{"cwd": self.path, **options})

    def unconfined_python(self, code, **options):
        return self.unconfined("/usr/bin/python3", "-c", textwrap.dedent(code), **options)

    def subgroups(self):
        """The cgroups that gateways have made."""
        return sorted(pathlib.Path(folder) for top in self.cgroups for folder, _, _ in os.walk(top)
                      if os.path.basename(folder).startswith(("assent-", "run-")))

    def processes(self):
        """Each living process of the gateways and their sandboxes: its name, by its id."""
        found = {}
        for folder, _, _ in os.walk(self.cgroups[0]):
            with contextlib.suppress(OSError):
                for pid in pathlib.Path(folder, "cgroup.procs").read_text().split():
                    with contextlib.suppress(OSError):
                        found[int(pid)] = pathlib.Path(f"/proc/{pid}/comm").read_text().strip()
        return found

    def named(self, name):
        return [pid for pid, found in self.processes().items() if found == name]

    def pythons(self):
        """Those in a sandbox, and so not the one with which an executor compiles a module."""
        found = []
        for pid in self.named("python3"):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/pid") != os.readlink("/proc/self/ns/pid"):
                    found.append(pid)
        return found


# Who runs the gateway has no bearing on its database, so one kind will do on the second.
@pytest.fixture(params=KINDS[:1] if postgres.IS_CHOSEN else KINDS)
def host(request):
    with Host(request.param) as made:
        yield made


def output(action):
    """The stdout of a run, which must have succeeded."""
    assert action["status"] == "succeeded", action
    return action["result"]["stdout"]


if __name__ == "__main__":
    share_own_cgroup()
