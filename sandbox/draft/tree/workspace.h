/* The real workspace, opened for one piece of work on a draft. */
#pragma once

#include "sandbox/git/repository.h"
#include "sandbox/jail/mount/job_paths.h"
#include "sandbox/paths/path_map.h"

struct workspace {
    struct job_paths paths;
    int fd;
    struct hidden hidden;

    /* From workspace_survey(). */
    struct git_repositories repositories;
    struct string_list passed_over; /* what is never copied into a draft as a file */
};

#define WORKSPACE_NONE ((struct workspace){.fd = -1})

void workspace_release(struct workspace *workspace);
#define AUTO_WORKSPACE CLEANUP(workspace_release)

/* Borrows from the job. */
MUST_CHECK enum status workspace_open(struct workspace *workspace, const struct sandbox_job *job,
                                      const char *state_folder, struct error *error);

/* Before anything is copied from it. Once. */
MUST_CHECK enum status workspace_survey(struct workspace *workspace, struct error *error);
