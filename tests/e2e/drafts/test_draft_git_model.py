"""A person and two drafts edit, commit, submit and update in a seeded order, and lose nothing.

Each edit inserts a line of its own, and a conflict is resolved by keeping both sides. So the model
is three sets: the lines that were written, those that the person has staged, and her commits.
With odd seeds they also start branches, and then the agent's lines may end up on any of those.
"""

import itertools
import random

import pytest

from repositories import repositories, shared_repositories  # noqa: F401

RESOLVE = "sed -i '/^[<=>|]\\{7\\}/d'"


class Model:
    def __init__(self, repositories, seed):
        self.random = random.Random(seed)
        self.has_branches = seed % 2 == 1
        self.numbers = itertools.count()
        self.ana = repositories.person()
        self.drafts = [repositories.draft(self.ana) for _ in range(2)]
        self.held = {}
        self.written = {side: set() for side in [self.ana, *self.drafts]}
        self.staged, self.her_commits = set(), ["Begin"]

    def word(self, kind):
        return f"{kind}-{next(self.numbers)}"

    def lines(self, side):
        branches = "; git grep -h '' $(git for-each-ref --format='%(refname)' refs/heads)"
        return set(side.run("cat *" + branches * self.has_branches).split())

    def edit(self, side):
        line = self.word("line")
        if self.random.random() < 0.15:
            side.run(f"echo {line} > {self.word('file')}")
        else:
            side.run(f"sed -i '{self.random.randint(1, 20)}a {line}' {self.random.choice('abc')}")
        self.written[side].add(line)

    def commit(self, side, options=""):
        message = self.word("commit")
        side.run(f"git add -A; git commit -qm {message} --allow-empty {options}")
        if side is self.ana:
            self.her_commits.append(message)
            self.staged = set(self.written[side])

    def edit_and_commit(self, side):
        self.edit(side)
        self.commit(side)

    def amend(self, side):
        if side is not self.ana:
            # Only what has never been submitted: people may approve the removal of a commit.
            if side not in self.held and side.log()[0] not in self.ana.log() + self.her_commits:
                self.commit(side, "--amend")
        elif side.log()[0] == self.her_commits[-1] != "Begin":
            self.her_commits[-1] = None
            self.commit(side, "--amend")

    def stage(self, side):
        side.run("git add -A")
        self.staged = set(self.written[side]) if side is self.ana else self.staged

    def tag(self, side):
        side.run(f"git tag {self.random.choice(['', '-am Notes'])} {self.word('tag')}")

    def start_branch(self, side):
        side.run(f"git switch -qc {self.word('branch')}")

    def collect_garbage(self, side):
        side.run("git reflog expire --expire=now --all; git gc -q --prune=now")

    def update(self, draft):
        conflicts = draft.update()["conflicts"]
        if conflicts:
            draft.run(f"{RESOLVE} {' '.join(conflicts)}")
        assert self.written[draft] <= self.lines(draft)
        assert self.written[self.ana] <= set(draft.run("cat *").split())
        assert set(self.ana.log()) <= set(draft.log())

    def submit(self, draft):
        action = draft.submit()
        assert action["status"] in ("pending", "succeeded") or action["result"]["conflicts"], action
        if action["status"] == "pending":
            self.held[draft] = action

    def decide(self, draft):
        action = self.held.pop(draft, None)
        if action is None or draft.office.agent.fetch(action)["status"] != "pending":
            return
        if self.random.random() < 0.15:
            draft.office.approver.act("reject", action).expect(200)
        else:
            draft.office.approver.approve(action).expect(200)
        done = draft.office.agent.wait(action)
        assert done["status"] in ("succeeded", "stale", "rejected"), done.get("error")

    def land(self, draft):
        self.submit(draft)
        self.decide(draft)

    def check_her_work(self):
        files, index, log = self.ana.run(
            "cat *; echo @; git grep -h --cached ''; echo @; git log --format=%s").split("@")
        assert self.written[self.ana] <= set(files.split())
        assert self.staged <= set(index.split())
        assert set(filter(None, self.her_commits)) <= set(log.split())
        assert len(log.split()) == len(set(log.split()))

    def step(self):
        side = self.random.choice([self.ana, *self.drafts])
        moves = [self.edit, self.commit, self.stage, self.amend, self.collect_garbage]
        moves += [self.edit_and_commit] * 4 + [self.tag, self.start_branch] * self.has_branches
        if side is not self.ana:
            moves += [self.update, self.update, self.submit, self.decide] + [self.land] * 4
        move = self.random.choice(moves)
        print([self.ana, *self.drafts].index(side), move.__name__)
        move(side)
        self.check_her_work()

    def finish(self):
        self.commit(self.ana)
        for draft in self.drafts:
            self.update(draft)
            self.commit(draft)
            draft.land()
        self.check_her_work()
        assert self.ana.status() == []
        assert set().union(*self.written.values()) <= self.lines(self.ana)
        self.ana.run("git fsck --strict")
        for draft in self.drafts:
            self.update(draft)
            assert (draft.id(), draft.status()) == (self.ana.id(), [])
            draft.run("git fsck --strict")
            draft.assert_has_nothing()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 2, 15, 17])
def test_commits_on_both_sides_are_never_lost(repositories, seed):
    model = Model(repositories, seed)
    for _ in range(40):
        model.step()
    model.finish()
