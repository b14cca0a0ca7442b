#include "sandbox/git/entries.h"

#include "sandbox/git/copy.h"
#include "sandbox/git/index.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/write.h"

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
    entry->is_blob = !slice_is(mode, GIT_MODE_OF_SUBMODULE);
    entry->is_merged = slice_is(stage, "0");
    entry->is_skipped = slice_is(tag, "S");
    return true;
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
