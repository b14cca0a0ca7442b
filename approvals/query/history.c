#include "approvals/query/history.h"

#include "approvals/store/actions.h"

#define PAGE 1000

enum status history_walk(const struct transaction *transaction, const struct audit_range *range,
                         int64_t most, history_reader *read, void *context, struct error *error)
{
    struct id first = id_floor(ID_ACTION, range->from_ms);
    struct id end = id_floor(ID_ACTION, range->to_ms + 1);
    struct store_action_filter filter = {
        .from_id = first.text, .before_id = range->to_ms == 0 ? NULL : end.text, .limit = most};
    if (most != 0) {
        AUTO_STRINGS struct string_list newest = {0};
        TRY(store_actions_list(transaction->store, &filter, &newest, error));
        first = newest.count == 0 ? first : id_from(newest.items[newest.count - 1]);
    }
    filter.is_oldest_first = true;
    filter.limit = PAGE + 1;
    for (;;) {
        AUTO_STRINGS struct string_list ids = {0};
        TRY(store_actions_list(transaction->store, &filter, &ids, error));
        for (size_t at = 0; at < ids.count && at < PAGE; at++) {
            AUTO_ACTION struct action action = {0};
            TRY(queue_load(transaction, ids.items[at], &action, error));
            TRY(read(context, &action, error));
        }
        if (ids.count <= PAGE) {
            return STATUS_OK;
        }
        first = id_from(ids.items[PAGE]);
    }
}
