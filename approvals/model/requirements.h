/* Whose votes an action needs, as logged when it was held. */
#pragma once

#include "policy/policy.h"

struct requirements {
    struct policy_requirement *items;
    size_t count;
};

void requirements_release(struct requirements *requirements);

/* The `needs` field of a record. NULL without memory. */
json_t *requirements_to_json(const struct policy_requirement *const *requirements, size_t count);
MUST_CHECK enum status
requirements_from_json(const json_t *array, struct requirements *requirements, struct error *error);

/* Whether whoever meets `held` also meets all that the decision asks for. */
bool requirements_cover(const struct requirements *held, const struct policy_decision *decision);

/* Whether the decision asks for the same people, no more and no fewer. */
bool requirements_are_those_of(const struct requirements *held,
                               const struct policy_decision *decision);

/* The shortest of their expiries. */
int64_t requirements_expiry_ms(const struct requirements *requirements);

/* The first escalation that comes later than `after_ms` into the wait; 0 if none does. */
int64_t requirements_next_escalation_ms(const struct requirements *requirements, int64_t after_ms);

/* Whether a vote cast this way counts toward the requirement. */
bool requirement_accepts(const struct policy_requirement *requirement, enum policy_via via);
