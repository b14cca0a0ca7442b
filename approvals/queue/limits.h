/* How much one agent may ask for. A refusal is STATUS_THROTTLED, and sets `retry_after_ms`. */
#pragma once

#include "approvals/queue/queue.h"

#define LIMITS_RETRY_MS (5 * SECOND_MS)

MUST_CHECK enum status limits_check_rate(const struct transaction *transaction,
                                         struct submission *submission, struct error *error);

/* Whether the queue has room for it with this status. */
MUST_CHECK enum status limits_check_room(const struct transaction *transaction,
                                         struct submission *submission, enum action_status status,
                                         struct error *error);

/*
 * What the agent has drawn from the rule's budget within the window. What was dated ahead by a
 * wrong clock counts for one window from when that clock was set back.
 */
MUST_CHECK enum status limits_read_spent(const struct transaction *transaction, const char *agent,
                                         const char *rule, int64_t window_ms, double *spent,
                                         struct error *error);
