/* Whether a step is what its plan wrote, in its turn, and marked if its data is untrusted. */
#include "approvals/audit/verify/replay_state.h"
#include "approvals/model/plan_files.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/model/untrusted.h"

struct sources {
    json_t *results;
    bool is_untrusted;
};

static enum status recall_parent(struct replay *replay, const json_t *known,
                                 const struct plan *plan, size_t place, size_t parent,
                                 struct sources *sources, struct error *error)
{
    AUTO_ACTION struct action action = {0};
    int64_t record = totals_step_record(known, parent);
    TRY(record == 0 ? STATUS_OK : replay_recall(replay, record, &action, error));
    if (action.status != ACTION_SUCCEEDED) {
        return disagree(error, "it went ahead although step \"%s\" had not succeeded",
                        plan->steps[parent].id);
    }
    if (!plan_set_has(&plan->steps[place].sources, parent) || action.result == NULL) {
        return STATUS_OK;
    }
    sources->is_untrusted |= untrusted_result(&action);
    return json_put(sources->results, plan->steps[parent].id, json_incref(action.result), error);
}

static enum status recall_earlier_call(struct replay *replay, const json_t *known, size_t place,
                                       struct sources *sources, struct error *error)
{
    AUTO_ACTION struct action call = {0};
    TRY(replay_recall(replay, totals_step_record(known, place), &call, error));
    sources->is_untrusted |= untrusted_state(&call);
    return STATUS_OK;
}

static enum status compare_step(const struct replay *replay, const struct plan_step *step,
                                json_t *filled, const struct action *action, struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    TRY(policy_normalize(recheck_policy_input(replay->snapshot, action).profile, step->tool, filled,
                         &args, error));
    return strcmp(step->tool, action->tool) == 0 && json_same(args, action->args)
               ? STATUS_OK
               : disagree(error, "it is not the step that its plan wrote");
}

static enum status check_arguments(struct replay *replay, const json_t *known,
                                   const struct plan *plan, const struct action *action,
                                   struct error *error)
{
    const struct plan_step *step = &plan->steps[action->place];
    AUTO_JSON json_t *results = json_object();
    struct sources sources = {.results = results};
    for (size_t parent = 0; parent < plan->count; parent++) {
        if (plan_set_has(&step->parents, parent)) {
            TRY(recall_parent(replay, known, plan, action->place, parent, &sources, error));
        }
    }
    for (size_t earlier = 0; earlier < plan->count; earlier++) {
        if (plan_may_inherit_state(plan, action->place, earlier)) {
            TRY(recall_earlier_call(replay, known, earlier, &sources, error));
        }
    }
    if (replay->class != REPLAY_AGREED || !replay_can_decide(replay, action)) {
        return STATUS_OK;
    }
    if (sources.is_untrusted && !action->is_untrusted) {
        return disagree(error, "it holds untrusted data, and is not marked");
    }
    AUTO_JSON json_t *filled = NULL;
    if (plan_fill(step, results, &filled, error) == STATUS_OK &&
        compare_step(replay, step, filled, action, error) == STATUS_OK) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *rounded = NULL;
    TRY(plan_fill_rounding(step, results, &rounded, error));
    return compare_step(replay, step, rounded, action, error);
}

static enum status recall_step(void *replay, int64_t record, struct action *step,
                               struct error *error)
{
    return replay_recall(replay, record, step, error);
}

enum status replay_expected_files(struct replay *replay, const struct action *plan,
                                  const struct action *step, json_t **expected, struct error *error)
{
    if (tool_of(step->tool)->is_change_set) {
        return STATUS_OK;
    }
    struct plan graph = {0};
    TRY(plan_read(plan->args, &graph, error));
    const json_t *known = json_object_get(replay->totals.plans, step->plan);
    struct plan_history history = {.load = recall_step, .source = replay};
    for (size_t at = 0; at < graph.count; at++) {
        history.records[at] = totals_step_record(known, at);
    }
    return plan_files_expected(plan, &graph, step->place, &history, expected, error);
}

static enum status check_repeat(struct replay *replay, const struct action *action, int64_t earlier,
                                struct error *error)
{
    AUTO_ACTION struct action tried = {0};
    TRY(replay_recall(replay, earlier, &tried, error));
    const json_t *end = chain_newest(&tried)->record;
    bool has_not_run = tried.is_to_be_repeated && tried.status == ACTION_STALE &&
                       tried.gate == GATE_RUN && tried.layers == NULL &&
                       json_object_get(json_object_get(end, "payloads"), "result") == NULL;
    return has_not_run && id_is(&tried.id, action->repeats)
               ? STATUS_OK
               : disagree(error, "its step of the plan ran twice");
}

enum status replay_plan_step(struct replay *replay, const struct action *action,
                             struct error *error)
{
    const json_t *known = json_object_get(replay->totals.plans, action->plan);
    if (!totals_plan_runs(known)) {
        return disagree(error, "its plan was not running");
    }
    int64_t earlier = totals_step_record(known, action->place);
    if (action->repeats != NULL) {
        TRY(check_repeat(replay, action, earlier, error));
    } else if (earlier != (action->supersedes == NULL ? 0 : action_first_record(action) - 1)) {
        return disagree(error, "its step of the plan ran twice");
    }
    if (action->is_skipped || action->supersedes != NULL) {
        return STATUS_OK;
    }
    AUTO_ACTION struct action plan = {0};
    TRY(replay_recall(replay, json_get_integer(known, "record"), &plan, error));
    if (plan.is_stopping || strcmp(plan.agent, action->agent) != 0) {
        return disagree(error, "its plan was cancelled, or is another agent's");
    }
    if (plan.args == NULL) {
        return STATUS_OK;
    }
    struct plan graph = {0};
    TRY(plan_read(plan.args, &graph, error));
    return action->place < graph.count ? check_arguments(replay, known, &graph, action, error)
                                       : disagree(error, "its plan has no such step");
}
