/* Brings a cache of objects up to date. All but the last function run confined. */
#include <stdio.h>

#include "sandbox/git/cache.h"
#include "sandbox/git/copy.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/withhold.h"

#define FILL_SECONDS 1800
#define MOST_PACKS 64 /* then it is filled afresh, as one */

/* In the phase. */
#define CACHE "/cache"
#define SOURCE "/source"

/* In the cache. The first only ever grows, so that removing a ref uncovers nothing. */
#define WITHHELD "withheld"
#define SHALLOW "shallow"

static const char *const EMPTY_BLOBS[] = {
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
};

struct filling {
    const struct git_cache_request *request;
    int cache_fd;
    int tree_fd;

    struct git real; /* reads the repository and the cache, and writes to the cache */
    struct git kept; /* reads the cache alone */
    struct buffer entries;
    struct buffer shallow;
    struct string_list tips;
    struct string_list known; /* the tips of the last time */
    struct string_list withheld;
    struct string_list harmless; /* of those, the ones that code can read anyway */
    struct string_list old_files;
};

static void filling_release(struct filling *filling)
{
    buffer_release(&filling->entries);
    buffer_release(&filling->shallow);
    string_list_release(&filling->tips);
    string_list_release(&filling->known);
    string_list_release(&filling->withheld);
    string_list_release(&filling->harmless);
    string_list_release(&filling->old_files);
}

static enum status read_ids(int folder_fd, const char *path, struct string_list *ids,
                            struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_LISTING_LIMIT);
    TRY(git_read_file(folder_fd, path, &text, error));
    return git_ids_scan(buffer_slice(&text), ids, error);
}

static enum status forget(const struct filling *filling, const char *name, struct error *error)
{
    return unlinkat(filling->cache_fd, name, 0) == 0 || errno == ENOENT
               ? STATUS_OK
               : fail_errno(error, "cannot remove %s", name);
}

/* Whole and synced, or not at all. An empty file is not kept. */
static enum status keep(const struct filling *filling, const char *name, const struct buffer *text,
                        struct error *error)
{
    TRY(buffer_check(text, error));
    if (text->length == 0) {
        return forget(filling, name, error);
    }
    TRY(forget(filling, "new", error));
    TRY(file_create(CACHE "/new", buffer_slice(text), 0644, error));
    return renameat(filling->cache_fd, "new", filling->cache_fd, name) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot write %s", name);
}

static enum status keep_ids(const struct filling *filling, const char *name,
                            const struct string_list *ids, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(GIT_LISTING_LIMIT);
    git_ids_print(ids, NULL, "", "", &text);
    return keep(filling, name, &text, error);
}

static bool may_name_tips(const char *path)
{
    return git_holds_no_contents(path) && !file_path_within(path, "hooks") &&
           !file_path_within(path, "info") && strcmp(path, "index") != 0 &&
           !slice_starts_with(slice_of(path), "sharedindex.");
}

/* Any id that the view's refs, logs and the state of a merge or rebase name, if it exists. */
static enum status find_tips(struct filling *filling, struct error *error)
{
    const int git_fd = filling->request->git_fd;
    AUTO_STRINGS struct string_list named = {0};
    AUTO_STRINGS struct string_list folders = {0};
    TRY(string_list_add(&folders, slice_of(""), error));
    for (size_t next = 0; next < folders.count; next++) {
        AUTO_STRINGS struct string_list names = {0};
        TRY(beneath_list(git_fd, folders.items[next], GIT_COPY_COUNT_LIMIT, &names, error));
        for (size_t i = 0; i < names.count; i++) {
            struct file_path path;
            struct stat about = {0};
            TRY(beneath_join(folders.items[next], slice_of(names.items[i]), &path, error));
            TRY(may_name_tips(path.text) ? beneath_stat(git_fd, path.text, &about, error)
                                         : STATUS_OK);
            TRY(S_ISDIR(about.st_mode) ? string_list_add(&folders, slice_of(path.text), error)
                                       : STATUS_OK);
            TRY(S_ISREG(about.st_mode) ? read_ids(git_fd, path.text, &named, error) : STATUS_OK);
        }
    }
    string_list_sort(&named);
    AUTO_BUFFER struct buffer lines = buffer_make(GIT_LISTING_LIMIT);
    git_ids_print(&named, NULL, "", "", &lines);
    return git_ids_find(&filling->real, &lines, NULL, &filling->tips, error);
}

/* History that was cut short elsewhere the last time is not all there. */
static enum status recall(struct filling *filling, struct error *error)
{
    AUTO_BUFFER struct buffer last = buffer_make(GIT_LISTING_LIMIT);
    TRY(git_read_file(filling->cache_fd, SHALLOW, &last, error));
    TRY(git_read_file(filling->request->git_fd, SHALLOW, &filling->shallow, error));
    TRY(beneath_list(filling->cache_fd, GIT_CACHE_PACKS, SIZE_MAX, &filling->old_files, error));
    if (slice_equal(buffer_slice(&last), buffer_slice(&filling->shallow)) &&
        filling->old_files.count < 3 * MOST_PACKS) {
        TRY(read_ids(filling->cache_fd, GIT_CACHE_TIPS, &filling->known, error));
    }
    return read_ids(filling->cache_fd, WITHHELD, &filling->withheld, error);
}

/* A `.env` that began as a copy of `.env.example` must not take that file's blob away. */
static enum status note_if_visible(struct filling *filling, const struct git_entry *entry,
                                   struct error *error)
{
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(filling->tree_fd, entry->path, &about);
    if (fd < 0) {
        return STATUS_OK;
    }
    struct git_id id;
    const struct git_call call = {.words = GIT_WORDS("hash-object", "--stdin"), .input_fd = fd};
    TRY(git_run_for_id(&filling->kept, &call, &id, error));
    return slice_is(entry->id, id.text) ? string_list_add(&filling->harmless, entry->id, error)
                                        : STATUS_OK;
}

static enum status find_withheld(struct filling *filling, struct error *error)
{
    const struct hidden *hidden = filling->request->hidden;
    const struct git_history history = {&filling->tips, &filling->known};
    TRY(git_withhold_history(&filling->real, hidden, history, &filling->withheld, error));
    struct git_entry entry;
    for (struct slice rest = buffer_slice(&filling->entries); git_next_entry(&rest, &entry);) {
        if (entry.is_blob && hidden_covers(hidden, entry.path)) {
            TRY(string_list_add(&filling->withheld, entry.id, error));
        }
    }
    string_list_sort(&filling->withheld);
    const char *empty = EMPTY_BLOBS[filling->request->repository->is_sha256];
    TRY(string_list_add(&filling->harmless, slice_of(empty), error));
    for (struct slice rest = buffer_slice(&filling->entries); git_next_entry(&rest, &entry);) {
        if (git_ids_have(&filling->withheld, entry.id) && !slice_is(entry.id, empty) &&
            !hidden_covers(hidden, entry.path)) {
            TRY(note_if_visible(filling, &entry, error));
        }
    }
    string_list_sort(&filling->harmless);
    return keep_ids(filling, WITHHELD, &filling->withheld, error);
}

/* A file that was moved to a hidden path has its blob in the cache already. */
static enum status start_afresh_if_needed(struct filling *filling, struct error *error)
{
    AUTO_BUFFER struct buffer secret = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list present = {0};
    git_ids_print(&filling->withheld, &filling->harmless, "", "", &secret);
    TRY(git_ids_find(&filling->kept, &secret, NULL, &present, error));
    TRY(keep(filling, GIT_CACHE_PARTIAL, &secret, error));
    if (present.count > 0 || filling->known.count == 0) {
        string_list_release(&filling->known);
        return forget(filling, GIT_CACHE_TIPS, error);
    }
    string_list_release(&filling->old_files);
    return STATUS_OK;
}

/* The index can have blobs that no commit has, and a partial clone can lack some of them. */
static enum status list_staged(const struct filling *filling, struct buffer *objects,
                               struct error *error)
{
    AUTO_STRINGS struct string_list staged = {0};
    AUTO_STRINGS struct string_list present = {0};
    AUTO_STRINGS struct string_list wanted = {0};
    struct git_entry entry;
    for (struct slice rest = buffer_slice(&filling->entries); git_next_entry(&rest, &entry);) {
        TRY(entry.is_blob ? string_list_add(&staged, entry.id, error) : STATUS_OK);
    }
    AUTO_BUFFER struct buffer lines = buffer_make(GIT_LISTING_LIMIT);
    if (filling->known.count > 0) {
        git_ids_print(&staged, NULL, "", "", &lines);
        TRY(git_ids_find(&filling->kept, &lines, NULL, &present, error));
        buffer_reset(&lines);
    }
    git_ids_print(&staged, &present, "", "", &lines);
    TRY(git_ids_find(&filling->real, &lines, "blob", &wanted, error));
    git_ids_print(&wanted, NULL, "", "", objects);
    return STATUS_OK;
}

static enum status list_new_objects(const struct filling *filling, struct buffer *allowed,
                                    struct error *error)
{
    AUTO_BUFFER struct buffer revisions = buffer_make(GIT_LISTING_LIMIT);
    AUTO_BUFFER struct buffer objects = buffer_make(GIT_LISTING_LIMIT);
    git_ids_print(&filling->tips, &filling->known, "", "", &revisions);
    if (revisions.length > 0) {
        git_ids_print(&filling->known, NULL, "^", "", &revisions);
        TRY(buffer_check(&revisions, error));
        const struct git_call call = {
            .words = GIT_WORDS("rev-list", "--objects", "--no-object-names", "--missing=allow-any",
                               "--ignore-missing", "--stdin"),
            .input = buffer_slice(&revisions),
            .output = &objects,
        };
        TRY(git_run(&filling->real, &call, error));
    }
    TRY(list_staged(filling, &objects, error));
    TRY(buffer_check(&objects, error));
    for (struct slice rest = buffer_slice(&objects); rest.length > 0;) {
        struct slice id;
        slice_cut(&rest, '\n', &id);
        if (!git_ids_have(&filling->withheld, id) || git_ids_have(&filling->harmless, id)) {
            buffer_append(allowed, id);
            buffer_append_byte(allowed, '\n');
        }
    }
    return buffer_check(allowed, error);
}

/* A delta is taken over only if its base goes too, so no withheld blob can be worked out from one.
 */
static enum status add_pack(const struct filling *filling, struct error *error)
{
    AUTO_BUFFER struct buffer objects = buffer_make(GIT_LISTING_LIMIT);
    TRY(list_new_objects(filling, &objects, error));
    struct git_id pack = {"none"};
    struct file_path path;
    if (objects.length > 0) {
        const struct git_call call = {
            .words = GIT_WORDS("pack-objects", "--quiet", "--window=0", "--delta-base-offset",
                               CACHE "/" GIT_CACHE_PACKS "/pack"),
            .input = buffer_slice(&objects),
        };
        TRY(git_run_for_id(&filling->real, &call, &pack, error));
        /* This tells gc and fsck that what the pack's trees name may be missing. */
        TRY(file_path_format(&path, error, GIT_CACHE_PACKS "/pack-%s.promisor", pack.text));
        if (mknodat(filling->cache_fd, path.text, S_IFREG | 0444, 0) != 0 && errno != EEXIST) {
            return fail_errno(error, "cannot mark a pack");
        }
    }
    for (size_t i = 0; i < filling->old_files.count; i++) {
        TRY(file_path_resolve(&path, GIT_CACHE_PACKS, filling->old_files.items[i], error));
        TRY(strstr(path.text, pack.text) == NULL ? forget(filling, path.text, error) : STATUS_OK);
    }
    AUTO_CLOSE int packs_fd = beneath_open(filling->cache_fd, GIT_CACHE_PACKS, BENEATH_FOLDER);
    return fsync(packs_fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync the packs");
}

/* Patterns of ours would undo what a person has marked, so then there are none. */
static void write_patterns(const struct filling *filling, struct buffer *patterns)
{
    const struct hidden *hidden = filling->request->hidden;
    struct git_entry entry;
    for (struct slice rest = buffer_slice(&filling->entries); git_next_entry(&rest, &entry);) {
        if (entry.is_skipped && !hidden_covers(hidden, entry.path)) {
            return;
        }
    }
    for (size_t i = 0; filling->withheld.count > 0 && i < hidden->paths.count; i++) {
        buffer_append_text(patterns, i == 0 ? "/*\n!/" : "!/");
        for (const char *at = hidden->paths.items[i]; *at != '\0'; at++) {
            buffer_printf(patterns, "%s%c", strchr("*?[\\ ", *at) != NULL ? "\\" : "",
                          *at == '\n' ? '?' : *at);
        }
        buffer_append_byte(patterns, '\n');
    }
}

static enum status mark_index(const struct filling *filling, struct error *error)
{
    bool has_any = false;
    struct file_path path;
    AUTO_BUFFER struct buffer text = buffer_make(GIT_LISTING_LIMIT);
    TRY(git_skip_hidden(&filling->real, filling->request->hidden, buffer_slice(&filling->entries),
                        &has_any, error));
    TRY(file_path_resolve(&path, filling->real.folder, "index", error));
    TRY(has_any ? file_read(path.text, &text, error) : STATUS_OK);
    TRY(keep(filling, GIT_CACHE_INDEX, &text, error));
    buffer_reset(&text);
    write_patterns(filling, &text);
    return keep(filling, GIT_CACHE_SPARSE, &text, error);
}

static enum status fill(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    CLEANUP(filling_release) struct filling filling = *(const struct filling *)context;
    const bool is_sha256 = filling.request->repository->is_sha256;
    TRY(file_make_folders(CACHE "/" GIT_CACHE_PACKS, 0755, error));
    TRY(git_make(&filling.real, is_sha256, error));
    TRY(git_make(&filling.kept, is_sha256, error));
    filling.real.objects = filling.kept.objects = CACHE "/" GIT_CACHE_OBJECTS;
    TRY(git_borrow(&filling.real, SOURCE, error));
    TRY(git_adopt_index(&filling.real, filling.request->git_fd, error));
    TRY(git_list_entries(&filling.real, &filling.entries, error));
    TRY(recall(&filling, error));
    TRY(find_tips(&filling, error));
    TRY(find_withheld(&filling, error));
    TRY(start_afresh_if_needed(&filling, error));
    TRY(add_pack(&filling, error));
    TRY(mark_index(&filling, error));
    TRY(keep(&filling, SHALLOW, &filling.shallow, error));
    return keep_ids(&filling, GIT_CACHE_TIPS, &filling.tips, error);
}

enum status git_cache_fill(const struct git_cache_request *request, int cache_fd,
                           struct error *error)
{
    AUTO_CLOSE int workspace_fd = -1;
    TRY(path_map_open_root(request->job->workspace, &workspace_fd, error));
    AUTO_CLOSE int tree_fd =
        beneath_open(workspace_fd, request->repository->folder, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int source_fd =
        beneath_open(request->repository->common_fd, "objects", O_PATH | O_DIRECTORY);
    if (tree_fd < 0 || source_fd < 0) {
        return fail_errno(error, "cannot open git's objects");
    }
    struct filling filling = {.request = request,
                              .cache_fd = cache_fd,
                              .tree_fd = tree_fd,
                              .entries = buffer_make(GIT_LISTING_LIMIT),
                              .shallow = buffer_make(GIT_LISTING_LIMIT)};
    const struct isolated_folder folders[] = {{CACHE, cache_fd, true}, {SOURCE, source_fd, false}};
    const int kept_fds[] = {cache_fd, tree_fd, request->git_fd};
    const struct git_phase phase = {
        .owner = request->owner,
        .function = fill,
        .context = &filling,
        .folders = folders,
        .folder_count = COUNT_OF(folders),
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .seconds = FILL_SECONDS,
    };
    AUTO_JSON json_t *answer = NULL;
    return git_confine(&phase, &answer, error);
}
