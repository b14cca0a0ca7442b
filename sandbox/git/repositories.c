/* Chooses the repositories of a workspace that get a view. */
#include "base/path.h"
#include "sandbox/git/config.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/repository.h"

struct search {
    const struct sandbox_job *job;
    int workspace_fd;
    struct hidden hidden;
    struct string_list folders; /* that have a `.git` */
    struct string_list commons; /* for each, where that leads; or empty */
    struct git_repositories *found;
};

static void search_release(struct search *search)
{
    fd_close(&search->workspace_fd);
    hidden_release(&search->hidden);
    string_list_release(&search->folders);
    string_list_release(&search->commons);
}

void git_repositories_release(struct git_repositories *repositories)
{
    for (size_t i = 0; i < repositories->count; i++) {
        git_repository_release(&repositories->items[i]);
    }
    free(TAKE(repositories->items));
    repositories->count = 0;
    string_list_release(&repositories->covered);
    repositories->notice.message[0] = '\0';
}

static enum status consider(int tree_fd, struct slice name, struct string_list *folders,
                            struct error *error)
{
    struct file_path folder;
    struct file_path path;
    struct stat about;
    struct error ignored;
    if (!slice_copy_into(name, folder.text, sizeof folder.text) ||
        beneath_join(folder.text, slice_of(".git"), &path, &ignored) != STATUS_OK ||
        beneath_stat(tree_fd, path.text, &about, &ignored) != STATUS_OK || about.st_mode == 0) {
        return STATUS_OK;
    }
    return string_list_include(folders, name, error);
}

/* A hidden folder counts too: if it is a submodule, its history lies elsewhere. */
static enum status add_those_on_the_way(struct search *search, struct error *error)
{
    TRY(consider(search->workspace_fd, slice_of(""), &search->folders, error));
    for (size_t i = 0; i < search->hidden.paths.count; i++) {
        struct slice path = slice_of(search->hidden.paths.items[i]);
        for (size_t end = 1; end <= path.length; end++) {
            if (end == path.length || path.data[end] == '/') {
                TRY(consider(search->workspace_fd, slice_upto(path, end), &search->folders, error));
            }
        }
    }
    return STATUS_OK;
}

static enum status add_submodules_of(int tree_fd, const char *folder, struct string_list *folders,
                                     struct error *error)
{
    struct file_path path;
    struct error ignored;
    AUTO_BUFFER struct buffer text = buffer_make(GIT_CONFIG_LIMIT);
    if (beneath_join(folder, slice_of(".gitmodules"), &path, &ignored) != STATUS_OK ||
        git_read_file(tree_fd, path.text, &text, &ignored) != STATUS_OK) {
        return STATUS_OK;
    }
    struct git_config config = {.rest = buffer_slice(&text)};
    while (folders->count < GIT_REPOSITORY_LIMIT && git_config_next(&config)) {
        if (git_config_is(&config, "submodule", "path") &&
            beneath_is_plain(slice_of(config.value.text)) &&
            beneath_join(folder, slice_of(config.value.text), &path, &ignored) == STATUS_OK &&
            !file_path_within(path.text, ".git") && strstr(path.text, "/.git/") == NULL &&
            !slice_ends_with(slice_of(path.text), "/.git")) {
            TRY(consider(tree_fd, slice_of(path.text), folders, error));
        }
    }
    return STATUS_OK;
}

enum status git_repositories_add_submodules(int tree_fd, const struct hidden *hidden,
                                            struct string_list *folders, struct error *error)
{
    for (size_t i = 0; i < folders->count; i++) {
        if (!hidden_covers(hidden, folders->items[i])) {
            TRY(add_submodules_of(tree_fd, folders->items[i], folders, error));
        }
    }
    return STATUS_OK;
}

static enum status locate_all(struct search *search, struct error *error)
{
    for (size_t i = 0; i < search->folders.count; i++) {
        struct git_location location;
        struct error ignored;
        bool is_found = git_repository_locate(search->job, search->folders.items[i], &location,
                                              &ignored) == STATUS_OK;
        TRY(string_list_add(&search->commons, slice_of(is_found ? location.common.text : ""),
                            error));
    }
    return STATUS_OK;
}

/* Where a repository's history lies in the workspace, or NULL. */
static const char *common_within(const struct search *search, size_t index)
{
    const char *common = search->commons.items[index];
    const char *within =
        common[0] == '\0' ? NULL : path_beneath(common, search->job->host_workspace);
    return within == NULL || strcmp(within, ".") == 0 ? NULL : within;
}

/* From another working tree, the hidden paths would have other names, and would not be withheld. */
static enum status check_against_hide(const struct search *search, size_t index,
                                      const struct git_repository *repository, struct error *error)
{
    for (size_t other = 0; other < search->commons.count; other++) {
        if (other != index &&
            strcmp(search->commons.items[other], search->commons.items[index]) == 0) {
            return fail(error, STATUS_FORBIDDEN, "another folder of the workspace has its history");
        }
    }
    const char *within = common_within(search, index);
    struct file_path guarded;
    TRY(file_path_format(&guarded, error, "%s%s", within == NULL ? "" : within,
                         repository->is_plain ? "/objects" : ""));
    if (within != NULL && (hidden_covers(&search->hidden, guarded.text) ||
                           hidden_lies_behind(&search->hidden, guarded.text))) {
        return fail(error, STATUS_FORBIDDEN, "the profile hides a part of its history");
    }
    return STATUS_OK;
}

void git_repositories_explain(struct git_repositories *repositories, const char *folder, bool hides,
                              const struct error *cause)
{
    if (repositories->notice.message[0] == '\0') {
        error_set(&repositories->notice, "%s%s.git is %s: %s.", folder,
                  folder[0] == '\0' ? "" : "/",
                  hides ? "hidden, because the history of hidden paths cannot be kept out of it"
                        : "left out, because it cannot be copied",
                  cause->message);
    }
}

static bool borrows_from_a_mount(const struct search *search, const char *git_path)
{
    struct file_path path;
    struct error ignored;
    AUTO_BUFFER struct buffer lender = buffer_make(GIT_CONFIG_LIMIT);
    if (beneath_join(git_path, slice_of(GIT_ALTERNATES), &path, &ignored) != STATUS_OK ||
        git_read_file(search->workspace_fd, path.text, &lender, &ignored) != STATUS_OK) {
        return false;
    }
    bool is_mounted = false;
    for (size_t i = 0; i < search->job->mount_count; i++) {
        is_mounted |= slice_starts_with(buffer_slice(&lender), search->job->mounts[i].key);
    }
    return is_mounted;
}

/* Without `hide`, a `.git` folder stays as it is, and git may well work in it. */
static void explain_unusable(const struct search *search, const char *path, const char *folder,
                             const struct error *cause)
{
    struct stat about;
    struct error ignored;
    if (search->hidden.paths.count > 0) {
        git_repositories_explain(search->found, folder, true, cause);
    } else if (search->found->notice.message[0] == '\0' &&
               beneath_stat(search->workspace_fd, path, &about, &ignored) == STATUS_OK &&
               (S_ISREG(about.st_mode) || (strstr(cause->message, GIT_ALTERNATES) != NULL &&
                                           !borrows_from_a_mount(search, path)))) {
        error_set(&search->found->notice, "Git cannot use %s in the sandbox: %s.", path,
                  cause->message);
    }
}

/* Its objects may be a link to another folder of the workspace, as the tool `repo` makes them. */
static enum status cover_history(const struct search *search, size_t index, struct error *error)
{
    struct string_list *covered = &search->found->covered;
    const char *within = common_within(search, index);
    if (within == NULL) {
        return STATUS_OK;
    }
    TRY(string_list_include(covered, slice_of(within), error));
    struct file_path objects;
    struct file_path real;
    TRY(file_path_resolve(&objects, search->commons.items[index], "objects", error));
    if (realpath(objects.text, real.text) == NULL || strcmp(objects.text, real.text) == 0) {
        return STATUS_OK;
    }
    within = path_beneath(real.text, search->job->host_workspace);
    return within == NULL || !beneath_is_plain(slice_of(within))
               ? STATUS_OK
               : string_list_include(covered, slice_of(within), error);
}

static enum status take(struct search *search, struct owner owner, size_t index,
                        struct error *error)
{
    struct git_repositories *found = search->found;
    const char *folder = search->folders.items[index];
    const bool hides = search->hidden.paths.count > 0;
    struct file_path path;
    TRY(beneath_join(folder, slice_of(".git"), &path, error));
    TRY(hides ? cover_history(search, index, error) : STATUS_OK);
    if (hidden_covers(&search->hidden, path.text)) {
        return STATUS_OK;
    }
    struct error cause;
    AUTO_GIT_REPOSITORY struct git_repository repository = GIT_NO_REPOSITORY;
    bool is_usable =
        git_repository_open(search->job, owner, folder, &repository, &cause) == STATUS_OK &&
        (!hides || check_against_hide(search, index, &repository, &cause) == STATUS_OK);
    if (is_usable || hides) {
        TRY(string_list_include(&found->covered, slice_of(path.text), error));
    }
    if (!is_usable) {
        explain_unusable(search, path.text, folder, &cause);
        return STATUS_OK;
    }
    struct git_repository *item = LIST_PUSH(found->items, found->count);
    if (item == NULL) {
        return fail_memory(error);
    }
    *item = repository;
    repository = GIT_NO_REPOSITORY;
    return STATUS_OK;
}

enum status git_repositories_find(const struct sandbox_job *job, struct owner owner,
                                  struct git_repositories *repositories, struct error *error)
{
    CLEANUP(search_release)
    struct search search = {.job = job, .workspace_fd = -1, .found = repositories};
    TRY(path_map_open_root(job->workspace, &search.workspace_fd, error));
    TRY(hidden_find(search.workspace_fd, job, &search.hidden, error));
    TRY(add_those_on_the_way(&search, error));
    TRY(git_repositories_add_submodules(search.workspace_fd, &search.hidden, &search.folders,
                                        error));
    string_list_sort(&search.folders);
    TRY(locate_all(&search, error));
    for (size_t i = 0; i < search.folders.count; i++) {
        TRY(take(&search, owner, i, error));
    }
    string_list_sort(&repositories->covered);
    return STATUS_OK;
}

enum status git_repositories_keep_outside(struct git_repositories *repositories,
                                          struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < repositories->count; i++) {
        if (repositories->items[i].is_outside) {
            repositories->items[kept++] = repositories->items[i];
        } else {
            git_repository_release(&repositories->items[i]);
        }
    }
    repositories->count = kept;
    string_list_release(&repositories->covered);
    for (size_t i = 0; i < kept; i++) {
        struct file_path path;
        TRY(beneath_join(repositories->items[i].folder, slice_of(".git"), &path, error));
        TRY(string_list_add(&repositories->covered, slice_of(path.text), error));
    }
    return STATUS_OK;
}
