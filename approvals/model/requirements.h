/* Whose votes an action needs, as logged when it was held. */
#pragma once

#include "policy/policy.h"

struct needs {
    struct policy_need *items;
    size_t count;
};

void needs_release(struct needs *needs);

/* The `needs` field of a record. NULL without memory. */
json_t *needs_to_json(const struct policy_need *const *needs, size_t count);
MUST_CHECK enum status needs_from_json(const json_t *array, struct needs *needs,
                                       struct error *error);

/* Whether whoever meets `held` also meets all that the decision asks for. */
bool needs_cover(const struct needs *held, const struct policy_decision *decision);

/* Whether the decision asks for the same people, no more and no fewer. */
bool needs_are_those_of(const struct needs *held, const struct policy_decision *decision);

/* The shortest of their expiries. */
int64_t needs_expiry_ms(const struct needs *needs);

/* The first escalation that comes later than `after_ms` into the wait; 0 if none does. */
int64_t needs_next_escalation_ms(const struct needs *needs, int64_t after_ms);

/* Whether a vote cast this way counts toward the need. */
bool need_accepts(const struct policy_need *need, enum policy_via via);
