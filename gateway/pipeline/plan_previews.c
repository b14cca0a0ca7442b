#include "gateway/pipeline/plan_previews.h"

#include "approvals/model/plan_files.h"
#include "gateway/pipeline/review_files.h"
#include "gateway/pipeline/spool.h"

/* As much as one change set can show. */
#define ALL_DIFFS_LIMIT (4 * MIB)

struct previewing {
    const struct tool_call *call;
    const struct plan *plan;
    const json_t *pins;
    json_t *previews;
    size_t bytes_left;
    int64_t review_bytes_left;
    struct id scratch; /* each write is staged under this, and only its review file stays */
};

static bool is_known_write(const struct previewing *work, const struct plan_step *step)
{
    return step->is_known && tool_of(step->tool)->is_change_set &&
           run_context_of_step(work->call->context, step->id).workspace != NULL;
}

/* Then a diff from what is there now would be of a change that is never made. */
static bool follows_a_write_to(const struct previewing *work, const struct plan_step *step,
                               struct slice path)
{
    for (size_t at = 0; at < work->plan->count; at++) {
        const struct plan_step *earlier = &work->plan->steps[at];
        if (plan_set_has(&step->ancestors, at) && is_known_write(work, earlier) &&
            slice_equal(json_get_slice(earlier->args, "path"), path)) {
            return true;
        }
    }
    return false;
}

static enum status preview(struct previewing *work, const struct plan_step *step,
                           struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    TRY(plan_known_args(work->call->asked->profile, step, &args, error));
    if (follows_a_write_to(work, step, json_get_slice(args, "path"))) {
        return STATUS_OK;
    }
    AUTO_TOOL_RESULT struct tool_result staged = {0};
    struct tool_call call = *work->call;
    call.action = work->scratch.text;
    tool_execute(&call, SANDBOX_WRITE_FILE, args, SANDBOX_STAGED, &staged);
    if (staged.end == TOOL_LOST) {
        return fail(error, STATUS_UNAVAILABLE, "%s", staged.cause.message);
    }
    const json_t *change = json_array_get(staged.changes, 0);
    size_t bytes = json_get_slice(change, "diff").length;
    /* The file may have changed between its pin and its diff. */
    bool is_of_pinned_file = false;
    if (change != NULL) {
        is_of_pinned_file = plan_files_change_starts_from(change, work->pins);
    } else {
        TRY(plan_files_hold_content(work->pins, args, &is_of_pinned_file, error));
    }
    if (staged.end != TOOL_SUCCEEDED || !is_of_pinned_file || bytes > work->bytes_left) {
        return STATUS_OK;
    }
    if (change == NULL) {
        return json_put(work->previews, step->id, json_array(), error);
    }
    work->bytes_left -= bytes;
    TRY(review_files_take_preview(call.tools->state, call.action, work->call->action, step->id,
                                  staged.changes, &work->review_bytes_left, error));
    return json_put(work->previews, step->id, TAKE(staged.changes), error);
}

enum status plan_previews_make(const struct tool_call *plan, const struct policy_decision *decision,
                               const json_t *pins, json_t **previews, struct error *error)
{
    struct plan graph = {0};
    TRY(plan_read(plan->asked->args, &graph, error));
    TRY(json_yield(previews, json_object(), error));
    struct previewing work = {
        plan, &graph, pins, *previews, ALL_DIFFS_LIMIT, KEPT_REVIEW_ASKED_BYTES, {{0}}};
    TRY(id_generate(ID_ACTION, &work.scratch, error));
    for (size_t at = 0; at < graph.count; at++) {
        struct slice effect = json_get_slice(json_array_get(decision->steps, at), "effect");
        if (slice_is(effect, POLICY_EFFECT_NAMES[POLICY_ASK]) &&
            is_known_write(&work, &graph.steps[at])) {
            enum status status = preview(&work, &graph.steps[at], error);
            spool_remove(plan->tools->state->config, work.scratch.text);
            TRY(status);
        }
    }
    return STATUS_OK;
}
