/*
 * The queue, as a node that runs actions uses it. All of this works within a write transaction, and
 * the node acts on it only after the commit.
 *
 * A run holds a lease. When one lapses the run is unknown and is never repeated, unless it was
 * applying a change set, which is rolled forward.
 */
#pragma once

#include "approvals/queue/queue.h"

#define RUNS_PER_SERVER ((size_t)8)
#define RUNS_MOST_LENT                                                        \
    ((size_t)32) /* slots of one node, by runs whose requests wait for people \
                  */

/* The actions that a node is to run or apply. */
struct runs {
    struct action *items;
    size_t count;
};

void runs_release(struct runs *runs);

/* How often a node renews its leases. */
int64_t runs_renewal_ms(const struct ledger *ledger);

/*
 * Of a lease on an interpreter or a draft. It is 0 where only one node can serve: there a node of
 * another name is one that has stopped.
 */
int64_t runs_lasting_lease_end_ms(const struct transaction *transaction);

/*
 * Before repeating a write whose commit may have landed: loads the action, and says whether it has
 * gone on from what the node knows. STATUS_CONFLICT if that run is no longer the node's.
 */
MUST_CHECK enum status runs_look_up_progress(const struct transaction *transaction,
                                             const char *node, const struct action *known,
                                             struct action *action, bool *is_recorded,
                                             struct error *error);

/* Expires and escalates what is due, and deals with lapsed leases. Renew your own first. */
MUST_CHECK enum status runs_sweep(struct transaction *transaction, const char *node,
                                  struct runs *started, struct error *error);

/*
 * Starts approved actions until the node has `most` in progress. The agent with the fewest runs in
 * progress goes first, then the one that has gone longest without a start. Writers to one
 * workspace take turns, and nothing starts in one while a change set is applied to it.
 *
 * A run whose request waits for people does not count meanwhile, except among its agent's own.
 *
 * A plan starts without a lease, and is not among the `started`.
 *
 * Calls to an MCP server count apart, up to RUNS_PER_SERVER, so one that hangs holds up no other.
 */
MUST_CHECK enum status runs_start(struct transaction *transaction, const char *node, size_t most,
                                  struct string_list *served, struct runs *started,
                                  struct error *error);

/* What a node keeps about a run in progress. */
struct run_watch {
    struct id action;
    struct id agent;
    int64_t seen_record;
    bool must_stop;
};

/* Sets `must_stop` if the run was cancelled or lost its lease, or its agent frozen or disabled. */
MUST_CHECK enum status runs_watch(struct transaction *transaction, const char *node,
                                  struct run_watch *watch, struct error *error);

MUST_CHECK enum status runs_renew(struct transaction *transaction, const char *node, const char *id,
                                  struct error *error);

/* Ends a run whose lease has lapsed. */
MUST_CHECK enum status runs_end_lost(struct transaction *transaction, struct action *action,
                                     struct error *error);

/* Whether its verifiers have yet to be heard, and the report must bring their verdicts. */
bool runs_verify_beside(const struct action *action);

/* How a run went. All is borrowed, and the pointers may be NULL. */
struct run_report {
    enum action_status status;
    const char *cause;
    json_t *result;
    json_t *hosts;
    const struct string_list *layers;
    json_t *changes; /* staged, and yet to be decided, whether it succeeded or failed */
    json_t *git;     /* what goes with them to git */
    json_t *outline; /* of both, if they are large */
    json_t *dropped; /* or those that were not kept, as change_fate.h has them */

    /* Of the verifiers that worked beside it. */
    json_t *verdicts;
    json_t *findings;

    json_t *wrote;        /* see approvals/model/plan_files.h */
    bool has_changed_pin; /* so nothing ran */

    bool keeps_state; /* after a call: its interpreter is still there */
};

/*
 * Each leaves the action in a zeroed `action`, and refuses a node that has lost the lease.
 *
 * runs_report() ends the run, or brings its changes to their gate. If the action is still running
 * after that, the policy allows them: check them, call runs_begin_apply(), and if it is running
 * even then, apply them and report again.
 */
MUST_CHECK enum status runs_report(struct transaction *transaction, const char *node,
                                   const char *id, const struct run_report *report,
                                   struct action *action, struct error *error);
MUST_CHECK enum status runs_begin_apply(struct transaction *transaction, const char *node,
                                        const char *id, struct action *action, struct error *error);
