/*
 * The outbox's rows. Of an action's waiting deliveries to one channel only the oldest is ever due,
 * which keeps their order without a search past those that are held up.
 */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/chat_messages.h"

#define DELIVERY_CHANNEL_LIMIT 64

struct delivery {
    int64_t id;
    char channel[DELIVERY_CHANNEL_LIMIT + 1];
    struct id action; /* empty for an event about no action */
    struct id agent;
    char event[32];
    int64_t record;
    int64_t card; /* 0: a message of its own */
    int64_t created_ms;
    int64_t attempts;
    bool has_failed;
    int64_t due_ms; /* 0: it has failed, or waits behind another */
    char error[256];
};

struct deliveries {
    struct delivery *items;
    size_t count;
};

void deliveries_release(struct deliveries *deliveries);
#define AUTO_DELIVERIES CLEANUP(deliveries_release)

/* Adds nothing for a card that a delivery, not yet begun, is to bring up to date anyway. */
MUST_CHECK enum status store_delivery_add(struct store *store, const struct delivery *delivery,
                                          struct error *error);

/* STATUS_NOT_FOUND if there is none. */
MUST_CHECK enum status store_delivery_read(struct store *store, int64_t id,
                                           struct delivery *delivery, struct error *error);

struct delivery_filter {
    const char *channel;
    bool has_failed;
    int64_t before_id;
    int64_t limit;
};

/* Each of these adds to `found`. This one goes newest first. */
MUST_CHECK enum status store_deliveries_list(struct store *store,
                                             const struct delivery_filter *filter,
                                             struct deliveries *found, struct error *error);

/* Oldest first. `before_id` is not looked at. */
MUST_CHECK enum status store_deliveries_oldest(struct store *store,
                                               const struct delivery_filter *filter,
                                               struct deliveries *found, struct error *error);

/* Those that are due, longest first. */
MUST_CHECK enum status store_deliveries_due(struct store *store, const char *channel,
                                            int64_t now_ms, int64_t limit, struct deliveries *found,
                                            struct error *error);

/* The same, but only those that would post a new message. */
MUST_CHECK enum status store_deliveries_due_posts(struct store *store, const char *channel,
                                                  int64_t now_ms, int64_t limit,
                                                  struct deliveries *found, struct error *error);

/* When the next is due, no sooner than the channel's pause ends. INT64_MAX for never. */
MUST_CHECK enum status store_deliveries_next(struct store *store, const char *channel,
                                             int64_t *due_ms, struct error *error);

/* Takes the lease until `until_ms`, unless the delivery is no longer due. */
MUST_CHECK enum status store_delivery_lease(struct store *store, int64_t id, const char *node,
                                            int64_t now_ms, int64_t until_ms, bool *is_taken,
                                            struct error *error);

/* Ends every lease, whoever holds it. */
MUST_CHECK enum status store_deliveries_end_leases(struct store *store, int64_t now_ms,
                                                   struct error *error);

/* Ends the node's lease, and keeps the attempts, error and time given. Nothing if it was lost. */
MUST_CHECK enum status store_delivery_put_back(struct store *store, const struct delivery *delivery,
                                               const char *node, int64_t now_ms,
                                               struct error *error);

MUST_CHECK enum status store_delivery_remove(struct store *store, const struct delivery *delivery,
                                             int64_t now_ms, struct error *error);

/* Starts one delivery afresh, or all of a channel's. Those being sent are left to it. */
MUST_CHECK enum status store_delivery_revive(struct store *store, const struct delivery *delivery,
                                             int64_t now_ms, struct error *error);
MUST_CHECK enum status store_deliveries_revive(struct store *store, const char *channel,
                                               int64_t now_ms, struct error *error);

/* Adds the names of the channels that have deliveries, unless the list has them. */
MUST_CHECK enum status store_deliveries_channels(struct store *store, struct string_list *names,
                                                 struct error *error);

/* Removes all of a channel's deliveries, and forgets its cards. */
MUST_CHECK enum status store_channel_clear(struct store *store, const char *channel,
                                           struct error *error);

struct channel_tally {
    int64_t waiting;
    int64_t failed;
    int64_t dropped;
    int64_t resume_ms;
};

MUST_CHECK enum status store_channel_tally(struct store *store, const char *channel,
                                           struct channel_tally *tally, struct error *error);
MUST_CHECK enum status store_channel_pause(struct store *store, const char *channel,
                                           int64_t resume_ms, struct error *error);
MUST_CHECK enum status store_channel_count_dropped(struct store *store, const char *channel,
                                                   int64_t count, struct error *error);
