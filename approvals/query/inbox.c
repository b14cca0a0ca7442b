#include "approvals/query/inbox.h"

#include "approvals/ledger/action_header.h"
#include "approvals/model/quorum.h"
#include "approvals/store/actions.h"
#include "approvals/store/pending_index.h"

struct gathering {
    const struct transaction *transaction;
    const struct inbox_reader *reader;
    const struct inbox_filter *filter;
    struct inbox *inbox;
    json_t *answers;   /* by audience: whether the person can decide */
    int64_t issued_ms; /* an action no younger may be older than their sign-in */
};

void inbox_release(struct inbox *inbox)
{
    free(inbox->items);
    json_decref(inbox->by_agent);
    json_decref(inbox->by_tool);
    *inbox = (struct inbox){0};
}

unsigned inbox_ways_to_approve(const struct snapshot *snapshot, const struct action *action,
                               const struct principal *person)
{
    struct error objection;
    unsigned ways = 0;
    for (unsigned via = 0; via < COUNT_OF(POLICY_VIA_NAMES); via++) {
        if (quorum_check_approval(snapshot, action, person, via, &objection) == STATUS_OK) {
            ways |= 1U << via;
        }
    }
    return ways;
}

bool inbox_can_decide(const struct snapshot *snapshot, const struct action *action,
                      const struct inbox_reader *reader)
{
    unsigned ways = inbox_ways_to_approve(snapshot, action, reader->person);
    if (!reader->is_in_dashboard) {
        return ways != 0;
    }
    return ((ways & 1U << POLICY_VIA_DASHBOARD) != 0 &&
            action_first_record(action) >= reader->issued_record) ||
           ((ways & 1U << POLICY_VIA_PASSKEY) != 0 && quorum_has_passkey(action, reader->person));
}

static enum status ask_quorum(struct gathering *gathering, const struct store_pending *pending,
                              bool *is_yours, struct error *error)
{
    const json_t *known = json_object_get(gathering->answers, pending->audience);
    const struct id id = id_from(pending->action);
    bool is_like_others = id_time_ms(&id) > gathering->issued_ms;
    if (known != NULL && is_like_others) {
        *is_yours = json_is_true(known);
        return STATUS_OK;
    }
    const struct transaction *transaction = gathering->transaction;
    int64_t record = 0;
    AUTO_ACTION_HEADER struct action_header header = {0};
    TRY(store_action_find(transaction->store, pending->action, &record, error));
    TRY(action_header_load(transaction->store, record, ACTION_HEADER_RECORDS, &header, error));
    *is_yours = inbox_can_decide(transaction->snapshot, &header.action, gathering->reader);
    return is_like_others
               ? json_put(gathering->answers, pending->audience, json_boolean(*is_yours), error)
               : STATUS_OK;
}

static enum status count_one(json_t *counts, const char *key, struct error *error)
{
    return json_put(counts, key, json_integer(json_get_integer(counts, key) + 1), error);
}

static bool matches(const struct inbox_filter *filter, const struct store_pending *pending,
                    bool is_yours)
{
    return filter->show != (is_yours ? INBOX_OTHERS : INBOX_YOURS) &&
           (filter->agent == NULL || strcmp(filter->agent, pending->agent) == 0) &&
           (filter->tool == NULL || strcmp(filter->tool, pending->tool) == 0);
}

static enum status gather_one(void *context, const struct store_pending *pending,
                              struct error *error)
{
    struct gathering *gathering = context;
    struct inbox *inbox = gathering->inbox;
    bool is_yours = false;
    TRY(ask_quorum(gathering, pending, &is_yours, error));
    inbox->pending++;
    inbox->yours += is_yours;
    TRY(count_one(inbox->by_agent, pending->agent, error));
    TRY(count_one(inbox->by_tool, pending->tool, error));
    if (!matches(gathering->filter, pending, is_yours)) {
        return STATUS_OK;
    }
    struct inbox_item *item = LIST_PUSH(inbox->items, inbox->count);
    if (item == NULL) {
        return fail_memory(error);
    }
    *item = (struct inbox_item){
        .is_yours = is_yours,
        .rank = gathering->filter->order == INBOX_BY_EXPIRY ? pending->expires_ms : 0,
        .id = id_from(pending->action),
    };
    return STATUS_OK;
}

static int compare_items(const void *left_item, const void *right_item, void *order)
{
    const struct inbox_item *left = left_item;
    const struct inbox_item *right = right_item;
    if (left->is_yours != right->is_yours) {
        return left->is_yours ? -1 : 1;
    }
    if (left->rank != right->rank) {
        return left->rank < right->rank ? -1 : 1;
    }
    return *(enum inbox_order *)order == INBOX_NEWEST_FIRST ? strcmp(right->id.text, left->id.text)
                                                            : strcmp(left->id.text, right->id.text);
}

enum status inbox_gather(const struct transaction *transaction, const struct inbox_reader *reader,
                         const struct inbox_filter *filter, struct inbox *inbox,
                         struct error *error)
{
    AUTO_JSON json_t *answers = json_object();
    inbox->order = filter->order;
    TRY(json_yield(&inbox->by_agent, json_object(), error));
    TRY(json_yield(&inbox->by_tool, json_object(), error));
    struct gathering gathering = {transaction, reader, filter, inbox, answers, 0};
    if (reader->is_in_dashboard && reader->issued_record > 0) {
        AUTO_ENTRY struct audit_entry before = {0};
        TRY(record_load_bare(transaction->store, reader->issued_record - 1, &before, error));
        gathering.issued_ms = audit_time_of(before.record, "time");
    }
    TRY(store_pending_waiting(transaction->store, gather_one, &gathering, error));
    if (inbox->count > 0) {
        qsort_r(inbox->items, inbox->count, sizeof *inbox->items, compare_items, &inbox->order);
    }
    return STATUS_OK;
}

size_t inbox_place_after(const struct inbox *inbox, const struct inbox_item *item)
{
    enum inbox_order order = inbox->order;
    size_t place = 0;
    while (place < inbox->count && compare_items(&inbox->items[place], item, &order) <= 0) {
        place++;
    }
    return place;
}
