/* Whether the votes on a plan answer for one of its steps. Pure, and shared with `audit verify`. */
#pragma once

#include "approvals/model/coverage.h"

/*
 * They do if people were asked about this very step: with these arguments, this context, these
 * files and requirements no looser, and if the voters are still eligible.
 */
MUST_CHECK enum status plan_coverage_holds(const struct snapshot *snapshot,
                                           const struct action *plan,
                                           const struct coverage_query *query,
                                           struct coverage *coverage, struct error *error);

/*
 * The part of that which is known before the step begins: a sentence that says why they will not
 * cover it, or NULL. A plan that is still pending is taken to get its votes.
 */
const char *plan_coverage_gap(const struct snapshot *snapshot, const struct action *plan,
                              const struct plan_step *step, const struct coverage_query *query);

/* Only the last of those, for which the plan's records are enough. */
bool plan_coverage_voters_stand(const struct snapshot *snapshot, const struct action *plan,
                                const struct string_list *barred);

/* Whether they also answer for what the step has staged: a write_file's diff, as it was shown. */
bool plan_coverage_holds_for_changes(const struct action *step, const json_t *changes);
