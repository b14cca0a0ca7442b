"""Keeps what a release stores, on each database, for later versions to open:

    ASSENT_BUILD=the/release/build python3 tests/e2e/support/keep_state.py COMMIT

Run it when a release has a new format. The keys and the tokens that it keeps guard nothing.
"""

import contextlib
import fcntl
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile

import postgres
from harness import ROOT, Gateway, eventually, one_profile
from web import Site

KEPT = ROOT / "tests/e2e/audit/kept"
RULES = [{"id": "no-rm", "effect": "deny", "command": "rm"},
         {"id": "tips", "effect": "allow", "tool": "tip",
          "budget": {"sum": "amount", "max": 5, "per": "1h"}}]
POLICY = one_profile(caller_tools=["refund", "tip"], file_write="review",
                     approval_required=["refund"], approval={"expires": "3650d"}, rules=RULES)
POLICY["profiles"]["coding"] = {"file_write": "draft", "approval_required": ["shell"],
                                "approval": {"expires": "3650d"}}


def discarded(coder):
    held = coder.shell("make")
    coder.submit("discard_draft", {})
    return held


def landed(coder, person):
    call = coder.shell("git init -q && echo work > made && git add made && git commit -qm Work")
    person.approve(call).expect(200)
    coder.wait(call)
    submission = coder.submit("submit_draft", {"summary": "A first commit"})
    person.approve(submission).expect(200)
    assert coder.wait(submission)["applied"] and submission["commits"]
    coder.submit("discard_draft", {})
    eventually(lambda: not list(coder.gateway.folder.glob("drafts/drf_*")))
    return submission


def requested(gateway, person):
    """A request by code, whose run gave up on it, and that a later run sent."""
    with contextlib.closing(Site({"/": "done"})) as site:
        gateway.reload({**POLICY, "profiles": {**POLICY["profiles"], "online": {
            "approval_required": False, "network": [site.host],
            "rules": [{"effect": "ask", "method": "POST"}]}}})
        sender = gateway.agent("sender", "online")
        run = sender.wait(sender.shell(f"curl -s -m 1 -d x {site.url}/"))
        [request] = person.get(f"/v1/actions?parent={run['id']}").json["actions"]
        person.approve(person.fetch(request)).expect(200)
        assert sender.shell(f"curl -s -d x {site.url}/")["result"]["stdout"] == "done"
    return request


def work(gateway):
    bot, bo = gateway.agent(), gateway.user()
    actions = [bot.shell("rm x"), bot.submit("tip", {"amount": 1}, reason="naïve"),
               bot.shell("echo made > file; echo kept > /tmp/artifacts/a.txt"),
               *(bot.submit("refund", {"amount": amount}) for amount in (1, 2, 3))]
    bo.approve(actions[2]).expect(200)
    bo.approve(actions[3], grant={"for": "1h"}).expect(200)
    bo.act("reject", actions[4], comment="no").expect(200)
    actions.append(bot.submit("refund", {"amount": 1}))
    bot.wait(actions[2])
    actions += [bot.submit("execute_python", {"code": "1", "interpreter": "main"}),
                bot.post("/v1/plans", {"steps": [
                    {"id": "a", "tool": "shell", "args": {"command": "true"}}]}).expect(200)]
    bot.wait(actions[-1])
    coder = gateway.agent("coder", "coding")
    actions += [coder.shell("make", draft="kept"), coder.wait(discarded(coder))]
    actions += [landed(coder, bo), requested(gateway, bo)]
    gateway.command("audit", "erase", "--action", actions[0]["id"])
    gateway.command("audit", "hold", "--action", actions[1]["id"])
    gateway.command("audit", "rotate")
    fields = "id", "status", "tool", "args", "reason", "digest", "votes", "result", "changes"
    fields += "commits", "refs", "applied", "parent"
    return {"bot": bot.token, "bo": bo.token,
            "receipt": bo.get(f"/v1/actions/{actions[2]['id']}/receipt").expect(200),
            "actions": [{name: value for name, value in bo.fetch(action).items() if name in fields}
                        for action in actions]}


def format_of(gateway):
    """The name of the kept folder for this gateway's database."""
    if gateway.database_url:
        return f"postgresql-{gateway.sql('SELECT version FROM assent_schema')[0][0]}"
    return f"format-{gateway.sql('PRAGMA user_version')[0][0]}"


def dump(url):
    """As statements that any client can run, and so without the commands of psql."""
    text = subprocess.check_output(
        [postgres.programs() / "pg_dump", "--no-owner", "--inserts", url], text=True)
    return re.sub(r"(?m)^(--.*|\\(un)?restrict .*)\n", "", text)


def keep(commit, database, scratch):
    gateway = Gateway(scratch / "state", POLICY, "{}", database=database)
    try:
        told = {"made_by": commit, "key": gateway.key(), **work(gateway.start())}
    finally:
        gateway.stop()
    folder = KEPT / format_of(gateway)
    shutil.copytree(gateway.export(), folder / "export")
    (folder / "receipt.json").write_text(json.dumps(told.pop("receipt")) + "\n")
    (folder / "told.json").write_text(json.dumps(told, indent=1) + "\n")
    shutil.copytree(gateway.folder, folder / "state", ignore=shutil.ignore_patterns(
        "assent.db-*", "coder", "sender", "drafts", "bases"))
    if gateway.database_url:
        (folder / "database.sql").write_text(dump(database))
        (folder / "state/assent.yaml").write_text("{}")
    else:
        gateway.command("backup", folder / "backup")


@contextlib.contextmanager
def fixed_folder():
    """A held action is bound to the path of its workspace. One test at a time gets this one."""
    folder = pathlib.Path("/tmp/assent-kept")
    lock = os.open(folder.parent, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(lock)


def keep_held_commit(commit, scratch):
    """As an archive, since git cannot hold a `.git`."""
    policy = one_profile(file_write="review", approval_required=False,
                         approval={"expires": "3650d"})
    gateway = Gateway(scratch / "state", policy, "{}", database="sqlite")
    try:
        bot, bo = gateway.start().agent(), gateway.user()
        git = "git -c user.name=bot -c user.email=bot@example.com"
        first = bot.shell(f"git init -q --template=; echo 1 > a; git add a; {git} commit -qm one")
        bot.wait(bo.approve(first).expect(200))
        held = bo.fetch(bot.shell(f"echo 2 > a; {git} commit -qam two; git rev-parse HEAD"))
    finally:
        gateway.stop()
    told = {"made_by": commit, "bo": bo.token,
            "action": {name: held[name] for name in ("id", "digest", "result", "changes")}}
    (gateway.folder / "told.json").write_text(json.dumps(told))
    with tarfile.open(KEPT / f"held-commit-{commit}.tar.xz", "w:xz") as archive:
        archive.add(gateway.folder, "state", filter=lambda member: (
            None if "assent.db-" in member.name else member))


if __name__ == "__main__":
    for database in "sqlite", postgres.fresh_database():
        with tempfile.TemporaryDirectory() as scratch:
            keep(sys.argv[1], database, pathlib.Path(scratch))
    with fixed_folder() as scratch:
        keep_held_commit(sys.argv[1], scratch)
