/*
 * What code in a sandbox asks of the network, as actions: each an `http_request` with a `parent`.
 *
 * One is submitted with queue_submit(), and the submission's `request` and `asked.sender` set. The
 * scheduler never starts it, as only the node whose client waits can send it. queue_submit() and
 * requests_start() leave it in one of these states, which hold once they are committed:
 *
 *   running    this call has started it, under this node's lease: send it, then requests_end()
 *   succeeded  it is a connection, which is open. That has no lease, and there is nothing to end
 *   pending    wait until it moves, then call requests_start(); or else call requests_leave()
 *   any other  refuse it
 *
 * With `is_repeat`, queue_submit() has recorded no new action. The request has joined or used an
 * identical one whose client had left, or it has the answer that requests_find_answer() gives.
 */
#pragma once

#include "approvals/queue/observers.h"

extern const struct queue_observer REQUESTS_OBSERVER;

/*
 * For the run whose client still waits for it. Fills the zeroed `action`, and starts it if it is
 * approved and passes its recheck. STATUS_CONFLICT, with the cause, if another request has used it
 * or the run may ask no longer.
 */
MUST_CHECK enum status requests_start(struct transaction *transaction, const char *id,
                                      const char *run, struct action *action, struct error *error);

/*
 * Its client waits no longer, so that an identical request may take its place. Send this to the
 * writer before the client is told, or its retry may come first and become a second action.
 */
MUST_CHECK enum status requests_leave(struct transaction *transaction, const char *id,
                                      const char *run, struct error *error);

struct request_outcome {
    enum action_status status; /* succeeded, failed, cancelled or unknown */
    int http_status;           /* 0: no reply came */
    const char *cause;         /* or NULL */
};

/* Fills the zeroed `action`. STATUS_CONFLICT if it has ended already, or is another node's. */
MUST_CHECK enum status requests_end(struct transaction *transaction, const char *id,
                                    const struct request_outcome *outcome, struct action *action,
                                    struct error *error);

/*
 * Within a read transaction, for normalised arguments that the policy asks about: what people have
 * said to them already. The zeroed `action` becomes a connection that has succeeded, and so is open
 * for this run; or an action that was rejected during this run; or else it stays ACTION_NONE.
 */
MUST_CHECK enum status requests_find_answer(const struct transaction *transaction, const char *run,
                                            const json_t *args, struct action *action,
                                            struct error *error);

/*
 * Within a read transaction: oldest first, the ids of those that the run has made or joined and
 * that are pending. For all of its requests, search with `parent`.
 */
MUST_CHECK enum status requests_list_pending(const struct transaction *transaction, const char *run,
                                             struct string_list *ids, struct error *error);

/* Within a read transaction: a run whose client still waits for it. Empty if it awaits a retry. */
MUST_CHECK enum status requests_find_waiting_run(const struct transaction *transaction,
                                                 const char *id, struct id *run,
                                                 struct error *error);

/* Cancels the open requests of all the draft's calls. `comment` may be NULL. */
MUST_CHECK enum status requests_stop_in_draft(struct transaction *transaction, const char *draft,
                                              const char *actor, const char *cause,
                                              const char *comment, struct error *error);
