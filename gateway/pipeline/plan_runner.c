#include "gateway/pipeline/plan_runner.h"

#include "approvals/model/untrusted.h"
#include "approvals/run/plans.h"
#include "base/log.h"
#include "base/thread.h"
#include "gateway/pipeline/file_pins.h"
#include "gateway/pipeline/pipeline.h"

#define RETRY_MS 500

/* While plans run, all are looked at this often, in case a node stopped before it went on. */
#define RESCAN_MS (5 * SECOND_MS)

/* A step on its way into the log. It owns what its call borrows. */
struct step_submission {
    struct plan_runner *runner;
    struct id plan;
    struct id agent;
    json_t *texts; /* by the name of the field that borrows each */
    json_t *expected_files;
    struct pipeline_call call;
    struct step_submission *next;

    /* Guarded by the plan runner's lock. */
    bool is_done;
    enum status status;
    struct error error;
};

struct plan_runner {
    const struct pipeline *pipeline;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct step_submission *in_flight; /* only the thread changes the list */
    json_t *due;                       /* by plan: when to look at it, on clock_steady_ms() */
    int64_t rescan_ms;
    bool is_stopping;
};

/* Without memory the plan waits for the next rescan. */
static void schedule(struct plan_runner *runner, const char *plan, int64_t wait_ms)
{
    HOLD_LOCK(&runner->lock);
    int64_t now_ms = clock_steady_ms();
    const json_t *due = json_object_get(runner->due, plan);
    if (due == NULL || now_ms + wait_ms < json_integer_value(due)) {
        json_object_set_new(runner->due, plan, json_integer(now_ms + wait_ms));
    }
    if (runner->rescan_ms == INT64_MAX) {
        runner->rescan_ms = now_ms + RESCAN_MS;
    }
    pthread_cond_signal(&runner->wake);
}

void plan_runner_wake(struct plan_runner *runner, const char *plan)
{
    schedule(runner, plan, 0);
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

static void step_submission_free(struct step_submission *sent)
{
    pipeline_call_release(&sent->call);
    json_decref(sent->call.args);
    json_decref(sent->texts);
    json_decref(sent->expected_files);
    free(sent);
}

static void step_submission_done(void *context, enum status status, const struct error *error)
{
    struct step_submission *sent = context;
    HOLD_LOCK(&sent->runner->lock);
    sent->is_done = true;
    sent->status = status;
    if (status != STATUS_OK) {
        sent->error = *error;
    }
    pthread_cond_signal(&sent->runner->wake);
}

/* What time may mend is tried again, and any other refusal fails the step. */
static void finish_step_submission(struct plan_runner *runner, struct step_submission *sent)
{
    enum status status = sent->status;
    int64_t wait_ms = status == STATUS_THROTTLED ? sent->call.submission.retry_after_ms : RETRY_MS;
    if (status != STATUS_OK && status != STATUS_CONFLICT && status != STATUS_THROTTLED &&
        !status_is_fault(status)) {
        struct error error;
        struct ending ending = {sent->plan.text, sent->call.submission.step.place,
                                sent->error.message};
        error_prefix(&sent->error, "It could not be submitted");
        status = writer_call(runner->pipeline->writer, write_failure, &ending, &error);
    }
    if (status != STATUS_OK) {
        schedule(runner, sent->plan.text, wait_ms < RETRY_MS ? RETRY_MS : wait_ms);
    }
    step_submission_free(sent);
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
            is_used ? untrusted_result(&source) : untrusted_state(&source);
        if (is_used && source.result != NULL) {
            TRY(json_put(results, state->graph.steps[at].id, json_incref(source.result), error));
        }
    }
    return plan_fill(step, results, &call->args, error);
}

static enum status fill_call(const struct transaction *transaction, const struct plan_state *state,
                             struct step_submission *sent, struct error *error)
{
    const struct action *plan = &state->action;
    struct pipeline_call *call = &sent->call;
    struct submission *submission = &call->submission;
    const struct plan_step *step = &state->graph.steps[submission->step.place];
    const char *draft = plan->context.draft_name;
    TRY(json_yield(&sent->texts,
                   json_pack("{ss ss ss* ss* ss* ss* ss* ss*}", "tool", step->tool, "step",
                             step->id, "reason", step->reason != NULL ? step->reason : plan->reason,
                             "conversation", plan->conversation, "on_behalf_of", plan->on_behalf_of,
                             "repeats", plans_earlier_try(state, submission->step.place), "draft",
                             draft, "workspace", draft == NULL ? NULL : plan->context.workspace),
                   error));
    call->tool = json_get_text(sent->texts, "tool");
    call->draft = json_get_text(sent->texts, "draft");
    call->workspace = json_get_text(sent->texts, "workspace");
    submission->step.name = json_get_text(sent->texts, "step");
    submission->reason = json_get_text(sent->texts, "reason");
    submission->conversation = json_get_text(sent->texts, "conversation");
    submission->on_behalf_of = json_get_text(sent->texts, "on_behalf_of");
    TRY(plans_check_replies(transaction, state, submission->step.place, error));
    submission->step.repeats = json_get_text(sent->texts, "repeats");
    TRY(plans_expected_files(transaction, state, submission->step.place, &sent->expected_files,
                             error));
    submission->step.expected = sent->expected_files;
    return fill_args(transaction, state, step, call, error);
}

static enum status send_step(struct plan_runner *runner, const struct transaction *transaction,
                             const struct plan_state *state, size_t place, struct error *error)
{
    struct step_submission *sent = malloc(sizeof *sent);
    if (sent == NULL) {
        return fail_memory(error);
    }
    *sent = (struct step_submission){
        .runner = runner,
        .plan = state->action.id,
        .agent = id_from(state->action.agent),
        .call = {.pipeline = runner->pipeline,
                 .agent = sent->agent.text,
                 .submission.step = {.plan = sent->plan.text, .place = place},
                 .done = step_submission_done,
                 .context = sent},
        .next = runner->in_flight,
    };
    runner->in_flight = sent;
    enum status status = fill_call(transaction, state, sent, error);
    if (status == STATUS_OK) {
        pipeline_submit(&sent->call, transaction->snapshot);
    } else {
        step_submission_done(sent, status, error);
    }
    return STATUS_OK;
}

static bool is_on_its_way(const struct plan_runner *runner, const struct id *plan, size_t place)
{
    for (const struct step_submission *sent = runner->in_flight; sent != NULL; sent = sent->next) {
        if (id_is(&sent->plan, plan->text) && sent->call.submission.step.place == place) {
            return true;
        }
    }
    return false;
}

/* STATUS_CONFLICT, after ending the plan, if a file that its approvers took on trust has changed.
 */
static enum status check_pins(const struct pipeline *pipeline, const struct snapshot *snapshot,
                              const struct action *plan, struct error *error)
{
    const struct policy_action asked = {
        .agent = snapshot_name_of(snapshot, plan->agent),
        .profile = snapshot_profile_of(snapshot, snapshot_find(snapshot, plan->agent)),
        .tool = plan->tool,
        .args = plan->args,
    };
    const struct tool_call call =
        tool_call_of(pipeline->tools, snapshot, &asked, &plan->context, &plan->id);
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    if (asked.profile == NULL || pins_hold(&call, &outcome)) {
        return STATUS_OK;
    }
    struct ending ending = {.plan = plan->id.text, .cause = outcome.cause.message};
    enum status status = writer_call(pipeline->writer, write_staleness, &ending, error);
    if (status == STATUS_CONFLICT) {
        return STATUS_OK; /* a step has begun meanwhile, and may have changed it */
    }
    return status == STATUS_OK ? fail(error, STATUS_CONFLICT, "the plan is stale") : status;
}

static enum status advance(struct plan_runner *runner, struct id id, struct error *error)
{
    const struct pipeline *pipeline = runner->pipeline;
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_PLAN_STATE struct plan_state state = {0};
    TRY(transaction_begin_reading(pipeline->state->ledger, &transaction, error));
    TRY(plans_load(&transaction, id.text, &state, error));
    if (state.steps.submitted_count == 0 && !state.action.is_stopping) {
        TRY(check_pins(pipeline, transaction.snapshot, &state.action, error));
    }
    for (size_t place = 0; place < state.graph.count; place++) {
        if (plans_step_is_ready(&state, place) && !is_on_its_way(runner, &id, place)) {
            TRY(send_step(runner, &transaction, &state, place, error));
        }
    }
    transaction_end(&transaction);
    return plans_need_tidying(&state) ? writer_call(pipeline->writer, write_tidying, id.text, error)
                                      : STATUS_OK;
}

static enum status rescan(struct plan_runner *runner, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_STRINGS struct string_list running = {0};
    TRY(transaction_begin_reading(runner->pipeline->state->ledger, &transaction, error));
    TRY(store_plans_running(transaction.store, &running, error));
    for (size_t at = 0; at < running.count; at++) {
        plan_runner_wake(runner, running.items[at]);
    }
    if (running.count == 0 && !store_is_shared(transaction.store)) {
        HOLD_LOCK(&runner->lock);
        runner->rescan_ms = json_object_size(runner->due) == 0 ? INT64_MAX : runner->rescan_ms;
    }
    return STATUS_OK;
}

/* One of these, or none once the thread is to stop. */
struct plan_work {
    struct step_submission *done;
    struct id plan;
    bool is_rescan;
};

static struct step_submission *take_done(struct plan_runner *runner)
{
    for (struct step_submission **link = &runner->in_flight; *link != NULL; link = &(*link)->next) {
        struct step_submission *sent = *link;
        if (sent->is_done) {
            *link = sent->next;
            return sent;
        }
    }
    return NULL;
}

/* Takes the plan that has been due for longest; else gives the time at which one will be. */
static int64_t take_due(struct plan_runner *runner, struct id *plan)
{
    int64_t first_ms = INT64_MAX;
    struct id first = {0};
    const char *id = NULL;
    json_t *due = NULL;
    json_object_foreach (runner->due, id, due) {
        if (json_integer_value(due) < first_ms) {
            first_ms = json_integer_value(due);
            first = id_from(id);
        }
    }
    if (first_ms <= clock_steady_ms()) {
        *plan = first;
        json_object_del(runner->due, first.text);
    }
    return first_ms;
}

static struct plan_work await_work(struct plan_runner *runner)
{
    HOLD_LOCK(&runner->lock);
    for (;;) {
        struct plan_work work = {.done = take_done(runner)};
        if (work.done != NULL || (runner->is_stopping && runner->in_flight == NULL)) {
            return work;
        }
        int64_t until_ms = INT64_MAX;
        if (!runner->is_stopping) {
            until_ms = take_due(runner, &work.plan);
            if (work.plan.text[0] != '\0') {
                return work;
            }
            if (runner->rescan_ms <= clock_steady_ms()) {
                runner->rescan_ms = clock_steady_ms() + RESCAN_MS;
                return (struct plan_work){.is_rescan = true};
            }
            until_ms = until_ms < runner->rescan_ms ? until_ms : runner->rescan_ms;
        }
        thread_wait_until(&runner->wake, &runner->lock, until_ms);
    }
}

static void *serve(void *context)
{
    struct plan_runner *runner = context;
    for (;;) {
        struct error error;
        enum status status = STATUS_OK;
        struct plan_work work = await_work(runner);
        if (work.done != NULL) {
            finish_step_submission(runner, work.done);
        } else if (work.is_rescan) {
            status = rescan(runner, &error);
        } else if (work.plan.text[0] != '\0') {
            status = advance(runner, work.plan, &error);
        } else {
            return NULL;
        }
        if (status != STATUS_OK && status != STATUS_CONFLICT) {
            log_warning("plans wait for the next try: %s", error.message);
        }
    }
}

enum status plan_runner_new(const struct pipeline *pipeline, struct plan_runner **runner,
                            struct error *error)
{
    *runner = malloc(sizeof **runner);
    if (*runner == NULL) {
        return fail_memory(error);
    }
    **runner = (struct plan_runner){
        .pipeline = pipeline, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    return json_yield(&(*runner)->due, json_object(), error);
}

enum status plan_runner_start(struct plan_runner *runner, struct error *error)
{
    TRY(thread_start(&runner->thread, "plan-runner", serve, runner, error));
    runner->has_thread = true;
    return STATUS_OK;
}

void plan_runner_stop(struct plan_runner *runner)
{
    thread_ask_to_stop(&runner->lock, &runner->wake, &runner->is_stopping);
    if (runner->has_thread) {
        pthread_join(runner->thread, NULL);
    }
}

void plan_runner_free(struct plan_runner *runner)
{
    if (runner != NULL) {
        json_decref(runner->due);
        free(runner);
    }
}
