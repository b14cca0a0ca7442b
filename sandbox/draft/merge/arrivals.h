/* What has changed in the workspace since a draft's base. For a child that overrides modes. */
#pragma once

#include "sandbox/draft/merge/journal.h"
#include "sandbox/draft/merge/trees.h"
#include "sandbox/draft/tree/stamps.h"

struct arrival {
    char *path;
    struct change_state base;
    struct version workspace;
    bool is_left_out; /* by the workspace's rules */

    /* The two ends of a file that a person has moved and the draft has edited. */
    bool has_moved;
    const struct arrival *moved_from;
};

struct arrivals {
    struct arrival *items; /* a folder comes before what is in it */
    size_t count;
    bool lacks_left_out; /* there was too much of that */
};

void arrivals_release(struct arrivals *arrivals);

/* Copies their contents into the journal. A file that is being replaced waits for the next time. */
MUST_CHECK enum status arrivals_find(const struct trees *trees, const struct stamps *stamps,
                                     struct journal *journal, struct arrivals *arrivals,
                                     struct error *error);

/* Finds those moves. `own` is what the draft has changed. */
MUST_CHECK enum status arrivals_find_moves(const struct trees *trees, const struct change_set *own,
                                           struct arrivals *arrivals, struct error *error);
