/* Whether people will be asked about a step of a plan that has not begun, as far as can be told. */
#pragma once

#include "approvals/queue/queue.h"

enum forecast_outcome {
    FORECAST_DECIDED_LATER = 0, /* it uses results */
    FORECAST_DENIED,            /* by a policy that took force after the plan was decided */
    FORECAST_ASKS,
    FORECAST_COVERED, /* by the votes on the plan */
    FORECAST_GRANTED,
    FORECAST_ALLOWED,
};

extern const char *const FORECAST_OUTCOME_NAMES[6];

struct forecast {
    enum forecast_outcome outcome;
    const char *because; /* with FORECAST_ASKS, a sentence; else NULL */
    const char *may_ask; /* for a step that starts unasked: when people are asked all the same */
};

/* For a plan that has not ended, within a read transaction. A pending one is taken to be approved.
 */
MUST_CHECK enum status plan_forecast_step(const struct transaction *transaction,
                                          const struct action *plan, const struct plan *graph,
                                          size_t place, struct forecast *forecast,
                                          struct error *error);
