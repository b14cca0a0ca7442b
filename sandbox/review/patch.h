/* What happens to one file, as `git apply` reads it. */
#pragma once

#include <sys/types.h>

#include "sandbox/review/hunks.h"

#define PATCH_GITLINK 0160000

struct patch_side {
    const char *path;
    mode_t mode; /* of a file, a link or PATCH_GITLINK; 0: there is none */
    struct slice content;
    const char *id; /* git's for the content. NULL: its SHA-1, where one is needed */
};

/* Where there are two sides, they have the same type. */
struct patch {
    struct patch_side old;
    struct patch_side new;
    int similarity;          /* where the paths differ */
    const struct diff *diff; /* NULL for binary content that differs */
};

/* Writes nothing if git would see no change. */
MUST_CHECK enum status patch_write(const struct patch *patch, struct text_sink sink,
                                   struct error *error);
