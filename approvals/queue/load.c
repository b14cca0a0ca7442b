#include "approvals/ledger/record_load.h"
#include "approvals/queue/queue.h"
#include "approvals/store/actions.h"

enum status queue_load_at(const struct transaction *transaction, int64_t record,
                          struct action *action, struct error *error)
{
    AUTO_ENTRIES struct entries entries = {0};
    TRY(record_load_chain(transaction->store, record, &entries, error));
    for (size_t at = 0; at < entries.count; at++) {
        TRY(action_absorb(action, &entries.items[at], error));
    }
    return STATUS_OK;
}

enum status queue_load(const struct transaction *transaction, const char *id, struct action *action,
                       struct error *error)
{
    int64_t record = 0;
    TRY(store_action_find(transaction->store, id, &record, error));
    if (record == 0) {
        return queue_fail_missing(error, id);
    }
    TRY(queue_load_at(transaction, record, action, error));
    if (!id_is(&action->id, id)) {
        return fail(error, STATUS_CORRUPT, "the index and the log disagree about %s", id);
    }
    return STATUS_OK;
}
