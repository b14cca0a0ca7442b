#include "approvals/queue/recheck.h"

#include "approvals/ledger/action_header.h"
#include "approvals/model/plan_coverage.h"
#include "approvals/model/quorum.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/transition.h"

enum status recheck_context(const struct transaction *transaction, const struct action *action,
                            const struct policy_action *asked, struct error *error)
{
    AUTO_RUN_CONTEXT struct run_context context = {0};
    enum status status = ledger_describe(transaction->ledger, asked, &context, error);
    if (status != STATUS_OK) {
        /* A workspace that is out of order must fail its own actions, not the transaction. */
        return status == STATUS_NO_MEMORY ? status : STATUS_CONFLICT;
    }
    const char *key = run_context_difference(&context, &action->context);
    return key == NULL ? STATUS_OK
                       : fail(error, STATUS_CONFLICT, "its \"%s\" setting has changed", key);
}

static enum status check_plan_voters(const struct transaction *transaction,
                                     const struct action *action, struct error *error)
{
    AUTO_ACTION_HEADER struct action_header plan = {0};
    TRY(action_header_find(transaction->store, action->plan, &plan, error));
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
        return check_plan_voters(transaction, action, error);
    }
    if (!quorum_is_met(transaction->snapshot, action,
                       &(struct quorum_question){.gate = action->gate})) {
        return fail(error, STATUS_CONFLICT, "someone who approved it is no longer eligible");
    }
    return STATUS_OK;
}

static enum status check_all(const struct transaction *transaction, const struct action *action,
                             struct error *error)
{
    const struct snapshot *snapshot = transaction->snapshot;
    if (action_changes_policy(action)) {
        return action->gates[GATE_RUN].policy_record == snapshot->policy_record
                   ? STATUS_OK
                   : fail(error, STATUS_CONFLICT, "another policy has taken force since");
    }
    const struct principal *agent = snapshot_find(snapshot, action->agent);
    const struct policy_action asked = recheck_policy_input(snapshot, action);
    if (!principal_has_role(agent, ROLE_AGENT) || asked.profile == NULL) {
        return fail(error, STATUS_CONFLICT, "its agent is disabled, or has lost its profile");
    }
    TRY(recheck_policy(snapshot, action, &asked, error));
    TRY(recheck_context(transaction, action, &asked, error));
    return check_approval(transaction, action, error);
}

enum status recheck_action(const struct transaction *transaction, const struct action *action,
                           struct error *error)
{
    if (action->args == NULL || (action->gate == GATE_CHANGES && action->changes == NULL)) {
        return fail(error, STATUS_CONFLICT, "its content is gone");
    }
    return check_all(transaction, action, error);
}

enum status recheck_outline(const struct transaction *transaction, const struct action *action,
                            struct error *error)
{
    if (action->args == NULL || action->changes != NULL || action->outline == NULL) {
        return recheck_action(transaction, action, error);
    }
    if (!recheck_policy_needs_changes(transaction->snapshot, action)) {
        return check_all(transaction, action, error);
    }
    AUTO_ACTION struct action whole = {0};
    TRY(queue_load_at(transaction, action_last_record(action), &whole, error));
    return recheck_action(transaction, &whole, error);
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
