#include "gateway/pipeline/plan_runner.h"

#include "approvals/run/plans.h"
#include "base/log.h"
#include "base/thread.h"
#include "gateway/pipeline/file_pins.h"
#include "gateway/pipeline/submit.h"

#define RETRY_MS 500

/* While plans run, all are looked at this often, in case a node stopped before it went on. */
#define SURVEY_MS (5 * SECOND_MS)

/* A step on its way into the log. It owns what its call borrows. */
struct errand {
    struct planner *planner;
    struct id plan;
    struct id agent;
    json_t *texts; /* {tool, step, reason?, conversation?, on_behalf_of?} */
    struct pipeline_call call;
    struct errand *next;

    /* Guarded by the planner's lock. */
    bool is_done;
    enum status status;
    struct error error;
};

struct planner {
    struct gateway *gateway;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct errand *errands; /* only the thread changes the list */
    json_t *due;            /* by plan: when to look at it, on clock_steady_ms() */
    int64_t survey_ms;
    bool is_stopping;
};

/* Without memory the plan waits for the next survey. */
static void schedule(struct planner *planner, const char *plan, int64_t wait_ms)
{
    HOLD_LOCK(&planner->lock);
    int64_t now_ms = clock_steady_ms();
    const json_t *due = json_object_get(planner->due, plan);
    if (due == NULL || now_ms + wait_ms < json_integer_value(due)) {
        json_object_set_new(planner->due, plan, json_integer(now_ms + wait_ms));
    }
    if (planner->survey_ms == INT64_MAX) {
        planner->survey_ms = now_ms + SURVEY_MS;
    }
    pthread_cond_signal(&planner->wake);
}

void planner_stir(struct planner *planner, const char *plan)
{
    schedule(planner, plan, 0);
}

struct ending {
    const char *plan;
    size_t place;
    const char *cause;
};

static enum status write_tidying(struct transaction *transaction, void *plan, struct error *error)
{
    return plans_tidy(transaction, plan, error);
}

static enum status write_failure(struct transaction *transaction, void *context,
                                 struct error *error)
{
    const struct ending *ending = context;
    return plans_fail_step(transaction, ending->plan, ending->place, ending->cause, error);
}

static enum status write_staleness(struct transaction *transaction, void *context,
                                   struct error *error)
{
    const struct ending *ending = context;
    return plans_end_stale(transaction, ending->plan, ending->cause, error);
}

static void errand_free(struct errand *errand)
{
    pipeline_call_release(&errand->call);
    json_decref(errand->call.args);
    json_decref(errand->texts);
    free(errand);
}

static void errand_done(void *context, enum status status, const struct error *error)
{
    struct errand *errand = context;
    HOLD_LOCK(&errand->planner->lock);
    errand->is_done = true;
    errand->status = status;
    if (status != STATUS_OK) {
        errand->error = *error;
    }
    pthread_cond_signal(&errand->planner->wake);
}

/* What time may mend is tried again, and any other refusal fails the step. */
static void finish_errand(struct planner *planner, struct errand *errand)
{
    enum status status = errand->status;
    int64_t wait_ms =
        status == STATUS_THROTTLED ? errand->call.submission.retry_after_ms : RETRY_MS;
    if (status != STATUS_OK && status != STATUS_CONFLICT && status != STATUS_THROTTLED &&
        !status_is_fault(status)) {
        struct error error;
        struct ending ending = {errand->plan.text, errand->call.submission.step.place,
                                errand->error.message};
        error_prefix(&errand->error, "It could not be submitted");
        status = writer_call(planner->gateway->writer, write_failure, &ending, &error);
    }
    if (status != STATUS_OK) {
        schedule(planner, errand->plan.text, wait_ms < RETRY_MS ? RETRY_MS : wait_ms);
    }
    errand_free(errand);
}

static enum status fill_args(const struct transaction *transaction, const struct plan_state *state,
                             const struct plan_step *step, struct pipeline_call *call,
                             struct error *error)
{
    AUTO_JSON json_t *results = json_object();
    for (size_t at = 0; at < state->graph.count; at++) {
        bool is_used = plan_set_has(&step->sources, at);
        bool is_inherited = plan_may_inherit_state(&state->graph, call->submission.step.place, at);
        if (!is_used && !is_inherited) {
            continue;
        }
        AUTO_ACTION struct action source = {0};
        TRY(queue_load_at(transaction, state->steps.items[at].record, &source, error));
        call->submission.asked.is_untrusted |=
            is_used ? plans_distrust_result(&source) : plans_distrust_state(&source);
        if (is_used && source.result != NULL) {
            TRY(json_put(results, state->graph.steps[at].id, json_incref(source.result), error));
        }
    }
    return plan_fill(step, results, &call->args, error);
}

static enum status decide_step(const struct transaction *transaction,
                               const struct plan_state *state, struct errand *errand,
                               struct error *error)
{
    const struct action *plan = &state->action;
    struct pipeline_call *call = &errand->call;
    struct submission *submission = &call->submission;
    const struct plan_step *step = &state->graph.steps[submission->step.place];
    TRY(json_yield(&errand->texts,
                   json_pack("{ss ss ss* ss* ss*}", "tool", step->tool, "step", step->id, "reason",
                             step->reason != NULL ? step->reason : plan->reason, "conversation",
                             plan->conversation, "on_behalf_of", plan->on_behalf_of),
                   error));
    call->tool = json_get_text(errand->texts, "tool");
    submission->step.name = json_get_text(errand->texts, "step");
    submission->reason = json_get_text(errand->texts, "reason");
    submission->conversation = json_get_text(errand->texts, "conversation");
    submission->on_behalf_of = json_get_text(errand->texts, "on_behalf_of");
    TRY(fill_args(transaction, state, step, call, error));
    return pipeline_decide(call, transaction->authority, error);
}

static enum status send_step(struct planner *planner, const struct transaction *transaction,
                             const struct plan_state *state, size_t place, struct error *error)
{
    struct errand *errand = malloc(sizeof *errand);
    if (errand == NULL) {
        return fail_memory(error);
    }
    *errand = (struct errand){
        .planner = planner,
        .plan = state->action.id,
        .agent = id_from(state->action.agent),
        .call = {.gateway = planner->gateway,
                 .agent = errand->agent.text,
                 .submission.step = {.plan = errand->plan.text, .place = place},
                 .done = errand_done,
                 .context = errand},
        .next = planner->errands,
    };
    planner->errands = errand;
    enum status status = decide_step(transaction, state, errand, error);
    if (status == STATUS_OK) {
        pipeline_submit(&errand->call);
    } else {
        errand_done(errand, status, error);
    }
    return STATUS_OK;
}

static bool is_on_its_way(const struct planner *planner, const struct id *plan, size_t place)
{
    for (const struct errand *errand = planner->errands; errand != NULL; errand = errand->next) {
        if (id_is(&errand->plan, plan->text) && errand->call.submission.step.place == place) {
            return true;
        }
    }
    return false;
}

/* STATUS_CONFLICT, after ending the plan, if a file that its approvers took on trust has changed.
 */
static enum status check_pins(const struct gateway *gateway, const struct authority *authority,
                              const struct action *plan, struct error *error)
{
    const struct policy_action asked = {
        .agent = authority_name_of(authority, plan->agent),
        .profile = authority_profile_of(authority, authority_find(authority, plan->agent)),
        .tool = plan->tool,
        .args = plan->args,
    };
    const struct tool_call call =
        tool_call_of(gateway, authority, &asked, plan->context, &plan->id);
    AUTO_OUTCOME struct sandbox_outcome outcome = {0};
    if (asked.profile == NULL || pins_hold(&call, &outcome)) {
        return STATUS_OK;
    }
    struct ending ending = {.plan = plan->id.text, .cause = outcome.cause.message};
    enum status status = writer_call(gateway->writer, write_staleness, &ending, error);
    if (status == STATUS_CONFLICT) {
        return STATUS_OK; /* a step has begun meanwhile, and may have changed it */
    }
    return status == STATUS_OK ? fail(error, STATUS_CONFLICT, "the plan is stale") : status;
}

static enum status advance(struct planner *planner, struct id id, struct error *error)
{
    struct gateway *gateway = planner->gateway;
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_PLAN_STATE struct plan_state state = {0};
    TRY(transaction_begin_reading(gateway->state.ledger, &transaction, error));
    TRY(plans_load(&transaction, id.text, &state, error));
    if (state.steps.born_count == 0 && !state.action.is_stopping) {
        TRY(check_pins(gateway, transaction.authority, &state.action, error));
    }
    for (size_t place = 0; place < state.graph.count; place++) {
        if (plans_step_is_ready(&state, place) && !is_on_its_way(planner, &id, place)) {
            TRY(send_step(planner, &transaction, &state, place, error));
        }
    }
    transaction_end(&transaction);
    return plans_need_tidying(&state) ? writer_call(gateway->writer, write_tidying, id.text, error)
                                      : STATUS_OK;
}

static enum status survey(struct planner *planner, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_STRINGS struct string_list running = {0};
    TRY(transaction_begin_reading(planner->gateway->state.ledger, &transaction, error));
    TRY(store_plans_running(transaction.store, &running, error));
    for (size_t at = 0; at < running.count; at++) {
        planner_stir(planner, running.items[at]);
    }
    if (running.count == 0 && !store_is_shared(transaction.store)) {
        HOLD_LOCK(&planner->lock);
        planner->survey_ms = json_object_size(planner->due) == 0 ? INT64_MAX : planner->survey_ms;
    }
    return STATUS_OK;
}

/* One of these, or none once the thread is to stop. */
struct chore {
    struct errand *done;
    struct id plan;
    bool is_survey;
};

static struct errand *take_done(struct planner *planner)
{
    for (struct errand **link = &planner->errands; *link != NULL; link = &(*link)->next) {
        struct errand *errand = *link;
        if (errand->is_done) {
            *link = errand->next;
            return errand;
        }
    }
    return NULL;
}

/* Takes the plan that has been due for longest; else gives the time at which one will be. */
static int64_t take_due(struct planner *planner, struct id *plan)
{
    int64_t first_ms = INT64_MAX;
    struct id first = {0};
    const char *id = NULL;
    json_t *due = NULL;
    json_object_foreach (planner->due, id, due) {
        if (json_integer_value(due) < first_ms) {
            first_ms = json_integer_value(due);
            first = id_from(id);
        }
    }
    if (first_ms <= clock_steady_ms()) {
        *plan = first;
        json_object_del(planner->due, first.text);
    }
    return first_ms;
}

static struct chore await_chore(struct planner *planner)
{
    HOLD_LOCK(&planner->lock);
    for (;;) {
        struct chore chore = {.done = take_done(planner)};
        if (chore.done != NULL || (planner->is_stopping && planner->errands == NULL)) {
            return chore;
        }
        int64_t until_ms = INT64_MAX;
        if (!planner->is_stopping) {
            until_ms = take_due(planner, &chore.plan);
            if (chore.plan.text[0] != '\0') {
                return chore;
            }
            if (planner->survey_ms <= clock_steady_ms()) {
                planner->survey_ms = clock_steady_ms() + SURVEY_MS;
                return (struct chore){.is_survey = true};
            }
            until_ms = until_ms < planner->survey_ms ? until_ms : planner->survey_ms;
        }
        thread_wait_until(&planner->wake, &planner->lock, until_ms);
    }
}

static void *serve(void *context)
{
    struct planner *planner = context;
    for (;;) {
        struct error error;
        enum status status = STATUS_OK;
        struct chore chore = await_chore(planner);
        if (chore.done != NULL) {
            finish_errand(planner, chore.done);
        } else if (chore.is_survey) {
            status = survey(planner, &error);
        } else if (chore.plan.text[0] != '\0') {
            status = advance(planner, chore.plan, &error);
        } else {
            return NULL;
        }
        if (status != STATUS_OK && status != STATUS_CONFLICT) {
            log_warning("plans wait for the next try: %s", error.message);
        }
    }
}

enum status planner_new(struct gateway *gateway, struct planner **planner, struct error *error)
{
    *planner = malloc(sizeof **planner);
    if (*planner == NULL) {
        return fail_memory(error);
    }
    **planner = (struct planner){
        .gateway = gateway, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    return json_yield(&(*planner)->due, json_object(), error);
}

enum status planner_start(struct planner *planner, struct error *error)
{
    TRY(thread_start(&planner->thread, "planner", serve, planner, error));
    planner->has_thread = true;
    return STATUS_OK;
}

void planner_stop(struct planner *planner)
{
    thread_ask_to_stop(&planner->lock, &planner->wake, &planner->is_stopping);
    if (planner->has_thread) {
        pthread_join(planner->thread, NULL);
    }
}

void planner_free(struct planner *planner)
{
    if (planner != NULL) {
        json_decref(planner->due);
        free(planner);
    }
}
