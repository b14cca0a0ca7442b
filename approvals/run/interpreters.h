/*
 * Persistent interpreters, as the queue knows them: which there are, whose call is next, and when
 * one ends. The sandboxes themselves are their nodes'.
 *
 * Calls run one at a time, in the order of their submission, so whatever runs before a call is
 * among the earlier calls that its approver was shown.
 */
#pragma once

#include "approvals/queue/observers.h"
#include "approvals/store/interpreters.h"

#define INTERPRETERS_MOST_UPLOADS 4 /* open at once, for one agent */

/* Why one ended, as the log names it. */
#define INTERPRETER_IDLE "idle"
#define INTERPRETER_POLICY "policy"
#define INTERPRETER_FROZEN "frozen"
#define INTERPRETER_RESTART "restart"
#define INTERPRETER_DIED "died"
#define INTERPRETER_ENDED "ended"

extern const struct queue_observer INTERPRETERS_OBSERVER;

/* For the record that starts a call: binds its interpreter to the node, if it is the first. */
MUST_CHECK enum status interpreters_start_call(struct transaction *transaction, const char *node,
                                               const struct action *action, json_t *record,
                                               struct error *error);

/* Logs the end, and makes the calls that wait stale. Does nothing if it has ended already. */
MUST_CHECK enum status interpreters_end(struct transaction *transaction, int64_t interpreter_id,
                                        const char *actor, const char *why, struct error *error);

/* For a draft that ends. No later call can name them, so none is told. */
MUST_CHECK enum status interpreters_end_in_draft(struct transaction *transaction, const char *agent,
                                                 const char *draft, const char *actor,
                                                 struct error *error);

/*
 * By its agent, that agent's owner, or an admin. Also stops a call that is running. `draft` is the
 * name of the one that it is in, or NULL for the default.
 */
MUST_CHECK enum status interpreters_end_by_request(struct transaction *transaction,
                                                   const char *agent, const char *draft,
                                                   const char *name, const char *actor,
                                                   struct error *error);

/*
 * Ends those that are due, and renews the node's leases. Gives those that are left, and when to
 * sweep again on the database's clock, or 0. During a grace, other nodes' leases do not lapse.
 */
MUST_CHECK enum status interpreters_sweep(struct transaction *transaction, const char *node,
                                          bool is_grace, struct store_interpreters *alive,
                                          int64_t *next_ms, struct error *error);

/* A writer_step, for a node that stops: spares callers on other nodes the wait for its leases. */
MUST_CHECK enum status interpreters_end_own(struct transaction *transaction, void *node,
                                            struct error *error);
