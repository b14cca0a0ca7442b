/* The paths of a workspace's repositories that are to count as hidden. */
#include "sandbox/git/copy.h"
#include "sandbox/git/repository.h"

#define MOST_TOP_NAMES 1000

enum status git_repositories_list_unviewed(const struct git_repositories *repositories,
                                           struct string_list *paths, struct error *error)
{
    AUTO_HIDDEN struct hidden views = {0};
    for (size_t i = 0; i < repositories->count; i++) {
        struct file_path path;
        TRY(beneath_join(repositories->items[i].folder, slice_of(".git"), &path, error));
        TRY(string_list_add(&views.paths, slice_of(path.text), error));
    }
    for (size_t i = 0; i < repositories->covered.count; i++) {
        const char *path = repositories->covered.items[i];
        TRY(hidden_covers(&views, path) ? STATUS_OK
                                        : string_list_include(paths, slice_of(path), error));
    }
    return STATUS_OK;
}

static enum status list_history_of(const struct git_repository *repository,
                                   struct string_list *paths, struct error *error)
{
    struct file_path top;
    TRY(beneath_join(repository->folder, slice_of(".git"), &top, error));
    AUTO_STRINGS struct string_list names = {0};
    struct error ignored;
    if (!repository->is_plain ||
        beneath_list(repository->own_fd, "", MOST_TOP_NAMES, &names, &ignored) != STATUS_OK) {
        return string_list_include(paths, slice_of(top.text), error);
    }
    TRY(string_list_add(&names, slice_of(GIT_REBASE_PATCH), error));
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        TRY(beneath_join(top.text, slice_of(names.items[i]), &path, error));
        TRY(git_holds_no_contents(names.items[i])
                ? STATUS_OK
                : string_list_include(paths, slice_of(path.text), error));
    }
    return STATUS_OK;
}

enum status git_repositories_list_history(const struct git_repositories *repositories,
                                          struct string_list *paths, struct error *error)
{
    for (size_t i = 0; i < repositories->count; i++) {
        TRY(list_history_of(&repositories->items[i], paths, error));
    }
    return git_repositories_list_unviewed(repositories, paths, error);
}
