/* Every stored time that something waits for, for when the clock has been set back. */
#pragma once

#include "approvals/store/store.h"

struct store_setback {
    int64_t from_ms;
    int64_t to_ms;
    int64_t lease_end_ms; /* of a lease that is taken at `to_ms` */
};

MUST_CHECK enum status store_timers_set_back(struct store *store,
                                             const struct store_setback *setback,
                                             struct error *error);
