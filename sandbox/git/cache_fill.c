/* Brings a cache of objects up to date. All but the last function run confined. */
#include <stdio.h>

#include "sandbox/git/cache.h"
#include "sandbox/git/copy.h"
#include "sandbox/git/marks.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/withhold.h"

#define FILL_SECONDS 1800
#define FILES_OF_A_PACK ((size_t)3)
#define MOST_PACKS 64 /* then it is filled afresh, as one */

/* In the phase. */
#define CACHE "/cache"
#define SOURCE "/source"

/* In the cache. The first only ever grows, so that removing a ref uncovers nothing. */
#define WITHHELD "withheld"
#define SHALLOW "shallow"
#define STAGED "staged" /* the objects that it has taken from an index */

struct filling {
    const struct git_cache_request *request;
    int cache_fd;
    int tree_fd;

    struct git real;   /* reads the repository alone */
    struct git kept;   /* reads the cache alone */
    struct git packer; /* reads both, and writes to the cache */
    struct buffer entries;
    struct buffer shallow;
    struct string_list tips;
    struct string_list known; /* the tips of the last time */
    struct string_list staged;
    struct git_withheld withheld;
    struct string_list old_files;
};

static void filling_release(struct filling *filling)
{
    buffer_release(&filling->entries);
    buffer_release(&filling->shallow);
    string_list_release(&filling->tips);
    string_list_release(&filling->known);
    string_list_release(&filling->staged);
    git_withheld_release(&filling->withheld);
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

/* What a person has purged from the repository, such as a secret, must not live on here. */
static enum status check_for_purge(const struct filling *filling, bool *is_purged,
                                   struct error *error)
{
    AUTO_BUFFER struct buffer lines = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list present = {0};
    AUTO_STRINGS struct string_list roots = {0};
    git_ids_print(&filling->known, &filling->tips, "", "", &lines);
    git_ids_print(&filling->staged, NULL, "", "", &lines);
    TRY(git_ids_find(&filling->real, &lines, NULL, &present, error));
    TRY(git_ids_scan(buffer_slice(&lines), &roots, error));
    string_list_sort(&roots);
    *is_purged = present.count < roots.count;
    return STATUS_OK;
}

/* History that was cut short elsewhere the last time is not all there. */
static enum status recall(struct filling *filling, struct error *error)
{
    AUTO_BUFFER struct buffer last = buffer_make(GIT_LISTING_LIMIT);
    TRY(git_read_file(filling->cache_fd, SHALLOW, &last, error));
    TRY(git_read_file(filling->request->git_fd, SHALLOW, &filling->shallow, error));
    TRY(beneath_list(filling->cache_fd, GIT_CACHE_PACKS, SIZE_MAX, &filling->old_files, error));
    TRY(read_ids(filling->cache_fd, GIT_CACHE_TIPS, &filling->known, error));
    TRY(read_ids(filling->cache_fd, STAGED, &filling->staged, error));
    bool is_purged = false;
    TRY(check_for_purge(filling, &is_purged, error));
    if (is_purged || !slice_equal(buffer_slice(&last), buffer_slice(&filling->shallow)) ||
        filling->old_files.count >= FILES_OF_A_PACK * MOST_PACKS) {
        string_list_release(&filling->known);
    }
    return read_ids(filling->cache_fd, WITHHELD, &filling->withheld.blobs, error);
}

static enum status find_withheld(struct filling *filling, struct error *error)
{
    const struct git_search search = {
        .hidden = filling->request->hidden,
        .tips = &filling->tips,
        .known = &filling->known,
        .entries = buffer_slice(&filling->entries),
        .tree_fd = filling->tree_fd,
        .is_sha256 = filling->request->repository->is_sha256,
    };
    TRY(git_withheld_find(&filling->real, &search, &filling->withheld, error));
    return keep_ids(filling, WITHHELD, &filling->withheld.blobs, error);
}

/* A file that was moved to a hidden path has its blob in the cache already. */
static enum status start_afresh_if_needed(struct filling *filling, struct error *error)
{
    AUTO_BUFFER struct buffer secret = buffer_make(GIT_LISTING_LIMIT);
    AUTO_STRINGS struct string_list present = {0};
    git_ids_print(&filling->withheld.blobs, &filling->withheld.harmless, "", "", &secret);
    TRY(git_ids_find(&filling->kept, &secret, NULL, &present, error));
    if (present.count > 0 || filling->known.count == 0) {
        string_list_release(&filling->known);
        string_list_release(&filling->staged);
        return forget(filling, GIT_CACHE_TIPS, error);
    }
    string_list_release(&filling->old_files);
    return STATUS_OK;
}

/* An index remembers trees, which a commit that was given up may have been the last to name. */
static enum status list_cached_trees(const struct filling *filling, struct string_list *trees,
                                     struct error *error)
{
    AUTO_BUFFER struct buffer named = buffer_make(GIT_LISTING_LIMIT);
    const struct git_call call = {
        .words = GIT_WORDS("rev-list", "--objects", "--no-object-names", "--missing=allow-any",
                           "--indexed-objects", "--filter=object:type=tree",
                           "--filter-provided-objects"),
        .output = &named,
    };
    TRY(git_run(&filling->real, &call, error));
    return git_ids_scan(buffer_slice(&named), trees, error);
}

/* The index can have blobs that no commit has, and a partial clone can lack some of them. */
static enum status list_staged(struct filling *filling, struct buffer *objects, struct error *error)
{
    AUTO_STRINGS struct string_list staged = {0};
    AUTO_STRINGS struct string_list present = {0};
    AUTO_STRINGS struct string_list wanted = {0};
    struct git_entry entry;
    for (struct slice rest = buffer_slice(&filling->entries); git_next_entry(&rest, &entry);) {
        TRY(entry.is_blob ? string_list_add(&staged, entry.id, error) : STATUS_OK);
    }
    TRY(list_cached_trees(filling, &staged, error));
    AUTO_BUFFER struct buffer lines = buffer_make(GIT_LISTING_LIMIT);
    if (filling->known.count > 0) {
        git_ids_print(&staged, NULL, "", "", &lines);
        TRY(git_ids_find(&filling->kept, &lines, NULL, &present, error));
        buffer_reset(&lines);
    }
    git_ids_print(&staged, &present, "", "", &lines);
    TRY(git_ids_find(&filling->real, &lines, NULL, &wanted, error));
    git_ids_print(&wanted, NULL, "", "", objects);
    for (size_t i = 0; i < wanted.count; i++) {
        TRY(string_list_add(&filling->staged, slice_of(wanted.items[i]), error));
    }
    string_list_sort(&filling->staged);
    return keep_ids(filling, STAGED, &filling->staged, error);
}

static enum status add_pack(struct filling *filling, struct error *error)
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
    return git_pack_allowed(&filling->packer, buffer_slice(&objects), &filling->withheld,
                            CACHE "/" GIT_CACHE_PACKS, &filling->old_files, error);
}

static enum status keep_marks(const struct filling *filling, struct error *error)
{
    AUTO_GIT_MARKS struct git_marks marks = git_marks_make();
    if (filling->withheld.is_tracked) {
        TRY(git_marks_find(&filling->real, filling->request->hidden,
                           buffer_slice(&filling->entries), &marks, error));
    }
    TRY(keep(filling, GIT_CACHE_INDEX, &marks.index, error));
    return keep(filling, GIT_CACHE_SPARSE, &marks.patterns, error);
}

static enum status fill(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    CLEANUP(filling_release) struct filling filling = *(const struct filling *)context;
    const bool is_sha256 = filling.request->repository->is_sha256;
    TRY(file_make_folders(CACHE "/" GIT_CACHE_PACKS, 0755, error));
    TRY(git_make(&filling.real, is_sha256, error));
    TRY(git_make(&filling.kept, is_sha256, error));
    TRY(git_make(&filling.packer, is_sha256, error));
    filling.packer.objects = filling.kept.objects = CACHE "/" GIT_CACHE_OBJECTS;
    TRY(git_borrow(&filling.real, SOURCE, error));
    TRY(git_borrow(&filling.packer, SOURCE, error));
    TRY(git_adopt_index(&filling.real, filling.request->git_fd, error));
    TRY(git_list_entries(&filling.real, &filling.entries, error));
    TRY(find_tips(&filling, error));
    TRY(recall(&filling, error));
    TRY(find_withheld(&filling, error));
    TRY(start_afresh_if_needed(&filling, error));
    TRY(add_pack(&filling, error));
    TRY(keep_marks(&filling, error));
    TRY(keep(&filling, SHALLOW, &filling.shallow, error));
    return keep_ids(&filling, GIT_CACHE_TIPS, &filling.tips, error);
}

enum status git_cache_fill(const struct git_cache_request *request, int cache_fd,
                           struct error *error)
{
    if (access(GIT_PROGRAM, X_OK) != 0) {
        return fail(error, STATUS_NOT_FOUND, "there is no " GIT_PROGRAM "; install git");
    }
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
