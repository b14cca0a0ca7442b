/* Run: on a runner, once the start is committed. */
#include "approvals/model/change_fate.h"
#include "approvals/model/verifier_verdicts.h"
#include "approvals/run/drafts.h"
#include "base/log.h"
#include "gateway/cluster/blob_store.h"
#include "gateway/pipeline/file_pins.h"
#include "gateway/pipeline/own_writes.h"
#include "gateway/pipeline/requests/proxy_lines.h"
#include "gateway/pipeline/review_files.h"
#include "gateway/pipeline/spool.h"
#include "gateway/pipeline/stages.h"

static enum status count_plan_votes(const struct pipeline_run *run, size_t *count,
                                    struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_ACTION struct action plan = {0};
    TRY(transaction_begin_reading(run->pipeline->state->ledger, &transaction, error));
    TRY(queue_load(&transaction, run->action.plan, &plan, error));
    *count = plan.vote_count;
    return STATUS_OK;
}

/* Watching takes longer than a short command, and serves only the votes on its plan. */
static bool needs_watching(const struct pipeline_run *run)
{
    struct error error;
    size_t votes = 0;
    return run->action.plan != NULL && run->action.context.writes == RUN_WRITES_DIRECT &&
           (count_plan_votes(run, &votes, &error) != STATUS_OK || votes > 0);
}

static void use_tool(struct execution *execution, const struct tool_call *call)
{
    struct tool_result *outcome = &execution->outcome;
    AUTO_JSON json_t *pins = NULL;
    if (!pins_prepare(call, &pins, outcome)) {
        execution->has_changed_pin = outcome->end == TOOL_DRIFTED;
        return;
    }
    if (pins != NULL) {
        struct tool_call pinned = *call;
        pinned.pins = pins;
        tool_run(&pinned, outcome);
        execution->has_changed_pin = outcome->end == TOOL_DRIFTED;
        return;
    }
    if (!needs_watching(execution->run)) {
        tool_run(call, outcome);
        return;
    }
    AUTO_OWN_WRITES struct own_writes writes = own_writes_watch(call);
    tool_run(call, outcome);
    execution->wrote = outcome->end == TOOL_SUCCEEDED ? own_writes_collect(&writes, call) : NULL;
}

static void use_interpreter(struct execution *execution)
{
    const struct pipeline_run *run = execution->run;
    struct tool_call call = execution->call;
    struct tool_result *outcome = &execution->outcome;
    const struct action *action = &run->action;
    const json_t *start = action->entries.items[action->entries.count - 1].record;
    struct sandbox_handle handle =
        interpreter_handles_take(run->pipeline->interpreter_handles, action->interpreter_id);
    call.interpreter = &handle;
    if (json_get_boolean(start, "fresh") || sandbox_handle_holds(&handle)) {
        use_tool(execution, &call);
    } else {
        outcome->end = TOOL_NOT_RUN;
        error_set(&outcome->cause,
                  "The state of interpreter \"%s\" is gone: its process ended between calls. This "
                  "call did not run.",
                  action->interpreter);
    }
    outcome->is_kept = interpreter_handles_keep(run->pipeline->interpreter_handles,
                                                action->interpreter_id, handle);
}

bool stage_fetch_staged(const struct pipeline_run *run)
{
    struct error error;
    enum status status = STATUS_OK;
    int tries = 0;
    do {
        status = blob_store_fetch_staged(run->pipeline->state, run->action.id.text, &error);
    } while (writer_pause_to_retry(status, ++tries, run->is_abandoned));
    if (status != STATUS_OK) {
        log_error("the files of %s cannot be fetched: %s", run->action.id.text, error.message);
    }
    return status == STATUS_OK;
}

static enum status skip_artifacts(json_t *result, struct error *error)
{
    json_t *artifacts = json_object_get(result, "artifacts");
    size_t index = 0;
    json_t *artifact = NULL;
    json_array_foreach (artifacts, index, artifact) {
        if (json_object_get(result, "artifacts_skipped") == NULL) {
            TRY(json_put(result, "artifacts_skipped", json_array(), error));
        }
        TRY(json_push(json_object_get(result, "artifacts_skipped"),
                      json_pack("{sO ss}", "name", json_object_get(artifact, "name"), "reason",
                                "the gateway could not store it"),
                      error));
    }
    json_array_clear(artifacts);
    return STATUS_OK;
}

static enum status keep_set(struct execution *execution, struct error *error)
{
    const struct pipeline_run *run = execution->run;
    const struct state *state = run->pipeline->state;
    const struct tool_call *call = &execution->call;
    TRY(review_files_take(state, call->action, &execution->outcome, tool_is_unattended(call),
                          &execution->outline, error));
    return blob_store_keep_staged(state, run->pipeline->writer, call->action, run->is_abandoned,
                                  error);
}

static void keep_files(struct execution *execution)
{
    const struct pipeline_run *run = execution->run;
    const struct tool_call *call = &execution->call;
    struct tool_result *outcome = &execution->outcome;
    const struct pipeline *pipeline = run->pipeline;
    struct error error;
    if (blob_store_keep_artifacts(pipeline->state, pipeline->writer, call->action,
                                  run->is_abandoned, &error) != STATUS_OK ||
        spool_keep_artifacts(pipeline->state->config, call->action, &error) != STATUS_OK) {
        log_error("%s: %s", call->action, error.message);
        if (skip_artifacts(outcome->result, &error) != STATUS_OK) {
            log_error("%s: %s", call->action, error.message);
        }
    }
    if (outcome->changes != NULL && keep_set(execution, &error) != STATUS_OK) {
        json_decref(TAKE(execution->outline));
        AUTO_JSON json_t *changes = TAKE(outcome->changes);
        json_decref(TAKE(outcome->git));
        outcome->dropped = change_fate_brief(changes);
        outcome->end = TOOL_FAILED;
        outcome->cause = error;
    }
}

static void add_notice(const char *notice, struct tool_result *outcome)
{
    if (notice == NULL) {
        return;
    }
    if (outcome->result == NULL) { /* as when it misses a file of the earlier draft */
        const struct error cause = outcome->cause;
        error_set(&outcome->cause, "%s %s", notice, cause.message);
        return;
    }
    struct slice other = json_get_slice(outcome->result, "notice");
    json_object_set_new(outcome->result, "notice",
                        json_sprintf("%s%s%s", notice, other.length > 0 ? " " : "", other.data));
}

bool stage_run(struct execution *execution)
{
    const struct pipeline_run *run = execution->run;
    const struct tool_call *call = &execution->call;
    bool is_verified_beside = runs_verify_beside(&run->action);
    bool is_verified_after = is_verified_beside && action_submits_draft(&run->action);
    bool is_interpreted = run->action.interpreter_id != 0;
    bool uploads = is_interpreted && json_object_get(run->action.args, "upload") != NULL;
    if ((uploads && !stage_fetch_staged(run)) ||
        (is_verified_beside && !is_verified_after && !stage_verify_beside(execution))) {
        return false;
    }
    if (is_interpreted) {
        use_interpreter(execution);
    } else {
        /* What was staged in case it would be held. */
        spool_remove(run->pipeline->state->config, call->action);
        use_tool(execution, call);
    }
    proxy_lines_await_ends(run->pipeline->proxy_lines, call->action);
    add_notice(drafts_notice_of(&run->action), &execution->outcome);
    if (is_verified_after && !stage_verify_beside(execution)) {
        return false;
    }
    if (is_verified_beside) {
        verifiers_await(&execution->beside);
    }
    const json_t *verdicts = execution->beside.verification.verdicts;
    if (!is_verified_beside || verifier_verdicts_sum(verdicts, call->context) >= VERDICT_ASK) {
        keep_files(execution);
    }
    return true;
}
