"""What the benchmarks share: load from wrk, a process's CPU time and memory, and verdicts."""

import contextlib
import json
import os
import pathlib
import signal
import subprocess
import tempfile
import time
from typing import NamedTuple

from hosts import output

CONNECTIONS = 64
MB = 1e6

WRK_SCRIPT = """
local requests, place = {}, 0
function init()
    for body in io.lines(os.getenv("BODIES")) do
        table.insert(requests, wrk.format("POST", nil, nil, body))
    end
end
function request()
    place = place % #requests + 1
    return requests[place]
end
function done(summary, latency)
    local errors = summary.errors
    print(summary.requests, summary.duration, latency:percentile(99),
          errors.connect + errors.read + errors.write + errors.status)
end
"""


class Target(NamedTuple):
    """A server, and the requests that wrk sends to it in turn."""
    pid: int
    url: str
    bodies: list
    token: str = ""


class Load(NamedTuple):
    requests: int
    per_second: float
    p99_ms: float
    cpu_us: float  # the server's, for each request


def load(target, seconds, until=None, connections=CONNECTIONS):
    """Runs wrk for so long, or until `until()` returns. Every answer must be a success."""
    with tempfile.TemporaryDirectory() as folder:
        script, bodies = pathlib.Path(folder, "load.lua"), pathlib.Path(folder, "bodies")
        script.write_text(WRK_SCRIPT)
        bodies.write_text("\n".join(map(json.dumps, target.bodies)))
        headers = ["-H", f"Authorization: Bearer {target.token}"] if target.token else []
        before = cpu_seconds(target.pid)
        with subprocess.Popen(
                ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-s", script,
                 "-H", "Content-Type: application/json", *headers, target.url],
                env={**os.environ, "BODIES": str(bodies)}, stdout=subprocess.PIPE,
                text=True) as wrk:
            if until is not None:
                try:
                    until()
                finally:
                    wrk.send_signal(signal.SIGINT)
            report = wrk.stdout.read()
    requests, micros, p99_us, errors = map(float, report.splitlines()[-1].split())
    assert requests > 0 and errors == 0, report
    return Load(int(requests), requests / micros * 1e6, p99_us / 1000,
                (cpu_seconds(target.pid) - before) / requests * 1e6)


def cpu_seconds(pid):
    """Of all its threads, to the nanosecond."""
    process_clock = (~pid << 3) | 2  # what clock_getcpuclockid() gives
    return time.clock_gettime(process_clock)


def memory_mb(pid, field="Rss"):
    lines = pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) * 1024 / MB


def watch_proxy(host, bot, tool, args):
    """A run's output, and the most memory that a proxy had meanwhile, in MB."""
    action = bot.post("/v1/actions?wait=0", {"tool": tool, "args": args}).json
    peak = 0
    while (action := bot.fetch(action))["status"] in ("approved", "running"):
        time.sleep(0.2)
        for pid in host.named("assent-proxy"):
            try:
                status = pathlib.Path(f"/proc/{pid}/status").read_text()
                peak = max(peak, int(status.split("RssAnon:")[1].split()[0]) / 1024)
            except (OSError, IndexError):
                pass
    return output(action), peak


def children(pid):
    return [int(child) for path in pathlib.Path(f"/proc/{pid}/task").glob("*/children")
            for child in path.read_text().split()]


@contextlib.contextmanager
def scratch_folder():
    """Refuses a folder in memory, where a sync would cost nothing."""
    with tempfile.TemporaryDirectory(prefix="assent-bench-") as folder:
        kind = subprocess.check_output(["stat", "-f", "-c%T", folder], text=True).strip()
        assert kind not in ("tmpfs", "ramfs"), "set TMPDIR to a folder on a disk"
        yield pathlib.Path(folder)


def verdict(is_met, text):
    print(f"{'met' if is_met else 'MISSED':>8}  {text}", flush=True)
