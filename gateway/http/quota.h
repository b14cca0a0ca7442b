/* What each caller's requests in progress may hold, so that none can shut others out. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "approvals/model/snapshot.h"

#define RATION_BUCKETS 1024

struct ration {
    atomic_size_t body_bytes;
    atomic_size_t reply_bytes; /* made, and not yet sent */

    /* Under the lock. */
    struct id caller;
    unsigned requests;
    struct ration *next;
};

/* Safe on any thread. A caller's ration stays until the end, so there are as many as callers. */
struct rations {
    unsigned connection_limit;
    struct ration strangers; /* all as one. Their requests end soon, and are not counted */

    pthread_mutex_t lock; /* guards the rest */
    unsigned requests;
    struct ration *buckets[RATION_BUCKETS];
};

/* For zeroed rations. */
void rations_init(struct rations *rations, unsigned connection_limit);
void rations_release(struct rations *rations);

/* Counts one more request, or fails with STATUS_THROTTLED. `caller` is NULL for a stranger. */
MUST_CHECK enum status rations_take(struct rations *rations, const struct principal *caller,
                                    struct ration **ration, struct error *error);

/* NULL is skipped. */
void rations_give_back(struct rations *rations, struct ration *ration);
