"""A small internet in a network namespace of the test's own, with gateways and servers in it.

    from internet import host, internet  # noqa: F401

    def test_something(internet):
        api = internet.site("api.test", {"/": "hello"})              # https://api.test
        bot = internet.bot(network=["api.test"])
        assert output(bot.shell("curl -s https://api.test")) == "hello"

Every address is local to that namespace, so nothing can leave it. Names come from a DNS server of
its own. The tests of one file share both fixtures, once for each kind of host (see hosts.py).
"""

import contextlib
import datetime
import functools
import http.client
import ipaddress
import itertools
import socket
import struct
import subprocess
import sys
import threading
import urllib.parse

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import hosts
import postgres
from harness import PATIENCE, Gateway, one_profile
from web import Site

NAME_SERVER = "10.53.53.53"
SETTINGS = {"hosts": "127.0.0.1 localhost\n::1 localhost\n",
            "resolv.conf": f"nameserver {NAME_SERVER}\n",
            "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n"}
SET_UP = """
    ip link set lo up
    ip route add local 0.0.0.0/0 dev lo
    if [ -e /proc/net/if_inet6 ]; then
        ip -6 route add local ::/0 dev lo
        echo 1 > /proc/sys/net/ipv6/ip_nonlocal_bind
    fi
    echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
    for name in *; do mount --bind $name /etc/$name; done
    [ ! -d /run/nscd ] || mount -t tmpfs none /run/nscd
    exec "$@"
"""
# Holds the namespaces, and hands out sockets that belong to them.
KEEPER = """
import socket
line = socket.socket(fileno=0)
while kind := line.recv(3):
    with socket.socket(*kind) as made:
        socket.send_fds(line, [b"."], [made.fileno()])
"""


def in_background(function, *arguments):
    def run():
        with contextlib.suppress(OSError):
            function(*arguments)
    threading.Thread(target=run, daemon=True).start()


def hang_up(connection):
    """Unlike close() alone, wakes a thread that waits on it."""
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


def pump(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def write_certificate(path, name, issuer=None):
    """An authority's, or with `issuer` a server's. The key goes beside it. Returns both."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name[:64])])
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(1)
    builder = x509.CertificateBuilder(
        issuer[0].subject if issuer else subject, subject, key.public_key(),
        x509.random_serial_number()).not_valid_before(now - day).not_valid_after(now + day)
    builder = builder.add_extension(x509.BasicConstraints(issuer is None, None), True)
    if issuer:
        known_as = x509.IPAddress(as_address(name)) if as_address(name) else x509.DNSName(name)
        builder = builder.add_extension(x509.SubjectAlternativeName([known_as]), False)
    certificate = builder.sign(issuer[1] if issuer else key, hashes.SHA256())
    path.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    path.with_suffix(".key").write_bytes(key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption()))
    return certificate, key


def as_address(name):
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(name.strip("[]"))


class GatewayWithin(Gateway):
    def __init__(self, internet, *arguments, **options):
        self.internet = internet
        super().__init__(*arguments, **options)

    def connect(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.sock = self.internet.connect("127.0.0.1", self.port)
        return connection


class Internet:
    """It ends with its host.

    `authority` is the PEM file of the CA that signs its sites. Gateways trust it. Code does not,
    unless a test gives it the file: bot() puts it in the workspace as ca.pem.
    `lookups` has each name that its DNS server was asked for.
    `enter` is a command that runs another inside.
    """

    def __init__(self, host):
        self.host, self.stack = host, host.stack
        self.names, self.lookups, self.seen = {}, [], []
        self.numbers, self.lock = itertools.count(1), threading.Lock()
        self.path = host.path / f"internet{next(host.numbers)}"
        self.start_keeper()
        self.binary = host.write_launcher(f"launch-{self.path.name}", self.enter)
        self.authority = self.path / "ca.pem"
        self.issuer = write_certificate(self.authority, f"Authority of {self.path.name}")
        self.taps = [self.keep(self.socket(socket.AF_INET, socket.SOCK_RAW, protocol))
                     for protocol in (socket.IPPROTO_UDP, socket.IPPROTO_ICMP)]
        name_server = self.keep(self.socket(kind=socket.SOCK_DGRAM))
        name_server.bind((NAME_SERVER, 53))
        in_background(self.answer_lookups, name_server)
        if postgres.IS_CHOSEN:
            port = urllib.parse.urlsplit(postgres.shared_url()).port
            self.forward("127.0.0.1", port, port)

    def start_keeper(self):
        (self.path / "etc").mkdir(parents=True)
        for name, text in SETTINGS.items():
            (self.path / "etc" / name).write_text(text)
        self.line, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            keeper = subprocess.Popen(
                ["unshare", "--net", "--mount",
                 *([] if hosts.IS_ROOT else ["--map-root-user"]), "sh", "-ec", SET_UP, "sh",
                 sys.executable, "-IS", "-c", KEEPER],
                stdin=theirs, cwd=self.path / "etc", env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
        self.stack.callback(keeper.wait, PATIENCE)
        self.keep(self.line)
        self.enter = self.enter_as_root = ["nsenter", f"--target={keeper.pid}", "--net", "--mount",
                                           "--wd=."]
        if not hosts.IS_ROOT:
            self.enter_as_root += ["--user", "--preserve-credentials"]
            self.enter = [*self.enter_as_root, "unshare", f"--map-user={self.host.uid}",
                          f"--map-group={self.host.gid}"]

    def mount(self, source, target):
        """Replaces a file or a folder of the system, for all that start inside from now on."""
        subprocess.run([*self.enter_as_root, "mount", "--bind", source, target], check=True)

    def keep(self, connection):
        self.stack.callback(hang_up, connection)
        return connection

    def socket(self, family=socket.AF_INET, kind=socket.SOCK_STREAM, protocol=0):
        with self.lock:
            self.line.send(bytes([family, kind, protocol]))
            made = socket.socket(fileno=socket.recv_fds(self.line, 1, 1)[1][0])
        made.set_inheritable(False)
        return made

    def address(self, name, private=False):
        """A name is given an address when it is first used. To choose one, set it in `names`."""
        if as_address(name):
            return str(as_address(name))
        if name not in self.names:
            number = next(self.numbers)
            self.names[name] = f"{10 if private else 11}.7.{number // 250}.{number % 250 + 1}"
        return self.names[name]

    def socket_for(self, address):
        return self.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)

    def connect(self, name, port):
        connection = self.socket_for(self.address(name))
        connection.settimeout(PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.connect((self.address(name), port))
        return connection

    def listen(self, name, port, private=False):
        address = self.address(name, private)
        listener = self.keep(self.socket_for(address))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind((address, port))
        listener.listen(1024)
        return listener

    def certificate(self, name):
        """The path of a PEM file, with its .key beside it."""
        path = self.path / f"server{next(self.numbers)}.pem"
        write_certificate(path, name, self.issuer)
        return path

    def site(self, name, routes=None, port=None, tls=True, private=False, certificate=None):
        """A web.Site, on port 443 or 80 unless told. `name` may be an address."""
        listener = self.listen(name, (443 if tls else 80) if port is None else port, private)
        site = Site(routes or {}, certificate or tls and self.certificate(name), listener, name)
        self.stack.callback(site.close)
        return site

    def server(self, name, port, handle, private=False):
        """Calls `handle` with each connection, on a thread of its own. Returns the port."""
        def serve(connection):
            with connection:
                handle(connection)

        def accept():
            while True:
                in_background(serve, listener.accept()[0])
        listener = self.listen(name, port, private)
        in_background(accept)
        return listener.getsockname()[1]

    def forward(self, name, port, outer_port, private=False):
        """Shows a server that the test started outside, on loopback."""
        def handle(inner):
            with socket.create_connection(("127.0.0.1", outer_port)) as outer:
                outer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                in_background(pump, inner, outer)
                pump(outer, inner)
        return self.server(name, port, handle, private)

    def answer_lookups(self, server):
        while (received := server.recvfrom(512))[0]:
            query, labels, end = received[0], [], 12
            while size := query[end]:
                labels.append(query[end + 1:end + 1 + size].decode("latin-1").lower())
                end += 1 + size
            self.lookups.append(name := ".".join(labels))
            kind, answer = query[end + 1:end + 3], b""
            address = as_address(self.names.get(name, ""))
            if address and kind == {4: b"\0\x01", 6: b"\0\x1c"}[address.version]:
                answer = (b"\xc0\x0c" + kind + struct.pack("!HIH", 1, 0, len(address.packed))
                          + address.packed)
            head = struct.pack("!5H", 0x8180 if address else 0x8183, 1, bool(answer), 0, 0)
            server.sendto(query[:2] + head + query[12:end + 5] + answer, received[1])

    def datagrams(self):
        """Each IPv4 packet of UDP or ICMP so far, but for those of the DNS server."""
        for tap in self.taps:
            with contextlib.suppress(BlockingIOError):
                while True:
                    self.seen.append(tap.recv(1 << 16, socket.MSG_DONTWAIT))
        ours = socket.inet_aton(NAME_SERVER)
        return [packet for packet in self.seen if ours not in (packet[12:16], packet[16:20])]

    def gateway(self, policy=None, config=None, env=None, **options):
        """As Host.gateway(), inside."""
        return self.host.gateway(policy, config, make=functools.partial(GatewayWithin, self),
                                 env={"SSL_CERT_FILE": str(self.authority), **(env or {})},
                                 binary=self.binary, **options)

    def serve(self, policy=None, config=None, **options):
        return self.gateway(policy, config, **options).start()

    def bot(self, files=None, config=None, env_of_gateway=None, **profile):
        """As Host.bot(), inside."""
        workspace = self.host.folder({"ca.pem": self.authority.read_text(), **(files or {})})
        policy = one_profile(**{"approval_required": False, "workspace": str(workspace), **profile})
        agent = self.serve(policy, config, env=env_of_gateway).agent()
        agent.workspace = workspace
        return agent

    def unconfined(self, *command, **options):
        """The control: inside, as the user that code runs as, with no sandbox."""
        return subprocess.run([*self.enter, *self.host.become(self.host.uid), *map(str, command)],
                              timeout=PATIENCE, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, **{"cwd": self.host.path, "env": {"PATH": "/usr/bin:/bin"},
                                            **options})


@pytest.fixture(scope="module", params=hosts.KINDS[:1] if postgres.IS_CHOSEN else hosts.KINDS)
def host(request):
    with hosts.Host(request.param) as made:
        yield made


@pytest.fixture(scope="module")
def internet(host):
    return Internet(host)
