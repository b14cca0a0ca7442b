"""A draft's commits land beside a person's, and git shows each side what it expects afterwards."""

import pytest

from harness import one_profile
from hosts import ROOT_AND_USER, host  # noqa: F401
from repositories import Person, Repositories, messages, paths, ref_names
from repositories import repositories, shared_repositories  # noqa: F401

FSCK = "git fsck --strict --no-dangling"


def test_a_second_submission_has_only_what_is_new(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit One")
    ana.run("edit a 20 hers; commit Hers; edit b 1 staged; git add b; edit c 1 unstaged")
    assert messages(draft.land()) == ["One"]
    draft.assert_has_nothing()
    assert draft.status() == []

    draft.run("edit a 1 again; commit Two; git gc -q --prune=now")
    ana.run("git gc -q --prune=now")
    second = draft.land()

    assert (messages(second), paths(second)) == (["Two"], ["a"])
    assert ana.log() == ["Two", "One", "Hers", "Begin"]
    assert ana.status() == ["M  b", " M c"]
    draft.update()
    assert (draft.id(), draft.status()) == (ana.id(), [" M b", " M c"])
    draft.assert_has_nothing()
    ana.run(FSCK)
    draft.run(FSCK)


@pytest.mark.slow
def test_work_done_during_the_review_waits_for_the_next(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit One")
    ana.run("edit b 1 hers; commit Hers")
    held = draft.submit_as("pending")
    draft.run("edit a 2 later; commit Two")
    assert draft.accept(held)["status"] == "succeeded"
    assert (ana.log(), ana.status()) == (["One", "Hers", "Begin"], [])
    assert messages(draft.land()) == ["Two"]
    assert (ana.log(), ana.status()) == (["Two", "One", "Hers", "Begin"], [])


@pytest.mark.slow
def test_a_rejected_commit_is_amended_and_never_lands(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 wrong; commit Wrong")
    wrong = draft.id()
    repositories.approver.act("reject", draft.submit_as("pending"), comment="No").expect(200)
    draft.run("edit a 1 right; git commit -qam Right --amend")

    assert messages(draft.land()) == ["Right"]
    assert (ana.log(), ana.status()) == (["Right", "Begin"], [])
    ana.run(f"! git cat-file -e {wrong}")


@pytest.mark.slow
def test_a_commit_after_the_vote_was_asked_for_makes_it_stale(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    held = draft.submit_as("pending")
    ana.run("edit b 1 hers; commit Hers")
    assert draft.accept(held)["status"] == "stale"
    assert (ana.log(), ana.status()) == (["Hers", "Begin"], [])
    draft.land()
    assert (ana.log(), ana.status()) == (["Mine", "Hers", "Begin"], [])


def test_a_conflict_goes_back_to_the_agent_and_then_lands(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    ana.run("edit a 1 hers; commit Hers")
    refused = draft.submit_as("failed")
    assert refused["result"]["conflicts"] and "update_draft" in refused["error"]
    assert draft.update()["conflicts"] == ["a"]
    draft.run("git checkout -q a; edit a 1 both; commit Both")

    assert ref_names(draft.land()) == ["refs/heads/main"]
    assert (ana.log(), ana.status()) == (["Both", "Hers", "Begin"], [])
    draft.assert_has_nothing()


@pytest.mark.slow
def test_amending_what_has_landed_is_shown_as_a_removal(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    draft.land()
    draft.run("edit a 1 better; git commit -qam Better --amend; "
              "git reflog expire --expire=now --all; git gc -q --prune=now")
    assert draft.land()["refs"][0]["removed_commits"] == 1
    assert (ana.log(), ana.status()) == (["Better", "Begin"], [])


@pytest.mark.slow
def test_amending_never_takes_away_a_persons_commit(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    draft.land()
    ana.run("edit b 1 hers; commit Hers")
    draft.run("edit a 1 better; git commit -qam Better --amend")
    draft.submit_as("failed")
    draft.update()
    assert draft.status() == ["M  a"]
    draft.run("commit Better")
    draft.land()
    assert (ana.log(), ana.status()) == (["Better", "Hers", "Mine", "Begin"], [])


@pytest.mark.slow
def test_a_persons_amended_commit_does_not_come_back(repositories):
    ana = repositories.person("git init -q; commit Begin; edit b 1 typo; commit Typo")
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    ana.run("edit b 1 hers; git commit -qam Hers --amend; "
            "git reflog expire --expire=now --all; git gc -q --prune=now")
    assert messages(draft.land()) == ["Mine"]
    assert (ana.log(), ana.status()) == (["Mine", "Hers", "Begin"], [])
    ana.run(FSCK)


def test_a_new_branch_and_its_tags_land_on_top_of_a_persons_commit(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "git switch -qc fix; edit a 1 mine; commit Mine; "
                                    "git tag light; git tag -am Notes heavy")
    ana.run("edit b 1 hers; commit Hers")
    held = draft.land()

    assert messages(held) == ["Mine"]
    assert (ana.branch(), ana.log(), ana.status()) == ("fix", ["Mine", "Hers", "Begin"], [])
    assert len(set(ana.id("HEAD light heavy^{}").split())) == 1
    draft.assert_has_nothing()
    draft.run("edit a 2 mine; commit More")
    assert messages(draft.land()) == ["More"]
    draft.update()
    assert draft.run("git show-ref") == ana.run("git show-ref")


@pytest.mark.slow
def test_a_branch_from_a_replayed_commit_does_not_bring_it_again(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit One")
    ana.run("edit b 1 hers; commit Hers")
    draft.land()
    draft.run("git tag v1; git switch -qc next; edit a 2 mine; commit Two")
    assert messages(draft.land()) == ["Two"]
    assert (ana.log("next"), ana.status()) == (["Two", "One", "Hers", "Begin"], [])
    assert ana.id("v1") == ana.id("main")


def test_only_the_branch_lands_once_a_person_has_switched(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit One")
    ana.run("git switch -qc hers; edit b 1 hers; commit Hers")
    held = draft.land()
    assert (ref_names(held), paths(held)) == (["refs/heads/main"], [])
    assert (ana.branch(), ana.status(), ana.log("main")) == ("hers", [], ["One", "Begin"])

    ana.run("git switch -q main")
    draft.run("edit a 1 again; commit Two")
    assert messages(draft.land()) == ["Two"]
    assert (ana.log(), ana.status()) == (["Two", "One", "Begin"], [])


@pytest.mark.slow
def test_files_that_landed_before_their_commit_end_up_clean(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; echo 1 > new; commit Mine")
    assert messages(draft.land(paths=["a", "new"])) == []
    assert ana.status() == [" M a", "?? new"]
    held = draft.land()
    assert (messages(held), paths(held), ana.status()) == (["Mine"], [], [])


@pytest.mark.slow
def test_two_drafts_land_one_after_the_other(repositories):
    ana = repositories.person()
    first = repositories.draft(ana, "edit a 1 first; commit First")
    second = repositories.draft(ana, "edit a 20 second; commit Second")
    held = second.submit_as("pending")
    first.land()
    assert second.accept(held)["status"] == "stale"
    second.land()
    first.run("edit a 2 third; commit Third")
    first.land()
    assert (ana.log(), ana.status()) == (["Third", "Second", "First", "Begin"], [])


@pytest.mark.slow
def test_a_repository_that_the_agent_makes_lands_and_goes_on(repositories):
    ana = repositories.person("true")
    draft = repositories.draft(ana, "git init -qb main; commit Begin")
    held = draft.submit_as("pending")
    assert not held.get("error") and draft.accept(held)["status"] == "succeeded"
    assert (ana.branch(), ana.log(), ana.status()) == ("main", ["Begin"], [])
    draft.assert_has_nothing()

    ana.run("edit b 1 hers; commit Hers")
    draft.run("edit a 1 mine; commit Mine")
    assert messages(draft.land()) == ["Mine"]
    draft.update()
    assert (draft.log(), draft.status()) == (ana.log(), ana.status()) == (
        ["Mine", "Hers", "Begin"], [])
    ana.run(FSCK)


@pytest.mark.parametrize("making", ["worktree add -qb task", "clone -q --depth 1 file://$PWD"])
@pytest.mark.slow
def test_a_linked_worktree_and_a_shallow_clone_work_alike(repositories, making):
    first = repositories.person("git init -q; commit Older; edit c 1 x; commit Begin")
    ana = Person(repositories, first.folder.with_suffix(".second"))
    first.run(f"git {making} {ana.folder}")
    draft = repositories.draft(ana, "edit a 1 mine; commit One")
    ana.run("edit b 1 hers; commit Hers")
    draft.land()
    draft.run("edit a 2 mine; commit Two")
    draft.update()
    assert messages(draft.land()) == ["Two"]
    assert (ana.log()[:4], ana.status()) == (["Two", "One", "Hers", "Begin"], [])
    assert (first.log(), first.status()) == (["Begin", "Older"], [])
    ana.run(FSCK)


@pytest.mark.slow
def test_a_commit_in_a_submodule_lands_with_the_one_that_names_it(repositories):
    library = repositories.person()
    ana = repositories.person(f"git init -q; git submodule -q add {library.folder} lib; "
                              "commit Begin")
    draft = repositories.draft(ana, "cd lib; edit a 1 mine; commit Inner; cd ..; commit Outer")
    ana.run("edit b 1 hers; commit Hers")
    assert sorted(messages(draft.land())) == ["Inner", "Outer"]
    assert (ana.log(), ana.status()) == (["Outer", "Hers", "Begin"], [])
    draft.assert_has_nothing()
    draft.update()
    assert draft.status() == []
    ana.run(f"cd lib; {FSCK}")


@pytest.mark.slow
def test_an_update_during_the_review_does_not_confuse_the_next(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit One")
    ana.run("edit b 1 hers; commit Hers")
    held = draft.submit_as("pending")
    draft.update()
    draft.run("edit a 1 again; commit Two")
    assert draft.accept(held)["status"] == "succeeded"
    assert messages(draft.land()) == ["Two"]
    assert (ana.id(), ana.status()) == (draft.id(), [])


@pytest.mark.slow
def test_work_that_landed_as_a_branch_does_not_follow_to_another(repositories):
    ana = repositories.person("git init -q; mkdir old; echo 1 > old/f; commit Begin")
    draft = repositories.draft(ana, "git mv old new; ln -s a link; chmod +x b; commit Mine; "
                                    "edit c 1 unfinished")
    ana.run("git switch -qc hers")
    draft.land()
    assert draft.changed() == {"c": "modified"}
    draft.update()
    assert (draft.branch(), draft.status(), draft.run("ls")) == ("hers", [" M c"], "a\nb\nc\nold\n")


@pytest.mark.slow
def test_a_branch_that_landed_alone_goes_on_once_a_person_checks_it_out(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "git switch -qc fix; edit a 1 mine; commit One")
    ana.run("git switch -qc hers")
    draft.land()
    ana.run("git switch -q main")
    draft.assert_has_nothing()
    ana.run("git switch -q fix")
    draft.run("edit a 1 again; commit Two")
    draft.land()
    assert (ana.log(), ana.status()) == (["Two", "One", "Begin"], [])


@pytest.mark.slow
def test_following_a_switch_during_the_review_takes_nothing_back(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "edit a 1 mine; commit Mine")
    ana.run("git switch -qc hers")
    held = draft.submit_as("pending")
    draft.update()
    assert draft.accept(held)["status"] == "succeeded"
    assert ref_names(draft.submit_as("pending")) == ["refs/heads/hers"]


@pytest.mark.slow
def test_a_submodule_is_never_set_to_a_commit_that_does_not_land(repositories):
    library = repositories.person()
    ana = repositories.person(f"git init -q; git submodule -q add {library.folder} lib; "
                              "commit Begin")
    draft = repositories.draft(ana, "cd lib; edit a 1 mine; commit Inner; cd ..; commit Outer")
    ana.run("cd lib; edit b 1 hers; commit Hers")
    assert draft.submit_as("failed")["result"]["conflicts"] == ["lib"]
    assert "commit it again" in draft.update()["notice"]
    draft.submit_as("failed")
    draft.run("git commit -qa --amend --no-edit")
    draft.land()
    assert (ana.status(), ana.id("HEAD:lib")) == ([], ana.run("git -C lib rev-parse @").strip())


@pytest.mark.slow
def test_a_merged_branch_lands_once(repositories):
    ana = repositories.person()
    draft = repositories.draft(ana, "git switch -qc side; edit a 1 mine; commit Side; "
                                    "git switch -q main; git merge -q --no-ff -m Merge side")
    ana.run("edit b 1 hers; commit Hers")
    assert messages(draft.land()) == ["Side", "Merge"]
    assert (ana.id("side"), ana.status()) == (ana.id("main^2"), [])


@pytest.mark.parametrize("updates", [False, True])
@pytest.mark.slow
def test_a_remotes_commits_are_never_rewritten(repositories, updates):
    ana = repositories.person("git init -q; commit Begin; edit c 1 theirs; commit Theirs; "
                              "git update-ref refs/remotes/origin/dev HEAD; git reset -q --hard @~")
    draft = repositories.draft(ana, "git switch -qc dev origin/dev; edit a 1 mine; commit Mine")
    ana.run("edit b 1 hers; commit Hers")
    if updates:
        assert "dev, which stays as it is" in draft.update()["notice"]
    assert messages(draft.land()) == ["Mine"]
    assert ana.id("dev~") == ana.id("origin/dev")


@pytest.mark.slow
def test_repositories_side_by_side_in_a_workspace_are_each_merged(repositories):
    ana = repositories.person("mkdir x y; mv a b x; mv c y; "
                              "for name in x y; do (cd $name; git init -q; commit Begin); done")
    state = "for name in x y; do (cd $name; git log --format=%s; git status --short); done"
    draft = repositories.draft(ana, "cd x; edit a 1 mine; commit One")
    ana.run("cd x; edit b 1 hers; commit Hers; cd ../y; edit c 1 hers; commit Hers; git gc -q")
    draft.update()
    assert draft.run(state).split() == ["One", "Hers", "Begin", "Hers", "Begin"]
    ana.run("cd y; edit c 2 hers; commit More")
    draft.land()
    draft.update()
    assert draft.run(state) == ana.run(state) == "One\nHers\nBegin\nMore\nHers\nBegin\n"


def test_a_new_hide_reaches_what_was_kept_of_a_repository_without_a_view(repositories):
    ana = repositories.person("mkdir x; cd x; echo secret > key; git init -q; commit Begin")
    draft = repositories.draft(ana, "cd x; echo 1 > new; commit Mine")
    draft.land()
    search = """git init -q /tmp/search; for objects in /run/assent/git/*/ $PWD/x/.git/objects; do
                    GIT_OBJECT_DIRECTORY=$objects git -C /tmp/search cat-file --batch \\
                        --batch-all-objects | tr -cd '[:print:]'; done"""
    assert "secret" in draft.run(search)
    repositories.gateway.reload(one_profile(**{**repositories.profile, "hide": ["x/key"]}))
    try:
        assert "secret" not in draft.run(search)
    finally:
        repositories.gateway.reload(one_profile(**repositories.profile))


@ROOT_AND_USER
@pytest.mark.slow
def test_submitting_again_and_again_does_not_fill_the_disk(host):
    limited = Repositories(host, limits={"disk": "8MB"})
    ana = limited.person()
    draft = limited.draft(ana)
    ana.run("edit b 1 hers; commit Hers")
    draft.update()
    for status in ("pending", "pending", "failed"):
        draft.run("git reset -q --hard; git log -1 | grep -q Hers || git reset -q --hard @~; "
                  "git reflog expire --expire=now --all; git gc -q --prune=now; "
                  "head -c 3M /dev/urandom > large; commit Large")
        action = draft.submit_as(status)
    assert "`disk` limit" in action["error"]
    assert paths(draft.land(paths=["large"])) == ["large"]
