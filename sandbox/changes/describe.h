/* A change set as people will see it. */
#pragma once

#include "sandbox/changes/set.h"

/* How much of each side of a file is compared. */
#define DESCRIBE_COMPARED_LIMIT (8 * MIB)

/* The outcome's `changes`, for a set whose contents are stored. */
MUST_CHECK enum status describe_set(const struct change_set *set, int workspace_fd, int contents_fd,
                                    json_t **entries, struct error *error);

/* Shares room for diffs among a known number of entries. */
struct describer {
    size_t bytes_left;
    size_t entries_left;
    size_t reserved_bytes; /* for each entry still to come */
    int64_t compare_until_ms;
};

struct describer describer_make(size_t entry_count, size_t bytes);

/* The old or new content of an entry, in a file or in memory. All zeros is none. */
struct describe_side {
    struct extent extent;
    struct slice text;
    bool is_unread; /* then the diff is marked as cut */
};

/* Adds `diff` and what goes with it. */
MUST_CHECK enum status describe_entry(struct describer *describer, const struct change *change,
                                      const struct describe_side *old,
                                      const struct describe_side *new, json_t *entry,
                                      struct error *error);
