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

    /* With FORECAST_ASKS, why. Else empty, or when people may be asked although it starts unasked.
     */
    struct error remark;
};

/*
 * Fills a zeroed forecast for each step but those that have `begun`. For a plan that has not ended,
 * within a read transaction. A pending one is taken to be approved.
 */
MUST_CHECK enum status plan_forecast(const struct transaction *transaction,
                                     const struct action *plan, const struct plan *graph,
                                     const struct plan_set *begun, struct forecast *forecasts,
                                     struct error *error);
