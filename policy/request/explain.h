/* For those who ask how a request by code would be decided, with no sandbox that sends it. */
#pragma once

#include "policy/policy.h"

extern const char *const POLICY_SENDER_NAMES[3];

/* From its `sent_by`, which may be missing. */
MUST_CHECK enum status policy_read_sender(const json_t *question, enum policy_sender *sender,
                                          struct error *error);

MUST_CHECK enum status policy_check_sent_tool(const char *tool, struct error *error);

/*
 * Code's first connection to an unlisted host is decided before anything that is sent on it. If the
 * decision allows such a request, this gives that connection's arguments. Else it leaves NULL.
 */
MUST_CHECK enum status policy_opening_before(const struct policy_action *action,
                                             const struct policy_decision *decision,
                                             json_t **opening, struct error *error);
