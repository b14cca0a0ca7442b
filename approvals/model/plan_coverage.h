/* Whether the votes on a plan answer for one of its steps. Pure, and shared with `audit verify`. */
#pragma once

#include "approvals/model/action.h"
#include "approvals/model/snapshot.h"

/* An action that the policy asks about. All is borrowed. */
struct plan_coverage_query {
    size_t place;
    const struct policy_action *asked;
    const struct policy_decision *decision;
    const json_t *context;
    const json_t *pins; /* or NULL */
    const struct string_list *barred;
};

/*
 * They do if people were asked about this very step: with these arguments, this context, these
 * files and needs no looser, and if the voters are still eligible.
 */
MUST_CHECK enum status plan_coverage_holds(const struct snapshot *snapshot,
                                           const struct action *plan,
                                           const struct plan_coverage_query *question, bool *holds,
                                           struct error *error);

/* Only the last of those, for which the plan's records are enough. */
bool plan_coverage_voters_stand(const struct snapshot *snapshot, const struct action *plan,
                                const struct string_list *barred);
