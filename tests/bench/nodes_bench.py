"""Decisions a second on PostgreSQL, from one node and from two. The server syncs each commit."""

import concurrent.futures
import statistics

import engines
import postgres
from cluster import Cluster, at
from measuring import CONNECTIONS, load, scratch_folder

RULES, ROUNDS, SECONDS = 100, 3, 5


def measure(bots):
    targets = [engines.assent_target(bot, RULES) for bot in bots]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        loads = list(pool.map(
            lambda target: load(target, SECONDS, connections=CONNECTIONS // len(bots)), targets))
    return sum(done.per_second for done in loads), max(done.p99_ms for done in loads)


def main():
    print(f"Decisions on PostgreSQL, from {CONNECTIONS} connections in all")
    with scratch_folder() as folder, postgres.Server(durable=True) as server, Cluster(
            folder, postgres.fresh_database(server.url), engines.assent_policy(RULES)) as nodes:
        bots = [nodes.first.agent()]
        for name in "one node", "two nodes":
            rate, p99_ms = map(statistics.median, zip(*(measure(bots) for _ in range(ROUNDS))))
            print(f"{'':8}  {name}: {rate:,.0f} a second, p99 {p99_ms:.1f} ms", flush=True)
            bots.append(at(nodes.add(), bots[0]))


if __name__ == "__main__":
    main()
