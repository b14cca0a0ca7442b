"""Drives the real binary: its commands, and a gateway on a scratch state folder."""

import contextlib
import http.client
import json
import os
import pathlib
import re
import shutil
import signal
import sqlite3
import subprocess
import textwrap
import time

import postgres
from ports import claim_port

ROOT = pathlib.Path(__file__).resolve().parents[3]
BUILD = pathlib.Path(os.environ.get("ASSENT_BUILD", ROOT / "build"))
BINARY = BUILD / "assent"
IS_SANITIZED = bool(re.search(rb"__[at]san_init", BINARY.read_bytes()))
# A sanitizer takes longer to start than most commands take to run. `make sanitize` therefore names
# a plain build for those that nearly every test repeats. Tests on a Host still sanitize them.
ROUTINE_BINARY = pathlib.Path(os.environ.get("ASSENT_ROUTINE_BUILD", BUILD), "assent")
NODE = ROOT / "node_modules" / ".bin" / "node"

# Only ever reached when something hangs: no test measures time.
PATIENCE = int(os.environ.get("ASSENT_TEST_PATIENCE", 120))
OPEN_STATUSES = ("pending", "approved", "running")
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|runtime error:|WARNING: ThreadSanitizer")
public_keys = {}  # by a log's origin and its key file


def environment(extra=None):
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith("ASSENT_") and not name.lower().endswith("_proxy")}
    return {**inherited, **(extra or {})}


def assent(*arguments, expect=0, stdin="", env=None, binary=BINARY, **options):
    """Runs a command and checks its exit code, unless `expect` is None."""
    done = subprocess.run([str(binary), *map(str, arguments)], input=stdin, env=environment(env),
                          capture_output=True, encoding="utf-8", errors="replace",
                          timeout=PATIENCE, **options)
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    assert expect is None or done.returncode == expect, (done.returncode, done.stdout, done.stderr)
    return done


def eventually(probe):
    """Polls until `probe` returns something true, and returns that."""
    began = time.monotonic()
    while not (value := probe()):
        waited = time.monotonic() - began
        assert waited < PATIENCE, "gave up waiting"
        time.sleep(min(0.005 + waited / 10, 0.1))
    return value


class Reply:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.body = response.read()

    @property
    def json(self):
        return json.loads(self.body)

    def expect(self, *statuses):
        assert self.status in statuses, (self.status, self.body[:2000])
        return self.json

    def __repr__(self):
        return f"<{self.status} {self.body[:500]!r}>"


class Client:
    """Speaks to a gateway with one token."""

    def __init__(self, gateway, name, token):
        self.gateway, self.name, self.token = gateway, name, token

    def request(self, method, path, body=None, headers=None):
        sent = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if body is not None:
            sent["Content-Type"] = "application/json"
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        connection = self.gateway.connect()
        try:
            connection.request(method, path, body, {**sent, **(headers or {})})
            return Reply(connection.getresponse())
        finally:
            connection.close()

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, {} if body is None else body, headers)

    def submit(self, tool, args, **fields):
        """Returns the action, once it is final or waits for people."""
        return self.post("/v1/actions", {"tool": tool, "args": args, **fields}).expect(200, 202)

    def python(self, code, **fields):
        return self.submit("execute_python", {"code": textwrap.dedent(code)}, **fields)

    def shell(self, command, **fields):
        return self.submit("shell", {"command": command}, **fields)

    def fetch(self, action):
        return self.get(f"/v1/actions/{action['id']}").expect(200, 202)

    def wait(self, action):
        """Returns the action, once it is final."""
        action = self.get(f"/v1/actions/{action['id']}?wait={PATIENCE - 10}").expect(200, 202)
        assert action["status"] not in OPEN_STATUSES, action
        return action

    def act(self, verb, action, **fields):
        return self.post(f"/v1/actions/{action['id']}/{verb}", fields)

    def approve(self, action, **fields):
        return self.act("approve", action, **{"digest": action["digest"], **fields})


class Gateway:
    """A state folder and the process that serves it. `options` go to subprocess.

    `database` is a URL, or "sqlite"; without it, the test run chooses (see postgres.py).
    `template` is a folder that `init` made on SQLite, to copy in place of running it again.
    """

    def __init__(self, folder, policy=None, config=None, env=None, binary=BINARY, database=None,
                 template=None, **options):
        self.folder = pathlib.Path(folder)
        self.log_path = self.folder.with_suffix(".log")
        self.env, self.binary, self.options = env or {}, binary, options
        self.process, self.port = None, 0
        if database is None and postgres.IS_CHOSEN and "database" not in (config or ""):
            database = postgres.fresh_database()
        self.database_url = None if database == "sqlite" else database
        if self.database_url:
            # The first makes the files as their owner, and the second the log.
            assent("init", "--dir", self.folder, binary=binary, env=self.env, **options)
            for path in self.folder.glob("assent.db*"):
                path.unlink()
        if template is None or self.database_url:
            self.command("init")
        else:
            shutil.copytree(template, self.folder)
        if policy is not None:
            self.write_policy(policy)
        if config is not None:
            (self.folder / "assent.yaml").write_text(textwrap.dedent(config))
            self.name_database()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    @property
    def log(self):
        return self.log_path.read_text()

    def name_database(self):
        """Puts the URL into assent.yaml, which a test may have written afresh."""
        path = self.folder / "assent.yaml"
        if self.database_url is None or not path.exists():
            return
        text = path.read_text()
        if not re.search(r'^database:|"database":', text, re.MULTILINE):
            path.write_text(json.dumps({**json.loads(text), "database": self.database_url})
                            if text.startswith("{") else f"{text}\ndatabase: {self.database_url}\n")

    def empty_database(self):
        """For a gateway whose folder has been removed."""
        if self.database_url:
            self.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def sql(self, statement, *values):
        """Runs one statement, with ?1, ?2 for values, on either database. Returns its rows."""
        if self.database_url:
            rows = postgres.execute(
                self.database_url, re.sub(r"\?(\d+)", r"%(\1)s", statement.replace("%", "%%")),
                {str(place): value for place, value in enumerate(values, 1)})
            return [tuple(bytes(value) if isinstance(value, memoryview) else value for value in row)
                    for row in rows]
        with contextlib.closing(sqlite3.connect(self.folder / "assent.db", PATIENCE)) as database:
            with database:
                return database.execute(statement, values).fetchall()

    def tables(self):
        """Every table's rows, by its name."""
        names = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
                         if self.database_url else
                         "SELECT name FROM sqlite_schema WHERE type = 'table'")
        return {name: self.sql(f"SELECT * FROM {name}") for name, in names}

    def tables_holding(self, pattern):
        return {name for name, rows in self.tables().items() if re.search(pattern, repr(rows))}

    def command(self, *arguments, **options):
        self.name_database()
        return assent(*arguments, "--dir", self.folder,
                      **{"binary": self.binary, "env": self.env, **self.options, **options})

    def routine(self, *arguments):
        binary = ROUTINE_BINARY if self.binary == BINARY else self.binary
        return self.command(*arguments, binary=binary).stdout.strip()

    def write_policy(self, policy):
        text = textwrap.dedent(policy) if isinstance(policy, str) else json.dumps(policy)
        (self.folder / "policy.yaml").write_text(text)

    def await_log(self, pattern, offset):
        def found():
            assert self.process.poll() is None, self.log
            return re.search(pattern, self.log[offset:])
        return eventually(found)

    def start(self):
        self.name_database()
        with open(self.log_path, "a") as log:
            offset = len(self.log)
            self.process = subprocess.Popen(
                [self.binary, "serve", "--dir", self.folder, "--listen", f"127.0.0.1:{self.port}"],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment(self.env),
                **self.options)
        self.port = int(self.await_log(r"listening on https?://127.0.0.1:(\d+)", offset)[1])
        return self

    def reload(self, policy):
        """Returns the line in which the gateway says how it went."""
        offset = len(self.log)
        self.write_policy(policy)
        self.process.send_signal(signal.SIGHUP)
        return self.await_log(r".*policy (is in force|not reloaded|is unchanged|awaits).*\n",
                              offset)[0]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None
        with contextlib.suppress(OSError):
            self.claim = claim_port(self.port)

    def stop(self):
        if self.process is None:
            return
        self.process.terminate()
        try:
            code = self.process.wait(PATIENCE)
        finally:
            self.kill()
        assert code == 0 and not SANITIZER_REPORT.search(self.log), self.log

    def agent(self, name="bot", profile=None):
        flags = ["--profile", profile] if profile else []
        return Client(self, name, self.routine("agent", "add", name, *flags))

    def user(self, name="bo", roles=("approver",), groups=()):
        flags = [f"--role={role}" for role in roles] + [f"--group={group}" for group in groups]
        return Client(self, name, self.routine("user", "add", name, *flags))

    def workspace(self, agent="bot"):
        """Exists once the agent has been added."""
        return self.folder / "workspaces" / agent

    def export(self, *flags):
        out = self.folder.with_name(f"export-{time.monotonic_ns()}")
        self.routine("audit", "export", out, *flags)
        return out

    def key(self):
        return self.routine("audit", "key")

    def verify(self):
        export = self.export()
        origin = (export / "checkpoint").read_text().partition("\n")[0]
        signer = origin, (self.folder / "signing.key").read_bytes()
        if signer not in public_keys:
            public_keys[signer] = self.key()
        return json.loads(assent("audit", "verify", export, "--key", public_keys[signer], "--json",
                                 binary=ROUTINE_BINARY).stdout)

    def records(self, action=None):
        """The log's records, each with its payloads' contents in place of their hashes."""
        out = self.export()
        records = read_lines(out / "records.jsonl")
        for payload in read_lines(out / "payloads.jsonl"):
            records[payload["record"]]["payloads"][payload["name"]] = json.loads(payload["data"])
        return [record for record in records
                if action is None or record.get("action") == action["id"]]


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def one_profile(**profile):
    """A policy that gives the agent `bot` this profile."""
    return {"version": 1, "agents": {"bot": "main"}, "profiles": {"main": profile}}
