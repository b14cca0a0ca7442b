/* What a run on a real overlay leaves, read back as a change set. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/file.h"
#include "sandbox/changes/scratch.h"
#include "tests/unit/sandbox/staging.h"
#include "tests/unit/test.h"

#define PROJECT                                                                     \
    "mkdir -p src/deep config; seq 9 > a.txt; echo b > src/b; echo c > src/deep/c;" \
    "echo key > config/keys; echo open > config/open; echo secret > .env; ln -s a.txt link"

static struct sandbox_job project(void)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, PROJECT);
    return job;
}

/* "+added ~modified -deleted". */
static void assert_entries(const struct tool_result *outcome, const char *expected)
{
    assert_string_equal(outcome->cause.message, "");
    AUTO_BUFFER struct buffer found = buffer_make(MIB);
    for (size_t i = 0; i < json_array_size(outcome->changes); i++) {
        const json_t *entry = json_array_get(outcome->changes, i);
        char kind = json_get_text(entry, "kind")[0];
        const char *sign = kind == 'a' ? "+" : kind == 'd' ? "-" : "~";
        buffer_printf(&found, "%s%s%s", i == 0 ? "" : " ", sign, json_get_text(entry, "path"));
    }
    assert_string_equal(buffer_text(&found), expected);
}

static const json_t *entry_for(const struct tool_result *outcome, const char *path)
{
    for (size_t i = 0; i < json_array_size(outcome->changes); i++) {
        if (slice_is(json_get_slice(json_array_get(outcome->changes, i), "path"), path)) {
            return json_array_get(outcome->changes, i);
        }
    }
    fail_test("no entry for %s (%s)", path, outcome->cause.message);
}

static void assert_dropped(const struct tool_result *outcome, enum tool_end end, const char *words)
{
    assert_contains(outcome->cause.message, words);
    assert_int_equal(outcome->end, end);
    assert_null(outcome->changes);
    assert_int_not_equal(access(STAGING_SPOOL, F_OK), 0);
}

TEST(each_kind_of_change_gives_its_entries)
{
    static const char *const CASES[][2] = {
        {"cat a.txt > /dev/null", ""},
        {"touch a.txt src; : >> src/b; cp a.txt t; mv t a.txt; mkdir x; rmdir x", ""},
        {"echo x >> a.txt; echo n > new; rm src/b", "~a.txt +new -src/b"},
        {"mkdir -p out/in; echo x > out/in/a.txt", "+out/in/a.txt"},
        {"mkdir -p out/empty", "+out/empty"},
        {"mkdir -m 700 out; echo x > out/a", "+out +out/a"},
        {"rm -r src", "-src -src/b -src/deep -src/deep/c"},
        {"rm -r src; mkdir -p src/deep; echo b > src/b", "-src/deep/c"},
        {"rm -r src; echo x > src", "~src -src/b -src/deep -src/deep/c"},
        {"rm a.txt; mkdir a.txt; echo x > a.txt/in", "~a.txt +a.txt/in"},
        {"mv src lib", "+lib/b +lib/deep/c -src -src/b -src/deep -src/deep/c"},
        {"chmod +x a.txt; chmod 700 src", "~a.txt ~src"},
        {"ln -sfn /etc link; ln a.txt hard", "+hard ~link"},
        {"echo x > link", "~a.txt"},
        {"mkdir d; echo x > d/f; chmod 000 d/f d", "+d +d/f"},
        {"mkdir shared; chmod g+s shared", "+shared"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct sandbox_job job = project();
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job, CASES[i][0], &outcome);
        assert_entries(&outcome, CASES[i][1]);
        assert_int_equal(access(STAGING_SPOOL, F_OK) == 0, outcome.changes != NULL);
    }
}

/* "path:count", with a + after a count that may be higher. */
static void assert_left_out(const struct tool_result *outcome, const char *expected)
{
    const json_t *paths = json_object_get(json_object_get(outcome->result, "left_out"), "paths");
    AUTO_BUFFER struct buffer found = buffer_make(MIB);
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const json_t *item = json_array_get(paths, i);
        buffer_printf(&found, "%s%s:%d%s", i == 0 ? "" : " ", json_get_text(item, "path"),
                      (int)json_get_integer(item, "count"),
                      json_get_boolean(item, "at_least") ? "+" : "");
    }
    assert_string_equal(buffer_text(&found), expected);
}

TEST(scratch_is_left_out_and_counted)
{
    static char *globs[] = {"tmp/**", "**/*.log"};
    static const char *const CASES[][3] = {
        {"mkdir -p .pytest_cache/v; touch .pytest_cache/{a,v/b}", "", ".pytest_cache/:2"},
        {"mkdir tmp; mkfifo tmp/pipe; seq 1000 | (cd tmp; xargs touch)", "", "tmp/:1000+"},
        {"mkdir -p new/in; touch new/in/a.log not__pycache__", "+not__pycache__", "new/in/a.log:1"},
        {"echo x >> logs/old.log; rm -r pkg/__pycache__", "", "logs/old.log:1 pkg/__pycache__:1"},
        {"mv pkg lib", "+lib/a -pkg -pkg/__pycache__ -pkg/__pycache__/a -pkg/a",
         "lib/__pycache__/:1"},
        {"rm -r pkg; mkdir pkg", "-pkg/a", "pkg/__pycache__:1"},
        {"rm -r logs", "-logs/other", "logs/old.log:1"},
        {"rm -r logs; touch logs", "~logs -logs/old.log -logs/other", ""},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct sandbox_job job = staging_reset();
        job.scratch = (struct string_list){globs, COUNT_OF(globs)};
        staging_shell(STAGING_WORKSPACE, "mkdir -p pkg/__pycache__ logs;"
                                         "touch pkg/{,__pycache__/}a logs/{old.log,other}");
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job, CASES[i][0], &outcome);
        assert_entries(&outcome, CASES[i][1]);
        assert_left_out(&outcome, CASES[i][2]);
        assert_true(outcome.changes == NULL ||
                    staging_call(changes_apply, &job, outcome.changes, NULL) == TOOL_SUCCEEDED);
    }
    const struct string_list list = {globs, COUNT_OF(globs)};
    assert_int_equal(scratch_kind_of(&list, ".git/refs/heads/a.log"), SCRATCH_NONE);
    assert_int_equal(scratch_kind_of(&list, "tmp/clone/.git/HEAD"), SCRATCH_LISTED);
}

TEST(what_cannot_be_kept_is_refused_with_the_reason)
{
    static const char *const CASES[][2] = {
        {"mkfifo pipe", "pipe is a FIFO"},
        {"python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"s\")'", "s is a socket"},
        {"chmod u+s a.txt", "a.txt has a setuid"},
        {"echo x > tool; chmod g+s tool", "tool has a setuid or setgid"},
        {"truncate -s 1T sparse", "sparse (1099511627776 bytes)"},
        {"truncate -s 100M a; ln a b; ln a c", "`disk` limit"},
        {"touch $'bad\\377name'", "bad?name is not UTF-8"},
        {"mkdir -p $(printf 'd/%.0s' {1..65})", "more than 64 levels"},
        {"mkdir -p $(printf '%0250d/' {1..5})", "longer than 1024 bytes"},
        {"seq 10001 | xargs touch", "more than 10000 paths"},
        {"mkdir .assent-apply", "reserved"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct sandbox_job job = project();
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job, CASES[i][0], &outcome);
        assert_dropped(&outcome, TOOL_REFUSED, CASES[i][1]);
    }
}

TEST(hidden_paths_can_be_neither_seen_nor_touched)
{
    static char *hide[] = {".env", "config/keys", "config/keys/inner", "absent/key", "via/c"};
    static const char *const TOUCHES[] = {
        "echo secret > .env",
        "mkdir .env; touch .env/x",
        "rm -r config",
        "mv config other",
        "chmod 777 config",
        "rm -r config; mkdir config",
        "ln -s src absent",
        "mkdir absent; touch absent/key",
        "rm via",
        "echo x > src/deep/c",
    };
    struct sandbox_job job = project();
    staging_shell(STAGING_WORKSPACE, "ln -s src/deep via; chmod 750 config");
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job, "cat .env config/keys via/c > /dev/null", &outcome);

    job.hide = (struct string_list){hide, COUNT_OF(hide)};
    staging_run(&job,
                "for f in .env config/keys via/c src/deep/c absent; do test ! -e $f; done;"
                "test $(ls config) = open; test $(stat -c %a config) = 750;"
                "echo x > config/open; mkdir absent; touch absent/other",
                &outcome);
    assert_entries(&outcome, "+absent/other ~config/open");
    for (size_t i = 0; i < COUNT_OF(TOUCHES); i++) {
        staging_run(&job, TOUCHES[i], &outcome);
        assert_dropped(&outcome, TOOL_REFUSED, "hidden by the profile");
        assert_null(strstr(outcome.cause.message, "keys")); /* which none of them names */
    }
}

TEST(a_hidden_link_hides_what_it_leads_to_on_the_host)
{
    static char *hide[] = {"secret"};
    static const char *const LINKS[] = {
        "ln -s $PWD/config/keys secret",
        "ln -s ../workspace/config/keys secret",
        "ln -s $PWD ../alias; ln -s /tmp/stage/alias/config/keys secret",
        "ln -s $PWD/config/keys ../outside/keys; ln -s ../outside/keys secret",
        "ln -s /workspace/config via; ln -s $PWD/via/keys secret",
    };
    for (size_t i = 0; i < COUNT_OF(LINKS); i++) {
        struct sandbox_job job = project();
        job.hide = (struct string_list){hide, COUNT_OF(hide)};
        staging_shell(STAGING_WORKSPACE, LINKS[i]);
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job,
                    "test \"$(ls config)\" = open; rm via 2> /dev/null || echo x > config/keys",
                    &outcome);
        assert_dropped(&outcome, TOOL_REFUSED, "hidden by the profile");
    }
}

TEST(diffs_are_unified)
{
    struct sandbox_job job = project();
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job,
                "sed -i s/5/five/ a.txt; printf 'x\\ny' > new; rm src/b; printf 'a\\0' > blob;"
                "ln -sfn /etc link; chmod +x src/deep/c; printf 'caf\\351\\n' > $'a\\n+++ b'",
                &outcome);
    static const char *const DIFFS[][2] = {
        {"a.txt", "--- a/a.txt\n+++ b/a.txt\n@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+five\n 6\n 7\n 8\n"},
        {"new",
         "--- /dev/null\n+++ b/new\n@@ -0,0 +1,2 @@\n+x\n+y\n\\ No newline at end of file\n"},
        {"src/b", "--- a/src/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-b\n"},
        {"link", "--- a/link\n+++ b/link\n@@ -1 +1 @@\n-a.txt\n\\ No newline at end of file\n"
                 "+/etc\n\\ No newline at end of file\n"},
        {"a\n+++ b", "--- /dev/null\n+++ b/a<U+000A>+++ b\n@@ -0,0 +1 @@\n+caf\xEF\xBF\xBD\n"},
    };
    for (size_t i = 0; i < COUNT_OF(DIFFS); i++) {
        assert_string_equal(json_get_text(entry_for(&outcome, DIFFS[i][0]), "diff"), DIFFS[i][1]);
    }
    assert_true(json_get_boolean(entry_for(&outcome, "blob"), "binary"));
    assert_null(json_get_text(entry_for(&outcome, "blob"), "diff"));
    assert_null(json_get_text(entry_for(&outcome, "src/deep/c"), "diff"));
    assert_string_equal(json_get_text(entry_for(&outcome, "src/deep/c"), "new_mode"), "100755");
}

TEST(a_nul_hides_no_script_hook_or_text)
{
    struct sandbox_job job = project();
    staging_shell(STAGING_WORKSPACE, "printf 'a\\0' | tee blob > other");
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(
        &job,
        "mkdir -p .git/hooks; printf '#\\0\\nevil\\n' | tee .git/config > .git/hooks/pre-push;"
        "printf '#!/bin/sh\\n#\\0\\nevil\\n' > script; echo evil > blob; ln -sf evil other",
        &outcome);
    static const char *const PATHS[] = {".git/config", ".git/hooks/pre-push", "script", "blob",
                                        "other"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        assert_contains(json_get_text(entry_for(&outcome, PATHS[i]), "diff"), "\n+evil\n");
    }
}

TEST(long_diffs_are_cut_and_say_so)
{
    struct sandbox_job job = project();
    staging_shell(STAGING_WORKSPACE, "seq 100000 > long");
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job,
                "sed -i 's/$/!/' long; head -c 999999 /dev/zero | tr '\\0' x > line;"
                "for i in {10..40}; do seq 99999 > n$i; done; mkdir -p z/.git;"
                "seq 2000 > z/.git/config; echo last > zz",
                &outcome);
    static const char *const CUT[] = {"long", "line", "n10", "n40"};
    for (size_t i = 0; i < COUNT_OF(CUT); i++) {
        const json_t *entry = entry_for(&outcome, CUT[i]);
        assert_true(json_get_boolean(entry, "truncated"));
        assert_contains(json_get_text(entry, "diff"), "\n\\ The diff is cut here");
        assert_true(json_get_slice(entry, "diff").length < CHANGES_DIFF_LIMIT + KIB);
    }
    assert_contains(json_get_text(entry_for(&outcome, "z/.git/config"), "diff"), "+2000\n");
    assert_contains(json_get_text(entry_for(&outcome, "zz"), "diff"), "+last\n");
    AUTO_FREE char *all = json_dumps(outcome.changes, 0);
    assert_true(strlen(all) < CHANGES_ALL_DIFFS_LIMIT * 5 / 4);
}

TEST(a_refreshed_index_is_no_change_and_a_real_one_is)
{
    static const char *const SETUPS[] = {
        "git init -q; git add .",
        "git init -q; git add .; git update-index --index-version 4",
        "git init -q --object-format=sha256; git add a.txt; git add -N src",
    };
    for (size_t i = 0; i < COUNT_OF(SETUPS); i++) {
        struct sandbox_job job = project();
        staging_shell(STAGING_WORKSPACE, SETUPS[i]);
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job,
                    "touch -d 2001-01-01 a.txt; git status > /dev/null;"
                    "! cmp -s .git/index " STAGING_WORKSPACE "/.git/index",
                    &outcome);
        assert_entries(&outcome, "");
        staging_run(&job, "git update-index --chmod=+x a.txt", &outcome);
        assert_int_equal(json_array_size(json_object_get(outcome.git, "staged")), 1);
    }
}

TEST(only_the_hashed_bytes_are_applied)
{
    static const char *const DAMAGE[] = {
        "sed -i s/approved/tampered/ contents",
        "truncate -s -1 contents",
        "rm contents",
    };
    for (size_t i = 0; i < COUNT_OF(DAMAGE); i++) {
        struct sandbox_job job = project();
        AUTO_FREE char *before = staging_snapshot(STAGING_WORKSPACE);
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job, "rm a.txt; echo approved > new", &outcome);
        staging_shell(STAGING_SPOOL "/changes", DAMAGE[i]);
        struct error error;
        assert_int_equal(staging_call(changes_apply, &job, outcome.changes, &error), TOOL_FAILED);
        assert_contains(error.message, "stored");
        AUTO_FREE char *after = staging_snapshot(STAGING_WORKSPACE);
        assert_string_equal(before, after);
    }
}

TEST(a_full_disk_changes_nothing)
{
    struct sandbox_job job = staging_reset();
    require(mount("tmpfs", STAGING_WORKSPACE, "tmpfs", 0, "size=1m") == 0);
    staging_shell(STAGING_WORKSPACE, PROJECT);
    AUTO_FREE char *before = staging_snapshot(STAGING_WORKSPACE);
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job, "rm -r src; echo x > a.txt; truncate -s 2M large", &outcome);
    struct error error;
    assert_int_equal(staging_call(changes_apply, &job, outcome.changes, &error), TOOL_FAILED);
    assert_contains(error.message, "No space left");
    AUTO_FREE char *after = staging_snapshot(STAGING_WORKSPACE);
    assert_string_equal(before, after);
}

TEST(a_stored_set_cannot_name_a_path_outside)
{
    struct sandbox_job job = project();
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job, "mkdir new", &outcome);
    json_object_set_new(json_array_get(outcome.changes, 0), "path", json_string("../outside/new"));
    assert_int_equal(staging_call(changes_apply, &job, outcome.changes, NULL), TOOL_FAILED);
    assert_int_not_equal(access(STAGING_OUTSIDE "/new", F_OK), 0);
}

TEST(applied_files_keep_the_order_of_their_times)
{
    struct sandbox_job job = project();
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job, "seq 50 | xargs touch; touch -d 2001-01-01 z.o; touch -d 2099-01-01 b.c",
                &outcome);
    assert_int_equal(staging_call(changes_apply, &job, outcome.changes, NULL), TOOL_SUCCEEDED);
    staging_shell(STAGING_WORKSPACE, "test b.c -nt z.o; test z.o -nt a.txt;"
                                     "test -z \"$(find b.c -newermt tomorrow)\"");
}

int main(void)
{
    staging_enter();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_change_gives_its_entries),
        cmocka_unit_test(scratch_is_left_out_and_counted),
        cmocka_unit_test(what_cannot_be_kept_is_refused_with_the_reason),
        cmocka_unit_test(hidden_paths_can_be_neither_seen_nor_touched),
        cmocka_unit_test(a_hidden_link_hides_what_it_leads_to_on_the_host),
        cmocka_unit_test(diffs_are_unified),
        cmocka_unit_test(a_nul_hides_no_script_hook_or_text),
        cmocka_unit_test(long_diffs_are_cut_and_say_so),
        cmocka_unit_test(a_refreshed_index_is_no_change_and_a_real_one_is),
        cmocka_unit_test(only_the_hashed_bytes_are_applied),
        cmocka_unit_test(a_full_disk_changes_nothing),
        cmocka_unit_test(a_stored_set_cannot_name_a_path_outside),
        cmocka_unit_test(applied_files_keep_the_order_of_their_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
