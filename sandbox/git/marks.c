#include "sandbox/git/marks.h"

#include "sandbox/git/entries.h"
#include "sandbox/git/index.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/write.h"

#define SPARSE_PATTERNS "info/sparse-checkout"
#define EVERYTHING "/*\n"

/* Git lets blobs be missing in a partial clone, and names this remote when it needs one. */
static const char PARTIAL_SETTINGS[] = "[remote \"withheld-by-the-profile\"]\n"
                                       "\tpromisor = true\n"
                                       "\tpartialCloneFilter = blob:none\n"
                                       "\tskipFetchAll = true\n";
static const char SPARSE_SETTINGS[] = "[core]\n"
                                      "\tsparseCheckout = true\n";

struct git_marks git_marks_make(void)
{
    return (struct git_marks){buffer_make(GIT_INDEX_LIMIT), buffer_make(GIT_INDEX_LIMIT)};
}

void git_marks_release(struct git_marks *marks)
{
    buffer_release(&marks->index);
    buffer_release(&marks->patterns);
}

static enum status skip_hidden(const struct git *git, const struct hidden *hidden,
                               struct slice entries, struct buffer *index, struct error *error)
{
    AUTO_BUFFER struct buffer paths = buffer_make(GIT_INDEX_LIMIT);
    for (struct git_entry entry; git_next_entry(&entries, &entry);) {
        if (entry.is_merged && hidden_covers(hidden, entry.path)) {
            buffer_append(&paths, slice_make(entry.path, strlen(entry.path) + 1));
        }
    }
    TRY(buffer_check(&paths, error));
    if (paths.length == 0) {
        return STATUS_OK;
    }
    const struct git_call call = {
        .words = GIT_WORDS("update-index", "--skip-worktree", "-z", "--stdin"),
        .environment = GIT_WORDS("GIT_WORK_TREE=/tmp"), /* it wants one, and reads nothing there */
        .input = buffer_slice(&paths),
    };
    TRY(git_run(git, &call, error));
    struct file_path path;
    TRY(file_path_resolve(&path, git->folder, "index", error));
    return file_read(path.text, index, error);
}

static bool skips_others(const struct hidden *hidden, struct slice entries)
{
    for (struct git_entry entry; git_next_entry(&entries, &entry);) {
        if (entry.is_skipped && !hidden_covers(hidden, entry.path)) {
            return true;
        }
    }
    return false;
}

enum status git_marks_find(const struct git *git, const struct hidden *hidden, struct slice entries,
                           struct git_marks *marks, struct error *error)
{
    /* A pattern for everything would undo what a person has marked. */
    buffer_append_text(&marks->patterns, skips_others(hidden, entries) ? "" : EVERYTHING);
    for (size_t i = 0; i < hidden->paths.count; i++) {
        buffer_append_text(&marks->patterns, "!/");
        for (const char *at = hidden->paths.items[i]; *at != '\0'; at++) {
            buffer_printf(&marks->patterns, "%s%c", strchr("*?[\\ ", *at) != NULL ? "\\" : "",
                          *at == '\n' ? '?' : *at);
        }
        buffer_append_byte(&marks->patterns, '\n');
    }
    TRY(buffer_check(&marks->patterns, error));
    return skip_hidden(git, hidden, entries, &marks->index, error);
}

/* The time is kept, since git doubts each entry of an index that is not older than the index. */
static enum status write_index(int git_fd, struct slice index, struct error *error)
{
    struct stat about;
    TRY(beneath_stat(git_fd, "index", &about, error));
    TRY(git_write_file(git_fd, "index", index, error));
    return utimensat(git_fd, "index", (struct timespec[]){about.st_atim, about.st_mtim}, 0) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot write git's index");
}

enum status git_marks_write(const struct git_marks *marks, int git_fd, struct buffer *settings,
                            struct error *error)
{
    struct slice ours = buffer_slice(&marks->patterns);
    if (ours.length == 0) {
        return STATUS_OK;
    }
    buffer_append_text(settings, PARTIAL_SETTINGS);
    TRY(marks->index.length == 0 ? STATUS_OK
                                 : write_index(git_fd, buffer_slice(&marks->index), error));
    AUTO_BUFFER struct buffer patterns = buffer_make(GIT_INDEX_LIMIT);
    TRY(git_read_file(git_fd, SPARSE_PATTERNS, &patterns, error));
    const bool stand_alone = slice_starts_with(ours, EVERYTHING);
    if (patterns.length > 0) {
        buffer_append_byte(&patterns, '\n');
        ours = slice_from(ours, stand_alone ? strlen(EVERYTHING) : 0);
    } else if (stand_alone) {
        buffer_append_text(settings, SPARSE_SETTINGS);
    } else {
        return STATUS_OK;
    }
    buffer_append(&patterns, ours);
    TRY(buffer_check(&patterns, error));
    return git_write_file(git_fd, SPARSE_PATTERNS, buffer_slice(&patterns), error);
}
