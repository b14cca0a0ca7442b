/* The narrow `allow` rules that an approved action suggests. */
#pragma once

#include "policy/policy.h"

/* Adds to the array the conditions of each rule that would cover this call of a built-in tool. */
MUST_CHECK enum status suggest_rules_for_call(const struct policy *policy,
                                              const struct policy_action *asked, json_t *rules,
                                              struct error *error);

/*
 * For any other tool. Loosens `conditions`, the `args` of a rule, just enough to cover these
 * arguments too: numbers to a range, other values to a short list, and past that to nothing.
 * NULL conditions start as exactly these arguments.
 */
MUST_CHECK enum status suggest_rules_widen(json_t **conditions, const json_t *args,
                                           struct error *error);
