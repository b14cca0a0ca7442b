"""The `.git` that code sees: git works in it, and it has nothing of what hidden paths have held."""

import os
import shutil
import textwrap
import uuid

import pytest

from harness import eventually, one_profile
from hosts import KINDS, ONE_HOST, Host, host, output  # noqa: F401

WRITES = {"draft": "draft", "review": "review", "true": True, "readonly": False}
HIDE = [".env", "keys", "lib/token"]
PERSON = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_COUNT": "1",
          "GIT_CONFIG_KEY_0": "protocol.file.allow", "GIT_CONFIG_VALUE_0": "always",
          **{f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER")
             for key, value in (("NAME", "Ana"), ("EMAIL", "ana@example.com"))}}
AGENT = 'Bo "the" Bot <bot@example.com>'

HISTORY = """
    git init -q -b main $FORMAT . && git config user.name Ana && git config user.email a@example.com
    mkdir keys && echo one > a && echo SECRET-first > .env && echo SECRET-key > keys/id
    git add -A && git commit -qm first
    git switch -qc side && echo SECRET-side > .env && echo side > b && git add -A
    git commit -qm side && git switch -q main
    seq 500 | sed s/^/SECRET-/ > .env && git commit -qam long && echo SECRET-more >> .env
    git commit -qam longer && git repack -adq
    echo SECRET-stashed > .env && git stash -q
    echo SECRET-dangling > .env && git add .env && git reset -q --hard
    echo SECRET-verbose > .env && GIT_EDITOR='sed -i 1iverbose' git commit -qav
    git update-ref refs/remotes/origin/topic side && git remote add origin /nowhere
    """

# Prints how many lines with a secret can be had, through git and from its files.
SEARCH = """(git cat-file --batch-all-objects --batch; git submodule -q foreach \\
    'git cat-file --batch-all-objects --batch'; grep -rsa SECRET . /run/assent/git) 2>&1 |
    grep -ac SECRET || true"""

WORK = """
    test "$GIT_CONFIG_SYSTEM" = /etc/gitconfig
    test -z "$(git status --porcelain)"
    git switch -q topic && echo more >> b && git commit -qam topic
    git switch -q main && echo two >> a && git stash -q && git stash pop -q && git commit -qam two
    git switch -qc feature HEAD~1 && echo c > c && git add -A && git commit -qm c
    git rebase -q main && git reset -q --hard && git clean -qfdx && git switch -q main
    git merge -q --no-ff feature && git gc -q && git fsck --no-dangling
    test -z "$(git status --porcelain)"
    git log -1 --format='%an <%ae> %cn'; git diff --name-only HEAD~2; git ls-tree --name-only HEAD
    """


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


class Lab:
    """One gateway, with an agent for each way of writing, and another that has `hide`."""

    def __init__(self, host):
        self.host, self.folder = host, host.path / "top/workspace"
        self.project("true")
        common = {"approval_required": False, "workspace": str(self.folder),
                  "limits": {"drafts": 64},
                  "git": {"name": 'Bo "the" Bot', "email": "bot@example.com"}}
        profiles = {name + suffix: {**common, "file_write": writes, "hide": hide}
                    for name, writes in WRITES.items()
                    for suffix, hide in (("", []), ("-hiding", HIDE))}
        self.gateway = host.serve({"version": 1, "profiles": profiles})
        self.agents, self.approver = {}, self.gateway.user()

    def project(self, script, **variables):
        """Makes the workspace anew. The script may put other folders beside it."""
        shutil.rmtree(self.folder.parent, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.host.give(self.folder.parent)
        self.draft = uuid.uuid4().hex
        person(self.host, self.folder, script, **variables)
        return self.folder

    def call(self, profile, tool="shell", **args):
        if profile not in self.agents:
            self.agents[profile] = self.gateway.agent(profile, profile)
        draft = {"draft": self.draft} if profile.startswith("draft") else {}
        return self.agents[profile].submit(tool, args, **draft)

    def run(self, profile, script):
        """What it printed. What it changed is approved."""
        action = self.call(profile, command=f"set -e\n{textwrap.dedent(script)}")
        return self.finish(profile, action)["stdout"]

    def land(self, profile):
        if profile.startswith("draft"):
            self.finish(profile, self.call(profile, "submit_draft", summary="Work"))

    def finish(self, profile, action):
        if action["status"] == "pending":
            self.approver.approve(action).expect(200)
            action = self.agents[profile].wait(action)
        assert action["status"] == "succeeded", (action["error"], action["result"])
        return action["result"]

    def person(self, script):
        return person(self.host, self.folder, script)


def person(host, folder, script, **variables):
    done = host.unconfined("bash", "-ec", textwrap.dedent(script), cwd=folder, umask=0o022,
                           env={**PERSON, **variables})
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def lab():
    with Host("without_cgroup") as made:
        yield Lab(made)


def assert_work_is_done(printed):
    assert printed.split("\n") == [f'{AGENT} Bo "the" Bot', "a", "c", ".env", "a", "c", "keys", ""]


@pytest.mark.parametrize("profile", ["draft-hiding", "review-hiding", slow("draft"),
                                     slow("review"), slow("true-hiding")])
def test_everyday_git_works_under_the_agents_name(lab, profile):
    folder = lab.project(HISTORY)
    assert_work_is_done(lab.run(profile, WORK))
    lab.land(profile)
    assert lab.person("git fsck --no-dangling; git status --porcelain; git ls-files -t .env; "
                      "cat .env; git log -1 --format=%ae topic") == (
        "H .env\nSECRET-verbose\nbot@example.com\n")
    assert not (folder / ".git/info/sparse-checkout").exists()


def test_no_way_of_writing_shows_what_a_hidden_path_has_held(lab):
    lab.project(HISTORY)
    assert int(lab.run("review", SEARCH)) > 1000
    for name in WRITES:
        assert lab.run(f"{name}-hiding", f"{SEARCH}; git show HEAD~3:a") == "0\none\n"
    shown = lab.call("readonly-hiding", command="git show HEAD:.env")["result"]
    assert shown["exit_code"] != 0 and "withheld-by-the-profile" in shown["stderr"]


def test_the_file_tools_keep_out_of_that_history(lab):
    folder = lab.project(HISTORY)
    pack = next(folder.glob(".git/objects/pack/*.pack")).relative_to(folder)
    for path in (str(pack), ".git/COMMIT_EDITMSG"):
        assert lab.call("review", "read_file", path=path)["status"] == "succeeded"
        assert "hidden" in lab.call("review-hiding", "read_file", path=path)["error"]
    for profile, count in (("review", 1), ("review-hiding", 0)):
        found = lab.call(profile, "search_files", path=".git", pattern="SECRET-verbose")
        assert len(found["result"]["matches"]) == count
    assert "main" in lab.call("review-hiding", "read_file", path=".git/HEAD")[
        "result"]["content"]


def test_each_call_sees_new_commits_and_loses_what_was_hidden_or_purged_since(lab):
    lab.project("git init -q -b main . && echo SECRET > open && echo a > a && "
                "git add -A && git commit -qm first")

    def look():
        command = f"{SEARCH}; git log -1 --format=%s"
        code = f"import os; _ = os.system({command!r})"
        printed = output(lab.call("readonly-hiding", "execute_python", code=code,
                                  interpreter="main"))
        assert lab.run("review-hiding", command) == printed
        return printed.split()

    assert look()[0] != "0"
    lab.person("git mv open .env && git commit -qm moved")
    assert look() == ["0", "moved"]
    lab.person("echo SECRET-2 > slip && git add slip && git commit -qm slip")
    assert look()[0] != "0"
    lab.person("git reset -q --hard HEAD~1 && rm .git/ORIG_HEAD && "
               "git reflog expire --expire=now --all")
    look()
    lab.person("git gc -q --prune=now")
    assert look() == ["0", "moved"]


@pytest.mark.parametrize("profile", ["draft-hiding", "review-hiding"])
@pytest.mark.parametrize("trick", [
    "git read-tree HEAD; git rm -q --cached --sparse .env",
    "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:.env),x"],
    ids=["deleting", "naming"])
def test_no_commit_drops_a_hidden_file_or_gives_it_another_name(lab, profile, trick):
    lab.project("git init -q . && echo SECRET > .env && git add -A && git commit -qm first")
    action = lab.call(profile, command=f"""set -e; {trick}
        git update-ref HEAD $(git commit-tree -p HEAD -m trick $(git write-tree --missing-ok))""")
    assert action["result"]["exit_code"] == 0, action["result"]
    if profile.startswith("draft"):
        assert "SECRET" not in str(lab.call(profile, "show_draft"))
        action = lab.call(profile, "submit_draft", summary="Trick")
    assert action["status"] in ("denied", "failed") and "SECRET" not in str(action), action


def test_a_person_changes_a_hidden_file_beside_a_draft(lab):
    lab.project(HISTORY)
    lab.run("draft-hiding", "echo two >> a; git commit -qam two")
    lab.person("echo SECRET-new > .env; echo SECRET-2 > keys/two; git add -A; git commit -qm new")
    lab.land("draft-hiding")
    lab.finish("draft-hiding", lab.call("draft-hiding", "update_draft"))
    assert lab.run("draft-hiding", f"git status --porcelain; git log -2 --format=%s; {SEARCH}") == (
        "two\nnew\n0\n")
    assert lab.person("git status --porcelain; git show HEAD:.env") == "SECRET-new\n"


def test_a_draft_has_what_only_the_index_names_and_no_other_programs_bulk(lab):
    lab.project("git init -q .; echo staged > a; git add a; git write-tree; truncate -s 1G .git/db")
    assert lab.run("draft", "git fsck --no-dangling; git gc -q; git show :a") == "staged\n"


def test_the_copy_of_the_objects_is_made_again_after_a_crash(lab):
    lab.project(HISTORY)
    earlier = set(lab.gateway.folder.glob("git-objects/*"))
    lab.run("readonly-hiding", "true")
    cache, = set(lab.gateway.folder.glob("git-objects/*")) - earlier
    for written_last in ("digest", "tips"):
        (cache / written_last).unlink()
    next(cache.glob("objects/pack/*.idx")).rename(cache / "objects/pack/tmp_idx_1")
    assert lab.run("readonly-hiding", "git show HEAD:a; git fsck --no-dangling") == "one\n"
    assert not list(cache.glob("objects/pack/tmp_*"))


def test_a_hidden_file_that_began_as_a_copy_leaves_the_original_readable(lab):
    lab.project("git init -q . && echo KEY= > example && cp example .env && git add -A && "
                "git commit -qm first")
    assert lab.run("readonly-hiding", "git show HEAD:example") == "KEY=\n"


LINKED = f"mkdir ../main && cd ../main\n{textwrap.dedent(HISTORY)}\n" + (
    "git switch -q --detach && git worktree add -q ../workspace main")


@pytest.mark.parametrize("profile", [slow("draft-hiding"), slow("review"), "true"])
def test_git_works_in_a_linked_worktree(lab, profile):
    folder = lab.project(LINKED)
    pointer = (folder / ".git").read_text()
    assert_work_is_done(lab.run(profile, WORK))
    lab.land(profile)
    assert lab.person("git status --porcelain; git log -1 --format=%ae; "
                      "git -C ../main log -1 --format=%s") == "bot@example.com\nverbose\n"
    assert (lab.run(profile, SEARCH) == "0\n") == profile.endswith("hiding")
    assert (folder / ".git").read_text() == pointer


@pytest.mark.parametrize("profile", ["review", "true"])
def test_nothing_that_git_would_run_lands_outside_the_workspace(lab, profile):
    lab.project("git init -q ../main && cd ../main && git commit -q --allow-empty -m first && "
                "git config extensions.worktreeConfig true && git worktree add -q ../workspace")
    lab.run(profile, """
        git commit -q --allow-empty -m second
        git config core.pager planted; git config --worktree core.pager planted
        echo planted > $(git rev-parse --git-dir)/hooks/post-checkout
        """)
    assert lab.person("git log -1 --format=%s; ! grep -r planted ../main") == "second\n"


def test_a_linked_worktree_is_still_written_directly_and_read_by_every_tool(lab):
    lab.project(LINKED)
    assert lab.run("true", "stat -fc %T .") == lab.person("stat -fc %T .")
    assert lab.run("readonly", "git log -1 --format=%s") == "verbose\n"
    code = "import os; _ = os.system('git log -1 --format=%s; touch made')"
    for subject in ("verbose", "later"):
        assert output(lab.call("true", "execute_python", code=code,
                               interpreter="linked")) == f"{subject}\n"
        lab.person("rm made; git commit -q --allow-empty -m later")


@pytest.mark.parametrize("profile", ["draft-hiding", slow("review-hiding")])
def test_git_works_in_a_submodule(lab, profile):
    lab.project("""
        cd .. && git init -q -b main lib && echo l > lib/l && echo SECRET > lib/token
        git -C lib add -A && git -C lib commit -qm lib
        cd workspace && git init -q -b main && git submodule -q add ../lib && git commit -qm app
        """)
    assert lab.run(profile, """
        git status --porcelain; echo more >> lib/l; git -C lib commit -qam inner
        git commit -qam outer; git status --porcelain; git submodule status | cut -c1,43-45
        """ + SEARCH) == " lib\n0\n"
    lab.land(profile)
    assert lab.person("git status --porcelain; git -C lib log -1 --format=%s") == "inner\n"


def test_a_hidden_submodule_is_neither_readable_nor_deleted(lab):
    lab.project("""
        git init -q ../keys && echo SECRET > ../keys/id && git -C ../keys add -A
        git -C ../keys commit -qm keys
        git init -q . && git submodule -q add ../keys && git commit -qm app
        """)
    for profile in ("draft-hiding", "readonly-hiding"):
        assert lab.run(profile, f"git status --porcelain; {SEARCH}") == "0\n"


CLONE = f"mkdir ../origin && cd ../origin\n{textwrap.dedent(HISTORY)}\n" + (
    "git config uploadpack.allowFilter true; cd ../workspace\n"
    "git clone -q $HOW file://$OLDPWD .\n")
KINDS_OF_REPOSITORY = {
    "shallow": (CLONE, {"HOW": "--depth=2 --no-single-branch"}),
    "partial": (CLONE + "git diff origin/side > /dev/null", {"HOW": "--filter=blob:none"}),
    "sha256": (CLONE, {"FORMAT": "--object-format=sha256"}),
    "sparse": (CLONE + "git sparse-checkout set --cone --sparse-index docs", {}),
    "split": (CLONE + "git update-index --index-version 4 --split-index", {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS_OF_REPOSITORY)
def test_other_kinds_of_repository(lab, kind):
    script, variables = KINDS_OF_REPOSITORY[kind]
    lab.project(script, **variables)
    assert lab.run("draft-hiding", """
        exec 2>&1; git status --porcelain; git switch -q side; git switch -q main
        echo two >> a; git commit -qam two; git show --format=%s --name-only
        """ + SEARCH) == "two\n\na\n0\n"
    lab.land("draft-hiding")
    assert lab.person("git status --porcelain; git log -1 --format=%s") == "two\n"


def test_files_that_a_filter_has_expanded_stay_unchanged(lab):
    lab.project("""
        git init -q . && echo 'big filter=lfs' > .gitattributes && seq 99 > big
        touch -d yesterday big
        git -c filter.lfs.clean='wc -c' add -A && git commit -qm first
        """)
    assert lab.run("draft", "git status --porcelain; git show HEAD:big") == "288\n"


@pytest.mark.parametrize("damage, cause", [
    ("echo junk > .git/index", "index"),
    ("mv .git/objects store; ln -s ../store .git/objects", "no folder objects"),
    ("mv .git ../moved; echo gitdir: ../moved > .git", "does not point back"),
    ("echo /elsewhere > .git/objects/info/alternates", "git repack -a -d"),
    ("rm .git/config; mkfifo .git/config", "not a plain file")])
def test_history_that_cannot_be_withheld_is_hidden_whole(lab, damage, cause):
    lab.project("git init -q .; echo SECRET > .env; git add -A; "
                f"git commit -qm first; {damage}")
    for profile in ("draft-hiding", "review-hiding"):
        result = lab.call(profile, command="ls -A")["result"]
        assert result["stdout"] == "" and ".git is hidden" in result["notice"], result
        assert cause in result["notice"]
    assert lab.call("review-hiding", command="git init -q .")["status"] != "pending"


def test_opening_runs_nothing_that_the_repository_names(lab):
    folder = lab.project(HISTORY + """
        printf '#!/bin/sh\\ntouch %s/ran\\n' $PWD > .git/hooks/post-index-change
        chmod +x .git/hooks/post-index-change
        git config core.fsmonitor $PWD/.git/hooks/post-index-change
        git replace --graft HEAD; git rev-parse HEAD > .git/info/grafts; rm -f ran
        """)
    assert lab.run("draft-hiding", SEARCH) == "0\n"
    assert not (folder / "ran").exists()
    assert lab.person("git status > /dev/null 2>&1; ls ran") == "ran\n"


@ONE_HOST
def test_doctor_says_why_git_is_hidden(host):
    folder = host.folder({".env": "SECRET"})
    person(host, folder, "git init -q .; git add -A; git commit -qm first")
    bot = host.bot(workspace=folder, hide=[".env"])
    assert ".git" not in bot.gateway.command("doctor").stdout
    (folder / ".git/index").write_text("junk")
    assert ".git is hidden, because the history" in bot.gateway.command("doctor").stdout


@ONE_HOST
def test_a_config_with_a_token_can_be_hidden_alone(host):
    folder = host.folder({"a": "a"})
    person(host, folder, "git init -q .; git add -A; git commit -qm first; "
                         "git remote add origin https://SECRET@example.com/")
    bot = host.bot(workspace=folder, file_write=True, hide=[".git/config"])
    assert output(bot.shell(f"{SEARCH}; git commit -q --allow-empty -m second")) == "0\n"
    assert person(host, folder, "git log -1 --format=%s; git remote") == "second\norigin\n"


@pytest.mark.hosts(KINDS[0])
def test_a_new_hide_reaches_the_history_of_an_open_draft(host):
    folder = host.folder()
    person(host, folder, HISTORY + """
        git init -q lib && echo SECRET > lib/token && git -C lib add -A && git -C lib commit -qm lib
        echo lib >> .git/info/exclude""")
    bot = host.bot(workspace=folder, file_write="draft")
    output(bot.shell("touch -d 2001-1-1 .env mine; git add -A; git commit -qm mine", draft="task"))
    assert list(bot.gateway.folder.glob("git-objects/*"))
    bot.gateway.reload(one_profile(approval_required=False, workspace=str(folder),
                                   file_write="draft", hide=HIDE))
    action = bot.shell(f"""set -e; {SEARCH}; git status --porcelain; git switch -q side
        git switch -q main; git log -1 --format=%s; ls -A lib""", draft="task")
    assert output(action) == "0\nmine\n"
    assert "lib/.git" in action["result"]["notice"]
    bot.submit("discard_draft", {}, draft="task")
    eventually(lambda: not list(bot.gateway.folder.glob("git-objects/*")))


@pytest.mark.hosts(KINDS[0])
def test_a_repository_of_the_gateways_own_user(host):
    """Root's, where the tests are root's: its owners are swapped, outside the workspace too."""
    top = host.folder({"workspace/x": ""})
    person(host, top / "workspace", "rm x; " + LINKED)
    for path in [top, *top.rglob("*")]:
        os.lchown(path, host.gateway_uid, -1 if host.gateway_uid else 0)
    bot = host.bot(workspace=top / "workspace", file_write=True, hide=HIDE)
    assert output(bot.shell(f"{SEARCH}; echo two >> a; git commit -qam two")) == "0\n"
    assert output(bot.shell("git log -1 --format=%s%n%an; git status --porcelain")) == "two\nbot\n"
    assert {path.lstat().st_uid for path in top.rglob("*")} == {host.gateway_uid}
