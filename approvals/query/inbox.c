#include "approvals/query/inbox.h"

#include "approvals/ledger/action_header.h"
#include "approvals/model/quorum.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/queue/queue.h"
#include "approvals/queue/recheck.h"
#include "approvals/store/pending_index.h"

struct gathering {
    const struct transaction *transaction;
    const struct inbox_reader *reader;
    const struct inbox_filter *filter;
    struct inbox *inbox;
    json_t *answers;   /* by audience: whether the person can decide */
    int64_t recent_ms; /* a younger action is younger than the policy, and than their sign-in */
};

void inbox_release(struct inbox *inbox)
{
    free(inbox->items);
    json_decref(inbox->by_agent);
    json_decref(inbox->by_tool);
    *inbox = (struct inbox){0};
}

static unsigned ways_to_approve(const struct snapshot *snapshot, const struct action *action,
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

static enum status find_staleness(const struct transaction *transaction,
                                  const struct action *action, bool *is_stale, struct error *error)
{
    AUTO_ACTION struct action outline = {0};
    TRY(queue_load_outline_at(transaction, action_last_record(action), &outline, error));
    enum status status = recheck_outline(transaction, &outline, error);
    *is_stale = status != STATUS_OK;
    return status_is_fault(status) ? status : STATUS_OK;
}

enum status inbox_find_part(const struct transaction *transaction, const struct action *action,
                            const struct inbox_reader *reader, struct inbox_part *part,
                            struct error *error)
{
    const struct snapshot *snapshot = transaction->snapshot;
    *part = (struct inbox_part){.ways = ways_to_approve(snapshot, action, reader->person)};
    if (part->ways != 0 && recheck_policy_has_changed(snapshot, action)) {
        TRY(find_staleness(transaction, action, &part->is_stale, error));
    }
    part->ways = part->is_stale ? 0 : part->ways;
    if (!reader->is_in_dashboard || part->ways == 0) {
        part->can_decide = part->ways != 0;
        return STATUS_OK;
    }
    int64_t asked = 0;
    TRY(queue_first_asked(transaction, action, &asked, error));
    part->can_decide =
        ((part->ways & 1U << POLICY_VIA_DASHBOARD) != 0 && asked >= reader->issued_record) ||
        ((part->ways & 1U << POLICY_VIA_PASSKEY) != 0 && quorum_has_passkey(reader->person, asked));
    return STATUS_OK;
}

/* One answer serves all recent actions of an audience, unless they are edits or may be stale. */
static enum status ask_quorum(struct gathering *gathering, const struct store_pending *pending,
                              bool *is_yours, struct error *error)
{
    const json_t *known = json_object_get(gathering->answers, pending->audience);
    const struct id id = id_from(pending->action);
    bool is_recent = id_time_ms(&id) > gathering->recent_ms;
    if (known != NULL && is_recent) {
        *is_yours = json_is_true(known);
        return STATUS_OK;
    }
    const struct transaction *transaction = gathering->transaction;
    AUTO_ACTION_HEADER struct action_header header = {0};
    struct inbox_part part;
    TRY(action_header_find(transaction->store, pending->action, &header, error));
    TRY(inbox_find_part(transaction, &header.action, gathering->reader, &part, error));
    *is_yours = part.can_decide;
    return is_recent && header.action.barred.count == 0 &&
                   !recheck_policy_has_changed(transaction->snapshot, &header.action)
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
    int64_t newest = transaction->snapshot->policy_record;
    if (reader->is_in_dashboard && reader->issued_record > newest) {
        newest = reader->issued_record;
    }
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(record_load_bare(transaction->store, newest, &entry, error));
    gathering.recent_ms = audit_time_of(entry.record, "time");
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
