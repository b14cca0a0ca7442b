/*
 * The tool calls that this process is answering, so that a cancellation, which comes as another
 * request, can find its call. Any thread may use these.
 */
#pragma once

#include <stdatomic.h>

#include "approvals/model/id.h"
#include "base/json.h"
#include "gateway/runtime/waiters.h"

/* The caller owns it, and what it points to, until flight_end(). */
struct flight {
    struct id agent;
    const char *session; /* or NULL, and then no notification cancels it */
    const json_t *request_id;
    atomic_bool is_cancelled;

    /* Changed only by the functions below. */
    struct id action;
    bool owns_action; /* it made the action, which its cancellation therefore withdraws */
    struct flight *next;
    struct flight **link;
};

void flight_begin(struct flight *flight);
void flight_follow(struct flight *flight, const struct id *action, bool is_maker);

/*
 * True if the action is to be withdrawn: its maker was abandoned, and no other call waits for it.
 * One that does takes the maker's place. Skips a flight that has not begun.
 */
bool flight_end(struct flight *flight, bool is_abandoned);

/* Marks the call, if there is one, and wakes it. */
void flights_cancel(struct waiters *waiters, const struct id *agent, const char *session,
                    const json_t *request_id);
