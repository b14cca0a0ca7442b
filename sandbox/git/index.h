/* The paths that a git folder's index tracks. Starts no process. */
#pragma once

#include "base/list.h"

#define GIT_INDEX_LIMIT (256 * MIB)

/*
 * Sorted. A sparse index gives a folder, with a slash at its end, for all that lies in it. A split
 * one may give paths that it has lately lost.
 */
MUST_CHECK enum status git_index_list(int git_fd, struct string_list *paths, struct error *error);
