/* What the commands on policy files share. */
#pragma once

#include "policy/policy.h"

/* Reads a file of YAML. A failure's message starts with the path. */
MUST_CHECK enum status policy_file_read(const char *path, struct buffer *text, struct error *error);

/* `warnings` may be NULL. */
MUST_CHECK enum status policy_file_load(const char *path, struct policy **policy,
                                        struct string_list *warnings, struct error *error);

/* Normalises `action.args`, then decides, as the gateway does. */
MUST_CHECK enum status policy_file_decide(const struct policy *policy, struct policy_action action,
                                          const struct policy_facts *facts,
                                          struct policy_decision *decision, struct error *error);
