"""A set's list, patches and files: whole, checked, kept, erased, and no way round the policy."""

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
from datetime import datetime, timezone
from urllib.parse import quote, urlencode

import pytest

import postgres
from cluster import Cluster, at
from drafting import GIT
from forgery import forge
from harness import Gateway, eventually
from plans import plan, step

UNREADABLE = [{"effect": "ask", "tool": "read_file", "path": "pay.csv"}]
POLICY = {"version": 1, "agents": {"bot": "reviewed"}, "profiles": {
    "reviewed": {"file_write": "review", "approval_required": False, "rules": UNREADABLE},
    "drafting": {"file_write": "draft", "approval_required": False, "rules": UNREADABLE}}}
PNG = b"\x89PNG\r\n\x1a\n\0\0"
LONG = "".join(f"line {number}\n" for number in range(150_000)).encode()
MAKE_LONG = "seq -f 'line %.0f' 0 149999 > long"


@pytest.fixture(scope="module")
def gateway(serve_shared):
    made = serve_shared(POLICY)
    made.approver = made.user()
    return made


def read(client, action, what, headers=None, **query):
    return client.request("GET", f"/v1/actions/{action['id']}/{what}?{urlencode(query)}",
                          headers=headers)


def outline(client, action):
    return client.get(f"/v1/actions/{action['id']}?view=outline").expect(200)


def agent_with(gateway, name, profile, files):
    bot = gateway.agent(name, profile)
    for path, content in files.items():
        (gateway.workspace(name) / path).write_bytes(content)
        owner = gateway.workspace(name).stat()
        os.chown(gateway.workspace(name) / path, owner.st_uid, owner.st_gid)
    return bot


def stored(gateway, action):
    """The names of its review files, staged or kept."""
    if gateway.database_url:
        rows = gateway.sql("SELECT DISTINCT name FROM files WHERE action = ?1", action["id"])
        return {name for name, in rows if name.startswith("+")}
    return {name for kind in ("staged", "artifacts") for name in names_in(
        gateway.folder / kind / action["id"]) if name.startswith("+")}


def names_in(folder):
    with contextlib.suppress(FileNotFoundError):
        return os.listdir(folder)
    return []


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


@pytest.mark.store
def test_a_large_set_is_read_whole_until_it_is_erased(gateway, tmp_path):
    bo, odd = gateway.approver, 'a "b"\u202e\n.svg'
    bot = agent_with(gateway, "large", "reviewed", {"was": LONG[:898], "logo": PNG + b"1"})
    shutil.copytree(gateway.workspace("large"), tmp_path / "before")
    held = bot.shell(f"{MAKE_LONG}; mkdir src; for n in $(seq 100 250); do echo $n > src/$n; done; "
                     f"mv was is; echo more >> is; printf 2 >> logo; echo '<svg>' > '{odd}'; "
                     "echo 1 > yarn.lock; echo 1 > src/Makefile")
    brief, whole = outline(bo, held), bo.fetch(held)
    totals = brief["change_totals"]
    assert totals == whole["change_totals"] and brief == {**whole, "changes": []}
    assert totals == {"files": len(whole["changes"]) - 1, "added_lines": 150_155,
                      "removed_lines": 0, "runs_later": {"install": 1, "dependencies": 1},
                      "hidden_characters": 1, "whole": True}
    assert brief["choices"]["approve"]["allowed"]
    assert not any("review" in change for change in whole["changes"])

    first = read(bo, held, "changes").expect(200)
    last = read(bo, held, "changes", cursor=first["next_cursor"]).expect(200)
    listed = first["changes"] + last["changes"]
    assert (len(listed), last["next_cursor"], last["totals"]) == (totals["files"], None, totals)
    assert (listed[0]["path"], listed[-1]["path"]) == ("src/Makefile", "yarn.lock")
    assert not any({"diff", "truncated", "review"} & set(change) for change in listed)

    patch = read(bo, held, "patch", path="long").body
    assert patch.endswith(b"+line 149999\n")
    assert [len(patch)] == [change["diff_bytes"] for change in listed if change["path"] == "long"]
    part = read(bo, held, "file", {"Range": "bytes=1000000-1100000"}, path="long", side="new")
    assert (part.status, part.body) == (206, LONG[1_000_000:1_100_001])
    assert part.headers["Content-Range"] == f"bytes 1000000-1100000/{len(LONG)}"
    assert read(bo, held, "file", path="is", side="old").body == LONG[:898]
    assert read(bo, held, "file", path="was", side="new").body == LONG[:898] + b"more\n"
    assert read(bo, held, "file", path="logo", side="old").headers["Content-Type"] == "image/png"
    headers = read(bo, held, "file", path=odd, side="new").headers
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["Content-Disposition"].startswith('attachment; filename="a _b___.svg"')
    assert "sandbox" in headers["Content-Security-Policy"]

    for what, query, code, cause in [
            ("changes", {"cursor": "999"}, 422, "cursor"), ("changes", {"limit": 0}, 422, "limit"),
            ("changes", {"part": "commits/0"}, 404, "no part"),
            ("patch", {"path": "../long"}, 404, "no file"), ("file", {"side": "new"}, 422, "path"),
            ("file", {"path": "long"}, 422, "side"), ("patch", {"path": "long\0"}, 422, "text"),
            ("file", {"path": "long", "side": "old"}, 404, "no old content"),
            ("artifacts/" + quote("+review"), {}, 404, "no artifact")]:
        assert cause in read(bo, held, what, **query).expect(code)["detail"]
    for bad, code in ("bytes=9999999-", 416), ("lines=1-2", 400):
        assert "Range" in read(bo, held, "patch", {"Range": bad}, path="is").expect(code)["detail"]

    voted = bo.post(f"/v1/actions/{held['id']}/approve?view=outline", {"digest": held["digest"]})
    assert (voted.expect(200)["changes"], voted.json["change_totals"]) == ([], totals)
    assert bot.wait(held)["applied"]
    eventually(lambda: not (gateway.folder / "staged" / held["id"]).exists())
    subprocess.run(["git", "apply"], input=read(bo, held, "patch").body, cwd=tmp_path / "before",
                   check=True)
    assert files_in(tmp_path / "before") == files_in(gateway.workspace("large"))

    hold = gateway.routine("audit", "hold", "--action", held["id"])
    gateway.command("audit", "erase", "--action", held["id"], expect=1)
    assert stored(gateway, held) == {"+review", "+listing"}
    gateway.routine("audit", "release", hold)
    gateway.command("audit", "erase", "--action", held["id"])
    assert stored(gateway, held) == set() and "change_totals" not in outline(bo, held)
    for what, query in ("changes", {}), ("patch", {}), ("file", {"path": "is", "side": "old"}):
        assert "erased" in read(bo, held, what, **query).expect(404)["detail"]


def test_an_agent_reads_no_more_than_the_policy_lets_it(gateway):
    bo, pay = gateway.approver, b"".join(b"salary %d\n" % number for number in range(50))
    bot = agent_with(gateway, "nosy", "reviewed", {"pay.csv": pay, "open": b"old\n"})
    other = agent_with(gateway, "other", "drafting", {"pay.csv": pay})
    every = [("changes", {}), ("patch", {}), ("patch", {"path": "pay.csv"}),
             ("file", {"path": "pay.csv", "side": "old"}), ("receipt", {}),
             ("patch", {"path": "copy"}), ("file", {"path": "copy", "side": "old"})]

    write = bot.submit("write_file", {"path": "pay.csv", "content": "x\n" * 20_000})
    planned = plan(bot, step("pay", "write_file", path="pay.csv", content="y\n"))
    other.shell("mv pay.csv copy; sed -i 1d copy")
    moved = other.submit("submit_draft", {"summary": "A move"})
    for agent, action, part in (bot, write, {}), (bot, planned, {"part": "previews/pay"}), (
            other, moved, {}):
        assert read(bo, action, "file", path="pay.csv", side="old", **part).body == pay
        assert read(agent, action, "file", path="pay.csv", side="old", **part).status == 403
        assert read(agent, action, "changes", **part).json["totals"]["removed_lines"] == 0
        for what, query in every:
            body = read(agent, action, what, **query, **({} if what == "receipt" else part)).body
            assert not re.search(rb'salary 0|renamed_from|removed_lines\\?":(1|50)', body), what
            assert read(other if agent is bot else bot, action, what, **query).status == 404
    assert b'"removed_lines":50' not in bot.get("/v1/actions?view=summary").body

    # Its code has read them, and it gets their excerpts, but a whole file only as read_file would.
    run = bot.shell("echo new | tee open >> pay.csv")
    assert read(bot, run, "file", path="open", side="old").body == b"old\n"
    assert read(bot, run, "file", path="pay.csv", side="old").status == 403
    assert read(bot, run, "patch", path="pay.csv").headers["Assent-Excerpt"] == "true"

    bo.act("reject", planned).expect(200)
    eventually(lambda: not (gateway.folder / "staged" / planned["id"]).exists())
    assert read(bo, planned, "patch", part="previews/pay").body.endswith(b"+y\n")
    gateway.command("audit", "erase", "--action", planned["id"])
    assert stored(gateway, planned) == set()


def test_an_outline_knows_when_a_new_policy_denies_its_changes(serve):
    gateway = serve(POLICY)
    bo, held = gateway.user(), gateway.agent().shell("seq 9999 > pay.csv")
    gateway.user("newcomer")
    assert outline(bo, held)["choices"]["approve"]["allowed"]
    rules = [{"effect": "deny", "tool": "write_file", "path": "pay.csv"}]
    gateway.reload({**POLICY, "profiles": {"reviewed": {**POLICY["profiles"]["reviewed"],
                                                        "rules": rules}}})
    assert "now denies" in outline(bo, held)["choices"]["approve"]["because"]


def test_a_commit_has_its_own_totals_and_files(gateway, tmp_path):
    bo, bot = gateway.approver, gateway.agent("committer", "drafting")
    bot.shell(f"git init -q; seq 9999 > .envrc; git add .; {GIT} commit -qm In; "
              f"git rm -q .envrc; {GIT} commit -qm Out")
    held = bot.submit("submit_draft", {"summary": "Nothing"})
    shown = outline(bo, held)
    assert [(commit["message"].strip(), commit["changes"], commit["change_totals"]["runs_later"])
            for commit in shown["commits"]] == [("In", [], {"config": 1}), ("Out", [], {})]
    assert read(bo, held, "file", part="commits/1", path=".envrc", side="old").body.endswith(
        b"\n9999\n")
    bo.act("reject", held).expect(200)
    assert outline(bo, held)["error"] == bo.fetch(held)["error"]
    again = bot.submit("submit_draft", {"summary": "Nothing"})
    assert [one["id"] for one in read(bo, again, "repeats").json["actions"]] == [held["id"]]

    fewer = {**shown["commits"][0]["change_totals"], "added_lines": 1}
    for place, lie in enumerate([{"message": "Kind"}, {"change_totals": fewer}]):
        log = forge(gateway, tmp_path / f"forged{place}")
        log.rewrite(log.find("action.staged", action=again["id"])[0], "outline", lambda logged: {
            **logged, "commits": [{**logged["commits"][0], **lie}, logged["commits"][1]]})
        assert "outline is not that of its changes" in log.verdict()["findings"][0]


@pytest.mark.store
def test_altered_bytes_are_an_error_and_a_cut_file_leaves_the_excerpt(gateway):
    bo, bot = gateway.approver, gateway.agent("altered", "reviewed")
    held = bot.shell(MAKE_LONG)

    def alter(name, old, new):
        if gateway.database_url:
            for part, data in gateway.sql("SELECT part, data FROM files WHERE action = ?1 "
                                          "AND name = ?2", held["id"], name):
                gateway.sql("UPDATE files SET data = ?4 WHERE action = ?1 AND name = ?2 "
                            "AND part = ?3", held["id"], name, part, data.replace(old, new))
        else:
            path = gateway.folder / "staged" / held["id"] / name
            path.write_bytes(path.read_bytes().replace(old, new))

    alter("+review", b"line 149000\n", b"evil 149000\n")
    read(bo, held, "file", {"Range": "bytes=-99999"}, path="long", side="new").expect(500)
    with pytest.raises(Exception, match="IncompleteRead"):
        read(bo, held, "patch")
    alter("+listing", b"150000", b"     1")
    read(bo, held, "changes").expect(500)

    assert outline(bo, held)["change_totals"]["whole"]
    if gateway.database_url:
        gateway.sql("DELETE FROM files WHERE action = ?1 AND name = '+review' AND part > 0",
                    held["id"])
    else:
        os.truncate(gateway.folder / "staged" / held["id"] / "+review", 1000)
    assert not outline(bo, held)["change_totals"]["whole"]
    listed, patch = read(bo, held, "changes").json, read(bo, held, "patch", path="long")
    assert not listed["totals"]["whole"] and listed["changes"][0]["truncated"]
    assert patch.headers["Assent-Excerpt"] == "true" and b"cut here" in patch.body[-100:]
    assert "excerpt" in read(bo, held, "file", path="long", side="new").expect(404)["detail"]


@pytest.mark.slow
@pytest.mark.store
def test_a_review_past_its_limit_goes_when_its_action_ends(serve):
    gateway = serve({"version": 1, "agents": {"bot": "main"}, "profiles": {"main": {
        "file_write": True, "approval_required": False,
        "limits": {"disk": "1GB", "memory": "1GB", "timeout": "100s"},
        "rules": [{"effect": "ask", "tool": "write_file", "path": "asked*"}]}}})
    bo, bot = gateway.user(), gateway.agent()
    for name, megabytes, is_kept in [("free", 17, False), ("asked", 17, True),
                                     ("asked-more", 130, False)]:
        action = bot.shell(f"head -c {megabytes}M /dev/urandom | dd status=none of={name}")
        if name.startswith("asked"):
            assert action["status"] == "pending", action["error"]
            [entry] = action["changes"]
            body = read(bo, action, "file", path=name, side="new").body
            assert entry["new_hash"] == "sha256:" + hashlib.sha256(body).hexdigest()
            bo.act("reject", action).expect(200)
        eventually(lambda: not (gateway.folder / "staged" / action["id"]).exists())
        assert bool(stored(gateway, action)) == is_kept
        assert outline(bo, action)["change_totals"]["whole"] == is_kept
        assert read(bo, action, "file", path=name, side="new").status == (200 if is_kept else 404)


@pytest.mark.store
def test_unasked_edits_leave_no_copies_of_large_files_and_all_copies_are_erased(serve):
    asks = [{"effect": "ask", "tool": "write_file", "path": "asked"}]
    profile = {"file_write": True, "approval_required": False, "hide": [".env"]}
    gateway = serve({"version": 1,
                     "profiles": {"free": profile, "ruled": {**profile, "rules": asks}}})
    bo, kept = gateway.user(), []
    for name in "free", "ruled":
        bot = gateway.agent(name, name)
        cut, edit, small = map(bot.shell, [MAKE_LONG, "sed -i 5s/line/word/ long", "echo 1 > a"])
        eventually(lambda: not names_in(gateway.folder / "staged"))
        assert [bool(stored(gateway, each)) for each in (cut, edit, small)] == [True, False, True]
        assert not outline(bo, edit)["change_totals"]["whole"]
        assert b"\n-line 4\n+word 4\n" in read(bo, edit, "patch").body
        kept.append([cut, small])
        if name == "free":
            gateway.command("audit", "erase", "--before", datetime.now(timezone.utc).isoformat())
    assert [any(stored(gateway, each) for each in own) for own in kept] == [False, True]
    gateway.stop()
    with open(gateway.folder / "assent.yaml", "a") as settings:
        settings.write("\nretention: 1s\n")
    gateway.start()
    eventually(lambda: not any(stored(gateway, each) for each in kept[1]))


@pytest.mark.store
def test_reviews_outlast_a_crash_and_a_restore(serve, tmp_path):
    gateway = serve(POLICY)
    bo, bot = gateway.user(), gateway.agent()
    ended, held = bot.shell("echo ended > a"), bot.shell("echo held > a")
    bo.act("reject", ended).expect(200)
    gateway.kill()
    gateway.start()
    assert read(bo, held, "file", path="a", side="new").body == b"held\n"
    gateway.command("backup", tmp_path / "saved")
    gateway.stop()

    shutil.rmtree(gateway.folder)
    gateway.empty_database()
    gateway.database_url, url = None, gateway.database_url  # the backup's settings name it
    gateway.command("restore", tmp_path / "saved")
    gateway.database_url = url
    gateway.start()
    for action, content in (ended, b"ended\n"), (held, b"held\n"):
        assert read(bo, action, "file", path="a", side="new").body == content


@pytest.mark.slow
@pytest.mark.postgresql
def test_a_move_to_postgresql_brings_reviews_along(tmp_path):
    old, url = Gateway(tmp_path / "old", POLICY, database="sqlite"), postgres.fresh_database()
    with contextlib.ExitStack() as stack:
        stack.callback(old.stop)
        bot, bo = old.start().agent(), old.user()
        ended, held = bot.shell(MAKE_LONG), bot.shell(MAKE_LONG)
        bo.act("reject", ended).expect(200)
        old.stop()
        old.command("migrate", "--to", url)
        old.database_url = url
        for name in "staged", "artifacts":
            shutil.rmtree(old.folder / name)
        old.start()
        for action in ended, held:
            assert read(bo, action, "file", path="long", side="new").body == LONG


@pytest.mark.postgresql
def test_every_node_reads_a_review(tmp_path):
    with Cluster(tmp_path, postgres.fresh_database(), POLICY) as nodes:
        bot, far = nodes.first.agent(), at(nodes.add(), nodes.first.user())
        held = bot.shell(MAKE_LONG)
        nodes.first.stop()
        assert read(far, held, "patch", path="long").body.endswith(b"+line 149999\n")
        far.act("reject", held).expect(200)
        assert read(far, held, "file", path="long", side="new").body == LONG


def test_text_that_replaces_a_binary_file_takes_a_note_on_a_line(gateway):
    held = agent_with(gateway, "noted", "reviewed", {"logo": PNG}).shell("echo text > logo")
    for side, code in ("old", 422), ("new", 200):
        gateway.approver.post(f"/v1/actions/{held['id']}/reject", {"notes": [
            {"path": "logo", "side": side, "line": 1, "text": "Why?"}]}).expect(code)


def test_sample_hooks_do_not_crowd_out_a_real_one(gateway):
    held = gateway.agent("hooked", "reviewed").shell(
        "git init -q; cd .git/hooks; cp update.sample update")
    listed = read(gateway.approver, held, "changes").json["changes"]
    assert [change["path"] for change in listed
            if "runs_later" in change and "hooks/" in change["path"]] == [".git/hooks/update"]
