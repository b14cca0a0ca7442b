"""Who may use a file after it is written: its owner, group, ACL and extended attributes."""

import os
import struct

import pytest

from hosts import IS_ROOT, ONE_HOST, Host, as_root
from workbench import Workbench, assert_ends, host  # noqa: F401

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
STRANGER = 4321  # a user and a group that no sandbox maps
CAPABILITY = struct.pack("<5I", 0x2000001, 1 << 10, 0, 0, 0)


def acl(owner, named, group, mask, other, user=STRANGER):
    entries = [(1, owner, -1), (2, named, user), (4, group, -1), (16, mask, -1), (32, other, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


SHARED = acl(6, 6, 0, 6, 0)  # its mode is 660, though the owning group has no access
PASSED_ON = acl(7, 7, 0, 7, 0)


def access(path):
    about = path.stat()
    return {"mode": oct(about.st_mode), "owner": about.st_uid, "group": about.st_gid,
            **{name: os.getxattr(path, name) for name in os.listxattr(path)}}


def share(path):
    os.setxattr(path, ACCESS, SHARED)
    os.setxattr(path, "user.origin", b"kept")
    return access(path)


def write(bench, path):
    return bench.agent.submit("write_file", {"path": path, "content": "new\n"})


def finish(bench, action):
    done = bench.accept(action) if action["status"] == "pending" else action
    assert done["status"] == "succeeded", done


@pytest.mark.parametrize("profile", [
    pytest.param({"file_write": "review"}, id="review"),
    pytest.param({"file_write": True, "hide": ["team/key"]}, id="hide", marks=ONE_HOST)])
def test_a_write_keeps_the_acl_and_attributes(host, profile):
    names = ["appended", "saved", "written", "by_python", "team/inner"]
    bench = Workbench(host.serve, {name: name for name in [*names, "moved", "mode"]}, **profile)
    finish(bench, bench.agent.python("pass"))  # leaves a spare that has met no ACL
    before = {name: share(bench.folder / name) for name in [*names, "moved", "mode"]}
    os.setxattr(bench.folder / "team", ACCESS, PASSED_ON)
    finish(bench, bench.agent.python("print('new', file=open('by_python', 'a'))"))
    finish(bench, write(bench, "written"))
    finish(bench, bench.agent.shell("set -e; echo new | tee -a appended team/inner;"
                                    "sed -i s/saved/new/ saved; mv moved there; chmod g-w mode"))
    for name in names:
        assert "new" in (bench.folder / name).read_text()
        assert access(bench.folder / name) == before[name], name
    assert access(bench.folder / "there") == before["moved"]
    assert access(bench.folder / "mode")[ACCESS] == acl(6, 6, 0, 4, 0)
    assert access(bench.folder / "team")[ACCESS] == PASSED_ON


@pytest.mark.parametrize("file_write", ["review", pytest.param(True, marks=ONE_HOST)])
def test_new_files_get_what_they_would_in_place(host, file_write):
    bench = Workbench(host.serve, {"sub/old": ""}, file_write=file_write)
    os.setxattr(bench.folder, DEFAULT, PASSED_ON)
    os.setxattr(bench.folder / "sub", DEFAULT, acl(7, 5, 0, 5, 4))
    if host.is_root:
        os.chown(bench.folder / "sub", -1, STRANGER)
    (bench.folder / "sub").chmod(0o2755)
    script = "for d in . sub; do mkdir $d/{0}; touch $d/{0}/file $d/{0}.txt; done"
    with_umask = ["sh", "-ec", "umask 022;" + script.format("control")]
    assert host.unconfined(*with_umask, cwd=bench.folder).returncode == 0
    finish(bench, bench.agent.shell(script.format("run")))
    for folder in (bench.folder, bench.folder / "sub"):
        finish(bench, write(bench, str(folder.relative_to(bench.folder) / "tool/file")))
        for made in ("run", "run/file", "run.txt", "tool", "tool/file"):
            control = made.replace("run", "control").replace("tool", "control")
            assert access(folder / made) == access(folder / control), (folder.name, made)


@ONE_HOST
def test_the_mask_of_an_acl_that_is_not_kept_opens_nothing(host):
    bench = Workbench(host.serve, {"file": "", "out/old": ""}, file_write="review")
    os.setxattr(bench.folder, DEFAULT, PASSED_ON)
    finish(bench, bench.agent.shell("echo 1 > t; mv t file; rm -r out; mkdir out; touch out/new"))
    modes = [(bench.folder / name).stat().st_mode & 0o777 for name in ("file", "out", "out/new")]
    assert modes == [0o640, 0o750, 0o600]


def test_a_draft_keeps_acls_and_widens_nothing_where_it_cannot(host):
    shared = ["saved", "moved", "changed", "over", "mode"]
    files = {name: name for name in [*shared, "plain", "team/a", "open/b", "passes/c"]}
    bench = Workbench(host.serve, files, file_write="draft")
    before = {name: share(bench.folder / name) for name in shared}
    os.setxattr(bench.folder / "team", ACCESS, PASSED_ON)
    os.setxattr(bench.folder / "open", ACCESS, acl(7, 0, 5, 5, 5))  # to all but one
    os.setxattr(bench.folder / "passes", DEFAULT, PASSED_ON)
    assert host.unconfined("touch", "passes/control", cwd=bench.folder).returncode == 0
    bench.output("set -e; sed -i s/saved/new/ saved; mv moved there; mv changed other; "
                 "echo more >> other; mv over plain; mv team crew; mv open shut; chmod g-w mode")
    submission = "submit_draft", {"summary": "Move things"}
    assert_ends(bench.agent.submit(*submission), "failed", "has an ACL of its own")
    bench.output("echo more | tee crew/a shut/b passes/new")
    finish(bench, bench.agent.submit(*submission))
    after = {path.name: access(path) for path in bench.folder.rglob("*")}
    assert (after["saved"], after["there"]) == (before["saved"], before["moved"])
    assert after["new"] == after["control"] and after["mode"][ACCESS] == acl(6, 6, 0, 4, 0)
    assert [after[name]["mode"][-3:] for name in ("other", "plain", "crew", "shut")] == [
        "600", "600", "700", "700"]


@pytest.mark.parametrize("host", ["without_cgroup"], indirect=True)  # root has neither limit
def test_a_file_that_a_run_cannot_copy_up_is_explained(host):
    bench = Workbench(host.serve, {"group": "", "a/b/far": ""}, file_write="review")
    bench.put({f"wide/{number}": "" for number in range(1000)})
    share(bench.folder / "a/b/far")
    as_root(f"chgrp {STRANGER} {bench.folder}/group")
    in_part = bench.agent.shell("touch new; echo x >> group")
    assert_ends(in_part, "pending", "another owner or group")
    assert_ends(bench.accept(in_part), "failed", "all the same. Reason: A staged run cannot")
    assert_ends(bench.agent.shell("cd ?/?; echo x >> far"), "failed", "an ACL, such as a/b/far")
    finish(bench, bench.agent.shell("echo x | tee a/b/far"))


@ONE_HOST
def test_code_cannot_change_an_acl_unseen(host):
    files = {"plain": "1", "shared": "2", "team/file": "3"}
    bench = Workbench(host.serve, files, file_write="review")
    (bench.folder / "plain").chmod(0o660)
    share(bench.folder / "shared")
    os.setxattr(bench.folder / "team", ACCESS, PASSED_ON)
    own = acl(6, 6, 6, 6, 0, user=host.uid)
    for code in [f"os.setxattr('plain', {ACCESS!r}, {own!r})",
                 f"os.setxattr('shared', {ACCESS!r}, {own!r})",
                 f"os.setxattr('team', {DEFAULT!r}, {own!r})",
                 f"os.removexattr('shared', {ACCESS!r})",
                 "os.rename('shared', 'plain')",
                 "os.rename('shared', 'new'); open('new', 'a').write('more')",
                 "os.system('mv team crew')"]:
        assert_ends(bench.agent.python(f"import os; {code}"), "denied", "ACL")


@ONE_HOST
def test_what_cannot_be_kept_fails_and_widens_nothing(host):
    bench = Workbench(host.serve, {"theirs": "old"}, file_write="review")
    path = bench.folder / "theirs"
    as_root(f"chown {STRANGER} {path}")
    before = access(path)
    action = bench.accept(bench.agent.shell("sed -i s/old/new/ theirs"))
    assert_ends(action, "failed", "another owner")
    assert (access(path), bench.tree()) == (before, {"theirs": "old"})


def test_write_file_keeps_another_owner_and_group(host):
    bench = Workbench(host.serve, {"theirs": "the old content"}, file_write=True)
    path = bench.folder / "theirs"
    os.setxattr(path, ACCESS, acl(6, 6, 4, 6, 4, user=host.uid))
    as_root(f"chown {STRANGER}:{STRANGER} {path}")
    before = access(path)
    finish(bench, write(bench, "theirs"))
    assert (access(path), bench.tree()) == (before, {"theirs": "new\n"})


if IS_ROOT:  # for anybody else, test_sandbox_host.py runs this through sudo
    def test_as_root_a_set_keeps_owners_and_groups_but_no_capability():
        with Host("as_root") as root:
            names = ["group", "owner", "written", "tool"]
            bench = Workbench(root.serve, {name: name for name in names}, file_write="review")
            for name in names:
                os.chown(bench.folder / name, STRANGER if name == "owner" else -1, STRANGER)
                (bench.folder / name).chmod(0o666 if name == "owner" else 0o750)
            before = {name: access(bench.folder / name) for name in names}
            os.setxattr(bench.folder / "tool", "security.capability", CAPABILITY)
            finish(bench, bench.agent.shell("echo new | tee -a group owner tool"))
            finish(bench, write(bench, "written"))
            assert {name: access(bench.folder / name) for name in names} == before
            (bench.folder / "owner").chmod(0o644)
            theirs = access(bench.folder / "owner")
            finish(bench, bench.agent.shell("mv owner moved"))
            assert access(bench.folder / "moved") == theirs
            assert_ends(bench.agent.shell("mv group new; echo more >> new"), "denied", "group")
