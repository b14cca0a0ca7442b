/* Fingerprints, and the file tools where the policy would not even let them try. */
#include "sandbox/files/files.h"

#include "tests/unit/sandbox/staging.h"
#include "tests/unit/test.h"

static char *hide[] = {".env"};
static const struct sandbox_pair MOUNT = {"/data", STAGING_OUTSIDE};

static struct sandbox_job project(const char *script)
{
    struct sandbox_job job = staging_reset();
    job.hide = (struct string_list){hide, COUNT_OF(hide)};
    job.mounts = &MOUNT;
    job.mount_count = 1;
    staging_shell(STAGING_OUTSIDE, "echo mounted > m");
    staging_shell(STAGING_WORKSPACE, "mkdir d; echo one > d/job; echo secret > .env");
    staging_shell(STAGING_WORKSPACE, script);
    return job;
}

static void run(struct sandbox_job job, enum sandbox_task task, json_t *owned_args,
                struct tool_result *outcome)
{
    AUTO_JSON json_t *args = owned_args;
    job.task = task;
    job.args = args;
    files_run(&job, staging_owner(), outcome);
}

/* "" if the path has none. */
static char *fingerprint(const struct sandbox_job *job, const char *path)
{
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    run(*job, SANDBOX_HASH_FILES, json_pack("{s:[s]}", "paths", path), &outcome);
    assert_string_equal(outcome.cause.message, "");
    return slice_copy(json_get_slice(outcome.result, path));
}

TEST(a_fingerprint_changes_exactly_when_a_program_would_read_something_else)
{
    static const struct {
        const char *setup, *path, *change;
        bool differs;
    } CASES[] = {
        {":", "d/job", "echo two > d/job", true},
        {":", "d/job", "touch d/job; touch d/other", false},
        {":", "later", "touch later", true},
        {":", "d", "touch d/other", false},
        {"ln -s d/job l", "l", "echo two > d/job", true},
        {"ln -s /workspace/d/../d/job l", "l", "echo two > d/job", true},
        {"ln -s ../workspace/d l; ln -s l m", "m/job", "echo two > d/job", true},
        {"ln -s /data/m l", "l", "echo two > ../outside/m", true},
        {"ln -s /usr/bin/true l", "l", "ln -sf /usr/bin/false l", true},
        {"ln -s absent l", "l", "touch absent", true},
        {"ln -s l l", "l", "rm l; touch l", true},
        {"ln -s .env l", "l", "echo other > .env", false},
        {":", ".env", "echo other > .env", false},
        {"mkfifo pipe", "pipe", "rm pipe; touch pipe", true},
        {"truncate -s 1T huge", "huge", "sleep 0.02; echo >> huge", true},
        {"chmod 200 d/job", "d/job", "echo more >> d/job", true},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct sandbox_job job = project(CASES[i].setup);
        AUTO_FREE char *before = fingerprint(&job, CASES[i].path);
        staging_shell(STAGING_WORKSPACE, CASES[i].change);
        AUTO_FREE char *after = fingerprint(&job, CASES[i].path);
        if ((strcmp(before, after) != 0) != CASES[i].differs) {
            fail_test("%s, then %s: %s and %s", CASES[i].setup, CASES[i].change, before, after);
        }
    }
}

TEST(a_link_that_could_come_back_in_cannot_be_pinned)
{
    static const char *const LINKS[] = {
        "ln -s /proc/self/cwd/d/job l",
        "ln -s /dev/fd/../cwd/d/job l",
        "ln -s /lib/../../workspace/d/job l",
    };
    for (size_t i = 0; i < COUNT_OF(LINKS); i++) {
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        run(project(LINKS[i]), SANDBOX_HASH_FILES, json_pack("{s:[s]}", "paths", "l"), &outcome);
        assert_int_equal(outcome.end, TOOL_FAILED);
        assert_contains(outcome.cause.message, "cannot be pinned");
    }
}

TEST(the_tools_keep_their_bounds_without_the_policy)
{
    static const struct {
        enum sandbox_task task;
        enum sandbox_writes writes;
        const char *path, *words;
    } CASES[] = {
        {SANDBOX_READ_FILE, SANDBOX_DIRECT, "../outside/m", "outside the workspace"},
        {SANDBOX_READ_FILE, SANDBOX_DIRECT, "/database/m", "outside the workspace"},
        {SANDBOX_READ_FILE, SANDBOX_DIRECT, "d/../.env", "outside the workspace"},
        {SANDBOX_READ_FILE, SANDBOX_DIRECT, "/workspace/.env", "hidden"},
        {SANDBOX_WRITE_FILE, SANDBOX_DIRECT, ".env/x", "hidden"},
        {SANDBOX_WRITE_FILE, SANDBOX_DIRECT, "/data/m", "read-only"},
        {SANDBOX_WRITE_FILE, SANDBOX_READ_ONLY, "d/job", "read-only"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct sandbox_job job = project(":");
        job.writes = CASES[i].writes;
        AUTO_FREE char *before = staging_snapshot("/tmp/stage");
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        run(job, CASES[i].task, json_pack("{s:s, s:s}", "path", CASES[i].path, "content", "x"),
            &outcome);
        assert_int_equal(outcome.end, TOOL_FAILED);
        assert_contains(outcome.cause.message, CASES[i].words);
        AUTO_FREE char *after = staging_snapshot("/tmp/stage");
        assert_string_equal(before, after);
    }
}

int main(void)
{
    staging_enter();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fingerprint_changes_exactly_when_a_program_would_read_something_else),
        cmocka_unit_test(a_link_that_could_come_back_in_cannot_be_pinned),
        cmocka_unit_test(the_tools_keep_their_bounds_without_the_policy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
