"""Whose rights code gets from a gateway that is root."""

import os

import pytest

from harness import one_profile
from hosts import IS_ROOT, NOBODY, Host, as_root, output

# For anybody else, test_sandbox_host.py runs these through sudo.
__test__ = IS_ROOT


@pytest.fixture
def host():
    with Host("as_root") as made:
        yield made


def owned_by(host, owner, files):
    folder = host.folder(files)
    as_root(f"chown -R {owner} {folder}")
    return folder


def test_a_default_workspace_is_nobodys(host):
    gateway = host.serve(one_profile(approval_required=False, file_write=True))
    assert output(gateway.agent().shell("touch made; id -u; id -G")) == f"{NOBODY}\n{NOBODY}\n"
    assert (gateway.workspace() / "made").stat().st_uid == NOBODY


@pytest.mark.parametrize("group, runs_with", [(4322, 4322), (0, NOBODY)])
def test_code_runs_as_the_owner_even_under_a_private_folder(host, group, runs_with):
    private = owned_by(host, "0:0", {"site/index.html": "old"})
    private.chmod(0o700)
    as_root(f"chown -R 4321:{group} {private}/site")
    bot = host.bot(workspace=private / "site", file_write=True)
    assert output(bot.shell("echo new > index.html; id -u; id -G")) == f"4321\n{runs_with}\n"
    assert (private / "site/index.html").read_text() == "new\n"


def test_roots_own_files_in_a_mount_stay_private(host):
    data = owned_by(host, "0:0", {"open": "open", "private": "private"})
    (data / "private").chmod(0o640)
    bot = host.bot(workspace=owned_by(host, "0:0", {}), mounts={"/data": str(data)})
    result = bot.shell("cat /data/open /data/private")["result"]
    assert result["stdout"] == "open" and "Permission denied" in result["stderr"]
    assert bot.submit("read_file", {"path": "/data/private"})["status"] == "failed"


def test_roots_workspace_can_be_written_but_gets_no_setuid_file(host):
    workspace = owned_by(host, "0:0", {"note": "old\n", "tool": "#!/bin/sh\n"})
    (workspace / "note").chmod(0o600)
    (workspace / "tool").chmod(0o4755)
    bot = host.bot(workspace=workspace, file_write=True)
    for code in ("first", "from a spare"):
        assert output(bot.python(f"import os; print('{code}', file=open('note', 'a')); "
                                 "print(os.getuid())")) == f"{NOBODY}\n"
    assert bot.submit("write_file", {"path": "sub/new", "content": "new"})["status"] == "succeeded"
    assert bot.shell("echo kept > sub/failed; false")["status"] == "failed"
    assert (workspace / "note").read_text() == "old\nfirst\nfrom a spare\n"
    assert {(workspace / name).stat().st_uid for name in ("note", "sub/new", "sub/failed")} == {0}

    assert bot.shell("cp /bin/true copy && chmod u+s copy")["status"] != "succeeded"
    refused = bot.shell("touch other; mkfifo pipe")
    assert refused["status"] == "denied" and "(other and more) were dropped" in refused["error"]
    bot.python("import mmap; file = open('tool', 'r+b'); mmap.mmap(file.fileno(), 0)[:2] = b'..'")
    bot.submit("write_file", {"path": "tool", "content": "changed"})
    for name in os.listdir(workspace):
        path = workspace / name
        assert not path.stat().st_mode & 0o4000 or path.read_text() == "#!/bin/sh\n"


def test_roots_workspace_under_review(host):
    workspace = owned_by(host, "0:0", {"note": "old\n"})
    bot = host.bot(workspace=workspace, file_write="review")
    approver = bot.gateway.user()
    action = bot.shell("sed -i s/old/new/ note")
    assert (action["gate"], (workspace / "note").read_text()) == ("changes", "old\n")
    approver.approve(action).expect(200)
    assert bot.wait(action)["status"] == "succeeded"
    assert ((workspace / "note").read_text(), (workspace / "note").stat().st_uid) == ("new\n", 0)
