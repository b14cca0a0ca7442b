"""What a network adds to the start of a run."""

import concurrent.futures
import statistics
import time

from hosts import KINDS, Host, output
from measuring import verdict

PROFILES = {
    "no network": {},
    "a network": {"network": ["example.org"]},
    "an inspected host": {"network": ["example.org"], "rules": [
        {"effect": "ask", "host": "example.org", "method": "POST"}]},
}
TOOLS = {"shell": lambda bot: bot.shell("echo 1"),
         "execute_python": lambda bot: bot.python("print(1)")}
RELAXED_RUNS, PAUSE_SECONDS = 10, 0.1
SUSTAINED_RUNS, CLIENTS, ROUNDS = 100, 4, 3


def relaxed_ms(work):
    def once():
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        assert output(work()) == "1\n"
        return 1000 * (time.perf_counter() - start)
    return statistics.median(once() for _ in range(RELAXED_RUNS))


def sustained_ms(work):
    start = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
        assert set(pool.map(lambda _: output(work()), range(SUSTAINED_RUNS))) == {"1\n"}
    return 1000 * (time.perf_counter() - start) / SUSTAINED_RUNS


def measure_start(host):
    bots = [host.bot(**profile) for profile in PROFILES.values()]
    for tool, call in TOOLS.items():
        for pace, measure in [("at a relaxed pace", relaxed_ms),
                              (f"from {CLIENTS} clients", sustained_ms)]:
            rounds = [[measure(lambda: call(bot)) for bot in bots] for _ in range(ROUNDS)]
            bare, *others = map(statistics.median, zip(*rounds))
            for name, taken in zip(list(PROFILES)[1:], others):
                verdict(taken <= 1.25 * bare,
                        f"{tool} {pace}, with {name}: {taken:.1f} ms a run, {taken / bare:.2f} "
                        f"times the {bare:.1f} ms without; the target is at most 1.25")


def main():
    print("The network")
    with Host(KINDS[0]) as host:
        measure_start(host)


if __name__ == "__main__":
    main()
