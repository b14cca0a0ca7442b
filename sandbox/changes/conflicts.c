#include "sandbox/changes/conflicts.h"

static enum status drifted(const char *path, struct error *error)
{
    return fail(error, STATUS_CONFLICT, "%s has changed since the run", path);
}

/* A folder that is to go must hold nothing that the set does not list. */
static enum status check_emptied(int workspace_fd, const struct change_set *set, const char *folder,
                                 struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    enum status status = beneath_list(workspace_fd, folder, set->count, &names, error);
    TRY(status == STATUS_TOO_LARGE ? drifted(folder, error) : status);
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        TRY(file_path_format(&path, error, "%s/%s", folder, names.items[i]));
        if (change_set_find(set, path.text) == NULL) {
            return fail(error, STATUS_CONFLICT, "%s has appeared since the run", path.text);
        }
    }
    return STATUS_OK;
}

/* The nearest thing above the path must be a writable folder, or be about to become one. */
static enum status check_way(int workspace_fd, const struct change_set *set, const char *path,
                             struct error *error)
{
    struct file_path parent;
    TRY(file_path_format(&parent, error, "%s", path));
    while (parent.text[0] != '\0') {
        char *slash = strrchr(parent.text, '/');
        *(slash == NULL ? parent.text : slash) = '\0';
        struct stat about;
        TRY(beneath_stat(workspace_fd, parent.text, &about, error));
        if (S_ISDIR(about.st_mode)) {
            break;
        }
        if (about.st_mode != 0 && change_set_find(set, parent.text) == NULL) {
            return drifted(parent.text, error);
        }
    }
    if (faccessat(workspace_fd, parent.text, W_OK | X_OK, AT_EMPTY_PATH | AT_EACCESS) != 0) {
        error_set_errno(error, "cannot change %s", path);
        return beneath_blame_owner(workspace_fd, parent.text, S_IWUSR | S_IXUSR, error);
    }
    return STATUS_OK;
}

static enum status check_feasible(int workspace_fd, const struct change_set *set,
                                  const struct change *change, mode_t present, struct error *error)
{
    if (S_ISDIR(present) && !S_ISDIR(change->new.mode)) {
        TRY(check_emptied(workspace_fd, set, change->path, error));
    }
    return check_way(workspace_fd, set, change->path, error);
}

enum status conflicts_check(int workspace_fd, const struct change_set *set, struct error *error)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct change *change = &set->items[i];
        struct change_state present;
        struct stat about;
        TRY(change_state_read(workspace_fd, change->path, &present, &about, error));
        if (!change_state_equal(&present, &change->old)) {
            return drifted(change->path, error);
        }
        TRY(check_feasible(workspace_fd, set, change, present.mode, error));
    }
    return STATUS_OK;
}

/* A folder gets its mode last, and cannot replace a file, or be replaced by one, in one step. */
static bool is_midway(const struct change *change, mode_t present)
{
    if (S_ISDIR(present)) {
        return S_ISDIR(change->new.mode);
    }
    return present == 0 && S_ISDIR(change->old.mode) != S_ISDIR(change->new.mode);
}

enum status conflicts_find_progress(int workspace_fd, const struct change_set *set, bool *done,
                                    struct error *error)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct change *change = &set->items[i];
        struct change_state present;
        struct stat about;
        TRY(change_state_read(workspace_fd, change->path, &present, &about, error));
        done[i] = change_state_equal(&present, &change->new);
        if (done[i]) {
            continue;
        }
        if (!change_state_equal(&present, &change->old) && !is_midway(change, present.mode)) {
            return drifted(change->path, error);
        }
        TRY(check_feasible(workspace_fd, set, change, present.mode, error));
    }
    return STATUS_OK;
}
