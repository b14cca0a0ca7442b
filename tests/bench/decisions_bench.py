"""Decisions a second, each synced and under a signed checkpoint, beside OPA with the same rules."""

import os
import statistics

import engines
from measuring import CONNECTIONS, Load, load, scratch_folder, verdict

RULE_COUNTS = (100, 1000)
ROUNDS, SECONDS = 3, 5


def measure(folder, rule_count):
    """The medians for Assent and for OPA, which take turns."""
    with engines.assent(folder / "assent", rule_count) as bot, \
            engines.opa(folder / "opa", rule_count) as peer:
        targets = (engines.assent_target(bot, rule_count), peer)
        for target in targets:
            load(target, 1)
        size_before, rounds = engines.log_size(bot), {target.pid: [] for target in targets}
        for target in targets * ROUNDS:
            os.sync()  # or the one would wait for the other's log to reach the disk
            rounds[target.pid].append(load(target, SECONDS))
        ours, theirs = rounds.values()
        assert engines.log_size(bot) - size_before >= sum(done.requests for done in ours)
    return [Load(*map(statistics.median, zip(*loads))) for loads in (ours, theirs)]


def main():
    print(f"Decisions, from {CONNECTIONS} connections, beside OPA {engines.opa_version()}")
    for rule_count in RULE_COUNTS:
        with scratch_folder() as folder:
            ours, theirs = measure(folder, rule_count)
        for name, done in (("Assent", ours), ("OPA", theirs)):
            print(f"{name:>8}  {rule_count:5,} rules: {done.per_second:6,.0f} a second, "
                  f"p99 {done.p99_ms:5.1f} ms, {done.cpu_us:3.0f} µs of CPU each")
        rate, p99 = ours.per_second / theirs.per_second, ours.p99_ms / theirs.p99_ms
        verdict(rate >= 2, f"{rate:.2f} times OPA's rate; the target is at least 2")
        verdict(p99 < 0.5, f"{p99:.2f} of OPA's p99; the target is under 0.5")


if __name__ == "__main__":
    main()
