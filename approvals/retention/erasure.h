/* Erasing content. An erasure is a record that lists what it takes, so the log still verifies. */
#pragma once

#include "approvals/queue/queue.h"
#include "approvals/retention/ages.h"
#include "approvals/store/log.h"

struct erasure {
    const char *actor;

    /* One of these. */
    const char *action;
    const char *person; /* an id */
    int64_t before_ms;

    bool takes_drafts; /* else an open draft stays, and so do the actions in it that are named */

    /* For the last two: the records to consider, which a reader has found. */
    struct store_indexes candidates;
    struct ages_pass pass; /* for the last */
    bool has_met_hold;

    /* Added to. */
    int64_t erased_records;
    int64_t kept_actions;
    int64_t erased_drafts;
    int64_t kept_drafts; /* that were opened before the cutoff */
};

void erasure_release(struct erasure *erasure);
#define AUTO_ERASURE CLEANUP(erasure_release)

/* Within a read transaction: the candidates for a person, or the next batch of those that are old.
 */
MUST_CHECK enum status erasure_find(const struct transaction *transaction, struct erasure *erasure,
                                    struct error *error);

/*
 * A writer_step. For an action or a person it is all or nothing: STATUS_CONFLICT says what must be
 * kept, and why.
 */
MUST_CHECK enum status erasure_apply(struct transaction *transaction, void *erasure,
                                     struct error *error);
