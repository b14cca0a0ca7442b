#include "approvals/queue/admission.h"

#include "approvals/model/person_names.h"
#include "approvals/model/plan_coverage.h"
#include "approvals/model/verifier_verdicts.h"
#include "approvals/queue/limits.h"
#include "approvals/queue/observers.h"
#include "approvals/queue/transition.h"

void admission_release(struct admission *admission)
{
    action_release(&admission->parent);
    budget_facts_release(&admission->spent);
    string_list_release(&admission->barred);
    grant_search_release(&admission->grants);
}

enum status admission_find_loss(const struct transaction *transaction,
                                struct submission *submission, struct error *loss,
                                struct error *error)
{
    TRY_OBSERVERS(admit, transaction, submission, loss, error);
    return STATUS_OK;
}

struct account {
    const struct transaction *transaction;
    const char *agent;
};

/* On the writer, where nobody can spend in between, which is what makes budgets exact. */
static enum status read_spent(const void *context, const struct policy_charge *charge,
                              double *spent, struct error *error)
{
    const struct account *account = context;
    return limits_read_spent(account->transaction, account->agent, charge->rule, charge->window_ms,
                             spent, error);
}

static enum status deny_as_frozen(struct policy_decision *decision, struct error *error)
{
    enum policy_enforcement enforcement = decision->enforcement;
    policy_decision_release(decision);
    *decision = (struct policy_decision){
        .effect = POLICY_DENY,
        .enforcement = enforcement,
        .reason = strdup("An admin has frozen this agent. Nothing is allowed until it is thawed."),
    };
    return decision->reason == NULL ? fail_memory(error) : STATUS_OK;
}

/* Looks for votes that answer the policy's question already. None answers a verifier's. */
static enum status find_earlier_votes(const struct transaction *transaction,
                                      const struct submission *submission,
                                      struct admission *admission, struct error *error)
{
    if (verifier_verdicts_ask(submission->verdicts) || submission->asked.is_untrusted ||
        plan_is_tool(submission->asked.tool)) {
        return STATUS_OK;
    }
    bool lacks_pins = submission->failure != NULL || submission->is_uninspected;
    const struct coverage_query query = {
        .place = submission->step.place,
        .asked = &submission->asked,
        .decision = &submission->decision,
        .context = &submission->context,
        .barred = &admission->barred,
        .files = admission->is_forecast ? COVERAGE_FILES_UNCHECKED
                 : lacks_pins           ? COVERAGE_FILES_UNREADABLE
                                        : COVERAGE_FILES_PINNED,
        .pins = submission->pins,
        .expected = submission->step.expected,
    };
    bool may_be_covered = submission->step.plan != NULL && submission->edit == NULL;
    if (may_be_covered) {
        TRY_OBSERVERS(limit_coverage, transaction, submission, &may_be_covered, error);
    }
    struct coverage by_plan = {0};
    if (may_be_covered) {
        AUTO_ACTION struct action plan = {0};
        TRY(queue_load(transaction, submission->step.plan, &plan, error));
        TRY(plan_coverage_holds(transaction->snapshot, &plan, &query, &by_plan, error));
    }
    admission->is_covered = by_plan.holds;
    TRY(by_plan.holds ? STATUS_OK
                      : grants_find(transaction, submission->agent->id.text, &query,
                                    &admission->grants, error));
    admission->lapse = by_plan.lapse.message[0] != '\0' ? by_plan.lapse : admission->grants.lapse;
    return STATUS_OK;
}

/* So that the agent and the approver can tell why they are asked again. */
static enum status tell_lapse(const struct error *lapse, struct policy_decision *decision,
                              struct error *error)
{
    if (lapse->message[0] == '\0') {
        return STATUS_OK;
    }
    AUTO_JSON json_t *valid = json_from_bytes(slice_of(lapse->message));
    AUTO_BUFFER struct buffer reason = buffer_make(AUDIT_PAYLOAD_LIMIT);
    buffer_printf(&reason, "%s %s", decision->reason, json_slice(valid).data);
    free(TAKE(decision->reason));
    return buffer_take(&reason, &decision->reason, error);
}

enum status admission_decide(const struct transaction *transaction, struct submission *submission,
                             struct admission *admission, struct error *error)
{
    const struct snapshot *snapshot = submission->snapshot;
    struct policy_decision *decision = &submission->decision;
    const struct account account = {transaction, submission->agent->id.text};
    admission->conversation = submission->conversation;
    admission->on_behalf_of = submission->on_behalf_of;
    admission->is_frozen = snapshot_is_frozen(snapshot, submission->agent->id.text);
    TRY(admission->is_frozen ? deny_as_frozen(decision, error)
                             : budgets_settle(snapshot->policy, &submission->asked, read_spent,
                                              &account, &admission->spent, decision, error));
    TRY(verifier_verdicts_tighten(submission->verdicts, submission->asked.profile, decision,
                                  error));
    TRY_OBSERVERS(inherit, transaction, submission, admission, error);
    if (decision->effect == POLICY_DENY) {
        admission->status = ACTION_DENIED;
        return STATUS_OK;
    }
    TRY(admission_find_loss(transaction, submission, &admission->loss, error));
    if (admission->loss.message[0] != '\0') {
        decision->charge_count = 0;
        admission->status = ACTION_FAILED;
        return STATUS_OK;
    }
    const char *owner = policy_owner_of(snapshot->policy, submission->agent->name);
    TRY(person_include_meant(snapshot, slice_of(owner), &admission->barred, error));
    TRY(person_include_meant(snapshot, slice_of(admission->on_behalf_of), &admission->barred,
                             error));
    if (decision->effect == POLICY_ASK) {
        TRY(find_earlier_votes(transaction, submission, admission, error));
    }
    if (decision->effect == POLICY_ASK && admission->grants.grant.id.text[0] == '\0' &&
        !admission->is_covered) {
        admission->status = submission->failure == NULL ? ACTION_PENDING : ACTION_FAILED;
        TRY(tell_lapse(&admission->lapse, decision, error));
    } else {
        admission->status = decision->enforcement == POLICY_ENFORCED_BY_CALLER ? ACTION_AUTHORIZED
                                                                               : ACTION_APPROVED;
    }
    return STATUS_OK;
}

enum status queue_foresee(const struct transaction *transaction, struct submission *submission,
                          enum action_status *status, struct id *grant, struct error *error)
{
    CLEANUP(admission_release) struct admission admission = {.is_forecast = true};
    TRY(admission_decide(transaction, submission, &admission, error));
    *status = admission.status;
    *grant = admission.grants.grant.id;
    return STATUS_OK;
}
