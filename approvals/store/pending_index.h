/* The index over actions that waited for people, and over the people who took part. */
#pragma once

#include "approvals/store/store.h"

/* Stored as these numbers. */
enum hold_outcome {
    HOLD_WAITING = 0,
    HOLD_APPROVED = 1,
    HOLD_REJECTED = 2,
    HOLD_LAPSED = 3,
};

struct store_hold {
    const char *action;
    int64_t gate;
    const char *agent;
    const char *tool;
    const char *rules; /* a JSON array */
    int64_t expires_ms;
    const char *audience; /* NULL unless it is waiting */
    enum hold_outcome outcome;
    int64_t waited_ms;
};

/* Of a hold that is there already, changes the audience, the outcome and the time waited. */
MUST_CHECK enum status store_hold_put(struct store *store, const struct store_hold *hold,
                                      struct error *error);

/* The hold lasts only for the call. */
typedef enum status store_hold_reader(void *context, const struct store_hold *hold,
                                      struct error *error);

MUST_CHECK enum status store_holds_waiting(struct store *store, store_hold_reader *reader,
                                           void *context, struct error *error);

/* Those of the actions from `from_id` up to but not including `before_id`. A NULL agent is any. */
MUST_CHECK enum status store_holds_between(struct store *store, const char *agent,
                                           const char *from_id, const char *before_id,
                                           store_hold_reader *reader, void *context,
                                           struct error *error);

MUST_CHECK enum status store_participant_add(struct store *store, const char *person,
                                             const char *action, struct error *error);
