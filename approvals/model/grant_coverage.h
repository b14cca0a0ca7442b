/* Whether the votes that made a grant answer for another action. Shared with `audit verify`. */
#pragma once

#include "approvals/model/coverage.h"

/* Whether the grant that `origin` made answers for the action, if it can still be used. */
MUST_CHECK enum status grant_coverage_holds(const struct snapshot *snapshot,
                                            const struct action *origin,
                                            const struct coverage_query *query,
                                            struct coverage *coverage, struct error *error);

/* The paths of a call that must hold what they held when the grant's own action was held. */
MUST_CHECK enum status grant_coverage_scripts(const struct action *origin,
                                              const struct policy_action *asked,
                                              struct string_list *paths, struct error *error);

/* Whether those who gave it are eligible still, and not among the `barred`. */
bool grant_coverage_voters_stand(const struct snapshot *snapshot, const struct action *origin,
                                 const struct string_list *barred);

/* The sandbox's write_file is asked about as a change set, even an empty one. No grant covers it.
 */
bool grant_coverage_is_change_set(const char *tool, enum policy_enforcement enforcement,
                                  const struct run_context *context);
