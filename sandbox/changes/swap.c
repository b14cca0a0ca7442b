#include "sandbox/changes/swap.h"

#include <errno.h>
#include <stdio.h>

#include "sandbox/changes/conflicts.h"
#include "sandbox/changes/temp_files.h"

/* NFS takes no flags. There, the check just before the first rename is all that can be done. */
static bool move(int from_fd, const char *from, int to_fd, const char *to, unsigned flags)
{
    return renameat2(from_fd, from, to_fd, to, flags) == 0 ||
           (errno == EINVAL && renameat(from_fd, from, to_fd, to) == 0);
}

/* Removes what lies aside if it is the set's own old or new state. Else it `stays`. */
static enum status drop_aside(int temp_files_fd, const struct change *change, bool *stays,
                              struct error *error)
{
    const struct temp_file_name aside = temp_files_aside_name(change);
    struct change_state state;
    struct stat about;
    struct error unreadable;
    *stays = change_state_read(temp_files_fd, aside.text, &state, &about, &unreadable) != STATUS_OK;
    if (*stays || state.mode == 0) {
        return STATUS_OK;
    }
    *stays = S_ISDIR(state.mode) || (!conflicts_is_old(change, &state, temp_files_fd, aside.text) &&
                                     !change_state_equal(&state, &change->new));
    return *stays || unlinkat(temp_files_fd, aside.text, 0) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot remove the old %s", change->path);
}

static enum status put_back(struct swap_folders folders, const struct change *change, bool *stays,
                            struct error *error)
{
    struct change_state present;
    struct stat about;
    AUTO_CLOSE int parent_fd = -1;
    TRY(change_state_read(folders.workspace_fd, change->path, &present, &about, error));
    if (present.mode != 0 &&
        (S_ISDIR(present.mode) || !change_state_equal(&present, &change->new))) {
        return STATUS_OK;
    }
    TRY(beneath_open_parent(folders.workspace_fd, change->path, BENEATH_MAKE_PARENTS, &parent_fd,
                            error));
    if (!move(folders.temp_files_fd, temp_files_aside_name(change).text, parent_fd,
              beneath_name(change->path), present.mode == 0 ? RENAME_NOREPLACE : RENAME_EXCHANGE)) {
        return fail_errno(error, "cannot put %s back", change->path);
    }
    return drop_aside(folders.temp_files_fd, change, stays, error);
}

enum status swap_settle(struct swap_folders folders, const struct change *change,
                        struct error *error)
{
    bool stays = false;
    TRY(drop_aside(folders.temp_files_fd, change, &stays, error));
    if (!stays) {
        return STATUS_OK;
    }
    TRY(put_back(folders, change, &stays, error));
    return stays ? fail(error, STATUS_CONFLICT,
                        "%s was changed twice from outside while it was replaced, and one version "
                        "is kept as " CHANGES_TEMP_FOLDER "/%s",
                        change->path, temp_files_aside_name(change).text)
                 : conflicts_report(change->path, error);
}

static enum status explain(const struct change *change, const char *what, struct error *error)
{
    return errno == EEXIST || errno == ENOENT
               ? conflicts_report(change->path, error)
               : fail_errno(error, "cannot %s %s", what, change->path);
}

enum status swap_in(struct swap_folders folders, const struct change *change, struct error *error)
{
    AUTO_CLOSE int parent_fd = -1;
    TRY(beneath_open_parent(folders.workspace_fd, change->path, BENEATH_MAKE_PARENTS, &parent_fd,
                            error));
    int temp_fd = folders.temp_files_fd;
    const char *name = beneath_name(change->path);
    const struct temp_file_name temp = temp_files_name(change);
    if (change->old.mode == 0 || S_ISDIR(change->old.mode)) {
        return move(temp_fd, temp.text, parent_fd, name, RENAME_NOREPLACE)
                   ? STATUS_OK
                   : explain(change, "add", error);
    }
    const struct temp_file_name aside = temp_files_aside_name(change);
    if (renameat(temp_fd, temp.text, temp_fd, aside.text) != 0) {
        return fail_errno(error, "cannot replace %s", change->path);
    }
    if (move(temp_fd, aside.text, parent_fd, name, RENAME_EXCHANGE)) {
        return swap_settle(folders, change, error);
    }
    enum status status = explain(change, "replace", error);
    unlinkat(temp_fd, aside.text, 0);
    return status;
}

enum status swap_out(struct swap_folders folders, const struct change *change, struct error *error)
{
    AUTO_CLOSE int parent_fd = -1;
    TRY(beneath_open_parent(folders.workspace_fd, change->path, BENEATH_EXISTING_PARENTS,
                            &parent_fd, error));
    return renameat(parent_fd, beneath_name(change->path), folders.temp_files_fd,
                    temp_files_aside_name(change).text) == 0
               ? swap_settle(folders, change, error)
               : explain(change, "remove", error);
}
