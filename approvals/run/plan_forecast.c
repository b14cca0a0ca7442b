#include "approvals/run/plan_forecast.h"

#include "approvals/model/plan_coverage.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/queue/grants.h"
#include "approvals/store/interpreters.h"

const char *const FORECAST_OUTCOME_NAMES[6] = {
    [FORECAST_DECIDED_LATER] = "later", [FORECAST_DENIED] = "denied",
    [FORECAST_ASKS] = "asks",           [FORECAST_COVERED] = "covered",
    [FORECAST_GRANTED] = "granted",     [FORECAST_ALLOWED] = "allowed",
};

/* A known step, as the policy in force decides it. */
struct foreseen {
    const struct transaction *transaction;
    const struct action *plan;
    const struct plan *graph;
    const struct plan_step *step;
    struct coverage_query query;
};

static const char *interpreter_of(const struct foreseen *foreseen)
{
    return foreseen->query.decision->enforcement == POLICY_ENFORCED_BY_SANDBOX
               ? json_get_text(foreseen->query.asked->args, "interpreter")
               : NULL;
}

static enum status find_gap(const struct foreseen *foreseen, const char **gap, struct error *error)
{
    const struct transaction *transaction = foreseen->transaction;
    const struct action *plan = foreseen->plan;
    *gap = plan_coverage_gap(transaction->snapshot, plan, foreseen->step, &foreseen->query);
    if (*gap != NULL || interpreter_of(foreseen) == NULL) {
        return STATUS_OK;
    }
    struct store_interpreter called = {0};
    int64_t others = 0;
    TRY(store_interpreter_find(transaction->store, plan->agent, plan->context.draft,
                               interpreter_of(foreseen), &called, error));
    TRY(store_calls_outside(transaction->store, called.interpreter_id, plan->id.text, &others,
                            error));
    *gap = others > 0 ? "Its interpreter has had calls from outside the plan." : NULL;
    return STATUS_OK;
}

static bool asks_about_written_paths(const struct policy_profile *profile)
{
    const struct policy_rule_info *rule = NULL;
    for (size_t at = 0; (rule = policy_rule_at(profile, at)) != NULL; at++) {
        if (rule->effect == POLICY_ASK &&
            policy_rule_concerns(profile, at, TOOLS[TOOL_WRITE_FILE].name)) {
            return true;
        }
    }
    return policy_writing_of(profile).is_reviewed;
}

static bool has_gate_for_changes(const struct foreseen *foreseen)
{
    const struct policy_profile *profile = foreseen->query.asked->profile;
    const struct tool *tool = tool_of(foreseen->step->tool);
    return foreseen->query.decision->enforcement == POLICY_ENFORCED_BY_SANDBOX &&
           (tool->kind == TOOL_SUBMIT_DRAFT ||
            ((tool->reach & TOOL_WRITES) != 0 && !tool->is_change_set &&
             profile->writes == POLICY_WRITES_STAGED && asks_about_written_paths(profile)));
}

static bool may_inherit_untrusted_data(const struct foreseen *foreseen)
{
    const struct policy_profile *profile = foreseen->query.asked->profile;
    bool has_network = profile->network_any || profile->network_hosts.count > 0;
    for (size_t at = 0; at < foreseen->graph->count; at++) {
        if (plan_may_inherit_state(foreseen->graph, foreseen->query.place, at) &&
            (has_network || !foreseen->graph->steps[at].is_known)) {
            return true;
        }
    }
    return false;
}

/* Only the steps that it comes after, and whose writes are known, leave its files approved. */
static enum status may_lose_its_files(const struct foreseen *foreseen, bool *may,
                                      struct error *error)
{
    const struct policy_action *asked = foreseen->query.asked;
    bool is_write = tool_of(asked->tool)->is_change_set;
    if (foreseen->query.context->workspace == NULL ||
        asked->profile->writes == POLICY_WRITES_NONE) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list paths = {0};
    TRY(is_write ? string_list_add(&paths, json_get_slice(asked->args, "path"), error)
                 : policy_named_paths(asked, foreseen->query.context->workspace, &paths, error));
    for (size_t at = 0; at < foreseen->graph->count && paths.count > 0; at++) {
        const struct plan_step *other = &foreseen->graph->steps[at];
        const struct tool *tool = tool_of(other->tool);
        const char *target = tool->is_change_set ? json_get_text(other->args, "path") : NULL;
        if (other == foreseen->step || (tool->reach & TOOL_WRITES) == 0 ||
            plan_set_has(&other->ancestors, foreseen->query.place) ||
            (target != NULL && !string_list_has(&paths, slice_of(target)))) {
            continue;
        }
        bool is_known =
            tool->kind == TOOL_WRITE_FILE || asked->profile->writes == POLICY_WRITES_STAGED;
        *may |= is_write || !is_known || !plan_set_has(&foreseen->step->ancestors, at);
    }
    return STATUS_OK;
}

static enum status find_doubt(const struct foreseen *foreseen, struct forecast *forecast,
                              struct error *error)
{
    bool may_lose_files = false;
    if (forecast->outcome == FORECAST_COVERED) {
        TRY(may_lose_its_files(foreseen, &may_lose_files, error));
    }
    if (has_gate_for_changes(foreseen)) {
        forecast->may_ask = "If it changes files, people may be asked about its diff.";
    } else if (foreseen->query.asked->profile->verifiers.count > 0) {
        forecast->may_ask = "People are asked if a verifier has doubts about it.";
    } else if (may_inherit_untrusted_data(foreseen)) {
        forecast->may_ask = "People are asked if its interpreter holds untrusted data by then.";
    } else if (may_lose_files) {
        forecast->may_ask = "People may be asked if another step changes a file that it names.";
    } else if (foreseen->query.decision->charge_count > 0) {
        forecast->may_ask = "People may be asked if its budget is spent by then.";
    }
    return STATUS_OK;
}

static enum status foresee(const struct foreseen *foreseen, struct forecast *forecast,
                           struct error *error)
{
    enum policy_effect effect = foreseen->query.decision->effect;
    if (effect != POLICY_ASK) {
        forecast->outcome = effect == POLICY_DENY ? FORECAST_DENIED : FORECAST_ALLOWED;
        return effect == POLICY_DENY ? STATUS_OK : find_doubt(foreseen, forecast, error);
    }
    const char *gap = NULL;
    TRY(find_gap(foreseen, &gap, error));
    CLEANUP(grant_search_release) struct grant_search search = {0};
    if (gap != NULL) {
        TRY(grants_find(foreseen->transaction, foreseen->plan->agent, &foreseen->query, &search,
                        error));
    }
    if (gap != NULL && search.grant.id.text[0] == '\0') {
        *forecast = (struct forecast){.outcome = FORECAST_ASKS, .because = gap};
        return STATUS_OK;
    }
    forecast->outcome = gap == NULL ? FORECAST_COVERED : FORECAST_GRANTED;
    return find_doubt(foreseen, forecast, error);
}

static enum status decide_step(const struct transaction *transaction, const struct action *plan,
                               const struct plan *graph, size_t place, struct forecast *forecast,
                               struct error *error)
{
    const struct plan_step *step = &graph->steps[place];
    struct policy_action asked = recheck_policy_input(transaction->snapshot, plan);
    AUTO_JSON json_t *args = NULL;
    TRY(plan_known_args(asked.profile, step, &args, error));
    asked.tool = step->tool;
    asked.args = args;
    asked.enforcement = NULL;
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(policy_decide(transaction->snapshot->policy, &asked, NULL, &decision, error));
    asked.enforcement = &decision.enforcement;
    AUTO_RUN_CONTEXT struct run_context context = {0};
    if (decision.effect != POLICY_DENY) {
        TRY(ledger_describe(transaction->ledger, &asked, &context, error));
    }
    const struct foreseen foreseen = {
        transaction,
        plan,
        graph,
        step,
        {place, &asked, &decision, &context, &plan->barred, .files = COVERAGE_FILES_UNCHECKED},
    };
    return foresee(&foreseen, forecast, error);
}

enum status plan_forecast_step(const struct transaction *transaction, const struct action *plan,
                               const struct plan *graph, size_t place, struct forecast *forecast,
                               struct error *error)
{
    *forecast = (struct forecast){0};
    if (!graph->steps[place].is_known) {
        return STATUS_OK;
    }
    enum status status = decide_step(transaction, plan, graph, place, forecast, error);
    if (status == STATUS_OK || status == STATUS_NO_MEMORY) {
        return status;
    }
    /* A workspace that is out of order must not keep people from reading the plan. */
    *forecast = (struct forecast){0};
    return STATUS_OK;
}
