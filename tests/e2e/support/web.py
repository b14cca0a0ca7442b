"""Web servers on loopback that record what reaches them."""

import collections
import contextlib
import http.server
import socket
import ssl
import subprocess
import threading

import pytest

Request = collections.namedtuple("Request", "method path headers body")


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = bytearray()
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return bytes(body)

    def answer(self):
        self.body = self.read_body()
        site = self.server.site
        site.requests.append(Request(self.command, self.path, self.headers, self.body))
        route = site.routes.get(self.path.split("?")[0], site.fallback)
        with contextlib.suppress(ConnectionError):
            route(self) if callable(route) else self.reply(route)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def reply(self, body=b"", status=200, headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, listener):
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.server_activate()

    def verify_request(self, request, address):
        self.site.connections += 1
        return True

    def handle_error(self, request, address):
        """Tests break connections on purpose."""


class Site:
    """`routes` maps a path to a body, or to a function of the handler.

    `listener` and `name` are for a site of internet.py.
    """

    def __init__(self, routes, certificate=None, listener=None, name="127.0.0.1"):
        self.routes, self.requests, self.connections = routes, [], 0
        self.fallback = lambda handler: handler.reply("no such page", 404)
        self.released = threading.Event()
        self.server = Server(listener or socket.create_server(("127.0.0.1", 0)))
        self.server.site = self
        self.port = self.server.socket.getsockname()[1]
        self.name, self.host = name, f"{name}:{self.port}"
        scheme, usual_port = ("https", 443) if certificate else ("http", 80)
        self.url = f"{scheme}://{name if self.port == usual_port else self.host}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True,
                                                     do_handshake_on_connect=False)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.released.set()
        self.server.shutdown()
        self.server.server_close()


def redirect(location, status=302):
    return lambda handler: handler.reply("", status, {"Location": location})


def hang(handler):
    handler.server.site.released.wait()
    handler.close_connection = True


@pytest.fixture
def site():
    with contextlib.ExitStack() as stack:
        yield lambda routes=None, certificate=None: stack.enter_context(
            contextlib.closing(Site(routes or {}, certificate)))


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """Self-signed, for 127.0.0.1, localhost and far.test."""
    path = tmp_path_factory.mktemp("tls") / "site.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-days", "2",
                    "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1,DNS:far.test,DNS:localhost",
                    "-out", path, "-keyout", path.with_suffix(".key")],
                   check=True, capture_output=True)
    return path
