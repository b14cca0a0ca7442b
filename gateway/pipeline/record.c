/* Record: on the writer, first the action and later how its run went. */
#include "base/log.h"
#include "gateway/pipeline/spool.h"
#include "gateway/pipeline/stages.h"

#define MOST_DECISIONS 16

static enum status record(struct transaction *transaction, void *context, struct error *error)
{
    struct pipeline_call *call = context;
    return queue_submit(transaction, &call->submission, &call->action, error);
}

static void recorded(struct writer_command *command)
{
    struct pipeline_call *call = command->context;
    const struct submission *submission = &call->submission;
    /* One that a budget or a grant lets run stages its write again, in the same folder. */
    bool is_open = call->action.status == ACTION_PENDING || call->action.status == ACTION_APPROVED;
    bool needs_folder = command->status == STATUS_OK && is_open && !submission->is_repeat;
    if ((submission->changes != NULL || call->upload != NULL) && !needs_folder) {
        spool_remove_later(call->pipeline->state->config, call->pipeline->workers,
                           submission->id.text);
    }
    if (command->status != STATUS_OK || !submission->is_outdated) {
        call->done(call->context, command->status, &command->error);
    } else if (++call->attempts < MOST_DECISIONS) {
        stage_decide_again(call);
    } else {
        error_set(&command->error, "the policy or the people keep changing; try again");
        stage_fail(call, STATUS_UNAVAILABLE, &command->error);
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
        .keeps_state = outcome->is_kept,
    };
    if (run->action.gate == GATE_RUN) {
        told.hosts = outcome->hosts;
        told.layers = &outcome->layers;
        told.changes = outcome->changes;
    }
    bool is_recorded = insist(run, &told);
    verification_release(heard);
    tool_result_release(outcome);
    *outcome = (struct tool_result){0};

    /* A set that reached its gate is discarded when its action ends, whoever ends it. */
    if (is_recorded && run->action.gate == GATE_RUN) {
        spool_remove(run->pipeline->state->config, run->action.id.text);
    }
    return is_recorded;
}
