/* Decides past actions again under another policy, and says what would change. */
#pragma once

#include "approvals/queue/queue.h"

struct backtest_scope {
    struct audit_range range;
    int64_t most_actions; /* the newest so many; 0: all */
    size_t most_listed;   /* of those that differ; 0: all */
};

/*
 * Oldest first, so that budgets are spent as the new policy would have spent them. The report is
 * {"replayed", "skipped", "changed", "changes": [{"id", "created_at", "agent", "tool", "summary",
 * "was", "now", "reason"}]}. An action is skipped if it was erased, or denied by a freeze.
 */
MUST_CHECK enum status backtest_actions(const struct transaction *transaction,
                                        const struct policy *policy,
                                        const struct backtest_scope *scope, json_t **report,
                                        struct error *error);
