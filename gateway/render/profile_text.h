/* A profile's limits and rules in sentences, so that a model plans within them. */
#pragma once

#include "policy/policy.h"

/* What bears on one tool: its reach and limits, the first few rules, and what happens otherwise. */
void profile_text_append(struct buffer *out, const struct policy_profile *profile,
                         const char *tool);

/* A new object of the rule's conditions, as the policy has them. NULL without memory. */
json_t *profile_text_conditions(const struct policy_rule_info *rule);
