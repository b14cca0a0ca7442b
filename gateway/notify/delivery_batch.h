/* One batch of a delivery thread: choose what is due, lease it, send it, and write down how it
 * went. */
#pragma once

#include "approvals/ledger/writer.h"
#include "gateway/notify/send.h"

/* What lasts from one batch to the next. For one thread. */
struct delivery_progress {
    struct sender sender;
    struct writer *writer;
    const char *node;
    const atomic_bool *is_stopping;

    int64_t rest_until_ms; /* these two on clock_steady_ms() */
    int64_t count_at_ms;
    int failures_in_a_row;
    bool is_overflowing;
    bool is_turn_of_posts;
};

struct delivery_batch_next {
    int64_t wait_ms;
    bool is_rest; /* new deliveries are no reason to come sooner */
};

/* Fails only if the database does. */
MUST_CHECK enum status delivery_batch_send(struct delivery_progress *progress,
                                           struct delivery_batch_next *next, struct error *error);
