/* What a staged run leaves for review: whole diffs, true counts and renames, and nothing hidden. */
#include <inttypes.h>
#include <sys/mount.h>

#include "sandbox/changes/describe/content.h"
#include "tests/unit/sandbox/review/pieces.h"
#include "tests/unit/test.h"

#define REPOSITORY "git init -q --template= -b main; git add .; git commit -qm one;"

static void stage(const struct sandbox_job *job, const char *before, const char *script,
                  struct tool_result *outcome)
{
    staging_shell(STAGING_WORKSPACE, before);
    staging_run(job, script, outcome);
    assert_string_equal(outcome->cause.message, "");
}

/* "[FROM>]PATH+ADDED-REMOVED" for each file. */
static void assert_counts(const json_t *changes, const char *expected)
{
    AUTO_BUFFER struct buffer found = buffer_make(MIB);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *entry = json_array_get(changes, i);
        const struct slice from = json_get_slice(entry, "renamed_from");
        if (json_get_text(entry, "renamed_to") != NULL) {
            assert_int_equal(json_get_integer(entry, "removed_lines"), 0);
        } else if (json_get_text(entry, "old_hash") != NULL ||
                   json_get_text(entry, "new_hash") != NULL) {
            buffer_printf(
                &found, "%s%s%s%s+%" PRId64 "-%" PRId64, found.length == 0 ? "" : " ", from.data,
                from.length == 0 ? "" : ">", json_get_slice(entry, "path").data,
                json_get_integer(entry, "added_lines"), json_get_integer(entry, "removed_lines"));
        }
    }
    assert_string_equal(buffer_text(&found), expected);
}

static void assert_piece_has(const json_t *changes, const char *path, enum review_piece piece,
                             const char *text)
{
    AUTO_BUFFER struct buffer bytes = pieces_read(pieces_entry(changes, path), piece);
    assert_contains(buffer_text(&bytes), text);
}

static const json_t *changes_of(const struct tool_result *outcome, const char *list, size_t at)
{
    return json_object_get(json_array_get(json_object_get(outcome->git, list), at), "changes");
}

TEST(large_changes_are_whole_and_counted_and_source_keeps_its_excerpt)
{
    const struct sandbox_job job = staging_reset();
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    stage(&job,
          "seq -f %g,old,row 27000 > a.csv; seq -s ' ' 54000 > line; seq 9 > z.py;"
          "yes \"$(seq -s ' ' 300)\" | head -n 33000 > huge; cp -a . ../outside/old",
          "sed -i s/old/new/ a.csv; sed -i 's/ 53999 / word /' line; seq 9001 > added;"
          "sed -i 32000s/1/x/ huge; sed -i s/5/five/ z.py; mkdir data; seq 50000 > data/0.csv;"
          "for i in {a..r}; do cp data/0.csv data/$i.csv; done; cp -a . ../outside/new",
          &outcome);
    static const struct {
        const char *path;
        int added;
        int removed;
        bool is_cut;
    } CASES[] = {{"a.csv", 27000, 27000, true}, {"line", 1, 1, true},
                 {"added", 9001, 0, false},     {"huge", 1, 1, false},
                 {"z.py", 1, 1, false},         {"data/r.csv", 50000, 0, true}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *entry = pieces_entry(outcome.changes, CASES[i].path);
        assert_int_equal(json_get_integer(entry, "added_lines"), CASES[i].added);
        assert_int_equal(json_get_integer(entry, "removed_lines"), CASES[i].removed);
        assert_int_equal(json_get_boolean(entry, "truncated"), CASES[i].is_cut);
        assert_false(json_get_boolean(entry, "coarse"));
    }
    assert_int_equal(json_get_integer(pieces_entry(outcome.changes, "huge"), "new_lines"), 33000);
    pieces_save_patch(outcome.changes, STAGING_OUTSIDE "/patch");
    staging_shell(STAGING_OUTSIDE, "(cd old; git apply ../patch); diff -rq old new");
}

TEST(renames_are_paired_only_where_one_file_became_the_other)
{
    static const char *const CASES[][2] = {
        {"mv p q; echo more >> q/x/m",
         "p/x/i>q/x/i+0-0 p/x/m>q/x/m+1-0 p/y/i>q/y/i+0-0 p/y/m>q/y/m+0-0"},
        {"mv p/x/m n; sed -i 1,5d n; chmod +x n", "p/x/m>n+0-5"},
        {"mv p/x/m n; sed -i 1,15d n", "n+5-0 p/x/m+0-20"},
        {"mv p/x/m n; sed -i 's/$/\\r/' n", "p/x/m>n+20-20"},
        {"cp p/x/m near; mv p/x/m far; sed -i 1d near; sed -i 1,4d far", "far+16-0 p/x/m>near+0-1"},
        {"cp p/x/m copy", "copy+20-0"},
        {"mv p/x/i other", "other+0-0 p/x/i+0-0"},
        {"mv link p", "link+0-1 p/link+1-0"},
        {"mv blob moved", "blob>moved+0-0"},
        {"rm blob; seq 30 > text", "blob+0-0 text+30-0"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const struct sandbox_job job = staging_reset();
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        stage(&job,
              "mkdir -p p/{x,y}; touch p/{x,y}/i; seq 101 120 | tee p/x/m > p/y/m; ln -s p link;"
              "{ printf '\\0'; seq 30; } > blob",
              CASES[i][0], &outcome);
        assert_counts(outcome.changes, CASES[i][1]);
    }
}

TEST(a_renamed_file_has_a_paired_patch_and_an_excerpt_that_quotes_only_itself)
{
    const struct sandbox_job job = staging_reset();
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    stage(&job, "{ seq 20; echo gone; } > old", "rm old; seq 20 > new", &outcome);
    assert_piece_has(outcome.changes, "new", REVIEW_PATCH, "rename from old\nrename to new\n");
    assert_piece_has(outcome.changes, "new", REVIEW_OLD, "gone\n");
    assert_null(strstr(json_get_slice(pieces_entry(outcome.changes, "new"), "diff").data, "gone"));
    assert_contains(json_get_slice(pieces_entry(outcome.changes, "old"), "diff").data, "-gone\n");
}

TEST(entries_tell_of_media_types_hidden_characters_and_the_workspaces_ignore_rules)
{
    const struct sandbox_job job = staging_reset();
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    stage(
        &job,
        "echo '*.log' > .gitignore; printf 'a\\342\\200\\256\\n' > had; printf 'GIF89a\\0' > image;"
        "echo 1 > kept.log; git init -q --template=; git add -f kept.log",
        "echo mine >> .gitignore; echo 2 | tee mine run.log kept.log >> had; cp had has;"
        "printf '\\211PNG\\r\\n\\0' > image; printf '\\0' > fake.png",
        &outcome);
    const json_t *changes = outcome.changes;
    assert_true(json_get_boolean(pieces_entry(changes, "run.log"), "ignored"));
    assert_false(json_get_boolean(pieces_entry(changes, "kept.log"), "ignored"));
    assert_false(json_get_boolean(pieces_entry(changes, "mine"), "ignored"));
    assert_true(json_get_boolean(pieces_entry(changes, "has"), "hidden_characters"));
    assert_false(json_get_boolean(pieces_entry(changes, "had"), "hidden_characters"));
    assert_string_equal(json_get_slice(pieces_entry(changes, "image"), "old_media_type").data,
                        "image/gif");
    assert_string_equal(json_get_slice(pieces_entry(changes, "image"), "new_media_type").data,
                        "image/png");
    assert_string_equal(json_get_slice(pieces_entry(changes, "fake.png"), "new_media_type").data,
                        "application/octet-stream");
}

TEST(a_nul_does_not_keep_a_script_from_being_read)
{
    const struct sandbox_job job = staging_reset();
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    stage(&job, "echo 1 > a.js",
          "for name in a.js .envrc Makefile data.bin; do printf '#\\0\\nevil\\n' > $name; done;"
          "{ echo PKG=1; seq 3000; printf '#\\0\\nevil\\n'; } > like-a-zip.SH",
          &outcome);
    assert_counts(outcome.changes,
                  ".envrc+2-0 Makefile+2-0 a.js+2-1 data.bin+0-0 like-a-zip.SH+3003-0");
    assert_piece_has(outcome.changes, "like-a-zip.SH", REVIEW_PATCH, "+PKG=1\n");
    assert_contains(json_get_slice(pieces_entry(outcome.changes, "a.js"), "diff").data, "+evil\n");
    assert_true(json_get_boolean(pieces_entry(outcome.changes, "a.js"), "hidden_characters"));
}

TEST(a_file_that_changes_is_a_conflict_or_stays_as_it_was_read)
{
    struct sandbox_job job = staging_reset();
    staging_shell(STAGING_WORKSPACE, "truncate -s 33M large; echo new > small");
    struct error error;
    AUTO_CLOSE int fd = open(STAGING_WORKSPACE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct describe_side side = {
        {S_IFREG, hash_of(slice_of("old\n")), 33 * MIB}, DESCRIBE_IN_FOLDER, .extent.fd = fd};
    AUTO_CONTENT struct content read = {0};
    AUTO_CONTENT struct content shortened = {0};
    assert_ok(content_load("large", &side, NULL, &read, &error));
    staging_shell(STAGING_WORKSPACE, "echo x > large");
    assert_int_equal(read.bytes.data[0] + read.bytes.data[read.bytes.length - 1], 0);
    assert_fails(content_load("large", &side, NULL, &shortened, &error), STATUS_CONFLICT, "large");

    AUTO_REVIEW_FILE struct review_file review = REVIEW_NO_FILE;
    AUTO_JSON json_t *entry = json_object();
    staging_shell("/", "mkdir -p $(dirname " STAGING_SPOOL ")");
    assert_ok(review_file_create(&job, &review, &error));
    side.state.bytes = 4;
    struct describer describer = describer_make(&(struct sandbox_job){0}, review, 1, MIB);
    struct describe_item edited = {.entry = entry, .path = "small", .old = side};
    assert_fails(describe_items(&describer, &edited, 1, &error), STATUS_CONFLICT, "small");
}

TEST(commits_the_index_and_gits_own_files_are_whole_too)
{
    for (int is_unattended = 0; is_unattended <= 1; is_unattended++) {
        struct sandbox_job job = staging_reset();
        job.is_unattended = is_unattended;
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        stage(&job, "seq 20 > a; printf '\\0a' > blob;" REPOSITORY "cp -a . ../outside/old",
              "git mv a b; echo 21 >> b; seq 70000 > long; printf '\\0b' > blob; git add .;"
              "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub;"
              "git commit -qm two; git rev-parse HEAD^{tree} > ../outside/tree;"
              "echo staged > c; git add c; rm c; git config user.name b",
              &outcome);
        assert_counts(changes_of(&outcome, "commits", 0), "a>b+1-0 blob+0-0 long+70000-0 sub+1-0");
        assert_piece_has(changes_of(&outcome, "staged", 0), "c", REVIEW_NEW, "staged\n");
        assert_piece_has(outcome.changes, ".git/config", REVIEW_PATCH, "+\tname = b\n");
        pieces_save_patch(changes_of(&outcome, "commits", 0), STAGING_OUTSIDE "/patch");
        staging_shell(STAGING_OUTSIDE "/old",
                      "git apply --cached ../patch; git write-tree | cmp - ../tree");
    }
}

TEST(no_byte_of_a_hidden_file_reaches_the_review)
{
    struct sandbox_job job = staging_reset();
    job.hide = (struct string_list){(char *[]){".env"}, 1};
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    stage(&job,
          "echo 1 > a;" REPOSITORY "git switch -qc side; echo SECRET > .env; echo shown > a;"
          "git add .; git commit -qm two; git switch -q main; echo SECRET > .git/note",
          "git branch -f side main; echo new > .git/note", &outcome);
    const json_t *changes = changes_of(&outcome, "refs", 0);
    assert_true(json_get_boolean(pieces_entry(changes, ".env"), "withheld"));
    assert_true(json_get_boolean(pieces_entry(outcome.changes, ".git/note"), "withheld"));
    assert_piece_has(changes, "a", REVIEW_OLD, "shown\n");
    staging_shell("/", "test $(grep -ac SECRET " PIECES_FILE ") = 0");
}

static enum status read_pieces(const json_t *entry, int *fd, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = buffer_make(MIB);
    for (enum review_piece piece = REVIEW_OLD; piece < REVIEW_PIECE_COUNT; piece++) {
        TRY(pieces_append(review_source_of_file(fd), entry, piece, &bytes, error));
    }
    return STATUS_OK;
}

TEST(any_altered_or_missing_byte_is_an_error)
{
    const struct sandbox_job job = staging_reset();
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    stage(&job, "seq 3 > a", "seq 4 > a", &outcome);
    const json_t *entry = pieces_entry(outcome.changes, "a");
    struct error error;
    AUTO_CLOSE int fd = open(PIECES_FILE, O_RDWR | O_CLOEXEC);
    assert_ok(read_pieces(entry, &fd, &error));
    for (off_t at = lseek(fd, 0, SEEK_END); at-- > (off_t)strlen(REVIEW_FIRST_LINE);) {
        char byte = 0;
        require(pread(fd, &byte, 1, at) == 1 && pwrite(fd, &(char){(char)(byte ^ 1)}, 1, at) == 1);
        assert_fails(read_pieces(entry, &fd, &error), STATUS_CORRUPT, "not what the log says");
        require(pwrite(fd, &byte, 1, at) == 1);
    }
    require(ftruncate(fd, lseek(fd, 0, SEEK_END) - 1) == 0);
    assert_fails(read_pieces(entry, &fd, &error), STATUS_CORRUPT, "not what the log says");
}

TEST(a_large_set_that_nobody_is_asked_about_is_counted_and_not_copied)
{
    struct sandbox_job job = staging_reset();
    job.is_unattended = true;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    stage(&job, "yes \"$(seq -s ' ' 300)\" | head -n 16000 > large", "rm large; echo 1 > a",
          &outcome);
    assert_counts(outcome.changes, "a+1-0 large+0-16000");
    assert_int_not_equal(access(PIECES_FILE, F_OK), 0);
}

TEST(a_file_that_is_too_large_to_compare_is_counted_in_pieces)
{
    staging_reset();
    staging_shell(STAGING_WORKSPACE, "seq 400000 | head -c 2500000 > large");
    struct error error;
    AUTO_CLOSE int fd = open(STAGING_WORKSPACE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_JSON json_t *entry = json_object();
    struct describer describer = describer_make(&(struct sandbox_job){0}, REVIEW_NO_FILE, 1, MIB);
    struct describe_item item = {
        .entry = entry,
        .path = "large",
        .old = {{.mode = S_IFREG, .bytes = 2500000}, DESCRIBE_ONLY_COUNTED, .extent.fd = fd}};
    assert_ok(describe_items(&describer, &item, 1, &error));
    assert_int_equal(json_get_integer(entry, "removed_lines"), 373015);
    assert_true(json_get_boolean(entry, "truncated"));
}

TEST(without_room_for_a_review_nobody_is_asked_and_the_cause_is_named)
{
    for (int is_unattended = 0; is_unattended <= 1; is_unattended++) {
        struct sandbox_job job = staging_reset();
        job.is_unattended = is_unattended;
        staging_shell(STAGING_WORKSPACE, "seq 400000 > large; mkdir -p ../state");
        require(mount("tmpfs", "/tmp/stage/state", "tmpfs", 0, "size=1m") == 0);
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        staging_run(&job, "rm large", &outcome);
        if (is_unattended) {
            assert_counts(outcome.changes, "large+0-400000");
        } else {
            assert_int_equal(outcome.end, TOOL_FAILED);
            assert_contains(outcome.cause.message, "large: cannot store the review");
            assert_contains(outcome.cause.message, "No space left");
        }
        assert_int_not_equal(access(PIECES_FILE, F_OK), 0);
    }
}

int main(void)
{
    staging_enter();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_changes_are_whole_and_counted_and_source_keeps_its_excerpt),
        cmocka_unit_test(renames_are_paired_only_where_one_file_became_the_other),
        cmocka_unit_test(a_renamed_file_has_a_paired_patch_and_an_excerpt_that_quotes_only_itself),
        cmocka_unit_test(
            entries_tell_of_media_types_hidden_characters_and_the_workspaces_ignore_rules),
        cmocka_unit_test(a_nul_does_not_keep_a_script_from_being_read),
        cmocka_unit_test(a_file_that_changes_is_a_conflict_or_stays_as_it_was_read),
        cmocka_unit_test(commits_the_index_and_gits_own_files_are_whole_too),
        cmocka_unit_test(no_byte_of_a_hidden_file_reaches_the_review),
        cmocka_unit_test(any_altered_or_missing_byte_is_an_error),
        cmocka_unit_test(a_large_set_that_nobody_is_asked_about_is_counted_and_not_copied),
        cmocka_unit_test(a_file_that_is_too_large_to_compare_is_counted_in_pieces),
        cmocka_unit_test(without_room_for_a_review_nobody_is_asked_and_the_cause_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
