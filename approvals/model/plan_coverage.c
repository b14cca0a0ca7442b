#include "approvals/model/plan_coverage.h"

#include "approvals/model/plan_files.h"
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

/* The rule for a record without `files_checked`: any step that might write waived every pin. */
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

static bool is_same_file(const char *path, const json_t *pins, const json_t *others)
{
    return json_same(json_object_get(pins, path), json_object_get(others, path));
}

/* A write to a draft has no diff of its own. People see that when the draft is submitted. */
static bool lacks_diff(const struct action *plan, const struct plan_step *step,
                       const struct coverage_query *query)
{
    return query->context->workspace != NULL && tool_of(step->tool)->is_change_set &&
           query->context->draft == NULL && json_object_get(plan->previews, step->id) == NULL;
}

static bool was_asked_about(const struct action *plan, const struct coverage_query *query)
{
    const struct gate *gate = &plan->gates[GATE_RUN];
    const json_t *foreseen = json_array_get(json_object_get(gate->decision, "steps"), query->place);
    return slice_is(json_get_slice(foreseen, "effect"), POLICY_EFFECT_NAMES[POLICY_ASK]) &&
           requirements_cover(&gate->requirements, query->decision);
}

static bool has_same_context(const struct action *plan, const struct plan_step *step,
                             const struct coverage_query *query)
{
    const struct run_context context = run_context_of_step(&plan->context, step->id);
    return context.json != NULL && run_context_difference(&context, query->context) == NULL;
}

const char *plan_coverage_gap(const struct snapshot *snapshot, const struct action *plan,
                              const struct plan_step *step, const struct coverage_query *query)
{
    if (!was_asked_about(plan, query)) {
        return "The policy asks for more than it did when the plan was decided.";
    }
    if (plan->status != ACTION_PENDING &&
        !plan_coverage_voters_stand(snapshot, plan, query->barred)) {
        return "Someone who approved the plan is no longer eligible.";
    }
    if (!has_same_context(plan, step, query)) {
        return "What it can touch has changed since the plan was decided.";
    }
    return lacks_diff(plan, step, query)
               ? "Its diff is not known yet, so it is asked about by itself."
               : NULL;
}

/* The same content over the same file is the diff that was shown. */
static void check_write(const struct action *plan, const struct plan_step *step,
                        const struct coverage_query *query, struct error *lapse)
{
    const char *path = json_get_slice(query->asked->args, "path").data;
    if (lacks_diff(plan, step, query)) {
        error_set(lapse, "The vote on its plan does not cover it, as its diff could not be shown "
                         "in advance.");
    } else if (!is_same_file(path, query->pins, plan->context.pins)) {
        error_set(lapse, "The vote on its plan does not cover it: %s has changed since %s.", path,
                  query->context->draft == NULL ? "its diff was shown" : "the plan was held");
    }
}

static enum status check_inputs(const struct coverage_query *query, struct error *lapse,
                                struct error *error)
{
    AUTO_STRINGS struct string_list paths = {0};
    TRY(policy_named_paths(query->asked, query->context->workspace, &paths, error));
    for (size_t at = 0; at < paths.count; at++) {
        if (!is_same_file(paths.items[at], query->pins, query->expected)) {
            error_set(lapse,
                      "The vote on its plan does not cover it: %s has changed, and no earlier step "
                      "is known to have done that.",
                      paths.items[at]);
            break;
        }
    }
    return STATUS_OK;
}

bool plan_coverage_holds_for_changes(const struct action *step, const json_t *changes)
{
    bool holds = step->is_covered && step->has_files_checked && tool_of(step->tool)->is_change_set;
    for (size_t at = 0; at < json_array_size(changes) && holds; at++) {
        holds = plan_files_change_starts_from(json_array_get(changes, at), step->context.pins);
    }
    return holds;
}

enum status plan_coverage_holds(const struct snapshot *snapshot, const struct action *plan,
                                const struct coverage_query *query, struct coverage *coverage,
                                struct error *error)
{
    *coverage = (struct coverage){0};
    if (!was_asked_about(plan, query) ||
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
    if (strcmp(step->tool, query->asked->tool) != 0 || !json_same(args, query->asked->args) ||
        !has_same_context(plan, step, query) || query->files == COVERAGE_FILES_UNREADABLE) {
        return STATUS_OK;
    }
    if (query->files == COVERAGE_FILES_UNCHECKED) {
        coverage->holds =
            follows_a_writer(&graph, query) || are_as_pinned(query->pins, plan->context.pins);
        return STATUS_OK;
    }
    if (context.workspace != NULL && tool_of(step->tool)->is_change_set) {
        check_write(plan, step, query, &coverage->lapse);
    } else if (context.workspace != NULL) {
        TRY(check_inputs(query, &coverage->lapse, error));
    }
    coverage->holds = coverage->lapse.message[0] == '\0';
    return STATUS_OK;
}
