/*
 * The outbox: which channels are to hear of a record, written in the same transaction as the
 * record, and what becomes of each delivery. It knows nothing of how one is sent.
 */
#pragma once

#include "approvals/ledger/ledger.h"
#include "approvals/model/action.h"
#include "approvals/store/deliveries.h"

#define OUTBOX_CHECKPOINT_EVENT "audit.checkpoint"
#define OUTBOX_CHECKPOINT_BIT (1U << ACTION_STATUS_COUNT)

/* A pause that only sending again ends. */
#define OUTBOX_UNTIL_REVIVED INT64_MAX

/* What one channel wants to hear of. An empty list lets everything through. */
struct outbox_route {
    char *channel;
    unsigned events; /* 1 << enum action_status, and OUTBOX_CHECKPOINT_BIT */
    struct string_list profiles;
    struct string_list groups;
    bool keeps_cards; /* its message about a held action is updated until the action ends */
};

struct outbox_routes {
    struct outbox_route *items;
    size_t count;
};

/* For the action's newest record, which moved it from `before`. */
MUST_CHECK enum status outbox_note(struct transaction *transaction, const struct action *action,
                                   enum action_status before, struct error *error);

bool outbox_wants_checkpoints(const struct outbox_routes *routes);

/* For each channel that does. What it gets is the newest checkpoint at the time of sending. */
MUST_CHECK enum status outbox_note_checkpoint(struct transaction *transaction, struct error *error);

/* Leases the deliveries to a node, and takes out of the list those that are no longer due. */
MUST_CHECK enum status outbox_claim(struct transaction *transaction, struct deliveries *deliveries,
                                    const char *node, int64_t lease_ms, struct error *error);

enum outbox_end {
    OUTBOX_UNSENT = 0, /* not tried, or the receiver asked for a pause: no attempt is counted */
    OUTBOX_ARRIVED,
    OUTBOX_TRY_AGAIN,
    OUTBOX_FAILED,
};

struct outbox_outcome {
    enum outbox_end end;
    int64_t wait_ms;           /* before the next attempt */
    int64_t pause_ms;          /* for the whole channel; 0, a span, or OUTBOX_UNTIL_REVIVED */
    struct message_id message; /* that a card is to be updated under; empty: it never is again */
    struct error cause;        /* empty if it has arrived or was not tried */
};

/* Ends the lease on a delivery. */
MUST_CHECK enum status outbox_settle(struct transaction *transaction,
                                     const struct delivery *delivery, const char *node,
                                     const struct outbox_outcome *outcome, struct error *error);

/* Drops up to `count` deliveries, failed ones first and then the oldest, and counts them. */
MUST_CHECK enum status outbox_drop(struct transaction *transaction, const char *channel,
                                   int64_t count, struct error *error);

/* Sends one delivery again, or with NULL all of the channel's, and ends the channel's pause. */
MUST_CHECK enum status outbox_revive(struct transaction *transaction, const char *channel,
                                     const struct delivery *delivery, struct error *error);

/* After a change of people or policy: redraws the cards whose quorum it has met, or undone. */
MUST_CHECK enum status outbox_note_quorums(struct transaction *transaction,
                                           const struct snapshot *before, struct error *error);
