/* The host's folders that must not show through any other that a sandbox is given. */
#pragma once

#include "sandbox/sandbox.h"

struct masked_paths {
    const char *state_folder;
    const char *workspace; /* if it has hidden paths, which are hidden under /workspace alone */
};

struct masked_paths masked_paths_of(const struct sandbox_job *job, const char *state_folder);

/*
 * The end of `inner` that lies beneath `outer`, which is empty if they are the same folder; else
 * NULL. Goes by inode, so a second name for `outer` does not mislead it.
 */
const char *masked_paths_locate(const char *inner, const char *outer);

bool masked_paths_within(const struct masked_paths *masked, const char *folder);

/* The host's `folder` is shown at `target`: covers what must not be seen there. */
MUST_CHECK enum status masked_paths_cover(const struct masked_paths *masked, const char *folder,
                                          const char *target, struct error *error);
