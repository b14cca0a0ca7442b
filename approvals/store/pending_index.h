/* The index over actions that waited for people, and over the people who took part. */
#pragma once

#include "approvals/store/store.h"

/* Stored as these numbers. */
enum pending_outcome {
    PENDING_WAITING = 0,
    PENDING_APPROVED = 1,
    PENDING_REJECTED = 2,
    PENDING_LAPSED = 3,
};

/* One wait for people: an action at one gate. A row of the table `holds`. */
struct store_pending {
    const char *action;
    int64_t gate;
    const char *agent;
    const char *tool;
    const char *rules; /* a JSON array */
    int64_t expires_ms;
    const char *audience; /* NULL unless it is waiting */
    enum pending_outcome outcome;
    int64_t waited_ms;
};

/* Of a row that is there already, changes the audience, the outcome and the time waited. */
MUST_CHECK enum status store_pending_put(struct store *store, const struct store_pending *pending,
                                         struct error *error);

/* The row lasts only for the call. */
typedef enum status store_pending_reader(void *context, const struct store_pending *pending,
                                         struct error *error);

MUST_CHECK enum status store_pending_waiting(struct store *store, store_pending_reader *reader,
                                             void *context, struct error *error);

/* In order, those of the actions from `from_id` and before `before_id`. A NULL agent is any. */
MUST_CHECK enum status store_pending_between(struct store *store, const char *agent,
                                             const char *from_id, const char *before_id,
                                             store_pending_reader *reader, void *context,
                                             struct error *error);

MUST_CHECK enum status store_participant_add(struct store *store, const char *person,
                                             const char *action, struct error *error);
