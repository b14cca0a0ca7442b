"""A gateway with 1,000,000 actions beside one with 100,000, and verifying the longer log."""

import contextlib
import json
import os
import random
import statistics
import subprocess
import time

import engines
from harness import BINARY
from measuring import MB, load, memory_mb, scratch_folder, verdict

SIZES, RULES, PENDING = (100_000, 1_000_000), 100, 1000
ROUNDS = 21


def fill(bot, size):
    """Real submissions. Some wait for people, and those are spread through the log."""
    bot.approver, bot.samples = bot.gateway.user(), []
    target = engines.assent_target(bot, RULES)
    for part in range(1, 11):
        load(target, 3600, until=lambda: await_size(bot, size * part // 10))
        bot.samples += [bot.submit("tool0", {"amount": 51 + number})
                        for number in range(PENDING // 10)]
        bot.approver.approve(bot.samples[-1]).expect(200)


def await_size(bot, size):
    while engines.log_size(bot) < size:
        time.sleep(0.05)


def timed(work):
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def restart_ms(bot):
    """From the start of the process to its first decision."""
    gateway = bot.gateway
    gateway.stop()

    def first_decision():
        gateway.process = subprocess.Popen(
            [BINARY, "serve", "--dir", gateway.folder, "--listen", f"127.0.0.1:{gateway.port}"],
            stderr=subprocess.DEVNULL)
        while True:
            with contextlib.suppress(ConnectionError):
                return bot.submit(**engines.calls(1)[0])
            time.sleep(0.001)
    return timed(first_decision)


def read_ms(path):
    def measure(bot):
        filled = path.format(id=random.choice(bot.samples)["id"])
        return timed(lambda: bot.approver.get(filled).expect(200))
    return measure


def decision_us(bot):
    os.sync()
    done = load(engines.assent_target(bot, RULES), 1)
    bot.busy_mb = memory_mb(bot.gateway.process.pid)
    return 1e6 / done.per_second


ROWS = [
    ("start-up", "ms", 7, restart_ms),
    ("inbox", "ms", ROUNDS, read_ms("/v1/inbox")),
    ("search by tool", "ms", ROUNDS, read_ms("/v1/actions?view=summary&tool=tool7")),
    ("search by status", "ms", ROUNDS, read_ms("/v1/actions?view=summary&status=denied&agent=bot")),
    ("search for an unused tool", "ms", ROUNDS, read_ms("/v1/actions?tool=nothing")),
    ("search for an unused status", "ms", ROUNDS, read_ms("/v1/actions?status=unknown")),
    ("search for a pair that never met", "ms", 7,
     read_ms("/v1/actions?tool=tool9&status=authorized")),
    ("search by approver", "ms", ROUNDS, read_ms("/v1/actions?view=summary&approved_by=bo")),
    ("one request of a search for text", "ms", 7, read_ms("/v1/actions?q=nowhere")),
    ("receipt", "ms", ROUNDS, read_ms("/v1/actions/{id}/receipt")),
    ("decision", "µs", 5, decision_us),
]


def compare(bots):
    for name, unit, rounds, measure in ROWS:
        small, large = map(statistics.median, zip(*(map(measure, bots) for _ in range(rounds))))
        verdict(large <= 1.5 * small, f"{name}: {small:.1f} and {large:.1f} {unit}, "
                f"{large / small:.2f} times; the target is at most 1.5")
    small, large = (bot.busy_mb for bot in bots)
    verdict(large <= 1.1 * small, f"memory after load: {small:.1f} and {large:.1f} MB")


def verify(gateway):
    export, key = gateway.export(), gateway.key()
    os.sync()
    start = time.perf_counter()
    with subprocess.Popen([BINARY, "audit", "verify", export, "--key", key, "--json"],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as verifier:
        peak_mb = 0
        while verifier.poll() is None:
            with contextlib.suppress(OSError, StopIteration):
                peak_mb = max(peak_mb, memory_mb(verifier.pid))
            time.sleep(0.05)
        seconds, report = time.perf_counter() - start, json.load(verifier.stdout)
        assert report["ok"] and report["agreed"] >= SIZES[-1] - 100, report
        assert b"(100%)" in verifier.stderr.read()
    rate = report["records"] / seconds
    verdict(rate >= 50_000, f"verifying {report['records']:,} records: {rate:,.0f} a second; "
            "the target is 50,000")
    verdict(peak_mb < 256, f"in {peak_mb:.0f} MB; the target is under 256")


def main():
    print(f"Growth, from {SIZES[0]:,} to {SIZES[1]:,} actions")
    with scratch_folder() as folder, contextlib.ExitStack() as stack:
        bots = [stack.enter_context(engines.assent(folder / str(size), RULES)) for size in SIZES]
        for bot, size in zip(bots, SIZES):
            fill(bot, size)
        compare(bots)
        count, gateway = engines.log_size(bots[1]), bots[1].gateway
        gateway.stop()
        size = (gateway.folder / "assent.db").stat().st_size
        print(f"{'':8}  {size / MB:,.0f} MB on disk, {size / count:,.0f} bytes an action")
        verify(gateway)


if __name__ == "__main__":
    main()
