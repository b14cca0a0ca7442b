/* A draft's branches and tags land on top of what people have done meanwhile. */
#include "sandbox/changes/contents.h"
#include "sandbox/changes/git/collect.h"
#include "sandbox/paths/spool.h"
#include "tests/unit/sandbox/changes/git_summary.h"
#include "tests/unit/sandbox/staging.h"
#include "tests/unit/test.h"

#define BASE STAGING_OUTSIDE "/base"
#define DRAFT STAGING_OUTSIDE "/draft"
#define REPOSITORY                                                                       \
    "git init -q --template= -b main; seq 9 | tee a > b; git add .; git commit -qm one;" \
    "git branch side"
#define AGENT "sed -i s/1/agent/ a; git commit -qam agent;"
#define PERSON "sed -i s/9/person/ a; git commit -qam person;"
#define LOG(ref, subjects) "test \"$(echo $(git log --format=%s " ref "))\" = '" subjects "';"
#define CLEAN "git diff --cached --quiet;"

struct meeting {
    const char *opening; /* what the workspace has when the draft is opened */
    const char *agent;
    const char *person;
    const char *shown;  /* a git_summary(), or words of the conflict */
    const char *landed; /* a test of the workspace; NULL for a conflict */
    bool is_branch_only;
};

static enum status collect(const struct sandbox_job *job, enum git_purpose purpose,
                           struct git_landing *landing, struct error *error)
{
    static char *paths[] = {".git"};
    AUTO_CLOSE int before_fd = open(BASE, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int after_fd = open(DRAFT, O_PATH | O_CLOEXEC);
    const struct git_work work = {
        purpose, job, staging_owner(), before_fd, after_fd, NULL, &(struct string_list){paths, 1},
        NULL};
    return git_collect(&work, landing, error);
}

static void apply(struct sandbox_job job, const struct git_landing *landing)
{
    struct error error;
    AUTO_CLOSE int folder_fd = -1;
    AUTO_CLOSE int contents_fd = -1;
    assert_ok(spool_make_contents(job.spool, &folder_fd, &contents_fd, &error));
    assert_ok(contents_store_layer(contents_fd, &(struct change_set){0}, -1, &error));
    assert_ok(contents_store_git(contents_fd, landing->stored_fd, &error));
    AUTO_JSON json_t *args = json_pack("{s[] sO}", "changes", "git", landing->git);
    job.args = args;
    staging_step *const steps[] = {changes_check, changes_apply};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        steps[i](&job, staging_owner(), &outcome);
        assert_string_equal(outcome.cause.message, "");
    }
}

static void meet(const struct meeting *meetings, size_t count)
{
    for (const struct meeting *at = meetings; at < meetings + count; at++) {
        struct sandbox_job job = staging_reset();
        staging_shell(STAGING_WORKSPACE, at->opening);
        staging_shell(STAGING_WORKSPACE, "cp -a . " BASE "; cp -a . " DRAFT);
        staging_shell(DRAFT, at->agent);
        staging_shell(STAGING_WORKSPACE, at->person);
        struct error error = {0};
        AUTO_GIT_LANDING struct git_landing landing = GIT_NO_LANDING;
        enum status status = collect(&job, GIT_FOR_SUBMIT, &landing, &error);
        AUTO_FREE char *shown = git_summary(landing.git, landing.files);
        if (at->landed == NULL
                ? status != STATUS_CONFLICT || json_array_size(landing.conflicts) != 1 ||
                      strstr(error.message, at->shown) == NULL
                : status != STATUS_OK || strcmp(shown, at->shown) != 0 ||
                      (landing.branch_only != NULL) != at->is_branch_only) {
            fail_test("%s | %s: %s (%s)", at->agent, at->person, shown, error.message);
        }
        if (landing.git != NULL) {
            apply(job, &landing);
        }
        staging_shell(STAGING_WORKSPACE, at->landed == NULL ? ":" : at->landed);
        staging_shell(STAGING_WORKSPACE, "git fsck --no-dangling --no-progress");
    }
}
#define MEET(...)                                           \
    static const struct meeting MEETINGS[] = {__VA_ARGS__}; \
    meet(MEETINGS, COUNT_OF(MEETINGS))

TEST(commits_go_on_top_of_peoples)
{
    MEET({REPOSITORY, AGENT, PERSON, "main | agent[~a] | |", LOG("", "agent person one") CLEAN,
          false},
         {REPOSITORY, AGENT "git tag -am words v1; git branch copy", PERSON,
          "copy main v1 | agent[~a] | |",
          "test $(git rev-parse v1^{} copy main | sort -u | wc -l) = 1; git tag -n | grep -q words",
          false},
         {REPOSITORY, "git switch -qc work;" AGENT, PERSON, "HEAD work | agent[~a] | |",
          LOG("", "agent person one") LOG("main", "person one") CLEAN, false},
         {REPOSITORY, AGENT, "git commit -q --amend -m reworded", "main | agent[~a] | |",
          LOG("", "agent reworded"), false},
         {REPOSITORY, "git tag v1",
          "git commit -q --amend --allow-empty -m other; git branch -qD side",
          "v1 | one[+a +b] | |", LOG("v1", "one"), false},
         {REPOSITORY, "git tag v1", "GIT_COMMITTER_NAME=b git commit -q --amend --no-edit;" PERSON,
          "v1 | | |", "test $(git rev-parse v1) = $(git rev-parse main~)", false},
         {REPOSITORY, AGENT, AGENT, "| | |", LOG("", "agent one"), false},
         {REPOSITORY, AGENT, "sed -i s/1/person/ a; git commit -qam person",
          "conflicts with newer commits in a", NULL, false},
         {REPOSITORY, "git commit -q --amend -m reworded", PERSON, "was rewritten", NULL, false},
         {REPOSITORY, "git branch -qD side", "git switch -q side;" PERSON "git switch -q main",
          "changed in the workspace too", NULL, false},
         {REPOSITORY, AGENT "git tag v1", "git tag v1", "refs/tags/v1 cannot land", NULL, false});
}

TEST(a_person_who_has_switched_gets_only_branches)
{
    MEET({REPOSITORY, AGENT,
          PERSON "GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -qi HEAD~ 2> /dev/null",
          "is rebasing it", NULL, false},
         {REPOSITORY, AGENT, "git switch -q side", "main | agent[~a] | |",
          LOG("main", "agent one") LOG("", "one") CLEAN, true},
         {REPOSITORY "; git commit -qm two --allow-empty", "git switch -q side;" AGENT, PERSON,
          "side | agent[~a] | |", LOG("side", "agent one") LOG("", "person two one") CLEAN, true},
         {REPOSITORY, "git switch -q side;" AGENT "git switch -q main", "git switch -q side",
          "has it checked out", NULL, false},
         {REPOSITORY, "git switch -q side;" AGENT "git switch -q main",
          "git worktree add -q ../outside/tree side", "another working tree", NULL, false});
}

TEST(staged_work_stays_staged)
{
    MEET(
        {REPOSITORY, AGENT, "echo person > b; git add b", "main | agent[~a] | |",
         "test $(git diff --cached --name-only) = b", false},
        {REPOSITORY, AGENT, "sed -i s/9/person/ a; git add a", "main | agent[~a] | [~a] |",
         "test \"$(git diff --cached | grep '^[-+][^-+]' | xargs)\" = '-9 +person'", false},
        {REPOSITORY "; sed -i s/1/1st/ a; git add a", AGENT, ":", "main | agent[~a] | [~a] |",
         CLEAN, false},
        {REPOSITORY, AGENT, "sed -i s/1/person/ a; git add a", "staged a change to a", NULL, false},
        {REPOSITORY, "echo x > d; git add d; git commit -qm d", "mkdir d; echo x > d/x; git add d",
         "have a folder", NULL, false},
        {REPOSITORY, AGENT, "git rev-parse side > .git/MERGE_HEAD", "in the middle of a merge",
         NULL, false});
}

TEST(the_rest_of_a_git_folder_stays_in_the_draft)
{
    MEET({REPOSITORY,
          AGENT
          "git config core.pager evil; echo x > b; git stash -q; git notes add -m x; git rm -q b",
          ":", "main | agent[~a] | |",
          "test -z \"$(git config core.pager)\"; test $(git for-each-ref | wc -l) = 2;" CLEAN,
          false},
         {":",
          REPOSITORY "; git config core.pager evil; mkdir .git/hooks; cp a .git/hooks/pre-push",
          ":", "HEAD main side | one[+a +b] | |",
          LOG("", "one") CLEAN "test -z \"$(ls .git/hooks; git config core.pager)\"", false});
}

TEST(showing_needs_no_workspace_and_counts_what_stays)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE,
                  REPOSITORY "; cp -a . " BASE "; cp -a . " DRAFT "; rm -rf .git");
    staging_shell(DRAFT, AGENT "git config a.b c; echo x > b; git stash -q");
    struct error error;
    AUTO_GIT_LANDING struct git_landing landing = GIT_NO_LANDING;
    assert_ok(collect(&job, GIT_FOR_SHOW, &landing, &error));
    AUTO_FREE char *shown = git_summary(landing.git, landing.files);
    AUTO_FREE char *left_out = json_dumps(landing.left_out, 0);
    assert_string_equal(shown, "main | agent[~a] | |");
    assert_string_equal(left_out, "[\".git/refs/stash\", \".git/config\"]");
}

int main(void)
{
    staging_enter();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commits_go_on_top_of_peoples),
        cmocka_unit_test(a_person_who_has_switched_gets_only_branches),
        cmocka_unit_test(staged_work_stays_staged),
        cmocka_unit_test(the_rest_of_a_git_folder_stays_in_the_draft),
        cmocka_unit_test(showing_needs_no_workspace_and_counts_what_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
