"""A PostgreSQL server of the tests' own, on loopback.

With ASSENT_TEST_DATABASE=postgresql every gateway gets a fresh database on one such server.
As a program, this runs a command that way:

    python3 tests/e2e/support/postgres.py build/tests/unit/…_test
"""

import atexit
import contextlib
import os
import pathlib
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time

import psycopg2

from ports import claim_port

PATIENCE = 120
MEMORY, ROOM = "/dev/shm", 4 << 30
IS_CHOSEN = os.environ.get("ASSENT_TEST_DATABASE") == "postgresql"
made = []  # the URLs of the databases that this process has made, and not dropped


def programs():
    found = sorted(pathlib.Path("/usr/lib/postgresql").glob("*/bin/initdb"),
                   key=lambda path: float(path.parts[-3]))
    assert found, "PostgreSQL is not installed; `make test` installs it"
    return found[-1].parent


def execute(url, statement, values=None):
    """Runs one statement in a transaction of its own, and returns its rows."""
    with contextlib.closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


class Server:
    """Without `durable` it never syncs, and keeps its files in memory where there is room."""

    def __init__(self, durable=False):
        in_memory = not durable and shutil.disk_usage(MEMORY).free > ROOM
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="assent-postgresql-",
                                                    dir=MEMORY if in_memory else None))
        self.password, self.durable, self.process = secrets.token_hex(12), durable, None
        (self.folder / "password").write_text(self.password)
        self.launcher = ["setpriv", "--pdeathsig=QUIT"]
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            owner = pwd.getpwnam("postgres")
            self.launcher += [f"--reuid={owner.pw_uid}", f"--regid={owner.pw_gid}",
                              "--clear-groups"]
            for path in (self.folder, self.folder / "password"):
                os.chown(path, owner.pw_uid, owner.pw_gid)
        self.claim = claim_port()
        self.port = self.claim.getsockname()[1]
        self.url = f"postgresql://assent:{self.password}@127.0.0.1:{self.port}/postgres"
        # A language's collation, as most servers have, so that relying on byte order shows.
        subprocess.run([*self.launcher, programs() / "initdb", "--pgdata=data", "--no-sync",
                        "--username=assent", "--pwfile=password", "--auth=md5",
                        "--encoding=UTF8", "--locale=C", "--locale-provider=icu",
                        "--icu-locale=en-US"],
                       cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        self.claim.close()
        shutil.rmtree(self.folder)

    def start(self):
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "max_connections": 300,
                    "unix_socket_directories": "", "fsync": "on" if self.durable else "off"}
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                [*self.launcher, programs() / "postgres", "-D", "data",
                 *(f"--{name}={value}" for name, value in settings.items())],
                cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE
        while True:
            with contextlib.suppress(psycopg2.OperationalError):
                execute(self.url, "SELECT 1")
                return self
            assert self.process.poll() is None and time.monotonic() < deadline, (
                (self.folder / "log").read_text())
            time.sleep(0.02)

    def stop(self, how=signal.SIGINT):
        """SIGINT is a fast shutdown. After SIGQUIT it recovers from its log, as after a crash."""
        if self.process is not None:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)
            self.process = None


def shared_url():
    """The server of this test run. The first to ask starts it, and its children inherit it."""
    if "ASSENT_TEST_SERVER" not in os.environ:
        server = Server()
        atexit.register(server.__exit__)
        os.environ["ASSENT_TEST_SERVER"] = server.start().url
    return os.environ["ASSENT_TEST_SERVER"]


def fresh_database(server_url=None):
    """The URL of a new, empty database."""
    name = f"test_{secrets.token_hex(8)}"
    url = f"{(server_url or shared_url()).rpartition('/')[0]}/{name}"
    execute(server_url or shared_url(), f"CREATE DATABASE {name} TEMPLATE template0")
    if server_url is None:
        made.append(url)
    return url


def drop_databases():
    """Drops all that were made on the shared server."""
    while made:
        execute(shared_url(), f"DROP DATABASE {made.pop().rpartition('/')[2]} WITH (FORCE)")


if __name__ == "__main__":
    shared_url()
    sys.exit(subprocess.run(sys.argv[1:],
                            env={**os.environ, "ASSENT_TEST_DATABASE": "postgresql"}).returncode)
