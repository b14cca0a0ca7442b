/* What git writes for itself, told apart from what would make it run programs. */
#pragma once

#include "sandbox/changes/set.h"

#define GIT_INDEX_NAME "index"

/* Whether the path is a hook or a setting, through which git can be made to run programs. */
bool git_is_steered_by(const char *path);

/* True only for what is known to be inert: objects, refs, logs, the index and a few notes. */
bool git_is_bookkeeping(const struct change *change);

bool git_is_index(const char *path);

/*
 * A digest of an index's entries, without their cached times and inodes, which even `git status`
 * rewrites. 0 for anything that it cannot read in full.
 */
uint64_t git_index_digest(struct slice index);
uint64_t git_index_digest_of(int fd);

/* 0 also if the path is not that of an index. */
uint64_t git_index_digest_at(int folder_fd, const char *path);
