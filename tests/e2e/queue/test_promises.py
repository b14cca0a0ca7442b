"""One test, or a few, for each promise in docs/reference/security.md."""

import base64
import hashlib
import json
import os
import resource
import signal
import socket

import pytest

from faults import SYNC, switch  # noqa: F401
from harness import Gateway, assent, eventually, one_profile
from hosts import as_root

APPEND = "echo ran >> runs.txt"
APPEND_AND_LINGER = APPEND + "; sleep 100"


def runs(gateway):
    path = gateway.workspace() / "runs.txt"
    return path.read_text().count("ran") if path.exists() else 0


def writing(serve, **profile):
    gateway = serve(one_profile(**{"file_write": True, "limits": {"timeout": "110s"}, **profile}))
    return gateway, gateway.agent(), gateway.user()


def post_shell(bot, command, query=""):
    return bot.post("/v1/actions" + query, {"tool": "shell", "args": {"command": command}})


@pytest.mark.sqlite
def test_nothing_runs_unrecorded(serve):
    gateway, bot, bo = writing(serve, approval_required=["execute_python"])
    held = bot.python("open('runs.txt', 'a').write('ran')")
    unlimited = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE)

    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
    for refused in post_shell(bot, APPEND), bo.approve(held):
        assert "the log cannot be written" in refused.expect(503)["detail"]
        assert refused.headers["Retry-After"]
    assert {bot.get("/readyz").status for _ in range(30)} == {503}  # each tries the disk again
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, unlimited)
    eventually(lambda: bot.get("/readyz").status == 200)

    # Writers take turns, so anything that had been started is over once this one is.
    assert bot.shell(APPEND)["status"] == "succeeded"
    assert runs(gateway) == 1
    assert bot.fetch(held)["status"] == "pending"


@pytest.mark.sqlite
def test_nothing_runs_before_its_record_is_synced(serve, switch):
    gateway, bot, _ = writing(serve, approval_required=False)
    switch.attach(gateway)
    bot.shell("true")  # the first write to a journal is synced in any mode
    switch.persists, switch.kind = True, SYNC
    refused = post_shell(bot, APPEND)
    switch.kind = 0

    assert "the log cannot be written" in refused.expect(503)["detail"]
    assert bot.shell(APPEND)["status"] == "succeeded"
    assert runs(gateway) == 1


@pytest.mark.sqlite
def test_a_full_disk_stops_runs_until_there_is_room(tmp_path):
    disk, workspace = tmp_path / "disk", tmp_path / "workspace"
    disk.mkdir()
    workspace.mkdir()
    as_root(f"mount -t tmpfs -o size=8m,uid={os.getuid()} tmpfs {disk}")
    gateway = None
    try:
        gateway = Gateway(disk / "state", one_profile(
            file_write=True, approval_required=False, workspace=str(workspace)))
        gateway.log_path = tmp_path / "gateway.log"
        bot = gateway.start().agent()
        with pytest.raises(OSError, match="No space"):
            (disk / "ballast").write_bytes(bytes(8 << 20))
        padded = APPEND + " # " + "x" * 500_000
        assert "full" in post_shell(bot, padded).expect(503)["detail"]
        (disk / "ballast").unlink()
        assert post_shell(bot, padded).expect(200)["status"] == "succeeded"
        assert (workspace / "runs.txt").read_text() == "ran\n"
        assert gateway.verify()["agreed"] == 1
    finally:
        try:
            if gateway is not None:
                gateway.stop()
        finally:
            as_root(f"umount {disk}")


def digest_by_the_docs(gateway, action):
    records = gateway.records()
    [first] = [record for record in records if record.get("action") == action["id"]]
    request = first["payloads"]["request"]
    bound = {"origin": records[0]["origin"], "args": action["args"], "context": request["context"],
             **{key: first[key] for key in ("action", "agent", "tool", "gate")}}
    text = json.dumps(bound, sort_keys=True, separators=(",", ":")).encode()
    salt = bytes.fromhex(request["salt"])
    return "sha256:" + hashlib.sha256(b"assent action digest v1\n" + salt + text).hexdigest()


def test_what_was_approved_is_what_runs(serve):
    gateway, bot, bo = writing(serve)
    harmless, other, twin = bot.shell("true"), bot.shell(APPEND), bot.shell("true")
    assert len({harmless["digest"], other["digest"], twin["digest"]}) == 3
    assert other["digest"] == digest_by_the_docs(gateway, other)

    assert "digest" in bo.approve(other, digest=harmless["digest"]).expect(409)["detail"]
    assert "digest" in bo.act("approve", other).expect(422)["detail"]
    bo.approve(harmless).expect(200)
    assert bot.wait(harmless)["status"] == "succeeded"
    assert [bot.fetch(action)["status"] for action in (other, twin)] == ["pending"] * 2
    assert runs(gateway) == 0


@pytest.mark.parametrize("before, after", [("true\n", APPEND), (None, APPEND), ("true\n", None)])
def test_a_file_that_a_held_command_names_is_pinned(serve, before, after):
    gateway, bot, bo = writing(serve)
    script = gateway.workspace() / "job.sh"
    if before is not None:
        script.write_text(before)
    held = bot.shell("sh job.sh; " + APPEND)
    script.unlink() if after is None else script.write_text(after)

    bo.approve(held).expect(200)
    ended = bot.wait(held)
    assert (ended["status"], ended["result"], runs(gateway)) == ("stale", None, 0)
    assert "job.sh" in ended["error"]


@pytest.mark.store
def test_arguments_changed_in_the_database_never_run(tmp_path):
    gateway = Gateway(tmp_path / "state", one_profile(file_write=True)).start()
    try:
        bot, bo = gateway.agent(), gateway.user()
        held = bot.shell("echo harmless")
        gateway.sql("UPDATE payloads SET data = replace(data, 'echo harmless', ?1)", APPEND)
        assert "was changed" in bo.approve(held).expect(500)["detail"]
        later = bot.shell("true")
        bo.approve(later).expect(200)
        assert bot.wait(later)["status"] == "succeeded"
        assert runs(gateway) == 0
    finally:
        gateway.stop()


@pytest.mark.store
def test_a_held_action_survives_a_kill_and_runs_once(serve):
    gateway, bot, bo = writing(serve)
    held = bot.shell(APPEND)
    gateway.kill()
    gateway.start()
    assert bot.fetch(held) == held

    bo.approve(held).expect(200)
    assert bot.wait(held)["status"] == "succeeded"
    gateway.kill()
    gateway.start()
    bo.approve(held).expect(409)
    assert runs(gateway) == 1


def test_at_most_once_when_the_gateway_dies(serve):
    gateway, bot, _ = writing(serve, approval_required=False)
    action = post_shell(bot, APPEND_AND_LINGER, "?wait=0").expect(202)
    eventually(lambda: runs(gateway))
    gateway.kill()
    assert [record["type"] for record in gateway.records(action)] == [
        "action.submitted", "action.started"]

    gateway.start()
    assert bot.wait(action)["status"] == "unknown"
    assert bot.shell("true")["status"] == "succeeded"
    assert runs(gateway) == 1


def test_at_most_once_when_the_executor_dies(serve):
    gateway, bot, _ = writing(serve, approval_required=False)
    action = post_shell(bot, APPEND_AND_LINGER, "?wait=0").expect(202)
    eventually(lambda: runs(gateway))
    tasks = f"/proc/{gateway.process.pid}/task"
    [executor] = [child for task in os.listdir(tasks)
                  for child in open(f"{tasks}/{task}/children").read().split()]
    os.kill(int(executor), signal.SIGKILL)

    assert bot.wait(action)["status"] == "unknown"
    assert bot.shell("true")["status"] == "succeeded"
    assert runs(gateway) == 1


def test_at_most_once_when_a_second_signal_cuts_a_run_off(serve):
    gateway, bot, _ = writing(serve, approval_required=False)
    action = post_shell(bot, APPEND_AND_LINGER, "?wait=0").expect(202)
    eventually(lambda: runs(gateway))
    gateway.process.terminate()
    gateway.await_log("stopping; ", 0)
    gateway.stop()
    gateway.start()
    assert (bot.fetch(action)["status"], runs(gateway)) == ("unknown", 1)


def test_a_long_run_keeps_its_lease(serve):
    _, bot, _ = writing(serve, approval_required=False)
    assert bot.shell("sleep 7; echo done")["result"]["stdout"] == "done\n"


def test_doubt_never_allows(serve, tmp_path):
    gateway = serve({"version": 1, "agents": {"bot": "main", "lost": "homeless"}, "profiles": {
        "main": {"caller_tools": ["refund", "shell"], "approval_required": False, "rules": [
            {"id": "big", "effect": "deny", "tool": "refund", "args": {"amount": {"above": 9}}},
            {"id": "slow", "effect": "deny", "tool": "refund",
             "args": {"note": {"regex": "^(a|aa)+$"}}},
            {"id": "no-rm", "effect": "deny", "command": "rm"}]},
        "confined": {"approval_required": False, "rules": [{"effect": "deny", "command": "rm"}]},
        "homeless": {"approval_required": False, "workspace": str(tmp_path / "missing")}}})
    bot = gateway.agent()

    assert bot.submit("refund", {"amount": 1, "note": "b"})["status"] == "authorized"
    assert bot.submit("refund", {"amount": "1", "note": "b"})["status"] == "denied"
    assert bot.submit("refund", {"amount": 1, "note": "a" * 200 + "b"})["status"] == "denied"
    assert bot.shell("$PROGRAM x")["status"] == "pending"
    confined = gateway.agent("confined", "confined")
    assert [confined.shell(command)["status"] for command in ("echo x", "$PROGRAM x")] == [
        "succeeded", "pending"]
    assert gateway.agent("stranger").shell("true")["status"] == "denied"
    unbuilt = gateway.agent("lost").shell("echo ran")
    assert (unbuilt["status"], unbuilt["result"]) == ("failed", None)
    assert "missing" in unbuilt["error"]


def test_the_kernel_decides_what_is_possible(serve):
    gateway = serve(one_profile(network="none", file_write=False, caller_tools=["refund"]))
    bot, bo = gateway.agent(), gateway.user()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"""
            import socket
            for attempt in (lambda: open("runs.txt", "w"),
                            lambda: socket.create_connection({listener.getsockname()}, 5)):
                try:
                    attempt().close()
                    print("possible")
                except OSError:
                    print("impossible")
            """
        held = bot.python(code)
        bo.approve(held).expect(200)
        assert bot.wait(held)["result"]["stdout"] == "impossible\n" * 2
        control = assent("-c", held["args"]["code"], binary="/usr/bin/python3",
                         cwd=gateway.workspace())
        assert control.stdout == "possible\n" * 2

    # Nor is there a proxy to go through: the table of sockets has only its heading.
    sockets = bot.shell("wc -l < /proc/self/net/tcp")
    bo.approve(sockets).expect(200)
    assert bot.wait(sockets)["result"]["stdout"] == "1\n"

    assert held["enforcement"] == "sandbox"
    assert bot.submit("refund", {})["enforcement"] == "caller"
    assert bot.submit("refund", {}, enforcement="sandbox")["status"] == "denied"


def test_agents_never_approve_and_nobody_approves_their_own(serve):
    gateway = serve({"version": 1, "agents": {"bot": {"profile": "main", "owner": "ana"}},
                     "profiles": {"main": {}}})
    bot, peer = gateway.agent(), gateway.agent("peer", "main")
    every_role = ["approver", "auditor", "admin"]
    ana, bo, cy, di = (gateway.user(name, every_role) for name in ("ana", "bo", "cy", "di"))
    first = bot.shell("echo one", on_behalf_of=" BO ")
    held = cy.act("edit", first, digest=first["digest"], args={"command": "echo two"}).expect(200)

    for voter, reason in [(bot, "approver role"), (peer, "approver role"), (ana, "owns"),
                          (bo, "on whose behalf"), (cy, "edited")]:
        assert reason in voter.approve(held).expect(403)["detail"]
    assert bot.fetch(held)["votes"] == []
    assert [record["type"] for record in gateway.records(held)].count("vote.refused") == 5
    di.approve(held).expect(200)
    assert bot.wait(held)["result"]["stdout"] == "two\n"


def test_an_outsider_can_check_the_record(serve):
    gateway, bot, bo = writing(serve)
    held = bot.shell("echo evidence")
    bo.approve(held).expect(200)
    bot.wait(held)
    gateway.stop()
    export, key = gateway.export(), gateway.key()
    hidden = gateway.folder.rename(gateway.folder.with_name("elsewhere"))
    try:
        assert "1 agreed" in assent("audit", "verify", export, "--key", key).stdout
        signature = (export / "checkpoint").read_text().split()[-1]
        forged = base64.b64encode(base64.b64decode(signature)[:-64] + bytes(64)).decode()
        for name, old, new, complaint in [
                ("records.jsonl", '"verdict":"approve"', '"verdict":"reject"', "record 5 "),
                ("records.jsonl", '"type":"log.exported"', '"type":"log.exported","u":1',
                 "do not lead to the signed root"),
                ("checkpoint", signature, forged, "signature is wrong")]:
            true_text = (export / name).read_text()
            (export / name).write_text(true_text.replace(old, new))
            assert complaint in assent("audit", "verify", export, "--key", key, expect=1).stderr
            (export / name).write_text(true_text)
    finally:
        hidden.rename(gateway.folder)
