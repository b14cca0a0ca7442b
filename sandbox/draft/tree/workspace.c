#include "sandbox/draft/tree/workspace.h"

#include <sys/mount.h>

#include "sandbox/changes/set.h"

void workspace_release(struct workspace *workspace)
{
    git_repositories_release(&workspace->repositories);
    /* Root's workspace is reached through a mount, and a draft's supervisor lives long. */
    const struct sandbox_job *job = &workspace->paths.job;
    if (job->workspace != job->host_workspace) {
        umount2(job->workspace, MNT_DETACH);
    }
    job_paths_release(&workspace->paths);
    fd_close(&workspace->fd);
    hidden_release(&workspace->hidden);
    string_list_release(&workspace->passed_over);
    *workspace = WORKSPACE_NONE;
}

enum status workspace_open(struct workspace *workspace, const struct sandbox_job *job,
                           const char *state_folder, struct error *error)
{
    if (job->workspace == NULL) {
        return fail(error, STATUS_INVALID, "a draft needs a workspace");
    }
    TRY(job_paths_open(&workspace->paths, job, state_folder, error));
    TRY(path_map_open_root(workspace->paths.job.workspace, &workspace->fd, error));
    return hidden_find(workspace->fd, &workspace->paths.job, &workspace->hidden, error);
}

enum status workspace_survey(struct workspace *workspace, struct error *error)
{
    TRY(git_repositories_find(&workspace->paths.job, workspace->paths.owner,
                              &workspace->repositories, error));
    TRY(string_list_merge(&workspace->passed_over, &workspace->repositories.covered, error));
    TRY(string_list_merge(&workspace->passed_over, &workspace->hidden.paths, error));
    return string_list_add(&workspace->passed_over, slice_of(CHANGES_TEMP_FOLDER), error);
}
