"""The running egress proxy of a real gateway, beside its supervisor, which is not confined."""

import pathlib
import subprocess

from harness import PATIENCE, eventually, one_profile
from hosts import SUDO, output
from web import site  # noqa: F401
from workbench import host  # noqa: F401


def look(*command):
    """As root, since the proxy is not dumpable. None if the command fails."""
    done = subprocess.run([*SUDO, *map(str, command)], capture_output=True, text=True,
                          timeout=PATIENCE)
    return done.stdout if done.returncode == 0 else None


def status_of(pid):
    lines = pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def sees(pid, path):
    return look("test", "-e", f"/proc/{pid}/root{path}") is not None


def descriptors_of(pid):
    """What each one is: a path, "pipe" or "socket"."""
    targets = look("find", f"/proc/{pid}/fd", "-type", "l", "-printf", "%l\n") or ""
    return sorted(target.partition(":")[0] for target in targets.splitlines())


def test_the_proxy_is_confined_and_sees_neither_key_nor_database(host, site):
    def answer_later(handler):
        server.released.wait(PATIENCE)
        handler.reply("reached")

    server = site({"/": answer_later})
    database = host.folder() / "assent.db"
    gateway = host.gateway(one_profile(approval_required=False, network=[server.host]),
                           f"database: {database}", database="sqlite")
    for path in gateway.folder.glob("assent.db*"):
        path.rename(database.with_name(path.name))
    bot = gateway.start().agent()
    action = bot.post("/v1/actions?wait=0", {
        "tool": "shell", "args": {"command": f"curl -s {server.url}"}}).expect(202)
    eventually(lambda: server.requests)
    [proxy] = host.named("assent-proxy")
    status = status_of(proxy)
    [supervisor] = status["PPid"]
    control = status_of(supervisor)

    for path in (gateway.folder / "signing.key", database, gateway.workspace(), "/bin/sh",
                 f"/proc/{gateway.process.pid}"):
        assert sees(supervisor, path) and not sees(proxy, path), path
    assert sees(proxy, "/etc/hosts")
    mounts = look("cat", f"/proc/{proxy}/mounts").splitlines()
    assert all(line.split()[3].startswith("ro,") for line in mounts), mounts

    # Some of its threads are in the sandbox's networks, and were confined one by one.
    threads = [path.name for path in pathlib.Path(f"/proc/{proxy}/task").iterdir()]
    assert len({look("readlink", f"/proc/{thread}/ns/net") for thread in threads}) == 3
    for thread in threads:
        status = status_of(thread)
        assert status["Uid"] == [str(host.uid)] * 4 and status["Gid"] == [str(host.gid)] * 4
        for capabilities in ("CapPrm", "CapEff", "CapBnd"):
            assert int(status[capabilities][0], 16) == 0 != int(control[capabilities][0], 16)
        assert status["NoNewPrivs"] == ["1"]
        assert int(status["Seccomp_filters"][0]) == int(control["Seccomp_filters"][0]) + 1
        assert not sees(thread, database)
    # The files of a process that is not dumpable are root's.
    assert pathlib.Path(f"/proc/{proxy}/status").stat().st_uid == 0

    assert set(descriptors_of(proxy)) == {"/dev/null", "pipe", "socket"}
    # The supervisor opens and closes files all the time, which can fail a listing.
    eventually(lambda: str(gateway.log_path) in descriptors_of(supervisor))

    server.released.set()
    assert output(bot.wait(action)) == "reached"
    assert not host.named("assent-proxy")
