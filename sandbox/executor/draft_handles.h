/*
 * The gateway's hold on the supervisors of drafts: one socket for each draft's folder. Any thread
 * may use it, and none of it waits for a supervisor.
 */
#pragma once

#include <pthread.h>

#include "sandbox/sandbox.h"

struct draft_handles {
    pthread_mutex_t lock;
    struct draft_handle *first;
};

/*
 * A new job message with all that the job's draft is built from, and no more: a job of another
 * shape needs another supervisor. NULL without memory, or if a path is not UTF-8.
 */
json_t *draft_shape_of(const struct sandbox_job *job, const struct sandbox_options *options);

/* A new descriptor for the socket of the supervisor of this shape, if that takes jobs; or -1. */
int draft_handles_find(struct draft_handles *handles, const json_t *shape);

/*
 * Keeps the socket of a new supervisor, which has been sent nothing yet, and stops the draft's
 * earlier one. But if another thread has just done the same, that one stays. Takes over the socket.
 */
MUST_CHECK enum status draft_handles_keep(struct draft_handles *handles, const json_t *shape,
                                          int socket_fd, struct error *error);

void draft_handles_stop(struct draft_handles *handles, const char *draft);

/* The same, unless the draft's supervisor has another shape. */
void draft_handles_stop_shape(struct draft_handles *handles, const json_t *shape);

MUST_CHECK enum status draft_handles_list(struct draft_handles *handles, struct string_list *drafts,
                                          struct error *error);

/* Stops them all, and gives them this long to sync. No other thread may be left. */
void draft_handles_release(struct draft_handles *handles, int64_t patience_ms);
