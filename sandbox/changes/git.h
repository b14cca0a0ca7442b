/* What git writes for itself, told apart from what would make it run programs. */
#pragma once

#include "sandbox/changes/set.h"

/* Whether the path is a hook or a setting, through which git can be made to run programs. */
bool git_is_steered_by(const char *path);

/* True only for what is known to be inert: objects, refs, logs, the index and a few notes. */
bool git_is_bookkeeping(const struct change *change);

/* Whether this is an index whose entries differ in nothing but their cached times and inodes. */
bool git_only_refreshed_index(const struct change *change, int workspace_fd, int upper_fd);

/* The same for two indexes in memory. False for anything that it cannot read in full. */
bool git_same_index(struct slice left, struct slice right);
