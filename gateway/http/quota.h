/* What each caller's requests in progress may hold, so that none can shut others out. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "approvals/model/snapshot.h"

#define QUOTA_BUCKETS 1024

struct quota {
    atomic_size_t body_bytes;
    atomic_size_t reply_bytes; /* made, and not yet sent */

    /* Under the lock. */
    struct id caller;
    unsigned requests;
    struct quota *next;
};

/* Safe on any thread. A caller's quota stays until the end, so there are as many as callers. */
struct quotas {
    unsigned connection_limit;
    struct quota strangers; /* all as one. Their requests end soon, and are not counted */

    pthread_mutex_t lock; /* guards the rest */
    unsigned requests;
    struct quota *buckets[QUOTA_BUCKETS];
};

/* For zeroed quotas. */
void quotas_init(struct quotas *quotas, unsigned connection_limit);
void quotas_release(struct quotas *quotas);

/* Counts one more request, or fails with STATUS_THROTTLED. `caller` is NULL for a stranger. */
MUST_CHECK enum status quotas_take(struct quotas *quotas, const struct principal *caller,
                                   struct quota **quota, struct error *error);

/* NULL is skipped. */
void quotas_give_back(struct quotas *quotas, struct quota *quota);
