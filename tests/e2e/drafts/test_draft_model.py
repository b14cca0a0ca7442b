"""A person and two drafts edit one workspace at random, and no edit is ever lost.

Each edit writes a word that is used once. It may go only where somebody who had it before their
eyes removed it, and then it must go, unless it was moved or in a conflict meanwhile.
"""

import collections
import itertools
import random
import re

import pytest

from drafting import Office, host  # noqa: F401
from hosts import ONE_HOST

pytestmark = ONE_HOST
NAMES = ("a", "b", "c")
RESOLVE = r"grep -rlZ '^<<<<<<<' . | xargs -0r sed -i '/^[<=>]\{7\}/d'"


@pytest.fixture(scope="module")
def office(host):
    return Office(host)


def count_words(tree, top=""):
    """A conflict may leave a word in two files."""
    return collections.Counter(word for path, content in tree.items() if content
                               if top in ("", path) or path.startswith(f"{top}/")
                               for word in re.findall(r"w\d+w", content))


def words_in(tree, top=""):
    return set(count_words(tree, top))


class Model:
    def __init__(self, office, seed):
        self.random, self.numbers = random.Random(seed), itertools.count()
        # Insert or delete a line; chmod; put something new at a path; remove; move.
        self.kinds = ("iiiiiid", "iiiiiixm", "iiiiddxnnnrmm")[seed % 3]
        files = {path: "".join(f"{self.word()}\n" for _ in range(40))
                 for path in ("a", "b/a", "b/b", "c/a/a", "c/b")}
        self.project = office.project(files)
        self.drafts = [self.project.draft(), self.project.draft()]
        self.owed = {side: words_in(files) for side in (self.project, *self.drafts)}
        self.removed, self.disputed, self.waiting = set(), set(), {}

    def word(self):
        return f"w{next(self.numbers)}w"

    def choose_edit(self, tree):
        """Returns a command, for the side whose files these are."""
        choose, word = self.random.choice, self.word()
        texts = sorted(path for path, content in tree.items() if content and "\n" in content)
        folders = ["", *sorted(f"{path}/" for path in tree if tree[path] is None)]
        path = choose(folders) + choose(NAMES)
        kind = choose(self.kinds if texts else "n")
        if kind in "idx":  # mostly in the longest file, so that the sides meet
            path = choose([choose(texts), *[max(texts, key=lambda text: len(tree[text]))] * 2])
            line = self.random.randint(1, tree[path].count("\n"))
            return {"i": f"sed -i '{line}a {word}' {path}", "d": f"sed -i {line}d {path}",
                    "x": f"chmod {choose('+-')}x {path}"}[kind]
        other = choose(sorted(tree) or [path])
        if kind == "m":
            if path in tree or path.startswith(f"{other}/"):
                path = f"m{next(self.numbers)}"
            self.disputed |= words_in(tree, other)
            return f"mv {other} {path}"
        return f"rm -rf {other}" if kind == "r" else f"rm -rf {path}; " + choose([
            f"echo {word} > {path}", f"echo {word} > {path}", rf"printf '{word}\0' > {path}",
            f"ln -s {word} {path}", f"mkdir {path}; echo {word} > {path}/{choose(NAMES)}"])

    def edit(self, side):
        before = side.tree()
        command = self.choose_edit(before)
        print(command)
        (side.person if side is self.project else side.run)(command)
        after = count_words(side.tree())
        self.removed |= set(count_words(before) - after)
        self.owed[side] |= set(after)

    def submit(self, draft):
        tree = draft.tree()
        part = [self.random.choice(sorted(tree))] if tree and self.random.random() < 0.25 else None
        action = draft.submit(**{"paths": part} if part else {})
        print("paths", part, action["status"], action["result"])
        assert action["status"] in ("pending", "succeeded") or action["conflicts"], action
        if action["status"] == "pending":
            self.waiting[action["id"]] = draft, action
            while self.waiting and self.random.random() < 0.8:
                self.vote(None)
        elif action["status"] == "failed" and self.random.random() < 0.7:
            self.update(draft)

    def vote(self, _):
        if self.waiting:
            draft, action = self.waiting.pop(self.random.choice(list(self.waiting)))
            if self.random.random() < 0.2:
                draft.office.approver.act("reject", action, digest=action["digest"])
            else:
                status = draft.accept(action)["status"]
                print(status)
                assert status in ("succeeded", "stale", "cancelled")

    def update(self, draft):
        before = [draft.tree(), self.project.tree()]
        conflicts = draft.update()["conflicts"]
        print("conflicts", conflicts)
        for tree, path in itertools.product([*before, draft.tree()], conflicts):
            self.disputed |= words_in(tree, path)
        draft.run(RESOLVE)

    def check(self, side):
        """What a side has once had, it keeps."""
        has = words_in(side.tree())
        assert self.owed[side] - self.removed <= has
        self.owed[side] |= has

    def step(self):
        draft = self.random.choice(self.drafts)
        act, side = self.random.choice(
            [(self.edit, draft)] * 5 + [(self.edit, self.project)] * 3
            + [(self.submit, draft)] * 3 + [(self.vote, draft), (self.update, draft)])
        print(f"{act.__name__} {[*self.drafts, self.project].index(side)}")
        act(side)
        self.check(side)
        self.check(self.project)

    def settle(self):
        while self.waiting:
            self.vote(None)
        for draft in self.drafts * 2:
            action = draft.submit()
            if action["status"] == "failed":
                self.update(draft)
                action = draft.submit()
            done = draft.accept(action) if action["status"] == "pending" else action
            assert done["status"] == "succeeded", done
        for draft in self.drafts:
            assert draft.update()["conflicts"] == []
            assert draft.tree() == self.project.tree() and draft.changed() == {}
            draft.discard()
        left = words_in(self.project.tree())
        lost = set().union(*self.owed.values()) - self.removed - left
        assert not lost
        assert left & self.removed <= self.disputed


@pytest.mark.parametrize("seed", [0, *(
    pytest.param(seed, marks=pytest.mark.slow if seed < 3 else pytest.mark.endurance)
    for seed in range(1, 30))])
def test_edits_on_both_sides_are_never_lost(office, seed):
    model = Model(office, seed)
    for _ in range(40):
        model.step()
    model.settle()
