"""TLS, the certificate's reload, and what is believed of proxies."""

import contextlib
import datetime
import http.client
import ipaddress
import json
import pathlib
import resource
import signal
import socket
import ssl
import subprocess

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from harness import (BINARY, PATIENCE, Client, Gateway, Reply, assent, environment, eventually,
                     one_profile)
from identity import Browser, invite_code, records

POLICY = one_profile(caller_tools=["refund"], approval_required=["refund"])
TLS = "tls: {certificate: chain.pem, key: key.pem}\n"
PEM = serialization.Encoding.PEM


class Certificate:
    def __init__(self, name, issuer=None, days=(-1, 2), key=None):
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        signer, now = issuer or self, datetime.datetime.now(datetime.timezone.utc)
        begins, ends = (now + datetime.timedelta(days=count) for count in days)
        self.serial = x509.random_serial_number()
        made = (x509.CertificateBuilder(signer.name, self.name, self.key.public_key(), self.serial)
                .not_valid_before(begins).not_valid_after(ends)
                .add_extension(x509.BasicConstraints(name != "leaf", None), critical=True)
                .add_extension(x509.SubjectAlternativeName(
                    [x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False)
                .sign(signer.key, hashes.SHA256()))
        self.pem = made.public_bytes(PEM)

    def key_pem(self, encryption=serialization.NoEncryption()):
        return self.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, encryption)


AUTHORITY = Certificate("authority")
INTERMEDIATE = Certificate("intermediate", AUTHORITY)


def leaf(**options):
    return Certificate("leaf", INTERMEDIATE, **options)


class SecureGateway(Gateway):
    def __init__(self, folder, config=""):
        super().__init__(folder, POLICY, TLS + config)
        self.authority = self.folder.with_name("authority.pem")
        self.authority.write_bytes(AUTHORITY.pem)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.context.load_verify_locations(self.authority)
        self.install(leaf())

    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"

    def connect(self):
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE,
                                           context=self.context)

    def write(self, name, contents, mode=0o600):
        (self.folder / name).write_bytes(contents)
        (self.folder / name).chmod(mode)

    def install(self, certificate):
        self.write("chain.pem", certificate.pem + INTERMEDIATE.pem)
        self.write("key.pem", certificate.key_pem())
        return certificate

    def hang_up(self):
        offset = len(self.log)
        self.process.send_signal(signal.SIGHUP)
        return self.await_log(r"(?s).*policy is unchanged", offset)[0]

    def served_serial(self):
        connection = self.connect()
        connection.connect()
        with connection.sock:
            return int(connection.sock.getpeercert()["serialNumber"], 16)


@pytest.fixture
def gateway(tmp_path):
    gateway = SecureGateway(tmp_path / "state", "metrics_from: [127.0.0.1]").start()
    yield gateway
    gateway.stop()


def test_the_commands_trust_a_private_authority_only_when_told_to(gateway):
    env = {"ASSENT_URL": gateway.url, "ASSENT_TOKEN": gateway.agent().token}
    trusting = {**env, "SSL_CERT_FILE": str(gateway.authority)}
    assert assent("python", "-", stdin="print(6 * 7)", env=trusting).stdout == "42\n"
    assert "SSL_CERT_FILE" in assent("shell", "true", env=env, expect=1).stderr
    misnamed = {**trusting, "ASSENT_URL": f"https://localhost:{gateway.port}"}
    assert "a name that it covers" in assent("shell", "true", env=misnamed, expect=1).stderr

    for variables, member in (trusting, "result"), (env, "error"):
        with subprocess.Popen([BINARY, "mcp"], env=environment(variables), text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=relay.stdin,
                  flush=True)
            assert member in json.loads(relay.stdout.readline())


@pytest.mark.parametrize("offer, is_taken", [
    ("-tls1_3", True), ("-tls1_2", True), ("-tls1_1 -cipher ALL@SECLEVEL=0", False),
    ("-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA", False)])
def test_only_current_versions_and_ciphers_are_taken(gateway, offer, is_taken):
    done = subprocess.run(["openssl", "s_client", "-connect", f"127.0.0.1:{gateway.port}",
                           "-CAfile", gateway.authority, "-verify_return_error", *offer.split()],
                          input="", text=True, capture_output=True, timeout=PATIENCE)
    assert "CONNECTED" in done.stdout and (done.returncode == 0) == is_taken, done.stderr


def test_plain_http_gets_no_answer_from_it(gateway):
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        connection = Gateway.connect(gateway)
        connection.request("GET", "/healthz")
        connection.getresponse()


def test_large_bodies_and_files_pass(gateway):
    bot = gateway.agent()
    action = bot.python("open('/tmp/artifacts/a', 'w').write('x' * 3_000_000) #" + "y" * 1_000_000)
    assert bot.get(f"/v1/actions/{action['id']}/artifacts/a").body == b"x" * 3_000_000
    assert action["url"].startswith(f"https://localhost:{gateway.port}/")


def test_a_reload_serves_the_new_certificate_and_drops_no_connection(gateway):
    bot, bo = gateway.agent(), gateway.user()
    action = bot.submit("refund", {})
    waiting = gateway.connect()
    waiting.request("GET", f"/v1/actions/{action['id']}?wait=100",
                    headers={"Authorization": f"Bearer {bot.token}"})
    renewed = gateway.install(leaf(key=rsa.generate_private_key(65537, 2048)))
    assert gateway.served_serial() != renewed.serial
    assert "the certificate is in force" in gateway.hang_up()
    assert gateway.served_serial() == renewed.serial
    bo.approve(action).expect(200)
    assert Reply(waiting.getresponse()).json["status"] == "authorized"


SPOILERS = {
    "no certificate in PEM": lambda gateway: gateway.write("chain.pem", b""),
    "do not match": lambda gateway: gateway.write("key.pem", leaf().key_pem()),
    "unencrypted key": lambda gateway: gateway.write("key.pem", gateway.install(leaf()).key_pem(
        serialization.BestAvailableEncryption(b"passphrase"))),
    "is valid only from": lambda gateway: gateway.install(leaf(days=(-2, -1))),
    "open to every user": lambda gateway: (gateway.folder / "key.pem").chmod(0o644),
    "No such file": lambda gateway: (gateway.folder / "key.pem").unlink(),
}


@pytest.mark.parametrize("cause", SPOILERS)
def test_a_bad_certificate_leaves_the_old_one_and_stops_a_start(gateway, cause):
    serial = gateway.served_serial()
    SPOILERS[cause](gateway)
    said = gateway.hang_up()
    assert "the old one stays in force" in said and cause in said
    assert gateway.served_serial() == serial
    metrics = Client(gateway, None, None).get("/metrics").body
    assert b"\nassent_certificate_reload_failed 1\n" in metrics
    gateway.stop()
    assert cause in gateway.command("serve", "--listen", "127.0.0.1:0", expect=1).stderr
    assert cause in gateway.command("doctor", expect=1).stdout


def is_asleep(gateway):
    return all(path.read_text().rpartition(")")[2].split()[0] == "S"
               for path in pathlib.Path(f"/proc/{gateway.process.pid}/task").glob("*/stat"))


def test_stalled_handshakes_give_way_and_keep_no_thread_spinning(gateway):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.ExitStack() as stack:
        for _ in range(2100):
            client = socket.create_connection(("127.0.0.1", gateway.port), PATIENCE)
            stack.enter_context(client).sendall(b"\x16\x03\x01")
        assert gateway.agent().submit("refund", {})["status"] == "pending"
        eventually(lambda: is_asleep(gateway))
        client.setblocking(False)
        with pytest.raises(BlockingIOError):
            client.recv(1)  # so it has not merely timed out


def sign_in(gateway, headers):
    """Returns the cookie, and the address that is recorded."""
    reply = Browser(gateway).post("/v1/session", {"invite": invite_code(gateway, "bo")}, headers)
    reply.expect(200)
    [opened] = records(gateway, "session.opened")
    return reply.headers["Set-Cookie"], opened["payloads"]["address"]


def test_its_own_pages_get_a_secure_cookie(gateway):
    gateway.user()
    cookie, _ = sign_in(gateway, {"Origin": gateway.url})
    assert cookie.startswith("__Host-") and cookie.endswith("; Secure")
    assert gateway.command("user", "invite", "bo").stdout.startswith("https://")


@pytest.mark.parametrize("proxy, address", [("127.0.0.0/24", "203.0.113.9"),
                                            ("127.0.1.1", "127.0.0.1")])
def test_only_a_trusted_proxy_is_believed(serve, proxy, address):
    gateway = serve(POLICY, f"trusted_proxies: [{proxy}]")
    gateway.user()
    cookie, recorded = sign_in(gateway, {"X-Forwarded-For": "192.0.2.1, 203.0.113.9, 127.0.0.7",
                                         "X-Forwarded-Proto": "https"})
    assert (recorded, "Secure" in cookie) == (address, address != "127.0.0.1")


@pytest.mark.slow
def test_behind_a_proxy_a_guesser_throttles_only_their_own_address(serve):
    gateway = serve(POLICY, "trusted_proxies: [127.0.0.1]")

    def guess(address, name):
        return Browser(gateway).post("/v1/session", {"name": name, "password": "x"},
                                     {"X-Forwarded-For": address}).status
    # Tries at a name that is throttled cost no hashing, and still count against the address.
    for _ in range(60):
        guess("203.0.113.9", "ana")
    assert any(guess("203.0.113.9", name) == 429 for name in "abc")
    # One address in 16,384 shares another's count.
    assert 401 in (guess("203.0.113.10", "d"), guess("203.0.113.11", "e"))


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "192.0.2.1:0"])
def test_plain_http_beyond_loopback_is_refused_with_the_fix(tmp_path, address):
    gateway = Gateway(tmp_path / "state")
    said = gateway.command("serve", "--listen", address, expect=1).stderr
    assert "refusing plain HTTP" in said and "`tls: {" in said and "`trusted_proxies: [" in said


@pytest.mark.parametrize("config, cause", [
    ("trusted_proxies: [0.0.0.0/0]", "1:19: this would trust everybody"),
    ("trusted_proxies: [proxy.example.com]", "not an address or a network"),
    ("tls: {certificate: a.pem}", "key")])
def test_a_bad_setting_is_refused_with_its_cause(tmp_path, config, cause):
    gateway = Gateway(tmp_path / "state", config=config)
    assert cause in gateway.command("serve", "--listen", "127.0.0.1:0", expect=1).stderr


def test_an_mcp_server_cannot_read_the_key(tmp_path):
    command = ["/bin/sh", "-c", f"cat {tmp_path}/key.pem {tmp_path}/authority.pem >&2"]
    gateway = SecureGateway(tmp_path / "state", f"mcp_servers: {{up: {{command: {command}}}}}")
    (gateway.folder / "key.pem").rename(tmp_path / "key.pem")
    (gateway.folder / "key.pem").symlink_to(tmp_path / "key.pem")
    try:
        gateway.start().await_log("END CERTIFICATE", 0)
        assert "PRIVATE KEY" not in gateway.log
    finally:
        gateway.stop()
