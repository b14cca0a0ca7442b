#include "gateway/notify/delivery_batch.h"

#include <inttypes.h>

#include "base/log.h"

#define WEBHOOKS_IN_A_BATCH 64
#define BATCH_MS (2 * SECOND_MS) /* after this, no further call is begun */
#define LEASE_MARGIN_MS (10 * SECOND_MS)
#define DROPPED_AT_ONCE 256

/* More new messages than these are a burst: from one agent, and from all together. */
#define AGENT_BURST 10
#define CHANNEL_BURST 30
#define LARGEST_SUMMARY 1000
#define PACES_AFTER_SUMMARY 4

#define ATTEMPTS_AFTER_REFUSAL 3
#define SHORTEST_REST_MS 20
#define LONGEST_REST_MS (30 * SECOND_MS)
#define HTTP_GONE 410

struct delivery_batch {
    struct delivery_progress *progress;
    const struct channel *channel;
    struct deliveries deliveries;
    struct outbox_outcome *outcomes; /* one for each; for a summary, one for all */
    bool is_summary;
    int64_t surplus;
};

static void delivery_batch_release(struct delivery_batch *batch)
{
    deliveries_release(&batch->deliveries);
    free(batch->outcomes);
}

static int64_t least(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static enum status tally_surplus(const struct transaction *transaction,
                                 struct delivery_batch *batch, struct error *error)
{
    struct channel_tally tally;
    TRY(store_channel_tally(transaction->store, batch->channel->name, &tally, error));
    batch->surplus = tally.waiting + tally.failed - batch->channel->backlog;
    return STATUS_OK;
}

static enum status drop_surplus(struct transaction *transaction, void *context, struct error *error)
{
    struct delivery_batch *batch = context;
    if (ledger_is_shared(transaction->ledger)) {
        TRY(tally_surplus(transaction, batch, error)); /* another node may have dropped it */
    }
    return batch->surplus <= 0 ? STATUS_OK
                               : outbox_drop(transaction, batch->channel->name,
                                             least(batch->surplus, DROPPED_AT_ONCE), error);
}

static enum status count_surplus(struct delivery_batch *batch, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(batch->progress->sender.ledger, &transaction, error));
    return tally_surplus(&transaction, batch, error);
}

/* Here and not where deliveries are added, so that no decision waits for a count. */
static enum status keep_bound(struct delivery_batch *batch, struct error *error)
{
    struct delivery_progress *progress = batch->progress;
    if (clock_steady_ms() < progress->count_at_ms) {
        return STATUS_OK;
    }
    progress->count_at_ms = clock_steady_ms() + SECOND_MS;
    TRY(count_surplus(batch, error));
    if (batch->surplus > 0 && !progress->is_overflowing) {
        log_error("channel %s: its backlog of %" PRId64
                  " is full; the oldest deliveries are dropped",
                  batch->channel->name, batch->channel->backlog);
    }
    progress->is_overflowing = progress->is_overflowing ? batch->surplus >= 0 : batch->surplus > 0;
    for (; batch->surplus > 0 && !*progress->is_stopping; batch->surplus -= DROPPED_AT_ONCE) {
        TRY(writer_call(progress->writer, drop_surplus, batch, error));
    }
    return STATUS_OK;
}

static bool is_in_burst(const struct deliveries *posts, size_t place)
{
    size_t count = 0;
    for (size_t at = 0; at < posts->count; at++) {
        count += id_is(&posts->items[at].agent, posts->items[place].agent.text);
    }
    return count > AGENT_BURST;
}

/*
 * Leaves what goes out with the oldest post; true if that is a summary. One agent's burst is summed
 * up by itself and waits its turn, so that it neither swallows nor holds up the others' cards.
 */
static bool narrow_posts(struct deliveries *posts)
{
    if (is_in_burst(posts, 0)) {
        const struct id agent = posts->items[0].agent;
        size_t count = 0;
        for (size_t at = 0; at < posts->count; at++) {
            if (id_is(&posts->items[at].agent, agent.text)) {
                posts->items[count++] = posts->items[at];
            }
        }
        posts->count = count;
        return true;
    }
    bool is_summary = posts->count > CHANNEL_BURST;
    for (size_t at = 1; is_summary && at < posts->count; at++) {
        is_summary = !is_in_burst(posts, at);
    }
    posts->count = is_summary ? posts->count : 1;
    return is_summary;
}

static enum status choose_for_chat(struct delivery_batch *batch,
                                   const struct transaction *transaction, struct error *error)
{
    const char *name = batch->channel->name;
    struct deliveries *chosen = &batch->deliveries;
    AUTO_DELIVERIES struct deliveries posts = {0};
    TRY(store_deliveries_due(transaction->store, name, transaction->now_ms, 1, chosen, error));
    TRY(store_deliveries_due_posts(transaction->store, name, transaction->now_ms, LARGEST_SUMMARY,
                                   &posts, error));
    /* In turns, so that a new question does not wait behind hundreds of edits. */
    batch->progress->is_turn_of_posts = !batch->progress->is_turn_of_posts;
    if (posts.count > 0 &&
        (batch->progress->is_turn_of_posts || posts.items[0].id == chosen->items[0].id)) {
        batch->is_summary = narrow_posts(&posts);
        deliveries_release(chosen);
        *chosen = posts;
        posts = (struct deliveries){0};
    }
    return STATUS_OK;
}

static enum status choose(struct delivery_batch *batch, int64_t *wait_ms, struct error *error)
{
    const char *name = batch->channel->name;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(batch->progress->sender.ledger, &transaction, error));
    int64_t now_ms = transaction.now_ms;
    int64_t due_ms = 0;
    TRY(store_deliveries_next(transaction.store, name, &due_ms, error));
    if (due_ms > now_ms) {
        *wait_ms = due_ms - now_ms;
        return STATUS_OK;
    }
    if (batch->channel->kind == CHANNEL_WEBHOOK) {
        int64_t limit = batch->progress->failures_in_a_row > 0 ? 1 : WEBHOOKS_IN_A_BATCH;
        return store_deliveries_due(transaction.store, name, now_ms, limit, &batch->deliveries,
                                    error);
    }
    return choose_for_chat(batch, &transaction, error);
}

static enum status claim(struct transaction *transaction, void *context, struct error *error)
{
    struct delivery_batch *batch = context;
    return outbox_claim(transaction, &batch->deliveries, batch->progress->node,
                        BATCH_MS + batch->channel->timeout_ms + LEASE_MARGIN_MS, error);
}

/* Up to a tenth longer, so that what failed together is not tried again together. */
static int64_t retry_gap_ms(const struct channel *channel, const struct delivery *delivery)
{
    int64_t gap_ms = channel->retry_ms[delivery->attempts];
    struct hash spread = hash_of(slice_make(&delivery->id, sizeof delivery->id));
    return gap_ms + gap_ms * spread.bytes[0] / (10 * UINT8_MAX);
}

static void judge_failure(const struct delivery_batch *batch, const struct delivery *delivery,
                          enum status status, struct outbox_outcome *outcome)
{
    const struct channel *channel = batch->channel;
    const struct json_client *client = &batch->progress->sender.client;
    bool is_webhook = channel->kind == CHANNEL_WEBHOOK;
    outcome->pause_ms = client->retry_after_ms;
    if (status == STATUS_THROTTLED) {
        outcome->pause_ms = outcome->pause_ms > 0 ? outcome->pause_ms : channel->retry_ms[0];
        return;
    }
    if (is_webhook && client->status == HTTP_GONE) {
        outcome->end = OUTBOX_FAILED;
        outcome->pause_ms = OUTBOX_UNTIL_REVIVED;
        error_prefix(&outcome->cause, "the channel is paused until a delivery is sent again");
        return;
    }
    /* A chat tool's no means a wrong token or channel, which an admin should hear of soon. */
    int64_t attempts = (int64_t)channel->retry_count + 1;
    if (!is_webhook && status == STATUS_FORBIDDEN) {
        attempts = least(attempts, ATTEMPTS_AFTER_REFUSAL);
    }
    outcome->end = delivery->attempts + 1 < attempts ? OUTBOX_TRY_AGAIN : OUTBOX_FAILED;
    outcome->wait_ms = outcome->end == OUTBOX_TRY_AGAIN ? retry_gap_ms(channel, delivery) : 0;
}

/* A dead receiver is tried now and then, not once for each delivery that waits for it. */
static void rest_after(struct delivery_batch *batch, enum status status, const struct error *cause)
{
    struct delivery_progress *progress = batch->progress;
    const struct channel *channel = batch->channel;
    if (status == STATUS_OK && progress->sender.client.status == 0) {
        return; /* its card had been finished with, and no call was made */
    }
    int64_t rest_ms = channel->pace_ms * (batch->is_summary ? PACES_AFTER_SUMMARY : 1);
    if (status == STATUS_OK) {
        if (progress->failures_in_a_row > 0) {
            log_info("channel %s: deliveries arrive again", channel->name);
        }
        progress->failures_in_a_row = 0;
    } else if (status != STATUS_THROTTLED) {
        if (progress->failures_in_a_row == 0) {
            log_warning("channel %s: %s", channel->name, cause->message);
        }
        progress->failures_in_a_row += progress->failures_in_a_row < 16;
        rest_ms += least((int64_t)SHORTEST_REST_MS << progress->failures_in_a_row,
                         least(channel->retry_ms[0], LONGEST_REST_MS));
    }
    progress->rest_until_ms = rest_ms == 0 ? 0 : clock_steady_ms() + rest_ms + 1;
}

static void send_all(struct delivery_batch *batch)
{
    struct sender *sender = &batch->progress->sender;
    int64_t until_ms = clock_steady_ms() + BATCH_MS;
    size_t count = batch->is_summary ? 1 : batch->deliveries.count;
    enum status status = STATUS_OK;
    for (size_t at = 0; at < count && status == STATUS_OK; at++) {
        if (*batch->progress->is_stopping || (at > 0 && clock_steady_ms() > until_ms)) {
            return;
        }
        const struct delivery *delivery = &batch->deliveries.items[at];
        struct outbox_outcome *outcome = &batch->outcomes[at];
        struct error cause;
        sender->client.status = 0;
        sender->client.retry_after_ms = 0;
        status = batch->is_summary ? send_summary(sender, &batch->deliveries, &cause)
                                   : send_delivery(sender, delivery, &outcome->message, &cause);
        if (status == STATUS_OK) {
            outcome->end = OUTBOX_ARRIVED;
        } else if (*sender->client.must_abort) {
            return;
        } else {
            outcome->cause = cause;
            judge_failure(batch, delivery, status, outcome);
        }
        rest_after(batch, status, &cause);
    }
}

static enum status settle(struct transaction *transaction, void *context, struct error *error)
{
    const struct delivery_batch *batch = context;
    for (size_t at = 0; at < batch->deliveries.count; at++) {
        TRY(outbox_settle(transaction, &batch->deliveries.items[at], batch->progress->node,
                          &batch->outcomes[batch->is_summary ? 0 : at], error));
    }
    return STATUS_OK;
}

enum status delivery_batch_send(struct delivery_progress *progress,
                                struct delivery_batch_next *next, struct error *error)
{
    CLEANUP(delivery_batch_release)
    struct delivery_batch batch = {.progress = progress, .channel = progress->sender.channel};
    TRY(keep_bound(&batch, error));
    int64_t rest_ms = progress->rest_until_ms - clock_steady_ms();
    *next =
        (struct delivery_batch_next){.wait_ms = rest_ms > 0 ? rest_ms : 0, .is_rest = rest_ms > 0};
    if (next->is_rest) {
        return STATUS_OK;
    }
    TRY(choose(&batch, &next->wait_ms, error));
    if (batch.deliveries.count == 0) {
        return STATUS_OK;
    }
    batch.outcomes = calloc(batch.is_summary ? 1 : batch.deliveries.count, sizeof *batch.outcomes);
    if (batch.outcomes == NULL) {
        return fail_memory(error);
    }
    TRY(writer_call(progress->writer, claim, &batch, error));
    if (batch.deliveries.count == 0) {
        return STATUS_OK;
    }
    batch.is_summary &= batch.deliveries.count > 1; /* another node may have claimed the rest */
    send_all(&batch);
    /* Or what has arrived would be sent again. */
    enum status status = STATUS_OK;
    int tries = 0;
    do {
        status = writer_call(progress->writer, settle, &batch, error);
    } while (writer_pause_to_retry(status, ++tries, progress->is_stopping));
    return status;
}
