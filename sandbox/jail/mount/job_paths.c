#include "sandbox/jail/mount/job_paths.h"

#include <errno.h>
#include <sys/stat.h>

#include "sandbox/changes/changes.h"
#include "sandbox/confine/namespace.h"

#define BORROWED_WORKSPACE NAMESPACE_ROOT "/workspace"

/* Not the empty layer of namespace.c: an overlay takes no folder twice. */
#define EMPTY_WORKSPACE NAMESPACE_ROOT "/no-workspace"

enum status job_paths_choose_owner(const char *workspace, struct owner *owner, struct error *error)
{
    struct stat about = {.st_mode = S_IFDIR};
    if (workspace != NULL && stat(workspace, &about) != 0) {
        return fail_errno(error, "cannot open the workspace %s", workspace);
    }
    if (!S_ISDIR(about.st_mode)) {
        return fail(error, STATUS_INVALID, "the workspace %s is not a folder", workspace);
    }
    if (geteuid() != 0) {
        *owner = (struct owner){geteuid(), getegid()};
    } else if (about.st_uid == 0) {
        *owner = (struct owner){JOB_USER_NOBODY, JOB_USER_NOBODY};
    } else {
        *owner = (struct owner){about.st_uid, about.st_gid == 0 ? JOB_USER_NOBODY : about.st_gid};
    }
    return STATUS_OK;
}

enum status sandbox_make_workspace(const char *path, struct error *error)
{
    struct stat about;
    if (stat(path, &about) == 0) {
        return S_ISDIR(about.st_mode)
                   ? STATUS_OK
                   : fail(error, STATUS_INVALID, "the workspace %s is not a folder", path);
    }
    struct file_path parent;
    TRY(file_path_format(&parent, error, "%s", path));
    char *last_slash = strrchr(parent.text, '/');
    if (last_slash != NULL) {
        *last_slash = '\0';
        TRY(file_make_folders(parent.text, 0755, error));
    }
    if (mkdir(path, 0755) != 0) {
        return errno == EEXIST ? STATUS_OK
                               : fail_errno(error, "cannot make the workspace %s", path);
    }
    if (geteuid() == 0 && lchown(path, JOB_USER_NOBODY, JOB_USER_NOBODY) != 0) {
        return fail_errno(error, "cannot give the workspace %s to the user nobody", path);
    }
    return STATUS_OK;
}

static enum status check_mount(const struct sandbox_job *job, const struct sandbox_pair *mount,
                               const char *state_folder, struct error *error)
{
    /* It would get round `hide`, and code could put a link to any folder in its place. */
    const char *in_workspace = masked_paths_locate(mount->value, job->workspace);
    if (in_workspace != NULL && in_workspace[0] != '\0' &&
        (job->hide.count > 0 || job->writes != SANDBOX_READ_ONLY)) {
        return fail(error, STATUS_FORBIDDEN,
                    "the mount %s lies in the workspace; move its folder out, or drop the mount",
                    mount->key);
    }
    AUTO_FREE char *real = realpath(mount->value, NULL);
    if (real == NULL) {
        return fail_errno(error, "cannot open %s, the folder of the mount %s", mount->value,
                          mount->key);
    }
    const char *in_state = masked_paths_locate(real, state_folder);
    if (in_state != NULL && !file_path_within(in_state, "workspaces")) {
        return fail(error, STATUS_FORBIDDEN,
                    "the mount %s would show the state folder; move its files elsewhere",
                    mount->key);
    }
    return STATUS_OK;
}

enum status job_paths_check_mounts(const struct sandbox_job *job, const char *state_folder,
                                   struct error *error)
{
    for (size_t index = 0; index < job->mount_count; index++) {
        TRY(check_mount(job, &job->mounts[index], state_folder, error));
    }
    return STATUS_OK;
}

static enum status hide_state(struct job_paths *paths, struct error *error)
{
    const char *within = masked_paths_locate(paths->masked.state_folder, paths->job.workspace);
    if (within != NULL && within[0] == '\0') {
        return fail(error, STATUS_FORBIDDEN,
                    "the workspace is the state folder; give the profile another `workspace`");
    }
    return within == NULL ? STATUS_OK
                          : string_list_include(&paths->job.hide, slice_of(within), error);
}

/*
 * Code never runs as root, so root's workspace is shown to it with the owners swapped. That view
 * is only ever an overlay's lower layer, or is written by our own code: bound writable, it would
 * let a run make or alter a setuid-root file.
 */
static enum status borrow_from_root(struct job_paths *paths, struct error *error)
{
    TRY(namespace_enter(error));
    if (namespace_bind_as(paths->job.workspace, BORROWED_WORKSPACE, paths->owner, error) ==
        STATUS_OK) {
        paths->job.workspace = BORROWED_WORKSPACE;
        return STATUS_OK;
    }
    if (paths->job.writes == SANDBOX_READ_ONLY && paths->job.task != SANDBOX_APPLY_CHANGES) {
        return STATUS_OK; /* what all may read can still be read */
    }
    return fail(error, STATUS_FORBIDDEN,
                "the workspace belongs to root, code never runs as root, and this file system "
                "cannot map owners; run: chown -R nobody: %s",
                paths->job.host_workspace);
}

static bool belongs_to_root(const char *workspace)
{
    struct stat about;
    return geteuid() == 0 && (stat(workspace, &about) != 0 || about.st_uid == 0);
}

bool job_paths_will_stage(const struct sandbox_job *job)
{
    return job->writes == SANDBOX_STAGED ||
           (job->writes == SANDBOX_DIRECT &&
            (job->hide.count > 0 || belongs_to_root(job->workspace)));
}

enum status job_paths_find_git(struct job_paths *paths, struct error *error)
{
    git_repositories_release(&paths->git);
    TRY(git_repositories_find(&paths->job, paths->owner, &paths->git, error));
    if (paths->job.writes != SANDBOX_READ_ONLY) {
        changes_unlock_git(&paths->git, paths->owner);
    }
    bool is_reviewed = paths->job.writes == SANDBOX_STAGED && !paths->applies_at_once;
    return is_reviewed || paths->job.hide.count > 0
               ? STATUS_OK
               : git_repositories_keep_outside(&paths->git, error);
}

bool job_paths_has_upper_layer(const struct job_paths *paths)
{
    return paths->job.writes == SANDBOX_STAGED || paths->applies_at_once;
}

/* The file tools work on the real `.git`, where history has what the hidden paths have held. */
static enum status hide_history(struct job_paths *paths, struct error *error)
{
    AUTO_GIT_REPOSITORIES struct git_repositories found = {0};
    TRY(git_repositories_find(&paths->job, paths->owner, &found, error));
    return git_repositories_list_history(&found, &paths->job.hide, error);
}

static enum status open_git(struct job_paths *paths, struct error *error)
{
    const enum sandbox_task task = paths->job.task;
    if (paths->job.draft != NULL || task == SANDBOX_CHECK_CHANGES ||
        task == SANDBOX_APPLY_CHANGES) {
        return STATUS_OK;
    }
    if (task != SANDBOX_PYTHON && task != SANDBOX_SHELL && task != SANDBOX_CALL &&
        task != SANDBOX_UNLOCK_GIT) {
        return paths->job.hide.count == 0 ? STATUS_OK : hide_history(paths, error);
    }
    TRY(job_paths_find_git(paths, error));
    if (paths->job.writes == SANDBOX_DIRECT && task != SANDBOX_CALL && paths->git.count > 0) {
        paths->applies_at_once = true;
    }
    return STATUS_OK;
}

enum status job_paths_open(struct job_paths *paths, const struct sandbox_job *job,
                           const char *state_folder, struct error *error)
{
    *paths = (struct job_paths){.job = *job, .masked = masked_paths_of(job, state_folder)};
    paths->job.host_workspace = job->workspace;
    paths->job.hide = (struct string_list){0};
    TRY(string_list_merge(&paths->job.hide, &job->hide, error));
    TRY(job_paths_choose_owner(job->workspace, &paths->owner, error));
    TRY(job_paths_check_mounts(job, state_folder, error));
    if (job->workspace == NULL) {
        paths->job.workspace = paths->job.host_workspace = EMPTY_WORKSPACE;
        TRY(namespace_enter(error));
        return file_make_folders(EMPTY_WORKSPACE, 0755, error);
    }
    TRY(hide_state(paths, error));
    bool is_roots = belongs_to_root(job->workspace);
    if (is_roots) {
        TRY(borrow_from_root(paths, error));
    }
    bool needs_layer = job->writes == SANDBOX_DIRECT && (is_roots || paths->job.hide.count > 0);
    if (job->task == SANDBOX_CALL && (needs_layer || job->writes == SANDBOX_STAGED)) {
        paths->job.writes = SANDBOX_READ_ONLY; /* a layer could not be read back between calls */
    } else if (needs_layer && (job->task == SANDBOX_PYTHON || job->task == SANDBOX_SHELL)) {
        paths->job.writes = SANDBOX_STAGED;
        paths->applies_at_once = true;
    }
    return open_git(paths, error);
}

void job_paths_release(struct job_paths *paths)
{
    git_repositories_release(&paths->git);
    string_list_release(&paths->job.hide);
    for (size_t index = 0; paths->mounts != NULL && index < paths->job.mount_count; index++) {
        free((void *)paths->mounts[index].value);
    }
    free(TAKE(paths->mounts));
}
