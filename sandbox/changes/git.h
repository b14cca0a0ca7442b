/* The files of a `.git`, by what they do. */
#pragma once

#include "sandbox/changes/set.h"

#define GIT_INDEX_NAME "index"

/* Whether the path is a hook or a setting, through which git can be made to run programs. */
bool git_is_steered_by(const char *path);

/* Whether it holds objects, refs or the index, which people can read only as git shows them. */
bool git_is_history(const char *path);

bool git_is_index(const char *path);

/*
 * A digest of an index's entries, without their cached times and inodes, which even `git status`
 * rewrites. 0 for anything that it cannot read in full.
 */
uint64_t git_index_digest(struct slice index);
uint64_t git_index_digest_of(int fd);

/* 0 also if the path is not that of an index. */
uint64_t git_index_digest_at(int folder_fd, const char *path);
