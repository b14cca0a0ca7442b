"""A seeded mix of all that can happen to drafts, side by side."""

import concurrent.futures
import itertools
import random

import pytest

from harness import OPEN_STATUSES, eventually, one_profile
from traffic import SCALE, SEED
from workbench import Workbench

PROFILE = {"file_write": "draft", "approval_required": False, "limits": {"drafts": 2},
           "rules": [{"effect": "ask", "command": "printf"}]}


class Mix:
    def __init__(self, bench):
        self.bench, self.admin = bench, bench.gateway.user("ada", ["admin", "approver"])
        self.numbers = itertools.count()

    def send(self, chance, body, path="/v1/actions"):
        query = "?wait=0" if "steps" in body else chance.choice(["?wait=0", "", ""])
        reply = self.bench.agent.post(f"{path}{query}",
                                      {**body, "draft": chance.choice("aaabbc")})
        return reply.expect(200, 202, 429)

    def call(self, chance, tool, **args):
        return self.send(chance, {"tool": tool, "args": args})

    def decide(self, chance, action):
        if action["status"] == "pending":
            command = action["args"].get("command")
            verb = chance.choice(["approve", "approve", "approve", "reject", "cancel",
                                  "edit" if command else "cancel"])
            fields = {"edit": {"digest": action["digest"], "args": {"command": f"{command}; true"}},
                      "cancel": {}}.get(verb, {"digest": action["digest"]})
            person = self.admin if verb in ("edit", "cancel") else self.bench.approver
            person.act(verb, action, **fields).expect(200, 202, 403, 409, 429)

    def write(self, chance):
        self.call(chance, "shell", command=f"sleep 1000 & touch f{next(self.numbers)}")

    def interpret(self, chance):
        self.call(chance, "execute_python", interpreter="main",
                  code=f"open('f{next(self.numbers)}', 'w').close()")

    def hold(self, chance):
        self.decide(chance, self.call(chance, "shell", command=f"printf x > f{next(self.numbers)}"))

    def submit(self, chance):
        self.decide(chance, self.call(chance, "submit_draft", summary="Work"))

    def use_draft(self, chance):
        self.call(chance, chance.choice(["show_draft", "update_draft"] * 2 + ["discard_draft"]))

    def plan(self, chance):
        written = {"path": f"f{next(self.numbers)}", "content": ""}
        between = chance.choice(["discard_draft", "update_draft"])
        self.send(chance, {"steps": [
            {"id": "a", "tool": "write_file", "args": written},
            {"id": "b", "tool": between, "args": {}, "after": ["a"]},
            {"id": "c", "tool": "submit_draft", "args": {"summary": "Plan"}, "after": ["b"]}]},
            "/v1/plans")

    def discard(self, chance):
        name = chance.choice("abc")
        self.admin.request("DELETE", f"/v1/drafts/{name}?agent=bot").expect(200, 404)

    def freeze(self, chance):
        self.admin.post("/v1/freeze").expect(200)
        self.admin.post("/v1/thaw").expect(200)

    def reload(self, chance):
        self.bench.gateway.reload(one_profile(**PROFILE, env={"N": str(next(self.numbers))}))

    def work(self, worker):
        chance = random.Random(f"{SEED} {worker}")
        kinds = [self.write] * 5 + [self.submit] * 4 + [self.hold, self.use_draft] * 2 + [
            self.interpret, self.plan, self.discard] + [self.freeze, self.reload] * (worker == 0)
        for _ in range(SCALE(50, 2000)):
            chance.choice(kinds)(chance)

    def actions(self):
        cursor = ""
        while cursor is not None:
            page = self.admin.get(f"/v1/actions?limit=200{cursor}").expect(200)
            yield from page["actions"]
            cursor = page["next_cursor"] and f"&cursor={page['next_cursor']}"


@pytest.mark.slow
@pytest.mark.store
def test_only_what_was_approved_lands_and_nothing_is_left(serve):
    bench = Workbench(serve, **PROFILE)
    mix = Mix(bench)
    bench.agent.shell("touch first", draft="a")
    bench.accept(bench.agent.submit("submit_draft", {"summary": "First"}, draft="a"))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(mix.work, range(4)))

    def is_settled():
        for draft in mix.admin.get("/v1/drafts").json["drafts"]:
            mix.admin.request("DELETE", f"/v1/drafts/{draft['id']}").expect(200, 404)
        return not any(action["status"] in OPEN_STATUSES for action in mix.actions()) and \
            not list(bench.gateway.folder.glob("drafts/drf_*"))

    eventually(is_settled)
    actions = list(mix.actions())
    applied = [action for action in actions if action.get("applied")]
    assert applied and all(action["votes"] for action in applied)
    assert set(bench.tree()) == {change["path"] for action in applied
                                 for change in action["changes"]}
    assert [(action["tool"], action["error"]) for action in actions
            if action["status"] == "unknown"] == []
