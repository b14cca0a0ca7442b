"""read_file, list_files, write_file, and artifacts."""

import base64
import hashlib
import os

import pytest

from hosts import as_root
from workbench import Workbench, assert_ends, host, kinds  # noqa: F401


def read(bench, path):
    return bench.agent.submit("read_file", {"path": path})


def write(bench, path, content="written"):
    return bench.agent.submit("write_file", {"path": path, "content": content})


def listing(bench, path):
    return bench.agent.submit("list_files", {"path": path})


def test_files_are_written_read_and_listed(host):
    bench = Workbench(host.serve, {"run.sh": "old"}, file_write=True)
    (bench.folder / "run.sh").chmod(0o750)
    assert write(bench, "/workspace/notes/day/é.txt", "héllo")["result"] == {"bytes": 6}
    assert read(bench, "notes/./day/../day/é.txt")["result"] == {
        "content": "héllo", "total_lines": 1,
        "sha256": hashlib.sha256("héllo".encode()).hexdigest()}
    blob = base64.b64encode(b"\0\xff").decode()
    bench.agent.submit("write_file", {"path": "blob", "content_base64": blob})
    assert read(bench, "blob")["result"]["content_base64"] == blob
    write(bench, "run.sh", "")
    assert (bench.folder / "run.sh").stat().st_mode == 0o100750
    assert listing(bench, ".")["result"]["entries"] == [
        {"name": "blob", "type": "file", "bytes": 2}, {"name": "notes", "type": "folder"},
        {"name": "run.sh", "type": "file", "bytes": 0}]
    assert bench.output("echo more >> notes/day/é.txt; cat notes/day/*") == "héllomore\n"


def test_failures_name_their_cause(host):
    bench = Workbench(host.serve, {"d/f": "x", "big": "x" * 3000, "locked": "x"}, file_write=True,
                      limits={"output": "2KB"})
    os.mkfifo(bench.folder / "pipe")
    (bench.folder / "locked").chmod(0)
    bench.put({f"many/{n}": "" for n in range(100)})
    for action, words in [
            (read(bench, "absent"), "no such file"), (read(bench, "d"), "is a folder"),
            (read(bench, "pipe"), "is a FIFO"), (write(bench, "pipe"), "is a FIFO"),
            (read(bench, "big"), "has 3000 bytes"), (listing(bench, "d/f"), "not a folder"),
            (write(bench, "d"), "is a folder"), (write(bench, "d/f/g/h"), "d/f is a file"),
            (read(bench, "locked"), "Permission denied"),
            (write(bench, "locked"), "Permission denied"), (write(bench, "n" * 300), "too long")]:
        assert_ends(action, "failed", words)
    assert listing(bench, "many")["result"]["truncated"]


def test_mounts_are_readable_and_nothing_else_is(host):
    data = host.folder({"rows.csv": "1,2"})
    (data / "up").symlink_to("..")
    bench = Workbench(host.serve, file_write=True, mounts={"/data": str(data)})
    assert read(bench, "/data/rows.csv")["result"]["content"] == "1,2"
    assert [entry["name"] for entry in listing(bench, "/data")["result"]["entries"]] == [
        "rows.csv", "up"]
    assert_ends(listing(bench, "/data/up"), "failed", "is a link")
    for action in [write(bench, "/data/rows.csv"), read(bench, "/etc/passwd"),
                   read(bench, "../../policy.yaml"), read(bench, "/data/../etc/passwd")]:
        assert action["status"] == "denied", action


@pytest.mark.parametrize("file_write", [True, "review"])
def test_a_link_out_of_the_workspace_is_refused(host, file_write):
    outside = host.folder({"target": "untouched"})
    target = outside / "target"
    bench = Workbench(host.serve, file_write=file_write)
    bench.link("file", target)
    bench.link("folder", outside)
    bench.link("dangling", outside / "new")
    for path in ["file", "folder/target", "dangling", "folder/new"]:
        assert_ends(write(bench, path), "failed", "is a link")
        assert_ends(read(bench, path), "failed", "is a link")
    assert target.read_text() == "untouched" and not (outside / "new").exists()


def test_a_link_leads_round_neither_a_rule_nor_hide(host):
    files = {"private/a": "SECRET", ".env": "SECRET", "real/keys": "SECRET", "real/open": ""}
    bench = Workbench(host.serve, files, file_write=True, hide=[".env", "config/keys"], rules=[
        {"id": "private", "effect": "deny", "path": "private/**"}])
    for name, target in {"p": "private", "e": ".env", "config": "real"}.items():
        bench.link(name, target)
    before = bench.tree()
    for path in ["private/a", "p/a", ".env", "e", "config/keys", "real/keys"]:
        for action in [read(bench, path), write(bench, path)]:
            assert action["status"] in ("denied", "failed") and "SECRET" not in str(action)
    assert bench.tree() == before
    assert ".env" not in str(listing(bench, ".")["result"])
    assert [entry["name"] for entry in listing(bench, "real")["result"]["entries"]] == ["open"]


@pytest.mark.parametrize("approval_required", [False, True])
def test_a_reviewed_write_is_asked_about_once_with_its_diff(host, approval_required):
    bench = Workbench(host.serve, {"a": "old\n"}, file_write="review",
                      approval_required=approval_required)
    action = write(bench, "a", "new\n")
    assert action["status"] == "pending" and bench.tree() == {"a": "old\n"}
    shown = bench.approver.fetch(action)["changes"]
    assert shown[0]["diff"] == "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n"
    assert bench.accept(action)["result"] == {"bytes": 4}
    action = write(bench, "made/on/the/way")
    assert kinds(action) == {"made/on/the/way": "added"}
    assert bench.accept(action)["status"] == "succeeded"
    assert (bench.tree()["a"], bench.tree()["made/on/the/way"]) == ("new\n", "written")


def test_artifacts_are_regular_files_with_safe_names(host):
    bench = Workbench(host.serve)
    action = bench.agent.shell(
        "cd /tmp/artifacts && echo 1,2 > rows.csv && echo '<script>' > 'my chart.png'; touch .x;"
        "ln -s /etc/passwd link; mkfifo pipe; mkdir folder; truncate -s 65M huge; exit 1")
    assert_ends(action, "failed", "artifacts")
    result = action["result"]
    assert [(item["name"], item["media_type"]) for item in result["artifacts"]] == [
        ("_x", "application/octet-stream"), ("my_chart.png", "application/octet-stream"),
        ("rows.csv", "text/csv")]
    assert result["artifacts"][2]["bytes"] == 4
    assert result["artifacts"][2]["sha256"] == hashlib.sha256(b"1,2\n").hexdigest()
    assert [item["name"] for item in result["artifacts_skipped"]] == [
        "folder", "huge", "link", "pipe"]
    assert bench.agent.get(f"/v1/actions/{action['id']}/artifacts/rows.csv").body == b"1,2\n"
    assert bench.agent.get(f"/v1/actions/{action['id']}/artifacts/link").status == 404


def test_artifacts_are_bounded_and_their_folder_cannot_be_a_link(host):
    bench = Workbench(host.serve)
    result = bench.agent.shell("cd /tmp/artifacts; seq 300 | xargs touch")["result"]
    assert len(result["artifacts"]) == 64 and "at most 64" in str(result["artifacts_skipped"])
    result = bench.agent.shell("rmdir /tmp/artifacts && ln -s /etc /tmp/artifacts")["result"]
    assert result["artifacts"] == []


def test_a_staged_write_is_decided_with_its_content(serve):
    bench = Workbench(serve, file_write="review", rules=[
        {"id": "keys", "effect": "deny", "tool": "write_file",
         "args": {"content": {"glob": "*KEY*"}}},
        {"effect": "allow", "tool": "write_file", "args": {"content": {"regex": "^[0-9]+$"}}}])
    assert write(bench, "count", "12")["status"] == "succeeded"
    assert_ends(write(bench, "key", "a KEY"), "denied", "keys")
    assert bench.accept(write(bench, "notes", "words"))["status"] == "succeeded"
    assert_ends(bench.agent.shell("touch unseen"), "denied", "content is missing")
    assert bench.tree() == {"count": "12", "notes": "words"}


def test_a_budget_lets_that_many_writes_past_review(serve):
    bench = Workbench(serve, file_write="review", rules=[
        {"effect": "allow", "tool": "write_file", "budget": {"max": 20, "per": "1h"}}])
    for number in range(20):
        assert write(bench, f"{number}")["status"] == "succeeded"
    assert kinds(write(bench, "one-more")) == {"one-more": "added"}
    assert len(bench.tree()) == 20


@pytest.mark.parametrize("file_write", [True, "review"])
def test_a_write_that_another_owner_stops_says_so(host, file_write):
    files = {"theirs": "old", "folder/a": "old", "closed/a": "old", "locked": "old"}
    bench = Workbench(host.serve, files, file_write=file_write)
    (bench.folder / "locked").chmod(0o444)
    as_root(f"cd {bench.folder}; chmod 700 closed; chown 4321:4321 theirs folder closed")
    for path in ["theirs", "folder/new", "folder/deeper/new", "closed/a"]:
        action = write(bench, path)
        assert_ends(action, "failed", "another owner")
        assert "assent doctor" in action["error"]
    assert write(bench, "locked")["error"] == "cannot write locked: Permission denied"


@pytest.mark.parametrize("taken", ["folder", "folder/a"])
def test_an_apply_that_another_owner_stops_says_so(host, taken):
    bench = Workbench(host.serve, {"folder/a": "old"}, file_write="review")
    (bench.folder / "folder/a").chmod(0o600)
    held = bench.agent.shell("echo new > folder/a")
    as_root(f"chown 4321:4321 {bench.folder / taken}")
    action = bench.accept(held)
    assert_ends(action, "failed", "has another owner than the workspace")
    assert "assent doctor" in action["error"]
