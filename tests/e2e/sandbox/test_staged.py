"""Staged changes: what a person is shown, what the profile lets through, and what is applied."""

import hashlib
import os

import pytest

from hosts import ONE_HOST
from workbench import Workbench, assert_ends, host, kinds  # noqa: F401

PROJECT = {"a.txt": "one\ntwo\n", "src/b.py": "b\n", "src/deep/c.py": "c\n"}


@ONE_HOST
def test_a_run_that_changes_nothing_asks_nobody(host):
    bench = Workbench(host.serve, PROJECT, file_write="review")
    assert bench.output("cat a.txt; touch a.txt; echo x > t; rm t; : >> src/b.py") == "one\ntwo\n"


def test_changes_appear_only_once_approved_and_as_shown(host):
    bench = Workbench(host.serve, PROJECT, file_write="review")
    before = bench.tree()
    action = bench.agent.python("""
        import os, shutil
        open("a.txt", "w").write("one\\n2\\n")
        shutil.rmtree("src")
        os.makedirs("src/new")
        open("src/new/stamp", "w").write(os.urandom(8).hex())
        os.chmod("src/new/stamp", 0o755)
        open("blob", "wb").write(bytes(3))
        os.symlink("/etc/passwd", "out")
    """)
    assert kinds(action) == {
        "a.txt": "modified", "blob": "added", "out": "added", "src/b.py": "deleted",
        "src/deep": "deleted", "src/deep/c.py": "deleted", "src/new/stamp": "added"}
    shown = {change["path"]: change for change in action["changes"]}
    assert shown["a.txt"]["diff"] == "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
    assert shown["blob"]["binary"] and "+/etc/passwd" in shown["out"]["diff"]
    assert bench.tree() == before

    assert bench.accept(action)["status"] == "succeeded"
    stamp = bench.folder / "src/new/stamp"
    assert bench.tree() == {"a.txt": "one\n2\n", "blob": "\0\0\0", "out": "-> /etc/passwd",
                            "src": None, "src/new": None, "src/new/stamp": stamp.read_text()}
    assert f"+{stamp.read_text()}\n" in shown["src/new/stamp"]["diff"]
    assert (stamp.stat().st_mode, stamp.stat().st_uid) == (0o100755, bench.folder.stat().st_uid)


def test_a_rejected_run_leaves_nothing_and_a_failed_one_is_reviewed(host):
    bench = Workbench(host.serve, PROJECT, file_write="review")
    before = bench.tree()
    action = bench.agent.shell("printf 'stag%s' ed-bytes | tee a.txt > /dev/null")
    bench.approver.act("reject", action).expect(200)
    assert bench.agent.wait(action)["status"] == "rejected"
    failed = bench.agent.shell("rm a.txt; exit 3")
    assert kinds(failed) == {"a.txt": "deleted"} and bench.tree() == before
    assert bench.accept(failed)["status"] == "failed" and "a.txt" not in bench.tree()


def test_locked_modes_can_be_set_and_undone(host):
    bench = Workbench(host.serve, file_write="review")
    for command in ["mkdir d; touch d/f; chmod 000 d/f; chmod 555 d",
                    "chmod u+w d; touch d/g; chmod u-w d", "chmod -R u+rwx d; rm -r d"]:
        assert bench.accept(bench.agent.shell(command))["status"] == "succeeded"
    assert bench.tree() == {}


def test_what_cannot_be_kept_is_refused_with_the_reason(host):
    bench = Workbench(host.serve, PROJECT, file_write="review")
    before = bench.tree()
    for command, words in [("mkfifo pipe", "is a FIFO"), ("chmod u+s a.txt", "setuid"),
                           ("seq 10001 | xargs touch", "more than 10000"),
                           ("truncate -s 200M a; ln a b", "`disk` limit"),
                           ("touch $'\\xff'", "not UTF-8")]:
        action = bench.agent.shell(f"touch innocent; {command}")
        assert_ends(action, "denied", words)
        count = 10002 if "10001" in command else 3 if "ln a b" in command else 2
        assert action["error"].startswith(f"It ran, but its changes to at least {count} paths (")
    assert bench.agent.shell("mknod device c 1 3")["status"] == "failed"
    assert bench.tree() == before


@ONE_HOST
def test_globs_bind_every_program(host):
    bench = Workbench(host.serve, PROJECT, file_write=["out/**"])
    bench.output("mkdir out; cp a.txt out/a.txt")
    before = bench.tree()
    assert before["out/a.txt"] == PROJECT["a.txt"]
    for command in ["touch out/b; sed -i s/one/1/ a.txt", "mv a.txt out/moved",
                    "ln -s ../a.txt out/link; truncate -s 0 out/link", "chmod 600 a.txt"]:
        assert_ends(bench.agent.shell(command), "denied", "a.txt")
    assert bench.tree() == before


@ONE_HOST
def test_file_delete_false_keeps_every_path(host):
    bench = Workbench(host.serve, PROJECT, file_write=True, file_delete=False)
    before = bench.tree()
    for command in ["rm a.txt", "mv a.txt b.txt", "rm -r src; mkdir src",
                    "rm a.txt; mkdir a.txt", "ln -sf src a.txt"]:
        assert_ends(bench.agent.shell(command), "denied", "file_delete")
    assert bench.tree() == before
    bench.output("sed -i s/one/1/ a.txt")
    assert bench.tree()["a.txt"] == "1\ntwo\n"


@ONE_HOST
def test_path_rules_bind_every_program(host):
    bench = Workbench(host.serve, {"ci/jobs/test.yml": "test\n"}, file_write=True, rules=[
        {"id": "ci", "effect": "deny", "tool": "write_file",
         "path": ["ci/jobs/**", ".github/**"]},
        {"id": "docs", "effect": "ask", "tool": "write_file", "path": "docs/**"}])
    before = bench.tree()
    for command in ["sed -i d ci/jobs/test.yml", "rm -r ci", "mv ci elsewhere",
                    "mkdir x; touch x/workflow; ln -s x .github"]:
        assert bench.agent.shell(command)["status"] == "denied", command
    assert bench.tree() == before
    bench.output("touch free")
    action = bench.agent.shell("mkdir docs; touch docs/a other")
    assert kinds(action) == {"docs/a": "added", "other": "added"}


@ONE_HOST
def test_an_allow_that_covers_every_entry_spares_the_review(host):
    bench = Workbench(host.serve, file_write="review", rules=[
        {"id": "scratch", "effect": "allow", "tool": "write_file", "path": "scratch/**"}])
    bench.output("mkdir scratch; touch scratch/a")
    assert "scratch/a" in bench.tree()
    assert len(kinds(bench.agent.shell("touch scratch/b other"))) == 2


@pytest.mark.parametrize("file_write", [False, True, "review"])
def test_hidden_paths_cannot_be_read_changed_or_moved(host, file_write):
    files = {".env": "SECRET", "config/keys/a": "SECRET", "config/open": "open"}
    bench = Workbench(host.serve, files, file_write=file_write, hide=[".env", "config/keys"])
    before = bench.tree()
    assert bench.output("find . -type f; grep -r SECRET .; true") == "./config/open\n"
    for command in ["touch .env", "rm -r config", "mv config other", "mkdir config/keys"]:
        action = bench.agent.shell(command)
        assert action["status"] == ("denied" if file_write else "failed"), action
        assert hashlib.sha256(b"SECRET").hexdigest() not in str(action)
    assert bench.tree() == before


@ONE_HOST
def test_a_hidden_link_hides_its_target_by_the_hosts_path(host):
    bench = Workbench(host.serve, {"keys/prod": "SECRET"}, file_write="review", hide=[".env"])
    bench.link(".env", bench.folder / "keys/prod")
    assert bench.output("find . -type f") == ""
    assert_ends(bench.agent.submit("read_file", {"path": "keys/prod"}), "failed", "hidden")


def test_no_link_is_followed_out_of_the_workspace(host):
    outside = host.folder({"file": "outside"})
    bench = Workbench(host.serve, file_write="review")
    bench.link("folder", outside)
    bench.link("file", outside / "file")
    action = bench.agent.shell("rm folder file; mkdir folder; touch folder/file file")
    assert "-outside\n" not in "".join(change["diff"] or "" for change in action["changes"])
    assert bench.accept(action)["status"] == "succeeded"
    assert bench.tree() == {"file": "", "folder": None, "folder/file": ""}
    assert os.listdir(outside) == ["file"] and (outside / "file").read_text() == "outside"


@pytest.mark.slow
@ONE_HOST
def test_a_csv_of_100_mb_is_cleaned_charted_and_written_after_approval(host):
    rows = b"".join(b"%d,%s,%s,%s\n" % (n, b" North" if n % 2 else b"south ",
                                        b"" if n % 10 == 0 else b"2.5", b"x" * 180)
                    for n in range(1000))
    repeats = 100 * 2**20 // len(rows) + 1
    bench = Workbench(host.serve, {"sales.csv": b"id,region,amount,note\n" + rows * repeats},
                      file_write="review", limits={"timeout": "100s"})
    action = bench.agent.python("""
        import matplotlib.pyplot as plt
        import pandas as pd
        sales = pd.read_csv("sales.csv").dropna()
        sales["region"] = sales["region"].str.strip().str.lower()
        sales.to_csv("clean.csv", index=False)
        sales.groupby("region")["amount"].sum().plot.bar()
        plt.savefig("/tmp/artifacts/regions.png")
        print(len(sales))
    """)
    assert kinds(action) == {"clean.csv": "added"}
    diff = action["changes"][0]["diff"]
    assert "+id,region,amount,note\n+1,north,2.5," in diff and "The diff is cut here" in diff
    assert os.listdir(bench.folder) == ["sales.csv"]

    action = bench.accept(action)
    assert action["result"]["stdout"] == f"{900 * repeats}\n"
    clean = (bench.folder / "clean.csv").read_bytes()
    assert clean.count(b"\n") == 900 * repeats + 1
    assert action["changes"][0]["new_hash"] == "sha256:" + hashlib.sha256(clean).hexdigest()
    chart = bench.agent.get(f"/v1/actions/{action['id']}/artifacts/regions.png")
    assert chart.body.startswith(b"\x89PNG") and chart.headers["Content-Type"] == "image/png"
