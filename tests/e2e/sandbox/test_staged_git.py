"""Git under `review`: what is committed is shown, put to the rules, and lands as shown."""

import concurrent.futures
import contextlib
import os
import pathlib
import re
import shutil
import signal

import pytest

from harness import eventually
from hosts import ONE_HOST, ROOT_AND_USER
from workbench import Workbench, assert_ends, host, kinds  # noqa: F401

HISTORY = """git init -q -b main; git config user.name Person; git config user.email p@example.org
    echo secret > .env; git add .env
    for n in 1 2 3 4 5 6; do echo $n > a; git add a; git commit -qm $n; done"""


def repository(host, **profile):
    folder = host.folder()
    bench = Workbench(host.serve, workspace=str(folder), **{"file_write": "review", **profile})

    def person(script):
        done = host.unconfined("sh", "-ec", script, cwd=folder)
        assert done.returncode == 0, done.stderr
        return done.stdout

    person(HISTORY)
    return bench, person


@ROOT_AND_USER
def test_a_commit_whose_file_is_restored_and_a_forced_branch_are_shown(host):
    bench, person = repository(host)
    action = bench.agent.shell("echo evil > a; git commit -qam innocent; echo 6 > a")
    (commit,), (move,) = action["commits"], action["refs"]
    assert action["changes"] == [] and commit["message"] == "innocent\n"
    assert commit["changes"][0]["diff"] == "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-6\n+evil\n"
    assert (move["name"], move["new"]) == ("refs/heads/main", commit["id"])
    assert person("git rev-parse HEAD").strip() == move["old"]

    person("echo mine > b; git add b")
    bench.gateway.kill()
    bench.gateway.start()
    assert bench.accept(action)["status"] == "succeeded"
    assert person("git fsck; git rev-parse HEAD; git status -s") == f"{commit['id']}\n M a\nA  b\n"

    action = bench.agent.shell("git switch -qc work; git branch -f main HEAD~5")
    move = next(ref for ref in action["refs"] if ref["name"] == "refs/heads/main")
    assert move["removed_commits"] == 5 and "-evil\n+2\n" in move["changes"][0]["diff"]
    person("git commit -qm mine")
    assert_ends(bench.accept(action), "stale", "refs/heads/main has moved")
    assert person("git branch; git log -1 --format=%s") == "* main\nmine\n"


@ONE_HOST
def test_rules_and_hide_bind_every_commit(host):
    bench, person = repository(host, hide=[".env"], rules=[
        {"id": "no-ci", "effect": "deny", "tool": "write_file", "path": "ci/**"}])
    before = person("git for-each-ref; git count-objects -v")
    for command, words in [
            ("mkdir ci; echo x > ci/job; git add ci; git commit -qm in; git rm -qr ci;"
             "git commit -qm out", "ci/job"),
            ("git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:.env),leak",
             "hidden by the profile"),
            ("echo /real/objects >> .git/objects/info/alternates; git update-ref HEAD $("
             "git commit-tree -p HEAD -m x $( (git ls-tree HEAD; git ls-tree HEAD .env |"
             "sed s/.env/leak/) | git mktree --missing))", "hidden by the profile")]:
        action = bench.agent.shell(command)
        assert_ends(action, "denied", words)
        assert "+secret" not in str(action)
    assert person("git for-each-ref; git count-objects -v") == before


@ONE_HOST
def test_a_merge_with_conflicts_is_finished_in_the_next_run(host):
    bench, person = repository(host, hide=[".env"])
    person("git switch -qc side HEAD~; echo side > a; git commit -qam side; git switch -q main")
    action = bench.agent.shell("! git merge side")
    assert action["staged"][0]["unmerged"] == ["a"] and kinds(action)[".git/MERGE_HEAD"] == "added"
    assert bench.accept(action)["status"] == "succeeded"
    assert person("git status -s") == "UU a\n"
    assert bench.output("git status -s") == "UU a\n"

    action = bench.agent.shell("echo both > a; git commit -qam merged")
    assert len(action["commits"][0]["parents"]) == 2
    assert bench.accept(action)["status"] == "succeeded"
    assert person("git fsck; git status -s; git ls-files -v; git show -s --format=%s HEAD^2") == (
        "H .env\nH a\nside\n")


@ONE_HOST
def test_replaying_a_drafts_commit_reveals_no_hidden_blob(host):
    bench, person = repository(host, file_write="draft", hide=[".env"])
    bench.output("git update-ref HEAD $(git commit-tree -p HEAD -m x $( (git ls-tree HEAD;"
                 "git ls-tree HEAD .env | sed s/.env/leak/) | git mktree --missing))")
    person("echo 7 > a; git commit -qam 7")
    shown = bench.agent.wait(bench.agent.submit("show_draft", {}))
    submitted = bench.agent.wait(bench.agent.submit("submit_draft", {"summary": "Tidy up"}))
    assert "leak is missing, or hidden" in shown["result"]["notice"]
    assert_ends(submitted, "failed", "leak is missing, or hidden")
    assert "+secret" not in str([shown, submitted])


@ONE_HOST
def test_a_clone_of_the_workspace_lands_and_a_marked_file_blocks_no_switch(host):
    bench, person = repository(host)
    person("touch -d yesterday a; git status; git branch old HEAD~")
    action = bench.agent.shell("git clone -q . copy; git update-index --assume-unchanged a")
    assert bench.accept(action)["status"] == "succeeded"
    assert person("git switch -q old; cd copy; git fsck; git log -1 --format=%s") == "6\n"


@ONE_HOST
def test_a_persons_wish_to_sign_does_not_stop_a_commit_and_stays(host):
    bench, person = repository(host)
    person("git config commit.gpgsign true")
    action = bench.agent.shell("git commit -qm 7 --allow-empty && git config core.abbrev 9")
    assert bench.accept(action)["status"] == "succeeded"
    assert person("git log -1 --format=%s; git config commit.gpgsign") == "7\ntrue\n"


@ONE_HOST
def test_with_hide_a_submodule_can_go_and_a_sparse_checkout_cannot_change(host):
    bench, person = repository(host, hide=[".env"])
    person("git -c protocol.file.allow=always submodule -q add $PWD lib; git -C lib rm -q .env;"
           "git commit -qm lib; git sparse-checkout set d")
    assert_ends(bench.agent.shell("git sparse-checkout add e"), "denied", "only on the host")
    assert kinds(bench.agent.shell("rm -r lib"))["lib/.git"] == "deleted"
    assert_ends(bench.agent.shell("rm -r .git"), "denied", "cannot be removed")


@ONE_HOST
def test_a_repository_that_borrows_from_a_mount_takes_commits(host):
    lender = host.folder()
    bench, person = repository(host, mounts={str(lender): str(lender)})
    person(f"mv .git/objects {lender}; mkdir -p .git/objects/info;"
           f"echo {lender}/objects > .git/objects/info/alternates")
    action = bench.agent.shell("echo 7 > a; git commit -qam 7")
    assert "-6\n+7\n" in action["commits"][0]["changes"][0]["diff"]
    assert "notice" not in bench.accept(action)["result"]
    assert person("git fsck; git status -s; git log -1 --format=%s") == "7\n"


@contextlib.contextmanager
def held_up_apply(bench, person, host):
    """Direct writes in a linked worktree, whose apply has locked the branch and waits."""
    main = host.folder()
    person(f"mv .git a .env {main}; git -C {main} worktree add -qb work $PWD")
    own = person("git rev-parse --git-dir").strip()
    person(f"touch {own}/index.lock")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        answer = pool.submit(bench.agent.shell, "echo 7 > a; git commit -qam 7")
        eventually(lambda: person(f"find {main} -name work.lock"))
        yield own, answer


def locks(person):
    return person("find $(git rev-parse --git-common-dir) -name '*.lock' -o -name assent-apply")


@ONE_HOST
@pytest.mark.parametrize("keeps_spool", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_direct_writes_that_are_cut_off_leave_no_lock_of_ours(host, keeps_spool):
    bench, person = repository(host, file_write=True)
    with held_up_apply(bench, person, host) as (own, _):
        bench.gateway.kill()
        person(f"flock {own}/assent-apply true")
        if not keeps_spool:  # as on another node
            shutil.rmtree(bench.gateway.folder / "staged")
        bench.gateway.start()
        if not keeps_spool:
            bench.output("true")
        assert locks(person) == f"{own}/index.lock\n"


@ONE_HOST
def test_direct_writes_whose_apply_is_killed_are_rolled_forward(host):
    bench, person = repository(host, file_write=True)
    with held_up_apply(bench, person, host) as (own, answer):
        about = os.stat(f"{own}/assent-apply")
        file = f"{os.major(about.st_dev):02x}:{os.minor(about.st_dev):02x}:{about.st_ino}"
        (holder,) = re.findall(rf"(\d+) {file} ", pathlib.Path("/proc/locks").read_text())
        os.kill(int(holder), signal.SIGKILL)
        person(f"rm {own}/index.lock")
        assert answer.result()["status"] == "succeeded"
    assert locks(person) + person("git status -s; git log -1 --format=%s") == "7\n"
