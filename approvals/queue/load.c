#include "approvals/ledger/record_load.h"
#include "approvals/queue/queue.h"
#include "approvals/store/actions.h"

static enum status load_at(const struct transaction *transaction, int64_t record, bool outlines,
                           struct action *action, struct error *error)
{
    AUTO_ENTRIES struct entries entries = {0};
    TRY(outlines ? record_load_outlined_chain(transaction->store, record, &entries, error)
                 : record_load_chain(transaction->store, record, &entries, error));
    for (size_t at = 0; at < entries.count; at++) {
        TRY(action_absorb(action, &entries.items[at], error));
    }
    return STATUS_OK;
}

static enum status load(const struct transaction *transaction, const char *id, bool outlines,
                        struct action *action, struct error *error)
{
    int64_t record = 0;
    TRY(store_action_find(transaction->store, id, &record, error));
    if (record == 0) {
        return queue_fail_missing(error, id);
    }
    TRY(load_at(transaction, record, outlines, action, error));
    if (!id_is(&action->id, id)) {
        return fail(error, STATUS_CORRUPT, "the index and the log disagree about %s", id);
    }
    return STATUS_OK;
}

enum status queue_load_at(const struct transaction *transaction, int64_t record,
                          struct action *action, struct error *error)
{
    return load_at(transaction, record, false, action, error);
}

enum status queue_load(const struct transaction *transaction, const char *id, struct action *action,
                       struct error *error)
{
    return load(transaction, id, false, action, error);
}

enum status queue_load_outline(const struct transaction *transaction, const char *id,
                               struct action *action, struct error *error)
{
    return load(transaction, id, true, action, error);
}

enum status queue_load_outline_at(const struct transaction *transaction, int64_t record,
                                  struct action *action, struct error *error)
{
    return load_at(transaction, record, true, action, error);
}
