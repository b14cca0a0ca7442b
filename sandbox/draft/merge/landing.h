/* From a draft's differences to the change set that brings them into a tree as it is now. */
#pragma once

#include "sandbox/draft/merge/differences.h"
#include "sandbox/draft/merge/journal.h"

struct landing {
    int target_fd; /* the workspace; or the base, to show the draft */
    const struct hidden *hidden;
    struct journal *journal; /* gets the contents, and the steps for the base once it is applied */

    struct change_set set; /* each `stored_at` is in the journal */
    struct string_list merged;
    struct string_list conflicts;
    struct string_list kept_folders; /* removed in the draft, but holding other files */
};

void landing_release(struct landing *landing);
#define AUTO_LANDING CLEANUP(landing_release)

/* For trees_run(). If there are `conflicts`, the set is of no use. */
MUST_CHECK enum status landing_make(const struct trees *trees,
                                    const struct differences *differences, struct landing *landing,
                                    struct error *error);
