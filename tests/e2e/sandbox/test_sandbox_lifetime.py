"""No sandbox outlives the gateway, the executor or its job, and none leaves anything behind."""

import concurrent.futures
import contextlib
import os
import pathlib
import signal
import subprocess

import pytest

from harness import BUILD, eventually
from hosts import KINDS, ROOT_AND_USER, Host, host, output  # noqa: F401

STUBBORN = "echo once >> runs; trap '' TERM HUP; setsid sleep 600 & sleep 600"
SPARES_LIMIT = 8


def start_stubborn(host, bot):
    output(bot.python("pass"))  # so that a spare waits too
    action = bot.post("/v1/actions?wait=0", {"tool": "shell", "args": {"command": STUBBORN}})
    eventually(lambda: len(host.named("sleep")) == 2 and host.pythons())
    return action.expect(202)


def stubborn_bot(host):
    return host.bot(file_write=True, limits={"timeout": "10m"})


def runs_in(host):
    return [folder for folder in host.subgroups() if folder.name.startswith("run-")]


def test_cancelling_ends_every_process(host):
    bot = stubborn_bot(host)
    action = start_stubborn(host, bot)
    bot.act("cancel", action).expect(200, 202)
    assert bot.wait(action)["status"] == "cancelled"
    assert not host.named("sleep")


def test_no_sandbox_survives_the_gateway(host):
    bot = stubborn_bot(host)
    start_stubborn(host, bot)
    assert bool(runs_in(host)) == host.has_cgroup
    bot.gateway.kill()
    eventually(lambda: not host.processes() and not host.subgroups())


def test_no_sandbox_survives_the_executor_and_no_job_is_sent_twice(host):
    bot = stubborn_bot(host)
    action = start_stubborn(host, bot)
    [executor] = host.named("assent-executor")
    doomed, old_cgroups = set(host.processes()) - {bot.gateway.process.pid}, set(host.subgroups())
    os.kill(executor, signal.SIGKILL)
    assert bot.wait(action)["status"] == "unknown"
    eventually(lambda: not doomed & set(host.processes()))

    assert output(bot.python("print(open('runs').read(), end='')")) == "once\n"
    assert not old_cgroups & set(host.subgroups())


def test_no_sandbox_survives_its_supervisor(host):
    bot = stubborn_bot(host)
    action = start_stubborn(host, bot)
    for supervisor in host.named("assent-job"):
        os.kill(supervisor, signal.SIGKILL)
    assert bot.wait(action)["status"] == "unknown"
    eventually(lambda: len(host.processes()) == 2 and not runs_in(host))
    assert output(bot.python("print('next')")) == "next\n"


def descendants(pid):
    """Their ids, by name."""
    found = {}
    with contextlib.suppress(OSError):
        for child in pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            found[pathlib.Path(f"/proc/{child}/comm").read_text().strip()] = int(child)
            found.update(descendants(child))
    return found


@pytest.mark.parametrize("timeout_ms, cancel", [(5000, ""), (3600000, "c")])
def test_a_hung_supervisor_is_killed_with_its_sandbox(tmp_path, timeout_ms, cancel):
    command = [BUILD / "tests/unit/sandbox/executor/impatient_tool", tmp_path, str(timeout_ms),
               "sleep 600"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as tool:
        try:
            eventually(lambda: "sleep" in descendants(tool.pid))
            os.kill(descendants(tool.pid)["assent-job"], signal.SIGSTOP)
            print(cancel, end="", file=tool.stdin, flush=True)
            eventually(lambda: list(descendants(tool.pid)) == ["assent-executor"])
        except BaseException:
            tool.kill()
            raise
        printed, _ = tool.communicate()
    assert printed.startswith("lost: ") and "hung, and was killed" in printed
    assert tool.returncode == 0


def test_the_next_gateway_removes_the_cgroups_of_a_killed_one(host):
    bot = stubborn_bot(host)
    start_stubborn(host, bot)
    [executor] = host.named("assent-executor")
    bot.gateway.process.send_signal(signal.SIGSTOP)
    os.kill(executor, signal.SIGKILL)
    bot.gateway.kill()
    eventually(lambda: not host.processes())
    left = set(host.subgroups())
    assert bool(left) == host.has_cgroup

    other = host.bot()
    assert not left & set(host.subgroups())
    other.gateway.stop()
    assert not host.subgroups() and not host.processes()


@ROOT_AND_USER
def test_a_dead_spare_costs_no_job(host):
    bot = host.bot()
    for name in ("python3", "assent-sandbox", "assent-executor"):
        output(bot.python("pass"))
        eventually(lambda: host.pythons() and len(host.named("assent-job")) == 1)
        os.kill(host.named(name)[0], signal.SIGKILL)
        eventually(lambda: not host.named("assent-job"))
    assert output(bot.python("print('ran')")) == "ran\n"


@pytest.mark.endurance
@pytest.mark.sqlite
def test_two_thousand_scripts_leave_nothing_behind():
    with Host(KINDS[0]) as first:
        run_many(first, 2000)


@ROOT_AND_USER
def test_many_scripts_at_once_leave_nothing_behind(host):
    run_many(host, 48)


def run_many(host, count):
    bot = host.bot(limits={"timeout": "100s"})
    output(bot.shell("true"))
    gateway, [executor] = bot.gateway.process.pid, host.named("assent-executor")

    def held():
        return [(len(os.listdir(f"/proc/{pid}/fd")),
                 pathlib.Path(f"/proc/{pid}/mountinfo").read_text().count("\n"))
                for pid in (gateway, executor)]

    before = held()
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        printed = list(pool.map(lambda n: output(bot.python(f"print({n})")), range(count)))
    assert printed == [f"{n}\n" for n in range(count)]

    def only_spares_are_left():
        spares = len(host.pythons())
        (gateway_fds, gateway_mounts), of_executor = held()
        return (0 < spares <= SPARES_LIMIT and len(host.processes()) == 2 + 3 * spares
                and len({folder.name for folder in runs_in(host)}) == spares * host.has_cgroup
                and gateway_fds <= before[0][0] + spares + 32  # a database's own come and stay
                and (gateway_mounts, of_executor) == (before[0][1], before[1]))

    eventually(only_spares_are_left)
    bot.gateway.stop()
    assert not host.processes() and not host.subgroups()
