/*
 * Plans in the queue. A plan is an action that runs without a lease: all that it has done is in the
 * log as the actions of its steps, so any node can take it further at any time.
 */
#pragma once

#include "approvals/queue/observers.h"
#include "approvals/store/plans.h"

extern const struct queue_observer PLANS_OBSERVER;

/* A plan as it stands. It is large. */
struct plan_state {
    struct action action;
    struct plan graph;
    struct store_steps steps;
};

void plan_state_release(struct plan_state *state);
#define AUTO_PLAN_STATE CLEANUP(plan_state_release)

/* Within a read transaction. STATUS_CONFLICT unless it is running. */
MUST_CHECK enum status plans_load(const struct transaction *transaction, const char *id,
                                  struct plan_state *state, struct error *error);

/* Whether the step is no action yet, and all that it depends on have succeeded. */
bool plans_step_is_ready(const struct plan_state *state, size_t place);

/*
 * For a step that is ready: STATUS_INVALID if a request that it depends on got an error for a
 * reply, unless the step is given that status to deal with.
 */
MUST_CHECK enum status plans_check_replies(const struct transaction *transaction,
                                           const struct plan_state *state, size_t place,
                                           struct error *error);

/* For such a step: the id of the action that it was before a pinned file changed, or NULL. */
const char *plans_earlier_try(const struct plan_state *state, size_t place);

/* For such a step: see plan_files.h. Leaves NULL where no vote on the plan depends on them. */
MUST_CHECK enum status plans_expected_files(const struct transaction *transaction,
                                            const struct plan_state *state, size_t place,
                                            json_t **expected, struct error *error);

/* Whether plans_tidy() would do anything. */
bool plans_need_tidying(const struct plan_state *state);

/* The rest is for the writer, and gives STATUS_CONFLICT if another has been there first. */

/* Cancels the steps that can no longer run, and ends the plan once every step has ended. */
MUST_CHECK enum status plans_tidy(struct transaction *transaction, const char *id,
                                  struct error *error);

/* Fails a step that could not be put to the policy. */
MUST_CHECK enum status plans_fail_step(struct transaction *transaction, const char *id,
                                       size_t place, const char *cause, struct error *error);

/* Ends a plan that has not begun. */
MUST_CHECK enum status plans_end_stale(struct transaction *transaction, const char *id,
                                       const char *cause, struct error *error);
