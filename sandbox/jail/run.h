/* A Python or shell job, from an empty yard to its outcome. For a supervisor. */
#pragma once

#include "sandbox/jail/jail.h"

/* Makes a spare: a sandbox with Python started, before its workspace or its code is known. */
MUST_CHECK enum status run_prepare(struct jail *jail, const struct sandbox_job *shape,
                                   const char *state_folder, struct error *error);

/* `jail` is fresh, or was prepared for this job's shape. A readable `cancel_fd` stops the run. */
void run_job(struct jail *jail, const struct sandbox_job *job,
             const struct sandbox_options *options, int cancel_fd, struct sandbox_outcome *outcome);
