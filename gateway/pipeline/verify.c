/* Verify: before the action is recorded or, where its effects can be withheld, beside its run. */
#include "base/log.h"
#include "gateway/pipeline/stages.h"

static void heard(void *context)
{
    struct pipeline_call *call = context;
    struct submission *submission = &call->submission;
    verifiers_leave(call->pipeline->verifiers, submission->agent->id.text);
    submission->verdicts = call->verification.verdicts;
    submission->findings = call->verification.findings;
    if (queue_verifies_first(submission)) {
        struct error error;
        error_set(&error, "its verifiers could not be heard out; send it again");
        stage_fail(call, STATUS_UNAVAILABLE, &error);
    } else {
        stage_resume(call, STAGE_HOLD);
    }
}

static enum status ask_verifiers(struct pipeline_call *call, struct error *error)
{
    struct submission *submission = &call->submission;
    bool is_worth = false;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(call->pipeline->state->ledger, &transaction, error));
    TRY(queue_is_worth_verifying(&transaction, submission, &is_worth, error));
    transaction_end(&transaction);
    if (!is_worth) {
        stage_resume(call, STAGE_RECORD);
        return STATUS_OK;
    }
    const struct verifier_request request = {
        .id = submission->id.text,
        .agent = submission->agent,
        .tool = call->tool,
        .enforcement = submission->decision.enforcement,
        .args = submission->asked.args,
        .context = &submission->context,
        .reason = submission->reason,
        .conversation = submission->conversation,
        .on_behalf_of = submission->on_behalf_of,
        .plan = submission->step.plan,
        .is_untrusted = submission->asked.is_untrusted,
    };
    struct verifiers *verifiers = call->pipeline->verifiers;
    const struct policy_profile *profile = submission->asked.profile;
    submission->retry_after_ms = SECOND_MS;
    TRY(verifiers_enter(verifiers, request.agent->id.text, profile->limits.pending, error));
    call->verification = (struct verification){.cancel_fd = -1, .done = heard, .context = call};
    enum status status = verifiers_ask(verifiers, &request, profile, &call->verification, error);
    if (status != STATUS_OK) {
        verifiers_leave(verifiers, request.agent->id.text);
    }
    return status;
}

static void verify_first(void *context)
{
    struct pipeline_call *call = context;
    struct error error;
    enum status status = ask_verifiers(call, &error);
    if (status != STATUS_OK) {
        stage_fail(call, status, &error);
    }
}

bool stage_verify(struct pipeline_call *call)
{
    if (!queue_verifies_first(&call->submission)) {
        return true;
    }
    stage_send_to_worker(call, verify_first);
    return false;
}

bool stage_verify_beside(struct execution *execution)
{
    const struct pipeline_run *run = execution->run;
    const struct action *action = &run->action;
    const struct verifier_request request = {
        .id = action->id.text,
        .agent = snapshot_find(run->snapshot, action->agent),
        .tool = action->tool,
        .enforcement = action->enforcement,
        .args = action->args,
        .context = &action->context,
        .reason = action->reason,
        .conversation = action->conversation,
        .on_behalf_of = action->on_behalf_of,
        .plan = action->plan,
        .is_untrusted = action->is_untrusted,
    };
    struct error error;
    if (verifiers_begin_beside(run->pipeline->verifiers, &request, execution->call.asked->profile,
                               run->cancel_fd, &execution->beside, &error) != STATUS_OK) {
        log_error("%s is not run, as its verifiers cannot be asked: %s", action->id.text,
                  error.message);
        return false;
    }
    return true;
}
