#include "sandbox/changes/git/worktrees.h"

#include "sandbox/git/config.h"

#define WORKTREE_LIMIT 10000

/* A rebase has HEAD on no branch, and moves the one that it began on when it ends. */
enum status git_branches_of_worktree(int git_fd, const char *folder, struct string_list *branches,
                                     struct error *error)
{
    static const char *const FILES[] = {GIT_HEAD, "rebase-merge/head-name",
                                        "rebase-apply/head-name"};
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        struct file_path path;
        AUTO_BUFFER struct buffer text = buffer_make(PATH_MAX);
        TRY(beneath_join(folder, slice_of(FILES[i]), &path, error));
        TRY(git_read_file(git_fd, path.text, &text, error));
        const char *branch = strstr(buffer_text(&text), GIT_BRANCHES);
        TRY(branch == NULL ? STATUS_OK
                           : string_list_add(branches, slice_trim(slice_of(branch)), error));
    }
    return STATUS_OK;
}

static enum status add_branch(struct git_fds folders, const char *folder,
                              struct string_list *branches, struct error *error)
{
    return beneath_identity(folders.common_fd, folder) == beneath_identity_of(folders.own_fd)
               ? STATUS_OK
               : git_branches_of_worktree(folders.common_fd, folder, branches, error);
}

enum status git_branches_elsewhere(struct git_fds folders, struct string_list *branches,
                                   struct error *error)
{
    struct stat about = {0};
    TRY(folders.common_fd < 0 ? STATUS_OK
                              : beneath_stat(folders.common_fd, "worktrees", &about, error));
    if (!S_ISDIR(about.st_mode)) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer config = buffer_make(GIT_CONFIG_LIMIT);
    TRY(git_read_file(folders.common_fd, "config", &config, error));
    if (strcmp(git_config_get(buffer_slice(&config), "core", "bare").text, "true") != 0) {
        TRY(add_branch(folders, "", branches, error));
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(beneath_list(folders.common_fd, "worktrees", WORKTREE_LIMIT, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        struct file_path folder;
        TRY(beneath_join("worktrees", slice_of(names.items[i]), &folder, error));
        TRY(add_branch(folders, folder.text, branches, error));
    }
    return STATUS_OK;
}

static bool will_exist(const struct git_refs *refs, const json_t *moves, const char *name)
{
    const json_t *move = json_object_get(moves, name);
    return (move != NULL ? json_get_text(move, "new") : git_refs_value(refs, name)) != NULL;
}

static const char *first_within(const struct git_refs *refs, const json_t *moves,
                                const char *prefix)
{
    size_t low = 0;
    for (size_t high = refs->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(refs->items[middle].name, prefix) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < refs->count && slice_starts_with(slice_of(refs->items[low].name), prefix); low++) {
        if (will_exist(refs, moves, refs->items[low].name)) {
            return refs->items[low].name;
        }
    }
    return NULL;
}

enum status git_check_move(const struct git_refs *refs, const struct string_list *elsewhere,
                           const json_t *moves, const char *name, struct error *error)
{
    const char *new = json_get_text(json_object_get(moves, name), "new");
    const char *branch = strcmp(name, GIT_HEAD) == 0 ? new : name;
    if (branch != NULL && string_list_has(elsewhere, slice_of(branch))) {
        return fail(error, STATUS_CONFLICT,
                    "%s is checked out in another working tree; use another branch", branch);
    }
    if (new == NULL) {
        return STATUS_OK;
    }
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/", name));
    const char *other = first_within(refs, moves, path.text);
    path.text[strlen(name)] = '\0';
    for (char *slash = NULL; other == NULL && (slash = strrchr(path.text, '/')) != NULL;) {
        *slash = '\0';
        other = will_exist(refs, moves, path.text) ? path.text : NULL;
    }
    return other == NULL
               ? STATUS_OK
               : fail(error, STATUS_CONFLICT, "git cannot have both %s and %s", name, other);
}
