"""A draft's lasting sandbox: what lasts, what runs side by side, limits, pausing and its end."""

import fcntl
import json
import os
import pathlib
import re
import shlex
import signal
import subprocess

import pytest

from forgery import forge
from harness import BUILD, PATIENCE, eventually, one_profile
from hosts import ONE_HOST, ROOT_AND_USER, host, output  # noqa: F401
from web import site  # noqa: F401
from workbench import assert_ends

SERVER = """
import http.server, socketserver
server = socketserver.TCPServer(("127.0.0.1", 8000), http.server.SimpleHTTPRequestHandler)
open("/tmp/up", "w").close()
server.serve_forever()
"""

# It counts in a file, and a timer keeps undoing any SIGSTOP.
STUBBORN = """
import ctypes, itertools, os, signal, struct, threading, time
libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
libc.timer_create(1, struct.pack("Pii48x", 0, signal.SIGCONT, 0), ctypes.byref(timer))
libc.timer_settime(timer, 0, struct.pack("4l", 0, 2000000, 0, 2000000), None)
def count():
    fd = os.open("/tmp/count", os.O_WRONLY | os.O_CREAT)
    for number in itertools.count():
        os.pwrite(fd, b"%d" % number, 0)
        time.sleep(0.002)
threading.Thread(target=count).start()
"""


def until(condition):
    return f"until {condition}; do sleep 0.02; done"


def begin(agent, command):
    body = {"tool": "shell", "args": {"command": command}}
    return agent.post("/v1/actions?wait=0", body).expect(202)


def call(agent, code):
    return agent.submit("execute_python", {"code": code, "interpreter": "main"})


def notice(action):
    return action["result"].get("notice", "")


def commands(agent):
    return sorted(each["command"] for each in agent.submit("show_draft", {})["result"]["processes"])


def await_processes(host, name, count):
    eventually(lambda: len(host.named(name)) == count)


@ROOT_AND_USER
def test_files_and_processes_last_from_call_to_call(host):
    data = host.folder({"table": "old"})
    bot = host.bot({"a.txt": "a", "lib/b.txt": "b", "server.py": SERVER}, file_write="draft",
                   mounts={"/data": str(data)})
    first = bot.shell("echo 1 > a.txt; mv lib src; echo 2 > /tmp/t; echo 3 > ~/h; cat /data/table; "
                      "test -e /data/later")
    assert first["status"] == "failed" and notice(first) == "" and "seccomp" in first["layers"]
    assert bot.submit("write_file", {"path": "c.txt", "content": "4\n"})["status"] == "succeeded"
    assert output(bot.shell("cat a.txt /tmp/t ~/h c.txt src/b.txt")) == "1\n2\n3\n4\nb"
    assert bot.submit("read_file", {"path": "a.txt"})["result"]["content"] == "1\n"
    assert output(bot.python("print(open('c.txt').read())")) == "4\n\n"
    assert output(bot.shell("#" * 140000 + "\necho long")) == "long\n"
    assert (bot.workspace / "a.txt").read_text() == "a" and not (bot.workspace / "c.txt").exists()

    (data / "later").write_text("new")
    (data / "later").rename(data / "table")
    (data / "later").write_text("er")
    assert output(bot.shell("cat /data/table /data/later")) == "newer"
    assert bot.submit("read_file", {"path": "/data/table"})["result"]["content"] == "new"

    started = bot.shell(f"python3 server.py & {until('test -e /tmp/up')}; echo up")
    log = re.search(r"/run/assent/output/\d+\.log", notice(started))[0]
    fetched = bot.shell("exec 3<>/dev/tcp/127.0.0.1/8000; printf 'GET /a.txt HTTP/1.0\r\n\r\n' >&3;"
                        f"tail -1 <&3; {until(f'grep -q GET {log}')}")
    assert output(fetched) == "1\n" and notice(fetched) == ""
    pid = host.named("python3")[0]
    inner = pathlib.Path(f"/proc/{pid}/status").read_text().split("NSpid:")[1].split()[1]
    forged = bot.shell(f"echo forged | tee /proc/{inner}/fd/1 || echo x | tee /proc/1/fd/4")
    assert forged["status"] == "failed"
    assert bot.shell("prlimit --pid 1 --fsize=1")["status"] == "failed"
    assert output(bot.shell(f"kill {inner}")) == ""
    await_processes(host, "python3", 0)

    assert bot.shell("rmdir /tmp/artifacts; chmod 644 . /tmp ~")["status"] == "succeeded"
    flood = notice(bot.shell(f"({until('test -e /tmp/go')}; seq 500000) &"))
    log = re.search(r"/run/assent/output/\d+\.log", flood)[0]
    size = output(bot.shell(f"ls -d /tmp/artifacts > /tmp/go; {until(f'grep -q ^500000 {log}')};"
                            f"wc -c < {log}"))
    assert 400_000 < int(size) <= 2**20


@ROOT_AND_USER
def test_the_file_tools_reach_tmp_home_and_background_output(host):
    bot = host.bot(file_write="draft")
    for path in ["/tmp/new/try.sh", "/home/sandbox/try.sh"]:
        assert bot.submit("write_file", {"path": path, "content": "echo 1"})["result"]["bytes"] == 6
        bot.submit("edit_file", {"path": path, "old": "1", "new": "2"})
        assert output(bot.shell(f"sh {path} && test -O {path}")) == "2\n"
    assert bot.submit("search_files", {"pattern": "2", "path": "/tmp"})["result"]["matches"] == [
        {"path": "/tmp/new/try.sh", "line": 1, "text": "echo 2"}]
    log = re.search(r"/\S+log", notice(bot.shell(f"({until('test -e /tmp/go')}; echo late) &")))[0]
    bot.shell("ln -s /etc /tmp/go")
    eventually(lambda: bot.submit("read_file", {"path": log})["result"]["content"] == "late\n")
    assert_ends(bot.submit("read_file", {"path": "/tmp/go/passwd"}), "failed", "is a link")
    assert_ends(bot.submit("write_file", {"path": "/tmp/go/x", "content": ""}), "failed", "link")
    assert bot.submit("show_draft", {})["result"]["changes"] == []


@ONE_HOST
def test_an_artifact_is_given_whenever_it_has_changed_and_is_never_taken_away(host):
    bot = host.bot(file_write="draft")

    def artifacts(command):
        action = bot.shell(command)
        assert action["status"] == "succeeded", action
        return {each["name"]: each["bytes"] for each in action["result"]["artifacts"]}

    video = "/tmp/artifacts/video"
    assert artifacts(f"exec 3> {video}; printf a >&3; ({until('test -e go')}; printf b >&3) &") == {
        "video": 1}
    assert artifacts("true") == {}
    assert artifacts(f"touch go; {until(f'grep -q ab {video}')}") == {"video": 2}
    beside = begin(bot, until("test -e end"))
    for number in range(5):
        assert artifacts(f"printf {number} > /tmp/artifacts/chart") == {"chart": 1}
        assert artifacts("true") == {}
    assert len(artifacts("touch end /tmp/artifacts/{1..200}")) == 64
    assert artifacts("printf z > /tmp/artifacts/z") == {"z": 1}
    bot.wait(beside)


@ONE_HOST
def test_a_supervisor_that_is_stopped_waits_for_its_drafts_lock_no_longer(host):
    bot = host.bot(file_write="draft")
    admin = bot.gateway.user("ada", ["admin"])

    def stop():
        admin.post("/v1/freeze").expect(200)
        await_processes(host, "assent-draft", 0)
        admin.post("/v1/thaw").expect(200)

    bot.shell("echo kept > file")
    stop()
    [folder] = (bot.gateway.folder / "drafts").iterdir()
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)  # as the supervisor that replaces it may do first
        begin(bot, "true")
        await_processes(host, "assent-draft", 1)
        stop()
        waiting = begin(bot, "cat file")
    finally:
        os.close(lock)
    assert output(bot.wait(waiting)) == "kept\n"


@ONE_HOST
def test_a_server_keeps_its_log_however_many_come_after_it(host):
    bot = host.bot(file_write="draft")
    bot.shell("sleep 900 &")
    logs, = bot.gateway.folder.glob("drafts/*/sandbox/output")
    for number in range(2, 103):
        (logs / f"{number}.log").touch()
    assert "103.log" in notice(bot.shell("sleep 900 &"))
    assert sorted(int(log.stem) for log in logs.iterdir()) == [1, *range(4, 104)]


@ONE_HOST
def test_calls_run_side_by_side_and_a_cancel_ends_only_its_own(host):
    bot = host.bot(file_write="draft")
    waiting = begin(bot, f"echo > /tmp/artifacts/mine; {until('test -e go')}; echo first")
    assert output(bot.shell(f"{until('test -e /tmp/artifacts/mine')}; touch go")) == ""
    ended = bot.wait(waiting)
    assert output(ended) == "first\n" and ended["result"]["artifacts"][0]["name"] == "mine"

    bot.shell("sleep 901 &> /dev/null &")
    assert output(call(bot, "import subprocess; x = subprocess.Popen(['sleep', '902'])")) == ""
    doomed = begin(bot, "(setsid sleep 903 &); sleep 904")
    await_processes(host, "sleep", 4)
    bot.act("cancel", doomed)
    assert bot.wait(doomed)["status"] == "cancelled"
    await_processes(host, "sleep", 2)
    assert output(call(bot, "open('made', 'w').write('x'); x.poll() is None")) == "True\n"
    assert output(bot.shell("cat made")) == "x"
    assert commands(bot) == ["(an interpreter of execute_python)", "sleep 901", "sleep 902"]
    bot.request("PUT", "/v1/interpreters/main/variables/text", b"uploaded").expect(200)
    assert output(call(bot, "text")) == "'uploaded'\n"

    assert bot.submit("discard_draft", {})["status"] == "succeeded"
    await_processes(host, "sleep", 0)
    eventually(lambda: not list((bot.gateway.folder / "drafts").iterdir()))


@ROOT_AND_USER
def test_an_approved_call_runs_while_all_else_is_paused(host):
    watch = "a=$(cat /tmp/count); sleep 0.2; test $a = $(cat /tmp/count)"
    bot = host.bot({"stubborn.py": STUBBORN, "watch.sh": watch}, file_write="draft",
                   rules=[{"tool": "shell", "command": "sh *", "effect": "ask"}])
    person = bot.gateway.user()
    bot.shell("python3 stubborn.py & sleep 900 & echo $! > /tmp/pid;" + until("test -s /tmp/count"))

    held = bot.shell("sh watch.sh && kill -9 $(< /tmp/pid) && while test -e /proc/$(< /tmp/pid); "
                     "do sleep 0.02; done")
    person.approve(held).expect(200, 202)
    ran = bot.wait(held)
    assert ran["status"] == "succeeded" and "were paused" in notice(ran)
    assert output(bot.shell(f"cp /tmp/count /tmp/a; {until('! cmp -s /tmp/a /tmp/count')}")) == ""

    site = "/home/sandbox/.local/lib/python*/site-packages"
    bot.shell(f"mkdir -p ~/.local/bin {site.replace('*', '3.11')}")
    for command, path, pinned in [
            ("sh watch.sh", "watch.sh", "watch.sh"), ("sh /var/tmp/a", "/tmp/a", "/tmp/a"),
            ("sh /dev/shm/a", "/dev/shm/a", "/dev/shm/a"), ("sh ~/a", "~/a", "/home/sandbox/a"),
            ("sh -c deploy", "~/.local/bin/deploy", "bin/deploy"),
            ("sh -c 'git push'", "~/.gitconfig", ".gitconfig"),
            ("sh -c python3", site.replace("*", "3.11") + "/early.pth", f"{site}/*.pth")]:
        held = bot.shell(command)
        bot.shell(f"echo touch swapped > {path}")
        person.approve(held).expect(200, 202)
        assert_ends(bot.wait(held), "stale", f"{pinned} has changed")
    held = bot.shell("sh -c 'test ! -e swapped'")
    person.approve(held).expect(200, 202)
    assert bot.wait(held)["status"] == "succeeded"
    assert f"{site}/*.pth" in person.fetch(held)["context"]["files"]


@pytest.mark.slow
def test_a_call_that_is_paused_for_long_is_not_taken_for_hung(tmp_path):
    for name in ["state", "workspace"]:
        (tmp_path / name).mkdir()
    tool = BUILD / "tests/unit/sandbox/executor/pausing_tool"
    assert subprocess.check_output([tool, tmp_path / "state", tmp_path / "workspace"],
                                   timeout=PATIENCE, text=True) == "succeeded\n"


@ONE_HOST
def test_the_next_call_is_told_that_processes_are_gone(host):
    workspace = str(host.folder())

    def policy(**more):
        return one_profile(approval_required=False, file_write="draft", workspace=workspace, **more)

    gateway = host.serve(policy())
    bot, admin = gateway.agent(), gateway.user("ada", ["admin"])

    def freeze():
        admin.post("/v1/freeze").expect(200)
        await_processes(host, "sleep", 0)
        admin.post("/v1/thaw").expect(200)

    def crash():
        gateway.kill()
        eventually(lambda: not host.processes())
        gateway.start()

    def lose_power():
        gateway.kill()
        eventually(lambda: not host.processes())
        mark = next(gateway.folder.glob("drafts/*")) / "sandbox/unsynced"
        mark.unlink(missing_ok=True)
        mark.symlink_to("another boot")
        gateway.start()

    bot.shell("echo x > file; ln -s file link")
    for tool, args in [("search_files", {"pattern": "x"}), ("read_file", {"path": "link"})]:
        bot.shell("sleep 900 &")
        freeze()
        assert "are gone" in notice(bot.submit(tool, args))

    for number, (end, why) in enumerate([
            (freeze, "a freeze"), (crash, "restart"), (lose_power, "machine went down"),
            (lambda: gateway.reload(policy(hide=["key"], limits={"idle": "1s"})), "settings"),
            (lambda: None, "no call came for 1s")]):
        bot.shell(f"echo {number} | tee kept > /tmp/kept; sleep 900 &")
        end()
        await_processes(host, "sleep", 0)
        told = bot.shell("cat kept /tmp/kept")
        assert output(told) == f"{number}\n" * 2
        assert "are gone" in notice(told) and why in notice(told)
        assert notice(bot.shell("true")) == ""
    await_processes(host, "assent-draft", 0)
    assert notice(bot.shell("true")) == ""


@ONE_HOST
def test_show_draft_keeps_to_the_output_limit_and_a_path_gives_the_rest(host):
    bot = host.bot(file_write="draft", limits={"output": "8KB"})

    def show(**args):
        result = bot.submit("show_draft", args)["result"]
        assert len(json.dumps(result, separators=",:")) < 9000
        return result

    bot.shell("for n in {1..9}; do seq 400 > f$n; done")
    some = show()
    assert some["truncated"] and "`path`" in some["notice"] and len(some["changes"]) == 9
    assert some["changes"][0]["diff"] and some["changes"][8]["diff"] is None
    bot.shell("touch a{1..90}; git init -q; git add .; git commit -qm All")
    assert 0 < len(show()["changes"]) < 90
    part = show(path="f9")
    assert "truncated" not in part and "+400" in part["changes"][0]["diff"]


@ONE_HOST
def test_a_stop_fails_no_call_that_has_yet_to_run_and_a_discard_cancels(host):
    workspace = str(host.folder())

    def policy(value):
        return one_profile(approval_required=False, file_write="draft", workspace=workspace,
                           env={"N": value})

    gateway = host.serve(policy("old"))
    bot = gateway.agent()
    bot.shell("true")
    supervisor, = host.named("assent-draft")
    os.kill(supervisor, signal.SIGSTOP)
    overtaken = begin(bot, "sleep 900 & echo $N")
    eventually(lambda: bot.fetch(overtaken)["status"] == "running")
    gateway.reload(policy("new"))
    os.kill(supervisor, signal.SIGCONT)
    assert output(bot.wait(overtaken)) == "old\n"
    await_processes(host, "sleep", 0)

    running = begin(bot, "sleep 900")
    await_processes(host, "sleep", 1)
    bot.submit("discard_draft", {})
    assert bot.wait(running)["status"] == "cancelled"


@ROOT_AND_USER
def test_limits_hold_for_the_draft_as_a_whole(host):
    bot = host.bot(file_write="draft", limits={"disk": "4MB", "memory": "96MB", "processes": 16})
    bot.shell("head -c 3M /dev/zero > one; sleep 900 &")
    bot.shell("head -c 3M /dev/zero > /tmp/two")
    await_processes(host, "sleep", 0)
    refused = bot.shell("echo more > three")
    assert refused["result"]["limit"] == "disk" and "`disk` limit" in notice(refused)
    assert_ends(bot.submit("write_file", {"path": "four", "content": "4"}), "failed", "`disk`")
    assert output(bot.shell("rm one")) == ""
    assert notice(bot.shell("echo more > three")) == "" and output(bot.shell("cat three"))

    nameless = bot.python("""
        import tempfile, time
        files = [tempfile.TemporaryFile(buffering=0) for _ in range(8)]
        for file in files:
            file.write(bytes(3 << 20))
        time.sleep(900)
    """)
    assert nameless["result"]["limit"] == "disk"

    hog = shlex.quote("import time; x = b'x' * (60 << 20); time.sleep(900)")
    bot.shell(f"sleep 900 & for n in 1 2; do (sleep 0.3; python3 -c {hog}) & done")
    await_processes(host, "assent-draft", 0)
    assert "`memory` limit" in notice(bot.shell("true"))


@pytest.mark.slow
def test_background_processes_cannot_keep_the_cpu_or_every_place(host):
    bot = host.bot(file_write="draft", limits={"cpu": "1s", "processes": 8, "timeout": "3s"})
    bot.shell("while :; do :; done &")
    await_processes(host, "assent-draft", 0)
    assert "`cpu` limit" in notice(bot.shell("sleep 901 &"))
    assert bot.shell("setsid sleep 902 & sleep 903")["result"]["limit"] == "timeout"
    await_processes(host, "sleep", 1)

    bot.python("""
        import os, time
        if os.fork() == 0:
            while True:
                try:
                    os.fork() or time.sleep(900)
                except OSError:
                    time.sleep(0.02)
    """)
    await_processes(host, "python3", 7)
    way_out = bot.shell("kill -9 -1")
    assert way_out["status"] == "succeeded" or "have been ended" in way_out["error"]
    await_processes(host, "python3", 0)
    assert output(bot.shell("ls | wc -l")) == "0\n"


@ONE_HOST
def test_hosts_that_are_reached_between_calls_are_recorded(host, site):
    near, later = site({"/": "near"}), site({"/": "later"})
    bot = host.bot(file_write="draft", network=[near.host, later.host])

    def fetch(server):
        return f"python3 -c 'import urllib.request as r; r.urlopen(\"{server.url}\")'"

    def fetch_between_calls():
        count = len(later.requests)
        action = bot.shell(f"rm -f go; {fetch(near)}; ({until('test -e go')}; {fetch(later)}) &")
        assert action["hosts"]["contacted"] == [near.host]
        bot.submit("write_file", {"path": "go", "content": ""})
        eventually(lambda: len(later.requests) > count)

    def crash():
        eventually(lambda: any(later.host in note.read_text()
                               for note in bot.gateway.folder.glob("drafts/*/sandbox/hosts")))
        bot.gateway.kill()
        eventually(lambda: not host.processes())

    for end in [bot.gateway.stop, crash]:
        fetch_between_calls()
        end()
        bot.gateway.start()
        assert bot.shell("true")["hosts"]["contacted"] == [later.host]
        assert bot.shell("true")["hosts"]["contacted"] == []
    admin = bot.gateway.user("ada", ["admin"])
    listed = admin.get(f"/v1/drafts/{bot.shell('true')['draft_id']}/hosts").expect(200)
    assert sorted(listed["contacted"]) == sorted([near.host, later.host])

    def erase():
        last = bot.submit("list_files", {})
        bot.gateway.command("audit", "erase", "--action", last["id"], "--drafts")

    for end in [lambda: bot.submit("discard_draft", {}),
                lambda: admin.request("DELETE", "/v1/drafts/main?agent=bot").expect(200), erase]:
        fetch_between_calls()
        end()
        eventually(lambda: not list(bot.gateway.folder.glob("drafts/drf_*")))
    log = forge(bot.gateway, host.folder() / "log")
    assert [json.loads(record["content"]["hosts"]["data"])["contacted"]
            for record in log.find("draft.hosts")] == [[later.host]] * 3
    log.drop(log.find("draft.ended")[-1])
    assert "had not ended" in json.dumps(log.verdict())
