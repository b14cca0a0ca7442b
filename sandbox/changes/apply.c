/*
 * Checks a stored set, and applies it. No journal is needed to roll forward: each path shows by
 * itself whether it is old, new or in between.
 */
#include "sandbox/changes/changes.h"

#include <errno.h>
#include <stdio.h>

#include "sandbox/changes/conflicts.h"
#include "sandbox/changes/contents.h"
#include "sandbox/changes/temp_files.h"
#include "sandbox/confine/run_as.h"

struct application {
    const json_t *entries;
    int workspace_fd;
    int contents_fd; /* -1 if the spool has none */
};

/* Takes away what cannot simply be renamed over. */
static enum status clear(int workspace_fd, const struct change *change, struct error *error)
{
    struct stat about;
    TRY(beneath_stat(workspace_fd, change->path, &about, error));
    bool is_folder = S_ISDIR(about.st_mode);
    if (about.st_mode == 0 || (change->new.mode != 0 && is_folder == S_ISDIR(change->new.mode))) {
        return STATUS_OK;
    }
    AUTO_CLOSE int parent_fd = -1;
    TRY(beneath_open_parent(workspace_fd, change->path, BENEATH_EXISTING_PARENTS, &parent_fd,
                            error));
    if (unlinkat(parent_fd, beneath_name(change->path), is_folder ? AT_REMOVEDIR : 0) != 0) {
        return fail_errno(error, "cannot remove %s", change->path);
    }
    return STATUS_OK;
}

static enum status place(int workspace_fd, int temp_files_fd, const struct change *change,
                         size_t index, struct error *error)
{
    AUTO_CLOSE int parent_fd = -1;
    TRY(beneath_open_parent(workspace_fd, change->path, BENEATH_MAKE_PARENTS, &parent_fd, error));
    const char *name = beneath_name(change->path);
    bool placed = S_ISDIR(change->new.mode)
                      ? mkdirat(parent_fd, name, S_IRWXU) == 0 || errno == EEXIST
                      : renameat(temp_files_fd, temp_files_name(index).text, parent_fd, name) == 0;
    return placed ? STATUS_OK : fail_errno(error, "cannot put %s in place", change->path);
}

static enum status set_folder_mode(int workspace_fd, const struct change *change,
                                   struct error *error)
{
    AUTO_CLOSE int fd = beneath_open(workspace_fd, change->path, BENEATH_FOLDER);
    if (fd < 0 || fchmod(fd, change->new.mode &ALLPERMS) != 0) {
        return fail_errno(error, "cannot set the mode of %s", change->path);
    }
    return STATUS_OK;
}

static enum status sync_folder(int workspace_fd, struct slice folder, struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "%.*s", SLICE_PRINT(folder)));
    AUTO_CLOSE int fd = beneath_open(workspace_fd, path.text, BENEATH_FOLDER);
    bool gone = fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP);
    if (!gone && (fd < 0 || fsync(fd) != 0)) {
        return fail_errno(error, "cannot sync the folder \"%s\"", path.text);
    }
    return STATUS_OK;
}

/* Covers the entries that were done before too: the attempt that did them may not have synced. */
static enum status sync_folders(int workspace_fd, const struct change_set *set, struct error *error)
{
    if (set->count > TEMP_FILES_SYNCED_SINGLY) {
        AUTO_CLOSE int fd = beneath_open(workspace_fd, "", BENEATH_FOLDER);
        return fd >= 0 && syncfs(fd) == 0 ? STATUS_OK
                                          : fail_errno(error, "cannot sync the workspace");
    }
    for (size_t i = 0; i < set->count; i++) {
        const char *path = set->items[i].path;
        for (const char *slash = strchr(path, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
            size_t length = (size_t)(slash - path);
            if (i == 0 || strncmp(set->items[i - 1].path, path, length + 1) != 0) {
                TRY(sync_folder(workspace_fd, slice_make(path, length), error));
            }
        }
        if (S_ISDIR(set->items[i].new.mode)) {
            TRY(sync_folder(workspace_fd, slice_of(path), error));
        }
    }
    return sync_folder(workspace_fd, slice_of(""), error);
}

/* Removing goes from the leaves up, placing from the top down, and folders' modes up again. */
static enum status commit(int workspace_fd, int temp_files_fd, const struct change_set *set,
                          const bool *done, struct error *error)
{
    for (size_t i = set->count; i-- > 0;) {
        if (!done[i]) {
            TRY(clear(workspace_fd, &set->items[i], error));
        }
    }
    for (size_t i = 0; i < set->count; i++) {
        if (!done[i] && set->items[i].new.mode != 0) {
            TRY(place(workspace_fd, temp_files_fd, &set->items[i], i, error));
        }
    }
    for (size_t i = set->count; i-- > 0;) {
        if (!done[i] && S_ISDIR(set->items[i].new.mode)) {
            TRY(set_folder_mode(workspace_fd, &set->items[i], error));
        }
    }
    TRY(temp_files_remove(workspace_fd, error));
    return sync_folders(workspace_fd, set, error);
}

/* Fails with STATUS_UNAVAILABLE, as a child that dies does, once the workspace may have changed. */
static enum status apply(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    const struct application *application = context;
    int workspace_fd = application->workspace_fd;
    AUTO_CHANGE_SET struct change_set set = {0};
    TRY(change_set_from_json(application->entries, &set, error));
    AUTO_FREE bool *done = calloc(set.count + 1, sizeof *done);
    if (done == NULL) {
        return fail_memory(error);
    }
    TRY(temp_files_remove(workspace_fd, error));
    TRY(conflicts_find_progress(workspace_fd, &set, done, error));

    AUTO_CLOSE int temp_files_fd = -1;
    enum status status =
        temp_files_write(workspace_fd, application->contents_fd, &set, done, &temp_files_fd, error);
    if (status == STATUS_OK &&
        commit(workspace_fd, temp_files_fd, &set, done, error) != STATUS_OK) {
        status = STATUS_UNAVAILABLE;
    }
    struct error later;
    if (status != STATUS_OK && temp_files_remove(workspace_fd, &later) != STATUS_OK) {
        error_prefix(error, "%s, after this", later.message);
    }
    return status;
}

static enum status check(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    const struct application *application = context;
    AUTO_CHANGE_SET struct change_set set = {0};
    TRY(change_set_from_json(application->entries, &set, error));
    TRY(conflicts_check(application->workspace_fd, &set, error));
    return contents_locate(application->contents_fd, &set, error);
}

static enum status run_on_workspace(struct owner owner, const struct sandbox_job *job,
                                    run_as_function *function, struct error *error)
{
    AUTO_CLOSE int workspace_fd = -1;
    TRY(path_map_open_root(job->workspace, &workspace_fd, error));
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/" SANDBOX_CONTENTS,
                         job->spool == NULL ? "" : job->spool));
    AUTO_CLOSE int contents_fd = job->spool == NULL ? -1 : open(path.text, O_RDONLY | O_CLOEXEC);
    struct application application = {json_object_get(job->args, "changes"), workspace_fd,
                                      contents_fd};
    const int kept_fds[] = {workspace_fd, contents_fd};
    const struct run_as_task task = {
        .owner = owner,
        .function = function,
        .context = &application,
        .kept_fds = kept_fds,
        .kept_count = COUNT_OF(kept_fds),
        .overrides_modes = true,
    };
    AUTO_JSON json_t *answer = NULL;
    return run_as(&task, &answer, error);
}

static enum tool_end end_of(enum status status)
{
    if (status == STATUS_OK) {
        return TOOL_SUCCEEDED;
    }
    return status == STATUS_CONFLICT ? TOOL_DRIFTED : TOOL_FAILED;
}

void changes_check(const struct sandbox_job *job, struct owner owner, struct tool_result *outcome)
{
    outcome->end = end_of(run_on_workspace(owner, job, check, &outcome->cause));
}

void changes_apply(const struct sandbox_job *job, struct owner owner, struct tool_result *outcome)
{
    enum status status = run_on_workspace(owner, job, apply, &outcome->cause);
    outcome->end = status == STATUS_UNAVAILABLE ? TOOL_LOST : end_of(status);
}
