/* Applying a set gives exactly what the run saw, wherever a crash or a fault strikes. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "tests/unit/sandbox/staging.h"
#include "tests/unit/test.h"

/* The calls through which an apply changes the disk are replaced here, to fail the Nth of them. */
static int calls_before_fault;
static bool fault_is_crash;

/* With a script, the Nth call goes ahead once a person has done this. A crash may follow. */
static const char *persons_script;
static int calls_before_crash;

static bool *has_struck; /* shared with the processes that apply */

static bool strikes(void)
{
    if (calls_before_fault == 0 || --calls_before_fault > 0) {
        return false;
    }
    if (persons_script != NULL) {
        if (access(STAGING_WORKSPACE, F_OK) != 0) {
            return false; /* this is git's confined phase */
        }
        *has_struck = true;
        staging_shell(STAGING_WORKSPACE, TAKE(persons_script));
        calls_before_fault = calls_before_crash;
        return false;
    }
    *has_struck = true;
    if (fault_is_crash) {
        raise(SIGKILL);
    }
    errno = EIO;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int renameat(int from_fd, const char *from, int to_fd, const char *to)
{
    return strikes() ? -1 : (int)syscall(SYS_renameat2, from_fd, from, to_fd, to, 0);
}

int renameat2(int from_fd, const char *from, int to_fd, const char *to, unsigned flags)
{
    return strikes() ? -1 : (int)syscall(SYS_renameat2, from_fd, from, to_fd, to, flags);
}

int unlinkat(int fd, const char *name, int flags)
{
    return strikes() ? -1 : (int)syscall(SYS_unlinkat, fd, name, flags);
}

int mkdirat(int fd, const char *name, mode_t mode)
{
    return strikes() ? -1 : (int)syscall(SYS_mkdirat, fd, name, mode);
}

int symlinkat(const char *target, int fd, const char *name)
{
    return strikes() ? -1 : (int)syscall(SYS_symlinkat, target, fd, name);
}

int fchmod(int fd, mode_t mode)
{
    return strikes() ? -1 : (int)syscall(SYS_fchmod, fd, mode);
}

int fsync(int fd)
{
    return strikes() ? -1 : (int)syscall(SYS_fsync, fd);
}

int linkat(int from_fd, const char *from, int to_fd, const char *to, int flags)
{
    /* A temporary file that cannot be linked is made another way. */
    return strstr(to, ".lock") != NULL && strikes()
               ? -1
               : (int)syscall(SYS_linkat, from_fd, from, to_fd, to, flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static struct file_path random_path(uint64_t *seed, const char *root)
{
    /* "a-" sorts between "a" and "a/a". */
    static const char *const NAMES[] = {"/a", "/b", "/a-"};
    struct error error;
    struct file_path path;
    const char *parts[3] = {"", "", ""};
    for (size_t i = 0, depth = 1 + test_random(seed) % 3; i < depth; i++) {
        parts[i] = NAMES[test_random(seed) % COUNT_OF(NAMES)];
    }
    assert_ok(file_path_format(&path, &error, "%s%s%s%s", root, parts[0], parts[1], parts[2]));
    return path;
}

static bool passes_a_link(struct file_path path)
{
    for (char *slash = NULL; (slash = strrchr(path.text, '/')) != NULL; *slash = '\0') {
        struct stat about;
        if (lstat(path.text, &about) == 0 && S_ISLNK(about.st_mode)) {
            return true;
        }
    }
    return false;
}

/* Many of these fail, as they would for a program; what counts is the tree that results. */
static bool act_at_random(uint64_t *seed, const char *root)
{
    static const mode_t MODES[] = {0, 0400, 0555, 0644, 0700, 0755, 01777};
    struct error error;
    struct file_path path = random_path(seed, root);
    struct file_path other = random_path(seed, root);
    uint64_t choice = test_random(seed);
    if (choice % 8 < 2 || passes_a_link(path) || passes_a_link(other)) {
        return file_remove_tree(path.text, &error) == STATUS_OK && choice / 8 % 2 == 0 &&
               mkdir(path.text, 0755) == 0;
    }
    switch (choice % 8) {
    case 2:
        return file_make_folders(path.text, 0755, &error) == STATUS_OK;
    case 3:
        return chmod(path.text, MODES[choice / 8 % COUNT_OF(MODES)]) == 0;
    case 4:
        return choice / 8 % 2 == 0 ? symlink(STAGING_OUTSIDE, path.text) == 0
                                   : rename(path.text, other.text) == 0;
    default: {
        *strrchr(other.text, '/') = '\0';
        bool made = file_make_folders(other.text, 0755, &error) == STATUS_OK;
        AUTO_CLOSE int fd = open(path.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
        return write(fd, "one\ntwo\n", choice / 8 % 3 * 4) >= 0 && made;
    }
    }
}

/* Builds a workspace and a run from the seed, and gives what the run saw at its end. */
static char *stage_at_random(uint64_t seed, struct sandbox_job *job, struct tool_result *outcome)
{
    *job = staging_reset();
    for (int i = 0; i < 30; i++) {
        act_at_random(&seed, STAGING_WORKSPACE);
    }
    staging_mount(job);
    for (int i = 0; i < 20; i++) {
        act_at_random(&seed, STAGING_MERGED);
    }
    char *merged = staging_snapshot(STAGING_MERGED);
    staging_collect(job, outcome);
    assert_string_equal(outcome->cause.message, "");
    return merged;
}

static void assert_tree(const char *folder, const char *expected)
{
    AUTO_FREE char *found = staging_snapshot(folder);
    assert_string_equal(found, expected);
}

TEST(applying_reproduces_the_merged_view)
{
    size_t entries = 0;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct sandbox_job job;
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        AUTO_FREE char *merged = stage_at_random(seed, &job, &outcome);
        AUTO_FREE char *outside = staging_snapshot(STAGING_OUTSIDE);
        if (outcome.changes != NULL) {
            assert_int_equal(staging_call(changes_check, &job, outcome.changes, NULL),
                             TOOL_SUCCEEDED);
            assert_int_equal(staging_call(changes_apply, &job, outcome.changes, NULL),
                             TOOL_SUCCEEDED);
            assert_int_equal(staging_call(changes_check, &job, outcome.changes, NULL),
                             TOOL_DRIFTED);
        }
        assert_tree(STAGING_WORKSPACE, merged);
        assert_tree(STAGING_OUTSIDE, outside);
        entries += json_array_size(outcome.changes);
    }
    assert_true(entries > 1000);
}

/* False once the step is past the last one. */
static bool recovers_from(uint64_t seed, int step)
{
    struct sandbox_job job;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    AUTO_FREE char *merged = stage_at_random(seed, &job, &outcome);
    AUTO_FREE char *before = staging_snapshot(STAGING_WORKSPACE);
    if (outcome.changes == NULL) {
        return false;
    }
    calls_before_fault = step;
    enum tool_end first = staging_call(changes_apply, &job, outcome.changes, NULL);
    if (first == TOOL_FAILED) {
        assert_false(fault_is_crash);
        assert_tree(STAGING_WORKSPACE, before);
    }
    /* The recovery is struck as well. */
    staging_call(changes_apply, &job, outcome.changes, NULL);
    calls_before_fault = 0;
    assert_int_equal(staging_call(changes_apply, &job, outcome.changes, NULL), TOOL_SUCCEEDED);
    assert_tree(STAGING_WORKSPACE, merged);
    return first != TOOL_SUCCEEDED;
}

static void sweep(bool crashes, uint64_t first_seed)
{
    fault_is_crash = crashes;
    int struck = 0;
    for (uint64_t seed = first_seed; seed < first_seed + 12; seed++) {
        for (int step = 1; recovers_from(seed, step); step++) {
            struck++;
        }
    }
    assert_true(struck > 100);
}

TEST(a_crash_at_any_step_rolls_forward)
{
    sweep(true, 1000);
}

TEST(a_fault_at_any_step_changes_nothing_or_rolls_forward)
{
    sweep(false, 2000);
}

/* The collected set is applied again and again, each time to a fresh copy of what the run found. */
static void sweep_git(const char *repository, const char *script, bool crashes, int stride)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, repository);
    staging_shell(STAGING_WORKSPACE, "cp -a . ../outside/found");
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job, script, &outcome);
    AUTO_FREE char *found = staging_snapshot(STAGING_WORKSPACE);
    AUTO_FREE char *applied = NULL;
    fault_is_crash = crashes;
    int step = 0;
    for (; step <= stride || *has_struck; step += stride) {
        *has_struck = false;
        calls_before_fault = step;
        struct error cause;
        enum tool_end first = staging_call(changes_apply, &job, outcome.changes, &cause);
        calls_before_fault = 0;
        if (first == TOOL_FAILED) {
            assert_tree(STAGING_WORKSPACE, found);
        }
        if (first != TOOL_SUCCEEDED &&
            staging_call(changes_apply, &job, outcome.changes, &cause) != TOOL_SUCCEEDED) {
            fail_test("step %d: %s", step, cause.message);
        }
        struct error error;
        assert_ok(
            file_remove_tree(STAGING_WORKSPACE "/.git/logs", &error)); /* they tell the time */
        applied = applied == NULL ? staging_snapshot(STAGING_WORKSPACE) : applied;
        assert_tree(STAGING_WORKSPACE, applied);
        staging_shell(STAGING_WORKSPACE, "rm -rf a .git; cp -a ../outside/found/. .");
    }
    assert_true(step > 30);
}

TEST(a_crash_or_fault_in_gits_part_changes_nothing_or_rolls_forward)
{
    static const char REPOSITORY[] = "git init -q --template=; echo 1 > a; git add a;"
                                     "git commit -qm one; git branch old; git pack-refs --all";
    static const char WORK[] = "echo 2 > a; git commit -qam two; git branch -m old old/new";
    sweep_git(REPOSITORY, WORK, true, 1);
    sweep_git(REPOSITORY, WORK, false, 4);
    sweep_git(":", "git init -q --template=; echo 1 > a; git add a; git commit -qm one", true, 4);
}

/* Git turns the person away while the locks are held. What it does accept must stay. */
TEST(what_a_person_commits_during_an_apply_is_kept)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, "git init -q --template=; echo 1 > a; git add a;"
                                     "git commit -qm one; cp -a . ../outside/found");
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job, "echo 2 > a; git commit -qam run", &outcome);
    int ends[2] = {0};
    for (int step = 1; step < 10 || *has_struck; step += 2) {
        *has_struck = false;
        persons_script =
            "echo p > p; ! (git add p && git commit -qm person) 2> /dev/null || : > kept";
        calls_before_fault = step;
        calls_before_crash = 0;
        const enum tool_end end = staging_call(changes_apply, &job, outcome.changes, NULL);
        calls_before_fault = 0;
        persons_script = NULL;
        assert_true(end == TOOL_SUCCEEDED || end == TOOL_DRIFTED);
        ends[end == TOOL_SUCCEEDED]++;
        staging_shell(STAGING_WORKSPACE, end == TOOL_SUCCEEDED
                                             ? "test $(git show HEAD:a) = 2 -a $(git show :a) = 2"
                                             : "test $(< a) = 1");
        staging_shell(STAGING_WORKSPACE, "test ! -e kept || git cat-file -e HEAD:p;"
                                         "rm -rf ./* .git; cp -a ../outside/found/. .");
    }
    assert_true(ends[0] > 0 && ends[1] > 0);
}

/* False once the step is past the last one. */
static bool spares_a_person_at(int step, const char *script, const char *path, int crash_after)
{
    struct sandbox_job job = staging_reset();
    require(mkdir(STAGING_WORKSPACE "/d", 0755) == 0);
    staging_append(STAGING_WORKSPACE "/changed", "old");
    staging_append(STAGING_WORKSPACE "/gone", "old");
    staging_mount(&job);
    staging_append(STAGING_MERGED "/changed", "run");
    staging_append(STAGING_MERGED "/new", "run");
    require(unlink(STAGING_MERGED "/gone") == 0 && rmdir(STAGING_MERGED "/d") == 0);
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_collect(&job, &outcome);
    fault_is_crash = true;
    static char whole_script[128];
    snprintf(whole_script, sizeof whole_script, "%s; : > ../outside/wrote", script);
    persons_script = whole_script;
    calls_before_fault = step;
    calls_before_crash = crash_after;
    struct error error;
    enum tool_end end = staging_call(changes_apply, &job, outcome.changes, &error);
    calls_before_fault = 0;
    persons_script = NULL;
    if (end == TOOL_LOST) {
        end = staging_call(changes_apply, &job, outcome.changes, &error);
    }
    assert_true(end == TOOL_SUCCEEDED || end == TOOL_DRIFTED);
    if (access(STAGING_OUTSIDE "/wrote", F_OK) != 0) {
        return false;
    }
    AUTO_BUFFER struct buffer content = buffer_make(KIB);
    assert_ok(file_read(path, &content, &error));
    assert_contains(buffer_text(&content), "person");
    assert_int_not_equal(access(STAGING_WORKSPACE "/.assent-apply", F_OK), 0);
    return true;
}

TEST(what_a_person_writes_at_any_step_is_kept)
{
    static const char *const CASES[][2] = {
        {"echo person >> changed", STAGING_WORKSPACE "/changed"},
        {"echo person > t; mv t changed", STAGING_WORKSPACE "/changed"},
        {"echo person >> gone", STAGING_WORKSPACE "/gone"},
        {"echo person > new", STAGING_WORKSPACE "/new"},
        {"test -d d || mkdir d; echo person > d/x", STAGING_WORKSPACE "/d/x"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        int step = 1;
        /* The crash comes while the person's file lies aside. */
        while (spares_a_person_at(step, CASES[i][0], CASES[i][1], 0) &&
               (i > 0 || spares_a_person_at(step, CASES[i][0], CASES[i][1], 1))) {
            step++;
        }
        assert_true(step > 10);
    }
}

TEST(attributes_outlast_a_crash_at_any_step)
{
    fault_is_crash = true;
    enum tool_end first = TOOL_LOST;
    for (int step = 1; first == TOOL_LOST; step++) {
        struct sandbox_job job = staging_reset();
        staging_append(STAGING_WORKSPACE "/a", "moved");
        staging_append(STAGING_WORKSPACE "/b", "changed");
        require(setxattr(STAGING_WORKSPACE "/a", "user.a", "", 0, 0) == 0 &&
                setxattr(STAGING_WORKSPACE "/b", "user.b", "", 0, 0) == 0);
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job, "mv a z; echo x >> b", &outcome);
        calls_before_fault = step;
        first = staging_call(changes_apply, &job, outcome.changes, NULL);
        calls_before_fault = 0;
        assert_int_equal(staging_call(changes_apply, &job, outcome.changes, NULL), TOOL_SUCCEEDED);
        assert_int_equal(getxattr(STAGING_WORKSPACE "/z", "user.a", NULL, 0), 0);
        assert_int_equal(getxattr(STAGING_WORKSPACE "/b", "user.b", NULL, 0), 0);
    }
}

/* Nothing rolls forward the changes that stand in for direct writes. */
TEST(the_next_set_clears_up_after_one_that_crashed)
{
    fault_is_crash = true;
    enum tool_end first = TOOL_LOST;
    for (int step = 1; first == TOOL_LOST; step++) {
        struct sandbox_job job = staging_reset();
        AUTO_TOOL_RESULT struct tool_result crashed = {0};
        AUTO_TOOL_RESULT struct tool_result next = {0};
        staging_run(&job, "echo 1 > a; ln -s a b", &crashed);
        calls_before_fault = step;
        first = staging_call(changes_apply, &job, crashed.changes, NULL);
        calls_before_fault = 0;
        staging_run(&job, "echo 1 > c", &next);
        assert_int_equal(staging_call(changes_apply, &job, next.changes, NULL), TOOL_SUCCEEDED);
        staging_shell(STAGING_WORKSPACE, "test -z \"$(find . -name '.assent*')\"");
    }
}

int main(void)
{
    staging_enter();
    has_struck =
        mmap(NULL, sizeof *has_struck, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(applying_reproduces_the_merged_view),
        cmocka_unit_test(a_crash_at_any_step_rolls_forward),
        cmocka_unit_test(a_fault_at_any_step_changes_nothing_or_rolls_forward),
        cmocka_unit_test(a_crash_or_fault_in_gits_part_changes_nothing_or_rolls_forward),
        cmocka_unit_test(what_a_person_commits_during_an_apply_is_kept),
        cmocka_unit_test(what_a_person_writes_at_any_step_is_kept),
        cmocka_unit_test(attributes_outlast_a_crash_at_any_step),
        cmocka_unit_test(the_next_set_clears_up_after_one_that_crashed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
