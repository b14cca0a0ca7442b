/* A guess at the paths that a run will use, for checks that cannot cover a large workspace. */
#pragma once

#include "sandbox/paths/path_map.h"

/*
 * Adds each path in the workspace that exists and that a word of a job's `command` or `code` names,
 * after the folders on the way to it, and git's folder. Only the first 256 different words are
 * tried.
 */
MUST_CHECK enum status named_paths_find(const json_t *args, int workspace_fd,
                                        struct string_list *paths, struct error *error);
