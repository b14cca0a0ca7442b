/* The statuses of an action, and the one table of the records that may move it between them. */
#pragma once

#include "base/slice.h"

enum action_status {
    ACTION_NONE = 0, /* it has no record yet */

    /* Open. */
    ACTION_PENDING,
    ACTION_APPROVED,
    ACTION_RUNNING,

    /* Final. */
    ACTION_SUCCEEDED,
    ACTION_FAILED,
    ACTION_DENIED,
    ACTION_REJECTED,
    ACTION_EXPIRED,
    ACTION_CANCELLED,
    ACTION_STALE,
    ACTION_UNKNOWN,
    ACTION_AUTHORIZED,

    ACTION_STATUS_COUNT,
};

enum action_gate {
    GATE_RUN,
    GATE_CHANGES,
};

extern const char *const ACTION_STATUS_NAMES[ACTION_STATUS_COUNT];
extern const char *const ACTION_GATE_NAMES[2];

/* ACTION_NONE for a name that is none. */
enum action_status action_status_parse(struct slice name);

static inline bool action_status_is_final(enum action_status status)
{
    return status > ACTION_RUNNING;
}

bool action_may_move(const char *record_type, enum action_status from, enum action_status to);
