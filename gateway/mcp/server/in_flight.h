/*
 * The tool calls that this process is answering, so that a cancellation, which comes as another
 * request, can find its call, and a call that is sent again the one that broke off. Any thread may
 * use these.
 */
#pragma once

#include <stdatomic.h>

#include "approvals/model/id.h"
#include "base/crypto.h"
#include "base/json.h"
#include "gateway/runtime/waiters.h"

/* The caller owns it, and what it points to, until in_flight_end(). */
struct in_flight {
    struct id agent;
    const char *session; /* or NULL, and then no notification cancels it */
    const json_t *request_id;
    int client_fd; /* if hanging up cancels the call; else -1 */
    atomic_bool is_cancelled;

    /* Changed only by the functions below. */
    struct id action;
    bool owns_action; /* it made the action, which its cancellation therefore withdraws */
    struct hash call; /* as in_flight_find_broken() was given it */
    bool has_call;    /* until another has been taken for its resending */
    struct in_flight *next;
    struct in_flight **link;
};

void in_flight_begin(struct in_flight *in_flight);
void in_flight_follow(struct in_flight *in_flight, const struct id *action, bool is_maker);

/*
 * The action of an identical call that lately broke off unanswered; or empty. `call` is a hash of
 * the agent and all that it asks. A broken call is found only once.
 */
struct id in_flight_find_broken(struct in_flight *in_flight, const struct hash *call);

/* Whether it was cancelled, by a notification or by hanging up. */
bool in_flight_is_abandoned(const struct in_flight *in_flight);

/*
 * True if the action is to be withdrawn: its maker was abandoned, and no other call waits for it.
 * One that does takes the maker's place. Skips a call that has not begun.
 */
bool in_flight_end(struct in_flight *in_flight, bool is_abandoned);

/* Marks the call, if there is one, and wakes it. */
void in_flight_cancel(struct waiters *waiters, const struct id *agent, const char *session,
                      const json_t *request_id);
