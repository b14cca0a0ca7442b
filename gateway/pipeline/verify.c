/* Verify: before the action is recorded or, where its effects can be withheld, beside its run. */
#include "approvals/model/verifier_verdicts.h"
#include "base/log.h"
#include "gateway/pipeline/stages.h"

bool stage_has_objection(const struct pipeline_call *call)
{
    return verifier_verdicts_object(call->heard.verdicts);
}

/* Verifiers are asked twice only if the profile has gained one. No `pass` then undoes an `ask`. */
static enum status add_answers(struct verification *heard, const struct verification *news,
                               struct error *error)
{
    for (size_t at = 0; at < json_array_size(news->verdicts); at++) {
        json_t *verdict = json_array_get(news->verdicts, at);
        const char *name = json_get_text(verdict, "name");
        enum verifier_verdict earlier = verifier_verdict_of(heard->verdicts, name);
        if (earlier != VERDICT_UNHEARD && earlier <= verifier_verdict_of(news->verdicts, name)) {
            continue;
        }
        for (size_t left = json_array_size(heard->verdicts); left > 0; left--) {
            if (slice_is(json_get_slice(json_array_get(heard->verdicts, left - 1), "name"), name)) {
                json_array_remove(heard->verdicts, left - 1);
            }
        }
        TRY(json_push(heard->verdicts, json_incref(verdict), error));
        json_t *finding = json_object_get(news->findings, name);
        json_object_del(heard->findings, name);
        TRY(finding == NULL ? STATUS_OK
                            : json_put(heard->findings, name, json_incref(finding), error));
    }
    return STATUS_OK;
}

static void heard(void *context)
{
    struct pipeline_call *call = context;
    struct submission *submission = &call->submission;
    verifiers_leave(call->pipeline->verifiers, submission->agent->id.text);
    struct error error;
    enum status status = STATUS_OK;
    if (call->heard.verdicts == NULL) {
        call->heard.verdicts = TAKE(call->verification.verdicts);
        call->heard.findings = TAKE(call->verification.findings);
    } else {
        status = add_answers(&call->heard, &call->verification, &error);
    }
    verification_release(&call->verification);
    submission->verdicts = call->heard.verdicts;
    submission->findings = call->heard.findings;
    if (status == STATUS_OK && queue_verifies_first(submission)) {
        status =
            fail(&error, STATUS_UNAVAILABLE, "its verifiers could not be heard out; send it again");
    }
    if (status == STATUS_OK) {
        stage_resume(call, STAGE_HOLD);
    } else {
        stage_fail(call, status, &error);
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
        .changes = execution->outcome.changes,
        .git = execution->outcome.git,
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
