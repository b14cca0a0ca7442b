/* What a person does in the workspace is never undone by a set, and costs only a set that it meets.
 */
#include "tests/unit/sandbox/staging.h"
#include "tests/unit/test.h"

#define PROJECT                                                                 \
    "mkdir -p site/css next/css; echo old | tee a b site/page > site/css/main;" \
    "echo next | tee spare next/page > next/css/main; cp -a . " STAGING_OUTSIDE "/copy"
#define SWAP "mv site old; mv next site"
#define SWAP_WORKSPACE "cd ..; mv workspace before; mv outside/copy workspace"

struct meeting {
    const char *run;
    const char *person;
    const char *named; /* by the stale set; or, if it is applied, a test of the result */
};

static const struct meeting CONFLICTS[] = {
    {"echo run >> a", "echo person >> a", "a "},
    {"echo run >> a", "sed -i s/old/person/ a", "a "},
    {"echo run >> a", "mv spare a", "a "},
    {"echo run >> a", "chmod +x a", "a "},
    {"echo run >> a", "rm a", "a "},
    {"sed -i s/old/run/ a", "rm a", "a "},
    {"sed -i s/old/run/ site/css/main", "mv site/css/main site/css/other", "site/css/main "},
    {"mv a moved", "rm a", "a "},
    {"echo run > new", "echo person > new", "new "},
    {"echo run > new", "ln -s " STAGING_OUTSIDE "/x new", "new "},
    {"echo run >> site/page", SWAP, "site"},
    {"echo run >> site/css/main", SWAP "; touch site/x site/css/x", "site"},
    {"echo run > site/css/new", SWAP, "site"},
    {"rm -r site", SWAP, "site"},
    {"echo run > site/new", "rm -r site", "site"},
    {"echo run > site/new", "rm -r site; mkdir site", "site"},
    {"echo run > site/new", "mv site old; ln -s old site", "site"},
    {"echo run > site/new", "rm -r site; ln -s " STAGING_OUTSIDE " site", "site"},
    {"mkdir out; echo run > out/page", "mv next out", "out/page "},
    {"mkdir out; echo run > out/new", "ln -s site out", "out "},
    {"mkdir out; echo run > out/new", "mkfifo out", "out "},
    {"rm -r site", "echo person > site/css/new", "site/css/new "},
    {"rm -r site; echo run > site", "mv spare site", "site/spare "},
    {"chmod 750 site", "chmod 700 site", "site "},
    {"echo run >> a", SWAP_WORKSPACE, "the workspace "},
};

static const struct meeting NEIGHBOURS[] = {
    {"echo run >> a", "echo person >> b", "grep -q run a; grep -q person b"},
    {"echo run > new", "touch other; rm b; sed -i s/old/person/ a", "test -e new -a ! -e b"},
    {"sed -i s/old/run/ site/page; touch site/css/new", "touch x site/x site/css/x; rm -r next",
     "grep -q run site/page; test -e site/css/new -a -e site/css/x"},
    {"echo run >> a", SWAP, "grep -q run a; grep -q next site/page"},
    {"rm site/page", "touch site/x", "test ! -e site/page -a -e site/x"},
    {"chmod 750 site", "touch x site/x", "test $(stat -c %a site) = 750"},
    {"touch site/new", "chmod 700 site", "test $(stat -c %a site) = 700 -a -e site/new"},
    {"touch new site/t; rm site/t", "rm -r site", "test -e new -a ! -e site"},
    {"mkdir out; touch out/new", "mkdir out; touch out/x", "test -e out/new -a -e out/x"},
};

enum moment {
    DURING_THE_RUN,
    WHILE_IT_WAITS
};

/* Takes a set as far as it goes. `left` is the workspace as the person left it. */
static enum tool_end meet(const char *project, const struct meeting *meeting, enum moment moment,
                          char **left, struct error *cause)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, project);
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_mount(&job);
    staging_shell(STAGING_MERGED, meeting->run);
    staging_shell(STAGING_WORKSPACE, moment == DURING_THE_RUN ? meeting->person : ":");
    staging_collect(&job, &outcome);
    staging_shell(STAGING_WORKSPACE, moment == WHILE_IT_WAITS ? meeting->person : ":");
    *left = staging_snapshot(STAGING_WORKSPACE);
    *cause = outcome.cause;
    if (outcome.changes == NULL) {
        return outcome.end;
    }
    enum tool_end checked = staging_call(changes_check, &job, outcome.changes, cause);
    return checked == TOOL_SUCCEEDED ? staging_call(changes_apply, &job, outcome.changes, cause)
                                     : checked;
}

static void assert_conflicts_are_stale(enum moment moment)
{
    int wrong = 0;
    for (size_t i = 0; i < COUNT_OF(CONFLICTS); i++) {
        AUTO_FREE char *left = NULL;
        struct error cause;
        enum tool_end end = meet(PROJECT, &CONFLICTS[i], moment, &left, &cause);
        AUTO_FREE char *after = staging_snapshot(STAGING_WORKSPACE);
        if (end != TOOL_DRIFTED || strstr(cause.message, CONFLICTS[i].named) == NULL ||
            strcmp(left, after) != 0) {
            print_error("%s | %s: %s\n", CONFLICTS[i].run, CONFLICTS[i].person, cause.message);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

TEST(a_change_from_outside_during_the_run_is_drift)
{
    assert_conflicts_are_stale(DURING_THE_RUN);
}

TEST(a_change_from_outside_while_the_set_waits_is_drift)
{
    assert_conflicts_are_stale(WHILE_IT_WAITS);
}

TEST(work_on_other_paths_is_no_drift)
{
    for (size_t i = 0; i < 2 * COUNT_OF(NEIGHBOURS); i++) {
        AUTO_FREE char *left = NULL;
        struct error cause;
        if (meet(PROJECT, &NEIGHBOURS[i / 2], (enum moment)(i % 2), &left, &cause) !=
            TOOL_SUCCEEDED) {
            fail_test("%s | %s: %s", NEIGHBOURS[i / 2].run, NEIGHBOURS[i / 2].person,
                      cause.message);
        }
        staging_shell(STAGING_WORKSPACE, NEIGHBOURS[i / 2].named);
    }
}

/* Git writes its index anew whenever a cached time is out of date, as all are after an apply. */
TEST(work_in_git_is_drift_only_where_it_meets_the_set)
{
    static const char REPOSITORY[] = "git init -q --template=; echo old | tee a > b; git add .;"
                                     "git commit -qm old; touch -d 2001-01-01 a b";
    static const char COMMIT[] = "echo run >> a; git commit -qm run a";
    static const char ADD[] = "echo person >> b; git add b";
    for (enum moment moment = DURING_THE_RUN; moment <= WHILE_IT_WAITS; moment++) {
        const struct meeting meetings[] = {
            {COMMIT, "git status >/dev/null", "git diff --quiet HEAD; git diff --quiet --cached"},
            {"git status >/dev/null; echo run >> a", ADD,
             "grep -q run a; git show :b | grep -q person"},
            {COMMIT, ADD, "git show HEAD:a | grep -q run; git show :b | grep -q person"},
            {COMMIT, "git update-index --chmod=+x a", NULL},
            {COMMIT, "git commit -qm person --allow-empty", NULL},
            {COMMIT, "git switch -qc other", NULL},
            {"echo run >> a; git add a", "git commit -qm person --allow-empty", NULL},
            {COMMIT, "git tag person; git branch other; git gc -q",
             "git fsck; git rev-parse person other > /dev/null"},
            {"git branch topic", "git branch topic", NULL},
            {"git branch topic", "git branch topic/one", NULL},
            {"git config a.b run", "git config a.c person", NULL},
        };
        for (const struct meeting *at = meetings; at < meetings + COUNT_OF(meetings); at++) {
            AUTO_FREE char *left = NULL;
            struct error cause;
            enum tool_end end = meet(REPOSITORY, at, moment, &left, &cause);
            if (end != (at->named == NULL ? TOOL_DRIFTED : TOOL_SUCCEEDED)) {
                fail_test("%s | %s: %s", at->run, at->person, cause.message);
            }
            AUTO_FREE char *after = staging_snapshot(STAGING_WORKSPACE);
            assert_true(at->named != NULL || strcmp(left, after) == 0);
            staging_shell(STAGING_WORKSPACE, at->named == NULL ? ":" : at->named);
            staging_shell(STAGING_WORKSPACE, "test ! -e .assent-apply");
        }
    }
}

/* Such as one that is no submodule. Code then sees the real `.git`, live. */
TEST(a_repository_without_a_view_loses_no_commit_of_a_persons)
{
    static const char NESTED[] =
        "git init -q --template= lib; cd lib; echo old | tee a > b; git add .;"
        "git commit -qm old; touch -d 2001-01-01 a b";
    static const char COMMIT[] = "cd lib; echo run >> a; git commit -qm run a";
    const struct meeting meetings[] = {
        {COMMIT, "git -C lib status > /dev/null", "git -C lib show HEAD:a | grep -q run"},
        {"git -C lib status > /dev/null; touch new", "cd lib; echo person > b; git add b",
         "test -e new; git -C lib show :b | grep -q person"},
        {COMMIT, "git -C lib commit -qm person --allow-empty", NULL},
        {COMMIT, "git -C lib commit -qm person --allow-empty; git -C lib pack-refs --all", NULL},
    };
    for (const struct meeting *at = meetings; at < meetings + COUNT_OF(meetings); at++) {
        AUTO_FREE char *left = NULL;
        struct error cause;
        if (meet(NESTED, at, DURING_THE_RUN, &left, &cause) !=
            (at->named == NULL ? TOOL_DRIFTED : TOOL_SUCCEEDED)) {
            fail_test("%s | %s: %s", at->run, at->person, cause.message);
        }
        staging_shell(STAGING_WORKSPACE, at->named == NULL ? ":" : at->named);
    }
}

/* With no process to start, these edits fall in the clock tick in which the run starts. */
TEST(the_start_of_a_run_is_exact)
{
    struct sandbox_job job = staging_reset();
    for (int round = 0; round < 40; round++) {
        bool is_after = round % 2 == 1;
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        unlink(STAGING_WORKSPACE "/a");
        staging_append(STAGING_WORKSPACE "/a", "before");
        staging_mount(&job);
        if (is_after) {
            staging_append(STAGING_WORKSPACE "/a", "person");
        }
        staging_append(STAGING_MERGED "/a", "run");
        staging_collect(&job, &outcome);
        assert_int_equal(outcome.end, is_after ? TOOL_DRIFTED : TOOL_SUCCEEDED);
    }
}

TEST(a_large_workspace_is_listed_beside_the_run)
{
    static const struct {
        const char *command;
        bool lingers;
        const char *person;
        const char *told;
    } CASES[] = {
        {"make", true, "touch other", ""},
        {"make", true, "rm file", "deep/er/file was moved or deleted"},
        {"cp wide/1 deep/er", false, "touch other", ""},
        {"make -C deep/er", false, "rm file", "deep/er/file was moved or deleted"},
        {"make", false, "touch ../other", ""},
        {"make", false, "rm file", "may have been changed"},
    };
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, "mkdir -p wide deep/er; cd wide; seq 1100 | xargs touch");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AUTO_JSON json_t *args = json_pack("{ss}", "command", CASES[i].command);
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        job.args = args;
        staging_append(STAGING_WORKSPACE "/deep/er/file", "old");
        staging_mount(&job);
        if (CASES[i].lingers) {
            staging_linger();
        }
        staging_shell(STAGING_MERGED "/deep/er", "sed -i s/old/run/ file; touch new");
        staging_shell(STAGING_WORKSPACE "/deep/er", CASES[i].person);
        staging_linger();
        staging_collect(&job, &outcome);
        assert_contains(outcome.cause.message, CASES[i].told);
        assert_int_equal(outcome.end, CASES[i].told[0] == '\0' ? TOOL_SUCCEEDED : TOOL_DRIFTED);
    }
}

TEST(a_waiting_set_moves_with_its_state_folder_and_workspace)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, PROJECT);
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job, "echo run | tee site/new >> a", &outcome);
    staging_shell(STAGING_WORKSPACE, SWAP_WORKSPACE "; mv state was; cp -a was state");
    assert_int_equal(staging_call(changes_apply, &job, outcome.changes, NULL), TOOL_SUCCEEDED);
    staging_shell(STAGING_WORKSPACE, "grep -q run site/new");
}

int main(void)
{
    staging_enter();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_from_outside_during_the_run_is_drift),
        cmocka_unit_test(a_change_from_outside_while_the_set_waits_is_drift),
        cmocka_unit_test(work_on_other_paths_is_no_drift),
        cmocka_unit_test(work_in_git_is_drift_only_where_it_meets_the_set),
        cmocka_unit_test(a_repository_without_a_view_loses_no_commit_of_a_persons),
        cmocka_unit_test(the_start_of_a_run_is_exact),
        cmocka_unit_test(a_large_workspace_is_listed_beside_the_run),
        cmocka_unit_test(a_waiting_set_moves_with_its_state_folder_and_workspace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
