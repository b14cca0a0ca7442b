/* The index over plans and their steps. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/model/states.h"
#include "approvals/store/store.h"
#include "policy/plan/plan.h"

/* By place. A step that is no action yet is ACTION_NONE. */
struct store_steps {
    struct store_step {
        struct id action;
        enum action_status status;
        int64_t record; /* the action's newest */
    } items[PLAN_MOST_STEPS];
    size_t submitted_count;
};

MUST_CHECK enum status store_steps_read(struct store *store, const char *plan,
                                        struct store_steps *steps, struct error *error);
MUST_CHECK enum status store_step_put(struct store *store, const char *plan, size_t place,
                                      const char *action, struct error *error);

MUST_CHECK enum status store_plans_running(struct store *store, struct string_list *ids,
                                           struct error *error);

/* The agent's that are approved or running. */
MUST_CHECK enum status store_plans_count(struct store *store, const char *agent, int64_t *count,
                                         struct error *error);
