/* The old or new content of an entry, as bytes in memory. */
#pragma once

#include "sandbox/changes/describe.h"

/* The most that is read from a folder, unless it goes into a review file first. */
#define CONTENT_COPIED_LIMIT (256 * MIB)

struct content {
    struct slice bytes;      /* empty unless it `is_known` */
    bool is_known;           /* there is a file or a link, and it may be shown */
    const char *binary_type; /* its media type; NULL for text */
    size_t counted_lines;    /* of a text that is DESCRIBE_ONLY_COUNTED */
    struct review_stored stored;

    struct buffer copy;
    void *mapping;
    size_t mapped_bytes;
};

void content_release(struct content *content);
#define AUTO_CONTENT CLEANUP(content_release)

static inline bool content_is_known(const struct describe_side *side)
{
    return change_has_content(&side->state) && side->place != DESCRIBE_WITHHELD &&
           side->place != DESCRIBE_UNREAD && side->place != DESCRIBE_ONLY_COUNTED;
}

/* Keeps each content once in a review file. */
struct content_store {
    struct review_writer writer;
    json_t *pieces; /* by hash */
};

/*
 * Fills a zeroed content. With a `store` it is put there first, and read from that copy.
 * STATUS_CONFLICT if a file in a folder no longer has the side's hash.
 */
MUST_CHECK enum status content_load(const char *path, const struct describe_side *side,
                                    struct content_store *store, struct content *content,
                                    struct error *error);

/* Whether one is in what content_load() would give. Takes flat memory. */
MUST_CHECK enum status content_find_secret(const struct scrubber *scrubber, const char *path,
                                           const struct describe_side *side, bool *is_found,
                                           struct error *error);
