#include "gateway/notify/delivery_threads.h"

#include "base/log.h"
#include "base/thread.h"
#include "gateway/notify/delivery_batch.h"

/* Commands write to the outbox too, and leases lapse, and neither wakes anybody here. */
#define POLL_MS SECOND_MS
#define FAREWELL_MS (2 * SECOND_MS)

struct delivery_thread {
    struct delivery_threads *delivery_threads;
    struct delivery_progress progress;
    pthread_t thread;
    pthread_cond_t wake;
    bool has_news;   /* these two are under the lock */
    bool is_resting; /* and so not to be woken by news */
};

struct delivery_threads {
    struct gateway *gateway;
    struct delivery_thread *items;
    size_t count;
    size_t started;
    atomic_bool is_stopping;
    atomic_bool must_abort;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    size_t ended_count;
};

/* False once it is to stop. */
static bool await(struct delivery_thread *delivery_thread, const struct delivery_batch_next *next)
{
    struct delivery_threads *delivery_threads = delivery_thread->delivery_threads;
    HOLD_LOCK(&delivery_threads->lock);
    int64_t until_ms = clock_steady_ms() + (next->wait_ms < POLL_MS ? next->wait_ms : POLL_MS);
    delivery_thread->is_resting = next->is_rest;
    while (!delivery_threads->is_stopping && (next->is_rest || !delivery_thread->has_news) &&
           clock_steady_ms() < until_ms) {
        thread_wait_until(&delivery_thread->wake, &delivery_threads->lock, until_ms);
    }
    delivery_thread->has_news = false;
    return !delivery_threads->is_stopping;
}

static void *serve(void *context)
{
    struct delivery_thread *delivery_thread = context;
    bool is_troubled = false;
    for (struct delivery_batch_next next = {0}; await(delivery_thread, &next);) {
        struct error error;
        bool has_failed =
            delivery_batch_send(&delivery_thread->progress, &next, &error) != STATUS_OK;
        if (has_failed) {
            next = (struct delivery_batch_next){POLL_MS, true};
        }
        if (has_failed && !is_troubled) {
            log_error("channel %s: %s", delivery_thread->progress.sender.channel->name,
                      error.message);
        }
        is_troubled = has_failed;
    }
    json_client_release(&delivery_thread->progress.sender.client);
    HOLD_LOCK(&delivery_thread->delivery_threads->lock);
    delivery_thread->delivery_threads->ended_count++;
    pthread_cond_signal(&delivery_thread->delivery_threads->ended);
    return NULL;
}

enum status delivery_threads_new(struct gateway *gateway,
                                 struct delivery_threads **delivery_threads, struct error *error)
{
    struct config *config = &gateway->state.config;
    struct delivery_threads *made = malloc(sizeof *made);
    if (made == NULL) {
        return fail_memory(error);
    }
    *made = (struct delivery_threads){
        .gateway = gateway,
        .items = calloc(config->channels.count + 1, sizeof *made->items),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ended = PTHREAD_COND_INITIALIZER,
    };
    *delivery_threads = made;
    if (made->items == NULL) {
        return fail_memory(error);
    }
    bool has_chat = false;
    for (; made->count < config->channels.count; made->count++) {
        struct channel *channel = &config->channels.items[made->count];
        TRY(channel_load(channel, config->folder, error));
        has_chat |= channel->kind->show != NULL;
        const struct json_client client = {.timeout_ms = channel->timeout_ms,
                                           .must_abort = &made->must_abort};
        made->items[made->count] = (struct delivery_thread){
            .delivery_threads = made,
            .progress = {.sender = {channel, client, gateway->state.ledger, gateway->url},
                         .node = ledger_node(gateway->state.ledger)->text,
                         .is_stopping = &made->is_stopping},
            .wake = PTHREAD_COND_INITIALIZER,
        };
    }
    if (has_chat && config->public_url == NULL) {
        log_warning("public_url is not set, so links in chat lead to %s", gateway->url);
    }
    return STATUS_OK;
}

/* Only one gateway serves an SQLite database, so any lease is that of a gateway that has died. */
static enum status end_old_leases(struct transaction *transaction, void *context,
                                  struct error *error)
{
    (void)context;
    return store_is_shared(transaction->store)
               ? STATUS_OK
               : store_deliveries_end_leases(transaction->store, transaction->now_ms, error);
}

enum status delivery_threads_start(struct delivery_threads *delivery_threads, struct error *error)
{
    struct writer *writer = delivery_threads->gateway->writer;
    if (delivery_threads->count > 0 &&
        writer_call(writer, end_old_leases, NULL, error) != STATUS_OK) {
        log_warning("deliveries that were cut off wait for their leases: %s", error->message);
    }
    for (; delivery_threads->started < delivery_threads->count; delivery_threads->started++) {
        struct delivery_thread *delivery_thread =
            &delivery_threads->items[delivery_threads->started];
        delivery_thread->progress.writer = writer;
        TRY(thread_start(&delivery_thread->thread, "delivery", serve, delivery_thread, error));
    }
    return STATUS_OK;
}

void delivery_threads_wake(struct delivery_threads *delivery_threads)
{
    HOLD_LOCK(&delivery_threads->lock);
    for (size_t at = 0; at < delivery_threads->count; at++) {
        struct delivery_thread *delivery_thread = &delivery_threads->items[at];
        delivery_thread->has_news = true;
        if (!delivery_thread->is_resting || delivery_threads->is_stopping) {
            pthread_cond_signal(&delivery_thread->wake);
        }
    }
}

void delivery_threads_stop(struct delivery_threads *delivery_threads)
{
    delivery_threads->is_stopping = true;
    delivery_threads_wake(delivery_threads);
    int64_t until_ms = clock_steady_ms() + FAREWELL_MS;
    pthread_mutex_lock(&delivery_threads->lock);
    while (delivery_threads->ended_count < delivery_threads->started &&
           clock_steady_ms() < until_ms) {
        thread_wait_until(&delivery_threads->ended, &delivery_threads->lock, until_ms);
    }
    pthread_mutex_unlock(&delivery_threads->lock);
    delivery_threads->must_abort = true;
    for (size_t at = 0; at < delivery_threads->started; at++) {
        pthread_join(delivery_threads->items[at].thread, NULL);
    }
}

void delivery_threads_free(struct delivery_threads *delivery_threads)
{
    if (delivery_threads != NULL) {
        free(delivery_threads->items);
        free(delivery_threads);
    }
}
