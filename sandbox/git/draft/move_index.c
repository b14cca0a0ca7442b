#include "sandbox/git/draft/move_index.h"

#include "sandbox/git/draft/raw_diff.h"
#include "sandbox/git/index.h"
#include "sandbox/git/withhold.h"
#include "sandbox/git/write.h"

struct edits {
    struct buffer lines; /* for `update-index --index-info` */
    json_t *paths;       /* as keys, like the next two */
    json_t *skipped;     /* in the workspace's view */
    json_t *was_skipped; /* in the base */
};

static void edits_release(struct edits *edits)
{
    buffer_release(&edits->lines);
    cleanup_json(&edits->paths);
    cleanup_json(&edits->skipped);
    cleanup_json(&edits->was_skipped);
}

static enum status add_edit(struct edits *edits, const struct diff_record *record,
                            enum diff_end end, struct error *error)
{
    buffer_printf(&edits->lines, "%.*s %.*s\t%s", SLICE_PRINT(record->modes[end]),
                  SLICE_PRINT(record->ids[end]), record->path);
    buffer_append_byte(&edits->lines, '\0');
    return json_object_set_new_nocheck(edits->paths, record->path, json_true()) == 0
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
    return draft_diff_index(sides, commit, records, error);
}

/* They may have thought better of it since, and code's next commit would bring it back. */
static enum status unstage_peoples(const struct draft_sides *sides, const char *head,
                                   struct edits *edits, struct error *error)
{
    AUTO_BUFFER struct buffer records = buffer_make(GIT_LISTING_LIMIT);
    AUTO_JSON json_t *peoples = json_object();
    struct diff_record found;
    TRY(list_staged(sides, &sides->base, draft_side_head(&sides->base), &records, error));
    for (struct slice rest = buffer_slice(&records); git_raw_diff_next(&rest, &found);) {
        if (json_object_set_new_nocheck(peoples, found.path, json_from_bytes(found.summary)) != 0) {
            return fail_memory(error);
        }
    }
    if (records.length == 0) {
        return STATUS_OK;
    }
    buffer_reset(&records);
    TRY(list_staged(sides, &sides->view, head, &records, error));
    for (struct slice rest = buffer_slice(&records); git_raw_diff_next(&rest, &found);) {
        if (slice_equal(json_get_slice(peoples, found.path), found.summary)) {
            TRY(add_edit(edits, &found, OLD_END, error));
        }
    }
    return STATUS_OK;
}

static enum status add_difference(const struct draft_sides *sides, struct index_move move,
                                  struct edits *edits, struct error *error)
{
    AUTO_BUFFER struct buffer records = buffer_make(GIT_LISTING_LIMIT);
    TRY(draft_diff_commits(sides, move.from, move.to, &records, error));
    struct diff_record found;
    for (struct slice rest = buffer_slice(&records); git_raw_diff_next(&rest, &found);) {
        TRY(add_edit(edits, &found, NEW_END, error));
    }
    return STATUS_OK;
}

/* The paths that are hidden, or outside a sparse checkout. Git would find them deleted. */
static enum status list_skipped(const struct draft_sides *sides, const struct draft_side *side,
                                json_t *skipped, struct error *error)
{
    AUTO_BUFFER struct buffer entries = buffer_make(GIT_LISTING_LIMIT);
    TRY(load(sides, side, error));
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

/* Sets or clears skip-worktree where the workspace has, and sets it again on a new entry. */
static enum status mark(const struct draft_sides *sides, const struct edits *edits, bool skips,
                        struct error *error)
{
    AUTO_BUFFER struct buffer entries = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer paths = buffer_make(GIT_LISTING_LIMIT);
    TRY(git_list_entries(&sides->git, &entries, error));
    struct git_entry entry;
    for (struct slice rest = buffer_slice(&entries); git_next_entry(&rest, &entry);) {
        const bool is_skipped = json_object_get(edits->skipped, entry.path) != NULL;
        const bool was_skipped = json_object_get(edits->was_skipped, entry.path) != NULL;
        if (entry.is_merged && entry.is_skipped != skips && is_skipped == skips &&
            (was_skipped != skips || json_object_get(edits->paths, entry.path) != NULL)) {
            buffer_append(&paths, slice_make(entry.path, strlen(entry.path) + 1));
        }
    }
    TRY(buffer_check(&paths, error));
    const struct git_call call = {
        .words = GIT_WORDS("update-index", skips ? "--skip-worktree" : "--no-skip-worktree", "-z",
                           "--stdin"),
        .environment = GIT_WORDS("GIT_WORK_TREE=/tmp"),
        .input = buffer_slice(&paths)};
    return paths.length == 0 ? STATUS_OK : git_run(&sides->git, &call, error);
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
    CLEANUP(edits_release)
    struct edits edits = {buffer_make(GIT_LISTING_LIMIT), json_object(), json_object(),
                          json_object()};
    TRY(move.head == NULL ? STATUS_OK : unstage_peoples(sides, move.head, &edits, error));
    TRY(add_difference(sides, move, &edits, error));
    if (side == &sides->view) {
        TRY(list_skipped(sides, &sides->workspace, edits.skipped, error));
        TRY(list_skipped(sides, &sides->base, edits.was_skipped, error));
    }
    if (edits.lines.length == 0 && json_equal(edits.skipped, edits.was_skipped)) {
        return STATUS_OK;
    }
    TRY(load(sides, old->st_mode == 0 ? NULL : side, error));
    const struct git_call call = {.words = GIT_WORDS("update-index", "-z", "--index-info"),
                                  .input = buffer_slice(&edits.lines)};
    TRY(git_run(&sides->git, &call, error));
    TRY(json_object_size(edits.skipped) == 0 ? STATUS_OK : mark(sides, &edits, true, error));
    TRY(json_object_size(edits.was_skipped) == 0 ? STATUS_OK : mark(sides, &edits, false, error));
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
