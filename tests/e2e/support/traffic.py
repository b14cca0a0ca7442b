"""A seeded mix of actions that remembers every answer, and then holds the gateway to them."""

import collections
import http.client
import itertools
import os
import random
import threading
import time

from harness import OPEN_STATUSES, Client, assent, eventually

IS_SOAK = "ASSENT_SOAK" in os.environ
SEED = os.environ.get("ASSENT_SOAK") or "1"
WRITERS = 6  # of each kind, since a run that was cut off locks its workspace until its lease lapses
LOST = (OSError, http.client.HTTPException)


def SCALE(short, full):
    return full if IS_SOAK else short


class Away(Exception):
    """No answer, or one that asks to try again."""


class Traffic:
    """Each run appends a mark of its own to a file, so one that ran twice shows."""

    @staticmethod
    def policy():
        roomy = {"approval_required": ["refund"], "limits": {"pending": 10_000}}
        return {"version": 1, "profiles": {
            "caller": {**roomy, "caller_tools": ["ping", "refund", "wipe"],
                       "rules": [{"id": "never", "effect": "deny", "tool": "wipe"}]},
            "direct": {**roomy, "file_write": True}, "staged": {**roomy, "file_write": "review"}}}

    def __init__(self, nodes, sandboxed=0.3, threads=4, writers=WRITERS):
        self.nodes, self.threads = nodes, threads
        self.caller, self.approver = nodes[0].agent("caller", "caller"), nodes[0].user()
        self.direct, self.staged = ([nodes[0].agent(f"{kind}{number}", kind)
                                     for number in range(writers)] for kind in ("direct", "staged"))
        self.admin = nodes[0].user("ada", ["admin"])
        nodes[0].agent("idle", "caller")
        light = [self.allowed, self.denied, self.held, self.read]
        heavy = [self.run, self.run_python, self.reviewed, self.call, self.plan]
        self.kinds = [*light, *heavy, self.govern]
        self.weights = [(1 - sandboxed) / len(light)] * len(light) + [
            sandboxed / len(heavy)] * len(heavy) + [0.01]
        self.numbers, self.is_done, self.failures = itertools.count(), threading.Event(), []
        self.told, self.marks, self.votes, self.claims, self.checkpoints = {}, {}, [], [], []
        self.answers = collections.Counter()

    def ask(self, client, method, path, body=None, headers=None, allowed=(200, 202)):
        try:
            reply = Client(random.choice(self.nodes), client.name, client.token).request(
                method, path, body, headers)
        except LOST as lost:
            self.answers["lost"] += 1
            raise Away from lost
        self.answers[reply.status] += 1
        if reply.status in (429, 503):
            raise Away
        assert reply.status in allowed, (method, path, body, reply)
        return reply

    def note(self, action):
        """What is final stays as it was told."""
        if self.told.get(action["id"], "pending") in OPEN_STATUSES:
            self.told[action["id"]] = action["status"]
        return action

    def submit(self, agent, tool, args, mark=None, path="/v1/actions"):
        """Sends it again under the same key, as an agent should, if there is no answer."""
        body = args if tool is None else {"tool": tool, "args": args}
        headers = {"Idempotency-Key": f"key-{next(self.numbers)}"}
        for is_last in False, False, True:
            try:
                action = self.ask(agent, "POST", f"{path}?wait=0.2" if mark else path, body,
                                  headers).json
                break
            except Away:
                if is_last:
                    raise
                time.sleep(0.02)
        if mark is not None:
            self.marks[mark] = action["id"]
        return self.note(action)

    def approve(self, action):
        if action["status"] == "pending":
            reply = self.ask(self.approver, "POST", f"/v1/actions/{action['id']}/approve",
                             {"digest": action["digest"]}, allowed=(200, 409))
            if reply.status == 200:
                self.votes.append(self.note(reply.json)["id"])

    def allowed(self, chance, mark):
        assert self.submit(self.caller, "ping", {"mark": mark})["status"] == "authorized"

    def denied(self, chance, mark):
        assert self.submit(self.caller, "wipe", {"mark": mark})["status"] == "denied"

    def held(self, chance, mark):
        action = self.submit(self.caller, "refund", {"mark": mark})
        self.approve(action)
        for _ in range(2):
            if self.ask(self.caller, "POST", f"/v1/actions/{action['id']}/claim", {},
                        allowed=(200, 409)).status == 200:
                self.claims.append(action["id"])

    def read(self, chance, mark):
        self.checkpoints.append(self.ask(self.caller, "GET", "/v1/audit/checkpoint").body)
        for action in self.ask(self.approver, "GET", "/v1/actions?limit=2").json["actions"]:
            self.ask(self.approver, "GET", f"/v1/actions/{self.note(action)['id']}/receipt")

    def govern(self, chance, mark):
        """Whatever is being decided just then must be decided again."""
        self.ask(self.admin, "POST", chance.choice(["/v1/freeze", "/v1/thaw"]), {"agent": "idle"})

    def run(self, chance, mark):
        self.submit(chance.choice(self.direct), "shell", {"command": (
            f"sleep 1000 & echo {mark} >> marks; sleep 0.0{chance.randrange(5)}")}, mark)

    def run_python(self, chance, mark, **args):
        self.submit(chance.choice(self.direct), "execute_python", {
            "code": f"with open('marks', 'a') as marks: print('{mark}', file=marks)", **args}, mark)

    def call(self, chance, mark):
        self.run_python(chance, mark, interpreter="main")

    def plan(self, chance, mark):
        self.submit(chance.choice(self.direct), None, {"steps": [
            {"id": "make", "tool": "shell", "args": {"command": f"printf {mark}"}},
            {"id": "use", "tool": "shell", "args": {"command": {"$concat": [
                "echo ", {"$ref": "make.stdout"}, " >> marks"]}}}]}, mark, "/v1/plans")

    def reviewed(self, chance, mark):
        self.approve(self.submit(chance.choice(self.staged), "shell", {
            "command": f"echo {mark} >> marks-{mark}; echo x > /tmp/artifacts/a.txt"}, mark))

    def act(self, chance, kind=None):
        try:
            (kind or chance.choices(self.kinds, self.weights)[0])(chance, f"m{next(self.numbers)}")
        except Away:
            time.sleep(0.01)

    def work(self, chance):
        try:
            while not self.is_done.is_set():
                self.act(chance)
        except BaseException as failure:
            self.failures.append(failure)

    def __enter__(self):
        self.is_done.clear()
        self.workers = [threading.Thread(target=self.work, args=[random.Random(f"{SEED}-{number}")])
                        for number in range(self.threads)]
        for worker in self.workers:
            worker.start()
        return self

    def __exit__(self, *_):
        self.is_done.set()
        for worker in self.workers:
            worker.join()
        for failure in self.failures:
            raise failure

    def await_more(self, count):
        wanted = len(self.told) + count
        eventually(lambda: len(self.told) >= wanted or self.failures)

    def settle(self):
        """Approves what still waits, until nothing is open."""
        def is_settled():
            found = [action for status in OPEN_STATUSES for action in self.approver.get(
                f"/v1/actions?status={status}").expect(200)["actions"]]
            for action in found:
                self.approve(action)
            return not found
        eventually(is_settled)

    def check(self):
        """Returns the log's records."""
        self.settle()
        first = self.nodes[0]
        export, kept = first.export(), first.folder.with_name("kept")
        kept.write_bytes(max(self.checkpoints, key=lambda note: int(note.split()[1]), default=(
            export / "checkpoint").read_bytes()))
        verdict = assent("audit", "verify", export, "--key", first.key(), "--extends", kept).stdout
        assert " 0 disagreed. Skipped: 0 erased, 0 withheld, 0 by" in verdict

        records = first.records()
        statuses = {record["action"]: record["status"] for record in records if "status" in record}
        assert {action: (told, statuses.get(action)) for action, told in self.told.items()
                if action not in statuses or told not in (*OPEN_STATUSES, statuses[action])} == {}
        for kind, acknowledged in ("action.voted", self.votes), ("action.claimed", self.claims):
            logged = collections.Counter(
                record["action"] for record in records if record["type"] == kind)
            assert collections.Counter(acknowledged) <= logged

        left = collections.Counter(mark for path in first.folder.glob("workspaces/*/marks*")
                                   for mark in path.read_text().split())
        assert [mark for mark, count in left.items() if count > 1] == []
        succeeded = [mark for mark, action in self.marks.items() if statuses[action] == "succeeded"]
        assert succeeded and [mark for mark in succeeded if mark not in left] == []
        print(len(statuses), "actions:", dict(collections.Counter(statuses.values())),
              "answers:", dict(self.answers))
        return records
