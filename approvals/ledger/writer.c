#include "approvals/ledger/writer.h"

#include <semaphore.h>

#include "approvals/ledger/setbacks.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

#define MOST_WAITING 20000
#define LARGEST_BATCH 512
#define RETRY_MS 500
#define MEMORY_TRIES 20

struct writer {
    struct ledger *ledger;
    struct writer_hooks hooks;
    pthread_t thread;
    int64_t timer_ms;
    atomic_bool is_failing;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct writer_command *first;
    struct writer_command *last;
    size_t waiting;
    bool is_stopping;
};

/* Waits for commands or the timer. False once the writer is to stop and nothing is left. */
static bool take_batch(struct writer *writer, struct writer_command **batch)
{
    HOLD_LOCK(&writer->lock);
    while (writer->first == NULL && !writer->is_stopping && clock_steady_ms() < writer->timer_ms) {
        thread_wait_until(&writer->wake, &writer->lock, writer->timer_ms);
    }
    *batch = writer->first;
    struct writer_command *taken = NULL;
    for (size_t count = 0; count < LARGEST_BATCH && writer->first != NULL; count++) {
        taken = writer->first;
        writer->first = taken->next;
        writer->waiting--;
    }
    if (taken != NULL) {
        taken->next = NULL;
    }
    return *batch != NULL || !writer->is_stopping;
}

static enum status write_batch(struct writer *writer, struct writer_command *batch,
                               struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_writing(writer->ledger, &transaction, error));
    TRY(setbacks_notice(&transaction, error));
    for (struct writer_command *command = batch; command != NULL; command = command->next) {
        uint64_t writes_before = store_write_count(transaction.store);
        command->status = command->apply(&transaction, command->context, &command->error);
        if (status_is_fault(command->status) &&
            store_write_count(transaction.store) != writes_before) {
            *error = command->error;
            return command->status;
        }
    }
    bool timer_fired = clock_steady_ms() >= writer->timer_ms;
    TRY(writer->hooks.settle(&transaction, writer->hooks.context, timer_fired, error));
    if (atomic_load(&writer->is_failing)) {
        /* Only a write shows whether the trouble is over. */
        TRY(transaction_force_write(&transaction, error));
    }
    TRY(transaction_commit(&transaction, error));
    if (atomic_exchange(&writer->is_failing, false)) {
        log_info("the log can be written again");
    }
    writer->timer_ms = writer->hooks.committed(&transaction, writer->hooks.context);
    return STATUS_OK;
}

static void *serve(void *context)
{
    struct writer *writer = context;
    struct writer_command *batch = NULL;
    while (take_batch(writer, &batch)) {
        struct error error;
        enum status status = write_batch(writer, batch, &error);
        if (status != STATUS_OK) {
            error_prefix(&error, "the log cannot be written");
            writer->hooks.rolled_back(writer->hooks.context);
            writer->timer_ms = clock_steady_ms() + RETRY_MS;
            if (!atomic_exchange(&writer->is_failing, true)) {
                log_error("%s", error.message);
            }
        }
        while (batch != NULL) {
            struct writer_command *command = batch;
            batch = command->next;
            if (status != STATUS_OK) {
                command->status = STATUS_UNAVAILABLE;
                command->error = error;
            }
            command->done(command);
        }
    }
    return NULL;
}

enum status writer_start(struct ledger *ledger, const struct writer_hooks *hooks,
                         struct writer **writer, struct error *error)
{
    AUTO_FREE struct writer *started = malloc(sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *started = (struct writer){
        .ledger = ledger,
        .hooks = *hooks,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    /* Set first: the writer settles at once, and what it starts may send commands. */
    *writer = started;
    enum status status = thread_start(&started->thread, "writer", serve, started, error);
    if (status == STATUS_OK) {
        started = NULL;
    } else {
        *writer = NULL;
    }
    return status;
}

void writer_stop(struct writer *writer)
{
    thread_ask_to_stop(&writer->lock, &writer->wake, &writer->is_stopping);
    pthread_join(writer->thread, NULL);
    free(writer);
}

static bool enqueue(struct writer *writer, struct writer_command *command)
{
    HOLD_LOCK(&writer->lock);
    if (writer->waiting == MOST_WAITING) {
        return false;
    }
    command->next = NULL;
    if (writer->first == NULL) {
        writer->first = command;
        pthread_cond_signal(&writer->wake);
    } else {
        writer->last->next = command;
    }
    writer->last = command;
    writer->waiting++;
    return true;
}

void writer_send(struct writer *writer, struct writer_command *command)
{
    if (!enqueue(writer, command)) {
        command->status = fail(&command->error, STATUS_UNAVAILABLE,
                               "%d writes are waiting for the log already", MOST_WAITING);
        command->done(command);
    }
}

struct blocking_command {
    struct writer_command command;
    sem_t is_done;
};

static void release_caller(struct writer_command *command)
{
    sem_post(&((struct blocking_command *)command)->is_done);
}

enum status writer_step_nothing(struct transaction *transaction, void *context, struct error *error)
{
    (void)transaction;
    (void)context;
    (void)error;
    return STATUS_OK;
}

enum status writer_call(struct writer *writer, writer_step *apply, void *context,
                        struct error *error)
{
    struct blocking_command call = {
        .command = {.apply = apply, .done = release_caller, .context = context}};
    sem_init(&call.is_done, 0, 0);
    writer_send(writer, &call.command);
    while (sem_wait(&call.is_done) != 0) {
        /* interrupted by a signal */
    }
    sem_destroy(&call.is_done);
    *error = call.command.error;
    return call.command.status;
}

bool writer_pause_to_retry(enum status status, int tries, const atomic_bool *is_abandoned)
{
    bool may_pass =
        status == STATUS_UNAVAILABLE || (status == STATUS_NO_MEMORY && tries < MEMORY_TRIES);
    if (!may_pass || atomic_load(is_abandoned)) {
        return false;
    }
    usleep(RETRY_MS * 1000 / 2);
    return true;
}

bool writer_is_healthy(struct writer *writer)
{
    return !atomic_load(&writer->is_failing);
}
