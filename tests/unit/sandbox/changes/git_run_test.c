/* What a staged run does with git is shown in full, and lands as the run left it. */
#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include "base/file.h"
#include "sandbox/changes/contents.h"
#include "sandbox/changes/git/stored.h"
#include "tests/unit/sandbox/changes/git_summary.h"
#include "tests/unit/sandbox/staging.h"
#include "tests/unit/test.h"

#define HISTORY                                                                    \
    "echo 1 | tee a > b; git add .; git commit -qm one; git switch -qc side;"      \
    "echo side > a; git commit -qam side; git switch -q main; echo 2 | tee a > c;" \
    "git add .; git commit -qm two"
#define REPOSITORY "git init -q --template= -b main;" HISTORY

#define STATE                                                                           \
    "export GIT_OPTIONAL_LOCKS=0; { git for-each-ref; cat .git/HEAD; git ls-files -sv;" \
    "git stash list; git status | sed /detached/d; } 2> /dev/null"

struct step {
    const char *script;
    const char *shown; /* a git_summary(), in which * stands for any text */
};

static bool matches(const char *pattern, const char *text)
{
    AUTO_BUFFER struct buffer escaped = buffer_make(MIB);
    for (const char *at = pattern; *at != '\0'; at++) {
        buffer_printf(&escaped, "%s%c", *at == '[' ? "\\" : "", *at);
    }
    return fnmatch(buffer_text(&escaped), text, 0) == 0;
}

static void apply(const struct sandbox_job *job, const struct tool_result *outcome)
{
    struct error cause;
    if (staging_call(changes_check, job, outcome->changes, &cause) != TOOL_SUCCEEDED ||
        staging_call(changes_apply, job, outcome->changes, &cause) != TOOL_SUCCEEDED) {
        fail_test("%s", cause.message);
    }
}

/* After each step, git says in the workspace what it said at the end of the run. */
static void take_steps(const char *repository, const struct step *steps, size_t count)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, repository);
    for (const struct step *step = steps; step < steps + count; step++) {
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        AUTO_BUFFER struct buffer script = buffer_make(MIB);
        buffer_printf(&script, "exec > /dev/null 2>&1; %s; " STATE " > ../outside/state",
                      step->script);
        staging_run(&job, script.data, &outcome);
        AUTO_FREE char *shown = git_summary(outcome.git, outcome.changes);
        if (outcome.end != TOOL_SUCCEEDED || !matches(step->shown, shown)) {
            fail_test("%s: %s (%s)", step->script, shown, outcome.cause.message);
        }
        if (outcome.changes != NULL) {
            apply(&job, &outcome);
        }
        staging_shell(STAGING_WORKSPACE, STATE " | diff - ../outside/state");
    }
    staging_shell(STAGING_WORKSPACE,
                  "rm -f .git/refs/desktop.ini; git fsck --no-dangling --no-progress;"
                  "test -z \"$(find . -name '*.lock' -o -name '*assent*')\"");
}
#define TAKE_STEPS(repository, ...)                   \
    static const struct step STEPS[] = {__VA_ARGS__}; \
    take_steps(repository, STEPS, COUNT_OF(STEPS))

TEST(each_commit_and_each_move_is_shown)
{
    TAKE_STEPS(REPOSITORY "; seq 999 > .git/refs/desktop.ini",
               {"git status; git log; git reset", "| | |"},
               {"echo evil > a; git commit -am three; echo 2 > a", "main | three[~a] | |"},
               {"echo x > x; git add x; git commit -m in; git rm x; git commit -m out",
                "main | in[+x] out[-x] | |"},
               {"git checkout a; git switch -c work; git branch -f main HEAD~4",
                "HEAD main-4[~a -c] work | | | ~a"},
               {"git switch -; git switch -", "| | |"},
               {"test $(git rev-parse --abbrev-ref @{-1}) = main; git branch -f main work",
                "main[~a +c] | | |"},
               {"git commit --amend --allow-empty -m other", "work-1[] | other[-x] | |"},
               {"git branch -D side; git branch -m main main/old", "old main side-1 | | |"},
               {"git pack-refs --all; git branch -m main/old main", "main old | | |"},
               {"git switch --orphan new; echo r > r; git add r; git commit -m root",
                "HEAD new | root[+r] | | -a -b -c +r"},
               {"git switch --detach; git commit --allow-empty -m loose", "HEAD | loose[] | |"},
               {"git update-index --add --cacheinfo 160000,$(git rev-parse main),lib;"
                "git commit -m link",
                "HEAD | link[+lib] | |"},
               {"git tag -am words v1; git notes add -m note", "commits v1 | Notes*[+*] | |"},
               {"git replace main work", "*[] | | |"});
}

TEST(the_index_and_the_stash_carry_on)
{
    TAKE_STEPS(REPOSITORY, {"echo 3 > a; git add a; echo 2 > a", "| | [~a] |"},
               {"git reset", "| | [~a] | +.git/ORIG_HEAD"},
               {"echo n > n; git add -N n; git rm --cached b", "| | [-b +n] | +n"},
               {"git add n b; git update-index --assume-unchanged c", "| | [+b ~n] |"},
               {"git stash", "stash | index on*[+n] WIP on*[+n] | [-n] | -n"},
               {"echo u > u; git stash -um second", "stash stash@{1} | *untracked*[+u]* | |*"},
               {"git stash pop stash@{1}", "stash@{1}* | | [+n] | +n"},
               {"git stash clear", "stash-* | | |"});
}

TEST(a_split_or_sparse_index_is_read_whole)
{
    TAKE_STEPS(REPOSITORY "; mkdir d; echo d > d/d; git add d; git commit -qm d;"
                          "git update-index --index-version 4 --split-index",
               {"echo 3 > b; git add -u; git update-index --skip-worktree c", "| | [~b] | ~b"},
               {"git update-index --no-split-index --no-skip-worktree c;"
                "git sparse-checkout set --cone --sparse-index",
                "| | [] |*-d/d"});
}

TEST(a_merge_or_rebase_with_conflicts_is_finished_in_a_later_run)
{
    TAKE_STEPS(REPOSITORY, {"! git merge side", "| | [] [~a] [~a] | +.git/MERGE_HEAD*~a"},
               {"git merge --abort", "| | [] | -.git/MERGE_HEAD*~a"},
               {"git switch side; ! git rebase main", "HEAD | | * | *+.git/rebase-merge/onto*"},
               {"echo both > a; git add a; GIT_EDITOR=true git rebase --continue",
                "HEAD side-1[~a +c] | side[~a] | [] | *-.git/rebase-merge/onto*"},
               {"git switch main; git merge --no-ff side", "HEAD main | Merge*[~a] | |*"},
               {"x=$(git commit-tree -p main~2 -m nowhere main~1^{tree});"
                "git merge --no-commit $x || :",
                "| nowhere[*] | * | +.git/MERGE_HEAD*"},
               {"git commit -am merged", "main | nowhere[*] merged[*] |* -.git/MERGE_HEAD*"});
}

TEST(a_new_repository_lands_with_its_settings_shown)
{
    TAKE_STEPS(
        ":",
        {"git init -b main --object-format=sha256",
         "HEAD | | | +.git/config +.git/description +.git/info/exclude"},
        {HISTORY, "main side | one[+a +b] *side[~a]* | | +a +b +c"},
        {"git config core.pager evil; ln -s ../../a .git/hooks/pre-push",
         "| | | ~.git/config +.git/hooks/pre-push"},
        {"git clone --template= --depth 1 file://$PWD lib", "lib:HEAD * | lib:two[+lib/a*"},
        {"git init --template= old; git -C old update-ref HEAD $(git cat-file commit main~ | sed "
         "\"s/^tree.*/tree $(git -C old mktree < /dev/null)/; s/+0000/+51800/\" | git -C old "
         "hash-object --literally -wt commit --stdin)",
         "old:HEAD * | old:one[] | | +old +old/.git/config"},
        {"git worktree add tree side", "| | | +tree/a +tree/b"});
}

TEST(a_submodule_that_a_run_clones_lands_as_a_repository)
{
    TAKE_STEPS("git init -q -b main ../outside/lib; git -C ../outside/lib commit -qm its "
               "--allow-empty;" REPOSITORY,
               {"git -c protocol.file.allow=always submodule add " STAGING_OUTSIDE "/lib",
                "lib:HEAD * | lib:its[] | [+.gitmodules +lib] | ~.git/config*+lib/.git/config*"});
    staging_shell(STAGING_WORKSPACE, "git -C lib log --format=%s | grep -qx its");
}

TEST(a_commit_in_a_submodule_of_an_inner_repository_lands)
{
    TAKE_STEPS("git init -q -b main ../outside/lib; git -C ../outside/lib commit -qm its "
               "--allow-empty;" REPOSITORY "; git init -q in;"
               "git -C in -c protocol.file.allow=always submodule -q add " STAGING_OUTSIDE "/lib",
               {"git -C in/lib commit --allow-empty -m more", "in/lib:main | in/lib:more[] | |"});
    staging_shell(STAGING_WORKSPACE, "git -C in/lib log --format=%s | grep -qx more");
}

static const json_t *first_of(const struct tool_result *outcome, const char *part)
{
    assert_string_equal(outcome->cause.message, "");
    return json_array_get(json_object_get(outcome->git, part), 0);
}

TEST(all_that_a_commit_or_tag_says_is_shown)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, REPOSITORY);
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(
        &job,
        "echo evil > a; GIT_COMMITTER_NAME=other git commit -qam $'three\\n\\nbody';"
        "git update-ref HEAD $(git cat-file commit HEAD | sed '/^committer/a stowaway x\\n y' |"
        "git hash-object -wt commit --stdin); git checkout -q HEAD~ a; git reset -q",
        &outcome);
    const json_t *commit = first_of(&outcome, "commits");
    assert_string_equal(json_get_text(commit, "ref"), "refs/heads/main");
    assert_string_equal(json_get_text(commit, "author"), "a <a@example.org>");
    assert_string_equal(json_get_text(commit, "committer"), "other <a@example.org>");
    assert_string_equal(json_get_text(commit, "headers"), "stowaway x\n y\n");
    assert_string_equal(json_get_text(commit, "message"), "three\n\nbody\n");
    assert_string_equal(
        json_get_text(json_array_get(json_object_get(commit, "changes"), 0), "diff"),
        "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-2\n+evil\n");
    staging_run(&job, "git tag -am words v1", &outcome);
    assert_string_equal(json_get_text(first_of(&outcome, "refs"), "message"), "words\n");
    assert_string_equal(json_get_text(first_of(&outcome, "refs"), "tagger"), "a <a@example.org>");
}

TEST(no_setting_of_a_repository_runs_or_misleads)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, REPOSITORY);
    static const char TRAPS[] =
        "printf '#!/bin/sh\\nkill -9 $PPID' > .git/trap; chmod +x .git/trap; mkdir -p "
        ".git/{hooks,info};"
        "for h in reference-transaction post-index-change; do cp .git/trap .git/hooks/$h; done;"
        "for k in core.fsmonitor diff.external filter.x.clean; do git config $k $PWD/.git/trap; "
        "done;"
        "echo '* filter=x -diff' > .git/info/attributes";
    staging_mount(&job);
    staging_shell(STAGING_MERGED, "echo evil > a; git commit -qam evil; evil=$(git rev-parse HEAD);"
                                  "git commit -qm cover --allow-empty; git replace $evil main~2;"
                                  "mkdir .git/info; git rev-parse HEAD > .git/info/grafts");
    staging_shell(STAGING_MERGED, TRAPS);
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_collect(&job, &outcome);
    AUTO_FREE char *shown = git_summary(outcome.git, outcome.changes);
    assert_contains(shown, "| evil[~a] cover[] | | ~.git/config +.git/hooks/post-index-change");
    assert_contains(shown, "+.git/info/attributes +.git/info/grafts +.git/trap ~a");
    apply(&job, &outcome);

    /* Now the real repository has them, and the next set is applied all the same. */
    staging_run(&job,
                "git -c core.hooksPath=/no -c core.fsmonitor= -c filter.x.clean= -c "
                "advice.graftFileDeprecated=0 "
                "update-index --chmod=+x b; git -c core.hooksPath=/no tag v1",
                &outcome);
    apply(&job, &outcome);
    staging_shell(STAGING_WORKSPACE, "test -e .git/refs/tags/v1");
}

TEST(only_what_is_shown_lands)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, REPOSITORY);
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job,
                "echo stray | git hash-object -w --stdin > ../outside/ids; echo first > a;"
                "git commit -qam first; git rev-parse HEAD HEAD:a >> ../outside/ids; echo 3 > a;"
                "git commit -qam three --amend; git gc -q; echo x | tee .git/objects/evil.py "
                ".git/logs/evil .git/commondir.lock > .git/objects/info/alternates;"
                "mkdir .git/worktrees .git/modules; echo x | tee .git/{worktrees,modules}/x > "
                ".git/commondir",
                &outcome);
    AUTO_FREE char *shown = git_summary(outcome.git, outcome.changes);
    assert_string_equal(shown, "main | three[~a] | | ~a");
    assert_int_equal(json_get_integer(json_object_get(outcome.result, "left_out"), "count"), 3);
    apply(&job, &outcome);
    staging_shell(STAGING_WORKSPACE,
                  "test $(git cat-file --batch-check < ../outside/ids | grep -c missing) = 3;"
                  "test -z \"$(grep -rlx x .git)\"; git reflog -1 main | grep -q 'assent: apply'");
}

#define COMMIT_TREE "git update-ref HEAD $(git commit-tree -p HEAD -m x $tree)"
#define OBJECT "o=.git/objects/$(git rev-parse HEAD:a | sed 's,..,&/,'); rm -f $o;"
#define NEW_COMMIT "echo 3 > a; git commit -qam three;"

TEST(what_git_would_not_have_made_is_refused_with_the_reason)
{
    static const char *const CASES[][2] = {
        {"tree=$(printf '100644 blob %s\\t.GIT\\n' $(git rev-parse :a) | git mktree);" COMMIT_TREE,
         ".git"},
        {"tree=$(printf '100644 blob %040d\\tx\\n' 1 | git mktree --missing);" COMMIT_TREE,
         "x is missing"},
        {NEW_COMMIT OBJECT "echo junk > $o", "git pack-objects failed"},
        {NEW_COMMIT OBJECT "cp .git/objects/$(git rev-parse HEAD:b | sed 's,..,&/,') $o",
         "a is missing"},
        {NEW_COMMIT OBJECT "mkfifo $o", "is a FIFO"},
        {NEW_COMMIT OBJECT "ln -s /etc/passwd $o", "is a link"},
        {"head -c 2M /dev/zero > z; git add z; git commit -qm z; rm z", "`disk` limit"},
        {"echo nonsense > .git/HEAD", "names neither"},
        {"ln -sf /etc/passwd .git/refs/heads/main", "not a plain file"},
        {"printf '%040d\\n' 1 > .git/refs/heads/main", "bad object"},
        {"git tag blob HEAD:a", "neither a commit nor a tag"},
        {"git tag -am x v1; cp .git/refs/tags/v1 .git/refs/heads/side", "must name a commit"},
        {"git branch $'\\xff'", "not UTF-8"},
        {"echo junk > .git/index", "index is damaged"},
        {"git update-index --add --cacheinfo 100644,$(printf %040d 1),x", "x is missing"},
        {"mkfifo .git/pipe", "is a FIFO"},
        {"echo x > .env; git add .env; git commit -qm env; rm .env", ".env, which is hidden"},
        {"git update-index --add --cacheinfo 100644,$(git rev-parse :a),.env", "which is hidden"},
        {"rm -rf .git", "cannot be removed"},
        {"mv .git .store; echo gitdir: .store > .git", "cannot be moved elsewhere"},
        {"mv inner moved", "lfs/x would be lost"},
        {"git clone -q --shared . copy", "borrows objects"},
        {"git init -q new; git -C new config extensions.refStorage reftable", "in a reftable"},
    };
    static char *hide[] = {".env"};
    struct sandbox_job job = staging_reset();
    job.limits.disk_bytes = MIB;
    job.hide = (struct string_list){hide, COUNT_OF(hide)};
    staging_shell(STAGING_WORKSPACE, REPOSITORY
                  "; git init -q --template= inner; mkdir inner/.git/lfs; touch inner/.git/lfs/x; "
                  "mkdir -p .git/info; echo inner > .git/info/exclude");
    int wrong = 0;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job, CASES[i][0], &outcome);
        if (outcome.end != TOOL_REFUSED || strstr(outcome.cause.message, CASES[i][1]) == NULL) {
            print_error("%s: %d %s\n", CASES[i][0], outcome.end, outcome.cause.message);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

TEST(a_file_tool_cannot_write_history)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, REPOSITORY);
    static const char *const PATHS[] = {".git/refs/heads/main", ".git/packed-refs", "x/.git/HEAD",
                                        ".git/objects/info/alternates", ".git/config"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        changes_propose(&job, staging_owner(), PATHS[i], slice_of("x"), &outcome);
        assert_int_equal(outcome.end, i + 1 == COUNT_OF(PATHS) ? TOOL_SUCCEEDED : TOOL_REFUSED);
    }
}

static void assert_changes_nothing(const struct sandbox_job *job, const struct tool_result *outcome,
                                   enum tool_end end, const char *words)
{
    struct error cause;
    AUTO_FREE char *before = staging_snapshot(STAGING_WORKSPACE);
    assert_int_equal(staging_call(changes_apply, job, outcome->changes, &cause), end);
    assert_contains(cause.message, words);
    AUTO_FREE char *after = staging_snapshot(STAGING_WORKSPACE);
    assert_string_equal(before, after);
}

TEST(an_apply_that_cannot_go_ahead_changes_nothing)
{
    struct sandbox_job job = staging_reset();
    require(mount("tmpfs", STAGING_WORKSPACE, "tmpfs", 0, "size=1m,mode=755") == 0);
    staging_shell(STAGING_WORKSPACE, REPOSITORY);
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job,
                "git switch -q side; head -c 300k /dev/urandom > z; git add z; git commit -qm z;"
                "git branch -m kept; git switch -q main; git branch side main; echo 3 > a",
                &outcome);
    staging_shell(STAGING_WORKSPACE, "head -c 700k /dev/zero > full");
    assert_changes_nothing(&job, &outcome, TOOL_FAILED, "No space left");

    staging_shell(STAGING_WORKSPACE, "rm full; git worktree add -q ../outside/tree side");
    assert_changes_nothing(&job, &outcome, TOOL_DRIFTED, "checked out in another working tree");
    staging_shell(STAGING_WORKSPACE,
                  "git worktree remove ../outside/tree;"
                  "cp " STAGING_SPOOL "/changes/contents ../outside;"
                  "LC_ALL=C sed -i s/PACK/JUNK/ " STAGING_SPOOL "/changes/contents");
    assert_changes_nothing(&job, &outcome, TOOL_FAILED, "is damaged");

    staging_shell(STAGING_WORKSPACE, "cp ../outside/contents " STAGING_SPOOL "/changes;"
                                     "git branch -qD side; git reflog expire --expire=all --all;"
                                     "git prune");
    assert_changes_nothing(&job, &outcome, TOOL_DRIFTED, "has lost");
}

/* As somebody would who can write to the spool, and knows its format. */
static void alter_stored(const char *key, json_t *addition)
{
    struct error error;
    struct hash hash;
    AUTO_CHANGE_SET struct change_set set = {0};
    AUTO_JSON json_t *list = NULL;
    AUTO_CLOSE int contents_fd = open(STAGING_SPOOL "/" SANDBOX_CONTENTS, O_RDWR | O_CLOEXEC);
    AUTO_CLOSE int stored_fd = memfd_create("altered", MFD_CLOEXEC);
    assert_ok(contents_locate(contents_fd, &set, &error));
    assert_ok(stored_read(set.git, &list, &hash, &error));
    assert_ok(extent_copy(set.git, stored_fd, NULL, &error));
    json_t *repository = json_array_get(list, 0);
    struct change hook = {.path = (char[]){"hooks/pre-push"}, .new.mode = S_IFREG | 0755};
    assert_ok(addition == NULL
                  ? stored_add_text(stored_fd, repository, &hook, slice_of("x"), &error)
                  : json_push(json_object_get(repository, key), addition, &error));
    assert_ok(stored_finish(stored_fd, list, &hash, &error));
    assert_ok(contents_store_git(contents_fd, stored_fd, &error));
}

TEST(an_altered_spool_lands_nothing)
{
    static const char *const SCRIPTS[] = {NEW_COMMIT, "git config core.pager less"};
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, REPOSITORY);
    for (size_t i = 0; i < 2 * COUNT_OF(SCRIPTS); i++) {
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job, SCRIPTS[i / 2], &outcome);
        alter_stored("index", i % 2 == 0
                                  ? NULL
                                  : json_pack("{ss ss ss}", "path", "x", "old", "", "new",
                                              "160000 "
                                              "1111111111111111111111111111111111111111 0\n"));
        assert_changes_nothing(&job, &outcome, TOOL_FAILED, "not what was approved");
    }
}

int main(void)
{
    staging_enter();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_commit_and_each_move_is_shown),
        cmocka_unit_test(the_index_and_the_stash_carry_on),
        cmocka_unit_test(a_split_or_sparse_index_is_read_whole),
        cmocka_unit_test(a_commit_in_a_submodule_of_an_inner_repository_lands),
        cmocka_unit_test(an_altered_spool_lands_nothing),
        cmocka_unit_test(a_merge_or_rebase_with_conflicts_is_finished_in_a_later_run),
        cmocka_unit_test(a_new_repository_lands_with_its_settings_shown),
        cmocka_unit_test(a_submodule_that_a_run_clones_lands_as_a_repository),
        cmocka_unit_test(all_that_a_commit_or_tag_says_is_shown),
        cmocka_unit_test(no_setting_of_a_repository_runs_or_misleads),
        cmocka_unit_test(only_what_is_shown_lands),
        cmocka_unit_test(what_git_would_not_have_made_is_refused_with_the_reason),
        cmocka_unit_test(a_file_tool_cannot_write_history),
        cmocka_unit_test(an_apply_that_cannot_go_ahead_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
