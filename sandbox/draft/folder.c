#include "sandbox/draft/folder.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/mount.h>

#include "sandbox/draft/tree/hiding.h"
#include "sandbox/draft/tree/shared.h"

#define LOCK_RETRY_MS 10

static void collect_copies(const char *draft, const char *state_folder)
{
    struct file_path drafts;
    if (slice_copy_into(beneath_folder(draft), drafts.text, sizeof drafts.text)) {
        shared_collect(state_folder, drafts.text);
    }
}

static enum status name_paths(struct draft_folder *folder, const char *path,
                              const char *state_folder, struct error *error)
{
    TRY(file_path_format(&folder->path, error, "%s", path));
    TRY(file_path_format(&folder->state_folder, error, "%s", state_folder));
    TRY(file_path_resolve(&folder->upper, path, LAYERS_VIEW LAYERS_UPPER, error));
    TRY(file_path_resolve(&folder->tmp, path, LAYERS_TMP, error));
    TRY(file_path_resolve(&folder->home, path, LAYERS_HOME, error));
    return file_path_resolve(&folder->objects, path, LAYERS_OBJECTS, error);
}

/* `work` must be new each time, as the overlay is volatile. */
static enum status mount_overlay(const struct draft_folder *folder, const char *name,
                                 const char *target, struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "%s" LAYERS_WORK, name));
    TRY(layers_renew(folder, path.text, S_IRWXU, error));
    AUTO_CLOSE int own_fd = -1;
    AUTO_CLOSE int writes_fd = -1;
    TRY(layers_open(folder, LAYERS_OWN, &own_fd, error));
    TRY(layers_open(folder, name, &writes_fd, error));
    TRY(file_path_resolve(&path, folder->path.text, SHARED_LINK "/" SHARED_FILES, error));
    const struct fd_path own = beneath_fd_path(own_fd);
    const struct fd_path writes = beneath_fd_path(writes_fd);
    const struct namespace_overlay overlay = {
        .folder = path.text, .whiteouts = own.text, .writes = writes.text};
    enum status status = namespace_overlay(&overlay, target, error);
    return status == STATUS_OK
               ? STATUS_OK
               : fail_within(error, status, "cannot keep a draft in %s", folder->state_folder.text);
}

static enum status mount_both(struct draft_folder *folder, struct error *error)
{
    folder->is_mounted = true;
    TRY(mount_overlay(folder, LAYERS_VIEW, DRAFT_VIEW, error));
    return mount_overlay(folder, LAYERS_BASE, DRAFT_BASE, error);
}

static enum status make(struct draft_folder *folder, struct workspace *workspace,
                        struct error *error)
{
    folder->owner = workspace->paths.owner;
    enum status status = layers_make(folder, workspace, error);
    status = status == STATUS_OK ? hiding_record(folder, &workspace->hidden, error) : status;
    folder->notice = workspace->repositories.notice;
    struct error later;
    if (status != STATUS_OK && faccessat(folder->fd, HIDING_FILE, F_OK, 0) != 0 &&
        layers_remove(folder, &later) != STATUS_OK) {
        error_prefix(error, "%s, after this", later.message);
    }
    collect_copies(folder->path.text, folder->state_folder.text);
    return status == STATUS_OK ? mount_both(folder, error)
                               : fail_within(error, status, "cannot open a draft of %s",
                                             workspace->paths.job.host_workspace);
}

static enum status open_locked(struct draft_folder *folder, const struct sandbox_job *job,
                               struct error *error)
{
    AUTO_WORKSPACE struct workspace workspace = WORKSPACE_NONE;
    struct error unreachable;
    enum status reached = workspace_open(&workspace, job, folder->state_folder.text, &unreachable);
    struct stat about;
    TRY(beneath_stat(folder->fd, HIDING_FILE, &about, error));
    bool is_new = about.st_mode == 0;
    if (reached != STATUS_OK &&
        (is_new || job->workspace == NULL || stat(job->workspace, &about) == 0)) {
        return fail(error, reached, "%s", unreachable.message);
    }
    if (is_new) {
        return make(folder, &workspace, error);
    }
    if (stat(folder->upper.text, &about) != 0) {
        return fail_errno(error, "the draft is damaged: %s", folder->upper.text);
    }
    folder->owner = (struct owner){about.st_uid, about.st_gid};
    TRY(mount_both(folder, error));
    TRY(hiding_follow(folder, job, reached == STATUS_OK ? &workspace : NULL, error));

    /* It opens all the same, since removing files may be the cure. */
    struct error unfinished;
    if (draft_finish_update(folder, job, &unfinished) != STATUS_OK) {
        const struct error earlier = folder->notice;
        error_set(&folder->notice, "%s%sCall update_draft again (%s).", earlier.message,
                  earlier.message[0] == '\0' ? "" : " ", unfinished.message);
    }
    return STATUS_OK;
}

/* The supervisor that replaces this one may win the lock, and would keep it for hours. */
static enum status lock(const char *path, int socket_fd, int *fd, struct error *error)
{
    struct pollfd gateway = {.fd = socket_fd, .events = POLLRDHUP};
    enum status status = STATUS_OK;
    do {
        TRY(file_make_folders(path, S_IRWXU, error));
        status = shared_lock_folder(path, LOCK_EX | LOCK_NB, fd, error);
    } while ((status == STATUS_NOT_FOUND || status == STATUS_CONFLICT) &&
             TEMP_FAILURE_RETRY(poll(&gateway, 1, LOCK_RETRY_MS)) == 0);
    return status;
}

enum status draft_folder_open(struct draft_folder *folder, const struct sandbox_job *job,
                              const char *state_folder, int socket_fd, struct error *error)
{
    *folder = DRAFT_NO_FOLDER;
    TRY(name_paths(folder, job->draft, state_folder, error));
    TRY(namespace_enter(error));
    TRY(lock(job->draft, socket_fd, &folder->fd, error));
    enum status status = open_locked(folder, job, error);
    if (status != STATUS_OK) {
        draft_folder_close(folder);
    }
    return status;
}

enum status draft_folder_sync(const struct draft_folder *folder, struct error *error)
{
    return syncfs(folder->fd) == 0 ? STATUS_OK : fail_errno(error, "cannot sync the draft");
}

void draft_folder_close(struct draft_folder *folder)
{
    if (folder->is_mounted) {
        umount2(DRAFT_VIEW, MNT_DETACH);
        umount2(DRAFT_BASE, MNT_DETACH);
        folder->is_mounted = false;
    }
    fd_close(&folder->fd);
}

enum status draft_folder_remove(const char *path, const char *state_folder, struct error *error)
{
    AUTO_CLOSE int fd = -1;
    enum status status = shared_lock_folder(path, LOCK_EX, &fd, error);
    if (status == STATUS_OK) {
        /* First, so that half a draft never passes for one in which the rest was deleted. */
        unlinkat(fd, HIDING_FILE, 0);
        status = file_remove_tree(path, error);
    }
    collect_copies(path, state_folder);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}
