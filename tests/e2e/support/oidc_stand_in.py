"""An OpenID provider that says whatever a test tells it to."""

import hmac
import http.server
import json
import threading
import time
import urllib.parse

from cryptography.hazmat.primitives.asymmetric import rsa, utils

from identity import ES256, RS256, encode, make_key, signing_arguments, spki


def encode_number(number, size=None):
    return encode(number.to_bytes(size or (number.bit_length() + 7) // 8, "big"))


def jwk(kid, key):
    numbers = key.public_key().public_numbers()
    if isinstance(key, rsa.RSAPrivateKey):
        return {"kid": kid, "kty": "RSA", "n": encode_number(numbers.n), "e": "AQAB"}
    return {"kid": kid, "kty": "EC", "crv": "P-256", "x": encode_number(numbers.x, 32),
            "y": encode_number(numbers.y, 32)}


def signature(algorithm, key, message):
    if algorithm == "none":
        return b""
    if algorithm == "HS256":
        return hmac.digest(spki(key), message, "sha256")
    if isinstance(key, rsa.RSAPrivateKey):
        return key.sign(message, *signing_arguments(RS256))
    halves = utils.decode_dss_signature(key.sign(message, *signing_arguments(ES256)))
    return b"".join(half.to_bytes(32, "big") for half in halves)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((self.path, self.headers, dict(urllib.parse.parse_qsl(form))))
        answer = self.server.answers[self.path]
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Location", "/keys")
        self.end_headers()
        try:
            self.wfile.write(body)
        except ConnectionError:
            pass

    do_POST = do_GET

    def log_message(self, *_):
        pass


class StandIn(http.server.ThreadingHTTPServer):
    """`answers` has, by path, a JSON value, or a status and a body."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.issuer = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.keys = {"rsa": make_key(RS256), "ec": make_key(ES256)}
        self.discovery = {"issuer": self.issuer, "jwks_uri": f"{self.issuer}/keys",
                          "authorization_endpoint": f"{self.issuer}/authorize?tenant=a",
                          "token_endpoint": f"{self.issuer}/token"}
        self.requests, self.answers = [], {"/.well-known/openid-configuration": self.discovery}
        self.publish()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def publish(self):
        self.answers["/keys"] = {"keys": [jwk(kid, key) for kid, key in self.keys.items()]}

    def token(self, header=None, key=None, **claims):
        """A good ID token, but for what is given. None leaves a member out."""
        now = int(time.time())
        header = {"alg": "RS256", "kid": "rsa", **(header or {})}
        claims = {"iss": self.issuer, "aud": "assent", "sub": "subject-1", "iat": now,
                  "exp": now + 300, "preferred_username": "ana", "groups": ["platform"], **claims}
        message = ".".join(
            encode(json.dumps({name: value for name, value in part.items()
                               if value is not None}).encode()) for part in (header, claims))
        signed = signature(header["alg"], key or self.keys[header["kid"]], message.encode())
        return f"{message}.{encode(signed)}"
