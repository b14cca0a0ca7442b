#include "gateway/pipeline.h"

#include "base/log.h"
#include "gateway/staging.h"
#include "gateway/tools/tool.h"
#include "gateway/upstream/upstream.h"

#define MOST_DECISIONS 16
#define RECORD_RETRY_US 250000

/* Decide: on the thread that received the request. */

static void forget_decision(struct pipeline_call *call)
{
    struct submission *submission = &call->submission;
    policy_decision_release(&submission->decision);
    json_decref(TAKE(submission->asked.args));
    json_decref(TAKE(submission->context));
    submission->pins = NULL;
    submission->changes = NULL;
    submission->failure = NULL;
    submission->is_uninspected = false;
    sandbox_outcome_release(&call->inspection);
    call->inspection = (struct sandbox_outcome){0};
    cleanup_authority(&call->authority);
    call->authority = NULL;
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
    if (upstreams_first_list_due_ms(call->gateway, call->tool) != 0) {
        call->first_list_version = waiters_version(call->gateway->waiters, UPSTREAMS_TOPIC);
        call->first_list.until_ms = upstreams_first_list_due_ms(call->gateway, call->tool);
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

enum status pipeline_decide(struct pipeline_call *call, struct authority *authority,
                            struct error *error)
{
    forget_decision(call);
    struct submission *submission = &call->submission;
    call->authority = authority_hold(authority);
    submission->authority = authority;
    submission->agent = authority_find(authority, call->agent);
    if (!principal_has_role(submission->agent, ROLE_AGENT)) {
        return fail(error, STATUS_FORBIDDEN, "the agent is disabled");
    }
    struct policy_action *asked = &submission->asked;
    asked->agent = submission->agent->name;
    asked->profile = authority_profile_of(authority, submission->agent);
    asked->tool = call->tool;
    asked->enforcement = call->enforcement;
    TRY(normalize(asked, call->args, error));
    TRY(policy_decide(authority->policy, asked, NULL, &submission->decision, error));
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

static struct tool_call call_of(const struct gateway *gateway, const struct authority *authority,
                                const struct policy_action *asked, const json_t *context,
                                const struct id *action)
{
    return (struct tool_call){
        .config = &gateway->state.config,
        .executor = gateway->executor,
        .gateway_port = gateway->port,
        .policy = authority->policy,
        .asked = asked,
        .context = context,
        .action = action->text,
        .cancel_fd = -1,
    };
}

/* Leaves `outcome->result` NULL if the arguments name no path. */
static void fingerprint_named_files(const struct tool_call *call, struct sandbox_outcome *outcome)
{
    AUTO_STRINGS struct string_list paths = {0};
    if (policy_named_paths(call->asked, &paths, &outcome->cause) != STATUS_OK) {
        outcome->end = SANDBOX_FAILED;
    } else if (paths.count == 0) {
        outcome->end = SANDBOX_SUCCEEDED;
    } else {
        AUTO_JSON json_t *args = json_pack("{so}", "paths", json_from_strings(&paths));
        tool_execute(call, SANDBOX_HASH_FILES, args, SANDBOX_READ_ONLY, outcome);
    }
}

static bool may_be_held_in_sandbox(const struct policy_decision *decision)
{
    return decision->enforcement == POLICY_ENFORCED_BY_SANDBOX &&
           (decision->effect == POLICY_ASK || decision->charge_count > 0);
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
    if (submission->edit == NULL) {
        TRY(check_limits(call, error));
    }
    if (submission->is_uninspected) {
        return STATUS_OK;
    }
    struct sandbox_outcome *found = &call->inspection;
    const struct tool_call tool_call = call_of(call->gateway, call->authority, &submission->asked,
                                               submission->context, &submission->id);
    if (strcmp(call->tool, "write_file") == 0) {
        tool_execute(&tool_call, SANDBOX_WRITE_FILE, submission->asked.args, SANDBOX_STAGED, found);
        submission->changes = found->changes;
    } else {
        fingerprint_named_files(&tool_call, found);
        submission->pins = found->result;
    }
    if (found->end == SANDBOX_LOST) {
        return fail(error, STATUS_UNAVAILABLE, "%s", found->cause.message);
    }
    submission->failure = found->end == SANDBOX_SUCCEEDED ? NULL : found->cause.message;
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
        status = pipeline_decide(call, transaction.authority, &error);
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
    if (submission->changes != NULL && !needs_folder) {
        staging_discard_later(&call->gateway->state.config, call->gateway->workers,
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
    if (status == STATUS_OK) {
        send_to_writer(call);
    } else {
        call->done(call->context, status, &error);
    }
}

static void end_first_list_wait(void *context)
{
    struct pipeline_call *call = context;
    if (call->first_list.is_over) {
        send_to_writer(call);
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
    } else if (may_be_held_in_sandbox(&call->submission.decision)) {
        send_to_worker(call, inspect_and_record);
    } else {
        send_to_writer(call);
    }
}

/* Run, and record again: on a runner, after the writer has committed the start. */

struct progress {
    const struct pipeline_run *run;
    const struct run_report *report; /* NULL: the apply is about to begin */
    struct action after;
};

static enum status record_progress(struct transaction *transaction, void *context,
                                   struct error *error)
{
    struct progress *progress = context;
    const struct pipeline_run *run = progress->run;
    action_release(&progress->after);
    return progress->report == NULL ? runs_begin_apply(transaction, run->node, run->action.id.text,
                                                       &progress->after, error)
                                    : runs_report(transaction, run->node, run->action.id.text,
                                                  progress->report, &progress->after, error);
}

/* Insists, since this is the only witness of the outcome. False if the lease is left to lapse. */
static bool advance(struct pipeline_run *run, const struct run_report *report)
{
    struct progress progress = {.run = run, .report = report};
    struct error error;
    enum status status = STATUS_OK;
    while ((status = writer_call(run->gateway->writer, record_progress, &progress, &error)) ==
               STATUS_UNAVAILABLE &&
           !atomic_load(run->is_abandoned)) {
        usleep(RECORD_RETRY_US);
    }
    if (status != STATUS_OK) {
        log_error("the outcome of %s is not recorded: %s", run->action.id.text, error.message);
        action_release(&progress.after);
        return false;
    }
    action_release(&run->action);
    run->action = progress.after;
    return true;
}

static bool report(struct pipeline_run *run, const struct sandbox_outcome *outcome)
{
    static const enum action_status statuses[] = {
        [SANDBOX_LOST] = ACTION_UNKNOWN,     [SANDBOX_SUCCEEDED] = ACTION_SUCCEEDED,
        [SANDBOX_FAILED] = ACTION_FAILED,    [SANDBOX_CANCELLED] = ACTION_CANCELLED,
        [SANDBOX_NOT_BUILT] = ACTION_FAILED, [SANDBOX_REFUSED] = ACTION_DENIED,
        [SANDBOX_DRIFTED] = ACTION_STALE,
    };
    struct run_report told = {
        .status = statuses[outcome->end],
        .cause = outcome->cause.message[0] == '\0' ? NULL : outcome->cause.message,
        .result = outcome->result, /* an apply has none, and then the run's stands */
    };
    if (run->action.gate == GATE_RUN) {
        told.hosts = outcome->hosts;
        told.layers = &outcome->layers;
        told.changes = outcome->changes;
    }
    return advance(run, &told);
}

static const char *first_changed_file(const json_t *pinned, const json_t *found)
{
    const char *path = NULL;
    json_t *fingerprint = NULL;
    json_object_foreach ((json_t *)pinned, path, fingerprint) {
        if (!json_same(fingerprint, json_object_get(found, path))) {
            return path;
        }
    }
    return NULL;
}

/* False, with the outcome filled, unless every file that the action names is as it was. */
static bool pins_hold(const struct tool_call *call, struct sandbox_outcome *outcome)
{
    const json_t *pinned = json_object_get(call->context, "files");
    if (pinned == NULL) {
        return true;
    }
    AUTO_OUTCOME struct sandbox_outcome found = {0};
    fingerprint_named_files(call, &found);
    if (found.end != SANDBOX_SUCCEEDED) {
        outcome->end = found.end == SANDBOX_CANCELLED ? SANDBOX_CANCELLED : SANDBOX_NOT_BUILT;
        error_set(&outcome->cause,
                  "Nothing ran, as the files that it names could not be checked: %s",
                  found.cause.message);
        return false;
    }
    const char *changed = first_changed_file(pinned, found.result);
    changed = changed != NULL ? changed : first_changed_file(found.result, pinned);
    if (changed != NULL) {
        outcome->end = SANDBOX_DRIFTED;
        error_set(&outcome->cause, "Nothing ran: %s has changed since the action was held.",
                  changed);
    }
    return changed == NULL;
}

static bool run_tool(struct pipeline_run *run, const struct tool_call *call)
{
    AUTO_OUTCOME struct sandbox_outcome outcome = {0};
    const struct tool *tool = tool_find(run->action.tool);
    /* What was staged in case it would be held. */
    staging_discard(call->config, call->action);
    if (tool == NULL) {
        outcome.end = SANDBOX_NOT_BUILT;
        error_set(&outcome.cause, "This gateway has no tool \"%s\".", run->action.tool);
    } else if (pins_hold(call, &outcome)) {
        tool->run(tool, call, &outcome);
    }
    if (staging_keep_artifacts(call->config, call->action, &outcome.cause) != STATUS_OK) {
        log_error("%s: %s", call->action, outcome.cause.message);
    }
    return report(run, &outcome);
}

/* A write_file that was held with its diff never ran, so its apply must give the result. */
static json_t *result_of_held_write(const struct action *action)
{
    const json_t *change = json_array_get(action->changes, 0);
    return action->result != NULL || strcmp(action->tool, "write_file") != 0
               ? NULL
               : json_pack("{sI}", "bytes", (json_int_t)json_get_integer(change, "new_bytes"));
}

/* The lease keeps other writers out of the workspace from the check to the end. */
static void apply_changes(struct pipeline_run *run, struct tool_call call)
{
    AUTO_JSON json_t *args = json_pack("{sO}", "changes", run->action.changes);
    call.cancel_fd = -1;
    if (!run->action.is_applying) {
        AUTO_OUTCOME struct sandbox_outcome checked = {0};
        tool_execute(&call, SANDBOX_CHECK_CHANGES, args, SANDBOX_STAGED, &checked);
        if (checked.end != SANDBOX_SUCCEEDED && checked.end != SANDBOX_LOST) {
            report(run, &checked);
        }
        if (checked.end != SANDBOX_SUCCEEDED || !advance(run, NULL) || !run->action.is_applying) {
            return;
        }
    }
    AUTO_OUTCOME struct sandbox_outcome applied = {0};
    tool_execute(&call, SANDBOX_APPLY_CHANGES, args, SANDBOX_STAGED, &applied);
    if (applied.end == SANDBOX_SUCCEEDED && applied.result == NULL) {
        applied.result = result_of_held_write(&run->action);
    }
    /* One that is cut off keeps its lease until that lapses, and is then rolled forward. */
    if (applied.end != SANDBOX_LOST) {
        report(run, &applied);
    }
}

void pipeline_run(struct pipeline_run *run)
{
    /* For a roll forward whose agent has lost its profile since: the context has the workspace. */
    static const struct policy_profile bare_profile = {.python = "/usr/bin/python3"};

    /* Copies, since `run->action` is replaced at each step. */
    const struct id id = run->action.id;
    AUTO_JSON json_t *record = json_incref(run->action.entries.items[0].record);
    AUTO_JSON json_t *args = json_incref(run->action.args);
    AUTO_JSON json_t *context = json_incref(run->action.context);

    const struct principal *agent = authority_find(run->authority, run->action.agent);
    const struct policy_profile *profile = authority_profile_of(run->authority, agent);
    const struct policy_action asked = {
        .agent = authority_name_of(run->authority, json_get_text(record, "agent")),
        .profile = profile != NULL ? profile : &bare_profile,
        .tool = json_get_text(record, "tool"),
        .args = args,
    };
    struct tool_call call = call_of(run->gateway, run->authority, &asked, context, &id);
    call.cancel_fd = run->cancel_fd;
    call.was_held = run->action.gates[GATE_RUN].effect == POLICY_ASK;

    bool is_recorded = run->action.gate == GATE_CHANGES || run_tool(run, &call);
    if (is_recorded && run->action.status == ACTION_RUNNING) {
        apply_changes(run, call);
    }
    /* A set that reached its gate is discarded when its action ends, whoever ends it. */
    if (is_recorded && run->action.gate == GATE_RUN) {
        staging_discard(call.config, id.text);
    }
}
