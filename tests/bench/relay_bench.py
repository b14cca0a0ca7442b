"""How a connection that is only relayed compares with one over loopback.

The relay's own legs use reno, whatever the host's congestion control is. So loopback is measured
with both, and the faster counts. A server with BBR paces what it sends, relayed or not, so the
relay is also shown with a server that uses reno.
"""

import json
import statistics
import subprocess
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


SERVERS = {SOURCE: send, SINK: count, ECHO: lambda client: pump(client, client)}


def start_servers(host, congestion_control=None):
    internet = Internet(host)
    if congestion_control:
        setting = "/proc/sys/net/ipv4/tcp_congestion_control"  # each namespace has its own
        subprocess.run([*internet.enter_as_root, "tee", setting], input=congestion_control,
                       text=True, stdout=subprocess.DEVNULL, check=True)
    for port, handle in SERVERS.items():
        internet.server("bulk.test", port, handle)
    return internet


def rate(seconds):
    return f"{SIZE_MB * 2**20 / 1e6 / seconds:.0f} MB/s"


def main():
    print("Relayed connections")
    with Host(KINDS[0]) as host:
        internets = [start_servers(host), start_servers(host, "reno")]
        bots = [each.bot(network=[f"bulk.test:{port}" for port in SERVERS],
                         limits={"timeout": "2m"}) for each in internets]
        rounds, peak = [], 0
        for _ in range(ROUNDS):
            texts, memories = zip(*(watch_proxy(host, bot, "execute_python", {"code": RATES})
                                    for bot in bots))
            peak = max(peak, *memories)
            controls = [each.unconfined(sys.executable, "-c", RATES).stdout for each in internets]
            rounds.append([*map(json.loads, [*texts, *controls])])
        relayed, unpaced, *controls = ([*map(statistics.median, zip(*rows))]
                                       for rows in zip(*rounds))
        for way, taken, usual, reno in zip(("A download", "An upload"), relayed, *controls):
            share = min(usual, reno) / taken
            verdict(share >= 0.5,
                    f"{way}: {rate(taken)}, {share:.2f} of loopback's rate, in {peak:.1f} MB; the "
                    f"target is at least 0.5. Loopback: {rate(usual)}, and {rate(reno)} with reno")
        print(f"  With a server that uses reno: {rate(unpaced[0])} down, {rate(unpaced[1])} up")
        print(f"  A round trip: {1e6 * relayed[2] / TRIPS:.0f} µs, and "
              f"{1e6 * min(control[2] for control in controls) / TRIPS:.0f} over loopback")
        _, memory = watch_proxy(host, bots[0], "execute_python", {"code": CROWD})
        print(f"  {CONNECTIONS} open connections: {memory:.0f} MB")


if __name__ == "__main__":
    main()
