"""Several gateways on one PostgreSQL database, and a line to it that a test can cut."""

import contextlib
import copy
import select
import shutil
import socket
import threading

from harness import Client, Gateway


class Cluster(contextlib.ExitStack):
    """The first node has the state folder. The others share it, or each hold a copy."""

    def __init__(self, folder, url, policy, config=None, **options):
        super().__init__()
        self.first = Gateway(folder / "node0", policy, config, database=url, **options)
        self.nodes = []
        self.callback(self.first.verify)
        self.start(self.first)

    def start(self, node):
        self.nodes.append(node)
        self.callback(node.stop)
        return node.start()

    def add(self, shares_folder=False, url=None, lease=None):
        node = copy.copy(self.first)
        node.process, node.port = None, 0
        node.log_path = self.first.folder.with_name(f"node{len(self.nodes)}.log")
        if not shares_folder:
            node.folder = node.log_path.with_suffix("")
            node.folder.mkdir(0o700)
            for name in "assent.yaml", "policy.yaml", "signing.key":
                shutil.copy(self.first.folder / name, node.folder)
        if url is not None:
            path = node.folder / "assent.yaml"
            path.write_text(path.read_text().replace(self.first.database_url, url))
        if lease is not None:
            with open(node.folder / "assent.yaml", "a") as config:
                config.write(f"\ntimeouts: {{lease: {lease}}}\n")
        return self.start(node)


def at(node, client):
    return Client(node, client.name, client.token)


class Line:
    """Relays a database's connections. `lose` is "commit" or "answer", for the next that writes.

    It goes silent, without closing anything, once `silence_at` has passed through it.
    """

    def __init__(self, url):
        self.port = int(url.rpartition(":")[2].partition("/")[0])
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.port}/", f":{self.listener.getsockname()[1]}/")
        self.url += "?sslmode=disable"
        self.is_cut, self.lose, self.marker = False, None, b""
        self.is_silent, self.silence_at, self.stays_lost = False, None, False
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        self.is_cut = True
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.relay, args=self.listener.accept()[:1],
                                 daemon=True).start()

    def relay(self, client):
        with contextlib.suppress(OSError), client, \
                socket.create_connection(("127.0.0.1", self.port)) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            has_marker = commit_is_next = False
            while not self.is_cut:
                ends = [] if self.is_silent else [client, server]
                for end in select.select(ends, [], [], 0.02)[0]:
                    data = end.recv(1 << 20)
                    if not data:
                        return
                    # The commit is sent alone, once the writes before it have been answered.
                    if (end is client and commit_is_next if self.lose == "commit"
                            else end is server and has_marker and b"COMMIT\0" in data):
                        self.is_cut, self.lose = self.stays_lost, None
                        return
                    has_marker |= end is client and bool(self.lose) and self.marker in data
                    commit_is_next |= has_marker and end is server and b"UPDATE 1" in data
                    if self.silence_at and self.silence_at in data:
                        self.is_silent, self.silence_at = True, None
                    (server if end is client else client).sendall(data)
