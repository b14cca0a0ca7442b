/* Decide: on the thread that received the request. */
#include "gateway/pipeline/draft_choice.h"
#include "gateway/pipeline/spool.h"
#include "gateway/pipeline/stages.h"

static void forget_decision(struct pipeline_call *call)
{
    struct submission *submission = &call->submission;
    policy_decision_release(&submission->decision);
    json_decref(TAKE(submission->asked.args));
    run_context_release(&submission->context);
    if (!stage_has_objection(call)) {
        verification_release(&call->heard);
    }
    submission->verdicts = call->heard.verdicts;
    submission->findings = call->heard.findings;
    submission->pins = NULL;
    submission->changes = NULL;
    submission->failure = NULL;
    submission->is_uninspected = false;
    call->has_body_file = false;
    json_decref(TAKE(submission->outline));
    json_decref(TAKE(submission->previews));
    tool_result_release(&call->staging);
    tool_result_release(&call->pinning);
    call->staging = call->pinning = (struct tool_result){0};
    cleanup_snapshot(&call->snapshot);
    call->snapshot = NULL;
    call->first_list.until_ms = 0;
}

void pipeline_call_release(struct pipeline_call *call)
{
    verification_release(&call->heard);
    forget_decision(call);
    json_decref(call->followed_args);
    action_release(&call->action);
}

/* A digest should bind the tool's definition, so a call just after the start waits for that. */
static void note_first_list(struct pipeline_call *call)
{
    const char *tool = plan_is_tool(call->tool) ? NULL : call->tool;
    if (upstreams_first_list_due_ms(call->pipeline->tools->upstreams, tool) != 0) {
        call->first_list_version = waiters_version(call->pipeline->waiters, UPSTREAMS_TOPIC);
        call->first_list.until_ms =
            upstreams_first_list_due_ms(call->pipeline->tools->upstreams, tool);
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

/* An objection stays with the id that its verifier was told. */
static enum status name_action(struct pipeline_call *call, struct error *error)
{
    return stage_has_objection(call) ? STATUS_OK
                                     : id_generate(ID_ACTION, &call->submission.id, error);
}

/* A request by code is decided by whether it gets a secret, which its context says. */
static enum status decide_by_code(struct pipeline_call *call, struct error *error)
{
    static const enum policy_enforcement enforcement = POLICY_ENFORCED_BY_GATEWAY;
    struct submission *submission = &call->submission;
    struct policy_action *asked = &submission->asked;
    TRY(policy_normalize_by_code(call->args, &asked->args, error));
    asked->sender = POLICY_SENT_BY_CODE;
    struct policy_action described = *asked;
    described.enforcement = &enforcement;
    TRY(ledger_describe(call->pipeline->state->ledger, &described, &submission->context, error));
    asked->sender = run_context_sender(&submission->context);
    TRY(policy_decide(call->snapshot->policy, asked, NULL, &submission->decision, error));
    return name_action(call, error);
}

enum status pipeline_decide(struct pipeline_call *call, struct snapshot *snapshot,
                            struct error *error)
{
    struct snapshot *held = snapshot_hold(snapshot); /* first, as it may be the call's own */
    forget_decision(call);
    call->snapshot = held;
    struct submission *submission = &call->submission;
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
    if (submission->request.parent != NULL || asked->sender != POLICY_SENT_BY_AGENT) {
        return decide_by_code(call, error);
    }
    TRY(normalize(asked, call->followed_args != NULL ? call->followed_args : call->args, error));
    TRY(policy_decide(snapshot->policy, asked, NULL, &submission->decision, error));
    if (submission->decision.enforcement == POLICY_ENFORCED_BY_SANDBOX && call->upload == NULL &&
        json_object_get(asked->args, "upload") != NULL) {
        return fail(error, STATUS_INVALID,
                    "an upload is sent with PUT /v1/interpreters/NAME/variables/VARIABLE");
    }
    TRY(draft_choose(call, error));
    TRY(name_action(call, error));
    if (submission->decision.enforcement == POLICY_ENFORCED_BY_GATEWAY &&
        submission->decision.effect != POLICY_DENY) {
        note_first_list(call);
    }

    struct policy_action decided = *asked;
    decided.enforcement = &submission->decision.enforcement;
    return ledger_describe(call->pipeline->state->ledger, &decided, &submission->context, error);
}

static void decide_again(void *context)
{
    struct pipeline_call *call = context;
    struct ledger *ledger = call->pipeline->state->ledger;
    /* Not later, as the next decision may stage its files in the same folder. */
    spool_remove(call->pipeline->state->config, call->submission.id.text);
    struct error error;
    AUTO_TRANSACTION struct transaction transaction = {0};
    enum status status = transaction_begin_reading(ledger, &transaction, &error);
    if (status == STATUS_OK) {
        pipeline_submit(call, transaction.snapshot);
    } else {
        stage_fail(call, status, &error);
    }
}

void stage_decide_again(struct pipeline_call *call)
{
    stage_send_to_worker(call, decide_again);
}

static void end_first_list_wait(void *context)
{
    struct pipeline_call *call = context;
    if (call->first_list.is_over) {
        stage_resume(call, STAGE_VERIFY);
    } else {
        stage_decide_again(call);
    }
}

bool stage_decide(struct pipeline_call *call)
{
    struct error error;
    enum status status = pipeline_decide(call, call->snapshot, &error);
    if (status != STATUS_OK) {
        stage_fail(call, status, &error);
        return false;
    }
    if (call->first_list.until_ms == 0) {
        return true;
    }
    call->first_list = (struct waiter){.topic = UPSTREAMS_TOPIC,
                                       .until_ms = call->first_list.until_ms,
                                       .client_fd = -1,
                                       .wake = end_first_list_wait,
                                       .context = call};
    waiters_add(call->pipeline->waiters, &call->first_list, call->first_list_version);
    return false;
}
