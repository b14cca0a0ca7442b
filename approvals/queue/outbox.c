#include "approvals/queue/outbox.h"

#include <stdio.h>

#include "approvals/ledger/action_header.h"
#include "approvals/model/quorum.h"
#include "approvals/store/pending_index.h"
#include "base/text.h"

static bool share_any(const struct string_list *left, const struct string_list *right)
{
    for (size_t at = 0; at < left->count; at++) {
        if (string_list_has(right, slice_of(left->items[at]))) {
            return true;
        }
    }
    return false;
}

static bool gate_asks(const struct gate *gate, const struct string_list *groups, bool only_added)
{
    for (size_t at = 0; at < gate->requirements.count; at++) {
        const struct policy_requirement *requirement = &gate->requirements.items[at];
        if ((!only_added && share_any(&requirement->groups, groups)) ||
            (quorum_has_escalated(gate, requirement) &&
             share_any(&requirement->escalate_groups, groups))) {
            return true;
        }
    }
    return false;
}

static bool has_just_escalated(const struct action *action)
{
    return audit_entry_is(&action->entries.items[action->entries.count - 1], RECORD_ESCALATED);
}

/* A question goes to those whom this gate asks; how it went on, to whoever was asked at all. */
static bool concerns_groups(const struct action *action, const struct string_list *groups)
{
    if (action->status == ACTION_PENDING) {
        return gate_asks(&action->gates[action->gate], groups, has_just_escalated(action));
    }
    return gate_asks(&action->gates[GATE_RUN], groups, false) ||
           gate_asks(&action->gates[GATE_CHANGES], groups, false);
}

static bool wants(const struct outbox_route *route, const struct snapshot *snapshot,
                  const struct action *action)
{
    if ((route->events >> action->status & 1) == 0 ||
        (route->groups.count > 0 && !concerns_groups(action, &route->groups))) {
        return false;
    }
    if (route->profiles.count == 0) {
        return true;
    }
    const struct policy_profile *profile =
        snapshot_profile_of(snapshot, snapshot_find(snapshot, action->agent));
    return profile != NULL && string_list_has(&route->profiles, slice_of(profile->name));
}

static enum status add(struct transaction *transaction, const struct outbox_route *route,
                       const struct action *action, int64_t card, struct error *error)
{
    struct delivery delivery = {
        .action = action->id,
        .agent = id_from(action->agent),
        .record = action_last_record(action),
        .card = card,
        .created_ms = transaction->now_ms,
    };
    slice_copy_into(slice_of(route->channel), delivery.channel, sizeof delivery.channel);
    snprintf(delivery.event, sizeof delivery.event, "action.%s",
             ACTION_STATUS_NAMES[action->status]);
    transaction->outbox_changed = true;
    return store_delivery_add(transaction->store, &delivery, error);
}

static enum status update_cards(struct transaction *transaction, const struct outbox_route *route,
                                const struct action *action, bool *has_cards, struct error *error)
{
    struct card_records cards = {0};
    enum status status =
        store_chat_messages_of(transaction->store, route->channel, action->id.text, &cards, error);
    for (size_t at = 0; status == STATUS_OK && at < cards.count; at++) {
        status = add(transaction, route, action, cards.items[at], error);
    }
    *has_cards = cards.count > 0;
    free(cards.items);
    return status;
}

static enum status note_for(struct transaction *transaction, const struct outbox_route *route,
                            const struct action *action, enum action_status before,
                            struct error *error)
{
    bool was_held = action->gates[GATE_RUN].requirements.count +
                        action->gates[GATE_CHANGES].requirements.count >
                    0;
    bool has_cards = false;
    if (route->keeps_cards && was_held && before != ACTION_NONE) {
        TRY(update_cards(transaction, route, action, &has_cards, error));
    }
    bool is_news = action->status != before || has_just_escalated(action);
    if (!is_news || !wants(route, transaction->snapshot, action)) {
        return STATUS_OK;
    }
    if (!route->keeps_cards || action->status != ACTION_PENDING) {
        return has_cards ? STATUS_OK : add(transaction, route, action, 0, error);
    }
    /* A second gate or an escalation gets a card of its own: an edit would alert nobody. */
    const struct card_key key = {route->channel, action->id.text, action_last_record(action)};
    TRY(store_chat_message_add(transaction->store, &key, error));
    return add(transaction, route, action, key.record, error);
}

enum status outbox_note(struct transaction *transaction, const struct action *action,
                        enum action_status before, struct error *error)
{
    const struct outbox_routes *routes = ledger_routes(transaction->ledger);
    for (size_t at = 0; routes != NULL && at < routes->count; at++) {
        TRY(note_for(transaction, &routes->items[at], action, before, error));
    }
    return STATUS_OK;
}

struct recount {
    struct transaction *transaction;
    const struct snapshot *before;
    json_t *unmoved; /* the audiences whose quorum is as met, or as unmet, as it was */
};

static enum status recount_one(void *context, const struct store_pending *pending,
                               struct error *error)
{
    struct recount *recount = context;
    struct transaction *transaction = recount->transaction;
    if (json_object_get(recount->unmoved, pending->audience) != NULL) {
        return STATUS_OK;
    }
    AUTO_ACTION_HEADER struct action_header header = {0};
    TRY(action_header_find(transaction->store, pending->action, &header, error));
    const struct action *action = &header.action;
    const struct quorum_question question = {.gate = action->gate};
    if (quorum_is_met(recount->before, action, &question) ==
        quorum_is_met(transaction->snapshot, action, &question)) {
        return json_put(recount->unmoved, pending->audience, json_true(), error);
    }
    const struct outbox_routes *routes = ledger_routes(transaction->ledger);
    for (size_t at = 0; at < routes->count; at++) {
        TRY(update_cards(transaction, &routes->items[at], action, &(bool){false}, error));
    }
    return STATUS_OK;
}

enum status outbox_note_quorums(struct transaction *transaction, const struct snapshot *before,
                                struct error *error)
{
    const struct outbox_routes *routes = ledger_routes(transaction->ledger);
    bool keeps_cards = false;
    for (size_t at = 0; routes != NULL && at < routes->count; at++) {
        keeps_cards |= routes->items[at].keeps_cards;
    }
    AUTO_JSON json_t *unmoved = json_object();
    struct recount recount = {transaction, before, unmoved};
    return keeps_cards ? store_pending_waiting(transaction->store, recount_one, &recount, error)
                       : STATUS_OK;
}

bool outbox_wants_checkpoints(const struct outbox_routes *routes)
{
    bool is_wanted = false;
    for (size_t at = 0; at < routes->count; at++) {
        is_wanted |= (routes->items[at].events & OUTBOX_CHECKPOINT_BIT) != 0;
    }
    return is_wanted;
}

enum status outbox_note_checkpoint(struct transaction *transaction, struct error *error)
{
    const struct outbox_routes *routes = ledger_routes(transaction->ledger);
    for (size_t at = 0; at < routes->count; at++) {
        struct delivery delivery = {.event = OUTBOX_CHECKPOINT_EVENT,
                                    .record = transaction->head.size - 1,
                                    .created_ms = transaction->now_ms};
        slice_copy_into(slice_of(routes->items[at].channel), delivery.channel,
                        sizeof delivery.channel);
        if ((routes->items[at].events & OUTBOX_CHECKPOINT_BIT) != 0) {
            transaction->outbox_changed = true;
            TRY(store_delivery_add(transaction->store, &delivery, error));
        }
    }
    return STATUS_OK;
}

enum status outbox_claim(struct transaction *transaction, struct deliveries *deliveries,
                         const char *node, int64_t lease_ms, struct error *error)
{
    size_t kept = 0;
    for (size_t at = 0; at < deliveries->count; at++) {
        bool is_taken = false;
        TRY(store_delivery_lease(transaction->store, deliveries->items[at].id, node,
                                 transaction->now_ms, transaction->now_ms + lease_ms, &is_taken,
                                 error));
        if (is_taken) {
            deliveries->items[kept++] = deliveries->items[at];
        }
    }
    deliveries->count = kept;
    return STATUS_OK;
}

static enum status settle_arrival(struct transaction *transaction, const struct delivery *delivery,
                                  const struct message_id *message, struct error *error)
{
    const struct card_key key = {delivery->channel, delivery->action.text, delivery->card};
    if (delivery->card != 0) {
        TRY(message->text[0] == '\0'
                ? store_chat_message_remove(transaction->store, &key, error)
                : store_chat_message_set(transaction->store, &key, message, error));
    }
    return store_delivery_remove(transaction->store, delivery, transaction->now_ms, error);
}

enum status outbox_settle(struct transaction *transaction, const struct delivery *delivery,
                          const char *node, const struct outbox_outcome *outcome,
                          struct error *error)
{
    int64_t now_ms = transaction->now_ms;
    if (outcome->pause_ms != 0) {
        bool is_endless = outcome->pause_ms == OUTBOX_UNTIL_REVIVED;
        TRY(store_channel_pause(transaction->store, delivery->channel,
                                is_endless ? OUTBOX_UNTIL_REVIVED : now_ms + outcome->pause_ms,
                                error));
    }
    if (outcome->end == OUTBOX_ARRIVED) {
        return settle_arrival(transaction, delivery, &outcome->message, error);
    }
    struct delivery next = *delivery;
    if (outcome->end != OUTBOX_UNSENT) {
        next.attempts++;
        next.has_failed = outcome->end == OUTBOX_FAILED;
        next.due_ms = now_ms + outcome->wait_ms;
    }
    if (outcome->cause.message[0] != '\0') {
        slice_copy_into(text_prefix(slice_of(outcome->cause.message), sizeof next.error - 1),
                        next.error, sizeof next.error);
    }
    return store_delivery_put_back(transaction->store, &next, node, now_ms, error);
}

enum status outbox_drop(struct transaction *transaction, const char *channel, int64_t count,
                        struct error *error)
{
    AUTO_DELIVERIES struct deliveries oldest = {0};
    struct delivery_filter filter = {.channel = channel, .has_failed = true, .limit = count};
    TRY(store_deliveries_oldest(transaction->store, &filter, &oldest, error));
    filter.has_failed = false;
    filter.limit -= (int64_t)oldest.count;
    TRY(store_deliveries_oldest(transaction->store, &filter, &oldest, error));
    for (size_t at = 0; at < oldest.count; at++) {
        TRY(settle_arrival(transaction, &oldest.items[at], &(struct message_id){0}, error));
    }
    return store_channel_count_dropped(transaction->store, channel, (int64_t)oldest.count, error);
}

enum status outbox_revive(struct transaction *transaction, const char *channel,
                          const struct delivery *delivery, struct error *error)
{
    struct store *store = transaction->store;
    transaction->outbox_changed = true;
    TRY(store_channel_pause(store, channel, 0, error));
    return delivery == NULL ? store_deliveries_revive(store, channel, transaction->now_ms, error)
                            : store_delivery_revive(store, delivery, transaction->now_ms, error);
}
