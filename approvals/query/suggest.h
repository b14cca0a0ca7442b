/* Narrow `allow` rules for what people have always approved. */
#pragma once

#include "approvals/queue/queue.h"

#define SUGGEST_MOST_TRIED 100

/*
 * Each rule is tried by adding it to the policy in force and deciding the period's actions again.
 * It is suggested if that lets through at least `fewest` that people approved, and none that
 * anybody rejected or edited. Gives [{"profile", "rule", "prompts_saved", "caution"?}], most saved
 * first.
 */
MUST_CHECK enum status suggest_from_history(const struct transaction *transaction,
                                            const struct audit_range *range, int64_t fewest,
                                            json_t **suggestions, struct error *error);
