/* Hold: on a worker, fix what a person would be approving besides the arguments. */
#include "approvals/model/verifier_verdicts.h"
#include "gateway/cluster/blob_store.h"
#include "gateway/pipeline/file_pins.h"
#include "gateway/pipeline/plan_previews.h"
#include "gateway/pipeline/requests/body_file.h"
#include "gateway/pipeline/review_files.h"
#include "gateway/pipeline/spool.h"
#include "gateway/pipeline/stages.h"
#include "gateway/tools/reading.h"

static bool may_be_held_with_files(const struct submission *submission)
{
    const struct policy_decision *decision = &submission->decision;
    return submission->context.workspace != NULL && decision->effect != POLICY_DENY &&
           !verifier_verdicts_deny(submission->verdicts) &&
           (decision->effect == POLICY_ASK || decision->charge_count > 0 ||
            verifier_verdicts_ask(submission->verdicts));
}

/* Inspecting is costly, so it is not done for an action that could not be held anyway. */
static enum status check_limits(struct pipeline_call *call, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(call->pipeline->state->ledger, &transaction, error));
    bool is_worth = false;
    TRY(queue_is_worth_inspecting(&transaction, &call->submission, &is_worth, error));
    call->submission.is_uninspected = !is_worth;
    return STATUS_OK;
}

static enum status note_failure(struct submission *submission, const struct tool_result *found,
                                struct error *error)
{
    if (found->end == TOOL_LOST) {
        return fail(error, STATUS_UNAVAILABLE, "%s", found->cause.message);
    }
    submission->failure = found->end == TOOL_SUCCEEDED ? NULL : found->cause.message;
    return STATUS_OK;
}

/* None of this runs the agent's code or changes the workspace. */
static enum status inspect(struct pipeline_call *call, struct error *error)
{
    struct submission *submission = &call->submission;
    if (call->upload != NULL) {
        return spool_keep_upload(call->pipeline->state->config, call->upload, submission->id.text,
                                 error);
    }
    /* Whatever the limits say, since a retry that joins an action needs no room. */
    if (body_file_is_at_hand(call)) {
        return body_file_stage(call, error);
    }
    if (submission->edit == NULL) {
        TRY(check_limits(call, error));
    }
    if (submission->is_uninspected) {
        return STATUS_OK;
    }
    const struct tool_call tool_call =
        tool_call_of(call->pipeline->tools, call->snapshot, &submission->asked,
                     &submission->context, &submission->id);
    /* A write to a draft is held as any call is. Its diff is for the draft's submission. */
    if (tool_of(call->tool)->is_change_set && submission->context.draft == NULL) {
        tool_execute(&tool_call, SANDBOX_WRITE_FILE, submission->asked.args, SANDBOX_STAGED,
                     &call->staging);
        submission->changes = call->staging.changes;
        TRY(note_failure(submission, &call->staging, error));
        if (submission->changes != NULL) {
            TRY(review_files_take(call->pipeline->state, submission->id.text, &call->staging, false,
                                  &submission->outline, error));
        }
        /* Its target is pinned if it has no diff to be held with, or its plan may cover it. */
        if (submission->failure != NULL ||
            (submission->changes != NULL && submission->step.plan == NULL)) {
            return STATUS_OK;
        }
    }
    pins_take(&tool_call, &call->pinning);
    submission->pins = call->pinning.result;
    TRY(note_failure(submission, &call->pinning, error));
    return plan_is_tool(call->tool) && submission->failure == NULL &&
                   submission->context.draft == NULL
               ? plan_previews_make(&tool_call, &submission->decision, submission->pins,
                                    &submission->previews, error)
               : STATUS_OK;
}

/*
 * People are to be asked about the file that will be read, and not about a link's name for it. A
 * plan's step and an approver's edit keep their arguments, which the log compares.
 */
static bool follows_link(struct pipeline_call *call)
{
    const struct submission *submission = &call->submission;
    if (call->followed_args != NULL || tool_of(call->tool)->is_for_drafts ||
        tool_of(call->tool)->reach != TOOL_READS || submission->is_uninspected ||
        submission->step.plan != NULL || submission->edit != NULL) {
        return false;
    }
    const struct tool_call tool_call =
        tool_call_of(call->pipeline->tools, call->snapshot, &submission->asked,
                     &submission->context, &submission->id);
    AUTO_JSON json_t *target =
        pins_find_target(&tool_call, json_get_text(submission->asked.args, "path"));
    call->followed_args = reading_args_with(submission->asked.args, "path", target);
    return call->followed_args != NULL;
}

static void inspect_on_worker(void *context)
{
    struct pipeline_call *call = context;
    struct error error;
    enum status status = inspect(call, &error);
    if (status == STATUS_OK && follows_link(call)) {
        stage_decide_again(call);
        return;
    }
    if (status == STATUS_OK &&
        (call->upload != NULL || call->has_body_file || call->submission.changes != NULL ||
         json_object_size(call->submission.previews) > 0)) {
        status = blob_store_keep_staged(call->pipeline->state, call->pipeline->writer,
                                        call->submission.id.text, NULL, &error);
    }
    if (status == STATUS_OK) {
        stage_resume(call, STAGE_RECORD);
    } else {
        spool_remove(call->pipeline->state->config, call->submission.id.text);
        stage_fail(call, status, &error);
    }
}

bool stage_hold(struct pipeline_call *call)
{
    /* Its body was not fetched, as nobody was to be asked. The policy may have changed since. */
    struct submission *submission = &call->submission;
    submission->is_uninspected |= submission->request.parent != NULL &&
                                  !body_file_is_at_hand(call) &&
                                  json_object_get(submission->asked.args, "body_sha256") != NULL;
    if (call->upload == NULL && !body_file_is_at_hand(call) &&
        !may_be_held_with_files(submission)) {
        return true;
    }
    stage_send_to_worker(call, inspect_on_worker);
    return false;
}
