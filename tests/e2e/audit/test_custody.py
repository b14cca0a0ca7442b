"""Keys, checkpoints that leave the machine, backups and restores."""

import re
import shutil
import threading

from cryptography.hazmat.primitives import serialization

import pytest

from forgery import Forgery, failure, forge, secret_key
from harness import ROOT, Client, Gateway, assent, eventually, one_profile
from receivers import Webhook, connect  # noqa: F401

POLICY = one_profile(caller_tools=["ping", "refund"], approval_required=["refund", "shell"])
ARTIFACT = ("import os; os.makedirs('/tmp/artifacts', exist_ok=True);"
            "open('/tmp/artifacts/a.txt', 'w').write('kept')")


def first_key(gateway):
    return gateway.command("audit", "key", "--first").stdout.strip()


def test_the_verifier_follows_rotations_from_the_first_key(serve, tmp_path):
    gateway = serve(POLICY)
    bot = gateway.agent()
    action, keys = bot.submit("ping", {}), [gateway.key()]
    (tmp_path / "kept").write_bytes(bot.get("/v1/audit/checkpoint").body)
    for _ in range(2):
        keys.append(gateway.command("audit", "rotate").stdout.strip())
        assert bot.submit("ping", {})["status"] == "authorized"
    assert len(set(keys)) == 3 and (first_key(gateway), gateway.key()) == (keys[0], keys[2])
    assert bot.get("/v1/audit/key").body.decode().strip() == keys[2]
    assert [path.name for path in gateway.folder.glob("signing*")] == ["signing.key"]

    (tmp_path / "receipt").write_bytes(bot.get(f"/v1/actions/{action['id']}/receipt").body)
    for key in keys:
        assert "rotated 2 times" in assent("audit", "verify", gateway.export(), "--key", key,
                                           "--extends", tmp_path / "kept").stdout
        assent("audit", "verify", tmp_path / "receipt", "--key", key)
    gateway.kill()
    assert gateway.start().verify()["agreed"] == 3


def test_a_rotation_needs_both_keys_and_ends_the_old_ones_power(serve, tmp_path):
    gateway = serve(POLICY)
    old_key, old_secret = gateway.key(), secret_key(gateway)
    gateway.command("audit", "rotate")
    export = gateway.export()
    assert "not signed by this key" in failure(
        Forgery(export, old_key, old_secret, tmp_path / "old").sign(), old_key)
    for kept, replaced in (("old_signature", "new_signature"), ("new_signature", "old_signature")):
        log = forge(gateway, tmp_path / "forged", export)
        assert log.verdict()["ok"]
        [rotation] = log.find("key.rotated")
        rotation[replaced] = rotation[kept]
        assert f"record {rotation['index']} " in failure(log.sign(), old_key)

    # The new key alone cannot change what the old one signed.
    log = forge(gateway, tmp_path / "forged", export)
    log.records[1]["actor"] = "somebody"
    assert "sign" in failure(log.sign(), old_key)


def test_a_rotation_that_was_cut_off_leaves_a_key_that_fits(serve):
    gateway = serve(POLICY)
    gateway.stop()
    path, following = gateway.folder / "signing.key", gateway.folder / "signing.key.next"
    old = path.read_bytes()
    gateway.command("audit", "rotate")
    new = path.read_bytes()
    # First after the record was committed, then before the next one was.
    for in_place, beside in (old, new), (new, old):
        path.write_bytes(in_place)
        following.touch(0o600)
        following.write_bytes(beside)
        gateway.start().stop()
        assert path.read_bytes() == new


@pytest.mark.slow
def test_the_key_file_can_be_encrypted(serve):
    gateway = serve(POLICY, "key_passphrase: {env: PHRASE}", env={"PHRASE": "correct horse"})
    bot = gateway.agent()  # later, it would wait for the log while the gateway decrypts the new key
    gateway.command("audit", "rotate")
    pem = (gateway.folder / "signing.key").read_bytes()
    assert b"ENCRYPTED PRIVATE KEY" in pem
    serialization.load_pem_private_key(pem, b"correct horse")
    assert bot.submit("ping", {})["status"] == "authorized"
    gateway.stop()
    gateway.start()
    for env, cause in ({"PHRASE": "wrong"}, "passphrase"), ({}, "PHRASE"):
        assert cause in gateway.command("agent", "add", "late", env=env, expect=1).stderr


def test_a_restore_finds_the_passphrase_that_the_backup_holds(tmp_path):
    state = tmp_path / "state"
    state.mkdir(0o700)
    (state / "keys").mkdir()
    (state / "assent.yaml").write_text("key_passphrase: {file: keys/phrase}")
    (state / "keys/phrase").write_text("correct horse")
    (state / "keys/phrase").chmod(0o600)
    assent("init", "--dir", state)
    assent("backup", tmp_path / "saved", "--dir", state)
    assent("restore", tmp_path / "saved", "--dir", tmp_path / "restored")
    assert b"ENCRYPTED" in (tmp_path / "restored/signing.key").read_bytes()
    assent("agent", "add", "late", "--dir", tmp_path / "restored")


def test_checkpoints_leave_on_a_schedule_and_catch_a_rollback(connect, tmp_path):  # noqa: F811
    hook, other = Webhook(), Webhook("other")
    hook.config["events"] = ["audit.checkpoint"]
    gateway = connect(POLICY, hook, other, checkpoint_every="1s")
    bot = gateway.agent()
    earlier = gateway.export()
    bot.submit("ping", {})
    size = int(bot.get("/v1/audit/checkpoint").body.split()[1])
    call = eventually(lambda: next(
        (call for call in hook.arrived() if call.json["data"]["size"] >= size), None))
    assert call.json["type"] == "audit.checkpoint" and "webhook-signature" in call.headers
    assert {call.json["type"] for call in other.calls} <= {"action.authorized"}

    (tmp_path / "body").write_bytes(call.body)
    (tmp_path / "note").write_text(call.json["data"]["checkpoint"])
    for kept in tmp_path / "body", tmp_path / "note":
        assent("audit", "verify", gateway.export(), "--key", gateway.key(), "--extends", kept)
        assert "does not extend" in failure(earlier, gateway.key(), "--extends", kept)
    count = len(hook.arrived())
    eventually(lambda: len(hook.arrived()) > count)  # also when nothing has happened


def restored(tmp_path, backup):
    """A gateway on a new folder, and a new database of the kind that the tests run on."""
    gateway = Gateway(tmp_path / "restored", POLICY)
    config = (gateway.folder / "assent.yaml").read_text()
    shutil.rmtree(gateway.folder)
    gateway.empty_database()
    gateway.folder.mkdir(0o700)
    (gateway.folder / "assent.yaml").write_text(config)
    gateway.command("restore", backup)
    return gateway


@pytest.mark.store
def test_a_restore_starts_frozen_and_runs_nothing_that_was_open(serve, tmp_path):
    source = serve(POLICY)
    bot, bo, admin = source.agent(), source.user(), source.user("ada", ["admin"])
    done, pending, authorized = bot.python(ARTIFACT), bot.shell("echo 1"), bot.submit("ping", {})
    running = bot.post("/v1/actions?wait=0", {
        "tool": "execute_python", "args": {"code": "import time; time.sleep(100)"}}).expect(202)
    bo.approve(bot.submit("refund", {}), grant={"for": "1h"}).expect(200)
    source.command("backup", tmp_path / "backup")
    bot.act("cancel", running)
    bot.act("claim", authorized).expect(200)
    (tmp_path / "kept").write_bytes(bot.get("/v1/audit/checkpoint").body)

    gateway = restored(tmp_path, tmp_path / "backup").start()
    try:
        bot, admin = (Client(gateway, client.name, client.token) for client in (bot, admin))
        assert [bot.fetch(action)["status"] for action in (done, pending, running)] == [
            "succeeded", "unknown", "unknown"]
        assert bot.get(f"/v1/actions/{done['id']}/artifacts/a.txt").body == b"kept"
        assert bot.submit("ping", {})["status"] == "denied"
        admin.post("/v1/thaw").expect(200)
        assert "restore" in bot.act("claim", authorized).expect(409)["detail"]
        assert bot.submit("refund", {})["status"] == "pending"
        assert bot.python("print(1)")["status"] == "succeeded"
    finally:
        gateway.stop()
    assert {"log.backed_up", "log.restored", "grant.revoked"} <= {
        record["type"] for record in gateway.records()}
    export = gateway.export()
    assent("audit", "verify", export, "--key", source.key(),
           "--extends", tmp_path / "backup/checkpoint")
    assert "does not extend" in failure(export, source.key(), "--extends", tmp_path / "kept")


@pytest.mark.store
def test_a_backup_under_load_holds_all_that_was_acknowledged_before_it(serve, tmp_path):
    source = serve(POLICY)
    bot, acknowledged, is_done = source.agent(), [], threading.Event()

    def load():
        while not is_done.is_set():
            acknowledged.append(bot.submit("ping", {})["id"])

    thread = threading.Thread(target=load)
    thread.start()
    try:
        before = eventually(lambda: len(acknowledged) > 50 and list(acknowledged))
        source.command("backup", tmp_path / "backup")
    finally:
        is_done.set()
        thread.join()
    gateway = restored(tmp_path, tmp_path / "backup")
    assert set(before) <= {record.get("action") for record in gateway.records()}
    assert gateway.verify()["ok"]
    assert all(path.stat().st_mode & 0o077 == 0 for path in (tmp_path / "backup").rglob("*"))


def test_a_restore_replaces_no_log_and_takes_no_broken_backup(serve, tmp_path):
    gateway = serve(POLICY, database="sqlite")
    backup = tmp_path / "backup"
    gateway.command("backup", backup)
    assert "not empty" in gateway.command("backup", backup, expect=1).stderr
    assert "never replaces" in gateway.command("restore", backup, expect=1).stderr

    def refusal():
        done = assent("restore", backup, "--dir", tmp_path / "new", expect=1)
        assert not (tmp_path / "new/assent.db").exists()
        return done.stderr

    gateway.agent()
    (backup / "checkpoint").write_text(gateway.command("audit", "checkpoint").stdout)
    assert "not the one that its checkpoint signs" in refusal()
    (backup / "checkpoint").unlink()
    assert "not a whole backup" in refusal()


@pytest.mark.store
def test_copies_know_every_table_and_column(serve):
    gateway = serve(POLICY, database="sqlite")
    listed = re.findall(r'{"(\w+)", (\d+)}', (ROOT / "approvals/store/copy.c").read_text())
    assert {name: int(count) for name, count in listed} == {
        name: len(gateway.sql(f"PRAGMA table_info({name})"))
        for name in gateway.tables() if name not in ("head", "sqlite_sequence")}
