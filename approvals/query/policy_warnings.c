#include "approvals/query/policy_warnings.h"

#include "approvals/model/person_names.h"
#include "approvals/queue/limits.h"

#define MOST_WARNINGS 1000

struct review {
    const struct transaction *transaction;
    const struct policy *policy;
    const struct principal *agent;
    struct string_list *warnings;
};

static enum status warn(const struct review *review, const struct error *warning,
                        struct error *error)
{
    return review->warnings->count >= MOST_WARNINGS
               ? STATUS_OK
               : string_list_add(review->warnings, slice_of(warning->message), error);
}

bool policy_warns_of_owner(const struct snapshot *snapshot, const struct policy *policy,
                           const char *agent, struct error *warning)
{
    const char *spelled = policy_spelling_of(policy, agent);
    if (spelled != NULL && strcmp(spelled, agent) != 0) {
        error_set(warning,
                  "The policy's profile and owner for \"%s\" do not apply to the agent %s, since "
                  "the case of the name differs.",
                  spelled, agent);
        return true;
    }
    const char *owner = policy_owner_of(policy, agent);
    if (owner == NULL || person_find(snapshot, slice_of(owner)) != NULL) {
        return false;
    }
    error_set(warning,
              "The policy's owner of %s, \"%s\", names nobody, so nobody is barred from approving "
              "its actions.",
              agent, owner);
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        if (person_may_be(snapshot->principals[at], slice_of(owner))) {
            error_set(warning,
                      "The policy's owner of %s, \"%s\", names nobody exactly. %s is barred from "
                      "approving its actions, but cannot cancel them.",
                      agent, owner, snapshot->principals[at]->name);
        }
    }
    return true;
}

/* The first budget of `profile`, from `*place` on, whose rule's id has none in `other`. */
static const struct policy_rule_info *next_budget_not_in(const struct policy_profile *profile,
                                                         const struct policy_profile *other,
                                                         size_t *place)
{
    const struct policy_rule_info *rule = NULL;
    while ((rule = policy_rule_at(profile, (*place)++)) != NULL) {
        if (rule->budget_window_ms != 0) {
            const struct policy_rule_info *same = policy_rule_named(other, rule->id);
            if (same == NULL || same->budget_window_ms == 0) {
                break;
            }
        }
    }
    return rule;
}

/* Of the new budgets, one on the same tools; failing that, any. */
static const struct policy_rule_info *successor_of(const struct policy_rule_info *gone,
                                                   const struct policy_profile *old,
                                                   const struct policy_profile *new)
{
    const struct policy_rule_info *first = NULL;
    const struct policy_rule_info *added = NULL;
    for (size_t place = 0; (added = next_budget_not_in(new, old, &place)) != NULL;) {
        if (json_same(json_object_get(added->written, "tool"),
                      json_object_get(gone->written, "tool"))) {
            return added;
        }
        first = first == NULL ? added : first;
    }
    return first;
}

static enum status review_budgets(const struct review *review, struct error *error)
{
    const struct transaction *transaction = review->transaction;
    const struct principal *agent = review->agent;
    const struct policy_profile *old = snapshot_profile_of(transaction->snapshot, agent);
    const struct policy_profile *new =
        policy_profile_of(review->policy, agent->name, agent->profile);
    const struct policy_rule_info *gone = NULL;
    for (size_t place = 0;
         old != NULL && new != NULL && (gone = next_budget_not_in(old, new, &place)) != NULL;) {
        double spent = 0;
        TRY(limits_read_spent(transaction, agent->id.text, gone->id, gone->budget_window_ms, &spent,
                              error));
        const struct policy_rule_info *added = spent > 0 ? successor_of(gone, old, new) : NULL;
        if (added != NULL) {
            struct error warning;
            error_set(&warning,
                      "The spending of %s is reset: it has spent %.15g of the budget of rule "
                      "\"%s\", and the budget of \"%s\" does not count that. To keep it, give the "
                      "rule \"id: %s\".",
                      agent->name, spent, gone->id, added->id, gone->id);
            TRY(warn(review, &warning, error));
        }
    }
    return STATUS_OK;
}

enum status policy_warnings_find(const struct transaction *transaction, const struct policy *policy,
                                 struct string_list *warnings, struct error *error)
{
    const struct snapshot *snapshot = transaction->snapshot;
    for (size_t at = 0; at < snapshot->principal_count; at++) {
        const struct review review = {transaction, policy, snapshot->principals[at], warnings};
        if (!principal_has_role(review.agent, ROLE_AGENT)) {
            continue;
        }
        TRY(review_budgets(&review, error));
        struct error warning;
        if (policy_warns_of_owner(snapshot, policy, review.agent->name, &warning)) {
            TRY(warn(&review, &warning, error));
        }
    }
    return STATUS_OK;
}
