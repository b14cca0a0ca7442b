/* Adds what a staged run did in its `.git` folders to the set of its other changes. */
#pragma once

#include "sandbox/changes/changes.h"
#include "sandbox/review/writer.h"

struct git_run_landing {
    const struct sandbox_job *job;
    struct owner owner;
    const struct changes_layer *layer;
    int workspace_fd;
    int contents_fd; /* with the other changes in it */
    struct review_file review;
};

/*
 * For a supervisor. `set` has `git_folders`, and may have `changes` and `left_out`. Adds to those
 * two, and adds `git`. Fails as git_collect() does.
 */
MUST_CHECK enum status git_add_run_landing(const struct git_run_landing *run, json_t *set,
                                           struct error *error);
