"""What earlier versions stored opens, whole. keep_state.py made these folders."""

import json
import shutil

import pytest

import postgres
from harness import Client, Gateway, assent
from keep_state import KEPT

FOLDERS = pytest.mark.parametrize("kept", sorted(KEPT.iterdir()), ids=lambda path: path.name)


def test_one_is_of_the_current_format(tmp_path):
    [(version,)] = Gateway(tmp_path / "state", database="sqlite").sql("PRAGMA user_version")
    assert (KEPT / f"format-{version}").exists()


@FOLDERS
def test_an_old_export_verifies(kept):
    key = json.loads((kept / "told.json").read_text())["key"]
    verdict = json.loads(assent("audit", "verify", kept / "export", "--key", key, "--json").stdout)
    assert verdict["agreed"] >= 7


@FOLDERS
def test_an_old_state_folder_opens_and_goes_on(kept, tmp_path):
    told = json.loads((kept / "told.json").read_text())
    folder = shutil.copytree(kept / "state", tmp_path / "state",
                             ignore=shutil.ignore_patterns("workspaces"))
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    gateway = Gateway(folder, database="sqlite")
    if postgres.IS_CHOSEN:
        url = postgres.fresh_database()
        gateway.command("migrate", "--to", url)
        gateway.database_url = url
    assert gateway.command("audit", "checkpoint").stdout == (kept / "export/checkpoint").read_text()

    bot, bo = (Client(gateway, name, told[name]) for name in ("bot", "bo"))
    try:
        gateway.start()
        for action in told["actions"]:
            now = bo.fetch(action)
            if (action["status"], now["status"]) == ("pending", "expired"):
                now["status"] = "pending"
            assert action.items() <= now.items()
        assert len(bo.get("/v1/actions?tool=refund").json["actions"]) == 4
        assert bot.get(f"/v1/actions/{told['actions'][2]['id']}/artifacts/a.txt").body == b"kept\n"
        assert bo.approve(bot.submit("refund", {"amount": 9})).json["status"] == "authorized"
    finally:
        gateway.stop()
    assent("audit", "verify", gateway.export(), "--key", told["key"],
           "--extends", kept / "export/checkpoint")
