"""`print(1)` from HTTP request to result, beside bubblewrap with bare Python and no log."""

import concurrent.futures
import statistics
import subprocess
import time

from hosts import KINDS, Host, output
from measuring import verdict

BUBBLEWRAP = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/usr", "/usr",
              "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64", "--proc", "/proc",
              "--dev", "/dev", "--tmpfs", "/tmp", "/usr/bin/python3", "-c", "print(1)"]
RELAXED_RUNS, PAUSE_SECONDS = 10, 0.1
SUSTAINED_RUNS, CLIENTS, ROUNDS = 100, 4, 3


def milliseconds(work):
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    assert work() == "1\n"
    return 1000 * (time.perf_counter() - start)


def per_second(work):
    start = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
        assert set(pool.map(lambda _: work(), range(SUSTAINED_RUNS))) == {"1\n"}
    return SUSTAINED_RUNS / (time.perf_counter() - start)


def main():
    with Host(KINDS[0]) as host:
        bot = host.bot()
        rows = {
            "execute_python": lambda: output(bot.python("print(1)")),
            "shell": lambda: output(bot.shell("echo 1")),
            "bubblewrap": lambda: subprocess.check_output(BUBBLEWRAP, text=True, env={}),
        }
        rounds = [[(statistics.median(milliseconds(work) for _ in range(RELAXED_RUNS)),
                    per_second(work)) for work in rows.values()] for _ in range(ROUNDS)]
    figures = [list(map(statistics.median, zip(*row))) for row in zip(*rounds)]
    print("Sandboxes")
    for name, (relaxed, rate) in zip(rows, figures):
        print(f"{'':8}  {name}: {relaxed:.1f} ms at a relaxed pace, "
              f"{rate:.0f} a second from {CLIENTS} clients")
    time_ratio, rate_ratio = (ours / theirs for ours, theirs in zip(figures[0], figures[-1]))
    verdict(time_ratio <= 0.5, f"{time_ratio:.2f} of bubblewrap's time; the target is at most 0.5")
    verdict(rate_ratio >= 1, f"{rate_ratio:.2f} of its rate; the target is at least 1")


if __name__ == "__main__":
    main()
