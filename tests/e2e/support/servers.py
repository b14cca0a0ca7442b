"""Real servers for the network of internet.py: git over HTTPS and SSH, packages, PostgreSQL."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import zipfile

import psycopg2

import postgres
from harness import PATIENCE, eventually

GIT_SETTINGS = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1", "EMAIL": "ana@example.org",
                "GIT_AUTHOR_NAME": "Ana", "GIT_COMMITTER_NAME": "Ana"}


def run(script, folder):
    return subprocess.run(["sh", "-ec", script], cwd=folder, env=GIT_SETTINGS, check=True,
                          stdout=subprocess.PIPE, text=True, timeout=PATIENCE).stdout.strip()


class Forge:
    """Holds the repository acme/shop.git, whose branch `main` has a file `readme`."""

    def __init__(self, internet):
        self.internet = internet
        self.folder = internet.path / f"forge{next(internet.numbers)}"
        self.repository = self.folder / "acme/shop.git"
        self.folder.mkdir()
        run("git init -qb main seed; cd seed; echo cloned > readme; git add .; git commit -qm one;"
            "git clone -q --bare . ../acme/shop.git", self.folder)

    def git(self, arguments):
        return run(f"git {arguments}", self.repository)

    def serve_https(self, name, authorization=None):
        def answer(handler):
            if handler.headers.get_all("Authorization", [None]) != [authorization]:
                return handler.reply("", 401, {"WWW-Authenticate": 'Basic realm="git"'})
            path, _, query = handler.path.partition("?")
            told = {"CONTENT_TYPE": "Content-Type", "HTTP_CONTENT_ENCODING": "Content-Encoding",
                    "GIT_PROTOCOL": "Git-Protocol"}
            reply = subprocess.run(
                ["git", "http-backend"], input=handler.body, stdout=subprocess.PIPE,
                env={**GIT_SETTINGS, "GIT_PROJECT_ROOT": self.folder, "GIT_HTTP_EXPORT_ALL": "1",
                     "REMOTE_USER": "ana", "PATH_INFO": path, "QUERY_STRING": query,
                     "REQUEST_METHOD": handler.command,
                     **{variable: handler.headers.get(key, "") for variable, key in told.items()}})
            head, _, body = reply.stdout.partition(b"\r\n\r\n")
            headers = dict(line.split(": ") for line in head.decode().splitlines())
            handler.reply(body, int(headers.pop("Status", "200")[:3]), headers)
        site = self.internet.site(name)
        site.fallback = answer
        return site

    def serve_ssh(self, *names):
        """For the user `git`. Returns her private key, and the lines for known_hosts."""
        public = run("""
            mkdir -m 700 .ssh; ssh-keygen -qt ed25519 -N '' -f key; cp key.pub .ssh/authorized_keys
            echo "git:x:1000:1000::$PWD:/bin/sh" > passwd; chmod go-w . .ssh/*
            dropbearkey -t ed25519 -f host-key 2>&1 | grep ^ssh-""", self.folder)

        # In namespaces, so that it knows our user alone, and finds no system log.
        def handle(connection):
            subprocess.run(
                ["unshare", "--map-root-user", "--mount", "sh", "-ec",
                 "mount --bind passwd /etc/passwd;"
                 "[ ! -e /dev/log ] || mount --bind passwd /dev/log;"
                 "exec unshare --map-user=1000 --map-group=1000 /usr/sbin/dropbear -isr host-key"],
                cwd=self.folder, env=GIT_SETTINGS, stdin=connection, stdout=connection)
        for name in names:
            self.internet.server(name, 22, handle)
        return (self.folder / "key").read_text(), f"{','.join(names)} {public}\n"


def typed(body, media_type):
    return lambda handler: handler.reply(body, headers={"Content-Type": media_type})


def package_routes(url):
    """A package `greeting` that prints "hello", for pip under /simple and for npm under /npm."""
    wheel, tarball = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("greeting.py", "print('hello')")
        for name, text in {"METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
                           "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
                           "RECORD": ""}.items():
            archive.writestr(f"greeting-1.dist-info/{name}", text)
    about = {"name": "greeting", "version": "1.0.0"}
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        for name, text in {"package.json": json.dumps(about),
                           "index.js": "console.log('hello')"}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    listing = {"name": "greeting", "dist-tags": {"latest": "1.0.0"},
               "versions": {"1.0.0": {**about, "dist": {"tarball": f"{url}/greeting.tgz"}}}}
    path = "/greeting-1-py3-none-any.whl"
    return {path: wheel.getvalue(), "/greeting.tgz": tarball.getvalue(),
            "/simple/greeting/": typed(f'<a href="{path}">1</a>', "text/html"),
            "/npm/greeting": typed(json.dumps(listing), "application/json")}


def serve_database(internet, server, name, private=False):
    """Shows a postgres.Server on port 5432, with TLS under this name from now on."""
    certificate, owner = internet.certificate(name), server.folder.stat()
    for source, target in [(certificate, "server.crt"),
                           (certificate.with_suffix(".key"), "server.key")]:
        copy = shutil.copy(source, server.folder / "data" / target)
        os.chown(copy, owner.st_uid, owner.st_gid)
        os.chmod(copy, 0o600)
    postgres.execute(server.url, "ALTER SYSTEM SET ssl = on")
    postgres.execute(server.url, "SELECT pg_reload_conf()")

    def has_it():
        with contextlib.suppress(psycopg2.OperationalError):
            return postgres.execute(
                f"postgresql://assent:{server.password}@{name}:{server.port}/postgres"
                f"?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={internet.authority}",
                "SELECT 1")
    eventually(has_it)
    if name not in internet.names:
        internet.forward(name, 5432, server.port, private)
