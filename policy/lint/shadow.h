/* Whether one rule leaves another nothing to decide. Private to policy/. */
#pragma once

#include "policy/rule/rule.h"

/* Comparing rules in pairs is quadratic, so it stops after this many comparisons. */
#define COMPARISON_LIMIT 20000000

/*
 * Whether `wide`, an `ask` or a `deny`, matches all that `narrow`, an `allow`, does. False where
 * that is not plain to see, and once `comparisons` has counted up to the limit.
 */
bool rule_covers(const struct rule *wide, const struct rule *narrow, size_t *comparisons);
