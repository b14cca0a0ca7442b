#include "approvals/model/plan_coverage.h"

#include "approvals/model/quorum.h"

bool plan_coverage_voters_stand(const struct snapshot *snapshot, const struct action *plan,
                                const struct string_list *barred)
{
    return quorum_is_met(snapshot, plan,
                         &(struct quorum_question){.gate = GATE_RUN, .barred = barred});
}

static bool follows_a_writer(const struct plan *plan, const struct coverage_query *query)
{
    for (size_t at = 0; at < plan->count; at++) {
        if (plan_set_has(&plan->steps[query->place].ancestors, at) &&
            (tool_of(plan->steps[at].tool)->reach & TOOL_WRITES) != 0) {
            return query->asked->profile->writes != POLICY_WRITES_NONE;
        }
    }
    return false;
}

static bool are_as_pinned(const json_t *found, const json_t *pinned)
{
    const char *path = NULL;
    json_t *fingerprint = NULL;
    json_object_foreach ((json_t *)found, path, fingerprint) {
        if (!json_same(fingerprint, json_object_get(pinned, path))) {
            return false;
        }
    }
    return true;
}

enum status plan_coverage_holds(const struct snapshot *snapshot, const struct action *plan,
                                const struct coverage_query *query, bool *holds,
                                struct error *error)
{
    *holds = false;
    const struct gate *gate = &plan->gates[GATE_RUN];
    const json_t *foreseen = json_array_get(json_object_get(gate->decision, "steps"), query->place);
    if (!slice_is(json_get_slice(foreseen, "effect"), POLICY_EFFECT_NAMES[POLICY_ASK]) ||
        !requirements_cover(&gate->requirements, query->decision) ||
        !plan_coverage_voters_stand(snapshot, plan, query->barred)) {
        return STATUS_OK;
    }
    struct plan graph = {0};
    const struct plan_step *step = &graph.steps[query->place];
    AUTO_JSON json_t *args = NULL;
    enum status status = plan_read(plan->args, &graph, error);
    if (status == STATUS_OK && step->is_known) {
        status = plan_known_args(query->asked->profile, step, &args, error);
    }
    if (args == NULL) {
        return status_is_fault(status) ? status : STATUS_OK;
    }
    const struct run_context context = run_context_of_step(&plan->context, step->id);

    /* The pins were checked as the plan began. Since then its own steps may have written. */
    *holds = strcmp(step->tool, query->asked->tool) == 0 && json_same(args, query->asked->args) &&
             context.json != NULL && run_context_difference(&context, query->context) == NULL &&
             (follows_a_writer(&graph, query) || are_as_pinned(query->pins, plan->context.pins));
    return STATUS_OK;
}
