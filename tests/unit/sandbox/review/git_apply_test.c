/* For random trees, `git apply` turns the old into the new, and git counts the same lines. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/unit/sandbox/review/pieces.h"
#include "tests/unit/test.h"

#define ROUNDS 25 /* or as many as REVIEW_ROUNDS says */

/* Some are the folders of others, so that a file can become a folder. */
static const char *const PATHS[] = {
    "a.txt",       "with space",
    " edges ",     "q\"uo'te",
    "back\\slash", "caf\xC3\xA9 \xE6\x97\xA5",
    "tab\there",   "line\nfeed",
    "-dash",       "a b/c b/d",
    "src/main.c",  "src/lib/main.c",
    "new/main.c",  "dev/null",
    "b/a.txt",     "x",
    "x/y",         "x/y/z",
    "cr\r",        "1 2020-01-01 00:00:00",
};
#define PATH_COUNT COUNT_OF(PATHS)

struct file {
    mode_t mode; /* 0: there is none */
    struct buffer bytes;
};

struct tree {
    struct file files[PATH_COUNT];
};

static void tree_release(struct tree *tree)
{
    for (size_t i = 0; i < PATH_COUNT; i++) {
        buffer_release(&tree->files[i].bytes);
    }
}

static uint64_t seed;

static size_t below(size_t limit)
{
    return (size_t)(test_random(&seed) % limit);
}

static void add_line(struct buffer *out, bool is_crlf)
{
    static const char *const COMMON[] = {
        "",         "",         "}", "    return;",       "-- a/x", "++ b/x", "\\ No",
        "@@ -1 @@", "\xFF\xFE", " ", "diff --git a/x b/x"};
    if (below(3) == 0) {
        buffer_append_text(out, COMMON[below(COUNT_OF(COMMON))]);
    } else {
        buffer_printf(out, "line %zu", below(1000));
    }
    buffer_append_text(out, is_crlf ? "\r\n" : "\n");
}

static void invent(struct file *file)
{
    const size_t kind = below(10);
    file->mode = kind == 0 ? S_IFLNK : S_IFREG | (below(4) == 0 ? 0755 : 0644);
    if (kind == 0) {
        buffer_printf(&file->bytes, "../target %zu", below(3));
    } else if (kind == 1) {
        for (size_t i = 0, count = 1 + below(below(4) == 0 ? 40000 : 120); i < count; i++) {
            buffer_append_byte(&file->bytes, (char)(i == 0 ? 0 : below(256)));
        }
    } else if (kind > 2) {
        for (size_t count = 1 + below(kind * 15); count > 0; count--) {
            add_line(&file->bytes, kind == 3);
        }
        buffer_truncate(&file->bytes, file->bytes.length - (below(4) == 0));
    }
}

static void edit(const struct file *old, struct file *new)
{
    new->mode = S_ISREG(old->mode) && below(6) == 0 ? old->mode ^ 0111 : old->mode;
    const size_t rarity = S_ISREG(old->mode) ? 4 + below(60) : 0;
    struct slice rest = buffer_slice(&old->bytes);
    for (struct slice line; rest.length > 0;) {
        const bool has_end = slice_cut(&rest, '\n', &line);
        const size_t fate = rarity == 0 ? 2 : below(rarity);
        for (size_t count = fate == 0 ? 1 + below(12) : 0; count > 0; count--) {
            add_line(&new->bytes, false);
        }
        if (fate != 1) {
            buffer_append(&new->bytes, line);
            buffer_append_text(&new->bytes, has_end || fate == 3 ? "\n" : "");
        }
    }
}

static void fill(struct tree *tree, const struct tree *old)
{
    for (size_t i = 0; i < PATH_COUNT; i++) {
        struct file *file = &tree->files[i];
        file->bytes = buffer_make(MIB);
        bool is_blocked = false;
        for (size_t other = 0; other < i; other++) {
            is_blocked |= tree->files[other].mode != 0 && file_path_within(PATHS[i], PATHS[other]);
        }
        if (is_blocked || below(3) == 0) {
            continue;
        }
        const struct file *source =
            old == NULL ? NULL : &old->files[old->files[i].mode != 0 ? i : below(PATH_COUNT)];
        if (source == NULL || source->mode == 0 || below(5) == 0) {
            invent(file);
        } else {
            edit(source, file);
        }
    }
}

static void write_file(const char *folder, const char *name, mode_t mode,
                       const struct buffer *bytes)
{
    struct error error;
    struct file_path path;
    assert_ok(file_path_format(&path, &error, "%s/%s", folder, name));
    char *slash = strrchr(path.text, '/');
    *slash = '\0';
    assert_ok(file_make_folders(path.text, 0755, &error));
    *slash = '/';
    if (S_ISLNK(mode)) {
        assert_int_equal(symlink(buffer_text(bytes), path.text), 0);
        return;
    }
    AUTO_CLOSE int fd =
        open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & ACCESSPERMS);
    assert_ok(file_write_fd(fd, buffer_slice(bytes), &error));
}

static void write_tree(const struct tree *tree, const char *folder)
{
    write_file(folder, ".kept", S_IFREG | 0644, &(struct buffer){0});
    for (size_t i = 0; i < PATH_COUNT; i++) {
        if (tree->files[i].mode != 0) {
            write_file(folder, PATHS[i], tree->files[i].mode, &tree->files[i].bytes);
        }
    }
}

static const struct file *file_at(const struct tree *tree, const char *path)
{
    static const struct file NONE;
    for (size_t i = 0; i < PATH_COUNT; i++) {
        if (strcmp(PATHS[i], path) == 0) {
            return &tree->files[i];
        }
    }
    return &NONE;
}

/* Lays each entry's two contents out under one plain name, and adds what git should say of them. */
static void lay_out(const json_t *entry, size_t number, const struct tree *old,
                    const struct tree *new, struct buffer *counts)
{
    const char *path = json_get_slice(entry, "path").data;
    const char *from = json_get_text(entry, "renamed_from");
    const struct file *sides[] = {file_at(old, from == NULL ? path : from), file_at(new, path)};
    char name[32];
    snprintf(name, sizeof name, "%03zu", number);
    for (enum review_piece piece = REVIEW_OLD; piece <= REVIEW_NEW; piece++) {
        if (sides[piece]->mode != 0) {
            AUTO_BUFFER struct buffer stored = pieces_read(entry, piece);
            require(slice_equal(buffer_slice(&stored), buffer_slice(&sides[piece]->bytes)));
        }
        /* Git counts nothing for text that replaces a binary file. */
        const bool is_left_out = json_get_boolean(entry, "binary") &&
                                 (piece == REVIEW_OLD || json_get_text(entry, "diff") == NULL);
        write_file(piece == REVIEW_OLD ? STAGING_OUTSIDE "/a" : STAGING_OUTSIDE "/b", name,
                   S_IFREG | 0644, is_left_out ? &(struct buffer){0} : &sides[piece]->bytes);
    }
    const int64_t added = json_get_integer(entry, "added_lines");
    const int64_t removed = json_get_integer(entry, "removed_lines");
    if (added + removed > 0) {
        buffer_printf(counts, "%" PRId64 "\t%" PRId64 "\t{a => b}/%s\n", added, removed, name);
    }
}

static size_t try_one(void)
{
    struct sandbox_job job = staging_reset();
    CLEANUP(tree_release) struct tree old = {0};
    CLEANUP(tree_release) struct tree new = {0};
    fill(&old, NULL);
    fill(&new, &old);
    write_tree(&old, STAGING_WORKSPACE);
    write_tree(&old, STAGING_OUTSIDE "/patched");
    write_tree(&new, STAGING_OUTSIDE "/new");
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    staging_run(&job, "rm -rf ./*; cp -a " STAGING_OUTSIDE "/new/* .", &outcome);
    assert_string_equal(outcome.cause.message, "");
    AUTO_BUFFER struct buffer counts = buffer_make(MIB);
    size_t renames = 0;
    for (size_t i = 0; i < json_array_size(outcome.changes); i++) {
        const json_t *entry = json_array_get(outcome.changes, i);
        if (json_get_text(entry, "renamed_to") == NULL) {
            lay_out(entry, i, &old, &new, &counts);
        } else {
            renames++;
        }
    }
    write_file(STAGING_OUTSIDE, "counts", S_IFREG | 0644, &counts);
    pieces_save_patch(outcome.changes, STAGING_OUTSIDE "/patch");
    staging_shell(STAGING_OUTSIDE,
                  "(cd patched; git apply --whitespace=nowarn ../patch);"
                  "git --no-pager diff --no-index --exit-code patched new;"
                  "echo '* diff' > as-text;" /* since source is counted even with a NUL in it */
                  "git -c core.attributesFile=$PWD/as-text diff --no-index --no-renames --numstat "
                  "a b | diff - counts");
    return renames;
}

TEST(git_applies_each_patch_and_agrees_with_its_counts)
{
    const char *asked = getenv("REVIEW_ROUNDS");
    const uint64_t rounds = asked == NULL ? ROUNDS : strtoul(asked, NULL, 10);
    size_t renames = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        seed = round;
        renames += try_one();
    }
    require(renames >= rounds / 4);
}

int main(void)
{
    staging_enter();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(git_applies_each_patch_and_agrees_with_its_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
