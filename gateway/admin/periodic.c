#include "gateway/admin/periodic.h"

#include "approvals/queue/outbox.h"
#include "approvals/store/cluster.h"
#include "approvals/store/marks.h"
#include "base/log.h"
#include "base/thread.h"
#include "gateway/admin/erase.h"
#include "gateway/pipeline/spool.h"

#define RETRY_MS (10 * SECOND_MS)
#define WATCH_CLOCK_MS (15 * SECOND_MS)

struct periodic {
    const struct state *state;
    struct writer *writer;
    pthread_t thread;
    struct erasure erasure; /* the pass of retention that is under way */
    int64_t checkpoint_wait_ms;

    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool is_stopping;
};

/* The database says when it is due, so restarts and other nodes neither skip nor repeat one. */
static enum status queue_checkpoint(struct transaction *transaction, void *context,
                                    struct error *error)
{
    struct periodic *periodic = context;
    int64_t every_ms = periodic->state->config->checkpoint_every_ms;
    int64_t sent_ms = 0;
    TRY(store_mark_read(transaction->store, MARK_CHECKPOINT_SENT, &sent_ms, error));
    int64_t wait_ms = sent_ms + every_ms - transaction->now_ms;
    bool is_due = wait_ms <= 0 || wait_ms > every_ms;
    periodic->checkpoint_wait_ms = is_due ? every_ms : wait_ms;
    if (!is_due) {
        return STATUS_OK;
    }
    TRY(outbox_note_checkpoint(transaction, error));
    return store_mark_write(transaction->store, MARK_CHECKPOINT_SENT, transaction->now_ms, error);
}

/* Each job gives how long until it is due again, or INT64_MAX. */
static enum status send_checkpoint(struct periodic *periodic, int64_t *wait_ms, struct error *error)
{
    *wait_ms = INT64_MAX;
    if (outbox_wants_checkpoints(ledger_routes(periodic->state->ledger))) {
        TRY(writer_call(periodic->writer, queue_checkpoint, periodic, error));
        *wait_ms = periodic->checkpoint_wait_ms;
    }
    return STATUS_OK;
}

static enum status apply_retention(struct periodic *periodic, int64_t *wait_ms, struct error *error)
{
    const struct eraser eraser = {periodic->state, periodic->writer};
    int64_t retention_ms = eraser.state->config->retention_ms;
    struct erasure *erasure = &periodic->erasure;
    if (retention_ms != 0 && erasure->pass.next_record == 0) {
        int64_t now_ms = 0;
        TRY(writer_call(periodic->writer, ages_trusted_now, &now_ms, error));
        erasure_release(erasure);
        /* A cutoff of 0 would be none at all. */
        *erasure = (struct erasure){.actor = ACTOR_GATEWAY,
                                    .takes_drafts = true,
                                    .before_ms = now_ms > retention_ms ? now_ms - retention_ms : 1};
    }
    enum status status = retention_ms == 0 ? STATUS_OK : erase_step(&eraser, erasure, error);
    if (status != STATUS_OK) {
        erasure->pass.next_record = 0;
        TRY(status == STATUS_CONFLICT ? STATUS_OK : status);
        log_info("retention waits: %s", error->message);
    }
    *wait_ms = erasure->pass.next_record != 0 ? 0
               : retention_ms == 0            ? INT64_MAX
               : retention_ms < HOUR_MS       ? retention_ms
                                              : HOUR_MS;
    return erasure->pass.next_record != 0 ? STATUS_OK : erase_finish(&eraser, error);
}

static enum status sweep_files(struct transaction *transaction, void *context, struct error *error)
{
    (void)context;
    return store_files_sweep(
        transaction->store, id_floor(ID_ACTION, transaction->now_ms - SPOOL_ORPHAN_MS).text, error);
}

/* Another node may have died, or been refused, between keeping files and recording their action. */
static enum status sweep_blob_store(struct periodic *periodic, int64_t *wait_ms,
                                    struct error *error)
{
    bool is_shared = ledger_is_shared(periodic->state->ledger);
    *wait_ms = is_shared ? SPOOL_ORPHAN_MS : INT64_MAX;
    return is_shared ? writer_call(periodic->writer, sweep_files, NULL, error) : STATUS_OK;
}

/* The writer notices a clock that was set back as it begins a transaction, and may be idle. */
static enum status watch_clock(struct periodic *periodic, int64_t *wait_ms, struct error *error)
{
    *wait_ms = WATCH_CLOCK_MS;
    return writer_call(periodic->writer, writer_step_nothing, NULL, error);
}

/* False once it is to stop. */
static bool await(struct periodic *periodic, int64_t until_ms)
{
    HOLD_LOCK(&periodic->lock);
    while (!periodic->is_stopping && clock_steady_ms() < until_ms) {
        thread_wait_until(&periodic->wake, &periodic->lock, until_ms);
    }
    return !periodic->is_stopping;
}

static void *serve(void *context)
{
    struct job {
        const char *name;
        enum status (*run)(struct periodic *periodic, int64_t *wait_ms, struct error *error);
        int64_t due_ms;
    } list[] = {{"sending a checkpoint", send_checkpoint, 0},
                {"erasing", apply_retention, 0},
                {"removing old files", sweep_blob_store, 0},
                {"watching the clock", watch_clock, clock_steady_ms() + WATCH_CLOCK_MS}};
    for (struct job *next = list; await(context, next->due_ms);) {
        struct error error;
        int64_t wait_ms = 0;
        if (next->run(context, &wait_ms, &error) != STATUS_OK) {
            log_warning("%s will be tried again: %s", next->name, error.message);
            wait_ms = RETRY_MS;
        }
        next->due_ms = wait_ms == INT64_MAX ? INT64_MAX : clock_steady_ms() + wait_ms;
        for (struct job *other = list; other < list + COUNT_OF(list); other++) {
            next = other->due_ms < next->due_ms ? other : next;
        }
    }
    return NULL;
}

enum status periodic_start(const struct state *state, struct writer *writer,
                           struct periodic **periodic, struct error *error)
{
    AUTO_FREE struct periodic *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *started = (struct periodic){.state = state,
                                 .writer = writer,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .wake = PTHREAD_COND_INITIALIZER};
    TRY(thread_start(&started->thread, "periodic", serve, started, error));
    *periodic = TAKE(started);
    return STATUS_OK;
}

void periodic_stop(struct periodic *periodic)
{
    if (periodic == NULL) {
        return;
    }
    thread_ask_to_stop(&periodic->lock, &periodic->wake, &periodic->is_stopping);
    pthread_join(periodic->thread, NULL);
    erasure_release(&periodic->erasure);
    free(periodic);
}
