/*
 * This node's share of the run queue: the threads that run actions, and the writer's hooks that
 * start runs, renew their leases, meet deadlines and tell waiters.
 */
#pragma once

#include "gateway/gateway.h"

MUST_CHECK enum status runners_start(struct gateway *gateway, struct runners **runners,
                                     struct writer_hooks *hooks, struct error *error);

/* Starts no more runs, and says how many are in progress. */
size_t runners_drain(struct runners *runners);

bool runners_are_draining(struct runners *runners);

/* Stops those in progress and waits for them. The writer must still be there. */
void runners_stop(struct runners *runners);

/* Once the writer has stopped. NULL is skipped. */
void runners_free(struct runners *runners);
