/* A job's folders on the host: whose rights it gets in them, and what must stay masked. */
#pragma once

#include "sandbox/git/repository.h"
#include "sandbox/jail/mount/masked_paths.h"

#define JOB_USER_NOBODY 65534

struct job_paths {
    /*
     * The job as it is to be carried out. Its `hide` covers the state folder, and its `workspace`
     * and `mounts` may lead into NAMESPACE_ROOT. The rest is borrowed from the job that
     * was given.
     */
    struct sandbox_job job;
    struct sandbox_pair *mounts;

    struct masked_paths masked;
    struct owner owner;

    /*
     * A direct run that cannot have the workspace bound: something in it is hidden, or it is
     * root's. The run is staged, and its caller applies the changes as soon as it ends. One that
     * stays direct has this too if it has views, for what it does in them.
     */
    bool applies_at_once;

    /* For a run outside a draft: the repositories of which it gets a view, in place of `.git`. */
    struct git_repositories git;
    bool has_layers; /* rootfs_attach() has made some, for those views or for `hide` */
};

/* Who the code of this workspace runs as. Never root. A NULL workspace is an empty one. */
MUST_CHECK enum status job_paths_choose_owner(const char *workspace, struct owner *owner,
                                              struct error *error);

/* A forecast for a spare, which starts before its paths are opened. */
bool job_paths_will_stage(const struct sandbox_job *job);

/* Refuses mounts that would show what must stay unseen. job_paths_open() does so too. */
MUST_CHECK enum status job_paths_check_mounts(const struct sandbox_job *job,
                                              const char *state_folder, struct error *error);

/* For a supervisor, once. Fills zeroed `paths`, or says why these folders cannot be used. */
MUST_CHECK enum status job_paths_open(struct job_paths *paths, const struct sandbox_job *job,
                                      const char *state_folder, struct error *error);

/* Finds `git` afresh, for an interpreter's next call. */
MUST_CHECK enum status job_paths_find_git(struct job_paths *paths, struct error *error);

/* Whether the run leaves changes to be collected. */
bool job_paths_has_upper_layer(const struct job_paths *paths);

void job_paths_release(struct job_paths *paths);
#define AUTO_JOB_PATHS CLEANUP(job_paths_release)
