#include "sandbox/changes/git/run_landing.h"

#include "sandbox/changes/contents.h"
#include "sandbox/changes/git/collect.h"
#include "sandbox/changes/git/folders.h"
#include "sandbox/changes/scan.h"
#include "sandbox/changes/scratch.h"

static int by_path(const void *left, const void *right)
{
    return strcmp(json_get_slice(*(json_t *const *)left, "path").data,
                  json_get_slice(*(json_t *const *)right, "path").data);
}

static enum status add_files(json_t *set, const json_t *files, struct error *error)
{
    const json_t *others = json_object_get(set, "changes");
    const size_t first = json_array_size(others);
    const size_t count = first + json_array_size(files);
    if (count > CHANGES_COUNT_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "more than %d paths changed", CHANGES_COUNT_LIMIT);
    }
    AUTO_FREE json_t **entries = calloc(count + 1, sizeof(json_t *));
    AUTO_JSON json_t *sorted = json_array();
    if (entries == NULL) {
        return fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        entries[i] = i < first ? json_array_get(others, i) : json_array_get(files, i - first);
    }
    qsort(entries, count, sizeof(json_t *), by_path);
    for (size_t i = 0; i < count; i++) {
        TRY(json_push(sorted, json_incref(entries[i]), error));
    }
    return json_put(set, "changes", TAKE(sorted), error);
}

static enum status check_unchanged(const struct git_run_landing *run, const json_t *item,
                                   const char *name, struct error *error)
{
    struct file_path git_path;
    struct file_path path;
    const char *folder = json_get_slice(item, "repository").data;
    TRY(beneath_join(folder, slice_of(".git"), &git_path, error));
    if (changes_layer_views(run->layer, git_path.text)) {
        return STATUS_OK;
    }
    TRY(git_folder_locate(run->workspace_fd, folder, &git_path, error));
    TRY(beneath_join(git_path.text, slice_of(name), &path, error));
    return baseline_check(run->layer->baseline, run->workspace_fd, path.text, false, error);
}

/* Without a view, `before` is the live repository, and shows people's work as if it were older. */
static enum status check_unviewed(const struct git_run_landing *run,
                                  const struct git_landing *landing, struct error *error)
{
    const json_t *refs = json_object_get(landing->git, "refs");
    for (size_t i = 0; i < json_array_size(refs); i++) {
        const json_t *move = json_array_get(refs, i);
        TRY(check_unchanged(run, move, json_get_slice(move, "name").data, error));
        TRY(check_unchanged(run, move, "packed-refs", error));
        TRY(check_unchanged(run, move, "index", error));
    }
    const json_t *staged = json_object_get(landing->git, "staged");
    for (size_t i = 0; i < json_array_size(staged); i++) {
        TRY(check_unchanged(run, json_array_get(staged, i), "index", error));
    }
    for (size_t i = 0; i < json_array_size(landing->files); i++) {
        const char *path = json_get_slice(json_array_get(landing->files, i), "path").data;
        const char *inner = strstr(path, "/.git/");
        const bool is_top = slice_starts_with(slice_of(path), ".git/") || inner == NULL;
        AUTO_JSON json_t *item =
            json_pack("{ss%}", "repository", path, is_top ? 0 : (size_t)(inner - path));
        TRY(item == NULL ? fail_memory(error)
                         : check_unchanged(
                               run, item,
                               is_top ? path + strlen(".git/") : inner + strlen("/.git/"), error));
    }
    return STATUS_OK;
}

static bool is_folder(int tree_fd, const char *path)
{
    struct stat about;
    struct error ignored;
    return beneath_stat(tree_fd, path, &about, &ignored) == STATUS_OK && S_ISDIR(about.st_mode);
}

/* Without a view, what code does in a submodule is written to the `.git` of the repository above.
 */
static enum status add_submodules(const struct git_run_landing *run, struct string_list *git_paths,
                                  struct error *error)
{
    AUTO_STRINGS struct string_list folders = {0};
    for (size_t i = 0; i < git_paths->count; i++) {
        TRY(string_list_add(&folders, beneath_folder(git_paths->items[i]), error));
    }
    TRY(git_repositories_add_submodules(run->layer->after_fd, &(struct hidden){0}, &folders,
                                        error));
    for (size_t i = 0; i < folders.count; i++) {
        struct file_path path;
        TRY(git_folder_locate(run->layer->after_fd, folders.items[i], &path, error));
        if (is_folder(run->layer->upper_fd, path.text)) {
            TRY(beneath_join(folders.items[i], slice_of(".git"), &path, error));
            TRY(string_list_include(git_paths, slice_of(path.text), error));
        }
    }
    string_list_sort(git_paths);
    return STATUS_OK;
}

/* A repository that is moved lands as a new one, without such parts as LFS's contents. */
static enum status check_not_lost(const json_t *changes, const char *left_out, struct error *error)
{
    const char *part = strstr(left_out, "/.git/");
    struct file_path within;
    TRY(file_path_format(&within, error, "%s/", part == NULL ? left_out : part + 1));
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *entry = json_array_get(changes, i);
        if (json_get_text(entry, "new_mode") == NULL &&
            strstr(json_get_slice(entry, "path").data, within.text) != NULL) {
            return fail(error, STATUS_FORBIDDEN,
                        "%s cannot land, and %s would be lost; move that repository on the host",
                        left_out, json_get_slice(entry, "path").data);
        }
    }
    return STATUS_OK;
}

enum status git_add_run_landing(const struct git_run_landing *run, json_t *set, struct error *error)
{
    AUTO_STRINGS struct string_list folders = {0};
    TRY(json_to_strings(json_object_get(set, "git_folders"), &folders, error));
    if (folders.count == 0) {
        return STATUS_OK;
    }
    TRY(run->layer->keeps_scratch ? STATUS_OK : add_submodules(run, &folders, error));
    const struct git_work work = {.purpose = GIT_FOR_RUN,
                                  .job = run->job,
                                  .owner = run->owner,
                                  .before_fd = run->layer->before_fd,
                                  .after_fd = run->layer->after_fd,
                                  .objects = run->layer->objects,
                                  .git_folders = &folders,
                                  .review = &run->review};
    AUTO_GIT_LANDING struct git_landing landing = GIT_NO_LANDING;
    TRY(git_collect(&work, &landing, error));
    TRY(check_unviewed(run, &landing, error));
    AUTO_JSON json_t *left_out = json_incref(json_object_get(set, "left_out"));
    for (size_t i = 0; i < json_array_size(landing.left_out); i++) {
        const char *path = json_slice(json_array_get(landing.left_out, i)).data;
        TRY(strstr(path, ".git/") == NULL
                ? STATUS_OK
                : check_not_lost(json_object_get(set, "changes"), path, error));
        TRY(left_out_add(&left_out, -1, path, "git", error));
    }
    for (size_t i = 0; i < folders.count; i++) {
        struct file_path path;
        TRY(beneath_join(folders.items[i], slice_of("worktrees"), &path, error));
        TRY(is_folder(run->layer->upper_fd, path.text) &&
                    is_folder(run->layer->before_fd, path.text)
                ? left_out_add(&left_out, -1, path.text, "git", error)
                : STATUS_OK);
    }
    TRY(left_out == NULL ? STATUS_OK : json_put(set, "left_out", TAKE(left_out), error));
    if (landing.git == NULL && landing.files == NULL) {
        return STATUS_OK;
    }
    TRY(add_files(set, landing.files, error));
    TRY(landing.git == NULL ? STATUS_OK : json_put(set, "git", TAKE(landing.git), error));
    return contents_store_git(run->contents_fd, landing.stored_fd, error);
}
