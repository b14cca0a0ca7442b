"""Crashes, faults and long use. `make soak` runs these at full size; ASSENT_SOAK is the seed."""

import contextlib
import itertools
import os
import pathlib
import random
import signal
import time

import pytest

import postgres
from faults import ALLOCATION, FULL_DISK, SYNC, switch  # noqa: F401
from harness import IS_SANITIZED, Reply, eventually
from hosts import KINDS, Host
from traffic import SCALE, SEED, Traffic

SPARES_LIMIT = 8


@pytest.fixture
def host():
    with Host(KINDS[0]) as made:
        yield made


@pytest.mark.endurance
def test_kills_lose_nothing_repeat_nothing_and_leave_no_sandbox(host):
    gateway, chance = host.serve(Traffic.policy()), random.Random(SEED)
    traffic = Traffic([gateway], writers=SCALE(6, 20))
    with traffic:
        for _ in range(SCALE(16, 1000)):
            traffic.await_more(chance.randrange(1, 30))
            time.sleep(chance.random() / 100)
            executors = host.named("assent-executor")
            if executors and chance.random() < 0.3:
                theirs = set(host.processes()) - {gateway.process.pid}
                os.kill(executors[0], signal.SIGKILL)
                eventually(lambda: not theirs & set(host.processes()))
            else:
                gateway.kill()
                eventually(lambda: not host.processes())
                gateway.start()
    traffic.check()
    gateway.stop()
    assert not host.processes() and not host.subgroups()


def heap_kb(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0])


@pytest.mark.endurance
def test_long_use_leaks_nothing(host):
    gateway = host.serve(Traffic.policy())
    traffic, count = Traffic([gateway], sandboxed=0.04, writers=1), SCALE(1500, 100_000)

    def held_after(actions):
        with traffic:
            for _ in range(0, actions, 100):
                traffic.await_more(100)
        traffic.settle()
        assert traffic.direct[0].request("DELETE", "/v1/interpreters/main").status in (200, 404)
        eventually(lambda: len(host.processes()) == 2 + 3 * len(host.pythons())
                   <= 2 + 3 * SPARES_LIMIT)
        spares = len(host.pythons())
        eventually(lambda: len({folder.name for folder in host.subgroups()
                                if folder.name.startswith("run-")}) == spares * host.has_cgroup)
        pids = gateway.process.pid, *host.named("assent-executor")
        return [{"descriptors": len(os.listdir(f"/proc/{pid}/fd")), "heap_kb": heap_kb(pid),
                 "threads": len(os.listdir(f"/proc/{pid}/task")),
                 "mounts": pathlib.Path(f"/proc/{pid}/mountinfo").read_text().count("\n")}
                for pid in pids]

    for warm, last in zip(held_after(count // 5), held_after(count)):
        print(warm, last)
        assert (last["threads"], last["mounts"]) == (warm["threads"], warm["mounts"])
        # Spares, and the connections kept for reading, come and stay.
        assert last["descriptors"] <= warm["descriptors"] + SPARES_LIMIT + 16
        # So do those connections' caches. A sanitizer keeps what is freed, and finds leaks itself.
        assert IS_SANITIZED or last["heap_kb"] <= warm["heap_kb"] + 6000
    traffic.check()
    assert not list((gateway.folder / "staged").iterdir())


@pytest.mark.endurance
@pytest.mark.parametrize("persists", [False, True], ids=["once", "from_then_on"])
@pytest.mark.parametrize("fault", [
    pytest.param(ALLOCATION, id="allocation"),
    pytest.param(SYNC, id="sync", marks=pytest.mark.sqlite),
    pytest.param(FULL_DISK, id="full_disk", marks=pytest.mark.sqlite)])
def test_a_fault_at_each_point_in_turn_gives_503_then_recovery(serve, switch, fault, persists):
    gateway = serve(Traffic.policy(), "concurrent_runs: 64")
    traffic, chance = Traffic([gateway], writers=SCALE(6, 40)), random.Random(SEED)
    switch.attach(gateway)

    stride = SCALE({ALLOCATION: 600, SYNC: 2, FULL_DISK: 60}[fault], 1)
    for kind in traffic.kinds:
        for point in itertools.count(chance.randrange(stride), stride):
            with switch.failing(fault, point, persists):
                traffic.act(chance, kind)
            assert gateway.process.poll() is None, (kind.__name__, point, gateway.log[-3000:])
            traffic.note(traffic.caller.submit("ping", {}))
            if not switch.fired:
                break
            if point % 50 == 0:
                traffic.settle()  # or what is left over would take the faults, and never end
        print(kind.__name__, point, "points")
    assert traffic.answers[503] + traffic.answers["lost"] > 0
    for kind in traffic.kinds:
        traffic.act(chance, kind)
    traffic.check()


def ping(connection, agent):
    connection.request("POST", "/v1/actions", b'{"tool": "ping", "args": {}}',
                       {"Authorization": f"Bearer {agent.token}"})
    return Reply(connection.getresponse())


def ping_as_memory_runs_out(gateway, switch, prepare):
    """At each point in turn, on a connection that is open by then."""
    bot, statuses = gateway.agent("bot", "caller"), []
    switch.attach(gateway)
    for point in itertools.count():
        with contextlib.closing(gateway.connect()) as connection:
            eventually(lambda: ping(connection, bot).status == 200)
            prepare()
            with switch.failing(ALLOCATION, point):
                reply = ping(connection, bot)
        statuses.append(reply.status)
        assert reply.status in (200, 503)
        if reply.status == 503:
            assert reply.json["status"] == 503 and reply.headers["Retry-After"] == "1"
        elif not switch.fired:
            assert 503 in statuses
            print(point, "points")
            return


def test_an_open_connection_gets_503_while_no_allocation_succeeds(serve, switch):
    ping_as_memory_runs_out(serve(Traffic.policy()), switch, lambda: None)


@pytest.mark.endurance
@pytest.mark.postgresql
def test_memory_can_run_out_while_a_node_reconnects(serve, switch):
    gateway = serve(Traffic.policy(), database=postgres.fresh_database())
    ping_as_memory_runs_out(gateway, switch, lambda: gateway.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid()"))
