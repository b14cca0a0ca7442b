"""Interpreters that last: their state, their confinement, their end, and uploads."""

import hashlib
import http.client
import pathlib
import subprocess
import textwrap
import time

import pytest

from harness import BINARY, PATIENCE, ROOT, assent, environment, eventually, one_profile
from hosts import ONE_HOST, ROOT_AND_USER, host, output  # noqa: F401
from web import site  # noqa: F401
from workbench import Workbench, assert_ends


def call(agent, code, name="main", **fields):
    return agent.submit("execute_python", {"code": textwrap.dedent(code), "interpreter": name},
                        **fields)


def begin(agent, code):
    body = {"tool": "execute_python", "args": {"code": code, "interpreter": "main"}}
    return agent.post("/v1/actions?wait=0", body).expect(202)


def upload(agent, text, path="main/variables/text"):
    return agent.request("PUT", f"/v1/interpreters/{path}", text)


def names(client):
    return [each["name"] for each in client.get("/v1/interpreters").expect(200)["interpreters"]]


def assert_state_is_gone(agent, why):
    told = call(agent, "print('ran')")
    assert_ends(told, "failed", "is gone: " + why)
    assert told["result"] is None
    assert output(call(agent, "'x' in globals()")) == "False\n"


@ONE_HOST
def test_it_works_as_a_notebook_does(host):
    bot = host.bot({"helper.py": "SEVEN = 7"})
    assert output(call(bot, "import helper\nx = 6")) == ""
    assert output(call(bot, "print('so'); x * helper.SEVEN")) == "so\n42\n"
    failed = call(bot, "x = 8\n1 / 0\nx = 9")
    assert failed["status"] == "failed" and "ZeroDivisionError" in failed["result"]["stderr"]
    assert call(bot, "def broken(:")["result"]["exit_code"] == 1
    assert call(bot, "raise SystemExit(3)")["result"]["exit_code"] == 3
    assert output(call(bot, "x")) == "8\n"
    assert output(call(bot, "'x' in globals()", "other")) == "False\n"
    assert "seccomp" in call(bot, "x")["layers"]


def test_agents_do_not_share_a_name(serve):
    gateway = serve({"version": 1, "agents": {"bot": "p", "rival": "p"},
                     "profiles": {"p": {"approval_required": False}}})
    bot, rival = gateway.agent(), gateway.agent("rival")
    call(bot, "secret = 1")
    assert names(rival) == []
    rival.request("DELETE", "/v1/interpreters/main").expect(404)
    rival.request("DELETE", "/v1/interpreters/main?agent=bot").expect(403)
    assert output(call(rival, "'secret' in globals()")) == "False\n"


def test_open_figures_become_artifacts_once(serve):
    bot = Workbench(serve, limits={"timeout": "100s"}).agent
    drawn = call(bot, "import matplotlib.pyplot as plt\nplt.plot([1, 2]);")
    [artifact] = drawn["result"]["artifacts"]
    assert bot.get(f"/v1/actions/{drawn['id']}/artifacts/{artifact['name']}").body[1:4] == b"PNG"
    assert call(bot, "1")["result"]["artifacts"] == []


@pytest.mark.slow
@ONE_HOST
def test_a_timeout_interrupts_and_kills_only_if_that_fails(host):
    bot = host.bot(limits={"timeout": "1s"})
    assert call(bot, "x = 1\nwhile True: pass")["result"]["limit"] == "timeout"
    assert output(call(bot, "x")) == "1\n"
    stubborn = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: pass"
    assert call(bot, stubborn)["result"]["limit"] == "timeout"
    assert_state_is_gone(bot, "its process ended")


def test_a_cancelled_call_keeps_the_state(serve):
    bench = Workbench(serve, file_write=True, limits={"timeout": "100s"})
    running = begin(bench.agent, "x = 1\nopen('begun', 'w').close()\nwhile True: pass")
    eventually((bench.folder / "begun").exists)
    bench.agent.act("cancel", running).expect(200)
    assert bench.agent.wait(running)["status"] == "cancelled"
    assert output(call(bench.agent, "x")) == "1\n"


def test_running_out_of_memory_ends_no_more_than_the_interpreter(host):
    bot = host.bot(limits={"memory": "64MB"})
    assert call(bot, "x = b'x' * (300 << 20)")["status"] == "failed"
    assert output(bot.python("print(1)")) == "1\n"


def test_memory_counts_across_calls_however_short(host):
    bot = host.bot(limits={"memory": "64MB"})
    output(call(bot, "import mmap; kept = []"))
    grow = "kept.append(mmap.mmap(-1, 2 << 20)); kept[-1][::4096] = bytes(512)"
    assert any(call(bot, grow)["status"] == "failed" for _ in range(48))


BUSY = """
    import subprocess, threading, time
    def tick():
        while True:
            open("ticks", "a").write("t")
            time.sleep(0.002)
    threading.Thread(target=tick, daemon=True).start()
    child = subprocess.Popen("while :; do printf p >> ticks; sleep 0.002; done", shell=True)
    time.sleep(0.1)
"""


def test_nothing_runs_between_calls(host):
    control = host.folder()
    host.unconfined_python(textwrap.dedent(BUSY) + "print(len(open('ticks').read()))\n"
                           "time.sleep(0.3); child.kill()", cwd=control)
    assert set((control / "ticks").read_text()) == {"t", "p"}

    bot = host.bot(file_write=True)
    output(call(bot, BUSY))
    after_call = (bot.workspace / "ticks").read_text()
    time.sleep(0.3)
    assert (bot.workspace / "ticks").read_text() == after_call
    assert output(call(bot, "time.sleep(0.1); child.poll()")) == "-9\n"
    assert set((bot.workspace / "ticks").read_text()[len(after_call):]) == {"t"}


@ROOT_AND_USER
def test_where_writes_are_staged_the_workspace_is_read_only_and_current(host):
    bot = host.bot({"a": "one", ".env": "key"}, file_write="review", hide=[".env"])
    write = "open('b', 'w').write('b')"
    assert host.unconfined_python(write, cwd=host.folder()).returncode == 0
    assert "Read-only file system" in call(bot, write)["result"]["stderr"]
    assert output(call(bot, "import os; os.listdir(), open('a').read()")) == "(['a'], 'one')\n"
    (bot.workspace / "a").unlink()
    (bot.workspace / "c").write_text("new")
    assert output(call(bot, "os.listdir(), open('c').read()")) == "(['c'], 'new')\n"


def test_each_call_has_the_network_of_its_profile(serve, site):
    near, far = site({"/": "near"}), site({"/": "far"})
    bot = Workbench(serve, network=[near.host]).agent
    call(bot, "from urllib.request import urlopen")
    for _ in range(2):
        fetched = call(bot, f"urlopen('{near.url}').read()")
        assert output(fetched) == "b'near'\n" and fetched["hosts"]["contacted"] == [near.host]
    assert call(bot, f"urlopen('{far.url}')")["status"] == "failed" and far.connections == 0


def test_calls_run_in_order_and_the_approver_sees_the_earlier_ones(serve):
    rule = {"effect": "ask", "tool": "execute_python", "args": {"code": {"glob": "*held*"}}}
    bench = Workbench(serve, rules=[rule])
    first = call(bench.agent, "order = ['first']")
    held = call(bench.agent, "order.append('held')")
    queued = call(bench.agent, "order")
    assert (queued["status"], queued["waits_for"]) == ("approved", held["id"])
    assert bench.approver.fetch(held)["earlier_calls"] == [
        {"id": first["id"], "status": "succeeded", "ran": True, "args": first["args"]}]
    shown = assent("show", held["id"], env={"ASSENT_URL": bench.gateway.url,
                                            "ASSENT_USER_TOKEN": bench.approver.token}).stdout
    assert "order = ['first']" in shown
    bench.accept(held)
    assert output(bench.agent.wait(queued)) == "['first', 'held']\n"


@ONE_HOST
def test_it_ends_when_idle(host):
    bot = host.bot(limits={"idle": "500ms"})
    call(bot, "x = 1")
    eventually(lambda: names(bot) == [] and not host.pythons())
    assert_state_is_gone(bot, "it was idle")


def test_it_ends_on_a_change_of_its_settings_a_freeze_and_a_restart(serve):
    bench = Workbench(serve)
    gateway, bot, admin = bench.gateway, bench.agent, bench.gateway.user("root", ["admin"])

    def freeze_and_thaw():
        admin.post("/v1/freeze").expect(200)
        admin.post("/v1/thaw").expect(200)

    def crash():
        gateway.kill()
        gateway.start()
        eventually(lambda: not names(bot))  # on PostgreSQL, once its lease has lapsed

    def restart():
        gateway.stop()
        gateway.start()
    call(bot, "kept = 42")
    policy = one_profile(approval_required=False)
    policy["profiles"]["other"] = {"network": "any"}
    assert "in force" in gateway.reload(policy)
    assert call(bot, "kept")["result"]["stdout"] == "42\n"
    for cause, why in [
            (lambda: gateway.reload(one_profile(approval_required=False, env={"A": "b"})),
             "its workspace, network, limits or other settings changed"),
            (freeze_and_thaw, "its agent was frozen"), (crash, "the gateway restarted"),
            (restart, "the gateway restarted")]:
        call(bot, "x = 1")
        cause()
        assert_state_is_gone(bot, why)
    assert [record["why"] for record in gateway.records()
            if record["type"] == "interpreter.ended"] == ["policy", "frozen", "restart", "restart"]


def test_a_held_call_goes_stale_with_its_interpreter(serve):
    bench = Workbench(serve, approval_required=True)
    bench.accept(call(bench.agent, "x = 1"))
    held = call(bench.agent, "x")
    bench.gateway.kill()
    bench.gateway.start()
    assert_ends(bench.agent.wait(held), "stale", "is gone")


def test_they_are_listed_limited_and_ended(serve):
    bench = Workbench(serve, limits={"interpreters": 2})
    bot, admin = bench.agent, bench.gateway.user("root", ["admin"])
    call(bot, "x = 1")
    call(bot, "x = 1", "second")
    third = {"tool": "execute_python", "args": {"code": "1", "interpreter": "third"}}
    assert "limit of 2 interpreters" in bot.post("/v1/actions", third).expect(429)["detail"]
    assert names(bot) == names(bench.approver) == ["main", "second"]

    bot.request("DELETE", "/v1/interpreters/second").expect(200)
    assert output(call(bot, "'x' in globals()", "second")) == "False\n"
    bench.approver.request("DELETE", "/v1/interpreters/main?agent=bot").expect(403)
    env = {"ASSENT_URL": bench.gateway.url, "ASSENT_USER_TOKEN": admin.token,
           "ASSENT_TOKEN": bot.token}
    assert assent("python", "-", "--interpreter", "main", stdin="x", env=env).stdout == "1\n"
    assert "second" in assent("interpreter", "list", env=env).stdout
    assent("interpreter", "end", "bot", "main", env=env)
    assert_state_is_gone(bot, "it was ended")


def test_a_rejected_first_call_takes_up_no_place(serve):
    bench = Workbench(serve, approval_required=True, limits={"interpreters": 1})
    bench.approver.act("reject", call(bench.agent, "1")).expect(200)
    assert output(bench.accept(call(bench.agent, "2", "other"))) == "2\n"


@pytest.mark.parametrize("args", [
    {"interpreter": ""}, {"interpreter": "a/b"}, {"interpreter": "a" * 65},
    {"interpreter": "a", "upload": {"variable": "v", "sha256": "x", "bytes": 1}}])
def test_bad_arguments_are_refused(serve, args):
    body = {"tool": "execute_python", "args": {"code": "1", **args}}
    Workbench(serve).agent.post("/v1/actions", body).expect(422)


@ONE_HOST
def test_an_upload_becomes_a_variable_and_is_logged_by_its_hash(host):
    bot = host.bot()
    text = ("żółw 🐢\r\n" * 900_000 + "needle").encode()
    done = upload(bot, text).expect(200)
    assert done["status"] == "succeeded", done
    assert done["args"]["upload"] == {"variable": "text", "bytes": len(text),
                                      "sha256": "sha256:" + hashlib.sha256(text).hexdigest()}
    assert output(call(bot, "len(text), text[-14:]")) == "(7200006, 'żółw 🐢\\r\\nneedle')\n"
    upload(bot, b"", "main/variables/nothing").expect(200)
    assert output(call(bot, "nothing, len(text)")) == "('', 7200006)\n"
    eventually(lambda: not any((bot.gateway.folder / "staged").iterdir()))
    assert not bot.gateway.tables_holding("żółw 🐢.{4}żółw")


def test_a_held_upload_survives_a_restart_and_a_rejected_one_leaves_nothing(serve):
    bench = Workbench(serve, approval_required=True)
    held = upload(bench.agent, b"kept").expect(202)
    bench.gateway.kill()
    bench.gateway.start()
    assert bench.accept(held)["status"] == "succeeded"
    assert output(bench.accept(call(bench.agent, "text"))) == "'kept'\n"
    waiting = [upload(bench.agent, b"more").expect(202) for _ in range(4)]
    assert "open uploads" in upload(bench.agent, b"more").expect(429)["detail"]
    for each in waiting:
        bench.approver.act("reject", each).expect(200)
    eventually(lambda: not any((bench.gateway.folder / "staged").iterdir()))


def test_bad_uploads_are_refused_and_leave_nothing(serve):
    bench = Workbench(serve, limits={"upload": "1MB"})
    for text, path, status in [(b"a\xff", "a/variables/b", 422), (b"a\xc5", "a/variables/b", 422),
                               (b"\0" * 600_000, "a/variables/b", 422),
                               (b"a", "a/variables/1b", 422), (b"a", "a.b/variables/c", 422),
                               (b"a" * (2 << 20), "a/variables/b", 413)]:
        upload(bench.agent, text, path).expect(status)
    for pieces, status in (300, 413), (2, 200):
        connection = http.client.HTTPConnection("127.0.0.1", bench.gateway.port, timeout=PATIENCE)
        connection.request("PUT", "/v1/interpreters/a/variables/b", iter([b"a" * 4096] * pieces),
                           {"Authorization": f"Bearer {bench.agent.token}"})
        assert connection.getresponse().status == status
        connection.close()
    eventually(lambda: not any((bench.gateway.folder / "staged").iterdir()))


@pytest.mark.slow
def test_the_example_answers_over_100_megabytes(serve):
    bench = Workbench(serve, limits={"timeout": "100s"})
    done = subprocess.run(
        ["/usr/bin/python3", ROOT / "examples/long-text/ask.py"], capture_output=True, text=True,
        timeout=PATIENCE,
        env=environment({"ASSENT_URL": bench.gateway.url, "ASSENT_TOKEN": bench.agent.token}))
    assert done.returncode == 0 and "deploy d-4471 by ci-bot" in done.stdout, done
    sent, received = (int(word.replace(",", "")) for word in done.stdout.split()[-6::3])
    assert sent > 100_000_000 and received < 10_000
    if "sanitize" not in BINARY.parts:
        status = pathlib.Path(f"/proc/{bench.gateway.process.pid}/status").read_text()
        assert int(status.split("VmHWM:")[1].split()[0]) < 80_000


def test_an_edit_does_not_let_later_calls_overtake(serve):
    rule = {"effect": "ask", "tool": "execute_python", "args": {"code": {"glob": "*held*"}}}
    bench = Workbench(serve, rules=[rule])
    held, queued = call(bench.agent, "x = 'held'"), call(bench.agent, "print('too soon')")
    bench.approver.act("edit", held, digest=held["digest"],
                       args={**held["args"], "code": "x = 'held again'"}).expect(200)
    assert_ends(bench.agent.wait(queued), "stale", "was edited")
