/* The contents that commits and the index hold, read out of git all at once. */
#pragma once

#include "sandbox/changes/git/plan.h"

/* Of one repository's, for a set that is unattended. Others are bounded by their review file. */
#define BLOBS_READ_LIMIT ((int64_t)(512 * MIB))

/* All zeros is none. */
struct blobs {
    json_t *sizes;           /* by id, of those that git has */
    struct string_list seen; /* with `hide`: the ids of those that code could read */
    json_t *places;          /* by id, where those that were read lie in `fd` */
    int fd;
    bool owns_fd;
};

void blobs_release(struct blobs *blobs);
#define AUTO_BLOBS CLEANUP(blobs_release)

/* `ids` has one on each line. Sets `sizes` and `seen`. */
MUST_CHECK enum status blobs_find(const struct plan *plan, const struct buffer *ids,
                                  struct blobs *blobs, struct error *error);

/* Reads those that are keys of `wanted`: straight into the review file, if that must be whole. */
MUST_CHECK enum status blobs_read(const struct plan *plan, json_t *wanted, struct blobs *blobs,
                                  struct error *error);
