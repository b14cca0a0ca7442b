"""Times the dashboard's reads with 10,000 pending actions among a million."""

import concurrent.futures
import pathlib
import sqlite3
import statistics
import tempfile
import time

from desk import POLICY, Desk, Stream
from harness import Gateway

PENDING = 10_000
HISTORY = 990_000
ROUNDS = 7


def add_history(gateway, model):
    """Copies an action's index row back through time; its records are not copied."""
    gateway.stop()
    with sqlite3.connect(gateway.folder / "assent.db") as database:
        database.execute("""
            WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT ?)
            INSERT INTO actions (id, agent, tool, status, record)
            SELECT printf('act_%012x%020x', ? + n * 100, n), agent, tool, status, record
            FROM numbers, actions WHERE id = ?""",
                         [HISTORY, int(time.time() - 2 * 86400) * 1000, model["id"]])
    database.close()
    gateway.start()


def report(label, work, rounds=ROUNDS):
    spans = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        spans.append(time.perf_counter() - start)
    print(f"{label:48} {statistics.median(spans) * 1000:8.1f} ms", flush=True)


def measure(desk):
    add_history(desk.gateway, desk.refund(1))
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        held = list(pool.map(lambda number: desk.refund(60 + number), range(PENDING)))
    assert desk.di.get("/v1/inbox").json["totals"]["pending"] == PENDING

    def fetch(path):
        assert desk.di.get(path).status == 200

    for path in ("inbox", "inbox?limit=0", "actions?view=summary", "actions?status=approved",
                 "actions?status=running", "actions?status=stale", "actions?agent=bot&tool=note",
                 "actions?agent=bot&status=running", "actions.csv?status=pending", "stats"):
        report(f"GET /v1/{path}", lambda: fetch(f"/v1/{path}"))
    report("GET /v1/actions/ID/repeats", lambda: fetch(f"/v1/actions/{held[-1]['id']}/repeats"))

    streams = [Stream(desk.di) for _ in range(50)]

    def broadcast():
        action = desk.refund(1)
        assert all(stream.news()["data"]["action"]["id"] == action["id"] for stream in streams)

    report("From submission to 50 streams", broadcast, 21)


def main():
    with tempfile.TemporaryDirectory() as folder:
        gateway = Gateway(pathlib.Path(folder) / "state",
                          POLICY.replace("pending: 1000", f"pending: {PENDING}")).start()
        try:
            measure(Desk(gateway))
        finally:
            gateway.stop()


if __name__ == "__main__":
    main()
