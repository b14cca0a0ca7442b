"""update_draft takes in what a person has done in git, and puts the draft's commits on top."""

import re

import pytest

from repositories import repositories, shared_repositories  # noqa: F401

FSCK = "git fsck --strict --no-dangling"


def saved_ref(result):
    return re.search(r"refs/before-update/\w+", result["notice"])[0]


def test_commits_go_on_top_and_unfinished_work_stays_as_it_was(repositories):
    ana = repositories.person("git init -q; commit Begin; echo 1 > dropped; git add dropped")
    draft = repositories.draft(ana, """
        edit a 1 mine; commit One a; git tag light; git tag -am Notes heavy; git branch side
        edit a 2 mine; commit Two a; echo new > staged; git add staged; edit c 1 unstaged""")
    ana.run("git rm -qf dropped; edit a 20 hers; git mv b d; commit Hers; git tag v1; "
            "git branch hers; git remote add origin /nowhere; git gc -q --prune=now")

    result = draft.update()

    assert result["conflicts"] == [] and "notice" not in result
    assert draft.log() == ["Two", "One", "Hers", "Begin"]
    assert draft.status() == [" M c", "A  staged"]
    assert draft.id("HEAD~2 v1 hers").split() == [ana.id()] * 3
    assert len(set(draft.id("HEAD~1 light heavy^{} side").split())) == 1
    assert draft.run(f"{FSCK}; git gc -q --prune=now; git remote") == "origin\n"
    before = draft.id()
    assert draft.update()["updated"] == 0 and draft.id() == before


def test_commits_that_conflict_become_uncommitted_changes(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit b 1 mine; commit Fits; edit a 1 mine; echo 1 > new; "
                                    "commit Clashes; edit c 1 mine; commit After")
    ana.run("edit a 1 hers; commit Hers")

    result = draft.update()

    assert result["conflicts"] == ["a"]
    assert draft.log() == ["Fits", "Hers", "Begin"]
    assert draft.status() == [" M a", "M  c", "A  new"]
    assert draft.log(saved_ref(result)) == ["After", "Clashes", "Fits", "Begin"]


@pytest.mark.parametrize("rewrite, history", [
    ("edit b 1 better; git commit -qam Amended --amend", ["Amended", "Begin"]),
    ("git reset -q --hard HEAD~", ["Begin"])])
def test_what_a_person_has_rewritten_does_not_come_back(repositories, rewrite, history):
    ana = repositories.person("git init -q; commit Begin; edit b 1 hers; commit Hers")
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    ana.run(f"{rewrite}; git reflog expire --expire=now --all; git gc -q --prune=now")

    assert draft.update()["conflicts"] == []
    assert (draft.log(), draft.status()) == (["Mine", *history], [])


def test_the_drafts_own_branch_goes_on_top_too(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "git switch -qc fix; edit a 1 mine; commit Mine")
    ana.run("edit b 1 hers; commit Hers")

    draft.update()

    assert (draft.branch(), draft.log(), draft.status()) == ("fix", ["Mine", "Hers", "Begin"], [])
    assert draft.id("main") == ana.id()


def test_the_draft_follows_a_person_to_another_branch(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    ana.run("git switch -qc next; edit b 1 hers; commit Hers")

    assert "switched from main to next" in draft.update()["notice"]
    assert (draft.branch(), draft.log(), draft.status()) == ("next", ["Mine", "Hers", "Begin"], [])
    assert draft.log("main") == ["Begin"]


def test_refs_that_both_have_moved_lose_nothing(repositories):
    ana = repositories.person("git init -q; commit Begin; "
                              "for name in fits clashes gone kept x; do git branch $name; done")
    draft = repositories.draft(ana, """
        for name in fits clashes kept; do git switch -q $name; edit a 1 mine; commit Mine; done
        git tag v1; git switch -q main""")
    ana.run("git switch -q fits; edit a 9 hers; commit Hers; git switch -q clashes; "
            "edit a 1 hers; commit Hers; git switch -q main; git tag v1; "
            "git branch -qD gone kept x; git branch x/y")

    result = draft.update()

    assert draft.run("git for-each-ref --format='%(refname:short) %(subject)' refs/heads refs/tags"
                     ).splitlines() == ["clashes Hers", "clashes.draft Mine", "fits Mine",
                                        "kept Mine", "main Begin", "x/y Begin", "v1 Begin"]
    assert draft.log("fits") == ["Mine", "Hers", "Begin"]
    assert draft.log(saved_ref(result)) == ["Mine", "Begin"]
    assert "clashes.draft" in result["notice"] and "kept is gone" in result["notice"]


def test_a_hidden_file_stays_hidden_and_tracked(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    for secret in ("first", "second"):
        ana.run(f"echo KEY={secret} > .env; commit Key")
        draft.update()
        assert draft.status() == []
    assert draft.log() == ["Mine", "Key", "Key", "Begin"]
    assert "KEY=" not in draft.run("git show HEAD:.env HEAD~2:.env 2>&1 || true; "
                                   "git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")
    assert draft.run("edit a 2 mine; commit More; git ls-tree --name-only HEAD .env") == ".env\n"


def test_an_unfinished_merge_on_either_side_changes_nothing(repositories):
    clash = ("git switch -qc side; edit a 1 one; commit One; git switch -q main; edit a 1 two; "
             "commit Two; ! git merge side")
    ana = repositories.person()
    draft = repositories.draft(ana, clash)
    ana.run("edit b 1 hers; commit Hers")
    assert "a merge is under way in the draft's .git" in draft.call("update_draft")["error"]
    assert "hers" not in draft.run("git merge --abort; cat b")
    ana.run(clash)
    assert "a merge is under way in the workspace's .git" in draft.call("update_draft")["error"]


def test_a_damaged_index_and_things_in_the_way_do_not_stop_an_update(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "echo junk > .git/index; git branch x/mine; "
                                    "rm -r .git/info; ln -s /tmp .git/info")
    ana.run("edit b 1 hers; commit Hers; git branch x")

    draft.update()

    assert (draft.log(), draft.status()) == (["Hers", "Begin"], [])
    assert draft.log("x/mine") == ["Begin"]


@pytest.mark.parametrize("options", ["", "--object-format=sha256"])
def test_a_repository_that_a_person_makes_later_arrives(repositories, options):
    ana = repositories.person("true")
    draft = repositories.draft(ana, "edit a 1 mine")
    ana.run(f"git init -q {options}; commit Begin")
    draft.update()
    assert (draft.log(), draft.status()) == (["Begin"], [" M a"])

    draft.run("commit Mine")
    ana.run("edit b 1 hers; commit Hers")
    draft.update()
    assert (draft.log(), draft.status()) == (["Mine", "Hers", "Begin"], [])


def test_a_submodule_arrives_and_moves(repositories):
    library, ana = repositories.person(), repositories.person()
    draft = repositories.draft(ana)
    ana.run(f"git submodule -q add {library.folder} lib; commit Library")
    draft.update()
    assert draft.status() == []

    ana.run("cd lib; git switch -q --detach; edit a 1 hers; commit Inner; cd ..; commit Outer")
    draft.update()
    assert draft.status() == []
    assert draft.run("git -C lib log --format=%s") == "Inner\nBegin\n"


def test_a_sparse_checkout_follows_the_workspaces(repositories):
    ana = repositories.person("mkdir one two; mv b one; mv c two; git init -q; commit Begin; "
                              "git sparse-checkout set one")
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    ana.run("git sparse-checkout set two")
    draft.update()
    assert (draft.run("ls"), draft.status()) == ("a\ntwo\n", [])
    draft.run("edit two/c 1 mine")
    assert draft.status() == [" M two/c"]


def test_line_ends_that_git_converts_are_no_change_after_only_a_branch_has_landed(repositories):
    ana = repositories.person(r"git init -q; echo '[an] text eol=crlf' > .gitattributes; "
                              r"sed -i 's/$/\r/' a; commit Begin; git branch other")
    draft = repositories.draft(ana, r"sed -i 2s/a/mine/ a; printf '1\r\n2' > n; commit Mine; "
                                    "sed -i 10s/a/loose/ a")
    ana.run("git switch -q other; sed -i 19s/a/hers/ a; commit Hers")
    draft.land()

    assert draft.update()["conflicts"] == []
    assert draft.status() == [" M a"]
    assert draft.run("git diff --numstat; grep -c $'\\r$' a") == "1\t1\ta\n20\n"


def test_nobody_is_asked_about_half_a_rebase_or_a_merge(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "git switch -qc side; edit a 1 one; commit One; "
                                    "git switch -q main; edit a 1 two; commit Two")
    for verb in "rebase", "merge":
        draft.run(f"! git {verb} side")
        assert f"a {verb} is under way in the draft" in draft.submit_as("failed")["error"]
        draft.run(f"git {verb} --abort")
    draft.land()
    assert ana.branch() == "main" and ana.status() == []
