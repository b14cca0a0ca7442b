"""What earlier versions stored opens, whole. keep_state.py made these folders."""

import json
import shutil
import subprocess

import pytest

import postgres
from harness import Client, Gateway, assent
from keep_state import KEPT, fixed_folder, format_of


def each_kept(part):
    """Runs a test for each folder that has this part."""
    return pytest.mark.parametrize("kept", [
        pytest.param(path.parent, id=path.parent.name, marks=[pytest.mark.postgresql]
                     if part == "state" and path.with_name("database.sql").exists() else [])
        for path in sorted(KEPT.glob(f"*/{part}"))])


def cut_to(then, now):
    """`now`, without the fields that have been added since `then`."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: cut_to(then[key], value) for key, value in now.items() if key in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [cut_to(*pair) for pair in zip(then, now)]
    return now


def told_by(kept):
    return json.loads((kept / "told.json").read_text())


def private_copy(folder, target):
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns("workspaces"))
    for path in target.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    return target


def test_one_is_of_the_current_format(tmp_path):
    assert (KEPT / format_of(Gateway(tmp_path / "state"))).exists()


def test_the_first_release_made_one_on_each_database():
    for name in "format-8", "postgresql-9":
        assert told_by(KEPT / name)["made_by"] == "d642582"


@each_kept("export")
def test_an_old_export_verifies(kept):
    key = told_by(kept)["key"]
    verdict = json.loads(assent("audit", "verify", kept / "export", "--key", key, "--json").stdout)
    assert verdict["agreed"] >= 7


@each_kept("receipt.json")
def test_an_old_receipt_verifies(kept):
    assent("audit", "verify", kept / "receipt.json", "--key", told_by(kept)["key"])


def open_state(kept, tmp_path):
    folder = private_copy(kept / "state", tmp_path / "state")
    if (kept / "database.sql").exists():
        url = postgres.fresh_database()
        postgres.execute(url, (kept / "database.sql").read_text())
        (folder / "assent.yaml").write_text(f"database: {url}\n")
        return Gateway(folder, database=url)
    gateway = Gateway(folder, database="sqlite")
    if postgres.IS_CHOSEN:
        url = postgres.fresh_database()
        gateway.command("migrate", "--to", url)
        gateway.database_url = url
    return gateway


@pytest.mark.store
@each_kept("state")
def test_an_old_state_folder_opens_and_goes_on(kept, tmp_path):
    told, gateway = told_by(kept), open_state(kept, tmp_path)
    assert gateway.command("audit", "checkpoint").stdout == (kept / "export/checkpoint").read_text()

    bot, bo = (Client(gateway, name, told[name]) for name in ("bot", "bo"))
    try:
        gateway.start()
        for action in told["actions"]:
            now = bo.fetch(action)
            if (action["status"], now["status"]) == ("pending", "expired"):
                now["status"] = "pending"
            assert cut_to(action, now) == action
        assert len(bo.get("/v1/actions?tool=refund").json["actions"]) == 4
        approved = bo.get("/v1/actions?approved_by=bo&q=1&tool=refund").json["actions"]
        assert ["grant" in action for action in approved] == [True, False]
        assert bot.get(f"/v1/actions/{told['actions'][2]['id']}/artifacts/a.txt").body == b"kept\n"
        assert bo.approve(bot.submit("refund", {"amount": 9})).json["status"] == "authorized"
        if "made_by" in told:  # and then its held action has ten years
            assert bo.approve(told["actions"][5]).json["status"] == "authorized"
    finally:
        gateway.stop()
    assent("audit", "verify", gateway.export(), "--key", told["key"],
           "--extends", kept / "export/checkpoint")


@pytest.mark.store
@each_kept("backup")
def test_an_old_backup_is_restored(kept, tmp_path):
    told = told_by(kept)
    backup = private_copy(kept / "backup", tmp_path / "backup")
    assent("restore", backup, "--dir", tmp_path / "state")
    gateway = Gateway(tmp_path / "state", database="sqlite")
    written, bo = told["actions"][2], Client(gateway, "bo", told["bo"])
    try:
        gateway.start()
        assert cut_to(written, bo.fetch(written)) == written
        assert bo.get(f"/v1/actions/{written['id']}/artifacts/a.txt").body == b"kept\n"
    finally:
        gateway.stop()
    assent("audit", "verify", gateway.export(), "--key", told["key"],
           "--extends", kept / "export/checkpoint")


@pytest.fixture
def folder():
    with fixed_folder() as made:
        yield made


@pytest.mark.parametrize("archive", sorted(KEPT.glob("held-commit-*")), ids=lambda path: path.name)
def test_a_commit_that_a_release_held_is_shown_and_applies(archive, folder):
    subprocess.run(["tar", "-xpf", archive, "--no-same-owner"], cwd=folder, check=True)
    told, gateway = told_by(folder / "state"), Gateway(folder / "state", database="sqlite")
    bo, held = Client(gateway, "bo", told["bo"]), told["action"]
    try:
        gateway.start()
        assert cut_to(held, bo.fetch(held)) == held
        patch = bo.get(f"/v1/actions/{held['id']}/patch")
        assert patch.headers["Assent-Excerpt"] == "true" and patch.body.decode() == (
            "# Changed too, but not in this patch: .git\n"
            f"diff --git a/a b/a\n{held['changes'][1]['diff']}")
        done = bo.wait(bo.approve(held).expect(200))
        assert done["status"] == "succeeded", done
    finally:
        gateway.stop()
    landed = subprocess.check_output("git fsck && git status -s && git rev-parse HEAD", shell=True,
                                     cwd=gateway.folder / "workspaces/bot", text=True)
    assert landed == held["result"]["stdout"]
