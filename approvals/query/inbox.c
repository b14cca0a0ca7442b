#include "approvals/query/inbox.h"

#include "approvals/ledger/action_header.h"
#include "approvals/model/quorum.h"
#include "approvals/model/recheck_policy.h"
#include "approvals/queue/queue.h"
#include "approvals/queue/recheck.h"
#include "approvals/store/pending_index.h"

/* Deciding an action again loads its content, so one request does that for only so many. */
#define MOST_RECHECKS 200

enum answer {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_UNLESS_STALE,
};

struct gathering {
    const struct transaction *transaction;
    const struct inbox_reader *reader;
    const struct inbox_filter *filter;
    struct inbox *inbox;
    /* By audience, whether the person can decide: what came after their sign-in, and before it. */
    json_t *answers[2];
    int64_t signed_in_ms; /* 0 if their sign-in counts for actions of any age */
    int64_t policy_ms;
    size_t rechecks_left;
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
    if (!recheck_policy_has_changed(transaction->snapshot, action)) {
        return STATUS_OK;
    }
    AUTO_ACTION struct action outline = {0};
    TRY(queue_load_outline_at(transaction, action_last_record(action), &outline, error));
    enum status status = recheck_outline(transaction, &outline, error);
    *is_stale = status != STATUS_OK;
    return status_is_fault(status) ? status : STATUS_OK;
}

/* As if the action were not stale. */
static enum status find_ways(const struct transaction *transaction, const struct action *action,
                             const struct inbox_reader *reader, struct inbox_part *part,
                             struct error *error)
{
    const unsigned ways = ways_to_approve(transaction->snapshot, action, reader->person);
    *part = (struct inbox_part){.ways = ways, .can_decide = ways != 0};
    if (!reader->is_in_dashboard || ways == 0) {
        return STATUS_OK;
    }
    int64_t asked = 0;
    TRY(queue_first_asked(transaction, action, &asked, error));
    part->can_decide =
        ((ways & 1U << POLICY_VIA_DASHBOARD) != 0 && asked >= reader->issued_record) ||
        ((ways & 1U << POLICY_VIA_PASSKEY) != 0 && quorum_has_passkey(reader->person, asked));
    return STATUS_OK;
}

enum status inbox_find_part(const struct transaction *transaction, const struct action *action,
                            const struct inbox_reader *reader, struct inbox_part *part,
                            struct error *error)
{
    TRY(find_ways(transaction, action, reader, part, error));
    TRY(part->ways == 0 ? STATUS_OK : find_staleness(transaction, action, &part->is_stale, error));
    if (part->is_stale) {
        *part = (struct inbox_part){.is_stale = true};
    }
    return STATUS_OK;
}

/* One answer serves all actions of an audience that lie on the same side of the sign-in. */
static enum status ask_quorum(struct gathering *gathering, const struct store_pending *pending,
                              int64_t created_ms, enum answer *answer, struct error *error)
{
    json_t *answers = gathering->answers[created_ms < gathering->signed_in_ms];
    const bool has_side = created_ms != gathering->signed_in_ms;
    const json_t *known = json_object_get(answers, pending->audience);
    if (known != NULL && has_side) {
        *answer = (enum answer)json_integer_value(known);
        return STATUS_OK;
    }
    const struct transaction *transaction = gathering->transaction;
    AUTO_ACTION_HEADER struct action_header header = {0};
    struct inbox_part part;
    TRY(action_header_find(transaction->store, pending->action, &header, error));
    TRY(find_ways(transaction, &header.action, gathering->reader, &part, error));
    const enum answer yes = recheck_policy_has_changed(transaction->snapshot, &header.action)
                                ? ANSWER_UNLESS_STALE
                                : ANSWER_YES;
    *answer = part.can_decide ? yes : ANSWER_NO;
    /* An edit is as old as its original. In an audience it shows only as somebody who is barred. */
    const bool goes_by_age = gathering->reader->issued_record != 0 ||
                             (part.ways != 0 && (part.ways & 1U << POLICY_VIA_DASHBOARD) == 0);
    return has_side && (header.action.barred.count == 0 || !goes_by_age)
               ? json_put(answers, pending->audience, json_integer(*answer), error)
               : STATUS_OK;
}

static enum status find_whose(struct gathering *gathering, const struct store_pending *pending,
                              bool *is_yours, struct error *error)
{
    const struct id id = id_from(pending->action);
    enum answer answer = ANSWER_NO;
    TRY(ask_quorum(gathering, pending, id_time_ms(&id), &answer, error));
    *is_yours = answer != ANSWER_NO;
    /* An audience has one agent in one state, but may span policies. */
    const bool may_be_stale =
        answer == ANSWER_UNLESS_STALE || id_time_ms(&id) <= gathering->policy_ms;
    if (!*is_yours || !may_be_stale || gathering->rechecks_left == 0) {
        return STATUS_OK;
    }
    gathering->rechecks_left--;
    AUTO_ACTION_HEADER struct action_header header = {0};
    bool is_stale = false;
    TRY(action_header_find(gathering->transaction->store, pending->action, &header, error));
    TRY(find_staleness(gathering->transaction, &header.action, &is_stale, error));
    *is_yours = !is_stale;
    return STATUS_OK;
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
    TRY(find_whose(gathering, pending, &is_yours, error));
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

static enum status time_of(struct store *store, int64_t record, int64_t *ms, struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(record_load_bare(store, record, &entry, error));
    *ms = audit_time_of(entry.record, "time");
    return STATUS_OK;
}

enum status inbox_gather(const struct transaction *transaction, const struct inbox_reader *reader,
                         const struct inbox_filter *filter, struct inbox *inbox,
                         struct error *error)
{
    AUTO_JSON json_t *after = json_object();
    AUTO_JSON json_t *before = json_object();
    inbox->order = filter->order;
    TRY(json_yield(&inbox->by_agent, json_object(), error));
    TRY(json_yield(&inbox->by_tool, json_object(), error));
    struct gathering gathering = {transaction, reader,          filter,
                                  inbox,       {after, before}, .rechecks_left = MOST_RECHECKS};
    TRY(time_of(transaction->store, transaction->snapshot->policy_record, &gathering.policy_ms,
                error));
    TRY(reader->is_in_dashboard && reader->issued_record != 0
            ? time_of(transaction->store, reader->issued_record, &gathering.signed_in_ms, error)
            : STATUS_OK);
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
