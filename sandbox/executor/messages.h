/* Jobs and outcomes, as they travel between the gateway and a supervisor. */
#pragma once

#include "sandbox/sandbox.h"

/* A job as the supervisor holds it. `job` and `options` borrow from the other members. */
struct order {
    struct sandbox_job job;
    struct sandbox_options options;
    json_t *message;
    struct sandbox_pair *mounts;
    struct sandbox_pair *env;
};

void order_release(struct order *order);
#define AUTO_ORDER CLEANUP(order_release)

/* NULL without memory, or if a name or a path is not UTF-8. */
json_t *order_to_json(const struct sandbox_job *job, const struct sandbox_options *options);

/* Fills a zeroed order, which keeps a reference to `message`. */
MUST_CHECK enum status order_from_json(json_t *message, struct order *order, struct error *error);

/* The largest outcome that this job can rightly have, in bytes. */
size_t outcome_limit(const struct sandbox_job *job);

json_t *outcome_to_json(const struct sandbox_outcome *outcome);

/* Fills a zeroed outcome. After a failure it is SANDBOX_LOST, and still to be released. */
MUST_CHECK enum status outcome_from_json(const json_t *message, struct sandbox_outcome *outcome,
                                         struct error *error);
