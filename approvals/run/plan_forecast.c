#include "approvals/run/plan_forecast.h"

#include "approvals/model/budgets.h"
#include "approvals/model/plan_coverage.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/limits.h"
#include "approvals/run/plan_overlap.h"
#include "approvals/store/interpreters.h"

const char *const FORECAST_OUTCOME_NAMES[6] = {
    [FORECAST_DECIDED_LATER] = "later", [FORECAST_DENIED] = "denied",
    [FORECAST_ASKS] = "asks",           [FORECAST_COVERED] = "covered",
    [FORECAST_GRANTED] = "granted",     [FORECAST_ALLOWED] = "allowed",
};

/* A step as the policy in force decides it. One that uses results, or has begun, is not decided. */
struct foreseen {
    struct policy_action asked; /* it owns its `args`, which are NULL unless the step is known */
    struct policy_decision decision;
    struct run_context context;
    bool is_decided;
    bool is_over_budget;
};

struct forecasting {
    const struct transaction *transaction;
    const struct action *plan;
    const struct plan *graph;
    const struct plan_set *begun;
    struct foreseen steps[PLAN_MOST_STEPS];
    struct step_writes writes[PLAN_MOST_STEPS];
    size_t place; /* of the step at hand */
};

static void forecasting_release(struct forecasting *work)
{
    for (size_t at = 0; at < work->graph->count; at++) {
        json_decref(work->steps[at].asked.args);
        policy_decision_release(&work->steps[at].decision);
        run_context_release(&work->steps[at].context);
        json_decref(work->writes[at].named);
    }
}

static bool comes_before(const struct forecasting *work, size_t first, size_t second)
{
    return plan_set_has(&work->graph->steps[second].ancestors, first);
}

/* Budgets. */

static double charged(const struct foreseen *step, const char *rule)
{
    for (size_t at = 0; at < step->decision.charge_count; at++) {
        if (strcmp(step->decision.charges[at].rule, rule) == 0) {
            return step->decision.charges[at].amount;
        }
    }
    return 0;
}

/* What will have been spent once the steps that it comes after have run. */
static enum status read_spent_by_then(const void *context, const struct policy_charge *charge,
                                      double *spent, struct error *error)
{
    const struct forecasting *work = context;
    TRY(limits_read_spent(work->transaction, work->plan->agent, charge->rule, charge->window_ms,
                          spent, error));
    for (size_t at = 0; at < work->graph->count; at++) {
        *spent += comes_before(work, at, work->place) ? charged(&work->steps[at], charge->rule) : 0;
    }
    return STATUS_OK;
}

/* By the steps that may run first, though it does not wait for them or their cost is not known. */
static enum status may_lose_its_budget(const struct forecasting *work, bool *may,
                                       struct error *error)
{
    const struct foreseen *step = &work->steps[work->place];
    for (size_t each = 0; each < step->decision.charge_count; each++) {
        const struct policy_charge *charge = &step->decision.charges[each];
        double spent = 0;
        TRY(read_spent_by_then(work, charge, &spent, error));
        for (size_t at = 0; at < work->graph->count; at++) {
            const struct plan_step *other = &work->graph->steps[at];
            if (!plan_set_has(work->begun, at) && !comes_before(work, work->place, at)) {
                *may |= !other->is_known && strcmp(other->tool, step->asked.tool) == 0;
                spent += comes_before(work, at, work->place)
                             ? 0
                             : charged(&work->steps[at], charge->rule);
            }
        }
        *may |= spent > charge->maximum;
    }
    return STATUS_OK;
}

/* Deciding. */

static enum status decide_step(struct forecasting *work, struct error *error)
{
    const struct snapshot *snapshot = work->transaction->snapshot;
    const struct plan_step *written = &work->graph->steps[work->place];
    struct foreseen *step = &work->steps[work->place];
    step->asked = recheck_policy_input(snapshot, work->plan);
    step->asked.tool = written->tool;
    step->asked.args = NULL;
    step->asked.enforcement = NULL;
    TRY(written->is_known ? plan_known_args(step->asked.profile, written, &step->asked.args, error)
                          : STATUS_OK);
    const char *workspace = run_context_of_step(&work->plan->context, written->id).workspace;
    TRY(step->asked.profile == NULL ? STATUS_OK
                                    : plan_overlap_read_writes(written, &step->asked, workspace,
                                                               &work->writes[work->place], error));
    if (!written->is_known || plan_set_has(work->begun, work->place)) {
        return STATUS_OK;
    }
    TRY(policy_decide(snapshot->policy, &step->asked, NULL, &step->decision, error));
    bool has_budget = step->decision.charge_count > 0;
    CLEANUP(budget_facts_release) struct budget_facts spent = {0};
    TRY(budgets_settle(snapshot->policy, &step->asked, read_spent_by_then, work, &spent,
                       &step->decision, error));
    step->is_over_budget = has_budget && step->decision.effect != POLICY_ALLOW;
    step->asked.enforcement = &step->decision.enforcement;
    if (step->decision.effect != POLICY_DENY) {
        TRY(ledger_describe(work->transaction->ledger, &step->asked, &step->context, error));
    }
    step->is_decided = true;
    return STATUS_OK;
}

/* Whether earlier votes answer for it. */

static enum status find_overlap(const struct forecasting *work, struct string_list *paths,
                                struct plan_overlap *overlap, struct error *error)
{
    const struct foreseen *step = &work->steps[work->place];
    if (step->context.workspace != NULL) {
        TRY(tool_of(step->asked.tool)->is_change_set
                ? string_list_add(paths, json_get_slice(step->asked.args, "path"), error)
                : policy_likely_inputs(&step->asked, step->context.workspace, paths, error));
    }
    *overlap =
        plan_overlap_find(work->graph, work->place, step->asked.profile, paths, work->writes);
    return STATUS_OK;
}

static enum status find_gap(const struct forecasting *work, const struct coverage_query *query,
                            const char **gap, struct error *error)
{
    const struct transaction *transaction = work->transaction;
    const struct action *plan = work->plan;
    const char *interpreter = query->decision->enforcement == POLICY_ENFORCED_BY_SANDBOX
                                  ? json_get_text(query->asked->args, "interpreter")
                                  : NULL;
    *gap = plan_coverage_gap(transaction->snapshot, plan, &work->graph->steps[work->place], query);
    if (*gap != NULL && work->steps[work->place].is_over_budget) {
        *gap = "Its budget will be spent by then.";
    }
    if (*gap != NULL || interpreter == NULL) {
        return STATUS_OK;
    }
    struct store_interpreter called = {0};
    int64_t others = 0;
    TRY(store_interpreter_find(transaction->store, plan->agent, plan->context.draft, interpreter,
                               &called, error));
    TRY(store_calls_outside(transaction->store, called.interpreter_id, plan->id.text, &others,
                            error));
    *gap = others > 0 ? "Its interpreter has had calls from outside the plan." : NULL;
    return STATUS_OK;
}

/* For a step that the policy asks about. */
static enum status foresee_cover(const struct forecasting *work, struct forecast *forecast,
                                 struct error *error)
{
    const struct foreseen *step = &work->steps[work->place];
    const struct coverage_query query = {work->place,         &step->asked,
                                         &step->decision,     &step->context,
                                         &work->plan->barred, .files = COVERAGE_FILES_UNCHECKED};
    const char *gap = NULL;
    AUTO_STRINGS struct string_list paths = {0};
    struct plan_overlap overlap = {0};
    TRY(find_gap(work, &query, &gap, error));
    TRY(gap == NULL ? find_overlap(work, &paths, &overlap, error) : STATUS_OK);
    if (gap == NULL && !overlap.is_certain) {
        forecast->outcome = FORECAST_COVERED;
        if (overlap.step != NULL) {
            error_set(&forecast->remark, "People are asked again if step %s writes \"%s\" first.",
                      overlap.step, overlap.path);
        }
        return STATUS_OK;
    }
    if (gap == NULL) {
        forecast->outcome = FORECAST_ASKS;
        error_set(&forecast->remark,
                  "Step %s changes \"%s\" first, so it is asked about by itself.", overlap.step,
                  overlap.path);
        return STATUS_OK;
    }
    CLEANUP(grant_search_release) struct grant_search search = {0};
    TRY(grants_find(work->transaction, work->plan->agent, &query, &search, error));
    forecast->outcome = search.grant.id.text[0] == '\0' ? FORECAST_ASKS : FORECAST_GRANTED;
    error_set(&forecast->remark, "%s", forecast->outcome == FORECAST_ASKS ? gap : "");
    return STATUS_OK;
}

/* What may be asked about a step that starts unasked. */

static bool has_rule(const struct policy_profile *profile, enum policy_effect effect,
                     enum tool_kind tool)
{
    const struct policy_rule_info *rule = NULL;
    for (size_t at = 0; (rule = policy_rule_at(profile, at)) != NULL; at++) {
        if (rule->effect == effect && policy_rule_concerns(profile, at, TOOLS[tool].name)) {
            return true;
        }
    }
    return false;
}

static enum status find_reviewed_path(const struct forecasting *work, const char **reviewed,
                                      struct error *error)
{
    json_t *named = work->writes[work->place].named;
    for (void *at = json_object_iter(named); at != NULL && *reviewed == NULL;
         at = json_object_iter_next(named, at)) {
        const struct policy_change change = {.path = json_object_iter_key(at)};
        AUTO_DECISION struct policy_decision decision = {0};
        TRY(policy_decide_changes(work->transaction->snapshot->policy,
                                  work->steps[work->place].asked.profile, &change, 1, NULL,
                                  &decision, error));
        *reviewed = decision.effect == POLICY_ASK ? change.path : NULL;
    }
    return STATUS_OK;
}

static enum status foresee_diff(const struct forecasting *work, struct forecast *forecast,
                                struct error *error)
{
    const struct foreseen *step = &work->steps[work->place];
    const struct policy_profile *profile = step->asked.profile;
    const struct tool *tool = tool_of(step->asked.tool);
    bool is_submit = tool->kind == TOOL_SUBMIT_DRAFT;
    if (step->decision.enforcement != POLICY_ENFORCED_BY_SANDBOX ||
        !(is_submit || (profile->writes == POLICY_WRITES_STAGED && !tool->is_change_set))) {
        return STATUS_OK;
    }
    const char *path = NULL;
    TRY(find_reviewed_path(work, &path, error));
    if (path != NULL) {
        forecast->outcome = FORECAST_ASKS;
        error_set(&forecast->remark,
                  "It starts unasked, but it writes \"%s\", so people are asked about its diff.",
                  path);
    } else if (is_submit && !has_rule(profile, POLICY_ALLOW, TOOL_WRITE_FILE)) {
        forecast->outcome = FORECAST_ASKS;
        error_set(&forecast->remark, "People are asked about the draft's diff.");
    } else if (is_submit || (work->writes[work->place].has_unnamed &&
                             (policy_writing_of(profile).is_reviewed ||
                              has_rule(profile, POLICY_ASK, TOOL_WRITE_FILE)))) {
        error_set(&forecast->remark, "If it changes files, people may be asked about its diff.");
    }
    return STATUS_OK;
}

static bool may_inherit_untrusted_data(const struct forecasting *work)
{
    const struct policy_profile *profile = work->steps[work->place].asked.profile;
    bool has_network = policy_has_network(profile);
    for (size_t at = 0; at < work->graph->count; at++) {
        if (plan_may_inherit_state(work->graph, work->place, at) &&
            (has_network || !work->graph->steps[at].is_known)) {
            return true;
        }
    }
    return false;
}

static enum status foresee(const struct forecasting *work, struct forecast *forecast,
                           struct error *error)
{
    const struct foreseen *step = &work->steps[work->place];
    if (step->decision.effect == POLICY_DENY) {
        forecast->outcome = FORECAST_DENIED;
        return STATUS_OK;
    }
    forecast->outcome = FORECAST_ALLOWED;
    TRY(step->decision.effect == POLICY_ASK ? foresee_cover(work, forecast, error) : STATUS_OK);
    TRY(forecast->outcome == FORECAST_ASKS ? STATUS_OK : foresee_diff(work, forecast, error));
    if (forecast->remark.message[0] != '\0') {
        return STATUS_OK;
    }
    bool may_lose_budget = false;
    TRY(may_lose_its_budget(work, &may_lose_budget, error));
    if (may_lose_budget) {
        error_set(&forecast->remark, "People are asked if other steps spend its budget first.");
    } else if (may_inherit_untrusted_data(work)) {
        error_set(&forecast->remark,
                  "People are asked if its interpreter holds untrusted data by then.");
    } else if (step->asked.profile->verifiers.count > 0) {
        error_set(&forecast->remark, "People are asked if a verifier has doubts about it.");
    }
    return STATUS_OK;
}

/* A workspace that is out of order must not keep people from reading the plan. */
static enum status only_lack_of_memory(enum status status)
{
    return status == STATUS_NO_MEMORY ? status : STATUS_OK;
}

static size_t count_ancestors(const struct forecasting *work, size_t place)
{
    size_t count = 0;
    for (size_t at = 0; at < work->graph->count; at++) {
        count += comes_before(work, at, place);
    }
    return count;
}

enum status plan_forecast(const struct transaction *transaction, const struct action *plan,
                          const struct plan *graph, const struct plan_set *begun,
                          struct forecast *forecasts, struct error *error)
{
    CLEANUP(forecasting_release)
    struct forecasting work = {
        .transaction = transaction, .plan = plan, .graph = graph, .begun = begun};
    /* Each is decided after the steps that it waits for, which spend budgets before it. */
    for (size_t ancestors = 0; ancestors < graph->count; ancestors++) {
        for (work.place = 0; work.place < graph->count; work.place++) {
            if (count_ancestors(&work, work.place) == ancestors) {
                TRY(only_lack_of_memory(decide_step(&work, error)));
            }
        }
    }
    for (work.place = 0; work.place < graph->count; work.place++) {
        struct forecast forecast = {0};
        enum status status =
            work.steps[work.place].is_decided ? foresee(&work, &forecast, error) : STATUS_OK;
        TRY(only_lack_of_memory(status));
        if (status == STATUS_OK) {
            forecasts[work.place] = forecast;
        }
    }
    return STATUS_OK;
}
