/* The files of a `.git`, by what they do. */
#pragma once

#include "sandbox/changes/set.h"

#include "sandbox/git/index.h"

#define GIT_INDEX_NAME "index"
#define GIT_TEMP_FOLDER "assent-apply" /* see git/transaction.h */

/* Whether the path is a hook or a setting, through which git can be made to run programs. */
bool git_is_steered_by(const char *path);

/* Whether it holds objects, refs or the index, which people can read only as git shows them. */
bool git_is_history(const char *path);

bool git_is_index(const char *path);

/* git_index_digest() of a file. */
uint64_t git_index_digest_of(int fd);

/* 0 also if the path is not that of an index. */
uint64_t git_index_digest_at(int folder_fd, const char *path);
