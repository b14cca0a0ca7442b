#include "gateway/pipeline/runners.h"

#include <sys/eventfd.h>

#include "approvals/run/interpreters.h"
#include "approvals/store/actions.h"
#include "base/log.h"
#include "base/thread.h"
#include "gateway/cluster/lease_watchdog.h"
#include "gateway/pipeline/draft_keeper.h"
#include "gateway/pipeline/spool.h"

/* The wall clock can be stepped, so even a distant deadline is looked at now and then. */
#define LONGEST_SLEEP_MS MINUTE_MS
#define SHORTEST_SLEEP_MS 5 /* what is overdue may be locked */

struct job {
    struct pipeline_run run; /* its thread's, once taken */
    struct run_watch watch;  /* the writer's */
    bool is_taken;
    bool has_watchdog;
    struct lease_timer timer;
    struct job *next;
};

struct runners {
    const struct pipeline *pipeline;
    struct id node;
    pthread_t *threads; /* those for lent slots are added under the lock, until it stops */
    size_t thread_count;
    size_t most_threads;
    atomic_bool is_abandoned;
    atomic_bool is_draining;         /* set under the lock, which a probe must not wait for */
    struct lease_watchdog *watchdog; /* NULL where no other node can serve */

    /* The writer's. */
    struct runs starting; /* in the transaction that is open */
    struct string_list served;
    int64_t deadline_ms; /* the next of any action, on clock_steady_ms() */
    int64_t renewal_ms;
    int64_t generation;
    int64_t settled_ms; /* when the transaction that is open began to */
    bool is_renewing;
    int64_t grace_end_ms;
    int64_t clock_lead_ms; /* of the database's clock over clock_steady_ms(), when last settled */
    bool has_swept;        /* in the transaction that is open; and then these are alive: */
    struct store_interpreters interpreters;
    int64_t sweep_ms; /* when to sweep them again, on the database's clock; or 0 */
    struct draft_keeper *draft_keeper;
    int64_t draft_sweep_ms; /* the same for drafts */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct job *jobs;
    struct request_lease *requests;
    bool is_settling; /* a transaction is open that may start runs */
    bool is_stopping;
};

/* After an outage, the time that other nodes get to renew their leases. */
static int64_t grace_ms(const struct runners *runners)
{
    return 2 * runs_renewal_ms(runners->pipeline->state->ledger);
}

/* A run that writes to its workspace is stopped somewhat before its lease would lapse. */
static int64_t watchdog_ms(const struct runners *runners)
{
    return ledger_lease_ms(runners->pipeline->state->ledger) * 7 / 8;
}

static void job_free(struct job *job)
{
    action_release(&job->run.action);
    cleanup_snapshot(&job->run.snapshot);
    fd_close(&job->run.cancel_fd);
    free(job);
}

static struct job *take_job(struct runners *runners)
{
    HOLD_LOCK(&runners->lock);
    for (;;) {
        for (struct job *job = runners->jobs; job != NULL; job = job->next) {
            if (!job->is_taken) {
                job->is_taken = true;
                return job;
            }
        }
        if (runners->is_stopping && !runners->is_settling) {
            return NULL;
        }
        pthread_cond_wait(&runners->wake, &runners->lock);
    }
}

static void remove_job(struct runners *runners, struct job *job)
{
    HOLD_LOCK(&runners->lock);
    struct job **link = &runners->jobs;
    while (*link != job) {
        link = &(*link)->next;
    }
    *link = job->next;
    if (job->has_watchdog) {
        lease_watchdog_remove(runners->watchdog, &job->timer);
    }
}

static void *run_jobs(void *runners)
{
    struct job *job = NULL;
    while ((job = take_job(runners)) != NULL) {
        pipeline_run(&job->run);
        remove_job(runners, job);
        job_free(job);
    }
    return NULL;
}

void runners_keep_lease(struct runners *runners, struct request_lease *lease,
                        const struct action *action)
{
    HOLD_LOCK(&runners->lock);
    lease->watch =
        (struct run_watch){action->id, id_from(action->agent), action_last_record(action), false};
    lease->is_told = false;
    lease->next = runners->requests;
    runners->requests = lease;
}

void runners_drop_lease(struct runners *runners, struct request_lease *lease)
{
    HOLD_LOCK(&runners->lock);
    struct request_lease **link = &runners->requests;
    while (*link != NULL && *link != lease) {
        link = &(*link)->next;
    }
    if (*link != NULL) {
        *link = lease->next;
    }
}

static enum status tend(struct transaction *transaction, const struct runners *runners, bool renews,
                        struct run_watch *watch, struct error *error)
{
    TRY(renews ? runs_renew(transaction, runners->node.text, watch->action.text, error)
               : STATUS_OK);
    return runs_watch(transaction, runners->node.text, watch, error);
}

/* Sets `may_start`, and holds to that until the transaction ends. */
static enum status tend_jobs(struct transaction *transaction, struct runners *runners, bool renews,
                             bool *may_start, struct error *error)
{
    HOLD_LOCK(&runners->lock);
    *may_start = runners->is_settling = !runners->is_draining;
    for (struct job *job = runners->jobs; job != NULL; job = job->next) {
        TRY(tend(transaction, runners, renews, &job->watch, error));
    }
    for (struct request_lease *lease = runners->requests; lease != NULL; lease = lease->next) {
        TRY(tend(transaction, runners, renews, &lease->watch, error));
    }
    return STATUS_OK;
}

static enum status sweep_interpreters(struct transaction *transaction, struct runners *runners,
                                      struct error *error)
{
    store_interpreters_release(&runners->interpreters);
    bool is_grace = runners->settled_ms < runners->grace_end_ms;
    TRY(interpreters_sweep(transaction, runners->node.text, is_grace, &runners->interpreters,
                           &runners->sweep_ms, error));
    runners->has_swept = true;
    transaction->interpreters_changed = false;
    return STATUS_OK;
}

/* Interpreters and drafts, each only if it may have changed. */
static enum status sweep_what_lasts(struct transaction *transaction, struct runners *runners,
                                    struct error *error)
{
    TRY(transaction->interpreters_changed ? sweep_interpreters(transaction, runners, error)
                                          : STATUS_OK);
    return transaction->drafts_changed
               ? draft_keeper_sweep(runners->draft_keeper, transaction,
                                    runners->settled_ms < runners->grace_end_ms,
                                    &runners->draft_sweep_ms, error)
               : STATUS_OK;
}

/* 0 is no time. */
static int64_t sooner_ms(int64_t left_ms, int64_t right_ms)
{
    return left_ms == 0 || (right_ms != 0 && right_ms < left_ms) ? right_ms : left_ms;
}

static enum status find_deadline(const struct transaction *transaction, struct runners *runners,
                                 struct error *error)
{
    int64_t deadline_ms = 0;
    TRY(store_actions_next_deadline(transaction->store, &deadline_ms, error));
    deadline_ms = sooner_ms(deadline_ms, sooner_ms(runners->sweep_ms, runners->draft_sweep_ms));
    if (deadline_ms != 0) {
        int64_t span_ms = deadline_ms - transaction->now_ms;
        int64_t shortest_ms = runners->settled_ms < runners->grace_end_ms ? grace_ms(runners) / 10
                                                                          : SHORTEST_SLEEP_MS;
        span_ms = span_ms < shortest_ms ? shortest_ms : span_ms;
        runners->deadline_ms =
            clock_steady_ms() + (span_ms < LONGEST_SLEEP_MS ? span_ms : LONGEST_SLEEP_MS);
    }
    return STATUS_OK;
}

/* When the clock leaps ahead, every lease seems to have lapsed until its node has renewed it. */
static void allow_for_leap(struct runners *runners, const struct transaction *transaction)
{
    int64_t lead_ms = transaction->now_ms - runners->settled_ms;
    if (ledger_is_shared(transaction->ledger) && runners->clock_lead_ms != 0 &&
        lead_ms - runners->clock_lead_ms > grace_ms(runners)) {
        runners->grace_end_ms = runners->settled_ms + grace_ms(runners);
    }
    runners->clock_lead_ms = lead_ms;
}

enum status runners_settle(struct runners *runners, struct transaction *transaction,
                           bool timer_fired, struct error *error)
{
    if (!timer_fired && !transaction->schedule_changed &&
        runners->generation == transaction->head.generation) {
        return STATUS_OK;
    }
    bool must_sweep = timer_fired || runners->generation != transaction->head.generation;
    transaction->interpreters_changed |= must_sweep;
    transaction->drafts_changed |= must_sweep;
    runners->generation = transaction->head.generation;
    bool may_start = false;
    runners->settled_ms = clock_steady_ms();
    allow_for_leap(runners, transaction);
    runners->is_renewing = timer_fired;
    TRY(tend_jobs(transaction, runners, timer_fired, &may_start, error));
    if (timer_fired) {
        runners->renewal_ms = INT64_MAX;
    }
    const char *node = runners->node.text;
    if (may_start && timer_fired && runners->settled_ms >= runners->grace_end_ms) {
        TRY(runs_sweep(transaction, node, &runners->starting, error));
    }
    TRY(sweep_what_lasts(transaction, runners, error));
    if (may_start) {
        TRY(runs_start(transaction, node, (size_t)runners->pipeline->state->config->concurrent_runs,
                       &runners->served, &runners->starting, error));
    }
    /* A call that was found stale has left its interpreter idle, and a new draft needs a folder. */
    TRY(sweep_what_lasts(transaction, runners, error));
    runners->deadline_ms = INT64_MAX;
    return may_start ? find_deadline(transaction, runners, error) : STATUS_OK;
}

/* For a job whose lease was taken or renewed in the transaction that has just been committed. */
static void put_off_watchdog(const struct runners *runners, struct job *job)
{
    if (job->has_watchdog) {
        lease_watchdog_set(runners->watchdog, &job->timer,
                           runners->settled_ms + watchdog_ms(runners));
    }
}

/* A run that lends its slot keeps its thread. If none can be added, the job waits for one. */
static void add_thread_if_short(struct runners *runners)
{
    size_t count = 0;
    for (const struct job *job = runners->jobs; job != NULL; job = job->next) {
        count++;
    }
    if (count <= runners->thread_count || runners->thread_count == runners->most_threads ||
        runners->is_stopping) {
        return;
    }
    struct error error;
    pthread_t *thread = &runners->threads[runners->thread_count];
    if (thread_start(thread, "runner", run_jobs, runners, &error) == STATUS_OK) {
        runners->thread_count++;
    } else {
        log_warning("a run must wait for a thread: %s", error.message);
    }
}

/* Without memory or a descriptor the run never begins, and ends as unknown when its lease lapses.
 */
static void add_job(struct runners *runners, struct action *action, struct snapshot *snapshot)
{
    AUTO_CLOSE int cancel_fd = eventfd(0, EFD_CLOEXEC);
    struct job *job = cancel_fd < 0 ? NULL : calloc(1, sizeof *job);
    if (job == NULL) {
        log_error("%s cannot be started: out of memory or descriptors", action->id.text);
        return;
    }
    job->watch = (struct run_watch){action->id, id_from(action->agent), action_last_record(action),
                                    runners->is_stopping};
    if (job->watch.must_stop) {
        thread_signal_fd(cancel_fd);
    }
    job->has_watchdog = runners->watchdog != NULL && action->context.writes == RUN_WRITES_DIRECT;
    job->timer.cancel_fd = cancel_fd;
    put_off_watchdog(runners, job);
    job->run = (struct pipeline_run){
        .pipeline = runners->pipeline,
        .node = runners->node.text,
        .action = *action,
        .snapshot = snapshot_hold(snapshot),
        .cancel_fd = fd_take(&cancel_fd),
        .is_abandoned = &runners->is_abandoned,
    };
    *action = (struct action){0};
    job->next = runners->jobs;
    runners->jobs = job;
    add_thread_if_short(runners);
    pthread_cond_signal(&runners->wake);
}

static void end_settling(struct runners *runners)
{
    runs_release(&runners->starting);
    store_interpreters_release(&runners->interpreters);
    runners->has_swept = false;
    runners->is_renewing = false;
    runners->is_settling = false;
    if (runners->is_stopping) {
        pthread_cond_broadcast(&runners->wake);
    }
}

static void cancel_jobs(struct runners *runners)
{
    HOLD_LOCK(&runners->lock);
    for (const struct job *job = runners->jobs; job != NULL; job = job->next) {
        if (job->watch.must_stop) {
            thread_signal_fd(job->run.cancel_fd);
        }
    }
    for (struct request_lease *lease = runners->requests; lease != NULL; lease = lease->next) {
        if (lease->watch.must_stop && !lease->is_told) {
            lease->is_told = true;
            lease->stop(lease->context);
        }
    }
}

/* The first that any other thread hears of a start: it is on disk now. */
static void hand_over(struct runners *runners, const struct transaction *transaction)
{
    HOLD_LOCK(&runners->lock);
    for (struct job *job = runners->jobs; job != NULL && runners->is_renewing; job = job->next) {
        put_off_watchdog(runners, job);
    }
    for (size_t at = 0; at < runners->starting.count; at++) {
        add_job(runners, &runners->starting.items[at], transaction->snapshot);
    }
    end_settling(runners);
    /* A request that has just started gets its lease kept only after this. */
    bool has_leases = runners->jobs != NULL || runners->requests != NULL ||
                      transaction->arrivals[ACTION_RUNNING] > 0;
    if (has_leases && runners->renewal_ms == INT64_MAX) {
        runners->renewal_ms = clock_steady_ms() + runs_renewal_ms(runners->pipeline->state->ledger);
    }
}

int64_t runners_note_commit(struct runners *runners, const struct transaction *transaction)
{
    const struct pipeline *pipeline = runners->pipeline;
    /* First, or a call whose draft is stopped would start that again. */
    cancel_jobs(runners);
    if (runners->has_swept) {
        interpreter_handles_end_others(pipeline->interpreter_handles, &runners->interpreters);
    }
    draft_keeper_note_commit(runners->draft_keeper);
    hand_over(runners, transaction);
    for (size_t at = 0; at < transaction->spent_sets.count; at++) {
        spool_close_later(pipeline->state, pipeline->workers, transaction->spent_sets.items[at]);
    }
    return runners->deadline_ms < runners->renewal_ms ? runners->deadline_ms : runners->renewal_ms;
}

void runners_note_rollback(struct runners *runners)
{
    draft_keeper_note_rollback(runners->draft_keeper);
    HOLD_LOCK(&runners->lock);
    end_settling(runners);
    /* Renewals and sweeps may have been lost. No commit puts this off until the timer has fired. */
    runners->renewal_ms = clock_steady_ms();
    if (ledger_is_shared(runners->pipeline->state->ledger)) {
        runners->grace_end_ms = clock_steady_ms() + grace_ms(runners);
    }
    /* What was seen may have been written in this very transaction. */
    for (struct job *job = runners->jobs; job != NULL; job = job->next) {
        job->watch.seen_record = 0;
        job->watch.must_stop = false;
    }
    for (struct request_lease *lease = runners->requests; lease != NULL; lease = lease->next) {
        lease->watch.seen_record = 0;
        lease->watch.must_stop = false;
    }
}

enum status runners_start(const struct pipeline *pipeline, struct runners **runners,
                          struct error *error)
{
    struct runners *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    const struct config *config = pipeline->state->config;
    size_t wanted = (size_t)config->concurrent_runs + RUNS_PER_SERVER * config->mcp_servers.count;
    *started = (struct runners){
        .pipeline = pipeline,
        .node = *ledger_node(pipeline->state->ledger),
        .threads = calloc(wanted + RUNS_MOST_LENT, sizeof(pthread_t)),
        .most_threads = wanted + RUNS_MOST_LENT,
        .renewal_ms = INT64_MAX,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    *runners = started;
    if (started->threads == NULL) {
        return fail_memory(error);
    }
    TRY(draft_keeper_new(pipeline, &started->draft_keeper, error));
    TRY(ledger_is_shared(pipeline->state->ledger) ? lease_watchdog_start(&started->watchdog, error)
                                                  : STATUS_OK);
    for (; started->thread_count < wanted; started->thread_count++) {
        TRY(thread_start(&started->threads[started->thread_count], "runner", run_jobs, started,
                         error));
    }
    return STATUS_OK;
}

size_t runners_drain(struct runners *runners)
{
    HOLD_LOCK(&runners->lock);
    runners->is_draining = true;
    size_t count = 0;
    for (const struct job *job = runners->jobs; job != NULL; job = job->next) {
        count++;
    }
    return count == 0 && runners->is_settling ? 1 : count;
}

bool runners_are_draining(struct runners *runners)
{
    return runners->is_draining;
}

static enum status give_up_leases(struct transaction *transaction, void *context,
                                  struct error *error)
{
    struct runners *runners = context;
    draft_keeper_leave(runners->draft_keeper);
    transaction->drafts_changed = true;
    transaction->schedule_changed = true;
    transaction->wakes_nodes = true;
    return interpreters_end_own(transaction, runners->node.text, error);
}

void runners_stop(struct runners *runners)
{
    atomic_store(&runners->is_abandoned, true);
    pthread_mutex_lock(&runners->lock);
    runners->is_draining = true;
    runners->is_stopping = true;
    for (const struct job *job = runners->jobs; job != NULL; job = job->next) {
        thread_signal_fd(job->run.cancel_fd);
    }
    pthread_cond_broadcast(&runners->wake);
    pthread_mutex_unlock(&runners->lock);
    for (size_t at = 0; at < runners->thread_count; at++) {
        pthread_join(runners->threads[at], NULL);
    }
    struct error error;
    struct writer *writer = runners->pipeline->writer;
    if (writer != NULL && ledger_is_shared(runners->pipeline->state->ledger) &&
        writer_call(writer, give_up_leases, runners, &error) != STATUS_OK) {
        log_warning("this node's interpreters and drafts are held until their leases end: %s",
                    error.message);
    }
}

void runners_free(struct runners *runners)
{
    if (runners != NULL) {
        lease_watchdog_stop(runners->watchdog);
        draft_keeper_free(runners->draft_keeper);
        string_list_release(&runners->served);
        free(runners->threads);
        free(runners);
    }
}
