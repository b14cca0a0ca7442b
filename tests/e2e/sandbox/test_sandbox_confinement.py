"""Each restriction of the sandbox, beside the same attempt by the same user without one."""

import contextlib
import json
import os
import socket
import subprocess
import textwrap

import pytest

from hosts import EVERY_HOST, ROOT_AND_USER, host, output  # noqa: F401

pytestmark = ROOT_AND_USER

MODES = [False, True, "review"]

ATTEMPT = """
import ctypes, errno, json, os, socket, sys

def attempt(expression):
    try:
        eval(expression)
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]

def call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) < 0:
        raise OSError(ctypes.get_errno(), name)

def in_child(expression):
    if os.fork() == 0:
        os._exit(getattr(errno, attempt(expression), 0))
    if code := os.waitstatus_to_exitcode(os.wait()[1]):
        raise OSError(code, expression)

print(json.dumps({expression: attempt(expression) for expression in %r}))
"""


def attempts(bot, expressions):
    return json.loads(output(bot.python(ATTEMPT % list(expressions))))


def assert_only_unconfined(host, bot, refusals):
    """Each expression fails in the sandbox with its errno, and then works outside."""
    assert attempts(bot, refusals) == refusals
    control = host.unconfined_python(ATTEMPT % list(refusals), cwd=bot.workspace)
    assert json.loads(control.stdout) == dict.fromkeys(refusals, "ok"), control.stderr


@contextlib.contextmanager
def listening(family, address):
    with socket.socket(family) as server:
        server.bind(address)
        server.listen()
        yield server.getsockname()


@EVERY_HOST
def test_the_host_is_out_of_sight(host):
    bot = host.bot()
    outside = host.folder({"private.txt": "private"})
    (bot.workspace / "link").symlink_to(outside / "private.txt")
    assert_only_unconfined(host, bot, {
        f"open('{outside}/private.txt')": "ENOENT",
        "open('link')": "ENOENT",
        f"open('/proc/self/root/../..{outside}/private.txt')": "ENOENT",
        f"os.stat('{bot.gateway.folder}')": "ENOENT",
        f"os.stat('/proc/{os.getpid()}')": "ENOENT",
        "os.listdir('/sys')": "ENOENT",
    })


@EVERY_HOST
def test_every_namespace_is_new_and_no_privilege_is_left(host):
    bot = host.bot()
    kinds = ["cgroup", "ipc", "mnt", "net", "pid", "user", "uts"]
    command = "readlink " + " ".join(f"/proc/self/ns/{kind}" for kind in kinds)
    inside = output(bot.shell(command)).split()
    outside = host.unconfined("sh", "-c", command).stdout.split()
    assert len(inside) == len(outside) == len(kinds) and not set(inside) & set(outside)

    def status(text):
        return dict(line.split(":\t", 1) for line in text.splitlines() if ":\t" in line)

    for process in ("self", "1"):
        confined = status(output(bot.shell(f"cat /proc/{process}/status")))
        for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb"):
            assert int(confined[f"Cap{kind}"], 16) == 0
        assert (confined["NoNewPrivs"], confined["Seccomp"]) == ("1", "2")
    assert int(status(host.unconfined("cat", "/proc/self/status").stdout)["CapBnd"], 16) != 0
    assert output(bot.shell("cat /proc/self/uid_map")).split() == [str(host.uid)] * 2 + ["1"]
    assert output(bot.shell("whoami; hostname")) == "sandbox\nsandbox\n"


def test_the_filter_answers_with_an_errno(host):
    assert_only_unconfined(host, host.bot(), {
        "in_child(\"call('unshare', 0x10000000)\")": "EPERM",
        "in_child(\"call('ptrace', 0, 0, 0, 0)\")": "EPERM",
        "call('process_vm_readv', os.getpid(), None, 0, None, 0, 0)": "EPERM",
        "call('personality', 0x400000)": "ENOSYS",
        "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 15)": "ENOSYS",
    })


def test_clone_makes_no_namespace(host):
    bot = host.bot({"probe.c": textwrap.dedent("""
        #define _GNU_SOURCE
        #include <sched.h>
        #include <signal.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(void) { return syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0) < 0; }
        """)})
    subprocess.run(["cc", "-o", "probe", "probe.c"], cwd=bot.workspace, check=True)
    assert bot.shell("./probe")["result"]["exit_code"] == 1
    assert host.unconfined(bot.workspace / "probe").returncode == 0


def test_there_is_no_network_but_its_own_loopback(host):
    bot = host.bot()
    abstract = f"\0{host.path}"
    with (listening(socket.AF_INET, ("127.0.0.1", 0)) as address,
          listening(socket.AF_UNIX, abstract)):
        assert_only_unconfined(host, bot, {
            f"socket.create_connection({address})": "ECONNREFUSED",
            f"socket.create_connection(('127.0.0.1', {bot.gateway.port}))": "ECONNREFUSED",
            f"socket.socket(socket.AF_UNIX).connect({abstract!r})": "ECONNREFUSED",
        })
    assert output(bot.python("""
        import socket
        server = socket.create_server(("localhost", 0))
        socket.create_connection(server.getsockname()[:2])
        print([name for _, name in socket.if_nameindex() if name.startswith(("lo", "e"))])
        """)) == "['lo']\n"


def test_a_read_only_workspace_and_mounts_cannot_be_changed(host):
    data = host.folder({"table.csv": "1,2\n"})
    bot = host.bot({"a.txt": "a", "b.txt": "b"}, mounts={"/data": str(data)})
    assert output(bot.shell("cat a.txt /data/table.csv")) == "a1,2\n"
    assert set(attempts(bot, [
        "open('/data/table.csv', 'a')", "open('/data/new', 'w')", "open('/usr/new', 'w')",
        "open('/new', 'w')", "open('/etc/passwd', 'a')", "open(sys.argv[0], 'w')",
    ]).values()) <= {"EROFS", "EACCES"}
    assert host.unconfined("touch", data / "new").returncode == 0
    assert_only_unconfined(host, bot, {
        "open('a.txt', 'a')": "EROFS", "open('new', 'w')": "EROFS", "os.mkdir('folder')": "EROFS",
        "os.chmod('a.txt', 0o600)": "EROFS", "os.utime('a.txt')": "EROFS",
        "os.truncate('a.txt', 0)": "EROFS", "os.rename('a.txt', 'c')": "EROFS",
        "os.remove('b.txt')": "EROFS",
    })


@pytest.mark.parametrize("mode", MODES)
def test_the_hosts_sockets_and_fifos_are_out_of_reach(host, mode):
    data = host.folder()
    bot = host.bot(file_write=mode, mounts={str(data): str(data)})
    has_landlock_9 = "host socket" not in bot.gateway.command("doctor", expect=None).stdout
    refusals = {}
    with contextlib.ExitStack() as stack:
        for folder, seen_as in ((data, data), (bot.workspace, ".")):
            stack.enter_context(listening(socket.AF_UNIX, str(folder / "socket")))
            os.mkfifo(folder / "fifo")
            stack.callback(os.close, os.open(folder / "fifo", os.O_RDONLY | os.O_NONBLOCK))
            host.give(folder)
            connect = f"socket.socket(socket.AF_UNIX).connect('{seen_as}/socket')"
            if mode is not True or folder == data:
                refusals[connect] = refusals[f"os.open('{seen_as}/fifo', 1 | os.O_NONBLOCK)"] = None
            elif has_landlock_9:
                refusals[connect] = None
        found = attempts(bot, refusals)
        assert "ok" not in found.values() and "ENOENT" not in found.values(), found
        assert_only_unconfined(host, bot, found)


@pytest.mark.parametrize("mode", MODES)
def test_hidden_paths_are_hidden_in_every_mode(host, mode):
    bot = host.bot({".env": "secret", "config/keys/a": "secret", "config/open": "open"},
                   file_write=mode, hide=[".env", "config/keys"])
    assert output(bot.shell("find . -type f; grep -r secret . || true")) == "./config/open\n"
    assert_only_unconfined(host, bot, {"open('.env')": "ENOENT", "open('config/keys/a')": "ENOENT"})


@pytest.mark.parametrize("mode", MODES)
def test_the_state_folder_is_unseen_within_a_workspace_or_a_mount(host, mode):
    around = host.folder({"deep/note.txt": "note"})
    bot = host.bot(workspace=around, state=around / "deep" / "state", file_write=mode,
                   mounts={"/data": str(around)})
    assert (around / "deep/state/policy.yaml").exists()
    assert output(bot.shell("cat deep/note.txt /data/deep/note.txt")) == "notenote"
    assert output(bot.shell("find . /data -path '*/state/*'")) == ""
    for path in ("deep/state/policy.yaml", "/data/deep/state/policy.yaml"):
        assert bot.submit("read_file", {"path": path})["status"] in ("failed", "denied")
    assert bot.submit("read_file", {"path": "/data/deep/note.txt"})["result"]["content"] == "note"

    for command in ("mv deep moved", "mkdir deep/state && echo '{}' > deep/state/policy.yaml"):
        assert bot.shell(command)["status"] in ("failed", "denied")
    assert "profiles" in (around / "deep/state/policy.yaml").read_text()
    if mode is True:
        output(bot.shell("echo kept > new.txt"))
        assert (around / "new.txt").read_text() == "kept\n"


@pytest.mark.parametrize("key", ["workspace", "mounts"])
def test_the_state_folder_is_never_itself_a_workspace_or_a_mount(host, key):
    state = host.path / "state"
    bot = host.bot(state=state, **{key: state if key == "workspace" else {"/data": str(state)}})
    path = "policy.yaml" if key == "workspace" else "/data/policy.yaml"
    for action in (bot.shell(f"cat {path}"), bot.submit("read_file", {"path": path})):
        assert action["status"] == "failed" and "state folder" in json.dumps(action), action
        assert "profiles" not in json.dumps(action)


def test_hidden_paths_do_not_show_through_a_mount(host):
    around = host.folder({"site/keys/a": "secret", "beside": "open"})
    profile = {"workspace": around / "site", "hide": ["keys"]}
    bot = host.bot(mounts={"/data": str(around)}, **profile)
    assert output(bot.shell("find /data -type f")) == "/data/beside\n"
    assert bot.submit("read_file", {"path": "/data/site/keys/a"})["status"] == "failed"
    assert host.unconfined("cat", around / "site/keys/a").stdout == "secret"
    for inner in ("site", "site/keys"):
        action = host.bot(mounts={"/data": str(around / inner)}, **profile).shell("ls -R /data")
        assert action["status"] == "failed" and "the workspace" in json.dumps(action), action


def test_python_in_the_workspace_opens_nothing_of_the_host(host):
    workspace, outside = host.folder(), host.folder({"private": "private"})
    (workspace / "python3").symlink_to(outside / "private")
    by_host_path = host.bot(workspace=workspace, python=f"{workspace}/python3").python("1")
    assert "set `python` to /workspace/python3" in json.dumps(by_host_path)
    bot = host.bot(workspace=workspace, python="/workspace/python3")
    assert bot.shell("cat python3")["status"] == "failed"
    (workspace / "python3").unlink()
    (workspace / "python3").symlink_to("/usr/bin/python3")
    assert output(bot.python("import sys; print(sys.executable)")) == "/workspace/python3\n"


def test_direct_writes_land_at_once_but_never_setuid(host):
    bot = host.bot({"old.txt": "old"}, file_write=True)
    assert bot.shell("mkdir a && mv old.txt a && mv a b && exit 3")["result"]["exit_code"] == 3
    assert (bot.workspace / "b/old.txt").stat().st_uid == host.uid
    assert_only_unconfined(host, bot, {
        "os.chmod('b/old.txt', 0o4755)": "EPERM",
        "os.open('new', os.O_CREAT, 0o4755)": "EPERM",
    })


def test_the_environment_is_rebuilt_and_no_descriptor_leaks(host):
    marked = {"GATEWAY_SECRET": "hunter2"}
    bot = host.bot(env={"TZ": "UTC", "LANG": "C"}, env_of_gateway=marked)
    assert "hunter2" in host.unconfined("env", env={**os.environ, **marked}).stdout
    assert "hunter2" not in output(bot.shell("env; cat /proc/*/environ; true"))
    assert output(bot.shell("echo $TZ $LANG $HOME $PWD")) == "UTC C /home/sandbox /workspace\n"
    assert output(bot.shell("ls /proc/$$/fd; true")).split() == ["0", "1", "2"]
    for _ in ("cold", "from a spare"):
        assert output(bot.python("""
            import os
            print([fd for fd in range(99) if os.path.exists(f"/proc/self/fd/{fd}")])
            """)) == "[0, 1, 2]\n"
    [executor] = host.named("assent-executor")
    with open(f"/proc/{executor}/environ") as variables:
        assert variables.read() == ""


@EVERY_HOST
def test_code_cannot_reach_the_first_process_or_the_kernels_settings(host):
    bot = host.bot()
    found = attempts(bot, ["open('/proc/1/mem', 'rb')", "os.readlink('/proc/1/fd/4')",
                           "open('/proc/sys/kernel/hostname', 'w')"])
    assert "ok" not in found.values(), found
    assert output(bot.shell("kill -9 1; kill -STOP 1; cat /proc/cmdline; echo alive")) == "alive\n"


def test_nothing_passes_from_one_run_to_the_next(host):
    bot = host.bot()
    code = """
        import os, sys
        paths = [folder + "/left" for folder in ("/tmp", "/dev/shm", os.path.expanduser("~"))]
        print(any(map(os.path.exists, paths)), hasattr(sys, "left"))
        sys.left = [open(path, "w") for path in paths]
        """
    assert [output(bot.python(code)) for _ in range(3)] == ["False False\n"] * 3


@EVERY_HOST
def test_the_record_lists_the_layers(host):
    bot = host.bot()
    recorded = json.dumps(bot.gateway.records(bot.shell("true")))
    for layer in ("namespaces", "no_capabilities", "no_new_privs", "seccomp"):
        assert f'"{layer}"' in recorded
    assert ('"cgroup"' in recorded) == host.has_cgroup != ('"rlimits"' in recorded)
    assert ('"landlock"' in recorded) != ("no Landlock" in bot.gateway.log)
    assert ("rlimits stand in" in bot.gateway.log) != host.has_cgroup
