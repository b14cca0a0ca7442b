#include "approvals/run/plans.h"

#include "approvals/ledger/action_header.h"
#include "approvals/model/plan_files.h"
#include "approvals/queue/transition.h"
#include "approvals/store/actions.h"

void plan_state_release(struct plan_state *state)
{
    action_release(&state->action);
}

static enum status check_running(const struct action *plan, struct error *error)
{
    return plan->status == ACTION_RUNNING && plan_is_tool(plan->tool)
               ? STATUS_OK
               : fail(error, STATUS_CONFLICT, "the plan is not running");
}

/* A step that is to be submitted again counts as no action yet, and keeps the id of its last try.
 */
static enum status read_steps(const struct transaction *transaction, const char *plan,
                              struct store_steps *steps, struct error *error)
{
    TRY(store_steps_read(transaction->store, plan, steps, error));
    for (struct store_step *step = steps->items; step < steps->items + PLAN_MOST_STEPS; step++) {
        AUTO_ACTION_HEADER struct action_header header = {0};
        if (step->status == ACTION_STALE) {
            TRY(action_header_load(transaction->store, step->record, ACTION_HEADER_RECORDS, &header,
                                   error));
        }
        step->status = header.action.is_to_be_repeated ? ACTION_NONE : step->status;
    }
    return STATUS_OK;
}

enum status plans_load(const struct transaction *transaction, const char *id,
                       struct plan_state *state, struct error *error)
{
    TRY(queue_load(transaction, id, &state->action, error));
    TRY(check_running(&state->action, error));
    TRY(plan_read(state->action.args, &state->graph, error));
    return read_steps(transaction, id, &state->steps, error);
}

const char *plans_earlier_try(const struct plan_state *state, size_t place)
{
    const char *id = state->steps.items[place].action.text;
    return id[0] == '\0' ? NULL : id;
}

static enum status load_step(void *transaction, int64_t record, struct action *step,
                             struct error *error)
{
    return queue_load_at(transaction, record, step, error);
}

enum status plans_expected_files(const struct transaction *transaction,
                                 const struct plan_state *state, size_t place, json_t **expected,
                                 struct error *error)
{
    const struct plan_step *step = &state->graph.steps[place];
    if (state->action.vote_count == 0 || !step->is_known || tool_of(step->tool)->is_change_set) {
        return STATUS_OK;
    }
    struct plan_history history = {.load = load_step, .source = (void *)transaction};
    for (size_t at = 0; at < state->graph.count; at++) {
        history.records[at] = state->steps.items[at].record;
    }
    return plan_files_expected(&state->action, &state->graph, place, &history, expected, error);
}

static bool has_gone_wrong(enum action_status status)
{
    return action_status_is_final(status) && status != ACTION_SUCCEEDED &&
           status != ACTION_AUTHORIZED;
}

/* The first step in the set that did not succeed, or the number of steps. NULL is all steps. */
static size_t first_wrong(const struct plan_state *state, const struct plan_set *set)
{
    size_t at = 0;
    while (at < state->graph.count && !(has_gone_wrong(state->steps.items[at].status) &&
                                        (set == NULL || plan_set_has(set, at)))) {
        at++;
    }
    return at;
}

bool plans_step_is_ready(const struct plan_state *state, size_t place)
{
    bool is_ready = state->steps.items[place].status == ACTION_NONE && !state->action.is_stopping;
    for (size_t at = 0; at < state->graph.count && is_ready; at++) {
        is_ready = !plan_set_has(&state->graph.steps[place].parents, at) ||
                   state->steps.items[at].status == ACTION_SUCCEEDED;
    }
    return is_ready;
}

/* Says why, if the step is no action yet and can never become one that runs. */
static bool is_doomed(const struct plan_state *state, size_t place, struct error *cause)
{
    if (state->steps.items[place].status != ACTION_NONE) {
        return false;
    }
    if (state->action.is_stopping) {
        error_set(cause, "Its plan was cancelled.");
        return true;
    }
    const struct plan_set *ancestors = &state->graph.steps[place].ancestors;
    for (size_t at = 0; at < state->graph.count; at++) {
        enum action_status status = state->steps.items[at].status;
        if (plan_set_has(ancestors, at) && action_status_is_final(status) &&
            status != ACTION_SUCCEEDED) {
            error_set(cause, "It depends on step \"%s\", which ended as %s.",
                      state->graph.steps[at].id, ACTION_STATUS_NAMES[status]);
            return true;
        }
    }
    return false;
}

static bool is_over(const struct plan_state *state)
{
    struct error ignored;
    for (size_t at = 0; at < state->graph.count; at++) {
        if (!action_status_is_final(state->steps.items[at].status) &&
            !is_doomed(state, at, &ignored)) {
            return false;
        }
    }
    return true;
}

bool plans_need_tidying(const struct plan_state *state)
{
    struct error ignored;
    for (size_t at = 0; at < state->graph.count; at++) {
        if (is_doomed(state, at, &ignored)) {
            return true;
        }
    }
    return is_over(state);
}

/* Records a step as it was written, and ended without a decision. */
static enum status skip_step(struct transaction *transaction, const struct plan_state *state,
                             size_t place, enum action_status status, const char *cause,
                             struct error *error)
{
    const struct action *plan = &state->action;
    const struct plan_step *written = &state->graph.steps[place];
    const struct snapshot *snapshot = transaction->snapshot;
    char reason[] = "It was not put to the policy.";
    struct policy_decision decision = {.effect = POLICY_DENY, .reason = reason};
    policy_offers_tool(snapshot_profile_of(snapshot, snapshot_find(snapshot, plan->agent)),
                       written->tool, &decision.enforcement);
    AUTO_ACTION struct action action = {0};
    TRY(id_generate(ID_ACTION, &action.id, error));
    AUTO_JSON json_t *context = json_object();
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss ss sI sb ss*}", "agent", plan->agent, "tool", written->tool,
                  "enforcement", POLICY_ENFORCEMENT_NAMES[decision.enforcement], "plan",
                  plan->id.text, "place", (json_int_t)place, "skipped", true, "repeats",
                  plans_earlier_try(state, place)),
        json_pack("{s{sO sO ss ss*} ss}", "request", "args", written->args, "context", context,
                  "step", written->id, "conversation", plan->conversation, "cause", cause),
    };
    const struct digest_input digest = {.id = action.id.text,
                                        .agent = plan->agent,
                                        .tool = written->tool,
                                        .args = written->args,
                                        .context = context};
    TRY(transition_put_gate(transaction, &decision, digest, &entry, error));
    const struct transition transition = {
        .type = RECORD_SUBMITTED, .actor = ACTOR_GATEWAY, .status = status};
    return transition_take(transaction, &action, &transition, &entry, error);
}

/* The first status from 400 on that a step in the set got, or 0. NULL is all steps. */
static enum status find_http_error(const struct transaction *transaction,
                                   const struct plan_state *state, const struct plan_set *set,
                                   size_t *place, int *http_status, struct error *error)
{
    *http_status = 0;
    for (*place = 0; *place < state->graph.count; (*place)++) {
        if (tool_kind_of(state->graph.steps[*place].tool) != TOOL_HTTP_REQUEST ||
            (set != NULL && !plan_set_has(set, *place))) {
            continue;
        }
        AUTO_ACTION_HEADER struct action_header step = {0};
        TRY(action_header_load(transaction->store, state->steps.items[*place].record,
                               ACTION_HEADER_RECORDS, &step, error));
        if (step.action.http_status >= ACTION_FIRST_HTTP_ERROR) {
            *http_status = step.action.http_status;
            break;
        }
    }
    return STATUS_OK;
}

enum status plans_check_replies(const struct transaction *transaction,
                                const struct plan_state *state, size_t place, struct error *error)
{
    const struct plan_step *step = &state->graph.steps[place];
    struct plan_set trusted = step->parents;
    for (size_t word = 0; word < COUNT_OF(trusted.bits); word++) {
        trusted.bits[word] &= ~step->checked.bits[word];
    }
    size_t parent = 0;
    int http_status = 0;
    TRY(find_http_error(transaction, state, &trusted, &parent, &http_status, error));
    if (http_status == 0) {
        return STATUS_OK;
    }
    const char *id = state->graph.steps[parent].id;
    return fail(error, STATUS_INVALID,
                "step \"%s\" got HTTP %d, and only a step that refers to \"%s.status\" goes on "
                "from an error",
                id, http_status, id);
}

static enum status end_succeeded(struct transaction *transaction, struct plan_state *state,
                                 struct error *error)
{
    size_t place = 0;
    int http_status = 0;
    TRY(find_http_error(transaction, state, NULL, &place, &http_status, error));
    AUTO_ENTRY struct audit_entry entry = {
        http_status == 0 ? json_object() : json_pack("{si}", "http_status", http_status),
        json_object()};
    const struct transition transition = {
        .type = RECORD_ENDED, .actor = ACTOR_GATEWAY, .status = ACTION_SUCCEEDED};
    return transition_take(transaction, &state->action, &transition, &entry, error);
}

enum status plans_tidy(struct transaction *transaction, const char *id, struct error *error)
{
    AUTO_PLAN_STATE struct plan_state state = {0};
    TRY(plans_load(transaction, id, &state, error));
    struct error cause;
    for (size_t at = 0; at < state.graph.count; at++) {
        if (is_doomed(&state, at, &cause)) {
            TRY(skip_step(transaction, &state, at, ACTION_CANCELLED, cause.message, error));
        }
    }
    if (!is_over(&state)) {
        return STATUS_OK;
    }
    if (state.action.is_stopping) {
        return transition_end(transaction, &state.action, ACTION_CANCELLED, NULL, error);
    }
    TRY(store_steps_read(transaction->store, id, &state.steps, error));
    size_t wrong = first_wrong(&state, NULL);
    if (wrong == state.graph.count) {
        return end_succeeded(transaction, &state, error);
    }
    /* Back to where it began, which no cycle can keep from ending. */
    for (size_t earlier = wrong; earlier < state.graph.count;
         earlier = first_wrong(&state, &state.graph.steps[wrong].ancestors)) {
        wrong = earlier;
    }
    error_set(&cause, "Step \"%s\" ended as %s.", state.graph.steps[wrong].id,
              ACTION_STATUS_NAMES[state.steps.items[wrong].status]);
    return transition_end(transaction, &state.action, ACTION_FAILED, cause.message, error);
}

enum status plans_fail_step(struct transaction *transaction, const char *id, size_t place,
                            const char *cause, struct error *error)
{
    AUTO_PLAN_STATE struct plan_state state = {0};
    TRY(plans_load(transaction, id, &state, error));
    return plans_step_is_ready(&state, place)
               ? skip_step(transaction, &state, place, ACTION_FAILED, cause, error)
               : fail(error, STATUS_CONFLICT, "the step has gone on already");
}

enum status plans_end_stale(struct transaction *transaction, const char *id, const char *cause,
                            struct error *error)
{
    AUTO_PLAN_STATE struct plan_state state = {0};
    TRY(plans_load(transaction, id, &state, error));
    return state.steps.submitted_count == 0
               ? transition_end(transaction, &state.action, ACTION_STALE, cause, error)
               : fail(error, STATUS_CONFLICT, "the plan has begun already");
}

/* STATUS_CONFLICT unless the plan is running, and still lacks this step. */
static enum status check_step(const struct transaction *transaction,
                              const struct submission *submission, struct error *error)
{
    const struct step_of_plan *step = &submission->step;
    if (step->plan == NULL || submission->edit != NULL) {
        return STATUS_OK;
    }
    int64_t record = 0;
    AUTO_ACTION_HEADER struct action_header plan = {0};
    TRY(store_action_find(transaction->store, step->plan, &record, error));
    TRY(action_header_load(transaction->store, record, ACTION_HEADER_RECORDS, &plan, error));
    TRY(check_running(&plan.action, error));
    struct store_steps steps;
    TRY(read_steps(transaction, step->plan, &steps, error));
    const struct store_step *last = &steps.items[step->place];
    return !plan.action.is_stopping && last->status == ACTION_NONE &&
                   slice_is(slice_of(step->repeats), last->action.text)
               ? STATUS_OK
               : fail(error, STATUS_CONFLICT, "the step has gone on already");
}

static enum status cancel_open_steps(struct transaction *transaction, const struct action *plan,
                                     const char *actor, struct error *error)
{
    if (!plan_is_tool(plan->tool)) {
        return STATUS_OK;
    }
    struct store_steps steps;
    TRY(store_steps_read(transaction->store, plan->id.text, &steps, error));
    for (const struct store_step *step = steps.items; step < steps.items + PLAN_MOST_STEPS;
         step++) {
        if (step->status == ACTION_NONE || action_status_is_final(step->status)) {
            continue;
        }
        AUTO_ACTION struct action action = {0};
        TRY(queue_load_at(transaction, step->record, &action, error));
        TRY(transition_stop(transaction, &action, actor, "Its plan was cancelled.", NULL, error));
    }
    return STATUS_OK;
}

/* Keeps the index up with the newest record of a plan or a step. */
static enum status follow(struct transaction *transaction, const struct action *action,
                          struct error *error)
{
    if (action->plan == NULL) {
        return plan_is_tool(action->tool) && action->status == ACTION_RUNNING
                   ? string_list_include(&transaction->woken_plans, slice_of(action->id.text),
                                         error)
                   : STATUS_OK;
    }
    if (action->entries.count == 1) {
        TRY(store_step_put(transaction->store, action->plan, action->place, action->id.text,
                           error));
    }
    /* Whoever waits for a plan also wants to hear when one of its steps waits for people. */
    if (action->status == ACTION_PENDING) {
        return string_list_add(&transaction->moved_actions, slice_of(action->plan), error);
    }
    return action_status_is_final(action->status)
               ? string_list_include(&transaction->woken_plans, slice_of(action->plan), error)
               : STATUS_OK;
}

const struct queue_observer PLANS_OBSERVER = {
    .check = check_step,
    .follow = follow,
    .cancel = cancel_open_steps,
};
