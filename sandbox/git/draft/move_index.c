#include "sandbox/git/draft/move_index.h"

#include "sandbox/git/index.h"
#include "sandbox/git/withhold.h"
#include "sandbox/git/write.h"

#define RAW_DIFF "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"

static const char *const EMPTY_TREES[] = {
    "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
};

/* A record of a raw diff. */
struct difference {
    struct slice summary; /* ":MODE MODE ID ID STATUS" */
    struct slice path;
};

enum diff_end {
    OLD_END,
    NEW_END
};

struct edits {
    struct buffer lines; /* for `update-index --index-info` */
    json_t *paths;       /* as keys */
};

static void edits_release(struct edits *edits)
{
    buffer_release(&edits->lines);
    cleanup_json(&edits->paths);
}

static const char *tree_name(const struct draft_sides *sides, const char *commit)
{
    return commit == NULL ? EMPTY_TREES[sides->is_sha256] : commit;
}

static bool next_difference(struct slice *records, struct difference *difference)
{
    return slice_cut(records, '\0', &difference->summary) &&
           slice_cut(records, '\0', &difference->path);
}

static enum status add_edit(struct edits *edits, struct difference difference, enum diff_end end,
                            struct error *error)
{
    struct slice words[4];
    struct slice rest = slice_from(difference.summary, 1);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        slice_cut(&rest, ' ', &words[i]);
    }
    buffer_printf(&edits->lines, "%.*s %.*s\t%s", SLICE_PRINT(words[end]),
                  SLICE_PRINT(words[2 + end]), difference.path.data);
    buffer_append_byte(&edits->lines, '\0');
    return json_object_set_new_nocheck(edits->paths, difference.path.data, json_true()) == 0
               ? buffer_check(&edits->lines, error)
               : fail_memory(error);
}

/* Gives the clean git folder a side's index, or none. */
static enum status load(const struct draft_sides *sides, const struct draft_side *side,
                        struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, sides->git.folder, "index", error));
    TRY(file_remove_tree(path.text, error));
    return side == NULL ? STATUS_OK : git_adopt_index(&sides->git, side->fd, error);
}

static enum status list_staged(const struct draft_sides *sides, const struct draft_side *side,
                               const char *commit, struct buffer *records, struct error *error)
{
    TRY(load(sides, side, error));
    const struct git_call call = {
        .words = GIT_WORDS("diff-index", "--cached", RAW_DIFF, tree_name(sides, commit)),
        .output = records};
    return git_run(&sides->git, &call, error);
}

/* They may have thought better of it since, and code's next commit would bring it back. */
static enum status unstage_peoples(const struct draft_sides *sides, const char *head,
                                   struct edits *edits, struct error *error)
{
    AUTO_BUFFER struct buffer records = buffer_make(GIT_LISTING_LIMIT);
    AUTO_JSON json_t *peoples = json_object();
    struct difference found;
    TRY(list_staged(sides, &sides->base, draft_side_head(&sides->base), &records, error));
    for (struct slice rest = buffer_slice(&records); next_difference(&rest, &found);) {
        if (json_object_set_new_nocheck(peoples, found.path.data, json_from_bytes(found.summary)) !=
            0) {
            return fail_memory(error);
        }
    }
    if (records.length == 0) {
        return STATUS_OK;
    }
    buffer_reset(&records);
    TRY(list_staged(sides, &sides->view, head, &records, error));
    for (struct slice rest = buffer_slice(&records); next_difference(&rest, &found);) {
        if (slice_equal(json_get_slice(peoples, found.path.data), found.summary)) {
            TRY(add_edit(edits, found, OLD_END, error));
        }
    }
    return STATUS_OK;
}

static enum status add_difference(const struct draft_sides *sides, struct index_move move,
                                  struct edits *edits, struct error *error)
{
    AUTO_BUFFER struct buffer records = buffer_make(GIT_LISTING_LIMIT);
    const struct git_call call = {.words = GIT_WORDS("diff-tree", "-r", RAW_DIFF,
                                                     tree_name(sides, move.from),
                                                     tree_name(sides, move.to)),
                                  .output = &records};
    TRY(git_run(&sides->git, &call, error));
    struct difference found;
    for (struct slice rest = buffer_slice(&records); next_difference(&rest, &found);) {
        TRY(add_edit(edits, found, NEW_END, error));
    }
    return STATUS_OK;
}

/* The paths that are hidden, or outside a sparse checkout. Git would find them deleted. */
static enum status list_skipped(const struct draft_sides *sides, json_t *skipped,
                                struct error *error)
{
    AUTO_BUFFER struct buffer entries = buffer_make(GIT_LISTING_LIMIT);
    TRY(load(sides, &sides->workspace, error));
    TRY(git_list_entries(&sides->git, &entries, error));
    struct git_entry entry;
    for (struct slice rest = buffer_slice(&entries); git_next_entry(&rest, &entry);) {
        if (entry.is_skipped &&
            json_object_set_new_nocheck(skipped, entry.path, json_true()) != 0) {
            return fail_memory(error);
        }
    }
    return STATUS_OK;
}

/* A new entry has no marks. */
static enum status mark_skipped(const struct draft_sides *sides, const struct edits *edits,
                                const json_t *skipped, struct error *error)
{
    AUTO_BUFFER struct buffer entries = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer paths = buffer_make(GIT_LISTING_LIMIT);
    TRY(git_list_entries(&sides->git, &entries, error));
    struct git_entry entry;
    for (struct slice rest = buffer_slice(&entries); git_next_entry(&rest, &entry);) {
        if (json_object_get(skipped, entry.path) != NULL &&
            json_object_get(edits->paths, entry.path) != NULL) {
            buffer_append(&paths, slice_make(entry.path, strlen(entry.path) + 1));
        }
    }
    TRY(buffer_check(&paths, error));
    const struct git_call call = {.words =
                                      GIT_WORDS("update-index", "--skip-worktree", "-z", "--stdin"),
                                  .environment = GIT_WORDS("GIT_WORK_TREE=/tmp"),
                                  .input = buffer_slice(&paths)};
    return git_run(&sides->git, &call, error);
}

/* The time is kept, since git doubts each entry of an index that is not older than the index. */
static enum status save(const struct draft_sides *sides, const struct draft_side *side,
                        const struct stat *old, struct error *error)
{
    struct file_path path;
    AUTO_BUFFER struct buffer text = buffer_make(GIT_INDEX_LIMIT);
    TRY(file_path_resolve(&path, sides->git.folder, "index", error));
    TRY(file_read(path.text, &text, error));
    TRY(git_write_file(side->fd, "index", buffer_slice(&text), error));
    const struct timespec times[] = {old->st_atim, old->st_mtim};
    return old->st_mode == 0 || utimensat(side->fd, "index", times, AT_SYMLINK_NOFOLLOW) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot write git's index");
}

/* `old` has no mode if the index starts empty. */
static enum status edit(const struct draft_sides *sides, const struct draft_side *side,
                        struct index_move move, const struct stat *old, struct error *error)
{
    CLEANUP(edits_release) struct edits edits = {buffer_make(GIT_LISTING_LIMIT), json_object()};
    AUTO_JSON json_t *skipped = json_object();
    TRY(move.head == NULL ? STATUS_OK : unstage_peoples(sides, move.head, &edits, error));
    TRY(load(sides, NULL, error)); /* diff-tree would read it */
    TRY(add_difference(sides, move, &edits, error));
    if (edits.lines.length == 0) {
        return STATUS_OK;
    }
    TRY(side == &sides->view ? list_skipped(sides, skipped, error) : STATUS_OK);
    TRY(load(sides, old->st_mode == 0 ? NULL : side, error));
    const struct git_call call = {.words = GIT_WORDS("update-index", "-z", "--index-info"),
                                  .input = buffer_slice(&edits.lines)};
    TRY(git_run(&sides->git, &call, error));
    TRY(json_object_size(skipped) == 0 ? STATUS_OK : mark_skipped(sides, &edits, skipped, error));
    return save(sides, side, old, error);
}

enum status draft_move_index(const struct draft_sides *sides, const struct draft_side *side,
                             struct index_move move, struct error *error)
{
    struct stat old;
    TRY(beneath_stat(side->fd, "index", &old, error));
    enum status status =
        S_ISREG(old.st_mode) ? edit(sides, side, move, &old, error) : STATUS_INVALID;
    return status == STATUS_OK || status_is_fault(status)
               ? status
               : edit(sides, side, (struct index_move){.to = move.to}, &(struct stat){0}, error);
}
