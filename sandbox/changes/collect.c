/* Makes a change set, from an upper layer or for one file, and stores it. */
#include "sandbox/changes/changes.h"

#include "sandbox/changes/access.h"
#include "sandbox/changes/contents.h"
#include "sandbox/changes/describe.h"
#include "sandbox/changes/git.h"
#include "sandbox/changes/git/run_landing.h"
#include "sandbox/changes/scan.h"
#include "sandbox/changes/scratch.h"
#include "sandbox/confine/run_as.h"
#include "sandbox/paths/acl.h"
#include "sandbox/paths/spool.h"

#define COLLECT_SECONDS 300
#define LIST_SECONDS 20
#define MOST_PATHS_LISTED 5

struct collection {
    const struct sandbox_job *job;
    struct changes_layer layer; /* for a run; else its descriptor is -1 */
    const char *path;           /* for one file */
    struct slice content;
    int workspace_fd;
    int contents_fd;
    struct review_file review;
};

static struct scan_input input_of(const struct collection *collection, const struct hidden *hidden)
{
    return (struct scan_input){.layer = collection->layer,
                               .workspace_fd = collection->workspace_fd,
                               .hidden = hidden,
                               .scratch = &collection->job->scratch,
                               .new_bytes_limit = collection->job->limits.disk_bytes};
}

static enum status read_layer(const struct collection *collection, const struct hidden *hidden,
                              struct change_set *set, json_t *answer, struct error *error)
{
    AUTO_JSON json_t *left_out = NULL;
    struct scan_input input = input_of(collection, hidden);
    AUTO_STRINGS struct string_list git_folders = {0};
    input.left_out = &left_out;
    input.git_folders = &git_folders;
    TRY(scan_layer(&input, set, error));
    TRY(json_put(answer, "git_folders", json_from_strings(&git_folders), error));
    TRY(left_out == NULL ? STATUS_OK : json_put(answer, "left_out", TAKE(left_out), error));
    TRY(contents_store_layer(collection->contents_fd, set, input.layer.upper_fd, error));
    TRY(contents_store_folders(collection->contents_fd, set, input.workspace_fd, error));

    /* Last, so that it vouches for all that was read. Backwards, to name a file before its folder.
     */
    for (size_t i = set->count; i-- > 0;) {
        const struct change *change = &set->items[i];
        TRY(baseline_check(input.layer.baseline, input.workspace_fd, change->path,
                           S_ISDIR(change->new.mode), error));
    }
    const struct access_layers layers = {input.layer.upper_fd, input.workspace_fd};
    for (size_t i = 0; i < set->count; i++) {
        TRY(access_check_acl(layers, &set->items[i], error));
    }
    return STATUS_OK;
}

static enum status read_proposal(const struct collection *collection, const struct hidden *hidden,
                                 struct change_set *set, struct error *error)
{
    if (scratch_kind_of(&collection->job->scratch, collection->path) != SCRATCH_NONE) {
        return fail(error, STATUS_INVALID,
                    "%s is scratch, which is never kept; choose another path", collection->path);
    }
    if (git_is_history(collection->path)) {
        return fail(error, STATUS_FORBIDDEN, "%s is git's own; change it by running git",
                    collection->path);
    }
    AUTO_FREE char *path = strdup(collection->path);
    if (path == NULL) {
        return fail_memory(error);
    }
    struct acl inherited;
    TRY(acl_read_inherited(collection->workspace_fd, path, &inherited, error));
    struct change change = {
        .path = path,
        .new = {S_IFREG | acl_mode_of_new(&inherited, BENEATH_FILE_MODE),
                hash_of(collection->content), (int64_t)collection->content.length},
    };
    struct stat about;
    TRY(change_check(&change, hidden, error));
    TRY(change_state_read(collection->workspace_fd, path, &change.old, &about, error));
    if (S_ISREG(change.old.mode)) {
        change.new.mode = change.old.mode &(S_IFMT | ACCESSPERMS);
    } else if (change.old.mode != 0) {
        return fail(error, STATUS_CONFLICT, "%s has become a %s", path,
                    beneath_type_name(change.old.mode));
    }
    if (change_state_equal(&change.old, &change.new)) {
        return STATUS_OK;
    }
    TRY(contents_store_one(collection->contents_fd, &change, collection->content, error));
    TRY(change_set_add(set, &change, error));
    return contents_store_folders(collection->contents_fd, set, collection->workspace_fd, error);
}

/* Answers {changes?, left_out?, git_folders?}. */
static enum status collect(void *context, json_t **answer, struct error *error)
{
    const struct collection *collection = context;
    AUTO_HIDDEN struct hidden hidden = {0};
    AUTO_CHANGE_SET struct change_set set = {0};
    TRY(hidden_find(collection->workspace_fd, collection->job, &hidden, error));
    TRY(json_yield(answer, json_object(), error));
    TRY(collection->path == NULL ? read_layer(collection, &hidden, &set, *answer, error)
                                 : read_proposal(collection, &hidden, &set, error));
    if (set.count == 0) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *entries = NULL;
    TRY(describe_set(collection->job, &set, collection->workspace_fd, collection->contents_fd,
                     collection->review, &entries, error));
    return json_put(*answer, "changes", TAKE(entries), error);
}

/* The child gets one open file of the spool, and no way into the state folder. */
static enum status read_as(struct owner owner, run_as_function *function, unsigned seconds,
                           struct collection *collection, json_t **answer, struct error *error)
{
    int kept_fds[4 + BASELINE_INDEX_LIMIT] = {collection->workspace_fd, collection->contents_fd,
                                              collection->layer.upper_fd, collection->review.fd};
    size_t count = 4;
    const struct baseline *baseline = collection->layer.baseline;
    for (size_t i = 0; baseline != NULL && i < baseline->index_count; i++) {
        kept_fds[count++] = baseline->indexes[i].fd;
    }
    const struct run_as_task task = {
        .owner = owner,
        .function = function,
        .context = collection,
        .kept_fds = kept_fds,
        .kept_count = count,
        .overrides_modes = true,
        .seconds = seconds,
    };
    return run_as(&task, answer, error);
}

static enum status collect_as(struct owner owner, struct collection collection, json_t **answer,
                              struct error *error)
{
    AUTO_CLOSE int workspace_fd = -1;
    AUTO_CLOSE int folder_fd = -1;
    bool is_run = collection.path == NULL;
    TRY(is_run ? baseline_check_workspace(collection.layer.baseline, error) : STATUS_OK);
    TRY(path_map_open_root(collection.job->workspace, &workspace_fd, error));
    AUTO_CLOSE int contents_fd = -1;
    TRY(spool_make_contents(collection.job->spool, &folder_fd, &contents_fd, error));
    AUTO_REVIEW_FILE struct review_file review = REVIEW_NO_FILE;
    TRY(review_file_create(collection.job, &review, error));
    collection.review = review;
    collection.workspace_fd = workspace_fd;
    collection.contents_fd = contents_fd;
    TRY(read_as(owner, collect, COLLECT_SECONDS, &collection, answer, error));
    const json_t *entries = json_object_get(*answer, "changes");
    if (is_run) {
        TRY(entries == NULL ? STATUS_OK
                            : access_check_groups(
                                  (struct access_layers){collection.layer.upper_fd, workspace_fd},
                                  entries, owner, error));
        const struct git_run_landing landing = {collection.job, owner,       &collection.layer,
                                                workspace_fd,   contents_fd, review};
        TRY(git_add_run_landing(&landing, *answer, error));
    }
    if (json_object_get(*answer, "changes") == NULL) {
        return STATUS_OK;
    }
    TRY(is_run ? baseline_check_workspace(collection.layer.baseline, error) : STATUS_OK);
    return fsync(contents_fd) == 0 ? spool_sync(folder_fd, error)
                                   : fail_errno(error, "cannot sync the changes");
}

static void collect_into(struct owner owner, const struct collection *collection,
                         struct tool_result *outcome)
{
    AUTO_JSON json_t *answer = NULL;
    struct error error;
    enum status status = collect_as(owner, *collection, &answer, &error);
    json_t *entries = json_object_get(answer, "changes");
    json_t *left_out = json_object_get(answer, "left_out");
    if (status == STATUS_OK && left_out != NULL && outcome->result != NULL) {
        status = json_put(outcome->result, "left_out", json_incref(left_out), &error);
    }
    if (status == STATUS_OK && entries != NULL) {
        outcome->changes = json_incref(entries);
        outcome->git = json_incref(json_object_get(answer, "git"));
        return;
    }
    spool_discard(collection->job->spool, SANDBOX_CONTENTS_FOLDER);
    if (status == STATUS_OK) {
        return;
    }
    outcome->cause = error;
    if (status == STATUS_FORBIDDEN || status == STATUS_TOO_LARGE) {
        outcome->end = TOOL_REFUSED;
    } else {
        outcome->end = status == STATUS_CONFLICT ? TOOL_DRIFTED : TOOL_FAILED;
    }
}

/* Most runs change nothing, and need neither a child nor a spool. */
static bool is_untouched(const struct changes_layer *layer)
{
    AUTO_STRINGS struct string_list names = {0};
    struct error ignored;
    return beneath_list(layer->upper_fd, "", 0, &names, &ignored) == STATUS_OK;
}

void changes_collect(const struct sandbox_job *job, struct owner owner,
                     const struct changes_layer *layer, struct tool_result *outcome)
{
    if (!is_untouched(layer)) {
        collect_into(owner, &(struct collection){.job = job, .layer = *layer}, outcome);
    }
}

/* Even `git status` writes the index. */
static bool has_more_than_index(int upper_fd, const char *git_path)
{
    AUTO_STRINGS struct string_list names = {0};
    struct error ignored;
    return beneath_list(upper_fd, git_path, 1, &names, &ignored) != STATUS_OK ||
           (names.count == 1 && strcmp(names.items[0], GIT_INDEX_NAME) != 0);
}

static enum status list_dropped(void *context, json_t **dropped, struct error *error)
{
    const struct collection *collection = context;
    AUTO_HIDDEN struct hidden hidden = {0};
    AUTO_CHANGE_SET struct change_set set = {0};
    size_t refusals = 0;
    TRY(hidden_find(collection->workspace_fd, collection->job, &hidden, error));
    struct scan_input input = input_of(collection, &hidden);
    AUTO_STRINGS struct string_list git_folders = {0};
    input.refusals = &refusals;
    input.git_folders = &git_folders;
    TRY(scan_layer(&input, &set, error));
    for (size_t i = 0; i < git_folders.count; i++) {
        char *path = git_folders.items[i];
        if (!hidden_covers(&hidden, path) && has_more_than_index(input.layer.upper_fd, path)) {
            TRY(change_set_add(&set, &(struct change){.path = path}, error));
        }
    }
    if (set.count + refusals == 0) {
        return STATUS_OK;
    }
    TRY(json_yield(dropped,
                   json_pack("{sI sb s[]}", "count", (json_int_t)(set.count + refusals), "at_least",
                             refusals > 0, "paths"),
                   error));
    json_t *paths = json_object_get(*dropped, "paths");
    for (size_t i = 0; i < set.count && json_array_size(paths) < MOST_PATHS_LISTED; i++) {
        TRY(json_push(paths, json_string(set.items[i].path), error));
    }
    return STATUS_OK;
}

void changes_list_dropped(const struct sandbox_job *job, struct owner owner,
                          const struct changes_layer *layer, struct tool_result *outcome)
{
    if (is_untouched(layer)) {
        return;
    }
    struct error ignored;
    AUTO_CLOSE int workspace_fd = -1;
    enum status status = path_map_open_root(job->workspace, &workspace_fd, &ignored);
    struct collection collection = {.job = job,
                                    .layer = *layer,
                                    .workspace_fd = workspace_fd,
                                    .contents_fd = -1,
                                    .review = REVIEW_NO_FILE};
    if (status != STATUS_OK || read_as(owner, list_dropped, LIST_SECONDS, &collection,
                                       &outcome->dropped, &ignored) != STATUS_OK) {
        outcome->dropped = json_object();
    }
}

void changes_propose(const struct sandbox_job *job, struct owner owner, const char *path,
                     struct slice content, struct tool_result *outcome)
{
    const struct collection collection = {
        .job = job, .layer.upper_fd = -1, .path = path, .content = content};
    outcome->end = TOOL_SUCCEEDED;
    collect_into(owner, &collection, outcome);
}
