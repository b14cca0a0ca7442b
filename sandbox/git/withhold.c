#include "sandbox/git/withhold.h"

#include "base/path.h"
#include "sandbox/git/copy.h"
#include "sandbox/git/index.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/write.h"

#define GITLINK "160000"

enum status git_hidden_within(const struct hidden *hidden, const char *folder,
                              struct hidden *within, struct error *error)
{
    for (size_t i = 0; i < hidden->paths.count; i++) {
        const char *path = hidden->paths.items[i];
        path = folder[0] == '\0' ? path : path_beneath(path, folder);
        if (path != NULL && !file_path_within(path, ".git")) {
            TRY(string_list_add(&within->paths, slice_of(path), error));
        }
    }
    return STATUS_OK;
}

/* Runs git with the hidden paths after the other words. */
static enum status run_on_paths(const struct git *git, const struct hidden *hidden,
                                struct git_call call, struct error *error)
{
    size_t count = 0;
    while (call.words[count] != NULL) {
        count++;
    }
    AUTO_FREE const char **words = calloc(count + hidden->paths.count + 1, sizeof *words);
    if (words == NULL) {
        return fail_memory(error);
    }
    memcpy(words, call.words, count * sizeof *words);
    memcpy(words + count, hidden->paths.items, hidden->paths.count * sizeof *words);
    call.words = words;
    return git_run(git, &call, error);
}

/* Each record is ":MODE MODE ID ID STATUS" from log, or "MODE TYPE ID" from ls-tree, and a path. */
static enum status add_listed(struct slice records, bool is_diff, struct string_list *blobs,
                              struct error *error)
{
    while (records.length > 0) {
        struct slice record;
        struct slice words[4];
        slice_cut(&records, '\0', &record);
        struct slice rest;
        slice_cut(&record, '\t', &rest);
        rest = slice_trim(rest);
        if (is_diff && !slice_starts_with(rest, ":")) {
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            slice_cut(&rest, ' ', &words[i]);
        }
        struct slice mode = words[is_diff ? 1 : 0];
        struct slice id = words[is_diff ? 3 : 2];
        if (git_is_id(id) && !slice_is(mode, GITLINK) && !slice_is(mode, "000000")) {
            TRY(string_list_add(blobs, id, error));
        }
        if (is_diff) {
            slice_cut(&records, '\0', &record);
        }
    }
    return STATUS_OK;
}

/* Whatever a commit holds, it or an ancestor has brought in, against one of its parents or none. */
static enum status search_commits(const struct git *git, const struct hidden *hidden,
                                  struct git_history history, struct string_list *blobs,
                                  struct error *error)
{
    AUTO_BUFFER struct buffer revisions = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer records = buffer_make(GIT_LISTING_LIMIT);
    git_ids_print(history.tips, NULL, "", "", &revisions);
    git_ids_print(history.known, NULL, "^", "", &revisions);
    TRY(buffer_check(&revisions, error));
    const struct git_call call = {
        .words = GIT_WORDS("log", "--ignore-missing", "--stdin", "--full-history", "-m", "--root",
                           "--raw", "--no-abbrev", "--no-renames", "--format=", "-z", "--"),
        .input = buffer_slice(&revisions),
        .output = &records,
    };
    TRY(run_on_paths(git, hidden, call, error));
    return add_listed(buffer_slice(&records), true, blobs, error);
}

enum status git_withhold_history(const struct git *git, const struct hidden *hidden,
                                 struct git_history history, struct string_list *blobs,
                                 struct error *error)
{
    if (hidden->paths.count == 0) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer peeled = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list commits = {0};
    AUTO_STRINGS struct string_list trees = {0};
    git_ids_print(history.tips, history.known, "", "^{}", &peeled);
    TRY(git_ids_find(git, &peeled, "commit", &commits, error));
    TRY(git_ids_find(git, &peeled, "tree", &trees, error));
    if (commits.count > 0) {
        TRY(search_commits(git, hidden, (struct git_history){&commits, history.known}, blobs,
                           error));
    }
    for (size_t i = 0; i < trees.count; i++) {
        AUTO_BUFFER struct buffer records = buffer_make(GIT_LISTING_LIMIT);
        const struct git_call call = {
            .words = GIT_WORDS("ls-tree", "-r", "-z", trees.items[i], "--"), .output = &records};
        TRY(run_on_paths(git, hidden, call, error));
        TRY(add_listed(buffer_slice(&records), false, blobs, error));
    }
    return STATUS_OK;
}

enum status git_list_entries(const struct git *git, struct buffer *entries, struct error *error)
{
    const struct git_call call = {.words = GIT_WORDS("ls-files", "-t", "--stage", "-z"),
                                  .output = entries};
    return git_run(git, &call, error);
}

bool git_next_entry(struct slice *entries, struct git_entry *entry)
{
    struct slice record;
    struct slice tag;
    struct slice mode;
    struct slice stage;
    if (!slice_cut(entries, '\0', &record)) {
        return false;
    }
    slice_cut(&record, ' ', &tag);
    slice_cut(&record, ' ', &mode);
    slice_cut(&record, ' ', &entry->id);
    slice_cut(&record, '\t', &stage);
    entry->path = record.data;
    entry->is_blob = !slice_is(mode, GITLINK);
    entry->is_merged = slice_is(stage, "0");
    entry->is_skipped = slice_is(tag, "S");
    return true;
}

enum status git_skip_hidden(const struct git *git, const struct hidden *hidden,
                            struct slice entries, bool *has_any, struct error *error)
{
    AUTO_BUFFER struct buffer paths = buffer_make(GIT_LISTING_LIMIT);
    for (struct git_entry entry; git_next_entry(&entries, &entry);) {
        if (entry.is_merged && hidden_covers(hidden, entry.path)) {
            buffer_append(&paths, slice_make(entry.path, strlen(entry.path) + 1));
        }
    }
    TRY(buffer_check(&paths, error));
    *has_any = paths.length > 0;
    const struct git_call call = {
        .words = GIT_WORDS("update-index", "--skip-worktree", "-z", "--stdin"),
        .environment = GIT_WORDS("GIT_WORK_TREE=/tmp"), /* it wants one, and reads nothing there */
        .input = buffer_slice(&paths),
    };
    return *has_any ? git_run(git, &call, error) : STATUS_OK;
}

enum status git_adopt_index(const struct git *git, int git_fd, struct error *error)
{
    AUTO_CLOSE int clean_fd = -1;
    AUTO_STRINGS struct string_list names = {0};
    TRY(path_map_open_root(git->folder, &clean_fd, error));
    TRY(beneath_list(git_fd, "", GIT_COPY_COUNT_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (strcmp(name, "index") == 0 || strcmp(name, "shallow") == 0 ||
            slice_starts_with(slice_of(name), "sharedindex.")) {
            AUTO_BUFFER struct buffer text = buffer_make(GIT_INDEX_LIMIT);
            TRY(git_read_file(git_fd, name, &text, error));
            TRY(git_write_file(clean_fd, name, buffer_slice(&text), error));
        }
    }
    return STATUS_OK;
}
