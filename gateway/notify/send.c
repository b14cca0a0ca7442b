/* No transaction stays open across a call: a slow receiver would keep the database's log growing.
 */
#include "gateway/notify/send.h"

#include <inttypes.h>
#include <stdio.h>

#include "approvals/queue/outbox.h"
#include "approvals/queue/queue.h"
#include "base/encoding.h"
#include "gateway/notify/channels/webhook.h"
#include "gateway/render/requests.h"

#define SUMMARY_LINES 10
#define ASKED_WHOM_TO_ALERT 20
#define SAMPLE_TEXT "This is a sample from `assent notify test`. There is nothing to approve."

struct card_setting sender_setting(const struct sender *sender)
{
    const struct channel *channel = sender->channel;
    return (struct card_setting){&chat_tool_of(channel)->format, channel->name, channel->mentions,
                                 sender->gateway_url, clock_wall_ms()};
}

/* Action ids are random, so this differs between gateways too. */
static struct hash identity_of(const struct delivery *delivery, size_t count)
{
    char text[KIB];
    snprintf(text, sizeof text, "%s %s %s %" PRId64 " %zu", delivery->channel,
             delivery->action.text, delivery->card != 0 ? "card" : delivery->event,
             delivery->card != 0 ? delivery->card : delivery->record, count);
    return hash_of(slice_of(text));
}

static enum status show(struct sender *sender, struct card *card, const struct hash *identity,
                        struct message_id *message, struct error *error)
{
    hex_encode(slice_upto(hash_slice(identity), sizeof card->nonce / 2), card->nonce);
    return chat_tool_of(sender->channel)
        ->show(sender->channel, &sender->client, card, message, error);
}

static enum status write_event(const struct sender *sender, const struct delivery *delivery,
                               struct buffer *body, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_ACTION struct action action = {0};
    TRY(transaction_begin_reading(sender->ledger, &transaction, error));
    TRY(queue_load_at(&transaction, delivery->record, &action, error));
    const struct viewer viewer = {.url = sender->gateway_url, .snapshot = transaction.snapshot};
    return webhook_body_of(&viewer, &action, delivery->event, body, error);
}

/* The newest, so a later attempt may say more; it is then another message, with another id. */
static enum status send_checkpoint(struct sender *sender, const struct delivery *delivery,
                                   struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(sender->ledger, &transaction, error));
    AUTO_JSON json_t *event = json_pack(
        "{ss ss s{ss sI ss}}", "type", OUTBOX_CHECKPOINT_EVENT, "timestamp",
        clock_format(delivery->created_ms).text, "data", "origin", ledger_origin(sender->ledger),
        "size", (json_int_t)transaction.head.size, "checkpoint", transaction.head.checkpoint);
    transaction_end(&transaction);
    AUTO_BUFFER struct buffer body = buffer_make(4 * KIB);
    json_append(&body, event);
    TRY(buffer_check(&body, error));
    struct hash identity = hash_of(buffer_slice(&body));
    return webhook_send(sender->channel, &sender->client, &identity, buffer_slice(&body), error);
}

/* Leaves the card without a title if it has been finished with meanwhile. */
static enum status draw_card(const struct sender *sender, const struct delivery *delivery,
                             struct card *card, struct message_id *message, bool *is_last,
                             struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_ACTION struct action action = {0};
    TRY(transaction_begin_reading(sender->ledger, &transaction, error));
    bool exists = true;
    if (delivery->card != 0) {
        const struct card_key key = {delivery->channel, delivery->action.text, delivery->card};
        TRY(store_chat_message_read(transaction.store, &key, &exists, message, error));
    }
    if (!exists) {
        return STATUS_OK;
    }
    /* Nobody is to be asked about what has been decided while the message waited. */
    bool shows_present = delivery->card != 0 || strcmp(delivery->event, "action.pending") == 0;
    TRY(shows_present ? queue_load(&transaction, delivery->action.text, &action, error)
                      : queue_load_at(&transaction, delivery->record, &action, error));
    *is_last = action_status_is_final(action.status);
    const struct card_setting setting = sender_setting(sender);
    AUTO_ACTION_HEADER struct action_header parent = {0};
    TRY(render_load_parent(&transaction, &action, ACTION_HEADER_ARGUMENTS, &parent, error));
    return card_of_action(card, &setting, transaction.snapshot, &action, &parent.action,
                          delivery->card != 0 ? delivery->card : delivery->record, error);
}

enum status send_delivery(struct sender *sender, const struct delivery *delivery,
                          struct message_id *message, struct error *error)
{
    if (strcmp(delivery->event, OUTBOX_CHECKPOINT_EVENT) == 0) {
        return send_checkpoint(sender, delivery, error);
    }
    struct hash identity = identity_of(delivery, 1);
    if (sender->channel->kind == CHANNEL_WEBHOOK) {
        AUTO_BUFFER struct buffer body = buffer_make(WEBHOOK_BODY_LIMIT);
        TRY(write_event(sender, delivery, &body, error));
        return webhook_send(sender->channel, &sender->client, &identity, buffer_slice(&body),
                            error);
    }
    AUTO_CARD struct card card = {0};
    bool is_last = false;
    TRY(draw_card(sender, delivery, &card, message, &is_last, error));
    if (card.title != NULL) {
        TRY(show(sender, &card, &identity, message, error));
    }
    if (is_last) {
        *message = (struct message_id){0};
    }
    return STATUS_OK;
}

static bool are_alike(const struct delivery *left, const struct delivery *right)
{
    return id_is(&left->agent, right->agent.text) && strcmp(left->event, right->event) == 0;
}

static void append_counts(struct buffer *lines, const struct snapshot *snapshot,
                          const struct deliveries *deliveries)
{
    const struct delivery *firsts[SUMMARY_LINES];
    size_t counts[SUMMARY_LINES + 1] = {0};
    size_t used = 0;
    for (size_t at = 0; at < deliveries->count; at++) {
        size_t line = 0;
        while (line < used && !are_alike(firsts[line], &deliveries->items[at])) {
            line++;
        }
        if (line == used && used < SUMMARY_LINES) {
            firsts[used++] = &deliveries->items[at];
        }
        counts[line]++;
    }
    for (size_t line = 0; line < used; line++) {
        const char *status = strchr(firsts[line]->event, '.') + 1;
        buffer_printf(lines, "%s%zu from %s: %s", line == 0 ? "" : "\n", counts[line],
                      snapshot_name_of(snapshot, firsts[line]->agent.text),
                      strcmp(status, "pending") == 0 ? "held for approval" : status);
    }
    if (counts[SUMMARY_LINES] > 0) {
        buffer_printf(lines, "\n%zu others", counts[SUMMARY_LINES]);
    }
}

static enum status draw_summary(const struct sender *sender, const struct deliveries *deliveries,
                                struct card *card, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(sender->ledger, &transaction, error));
    const struct card_setting setting = sender_setting(sender);
    TRY(card_begin(card, &setting, NULL, error));
    card->title = "Many actions at once";
    card->note = "These get no cards of their own. Review them in the dashboard.";
    snprintf(card->subject, sizeof card->subject, "%zu actions", deliveries->count);
    for (size_t at = 0; at < deliveries->count; at += deliveries->count / ASKED_WHOM_TO_ALERT + 1) {
        AUTO_ACTION struct action action = {0};
        const struct delivery *delivery = &deliveries->items[at];
        TRY(queue_load_at(&transaction, delivery->record, &action, error));
        TRY(card_alert(card, transaction.snapshot, &action, delivery->record, error));
    }
    AUTO_BUFFER struct buffer lines = buffer_make(4 * KIB);
    append_counts(&lines, transaction.snapshot, deliveries);
    TRY(buffer_check(&lines, error));
    return card_put(card, CARD_CONTENT, "Summary", buffer_slice(&lines), error);
}

enum status send_summary(struct sender *sender, const struct deliveries *deliveries,
                         struct error *error)
{
    AUTO_CARD struct card card = {0};
    TRY(draw_summary(sender, deliveries, &card, error));
    struct hash identity = identity_of(&deliveries->items[0], deliveries->count);
    return show(sender, &card, &identity, &(struct message_id){0}, error);
}

enum status send_sample(struct sender *sender, struct error *error)
{
    struct hash identity;
    TRY(random_fill(identity.bytes, sizeof identity.bytes, error));
    if (sender->channel->kind == CHANNEL_WEBHOOK) {
        AUTO_JSON json_t *event =
            json_pack("{ss ss s{ss}}", "type", "notify.test", "timestamp",
                      clock_format(clock_wall_ms()).text, "data", "message", SAMPLE_TEXT);
        AUTO_BUFFER struct buffer body = buffer_make(KIB);
        json_append(&body, event);
        TRY(buffer_check(&body, error));
        return webhook_send(sender->channel, &sender->client, &identity, buffer_slice(&body),
                            error);
    }
    AUTO_CARD struct card card = {0};
    const struct card_setting setting = sender_setting(sender);
    TRY(card_begin(&card, &setting, NULL, error));
    card.title = "Assent can post here";
    snprintf(card.subject, sizeof card.subject, "channel %s", sender->channel->name);
    TRY(card_put(&card, CARD_CONTENT, "Sample", slice_of(SAMPLE_TEXT), error));
    return show(sender, &card, &identity, &(struct message_id){0}, error);
}
