#include "sandbox/git/withhold.h"

#include "base/path.h"
#include "sandbox/git/refs.h"

static const char *const EMPTY_BLOBS[] = {
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
};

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
        if (git_is_id(id) && !slice_is(mode, GIT_MODE_OF_SUBMODULE) && !slice_is(mode, "000000")) {
            TRY(string_list_add(blobs, id, error));
        }
        if (is_diff) {
            slice_cut(&records, '\0', &record);
        }
    }
    return STATUS_OK;
}

/* Whatever a commit holds, it or an ancestor has brought in, against one of its parents or none. */
static enum status search_commits(const struct git *git, const struct git_search *search,
                                  const struct string_list *commits, struct string_list *blobs,
                                  struct error *error)
{
    AUTO_BUFFER struct buffer revisions = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer records = buffer_make(GIT_LISTING_LIMIT);
    git_ids_print(commits, NULL, "", "", &revisions);
    git_ids_print(search->known, NULL, "^", "", &revisions);
    TRY(buffer_check(&revisions, error));
    const struct git_call call = {
        .words = GIT_WORDS("log", "--ignore-missing", "--stdin", "--full-history", "-m", "--root",
                           "--raw", "--no-abbrev", "--no-renames", "--format=", "-z", "--"),
        .input = buffer_slice(&revisions),
        .output = &records,
    };
    TRY(run_on_paths(git, search->hidden, call, error));
    return add_listed(buffer_slice(&records), true, blobs, error);
}

static enum status search_history(const struct git *git, const struct git_search *search,
                                  struct string_list *blobs, struct error *error)
{
    AUTO_BUFFER struct buffer peeled = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list commits = {0};
    AUTO_STRINGS struct string_list trees = {0};
    git_ids_print(search->tips, search->known, "", "^{}", &peeled);
    TRY(git_ids_find(git, &peeled, "commit", &commits, error));
    TRY(git_ids_find(git, &peeled, "tree", &trees, error));
    if (commits.count > 0) {
        TRY(search_commits(git, search, &commits, blobs, error));
    }
    for (size_t i = 0; i < trees.count; i++) {
        AUTO_BUFFER struct buffer records = buffer_make(GIT_LISTING_LIMIT);
        const struct git_call call = {
            .words = GIT_WORDS("ls-tree", "-r", "-z", trees.items[i], "--"), .output = &records};
        TRY(run_on_paths(git, search->hidden, call, error));
        TRY(add_listed(buffer_slice(&records), false, blobs, error));
    }
    return STATUS_OK;
}

/* A `.env` that began as a copy of `.env.example` must not take that file's blob away. */
static enum status note_if_visible(const struct git *git, int tree_fd,
                                   const struct git_entry *entry, struct string_list *harmless,
                                   struct error *error)
{
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(tree_fd, entry->path, &about);
    if (fd < 0) {
        return STATUS_OK;
    }
    struct git_id id;
    const struct git_call call = {.words = GIT_WORDS("hash-object", "--stdin"), .input_fd = fd};
    TRY(git_run_for_id(git, &call, &id, error));
    return slice_is(entry->id, id.text) ? string_list_add(harmless, entry->id, error) : STATUS_OK;
}

enum status git_withheld_find(const struct git *git, const struct git_search *search,
                              struct git_withheld *withheld, struct error *error)
{
    if (search->hidden->paths.count == 0) {
        return STATUS_OK;
    }
    TRY(search_history(git, search, &withheld->blobs, error));
    struct git_entry entry;
    for (struct slice rest = search->entries; git_next_entry(&rest, &entry);) {
        if (hidden_covers(search->hidden, entry.path)) {
            withheld->is_tracked = true;
            TRY(entry.is_blob ? string_list_add(&withheld->blobs, entry.id, error) : STATUS_OK);
        }
    }
    withheld->is_tracked |= withheld->blobs.count > 0;
    string_list_sort(&withheld->blobs);
    const char *empty = EMPTY_BLOBS[search->is_sha256];
    TRY(string_list_add(&withheld->harmless, slice_of(empty), error));
    for (struct slice rest = search->entries; git_next_entry(&rest, &entry);) {
        if (git_ids_have(&withheld->blobs, entry.id) && !slice_is(entry.id, empty) &&
            !hidden_covers(search->hidden, entry.path)) {
            TRY(note_if_visible(git, search->tree_fd, &entry, &withheld->harmless, error));
        }
    }
    string_list_sort(&withheld->harmless);
    return STATUS_OK;
}

void git_withheld_release(struct git_withheld *withheld)
{
    string_list_release(&withheld->blobs);
    string_list_release(&withheld->harmless);
}

/* A delta is taken over only if its base goes too, so none tells of a withheld blob. */
static enum status write_pack(const struct git *git, struct slice objects, const char *packs,
                              struct git_id *pack, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, packs, "pack", error));
    const struct git_call call = {
        .words =
            GIT_WORDS("pack-objects", "--quiet", "--window=0", "--delta-base-offset", path.text),
        .input = objects,
    };
    TRY(git_run_for_id(git, &call, pack, error));
    /* This tells gc and fsck that what the pack's trees name may be missing. */
    TRY(file_path_format(&path, error, "%s/pack-%s.promisor", packs, pack->text));
    return mknod(path.text, S_IFREG | 0444, 0) == 0 || errno == EEXIST
               ? STATUS_OK
               : fail_errno(error, "cannot mark a pack");
}

enum status git_pack_allowed(const struct git *git, struct slice objects,
                             const struct git_withheld *withheld, const char *packs,
                             const struct string_list *replaced, struct error *error)
{
    AUTO_BUFFER struct buffer allowed = buffer_make(GIT_LISTING_LIMIT);
    for (struct slice id; slice_cut(&objects, '\n', &id);) {
        if (!git_ids_have(&withheld->blobs, id) || git_ids_have(&withheld->harmless, id)) {
            buffer_append(&allowed, id);
            buffer_append_byte(&allowed, '\n');
        }
    }
    TRY(buffer_check(&allowed, error));
    struct git_id pack = {"none"};
    TRY(allowed.length == 0 ? STATUS_OK
                            : write_pack(git, buffer_slice(&allowed), packs, &pack, error));
    AUTO_CLOSE int packs_fd = open(packs, BENEATH_FOLDER | O_CLOEXEC);
    for (size_t i = 0; i < replaced->count; i++) {
        const char *name = replaced->items[i];
        if (strstr(name, pack.text) == NULL && unlinkat(packs_fd, name, 0) != 0 &&
            errno != ENOENT) {
            return fail_errno(error, "cannot remove %s", name);
        }
    }
    return fsync(packs_fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync the packs");
}
