"""`print(1)` from HTTP request to result, beside bubblewrap with bare Python and no log."""

import concurrent.futures
import statistics
import subprocess
import time

from hosts import KINDS, Host, output

BUBBLEWRAP = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/usr", "/usr",
              "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64", "--proc", "/proc",
              "--dev", "/dev", "--tmpfs", "/tmp", "/usr/bin/python3", "-c", "print(1)"]
RELAXED_RUNS, PAUSE_SECONDS = 30, 0.1
SUSTAINED_RUNS, CLIENTS = 300, 4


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
        for name, work in rows.items():
            relaxed = statistics.median(milliseconds(work) for _ in range(RELAXED_RUNS))
            print(f"{name:16} {relaxed:5.1f} ms at a relaxed pace, "
                  f"{per_second(work):4.0f} a second from {CLIENTS} clients")


if __name__ == "__main__":
    main()
