/* The index over the requests that code has made: a row for each run that made or joined one. */
#pragma once

#include "approvals/store/store.h"

/* These numbers are stored. */
enum request_state {
    REQUEST_OVER = 0,
    REQUEST_PENDING,
    REQUEST_GOING, /* approved, or running */
    REQUEST_REJECTED,
    REQUEST_OPEN_FOR_RUN,
    REQUEST_OPEN_FOR_DRAFT,
};

struct store_request {
    const char *run;
    const char *action;
    enum request_state state;
    const char *node;
    int64_t waits_until_ms; /* 0: the run's client does not wait for it */
};

/* Adds the row, or renews it. */
MUST_CHECK enum status store_request_put(struct store *store, const struct store_request *request,
                                         struct error *error);

/* Gives `run`'s row this state, and so the others too, unless it is one that opens a connection. */
MUST_CHECK enum status store_request_move(struct store *store, const char *action, const char *run,
                                          enum request_state state, struct error *error);

/* The run's client waits no longer for this action, or with NULL for any. */
MUST_CHECK enum status store_requests_leave(struct store *store, const char *run,
                                            const char *action, struct error *error);

/* NULL matches anything. */
struct store_request_filter {
    enum request_state states[2]; /* either of these. REQUEST_OVER matches nothing */
    const char *action;
    const char *run;
    const char *draft;
    const char *agent;
    const char *node;
    int64_t awaited_at_ms; /* only rows whose client still waits then; or 0 */
};

/* The ids of the matching rows' actions, or of their runs. Each is given once, the oldest first. */
MUST_CHECK enum status store_requests_list(struct store *store,
                                           const struct store_request_filter *filter,
                                           struct string_list *ids, struct error *error);
MUST_CHECK enum status store_requests_list_runs(struct store *store,
                                                const struct store_request_filter *filter,
                                                struct string_list *ids, struct error *error);

/* The same for all that a run has made or joined, in any state. */
MUST_CHECK enum status store_requests_of_run(struct store *store, const char *run,
                                             struct string_list *ids, struct error *error);
