#include "sandbox/changes/conflicts.h"

#include "sandbox/changes/git.h"

static bool is_refreshed(const struct change *change, mode_t mode, int folder_fd, const char *path)
{
    if (change->old_index == 0 || mode != change->old.mode) {
        return false;
    }
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(folder_fd, path, &about);
    return git_index_digest_of(fd) == change->old_index;
}

bool conflicts_is_old(const struct change *change, const struct change_state *present,
                      int folder_fd, const char *path)
{
    return change_state_equal(present, &change->old) ||
           is_refreshed(change, present->mode, folder_fd, path);
}

enum status conflicts_report(const char *path, struct error *error)
{
    return fail(error, STATUS_CONFLICT, "%s has changed meanwhile", path);
}

/*
 * A workspace that was restored or moved together with its state folder has new folders throughout.
 * All that can be asked of those is that they are there.
 */
static enum status check_folders(int workspace_fd, const struct change_set *set,
                                 struct error *error)
{
    bool has_moved = set->is_copy && set->folder_count > 0 &&
                     set->folders[0].identity != beneath_identity_of(workspace_fd);
    for (size_t i = 0; i < set->folder_count; i++) {
        const char *path = set->folders[i].path;
        struct stat about;
        TRY(beneath_stat(workspace_fd, path, &about, error));
        if (!S_ISDIR(about.st_mode) ||
            (!has_moved && set->folders[i].identity != beneath_identity(workspace_fd, path))) {
            return fail(error, STATUS_CONFLICT, "%s has been moved or replaced meanwhile",
                        path[0] == '\0' ? "the workspace" : path);
        }
    }
    return STATUS_OK;
}

/* A folder that is to go must hold nothing that the set does not list. */
static enum status check_emptied(int workspace_fd, const struct change_set *set, const char *folder,
                                 struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    enum status status = beneath_list(workspace_fd, folder, set->count, &names, error);
    TRY(status == STATUS_TOO_LARGE ? conflicts_report(folder, error) : status);
    for (size_t i = 0; i < names.count; i++) {
        struct file_path path;
        TRY(file_path_format(&path, error, "%s/%s", folder, names.items[i]));
        if (change_set_find(set, path.text) == NULL) {
            return fail(error, STATUS_CONFLICT, "%s has appeared meanwhile", path.text);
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
            return conflicts_report(parent.text, error);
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
        if (!conflicts_is_old(change, &present, workspace_fd, change->path)) {
            return conflicts_report(change->path, error);
        }
        TRY(check_feasible(workspace_fd, set, change, present.mode, error));
    }
    return check_folders(workspace_fd, set, error);
}

/* A new folder gets its mode last, and cannot replace a file, or be replaced by one, in one step.
 */
static bool is_midway(const struct change *change, mode_t present)
{
    if (S_ISDIR(present)) {
        return S_ISDIR(change->new.mode) && !S_ISDIR(change->old.mode);
    }
    return present == 0 && S_ISDIR(change->old.mode) != S_ISDIR(change->new.mode);
}

enum status conflicts_find_progress(int workspace_fd, struct change_set *set, bool *done,
                                    struct error *error)
{
    for (size_t i = 0; i < set->count; i++) {
        struct change *change = &set->items[i];
        struct change_state present;
        struct stat about;
        TRY(change_state_read(workspace_fd, change->path, &present, &about, error));
        change->checked_inode = about.st_ino;
        change->checked_mode = about.st_mode;
        change->checked_time = about.st_ctim;
        done[i] = change_state_equal(&present, &change->new);
        if (done[i]) {
            continue;
        }
        if (!conflicts_is_old(change, &present, workspace_fd, change->path) &&
            !is_midway(change, present.mode)) {
            return conflicts_report(change->path, error);
        }
        TRY(check_feasible(workspace_fd, set, change, present.mode, error));
    }
    return check_folders(workspace_fd, set, error);
}

enum status conflicts_check_again(int workspace_fd, const struct change_set *set, const bool *done,
                                  struct error *error)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct change *change = &set->items[i];
        if (done[i]) {
            continue;
        }
        struct stat about;
        TRY(beneath_stat(workspace_fd, change->path, &about, error));
        bool is_touched = about.st_ctim.tv_sec != change->checked_time.tv_sec ||
                          about.st_ctim.tv_nsec != change->checked_time.tv_nsec;
        bool has_changed = about.st_ino != change->checked_inode ||
                           about.st_mode != change->checked_mode ||
                           (is_touched && !S_ISDIR(about.st_mode));
        if (has_changed && !is_refreshed(change, about.st_mode, workspace_fd, change->path)) {
            return conflicts_report(change->path, error);
        }
        TRY(check_feasible(workspace_fd, set, change, about.st_mode, error));
    }
    return check_folders(workspace_fd, set, error);
}
