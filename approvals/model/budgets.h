/* Deciding with budgets: the policy names those that an action draws on, and is told what is spent.
 */
#pragma once

#include "policy/policy.h"

/* What the agent has spent under the charge's rule, within its window. */
typedef enum status budget_reader(const void *context, const struct policy_charge *charge,
                                  double *spent, struct error *error);

/* The facts that a decision was given. Rule names are borrowed from the policy. */
struct budget_facts {
    struct policy_spending *items;
    size_t count;
};

void budget_facts_release(struct budget_facts *facts);

/* Decides again until every budget that the decision draws on has been looked up. */
MUST_CHECK enum status budgets_settle(const struct policy *policy,
                                      const struct policy_action *asked, budget_reader *read,
                                      const void *context, struct budget_facts *facts,
                                      struct policy_decision *decision, struct error *error);
