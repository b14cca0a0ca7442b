"""A restored gateway starts, and a restore destroys nothing."""

import json
import os
import shutil
import stat

import pytest

from harness import Gateway, assent, eventually, one_profile
from web import certificate  # noqa: F401

POLICY = one_profile(caller_tools=["ping"], approval_required=False)
SECRET = "whsec_" + "A" * 44
NOWHERE = "http://127.0.0.1:1/"


def private(path, text=SECRET, mode=0o600):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def files_in(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def billing(value):
    return [{"name": "billing", "hosts": ["billing.example.com"], "header": "X-Key",
             "value": value}]


def back_up(tmp_path, settings):
    """Makes `state` with these settings, and `saved` from it. Returns what `backup` says."""
    private(tmp_path / "state/assent.yaml", json.dumps(settings))
    assent("init", "--dir", tmp_path / "state")
    return assent("backup", tmp_path / "saved", "--dir", tmp_path / "state").stdout


def restore(tmp_path, **options):
    return assent("restore", tmp_path / "saved", "--dir", tmp_path / "new", **options)


def test_a_restored_gateway_has_every_file_that_its_settings_name(
        tmp_path, certificate):  # noqa: F811
    state = tmp_path / "state"
    for name in ("secrets/billing.key", "mcp/key", "scan/key", "..2026/oidc"):
        private(state / name)
    (state / "..data").symlink_to("..2026")
    (state / "oidc").symlink_to("..data/oidc")
    (state / "linked").symlink_to(private(tmp_path / "volume/hook").parent)
    (state / "policy.yaml").symlink_to(private(tmp_path / "checkout/p.yaml", json.dumps(POLICY)))
    (tmp_path / "alias").symlink_to(state)
    for name, source in (("tls/chain.pem", certificate),
                         ("tls/key.pem", certificate.with_suffix(".key"))):
        private(state / name, source.read_text(), 0o400)
    private(state / "assent-tool", "#!/bin/sh\n", 0o755)
    private(state / "old/export", "named by nothing")
    (state / "db").mkdir()
    said = back_up(tmp_path, {
        "database": f"{state}/db/assent",
        "public_url": "https://assent.example.com",
        "tls": {"certificate": "tls/chain.pem", "key": f"{state}/tls/key.pem"},
        "secrets": billing({"file": "secrets/billing.key"}),
        "notify": [{"name": "hook", "type": "webhook", "url": NOWHERE,
                    "secret": [{"file": "linked/hook"}, {"file": "..data/oidc"}]}],
        "mcp_servers": {"up": {"url": NOWHERE,
                               "headers": {"X-Key": {"file": f"{tmp_path}/alias/mcp/key"}}}},
        "verifiers": {"scan": {"url": NOWHERE, "secret": {"file": "../state/scan/key"}}},
        "sign_in": {"oidc": {"issuer": NOWHERE, "client_id": "assent",
                             "client_secret": {"file": "oidc"}, "roles": {"admin": ["a"]}}}})
    for lost in ("state", "volume", "checkout"):
        shutil.rmtree(tmp_path / lost)

    assert "the file" not in said + restore(tmp_path).stdout
    Gateway(tmp_path / "new", database="sqlite").start().stop()
    assert (tmp_path / "new/db/assent").exists() and not state.exists()
    assert not (tmp_path / "new/old").exists()
    assert [stat.S_IMODE((tmp_path / "new" / name).stat().st_mode)
            for name in ("tls/key.pem", "assent-tool")] == [0o400, 0o700]


def test_what_a_backup_cannot_hold_is_named(tmp_path):
    outside = private(tmp_path / "outside/key")
    private(tmp_path / "state/policy.yaml", json.dumps(one_profile(
        workspace=f"{tmp_path}/work", mounts={"/data": f"{tmp_path}/outside"})))
    backed_up = back_up(tmp_path, {
        "secrets": billing({"file": str(outside)}),
        "mcp_servers": {"up": {"command": ["server"], "env": {"KEY": {"env": "UP_KEY"}}}}})
    outside.unlink()
    restored = restore(tmp_path).stdout
    for words in (f"file {outside}", "variable UP_KEY (not set here)", "MCP server up",
                  f"workspace {tmp_path}/work (missing here)", f"mount {tmp_path}/outside\n",
                  "default workspaces", "staged changes"):
        assert words in backed_up and words in restored
    assert f"{outside}\n" in backed_up and f"{outside} (missing here)" in restored


def test_a_restore_stays_off_the_live_database(tmp_path):
    (tmp_path / "live").mkdir()
    back_up(tmp_path, {"database": f"{tmp_path}/live/log.db"})
    live = (tmp_path / "live/log.db").read_bytes()
    assert "first put an assent.yaml" in restore(tmp_path, expect=1).stderr
    assert not (tmp_path / "new").exists()
    private(tmp_path / "new/assent.yaml", "database: data/log.db")
    assert f"log in {tmp_path}/new/data/log.db" in restore(tmp_path).stdout
    assert (tmp_path / "live/log.db").read_bytes() == live


def test_a_restore_replaces_no_file_and_a_failed_one_leaves_none(tmp_path):
    private(tmp_path / "state/secrets/key")
    private(tmp_path / "state/notes")
    back_up(tmp_path, {"secrets": billing({"file": "secrets/key"})})
    new = tmp_path / "new"
    for name in ("secrets/key", "signing.key", "policy.yaml~", "restoring/mine", "assent.db-wal"):
        private(new / name, "mine")
    (new / "notes").symlink_to("not-mounted-yet")
    for name, words in (("assent.db-wal", "newest records"), ("signing.key", "signing.key")):
        before = files_in(new)
        assert words in restore(tmp_path, expect=1).stderr
        assert files_in(new) == before
        (new / name).unlink()
    before = files_in(new)
    assert f"- {new}/secrets/key\n" in restore(tmp_path).stdout
    assert before.items() <= files_in(new).items() and (new / "notes").is_symlink()


def test_a_failed_backup_can_be_tried_again(tmp_path):
    state = tmp_path / "state"
    private(state / "assent.yaml", json.dumps({"secrets": billing({"file": "checkpoint"})}))
    assent("init", "--dir", state)
    assert "rename" in assent("backup", tmp_path / "saved", "--dir", state, expect=1).stderr
    back_up(tmp_path, {})


@pytest.mark.store
def test_nothing_is_erased_between_a_restore_and_the_thaw(serve, tmp_path):
    gateway = serve(POLICY)
    bot, admin = gateway.agent(), gateway.user("ada", ["admin"])
    held, other = (bot.submit("ping", {"note": note}) for note in ("held", "other"))
    for action in (held, other):
        bot.act("claim", action).expect(200)
    gateway.command("backup", tmp_path / "saved")
    gateway.command("audit", "hold", "--action", held["id"])
    [made] = [record["time"] for record in gateway.records() if record["type"] == "log.backed_up"]
    gateway.stop()

    # In place, where an action from after the backup has left its staged changes.
    staged = private(gateway.folder / "staged" / f"act_{'0' * 32}" / "contents")
    for path in gateway.folder.glob("assent.db*"):
        os.remove(path)
    gateway.empty_database()
    (gateway.folder / "assent.yaml").write_text("retention: 1s")
    said = gateway.command("restore", tmp_path / "saved").stdout
    gateway.start().await_log("retention waits", 0)
    admin.post("/v1/thaw", {"agent": "bot"}).expect(200)
    for what in (("--action", other["id"]), ("--user", "ada"), ("--older-than", "1s")):
        assert "assent thaw" in gateway.command("audit", "erase", *what, expect=1).stderr
    assert bot.fetch(held)["args"] and bot.fetch(other)["args"] and staged.exists()
    for words in (made, "legal holds", "erasures", "disabled", "rotated", "freezes", "spending",
                  "rate counts", "idempotency keys", "can run again"):
        assert words in said

    gateway.command("audit", "hold", "--action", held["id"])
    admin.post("/v1/thaw").expect(200)
    admin.post("/v1/freeze").expect(200)
    eventually(lambda: bot.fetch(other)["args"] is None)
    assert bot.fetch(held)["args"] == {"note": "held"}
