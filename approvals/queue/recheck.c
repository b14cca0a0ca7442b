/* An action is checked again at each vote, at start, at apply and at a claim. */
#include "approvals/model/plan_coverage.h"
#include "approvals/model/quorum.h"
#include "approvals/model/verifier_verdicts.h"
#include "approvals/query/action_header.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/transition.h"
#include "approvals/store/actions.h"

static const char *first_difference(const json_t *left, const json_t *right)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)left, key, value) {
        if (strcmp(key, "files") != 0 && !json_same(value, json_object_get(right, key))) {
            return key;
        }
    }
    return NULL;
}

bool action_same_context(const json_t *left, const json_t *right)
{
    return first_difference(left, right) == NULL && first_difference(right, left) == NULL;
}

static enum status check_context(const struct transaction *transaction, const struct action *action,
                                 const struct policy_action *asked, struct error *error)
{
    AUTO_JSON json_t *context = NULL;
    enum status status = ledger_describe(transaction->ledger, asked, &context, error);
    if (status != STATUS_OK) {
        /* A workspace that is out of order must fail its own actions, not the transaction. */
        return status == STATUS_NO_MEMORY ? status : STATUS_CONFLICT;
    }
    if (!action_same_context(context, action->context)) {
        const char *key = first_difference(context, action->context);
        return fail(error, STATUS_CONFLICT, "its \"%s\" setting has changed",
                    key != NULL ? key : first_difference(action->context, context));
    }
    return STATUS_OK;
}

static enum status check_decision(const struct policy_decision *now, const struct gate *then,
                                  struct error *error)
{
    if (now->effect == POLICY_DENY) {
        return fail(error, STATUS_CONFLICT, "the policy now denies it: %s", now->reason);
    }
    if (now->effect == POLICY_ASK && !requirements_cover(&then->requirements, now)) {
        return fail(error, STATUS_CONFLICT, "the policy now asks for a stricter approval");
    }
    return STATUS_OK;
}

enum status recheck_policy(const struct snapshot *snapshot, const struct action *action,
                           const struct policy_action *asked, struct error *error)
{
    bool is_asked_once = action_first_gate(action) == GATE_CHANGES;
    const struct gate *first = &action->gates[action_first_gate(action)];
    if (first->policy_record == snapshot->policy_record &&
        first->people_record == snapshot->people_record) {
        return STATUS_OK;
    }
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(action_decide_again(action, snapshot->policy, asked, &decision, error));
    TRY(check_decision(&decision, first, error));
    if (action->gate == GATE_RUN) {
        return STATUS_OK;
    }
    AUTO_DECISION struct policy_decision on_changes = {0};
    TRY(action_decide_changes(snapshot->policy, asked->profile, action, action->changes,
                              &on_changes, error));
    if (action->withheld != NULL) {
        TRY(verifier_verdicts_tighten(action->verdicts, asked->profile, &on_changes, error));
    }
    if (is_asked_once && on_changes.effect == POLICY_ASK) {
        return STATUS_OK;
    }
    return check_decision(&on_changes, &action->gates[GATE_CHANGES], error);
}

static enum status check_cover(const struct transaction *transaction, const struct action *action,
                               struct error *error)
{
    int64_t record = 0;
    AUTO_ACTION_HEADER struct action_header plan = {0};
    TRY(store_action_find(transaction->store, action->plan, &record, error));
    TRY(action_header_load(transaction->store, record, ACTION_HEADER_RECORDS, &plan, error));
    return plan_coverage_voters_stand(transaction->snapshot, &plan.action, &action->barred)
               ? STATUS_OK
               : fail(error, STATUS_CONFLICT,
                      "someone who approved its plan is no longer eligible");
}

static enum status check_approval(const struct transaction *transaction,
                                  const struct action *action, struct error *error)
{
    if (action->status == ACTION_PENDING || action->gates[action->gate].effect != POLICY_ASK) {
        return STATUS_OK;
    }
    if (action->grant != NULL && action->gate == GATE_RUN) {
        return grants_recheck(transaction, action, error);
    }
    if (action_is_covered_at(action, action->gate)) {
        return check_cover(transaction, action, error);
    }
    if (!quorum_is_met(transaction->snapshot, action,
                       &(struct quorum_question){.gate = action->gate})) {
        return fail(error, STATUS_CONFLICT, "someone who approved it is no longer eligible");
    }
    return STATUS_OK;
}

struct policy_action recheck_asked_of(const struct snapshot *snapshot, const struct action *action)
{
    return (struct policy_action){
        .agent = snapshot_name_of(snapshot, action->agent),
        .profile = snapshot_profile_of(snapshot, snapshot_find(snapshot, action->agent)),
        .tool = action->tool,
        .args = action->args,
        .enforcement = &action->enforcement,
        .is_untrusted = action->is_untrusted,
    };
}

enum status recheck_action(const struct transaction *transaction, const struct action *action,
                           struct error *error)
{
    const struct snapshot *snapshot = transaction->snapshot;
    if (action->args == NULL || (action->gate == GATE_CHANGES && action->changes == NULL)) {
        return fail(error, STATUS_CONFLICT, "its content is gone");
    }
    if (action_changes_policy(action)) {
        return action->gates[GATE_RUN].policy_record == snapshot->policy_record
                   ? STATUS_OK
                   : fail(error, STATUS_CONFLICT, "another policy has taken force since");
    }
    const struct principal *agent = snapshot_find(snapshot, action->agent);
    const struct policy_action asked = recheck_asked_of(snapshot, action);
    if (!principal_has_role(agent, ROLE_AGENT) || asked.profile == NULL) {
        return fail(error, STATUS_CONFLICT, "its agent is disabled, or has lost its profile");
    }
    TRY(recheck_policy(snapshot, action, &asked, error));
    TRY(check_context(transaction, action, &asked, error));
    return check_approval(transaction, action, error);
}

enum status recheck_or_end(struct transaction *transaction, struct action *action,
                           struct error *error)
{
    enum status status = recheck_action(transaction, action, error);
    if (status != STATUS_CONFLICT) {
        return status;
    }
    struct error cause = *error;
    error_prefix(&cause, "The action is stale");
    TRY(transition_end(transaction, action, ACTION_STALE, cause.message, error));
    *error = cause;
    return STATUS_CONFLICT;
}
