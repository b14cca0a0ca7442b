/* Record: on the writer, first the action and later how its run went. */
#include "approvals/queue/objections.h"
#include "base/log.h"
#include "gateway/pipeline/spool.h"
#include "gateway/pipeline/stages.h"

#define MOST_DECISIONS 16

static enum status record(struct transaction *transaction, void *context, struct error *error)
{
    struct pipeline_call *call = context;
    return queue_submit(transaction, &call->submission, &call->action, error);
}

static enum status log_objection(struct transaction *transaction, void *context,
                                 struct error *error)
{
    const struct pipeline_call *call = context;
    const struct submission *submission = &call->submission;
    const struct objection objection = {
        .action = submission->id.text,
        .agent = call->agent,
        .tool = call->tool,
        .verdicts = call->heard.verdicts,
        .plan = submission->step.plan,
        .joined = call->status == STATUS_OK ? call->action.id.text : NULL,
        .edits = submission->edit == NULL ? NULL : submission->edit->action,
    };
    return objection_log(transaction, &objection, error);
}

static void objection_logged(struct writer_command *command)
{
    struct pipeline_call *call = command->context;
    if (command->status != STATUS_OK) {
        log_error("a verifier objected to %s of agent %s, and that cannot be recorded: %s",
                  call->submission.id.text, call->agent, command->error.message);
    }
    call->done(call->context, call->status, &call->error);
}

/* For a call that has not become an action of its own. */
static void finish_unrecorded(struct pipeline_call *call, enum status status,
                              const struct error *error)
{
    if (!stage_has_objection(call)) {
        call->done(call->context, status, error);
        return;
    }
    call->status = status;
    call->error = *error;
    call->command =
        (struct writer_command){.apply = log_objection, .done = objection_logged, .context = call};
    writer_send(call->pipeline->writer, &call->command);
}

void stage_fail(struct pipeline_call *call, enum status status, const struct error *error)
{
    finish_unrecorded(call, status, error);
}

static void recorded(struct writer_command *command)
{
    struct pipeline_call *call = command->context;
    const struct submission *submission = &call->submission;
    if (command->status == STATUS_OK && submission->is_outdated) {
        if (++call->attempts < MOST_DECISIONS) {
            stage_decide_again(call);
            return;
        }
        command->status = fail(&command->error, STATUS_UNAVAILABLE,
                               "the policy or the people keep changing; try again");
    }
    /* One that a budget or a grant lets run stages its write again, in the same folder. */
    bool is_open = call->action.status == ACTION_PENDING || call->action.status == ACTION_APPROVED;
    bool is_own = command->status == STATUS_OK && !submission->is_repeat;
    bool has_files = submission->changes != NULL || call->upload != NULL || call->has_body_file;
    bool has_unused_previews =
        submission->previews != NULL && !(is_own && call->action.previews != NULL);
    if ((has_files && !(is_own && is_open)) || has_unused_previews) {
        spool_remove_later(call->pipeline->state, call->pipeline->workers, submission->id.text);
    }
    if (is_own) {
        call->done(call->context, STATUS_OK, &command->error);
    } else {
        finish_unrecorded(call, command->status, &command->error);
    }
}

void stage_record(struct pipeline_call *call)
{
    call->command = (struct writer_command){.apply = record, .done = recorded, .context = call};
    writer_send(call->pipeline->writer, &call->command);
}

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
        enum status status = runs_look_up_progress(transaction, run->node, &run->action,
                                                   &progress->after, &is_recorded, error);
        /* A run that has ended without its verdicts still has those to report. */
        bool lacks_verdicts = status == STATUS_CONFLICT && progress->report != NULL &&
                              action_status_is_final(progress->after.status) &&
                              runs_verify_beside(&progress->after) &&
                              !json_same(progress->after.verdicts, progress->report->verdicts);
        if (is_recorded || (status != STATUS_OK && !lacks_verdicts)) {
            return status;
        }
        action_release(&progress->after);
    }
    return progress->report == NULL ? runs_begin_apply(transaction, run->node, run->action.id.text,
                                                       &progress->after, error)
                                    : runs_report(transaction, run->node, run->action.id.text,
                                                  progress->report, &progress->after, error);
}

/* Insists, since this is the only witness of the outcome. False if the lease is left to lapse. */
static bool insist(struct pipeline_run *run, const struct run_report *report)
{
    struct progress progress = {.run = run, .report = report};
    struct error error;
    enum status status = STATUS_OK;
    do {
        status = writer_call(run->pipeline->writer, record_progress, &progress, &error);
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

bool stage_record_apply_begun(struct pipeline_run *run)
{
    return insist(run, NULL);
}

bool stage_record_outcome(struct execution *execution)
{
    static const enum action_status statuses[] = {
        [TOOL_LOST] = ACTION_UNKNOWN,   [TOOL_SUCCEEDED] = ACTION_SUCCEEDED,
        [TOOL_FAILED] = ACTION_FAILED,  [TOOL_CANCELLED] = ACTION_CANCELLED,
        [TOOL_NOT_RUN] = ACTION_FAILED, [TOOL_REFUSED] = ACTION_DENIED,
        [TOOL_DRIFTED] = ACTION_STALE,
    };
    struct pipeline_run *run = execution->run;
    struct tool_result *outcome = &execution->outcome;
    struct verification *heard = &execution->beside.verification;
    struct run_report told = {
        .status = statuses[outcome->end],
        .cause = outcome->cause.message[0] == '\0' ? NULL : outcome->cause.message,
        .result = outcome->result, /* an apply has none, and then the run's stands */
        .verdicts = heard->verdicts,
        .findings = heard->findings,
        .wrote = execution->wrote,
        .has_changed_pin = execution->has_changed_pin,
        .keeps_state = outcome->is_kept,
    };
    if (run->action.gate == GATE_RUN) {
        told.hosts = outcome->hosts;
        told.layers = &outcome->layers;
        told.changes = outcome->changes;
        told.git = outcome->git;
        told.outline = execution->outline;
        told.dropped = outcome->dropped;
    }
    bool is_recorded = insist(run, &told);
    verification_release(heard);
    json_decref(TAKE(execution->wrote));
    json_decref(TAKE(execution->outline));
    tool_result_release(outcome);
    *outcome = (struct tool_result){0};

    /* A set that reached its gate is discarded when its action ends, whoever ends it. */
    if (is_recorded && run->action.gate == GATE_RUN) {
        spool_remove(run->pipeline->state->config, run->action.id.text);
    }
    return is_recorded;
}
