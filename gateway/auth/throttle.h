/*
 * Limits how often each subject may try something: a burst, then one try in each interval.
 *
 * Subjects share a fixed number of slots by a keyed hash. So memory is bounded, nobody can push
 * their own entry out, and nobody can choose whose slot to share. Safe on any thread.
 */
#pragma once

#include <stdatomic.h>

#include "base/crypto.h"

#define THROTTLE_SLOTS 16384

struct throttle {
    int64_t burst;
    int64_t interval_ms;
    struct hash key;
    _Atomic int64_t rested_ms[THROTTLE_SLOTS]; /* when a slot has its whole burst again */
};

/* For a zeroed throttle. */
MUST_CHECK enum status throttle_start(struct throttle *throttle, int64_t burst, int64_t interval_ms,
                                      struct error *error);

/* Takes one try and gives 0, or takes none and gives how long to wait. Subjects ignore case. */
MUST_CHECK int64_t throttle_take(struct throttle *throttle, struct slice subject, int64_t now_ms);

/* Gives a try back. */
void throttle_refund(struct throttle *throttle, struct slice subject);
