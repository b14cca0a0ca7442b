#include "gateway/notify/delivery_threads.h"

#include "base/log.h"
#include "base/thread.h"
#include "gateway/notify/delivery_batch.h"

/* Commands write to the outbox too, and leases lapse, and neither wakes anybody here. */
#define POLL_MS SECOND_MS
#define FAREWELL_MS (2 * SECOND_MS)

struct courier {
    struct couriers *couriers;
    struct rounds rounds;
    pthread_t thread;
    pthread_cond_t wake;
    bool has_news;   /* these two are under the lock */
    bool is_resting; /* and so not to be woken by news */
};

struct couriers {
    struct gateway *gateway;
    struct courier *items;
    size_t count;
    size_t started;
    atomic_bool is_stopping;
    atomic_bool must_abort;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    size_t ended_count;
};

/* False once it is to stop. */
static bool await(struct courier *courier, const struct round_next *next)
{
    struct couriers *couriers = courier->couriers;
    HOLD_LOCK(&couriers->lock);
    int64_t until_ms = clock_steady_ms() + (next->wait_ms < POLL_MS ? next->wait_ms : POLL_MS);
    courier->is_resting = next->is_rest;
    while (!couriers->is_stopping && (next->is_rest || !courier->has_news) &&
           clock_steady_ms() < until_ms) {
        thread_wait_until(&courier->wake, &couriers->lock, until_ms);
    }
    courier->has_news = false;
    return !couriers->is_stopping;
}

static void *serve(void *context)
{
    struct courier *courier = context;
    bool is_troubled = false;
    for (struct round_next next = {0}; await(courier, &next);) {
        struct error error;
        bool has_failed = round_make(&courier->rounds, &next, &error) != STATUS_OK;
        if (has_failed) {
            next = (struct round_next){POLL_MS, true};
        }
        if (has_failed && !is_troubled) {
            log_error("channel %s: %s", courier->rounds.sender.channel->name, error.message);
        }
        is_troubled = has_failed;
    }
    caller_release(&courier->rounds.sender.caller);
    HOLD_LOCK(&courier->couriers->lock);
    courier->couriers->ended_count++;
    pthread_cond_signal(&courier->couriers->ended);
    return NULL;
}

enum status couriers_new(struct gateway *gateway, struct couriers **couriers, struct error *error)
{
    struct config *config = &gateway->state.config;
    struct couriers *made = malloc(sizeof *made);
    if (made == NULL) {
        return fail_memory(error);
    }
    *made = (struct couriers){
        .gateway = gateway,
        .items = calloc(config->channels.count + 1, sizeof *made->items),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ended = PTHREAD_COND_INITIALIZER,
    };
    *couriers = made;
    if (made->items == NULL) {
        return fail_memory(error);
    }
    bool has_chat = false;
    for (; made->count < config->channels.count; made->count++) {
        struct channel *channel = &config->channels.items[made->count];
        TRY(channel_load(channel, config->folder, error));
        has_chat |= channel->kind->show != NULL;
        const struct caller caller = {.timeout_ms = channel->timeout_ms,
                                      .must_abort = &made->must_abort};
        made->items[made->count] = (struct courier){
            .couriers = made,
            .rounds = {.sender = {channel, caller, gateway->state.ledger, gateway->url},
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

enum status couriers_start(struct couriers *couriers, struct error *error)
{
    struct writer *writer = couriers->gateway->writer;
    if (couriers->count > 0 && writer_call(writer, end_old_leases, NULL, error) != STATUS_OK) {
        log_warning("deliveries that were cut off wait for their leases: %s", error->message);
    }
    for (; couriers->started < couriers->count; couriers->started++) {
        struct courier *courier = &couriers->items[couriers->started];
        courier->rounds.writer = writer;
        TRY(thread_start(&courier->thread, "courier", serve, courier, error));
    }
    return STATUS_OK;
}

void couriers_wake(struct couriers *couriers)
{
    HOLD_LOCK(&couriers->lock);
    for (size_t at = 0; at < couriers->count; at++) {
        struct courier *courier = &couriers->items[at];
        courier->has_news = true;
        if (!courier->is_resting || couriers->is_stopping) {
            pthread_cond_signal(&courier->wake);
        }
    }
}

void couriers_stop(struct couriers *couriers)
{
    couriers->is_stopping = true;
    couriers_wake(couriers);
    int64_t until_ms = clock_steady_ms() + FAREWELL_MS;
    pthread_mutex_lock(&couriers->lock);
    while (couriers->ended_count < couriers->started && clock_steady_ms() < until_ms) {
        thread_wait_until(&couriers->ended, &couriers->lock, until_ms);
    }
    pthread_mutex_unlock(&couriers->lock);
    couriers->must_abort = true;
    for (size_t at = 0; at < couriers->started; at++) {
        pthread_join(couriers->items[at].thread, NULL);
    }
}

void couriers_free(struct couriers *couriers)
{
    if (couriers != NULL) {
        free(couriers->items);
        free(couriers);
    }
}
