/* What is left out of a change set, and how a tool's result tells of it. */
#pragma once

#include "sandbox/paths/beneath.h"
#include "sandbox/sandbox.h"

#define LEFT_OUT_PATH_LIMIT 100
#define LEFT_OUT_COUNT_LIMIT 1000 /* for each folder */

enum scratch_kind {
    SCRATCH_NONE = 0,
    SCRATCH_CACHE,  /* a tool's, such as __pycache__, which it can make again */
    SCRATCH_LISTED, /* by the job's `scratch` */
};

/*
 * For a path from the workspace. All that lies in a scratch folder is scratch, so a walk need not
 * enter one. Nothing in a `.git` is.
 */
enum scratch_kind scratch_kind_of(const struct string_list *globs, const char *path);

/*
 * Adds a path to `*left_out`, which starts as NULL and becomes
 *
 *   {count, at_least?, paths: [{path, reason, count, at_least?}]}
 *
 * If `folder_fd` has a folder at the path, its files are counted and its `path` ends in a slash.
 * Anything else counts as one, as does every path if `folder_fd` is -1.
 */
MUST_CHECK enum status left_out_add(json_t **left_out, int folder_fd, const char *path,
                                    const char *reason, struct error *error);
