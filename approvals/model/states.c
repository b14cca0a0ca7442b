#include "approvals/model/states.h"

#include "approvals/audit/record.h"
#include "base/text.h"

const char *const ACTION_STATUS_NAMES[ACTION_STATUS_COUNT] = {
    [ACTION_PENDING] = "pending",     [ACTION_APPROVED] = "approved",
    [ACTION_RUNNING] = "running",     [ACTION_SUCCEEDED] = "succeeded",
    [ACTION_FAILED] = "failed",       [ACTION_DENIED] = "denied",
    [ACTION_REJECTED] = "rejected",   [ACTION_EXPIRED] = "expired",
    [ACTION_CANCELLED] = "cancelled", [ACTION_STALE] = "stale",
    [ACTION_UNKNOWN] = "unknown",     [ACTION_AUTHORIZED] = "authorized",
};

const char *const ACTION_GATE_NAMES[2] = {"run", "changes"};

#define TO(status) (1U << ACTION_##status)

static const struct {
    const char *record_type;
    enum action_status from;
    unsigned to;
} TRANSITIONS[] = {
    {RECORD_SUBMITTED, ACTION_NONE,
     TO(DENIED) | TO(PENDING) | TO(APPROVED) | TO(AUTHORIZED) | TO(FAILED) | TO(CANCELLED)},

    /* Only a change of policy succeeds by the vote itself. */
    {RECORD_VOTED, ACTION_PENDING,
     TO(PENDING) | TO(APPROVED) | TO(AUTHORIZED) | TO(REJECTED) | TO(SUCCEEDED)},
    {RECORD_ESCALATED, ACTION_PENDING, TO(PENDING)},
    {RECORD_ENDED, ACTION_PENDING, TO(EXPIRED) | TO(CANCELLED) | TO(STALE) | TO(UNKNOWN)},

    {RECORD_STARTED, ACTION_APPROVED, TO(RUNNING)},
    {RECORD_RELEASED, ACTION_APPROVED, TO(AUTHORIZED)},
    {RECORD_ENDED, ACTION_APPROVED, TO(EXPIRED) | TO(CANCELLED) | TO(STALE) | TO(UNKNOWN)},

    {RECORD_STOPPING, ACTION_RUNNING, TO(RUNNING)},
    {RECORD_STAGED, ACTION_RUNNING, TO(RUNNING) | TO(PENDING) | TO(DENIED)},
    {RECORD_APPLYING, ACTION_RUNNING, TO(RUNNING)},
    {RECORD_RESUMED, ACTION_RUNNING, TO(RUNNING)},
    {RECORD_ENDED, ACTION_RUNNING,
     TO(SUCCEEDED) | TO(FAILED) | TO(DENIED) | TO(CANCELLED) | TO(STALE) | TO(UNKNOWN)},

    {RECORD_CLAIMED, ACTION_AUTHORIZED, TO(AUTHORIZED)},
    {RECORD_REPORTED, ACTION_AUTHORIZED, TO(AUTHORIZED)},
};

enum action_status action_status_parse(struct slice name)
{
    int found = text_index_of(name, ACTION_STATUS_NAMES, ACTION_STATUS_COUNT);
    return found < 0 ? ACTION_NONE : (enum action_status)found;
}

bool action_may_move(const char *record_type, enum action_status from, enum action_status to)
{
    for (size_t at = 0; at < COUNT_OF(TRANSITIONS); at++) {
        if (TRANSITIONS[at].from == from && strcmp(TRANSITIONS[at].record_type, record_type) == 0) {
            return (TRANSITIONS[at].to >> to & 1) != 0;
        }
    }
    return false;
}
