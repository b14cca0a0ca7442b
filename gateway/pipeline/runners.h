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

/* The lease of a request by code, which runs on no runner. Its owner fills the first two. */
struct request_lease {
    /* Called at most once, on the writer, if it must be stopped. It must not block or call here. */
    void (*stop)(void *context);
    void *context;

    struct run_watch watch;
    bool is_told;
    struct request_lease *next;
};

/* From any thread, once the action's start is committed: renews and watches until it is dropped. */
void runners_keep_lease(struct runners *runners, struct request_lease *lease,
                        const struct action *action);

/* `stop` is not called after this. Harmless for a lease that is not kept. */
void runners_drop_lease(struct runners *runners, struct request_lease *lease);

/* Starts no more runs, and says how many are in progress. */
size_t runners_drain(struct runners *runners);

bool runners_are_draining(struct runners *runners);

/* Stops those in progress and waits for them. The writer must still be there. */
void runners_stop(struct runners *runners);

/* Once the writer has stopped. NULL is skipped. */
void runners_free(struct runners *runners);
