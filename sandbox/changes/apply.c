/*
 * Checks a stored set, and applies it. No journal is needed to roll forward: each path shows by
 * itself whether it is old, new or in between.
 */
#include "sandbox/changes/changes.h"

#include <errno.h>
#include <stdio.h>

#include "sandbox/changes/conflicts.h"
#include "sandbox/changes/contents.h"
#include "sandbox/changes/git/apply.h"
#include "sandbox/changes/swap.h"
#include "sandbox/changes/temp_files.h"
#include "sandbox/confine/confine.h"
#include "sandbox/confine/run_as.h"
#include "sandbox/git/repository.h"
#include "sandbox/paths/attributes.h"

struct application {
    struct temp_files files;
    struct git_application git;

    /* How git_application_open() went. An apply must clear up after an earlier one even so. */
    enum status opened;
    struct error refusal;
};

static void application_release(struct application *application)
{
    git_application_release(&application->git);
}

static struct swap_folders folders_of(const struct temp_files *files)
{
    return (struct swap_folders){files->workspace_fd, files->fd};
}

static bool needs_clearing(const struct change *change)
{
    return change->checked_mode != 0 &&
           (change->new.mode == 0 || S_ISDIR(change->checked_mode) != S_ISDIR(change->new.mode));
}

/* Takes away what cannot simply be renamed over. */
static enum status clear(const struct temp_files *files, const struct change *change,
                         struct error *error)
{
    if (!S_ISDIR(change->checked_mode)) {
        return swap_out(folders_of(files), change, error);
    }
    AUTO_CLOSE int parent_fd = -1;
    TRY(beneath_open_parent(files->workspace_fd, change->path, BENEATH_EXISTING_PARENTS, &parent_fd,
                            error));
    if (unlinkat(parent_fd, beneath_name(change->path), AT_REMOVEDIR) == 0) {
        return STATUS_OK;
    }
    return errno == ENOTEMPTY ? conflicts_report(change->path, error)
                              : fail_errno(error, "cannot remove %s", change->path);
}

static enum status place(const struct temp_files *files, const struct change *change,
                         struct error *error)
{
    if (!S_ISDIR(change->new.mode)) {
        return swap_in(folders_of(files), change, error);
    }
    AUTO_CLOSE int parent_fd = -1;
    TRY(beneath_open_parent(files->workspace_fd, change->path, BENEATH_MAKE_PARENTS, &parent_fd,
                            error));
    return mkdirat(parent_fd, beneath_name(change->path), S_IRWXU) == 0 || errno == EEXIST
               ? STATUS_OK
               : fail_errno(error, "cannot put %s in place", change->path);
}

static enum status set_folder_mode(const struct temp_files *files, const struct change *change,
                                   struct error *error)
{
    struct stat about;
    AUTO_CLOSE int fd = beneath_open(files->workspace_fd, change->path, BENEATH_FOLDER);
    if (fd < 0 || fstat(fd, &about) != 0) {
        return fail_errno(error, "cannot set the mode of %s", change->path);
    }
    if (S_ISDIR(change->old.mode) && about.st_mode != change->old.mode) {
        return conflicts_report(change->path, error);
    }
    enum status status =
        attributes_set_folder_mode(files->attributes_fd, fd, change->new.mode, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "%s", change->path);
}

static enum status sync_folder(int workspace_fd, struct slice folder, struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "%.*s", SLICE_PRINT(folder)));
    AUTO_CLOSE int fd = beneath_open(workspace_fd, path.text, BENEATH_FOLDER);
    bool gone = fd < 0 && beneath_is_absent(errno);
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
static enum status commit(struct application *application, const struct change_set *set,
                          const bool *done, bool *is_begun, struct error *error)
{
    const struct temp_files *files = &application->files;
    for (size_t i = set->count; i-- > 0;) {
        if (!done[i] && needs_clearing(&set->items[i])) {
            TRY(clear(files, &set->items[i], error));
            *is_begun = true;
        }
    }
    for (size_t i = 0; i < set->count; i++) {
        if (!done[i] && set->items[i].new.mode != 0) {
            TRY(place(files, &set->items[i], error));
            *is_begun = true;
        }
    }
    *is_begun |= application->git.count > 0;
    TRY(git_application_commit(&application->git, files->workspace_fd, files->fd, error));
    for (size_t i = set->count; i-- > 0;) {
        if (!done[i] && S_ISDIR(set->items[i].new.mode)) {
            TRY(set_folder_mode(files, &set->items[i], error));
        }
    }
    TRY(temp_files_remove(files, error));
    return sync_folders(files->workspace_fd, set, error);
}

/* Ends what an attempt that was cut off was in the middle of. */
static enum status settle(const struct temp_files *files, const struct change_set *set,
                          struct error *error)
{
    for (size_t i = 0; i < set->count; i++) {
        temp_files_remove_stray(files->workspace_fd, &set->items[i]);
        TRY(swap_settle(folders_of(files), &set->items[i], error));
    }
    return STATUS_OK;
}

static enum status opened(const struct application *application, struct error *error)
{
    const enum status status = application->opened;
    return status == STATUS_OK ? STATUS_OK
                               : fail(error, status == STATUS_UNAVAILABLE ? STATUS_SYSTEM : status,
                                      "%s", application->refusal.message);
}

static enum status attempt(struct application *application, struct change_set *set,
                           struct error *error)
{
    struct temp_files *files = &application->files;
    AUTO_FREE bool *done = calloc(set->count + 1, sizeof *done);
    if (done == NULL) {
        return fail_memory(error);
    }
    /* Even without the contents, a person's file that was moved aside must go back. */
    struct error unlocated;
    enum status located = contents_locate(files->contents_fd, set, &unlocated);
    TRY(git_application_recover(&application->git, error));
    TRY(files->fd < 0 ? STATUS_OK : settle(files, set, error));
    TRY(located == STATUS_OK ? STATUS_OK : fail(error, located, "%s", unlocated.message));
    TRY(opened(application, error));
    TRY(conflicts_find_progress(files->workspace_fd, set, done, error));
    TRY(temp_files_write(files, set, done, error));
    TRY(git_application_lock(&application->git, files->fd, error));
    TRY(conflicts_check_again(files->workspace_fd, set, done, error));
    bool is_begun = false;
    enum status status = commit(application, set, done, &is_begun, error);
    return status == STATUS_OK || (status == STATUS_CONFLICT && !is_begun) ? status
                                                                           : STATUS_UNAVAILABLE;
}

static bool moves_a_file(const struct change_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i].source != NULL && set->items[i].source != &set->items[i]) {
            return true;
        }
    }
    return false;
}

/* Fails with STATUS_UNAVAILABLE, as a child that dies does, once the workspace may have changed. */
static enum status apply(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    struct application *application = context;
    struct temp_files *files = &application->files;
    AUTO_CHANGE_SET struct change_set set = {0};
    TRY(change_set_from_json(application->git.other_changes, &set, error));
    TRY(temp_files_open(files, error));
    bool rolls_forward = files->fd >= 0;
    enum status status = attempt(application, &set, error);
    struct error later;
    if (git_application_unlock(&application->git, &later) != STATUS_OK) {
        error_prefix(error, "%s, after this", later.message);
    }

    /* Once a moved file is gone from its old path, only its temporary file has its attributes. */
    bool are_needed = status != STATUS_CONFLICT &&
                      (status == STATUS_UNAVAILABLE || rolls_forward) && moves_a_file(&set);
    if (status != STATUS_OK && !are_needed && temp_files_remove(files, &later) != STATUS_OK) {
        error_prefix(error, "%s, after this", later.message);
    }
    return status;
}

static enum status check(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    const struct application *application = context;
    AUTO_CHANGE_SET struct change_set set = {0};
    TRY(change_set_from_json(application->git.other_changes, &set, error));
    TRY(contents_locate(application->files.contents_fd, &set, error));
    TRY(conflicts_check(application->files.workspace_fd, &set, error));
    TRY(git_application_check(&application->git, error));
    return opened(application, error);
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
    CLEANUP(application_release)
    struct application application = {.files = {workspace_fd, contents_fd, -1, -1},
                                      .git = GIT_NO_APPLICATION};
    application.opened =
        git_application_open(job, owner, contents_fd, &application.git, &application.refusal);
    int kept_fds[3 + 2 * GIT_REPOSITORY_LIMIT] = {workspace_fd, contents_fd,
                                                  application.git.indexes_fd};
    size_t kept_count = 3;
    for (size_t i = 0; i < application.git.count; i++) {
        kept_fds[kept_count++] = application.git.targets[i].folders.own_fd;
        kept_fds[kept_count++] = application.git.targets[i].folders.common_fd;
    }
    const struct run_as_task task = {
        .owner = owner,
        .function = function,
        .context = &application,
        .kept_fds = kept_fds,
        .kept_count = kept_count,
        .overrides_modes = true,
        .serve = attributes_serve,
        .socket_fd = &application.files.attributes_fd,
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

void changes_unlock_git(const struct git_repositories *repositories, struct owner owner)
{
    for (size_t i = 0; i < repositories->count; i++) {
        const struct git_fds folders = {repositories->items[i].own_fd,
                                        repositories->items[i].common_fd};
        if (faccessat(folders.own_fd, GIT_TEMP_FOLDER, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
            struct error ignored;
            confine_act_on_files_as(owner);
            (void)!git_transaction_recover(folders, &ignored);
            confine_act_on_files_as((struct owner){geteuid(), getegid()});
        }
    }
}

void changes_apply(const struct sandbox_job *job, struct owner owner, struct tool_result *outcome)
{
    enum status status = run_on_workspace(owner, job, apply, &outcome->cause);
    outcome->end = status == STATUS_UNAVAILABLE ? TOOL_LOST : end_of(status);
}
