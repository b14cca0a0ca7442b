/* Paths as text. Nothing here looks at a file system, so links are the business of whoever opens.
 */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define PATH_LONGEST 4095

/*
 * The normal form: no empty or "." segments, no trailing slash, and ".." only at the front of a
 * relative path. Nothing at all is ".".
 */
struct path {
    char text[PATH_LONGEST + 1];
};

/* STATUS_INVALID for NUL, or past PATH_LONGEST. */
MUST_CHECK enum status path_normalize(struct slice text, struct path *path, struct error *error);

/* The same for `text` as seen from `folder`, which an absolute `text` ignores. */
MUST_CHECK enum status path_join(const char *folder, struct slice text, struct path *path,
                                 struct error *error);

/*
 * For normal forms: what is left of `path` beneath `folder`, "." for the folder itself, or NULL if
 * it lies elsewhere. Borrowed from `path`.
 */
const char *path_beneath(const char *path, const char *folder);

/* What follows the last slash. */
struct slice path_base_name(struct slice path);
