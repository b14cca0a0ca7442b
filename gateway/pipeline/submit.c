/* The first half of the way: decide, verify, hold, record. execute.c goes on from there. */
#include "gateway/pipeline/submit.h"

#include "approvals/model/verifier_verdicts.h"
#include "gateway/cluster/blob_store.h"
#include "gateway/mcp/client/upstream.h"
#include "gateway/pipeline/file_pins.h"
#include "gateway/pipeline/spool.h"
#include "gateway/tools/tool.h"

#define MOST_DECISIONS 16

/* Decide: on the thread that received the request. */

static void forget_decision(struct pipeline_call *call)
{
    struct submission *submission = &call->submission;
    policy_decision_release(&submission->decision);
    json_decref(TAKE(submission->asked.args));
    json_decref(TAKE(submission->context));
    verification_release(&call->verification);
    submission->verdicts = NULL;
    submission->findings = NULL;
    submission->pins = NULL;
    submission->changes = NULL;
    submission->failure = NULL;
    submission->is_uninspected = false;
    tool_result_release(&call->inspection);
    call->inspection = (struct tool_result){0};
    cleanup_snapshot(&call->snapshot);
    call->snapshot = NULL;
    call->first_list.until_ms = 0;
}

void pipeline_call_release(struct pipeline_call *call)
{
    forget_decision(call);
    action_release(&call->action);
}

/* A digest should bind the tool's definition, so a call just after the start waits for that. */
static void note_first_list(struct pipeline_call *call)
{
    const char *tool = plan_is_tool(call->tool) ? NULL : call->tool;
    if (upstreams_first_list_due_ms(call->gateway, tool) != 0) {
        call->first_list_version = waiters_version(call->gateway->waiters, UPSTREAMS_TOPIC);
        call->first_list.until_ms = upstreams_first_list_due_ms(call->gateway, tool);
    }
}

/* A caller's own tool takes other arguments, so a profile that lacks it is the likelier fault. */
static enum status normalize(struct policy_action *asked, json_t *args, struct error *error)
{
    enum status status = policy_normalize(asked->profile, asked->tool, args, &asked->args, error);
    enum policy_enforcement offered = POLICY_ENFORCED_BY_SANDBOX;
    if (status == STATUS_INVALID && asked->enforcement != NULL &&
        *asked->enforcement == POLICY_ENFORCED_BY_CALLER &&
        (!policy_offers_tool(asked->profile, asked->tool, &offered) ||
         offered != POLICY_ENFORCED_BY_CALLER)) {
        return fail_within(error, status, "the agent's profile has no such tool in caller_tools");
    }
    return status;
}

enum status pipeline_decide(struct pipeline_call *call, struct snapshot *snapshot,
                            struct error *error)
{
    forget_decision(call);
    struct submission *submission = &call->submission;
    call->snapshot = snapshot_hold(snapshot);
    submission->snapshot = snapshot;
    submission->agent = snapshot_find(snapshot, call->agent);
    if (!principal_has_role(submission->agent, ROLE_AGENT)) {
        return fail(error, STATUS_FORBIDDEN, "the agent is disabled");
    }
    struct policy_action *asked = &submission->asked;
    asked->agent = submission->agent->name;
    asked->profile = snapshot_profile_of(snapshot, submission->agent);
    asked->tool = call->tool;
    asked->enforcement = call->enforcement;
    TRY(normalize(asked, call->args, error));
    TRY(policy_decide(snapshot->policy, asked, NULL, &submission->decision, error));
    if (submission->decision.enforcement == POLICY_ENFORCED_BY_SANDBOX && call->upload == NULL &&
        json_object_get(asked->args, "upload") != NULL) {
        return fail(error, STATUS_INVALID,
                    "an upload is sent with PUT /v1/interpreters/NAME/variables/VARIABLE");
    }
    TRY(id_generate(ID_ACTION, &submission->id, error));
    if (submission->decision.enforcement == POLICY_ENFORCED_BY_GATEWAY &&
        submission->decision.effect != POLICY_DENY) {
        note_first_list(call);
    }

    struct policy_action decided = *asked;
    decided.enforcement = &submission->decision.enforcement;
    return ledger_describe(call->gateway->state.ledger, &decided, &submission->context, error);
}

/* Hold: on a worker, fix what a person would be approving besides the arguments. */

static bool may_be_held_with_files(const struct submission *submission)
{
    const struct policy_decision *decision = &submission->decision;
    return json_object_get(submission->context, "workspace") != NULL &&
           (decision->effect == POLICY_ASK || decision->charge_count > 0 ||
            verifier_verdicts_ask(submission->verdicts));
}

/* Inspecting is costly, so it is not done for an action that could not be held anyway. */
static enum status check_limits(struct pipeline_call *call, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(call->gateway->state.ledger, &transaction, error));
    enum status status = queue_check_limits(&transaction, &call->submission, error);
    call->submission.is_uninspected = status == STATUS_THROTTLED;
    return status == STATUS_THROTTLED ? STATUS_OK : status;
}

/* Neither of these runs the agent's code or changes the workspace. */
static enum status inspect(struct pipeline_call *call, struct error *error)
{
    struct submission *submission = &call->submission;
    if (call->upload != NULL) {
        return spool_keep_upload(&call->gateway->state.config, call->upload, submission->id.text,
                                 error);
    }
    if (submission->edit == NULL) {
        TRY(check_limits(call, error));
    }
    if (submission->is_uninspected) {
        return STATUS_OK;
    }
    struct tool_result *found = &call->inspection;
    const struct tool_call tool_call = tool_call_of(
        call->gateway, call->snapshot, &submission->asked, submission->context, &submission->id);
    if (strcmp(call->tool, "write_file") == 0) {
        tool_execute(&tool_call, SANDBOX_WRITE_FILE, submission->asked.args, SANDBOX_STAGED, found);
        submission->changes = found->changes;
    } else {
        pins_take(&tool_call, found);
        submission->pins = found->result;
    }
    if (found->end == TOOL_LOST) {
        return fail(error, STATUS_UNAVAILABLE, "%s", found->cause.message);
    }
    submission->failure = found->end == TOOL_SUCCEEDED ? NULL : found->cause.message;
    return STATUS_OK;
}

/* Record: on the writer. */

static enum status record(struct transaction *transaction, void *context, struct error *error)
{
    struct pipeline_call *call = context;
    return queue_submit(transaction, &call->submission, &call->action, error);
}

static void send_to_worker(struct pipeline_call *call, void (*run)(void *call))
{
    struct error error;
    call->task = (struct worker_task){.run = run, .context = call, .owner = id_from(call->agent)};
    enum status status = workers_send(call->gateway->workers, &call->task, &error);
    if (status != STATUS_OK) {
        call->done(call->context, status, &error);
    }
}

static void decide_again(void *context)
{
    struct pipeline_call *call = context;
    struct error error;
    AUTO_TRANSACTION struct transaction transaction = {0};
    enum status status =
        transaction_begin_reading(call->gateway->state.ledger, &transaction, &error);
    if (status == STATUS_OK) {
        status = pipeline_decide(call, transaction.snapshot, &error);
    }
    if (status == STATUS_OK) {
        pipeline_submit(call);
    } else {
        call->done(call->context, status, &error);
    }
}

static void recorded(struct writer_command *command)
{
    struct pipeline_call *call = command->context;
    const struct submission *submission = &call->submission;
    /* One that a budget or a grant lets run stages its write again, in the same folder. */
    bool is_open = call->action.status == ACTION_PENDING || call->action.status == ACTION_APPROVED;
    bool needs_folder = command->status == STATUS_OK && is_open && !submission->is_repeat;
    if ((submission->changes != NULL || call->upload != NULL) && !needs_folder) {
        spool_remove_later(&call->gateway->state.config, call->gateway->workers,
                           submission->id.text);
    }
    if (command->status != STATUS_OK || !submission->is_outdated) {
        call->done(call->context, command->status, &command->error);
    } else if (++call->attempts < MOST_DECISIONS) {
        send_to_worker(call, decide_again);
    } else {
        error_set(&command->error, "the policy or the people keep changing; try again");
        call->done(call->context, STATUS_UNAVAILABLE, &command->error);
    }
}

static void send_to_writer(struct pipeline_call *call)
{
    call->command = (struct writer_command){.apply = record, .done = recorded, .context = call};
    writer_send(call->gateway->writer, &call->command);
}

static void inspect_and_record(void *context)
{
    struct pipeline_call *call = context;
    struct error error;
    enum status status = inspect(call, &error);
    if (status == STATUS_OK && (call->upload != NULL || call->submission.changes != NULL)) {
        status = blob_store_keep_staged(call->gateway, call->submission.id.text, NULL, &error);
    }
    if (status == STATUS_OK) {
        send_to_writer(call);
    } else {
        call->done(call->context, status, &error);
    }
}

static void hold_and_record(struct pipeline_call *call)
{
    if (call->upload != NULL || may_be_held_with_files(&call->submission)) {
        send_to_worker(call, inspect_and_record);
    } else {
        send_to_writer(call);
    }
}

/* Verify, where that cannot wait for the run: asked on a worker, and heard on another thread. */

static void heard(void *context)
{
    struct pipeline_call *call = context;
    struct submission *submission = &call->submission;
    verifiers_leave(call->gateway->verifiers, submission->agent->id.text);
    submission->verdicts = call->verification.verdicts;
    submission->findings = call->verification.findings;
    if (queue_verifies_first(submission)) {
        struct error error;
        error_set(&error, "its verifiers could not be heard out; send it again");
        call->done(call->context, STATUS_UNAVAILABLE, &error);
    } else {
        hold_and_record(call);
    }
}

static enum status ask_verifiers(struct pipeline_call *call, struct error *error)
{
    struct submission *submission = &call->submission;
    bool is_worth = false;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(call->gateway->state.ledger, &transaction, error));
    TRY(queue_is_worth_verifying(&transaction, submission, &is_worth, error));
    transaction_end(&transaction);
    if (!is_worth) {
        send_to_writer(call);
        return STATUS_OK;
    }
    const struct verifier_request request = {
        .id = submission->id.text,
        .agent = submission->agent,
        .tool = call->tool,
        .enforcement = submission->decision.enforcement,
        .args = submission->asked.args,
        .context = submission->context,
        .reason = submission->reason,
        .conversation = submission->conversation,
        .on_behalf_of = submission->on_behalf_of,
        .plan = submission->step.plan,
        .is_untrusted = submission->asked.is_untrusted,
    };
    struct verifiers *verifiers = call->gateway->verifiers;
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
        call->done(call->context, status, &error);
    }
}

static void end_first_list_wait(void *context)
{
    struct pipeline_call *call = context;
    if (call->first_list.is_over) {
        call->first_list.until_ms = 0;
        pipeline_submit(call);
    } else {
        send_to_worker(call, decide_again);
    }
}

void pipeline_submit(struct pipeline_call *call)
{
    if (call->first_list.until_ms != 0) {
        call->first_list = (struct waiter){.topic = UPSTREAMS_TOPIC,
                                           .until_ms = call->first_list.until_ms,
                                           .client_fd = -1,
                                           .wake = end_first_list_wait,
                                           .context = call};
        waiters_add(call->gateway->waiters, &call->first_list, call->first_list_version);
    } else if (queue_verifies_first(&call->submission)) {
        send_to_worker(call, verify_first);
    } else {
        hold_and_record(call);
    }
}
