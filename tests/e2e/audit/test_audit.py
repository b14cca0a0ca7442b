"""The log: exports, receipts, tampering, and other people's verifiers."""

import io
import json
import random
import re
import shutil
import sqlite3
import struct
import subprocess
import tarfile

import pytest

from forgery import failure, forge
from harness import NODE, ROOT, Gateway, assent, environment, one_profile, read_lines

ORACLES = ROOT / "tests/e2e/audit/oracles"
POLICY = one_profile(caller_tools=["ping"], file_write="review", approval_required=["shell"],
                     rules=[{"id": "no-rm", "effect": "deny", "command": "rm"}])


def work(gateway):
    """Leaves an allowed, a denied and an approved action in the log, and returns the last."""
    bot, bo = gateway.agent(), gateway.user("bettina")
    bot.submit("ping", {"n": 1}, on_behalf_of="bettina")
    bot.shell("rm x")
    held = bot.shell("echo --token DUMMY123")
    bo.approve(held, comment="looks harmless").expect(200)
    return bot, bot.wait(held)


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    """A stopped gateway, an export of it, and a receipt."""
    gateway = Gateway(tmp_path_factory.mktemp("audit") / "state", POLICY).start()
    try:
        bot, action = work(gateway)
        receipt = bot.get(f"/v1/actions/{action['id']}/receipt").json
    finally:
        gateway.stop()
    return gateway, gateway.export(), gateway.key(), receipt


@pytest.fixture
def copy(evidence, tmp_path):
    return shutil.copytree(evidence[1], tmp_path / "copy")


def test_an_export_verifies_with_the_key_as_text_or_file(evidence, tmp_path):
    _, export, key, _ = evidence
    (tmp_path / "key").write_text(key + "\r\n")
    for given in key, tmp_path / "key":
        assert json.loads(assent("audit", "verify", export, "--key", given, "--json").stdout) == {
            "ok": True, "records": len(read_lines(export / "records.jsonl")), "agreed": 3,
            "disagreed": 0, "erased": 0, "withheld": 0, "other_evaluator": 0}
    assert "not signed by this key" in failure(export, Gateway(tmp_path / "other").key())
    assert "verifier key" in failure(export, key[:-4])


def test_content_lies_only_in_payloads_and_tokens_nowhere(serve):
    gateway = serve(POLICY)
    bot, _ = work(gateway)
    gateway.stop()
    contents = "DUMMY123|bettina|looks harmless"
    assert not re.search(contents, (gateway.export() / "records.jsonl").read_text())
    assert not re.search(contents, gateway.log)
    assert gateway.tables_holding(contents) == {"payloads"}
    for path in filter(lambda path: path.is_file(), gateway.folder.rglob("*")):
        assert bot.token.encode() not in path.read_bytes()
        assert path.stat().st_mode & 0o077 == 0, path


@pytest.mark.parametrize("name", ["records.jsonl", "payloads.jsonl"])
def test_every_changed_dropped_or_moved_line_is_caught(evidence, copy, name):
    lines = (copy / name).read_text().splitlines(keepends=True)
    for at, line in enumerate(lines):
        record = at if name == "records.jsonl" else json.loads(line)["record"]
        changed = line.replace('"actor":"', '"actor":"x').replace('"data":"', '"data":" ')
        named = f"record {record} "
        for damage, cause in ([changed], named), ([], named), ([line, line], ".jsonl:"):
            (copy / name).write_text("".join(lines[:at] + damage + lines[at + 1:]))
            assert cause in failure(copy, evidence[2])
        if at > 0:
            swapped = [*lines[:at - 1], line, lines[at - 1], *lines[at + 1:]]
            (copy / name).write_text("".join(swapped))
            assert failure(copy, evidence[2])


@pytest.mark.parametrize("name", ["records.jsonl", "payloads.jsonl", "checkpoint"])
def test_a_mangled_export_gets_an_error_and_no_crash(evidence, copy, name):
    whole, chance = (copy / name).read_bytes(), random.Random(name)
    for _ in range(12):
        at = chance.randrange(len(whole))
        for mangled in whole[:at], whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1:]:
            (copy / name).write_bytes(mangled)
            assert failure(copy, evidence[2])
    (copy / name).unlink()
    assert name in failure(copy, evidence[2])


def test_a_log_signed_again_fails_only_against_a_checkpoint_kept_elsewhere(evidence, tmp_path):
    gateway, export, key, _ = evidence
    kept, forgery = export / "checkpoint", forge(gateway, tmp_path / "forged", export)
    assent("audit", "verify", gateway.export(), "--key", key, "--extends", kept)

    records = forgery.records
    for forgery.records, cause in ((records[:-2], "is missing"),
                                   ([*records[:-1], {**records[-1], "actor": "x"}], "rewritten")):
        assent("audit", "verify", forgery.sign(), "--key", key)
        assert cause in failure(forgery.folder, key, "--extends", kept)


def test_a_period_withholds_content_and_keeps_every_record(evidence):
    gateway, whole, key, _ = evidence
    last = [record for record in read_lines(whole / "records.jsonl") if "tool" in record][-1]
    narrow = gateway.export("--from", last["time"])
    report = json.loads(assent("audit", "verify", narrow, "--key", key, "--json").stdout)
    assert report["agreed"] >= 1 and report["agreed"] + report["withheld"] == 3

    empty = gateway.export("--to", "2001-01-01")
    assert {payload["name"] for payload in read_lines(empty / "payloads.jsonl")} == {
        "policy", "identity"}
    assert "3 withheld" in assent("audit", "verify", empty, "--key", key).stdout
    assert "not empty" in gateway.command("audit", "export", empty, expect=1).stderr


def test_a_receipt_verifies_offline_and_a_changed_one_does_not(evidence, tmp_path):
    _, _, key, receipt = evidence
    path = tmp_path / "receipt.json"
    path.write_text(json.dumps(receipt))
    assert "4 records" in assent("audit", "verify", path, "--key", key).stdout
    for forged, cause in [
            (json.dumps(receipt).replace("DUMMY123", "OTHER"), "was changed"),
            (json.dumps(receipt).replace("succeeded", "failed"), "signed root"),
            (json.dumps({**receipt, "records": receipt["records"][::2]}), "next record"),
            (json.dumps({**receipt, "action": "act_" + "0" * 32}), "next record"),
            (json.dumps({**receipt, "records": []}), "no records"),
            (json.dumps({**receipt, "v": 2}), "not a receipt"),
            (json.dumps(receipt)[:99], "not a receipt")]:
        path.write_text(forged)
        assert cause in failure(path, key)


def test_a_receipt_is_read_as_windows_saves_it_and_says_if_it_ends_early(evidence, tmp_path):
    _, _, key, receipt = evidence
    path = tmp_path / "receipt.json"
    for encoding in "utf-8-sig", "utf-16":
        path.write_text(json.dumps(receipt, indent=2, ensure_ascii=False), encoding, newline="\r\n")
        assert "No outcome" not in assent("audit", "verify", path, "--key", key).stdout
    *records, last = receipt["records"]
    path.write_text(json.dumps({**receipt, "records": records, "payloads": [
        payload for payload in receipt["payloads"] if payload["record"] != last["index"]]}))
    assert "No outcome" in assent("audit", "verify", path, "--key", key).stdout
    verdict = json.loads(assent("audit", "verify", path, "--key", key, "--json").stdout)
    assert verdict["open"] == "running"


def test_an_auditor_downloads_an_export(serve, tmp_path):
    gateway = serve(POLICY)
    work(gateway)
    auditor = gateway.user("ida", ["auditor"])
    with tarfile.open(fileobj=io.BytesIO(auditor.get("/v1/audit/export").body)) as archive:
        assert sorted(archive.getnames()) == ["checkpoint", "payloads.jsonl", "records.jsonl"]
        archive.extractall(tmp_path / "out")
    assent("audit", "verify", tmp_path / "out", "--key", auditor.get("/v1/audit/key").body.decode())
    last = read_lines(tmp_path / "out/records.jsonl")[-1]
    assert last["type"] == "log.exported" and last["actor"].startswith("usr_")


@pytest.mark.slow
def test_go_accepts_our_checkpoints_and_proofs(serve, tmp_path):
    subprocess.run(["/usr/bin/go", "build", "-o", tmp_path / "tlog", ORACLES / "tlog.go"],
                   check=True, env={**environment(), "GO111MODULE": "off", "GOFLAGS": "",
                                    "GOROOT": "", "GOPATH": "/usr/share/gocode"})
    gateway = serve(POLICY)
    bot, first = work(gateway)
    checkpoints, receipts, extensions = [], [], []
    for number in range(24):
        if number == 12:
            gateway.kill()
            gateway.start()
        newest = bot.submit("ping", {})
        checkpoints.append(bot.get("/v1/audit/checkpoint").body.decode())
        receipts += [bot.get(f"/v1/actions/{action['id']}/receipt").json
                     for action in (first, newest)]
        extensions += [
            {**bot.get(f"/v1/audit/consistency?old_size={old.split()[1]}").json, "old": old}
            for old in checkpoints]
    export = gateway.export()
    given = json.dumps({
        "key": gateway.key(), "records": (export / "records.jsonl").read_text(),
        "exported": (export / "checkpoint").read_text(), "receipts": receipts,
        "extensions": extensions})

    assert int(assent(binary=tmp_path / "tlog", stdin=given).stdout) == 24 * 5 + 24 * 25 // 2
    assent(binary=tmp_path / "tlog", stdin=given.replace("succeeded", "failed"), expect=1)


def test_a_verifier_written_from_the_docs_agrees(serve):
    gateway = serve(POLICY)
    bot, _ = work(gateway)
    chance = random.Random(8785)
    doubles = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(2000)]
    numbers = [0.1, 1.0, -0.0, 1e-6, 1e-7, 123456.789e3, 5e-324, 2 ** 53 - 1,
               *[2.0 ** power for power in range(-1074, 53)],
               *[number for number in doubles if abs(number) < 2 ** 53]]
    bot.submit("ping", {"numbers": numbers, "\ufb33": "\x1f\x7f\u2028\"\\/", "\U0001f600": [{}],
                        "\u00e9": None, "e": True, "E": "\b\t\n\f\r"})
    bot.python("open('made', 'w').write('\\0'); print('\\0')")
    bot.submit("write_file", {"path": "a/b", "content": "c"})
    checked = assent(ORACLES / "verify_export.js", gateway.export(), gateway.key(), binary=NODE)
    assert int(checked.stdout) == 7


def test_the_docs_name_every_type_of_record():
    sources = "".join(path.read_text() for path in ROOT.glob("approvals/**/*.h"))
    docs = "".join((ROOT / name).read_text()
                   for name in ("docs/reference/log-format.md", "docs/operating/sign-in.md"))
    types = re.findall(r'#define RECORD_\w+ "(.+)"', sources)
    assert len(types) > 15 and [name for name in types if f"`{name}`" not in docs] == []


@pytest.mark.sqlite
@pytest.mark.parametrize("statement", [
    "UPDATE records SET leaf = replace(leaf, 'succeeded', 'failed')",
    "DELETE FROM records WHERE record = (SELECT MAX(record) FROM records)",
    "DELETE FROM records WHERE record = 4",
    "UPDATE records SET hashes = zeroblob(length(hashes))",
    "UPDATE head SET size = size - 1",
    "UPDATE head SET size = 0, checkpoint = ''",
    "UPDATE head SET checkpoint = replace(checkpoint, char(10) || size, char(10) || (size + 1))"])
def test_start_up_refuses_to_extend_a_log_that_differs(evidence, tmp_path, statement):
    folder = shutil.copytree(evidence[0].folder, tmp_path / "state")
    with sqlite3.connect(folder / "assent.db") as database:
        database.execute(statement)
    refused = assent("serve", "--dir", folder, "--listen", "127.0.0.1:0", expect=1)
    assert "refusing to extend the log" in refused.stderr


@pytest.mark.sqlite
def test_start_up_refuses_another_key_an_open_key_and_a_newer_database(evidence, tmp_path):
    folder = shutil.copytree(evidence[0].folder, tmp_path / "state")

    def refusal(command="serve"):
        flags = ["--listen", "127.0.0.1:0"] * (command == "serve")
        return assent(command, "--dir", folder, *flags, expect=1).stderr

    (folder / "signing.key").chmod(0o640)
    assert "chmod 600" in refusal()
    (folder / "signing.key").unlink()
    assert "restore the key" in refusal("init")
    shutil.copy(Gateway(tmp_path / "other").folder / "signing.key", folder)
    assert "not signed by this key" in refusal()

    database = sqlite3.connect(folder / "assent.db")
    database.execute("PRAGMA user_version = 999")
    database.close()
    before = (folder / "assent.db").read_bytes()
    assert "newer Assent" in refusal()
    assert (folder / "assent.db").read_bytes() == before
