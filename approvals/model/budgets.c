#include "approvals/model/budgets.h"

#include <math.h>

void budget_facts_release(struct budget_facts *facts)
{
    free(facts->items);
    *facts = (struct budget_facts){0};
}

static const struct policy_charge *charge_without_fact(const struct policy_decision *decision,
                                                       const struct budget_facts *facts)
{
    for (size_t at = 0; at < decision->charge_count; at++) {
        bool is_known = false;
        for (size_t fact = 0; fact < facts->count && !is_known; fact++) {
            is_known = strcmp(facts->items[fact].rule, decision->charges[at].rule) == 0;
        }
        if (!is_known) {
            return &decision->charges[at];
        }
    }
    return NULL;
}

enum status budgets_settle(const struct policy *policy, const struct policy_action *asked,
                           budget_reader *read, const void *context, struct budget_facts *facts,
                           struct policy_decision *decision, struct error *error)
{
    const struct policy_charge *charge = NULL;
    while ((charge = charge_without_fact(decision, facts)) != NULL) {
        double spent = 0;
        TRY(read(context, charge, &spent, error));
        struct policy_spending *fact = LIST_PUSH(facts->items, facts->count);
        if (fact == NULL) {
            return fail_memory(error);
        }
        /* To millionths, so that the order of adding up leaves no trace. */
        *fact = (struct policy_spending){charge->rule, round(spent * 1e6) / 1e6};
        policy_decision_release(decision);
        *decision = (struct policy_decision){0};
        TRY(policy_decide(policy, asked, &(struct policy_facts){facts->items, facts->count},
                          decision, error));
    }
    return STATUS_OK;
}
