#include "gateway/runtime/periodic.h"

#include "approvals/queue/outbox.h"
#include "approvals/store/cluster.h"
#include "base/log.h"
#include "base/thread.h"
#include "gateway/admin/erase.h"
#include "gateway/pipeline/spool.h"

#define RETRY_MS (10 * SECOND_MS)

struct chores {
    struct gateway *gateway;
    pthread_t thread;
    struct erasure erasure; /* the round of retention that is under way */
    int64_t checkpoint_wait_ms;

    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool is_stopping;
};

/* The database says when it is due, so restarts and other nodes neither skip nor repeat one. */
static enum status queue_checkpoint(struct transaction *transaction, void *context,
                                    struct error *error)
{
    struct chores *chores = context;
    int64_t every_ms = chores->gateway->state.config.checkpoint_every_ms;
    int64_t sent_ms = 0;
    TRY(store_mark_read(transaction->store, MARK_CHECKPOINT_SENT, &sent_ms, error));
    int64_t wait_ms = sent_ms + every_ms - transaction->now_ms;
    bool is_due = wait_ms <= 0 || wait_ms > every_ms;
    chores->checkpoint_wait_ms = is_due ? every_ms : wait_ms;
    if (!is_due) {
        return STATUS_OK;
    }
    TRY(outbox_note_checkpoint(transaction, error));
    return store_mark_write(transaction->store, MARK_CHECKPOINT_SENT, transaction->now_ms, error);
}

/* Each chore gives how long until it is due again, or INT64_MAX. */
static enum status send_checkpoint(struct chores *chores, int64_t *wait_ms, struct error *error)
{
    *wait_ms = INT64_MAX;
    if (outbox_wants_checkpoints(ledger_routes(chores->gateway->state.ledger))) {
        TRY(writer_call(chores->gateway->writer, queue_checkpoint, chores, error));
        *wait_ms = chores->checkpoint_wait_ms;
    }
    return STATUS_OK;
}

static enum status apply_retention(struct chores *chores, int64_t *wait_ms, struct error *error)
{
    const struct eraser eraser = {&chores->gateway->state, chores->gateway->writer};
    int64_t retention_ms = eraser.state->config.retention_ms;
    struct erasure *erasure = &chores->erasure;
    if (retention_ms != 0 && erasure->next_record == 0) {
        erasure_release(erasure);
        *erasure =
            (struct erasure){.actor = ACTOR_GATEWAY, .before_ms = clock_wall_ms() - retention_ms};
    }
    enum status status = retention_ms == 0 ? STATUS_OK : erasing_step(&eraser, erasure, error);
    if (status != STATUS_OK) {
        erasure->next_record = 0;
        return status;
    }
    *wait_ms = erasure->next_record != 0 ? 0
               : retention_ms == 0       ? INT64_MAX
               : retention_ms < HOUR_MS  ? retention_ms
                                         : HOUR_MS;
    return erasure->next_record != 0 ? STATUS_OK : erasing_finish(&eraser, error);
}

static enum status sweep_files(struct transaction *transaction, void *context, struct error *error)
{
    (void)context;
    return store_files_sweep(transaction->store,
                             id_floor(ID_ACTION, transaction->now_ms - STAGING_ORPHAN_MS).text,
                             error);
}

/* Another node may have died, or been refused, between keeping files and recording their action. */
static enum status sweep_depot(struct chores *chores, int64_t *wait_ms, struct error *error)
{
    bool is_shared = ledger_is_shared(chores->gateway->state.ledger);
    *wait_ms = is_shared ? STAGING_ORPHAN_MS : INT64_MAX;
    return is_shared ? writer_call(chores->gateway->writer, sweep_files, NULL, error) : STATUS_OK;
}

/* False once it is to stop. */
static bool await(struct chores *chores, int64_t until_ms)
{
    HOLD_LOCK(&chores->lock);
    while (!chores->is_stopping && clock_steady_ms() < until_ms) {
        thread_wait_until(&chores->wake, &chores->lock, until_ms);
    }
    return !chores->is_stopping;
}

static void *serve(void *context)
{
    struct chore {
        const char *name;
        enum status (*run)(struct chores *chores, int64_t *wait_ms, struct error *error);
        int64_t due_ms;
    } list[] = {{"sending a checkpoint", send_checkpoint, 0},
                {"erasing", apply_retention, 0},
                {"removing old files", sweep_depot, 0}};
    for (struct chore *next = list; await(context, next->due_ms);) {
        struct error error;
        int64_t wait_ms = 0;
        if (next->run(context, &wait_ms, &error) != STATUS_OK) {
            log_warning("%s will be tried again: %s", next->name, error.message);
            wait_ms = RETRY_MS;
        }
        next->due_ms = wait_ms == INT64_MAX ? INT64_MAX : clock_steady_ms() + wait_ms;
        for (struct chore *other = list; other < list + COUNT_OF(list); other++) {
            next = other->due_ms < next->due_ms ? other : next;
        }
    }
    return NULL;
}

enum status chores_start(struct gateway *gateway, struct chores **chores, struct error *error)
{
    AUTO_FREE struct chores *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *started = (struct chores){
        .gateway = gateway, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    TRY(thread_start(&started->thread, "chores", serve, started, error));
    *chores = TAKE(started);
    return STATUS_OK;
}

void chores_stop(struct chores *chores)
{
    if (chores == NULL) {
        return;
    }
    thread_ask_to_stop(&chores->lock, &chores->wake, &chores->is_stopping);
    pthread_join(chores->thread, NULL);
    erasure_release(&chores->erasure);
    free(chores);
}
