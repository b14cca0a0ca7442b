/* Apply: on a runner, whose lease keeps other writers out of the workspace from check to end. */
#include "base/log.h"
#include "gateway/pipeline/stages.h"

/* A write_file that was held with its diff never ran, so its apply must give the result. */
static json_t *result_of_held_write(const struct action *action)
{
    const json_t *change = json_array_get(action->changes, 0);
    return action->result != NULL || !tool_of(action->tool)->is_change_set
               ? NULL
               : json_pack("{sI}", "bytes", (json_int_t)json_get_integer(change, "new_bytes"));
}

bool stage_apply(struct execution *execution)
{
    struct pipeline_run *run = execution->run;
    struct tool_result *outcome = &execution->outcome;
    if (run->action.status != ACTION_RUNNING || !stage_fetch_staged(run)) {
        return false;
    }
    if (json_array_size(run->action.changes) == 0 && run->action.git == NULL) {
        outcome->end = TOOL_SUCCEEDED;
        return true;
    }
    AUTO_JSON json_t *args =
        json_pack("{sO sO*}", "changes", run->action.changes, "git", run->action.git);
    struct tool_call call = execution->call;
    call.cancel_fd = -1;
    bool rolls_forward = run->action.is_applying;
    if (!rolls_forward) {
        tool_execute(&call, SANDBOX_CHECK_CHANGES, args, SANDBOX_STAGED, outcome);
        if (outcome->end != TOOL_SUCCEEDED) {
            return outcome->end != TOOL_LOST;
        }
        if (!stage_record_apply_begun(run) || !run->action.is_applying) {
            return false;
        }
        tool_result_release(outcome);
        *outcome = (struct tool_result){0};
    }
    tool_execute(&call, SANDBOX_APPLY_CHANGES, args, SANDBOX_STAGED, outcome);
    if (outcome->end == TOOL_SUCCEEDED && outcome->result == NULL) {
        outcome->result = result_of_held_write(&run->action);
    }
    /* What may be half applied keeps its lease until that lapses, and is then rolled forward. */
    if (rolls_forward && (outcome->end == TOOL_NOT_RUN || outcome->end == TOOL_FAILED)) {
        log_error("%s cannot be rolled forward now: %s", call.action, outcome->cause.message);
        return false;
    }
    return outcome->end != TOOL_LOST;
}
