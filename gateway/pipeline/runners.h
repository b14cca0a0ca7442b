/*
 * This node's share of the run queue: the threads that run actions, and the work on the writer that
 * starts runs, renews their leases and meets deadlines.
 */
#pragma once

#include "gateway/pipeline/pipeline.h"

struct runners;

/* Nothing runs before the first commit, so the pipeline may get its writer after this. */
MUST_CHECK enum status runners_start(const struct pipeline *pipeline, struct runners **runners,
                                     struct error *error);

/* The three of `struct writer_hooks`. */
MUST_CHECK enum status runners_settle(struct runners *runners, struct transaction *transaction,
                                      bool timer_fired, struct error *error);
int64_t runners_note_commit(struct runners *runners, const struct transaction *transaction);
void runners_note_rollback(struct runners *runners);

/* Starts no more runs, and says how many are in progress. */
size_t runners_drain(struct runners *runners);

bool runners_are_draining(struct runners *runners);

/* Stops those in progress and waits for them. The writer must still be there. */
void runners_stop(struct runners *runners);

/* Once the writer has stopped. NULL is skipped. */
void runners_free(struct runners *runners);
