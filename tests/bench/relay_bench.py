"""How a connection that is only relayed compares with one over loopback."""

import json
import statistics
import sys

from hosts import KINDS, Host
from internet import Internet, pump
from measuring import verdict, watch_proxy

SIZE_MB, ROUNDS, TRIPS, CONNECTIONS = 2048, 5, 2000, 1000
SOURCE, SINK, ECHO = 1, 2, 7
CLIENT = f"""
import json, socket, time
def dial(port):
    return socket.create_connection(("bulk.test", port))
def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
block = bytearray(1 << 20)
def download():
    with dial({SOURCE}) as line:
        assert sum(iter(lambda: line.recv_into(block), 0)) == {SIZE_MB} << 20
def upload():
    with dial({SINK}) as line:
        for _ in range({SIZE_MB}):
            line.sendall(block)
        line.shutdown(socket.SHUT_WR)
        assert int(line.recv(20)) == {SIZE_MB} << 20
def trips(line, count):
    for _ in range(count):
        line.send(b"\\0")
        assert line.recv(1)
    return line
"""
RATES = CLIENT + f"""
print(json.dumps([seconds(download), seconds(upload),
                  seconds(lambda: trips(dial({ECHO}), {TRIPS}))]))
"""
CROWD = CLIENT + f"""
lines = [trips(dial({ECHO}), 8) for _ in range({CONNECTIONS})]
time.sleep(1)
"""


def send(client):
    block = bytes(1 << 20)
    for _ in range(SIZE_MB):
        client.sendall(block)


def count(client):
    block = bytearray(1 << 20)
    client.sendall(b"%d" % sum(iter(lambda: client.recv_into(block), 0)))


def main():
    print("Relayed connections")
    with Host(KINDS[0]) as host:
        internet = Internet(host)
        servers = {SOURCE: send, SINK: count, ECHO: lambda client: pump(client, client)}
        for port, handle in servers.items():
            internet.server("bulk.test", port, handle)
        bot = internet.bot(network=[f"bulk.test:{port}" for port in servers],
                           limits={"timeout": "2m"})
        direct, relayed, peak = [], [], 0
        for _ in range(ROUNDS):
            direct.append(json.loads(internet.unconfined(sys.executable, "-c", RATES).stdout))
            text, memory = watch_proxy(host, bot, "execute_python", {"code": RATES})
            relayed.append(json.loads(text))
            peak = max(peak, memory)
        direct, relayed = ([*map(statistics.median, zip(*rows))] for rows in (direct, relayed))
        for way, bare, taken in zip(("A download", "An upload"), direct, relayed):
            verdict(bare / taken >= 0.5,
                    f"{way}: {SIZE_MB * 2**20 / 1e6 / taken:.0f} MB/s, {bare / taken:.2f} of "
                    f"loopback's rate, in {peak:.1f} MB; the target is at least 0.5")
        print(f"  A round trip: {1e6 * relayed[2] / TRIPS:.0f} µs, and "
              f"{1e6 * direct[2] / TRIPS:.0f} over loopback")
        _, memory = watch_proxy(host, bot, "execute_python", {"code": CROWD})
        print(f"  {CONNECTIONS} open connections: {memory:.0f} MB")


if __name__ == "__main__":
    main()
