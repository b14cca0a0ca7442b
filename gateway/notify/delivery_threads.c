#include "gateway/notify/delivery_threads.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/thread.h"
#include "gateway/notify/delivery_batch.h"

/* Commands write to the outbox too, and leases lapse, and neither wakes anybody here. */
#define POLL_MS SECOND_MS
#define FAREWELL_MS (2 * SECOND_MS)

struct delivery_thread {
    struct delivery_threads *threads;
    struct delivery_progress progress;
    pthread_t thread;
    pthread_cond_t wake;
    bool has_news;   /* these two are under the lock */
    bool is_resting; /* and so not to be woken by news */
};

struct delivery_threads {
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
static bool await(struct delivery_thread *own, const struct delivery_batch_next *next)
{
    struct delivery_threads *threads = own->threads;
    HOLD_LOCK(&threads->lock);
    int64_t until_ms = clock_steady_ms() + (next->wait_ms < POLL_MS ? next->wait_ms : POLL_MS);
    own->is_resting = next->is_rest;
    while (!threads->is_stopping && (next->is_rest || !own->has_news) &&
           clock_steady_ms() < until_ms) {
        thread_wait_until(&own->wake, &threads->lock, until_ms);
    }
    own->has_news = false;
    return !threads->is_stopping;
}

static void *serve(void *context)
{
    struct delivery_thread *own = context;
    bool is_troubled = false;
    for (struct delivery_batch_next next = {0}; await(own, &next);) {
        struct error error;
        bool has_failed = delivery_batch_send(&own->progress, &next, &error) != STATUS_OK;
        if (has_failed) {
            next = (struct delivery_batch_next){POLL_MS, true};
        }
        if (has_failed && !is_troubled) {
            log_error("channel %s: %s", own->progress.sender.channel->name, error.message);
        }
        is_troubled = has_failed;
    }
    json_client_release(&own->progress.sender.client);
    HOLD_LOCK(&own->threads->lock);
    own->threads->ended_count++;
    pthread_cond_signal(&own->threads->ended);
    return NULL;
}

static enum status warn_of_removed_channels(const struct state *state, struct error *error)
{
    const struct channels *channels = &state->config->channels;
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_STRINGS struct string_list names = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    TRY(channel_list_names(channels, transaction.store, &names, error));
    for (size_t at = channels->count; at < names.count; at++) {
        struct channel_tally tally;
        TRY(store_channel_tally(transaction.store, names.items[at], &tally, error));
        log_warning("channel %s is no longer in assent.yaml, and %" PRId64
                    " of its deliveries wait; put it back, or drop them in the dashboard",
                    names.items[at], tally.waiting + tally.failed);
    }
    return STATUS_OK;
}

enum status delivery_threads_new(const struct state *state, const char *url,
                                 struct delivery_threads **threads, struct error *error)
{
    const struct config *config = state->config;
    struct delivery_threads *made = malloc(sizeof *made);
    if (made == NULL) {
        return fail_memory(error);
    }
    *made = (struct delivery_threads){
        .items = calloc(config->channels.count + 1, sizeof *made->items),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ended = PTHREAD_COND_INITIALIZER,
    };
    *threads = made;
    if (made->items == NULL) {
        return fail_memory(error);
    }
    bool has_chat = false;
    for (; made->count < config->channels.count; made->count++) {
        const struct channel *channel = &config->channels.items[made->count];
        has_chat |= chat_tool_of(channel)->show != NULL;
        const struct json_client client = {.timeout_ms = channel->timeout_ms,
                                           .must_abort = &made->must_abort};
        made->items[made->count] = (struct delivery_thread){
            .threads = made,
            .progress = {.sender = {channel, client, state->ledger, url},
                         .node = ledger_node(state->ledger)->text,
                         .is_stopping = &made->is_stopping},
            .wake = PTHREAD_COND_INITIALIZER,
        };
    }
    if (has_chat && config->public_url == NULL) {
        log_warning("public_url is not set, so links in chat lead to %s", url);
    }
    return warn_of_removed_channels(state, error);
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

enum status delivery_threads_start(struct delivery_threads *threads, struct writer *writer,
                                   struct error *error)
{
    if (threads->count > 0 && writer_call(writer, end_old_leases, NULL, error) != STATUS_OK) {
        log_warning("deliveries that were cut off wait for their leases: %s", error->message);
    }
    for (; threads->started < threads->count; threads->started++) {
        struct delivery_thread *own = &threads->items[threads->started];
        own->progress.writer = writer;
        TRY(thread_start(&own->thread, "delivery", serve, own, error));
    }
    return STATUS_OK;
}

void delivery_threads_wake(struct delivery_threads *threads)
{
    HOLD_LOCK(&threads->lock);
    for (size_t at = 0; at < threads->count; at++) {
        struct delivery_thread *own = &threads->items[at];
        own->has_news = true;
        if (!own->is_resting || threads->is_stopping) {
            pthread_cond_signal(&own->wake);
        }
    }
}

void delivery_threads_stop(struct delivery_threads *threads)
{
    threads->is_stopping = true;
    delivery_threads_wake(threads);
    int64_t until_ms = clock_steady_ms() + FAREWELL_MS;
    pthread_mutex_lock(&threads->lock);
    while (threads->ended_count < threads->started && clock_steady_ms() < until_ms) {
        thread_wait_until(&threads->ended, &threads->lock, until_ms);
    }
    pthread_mutex_unlock(&threads->lock);
    threads->must_abort = true;
    for (size_t at = 0; at < threads->started; at++) {
        pthread_join(threads->items[at].thread, NULL);
    }
}

void delivery_threads_free(struct delivery_threads *threads)
{
    if (threads != NULL) {
        free(threads->items);
        free(threads);
    }
}
