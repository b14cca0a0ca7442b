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

/* The `diff --git` line, and those for modes and a rename. False if it needs none of the latter. */
bool patch_append_heading(struct buffer *out, const struct patch *patch);

/* The `---` and `+++` lines. */
void patch_append_labels(struct buffer *out, const struct patch *patch);

/* In C's quotes, if it has anything but plain ASCII. */
void patch_append_name(struct buffer *out, const char *prefix, const char *path);
