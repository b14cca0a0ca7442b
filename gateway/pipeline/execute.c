/* The second half of the way: run, and record again. On a runner, once the start is committed. */
#include "approvals/model/verifier_verdicts.h"
#include "base/log.h"
#include "gateway/cluster/blob_store.h"
#include "gateway/pipeline/file_pins.h"
#include "gateway/pipeline/interpreter_handles.h"
#include "gateway/pipeline/spool.h"
#include "gateway/pipeline/submit.h"

struct progress {
    const struct pipeline_run *run;
    const struct run_report *report; /* NULL: the apply is about to begin */
    int tries;
    struct action after;
};

static enum status record_progress(struct transaction *transaction, void *context,
                                   struct error *error)
{
    struct progress *progress = context;
    const struct pipeline_run *run = progress->run;
    action_release(&progress->after);
    if (progress->tries > 0) {
        bool is_recorded = false;
        TRY(runs_look_up_progress(transaction, run->node, &run->action, &progress->after,
                                  &is_recorded, error));
        if (is_recorded) {
            return STATUS_OK;
        }
        action_release(&progress->after);
    }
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
    do {
        status = writer_call(run->gateway->writer, record_progress, &progress, &error);
    } while (writer_pause_to_retry(status, ++progress.tries, run->is_abandoned));
    if (status != STATUS_OK) {
        log_error("no more is recorded of the run of %s: %s", run->action.id.text, error.message);
        action_release(&progress.after);
        return false;
    }
    action_release(&run->action);
    run->action = progress.after;
    return true;
}

/* `heard` may be NULL. */
static bool report(struct pipeline_run *run, const struct tool_result *outcome,
                   const struct verification *heard)
{
    static const enum action_status statuses[] = {
        [TOOL_LOST] = ACTION_UNKNOWN,   [TOOL_SUCCEEDED] = ACTION_SUCCEEDED,
        [TOOL_FAILED] = ACTION_FAILED,  [TOOL_CANCELLED] = ACTION_CANCELLED,
        [TOOL_NOT_RUN] = ACTION_FAILED, [TOOL_REFUSED] = ACTION_DENIED,
        [TOOL_DRIFTED] = ACTION_STALE,
    };
    struct run_report told = {
        .status = statuses[outcome->end],
        .cause = outcome->cause.message[0] == '\0' ? NULL : outcome->cause.message,
        .result = outcome->result, /* an apply has none, and then the run's stands */
        .verdicts = heard == NULL ? NULL : heard->verdicts,
        .findings = heard == NULL ? NULL : heard->findings,
        .keeps_state = outcome->is_kept,
    };
    if (run->action.gate == GATE_RUN) {
        told.hosts = outcome->hosts;
        told.layers = &outcome->layers;
        told.changes = outcome->changes;
    }
    return advance(run, &told);
}

static void use_tool(const struct tool_call *call, struct tool_result *outcome)
{
    const struct tool *tool = tool_find(call->asked->tool);
    if (tool == NULL) {
        outcome->end = TOOL_NOT_RUN;
        error_set(&outcome->cause, "This gateway has no tool \"%s\".", call->asked->tool);
    } else if (pins_hold(call, outcome)) {
        tool->run(tool, call, outcome);
    }
}

/* Insists, like advance(). False if the lease is left to lapse. */
static bool fetch_staged(const struct pipeline_run *run)
{
    struct error error;
    enum status status = STATUS_OK;
    int tries = 0;
    do {
        status = blob_store_fetch_staged(&run->gateway->state, run->action.id.text, &error);
    } while (writer_pause_to_retry(status, ++tries, run->is_abandoned));
    if (status != STATUS_OK) {
        log_error("the files of %s cannot be fetched: %s", run->action.id.text, error.message);
    }
    return status == STATUS_OK;
}

static void keep_files(const struct pipeline_run *run, const struct tool_call *call,
                       struct tool_result *outcome)
{
    if (blob_store_keep_artifacts(run->gateway, call->action, run->is_abandoned, &outcome->cause) !=
            STATUS_OK ||
        spool_keep_artifacts(call->config, call->action, &outcome->cause) != STATUS_OK) {
        log_error("%s: %s", call->action, outcome->cause.message);
    }
    if (outcome->changes != NULL &&
        blob_store_keep_staged(run->gateway, call->action, run->is_abandoned, &outcome->cause) !=
            STATUS_OK) {
        outcome->end = TOOL_FAILED;
    }
}

static void use_interpreter(const struct pipeline_run *run, struct tool_call call,
                            struct tool_result *outcome)
{
    const struct action *action = &run->action;
    const json_t *start = action->entries.items[action->entries.count - 1].record;
    struct sandbox_handle handle =
        interpreter_handles_take(run->gateway->interpreter_handles, action->interpreter_id);
    call.interpreter = &handle;
    if (json_get_boolean(start, "fresh") || sandbox_handle_holds(&handle)) {
        use_tool(&call, outcome);
    } else {
        outcome->end = TOOL_NOT_RUN;
        error_set(&outcome->cause,
                  "The state of interpreter \"%s\" is gone: its process ended between calls. This "
                  "call did not run.",
                  action->interpreter);
    }
    outcome->is_kept =
        interpreter_handles_keep(run->gateway->interpreter_handles, action->interpreter_id, handle);
}

/* Unless its verifiers are under way, it does not run, and its lease is left to lapse. */
static bool verify_beside(const struct pipeline_run *run, const struct tool_call *call,
                          struct verification_beside *beside)
{
    const struct action *action = &run->action;
    const struct verifier_request request = {
        .id = action->id.text,
        .agent = snapshot_find(run->snapshot, action->agent),
        .tool = action->tool,
        .enforcement = action->enforcement,
        .args = action->args,
        .context = action->context,
        .reason = action->reason,
        .conversation = action->conversation,
        .on_behalf_of = action->on_behalf_of,
        .plan = action->plan,
        .is_untrusted = action->is_untrusted,
    };
    struct error error;
    if (verifiers_begin_beside(run->gateway->verifiers, &request, call->asked->profile,
                               run->cancel_fd, beside, &error) != STATUS_OK) {
        log_error("%s is not run, as its verifiers cannot be asked: %s", call->action,
                  error.message);
        return false;
    }
    return true;
}

static bool run_tool(struct pipeline_run *run, const struct tool_call *call)
{
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    struct verification_beside beside = {0};
    bool is_verified_beside = runs_verify_beside(&run->action);
    bool uploads =
        run->action.interpreter_id != 0 && json_object_get(run->action.args, "upload") != NULL;
    if ((uploads && !fetch_staged(run)) ||
        (is_verified_beside && !verify_beside(run, call, &beside))) {
        return false;
    }
    if (run->action.interpreter_id != 0) {
        use_interpreter(run, *call, &outcome);
    } else {
        /* What was staged in case it would be held. */
        spool_remove(call->config, call->action);
        use_tool(call, &outcome);
    }
    if (is_verified_beside) {
        verifiers_await(&beside);
    }
    bool is_dropped = is_verified_beside && verifier_verdicts_sum(beside.verification.verdicts,
                                                                  call->context) < VERDICT_ASK;
    if (!is_dropped) {
        keep_files(run, call, &outcome);
    }
    bool is_recorded = report(run, &outcome, &beside.verification);
    verification_release(&beside.verification);
    return is_recorded;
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
    if (json_array_size(run->action.changes) == 0 && run->action.withheld != NULL) {
        report(run, &(struct tool_result){.end = TOOL_SUCCEEDED}, NULL);
        return;
    }
    bool rolls_forward = run->action.is_applying;
    if (!rolls_forward) {
        AUTO_TOOL_RESULT struct tool_result checked = {0};
        tool_execute(&call, SANDBOX_CHECK_CHANGES, args, SANDBOX_STAGED, &checked);
        if (checked.end != TOOL_SUCCEEDED && checked.end != TOOL_LOST) {
            report(run, &checked, NULL);
        }
        if (checked.end != TOOL_SUCCEEDED || !advance(run, NULL) || !run->action.is_applying) {
            return;
        }
    }
    AUTO_TOOL_RESULT struct tool_result applied = {0};
    tool_execute(&call, SANDBOX_APPLY_CHANGES, args, SANDBOX_STAGED, &applied);
    if (applied.end == TOOL_SUCCEEDED && applied.result == NULL) {
        applied.result = result_of_held_write(&run->action);
    }
    /* What may be half applied keeps its lease until that lapses, and is then rolled forward. */
    if (rolls_forward && (applied.end == TOOL_NOT_RUN || applied.end == TOOL_FAILED)) {
        log_error("%s cannot be rolled forward now: %s", call.action, applied.cause.message);
    } else if (applied.end != TOOL_LOST) {
        report(run, &applied, NULL);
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

    const struct principal *agent = snapshot_find(run->snapshot, run->action.agent);
    const struct policy_profile *profile = snapshot_profile_of(run->snapshot, agent);
    const struct policy_action asked = {
        .agent = snapshot_name_of(run->snapshot, json_get_text(record, "agent")),
        .profile = profile != NULL ? profile : &bare_profile,
        .tool = json_get_text(record, "tool"),
        .args = args,
    };
    struct tool_call call = tool_call_of(run->gateway, run->snapshot, &asked, context, &id);
    call.cancel_fd = run->cancel_fd;
    call.was_held = run->action.gates[GATE_RUN].effect == POLICY_ASK;

    bool is_recorded = run->action.gate == GATE_CHANGES || run_tool(run, &call);
    if (is_recorded && run->action.status == ACTION_RUNNING && fetch_staged(run)) {
        apply_changes(run, call);
    }
    /* A set that reached its gate is discarded when its action ends, whoever ends it. */
    if (is_recorded && run->action.gate == GATE_RUN) {
        spool_remove(call.config, id.text);
    }
}
