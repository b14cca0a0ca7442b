/* Paths as a harness gives them, turned into those that the policy speaks of. */
#pragma once

#include "base/path.h"

/* Both are absolute, with their links resolved. */
struct project {
    struct path root;
    struct path cwd;
};

/* Without a `root`, it is the nearest folder at or above `cwd` that has a .git, or else `cwd`. */
MUST_CHECK enum status project_find(const char *root, struct slice cwd, struct project *project,
                                    struct error *error);

enum project_link {
    PROJECT_FOLLOW,
    PROJECT_KEEP_LAST, /* for a removal, which takes the link and not its target */
};

/*
 * Where `text` leads from the working folder: relative to the root, or absolute if it lies outside.
 * It need not exist. Refuses a path that a harness might read in another way.
 */
MUST_CHECK enum status project_place(const struct project *project, struct slice text,
                                     enum project_link link, struct path *placed,
                                     struct error *error);
