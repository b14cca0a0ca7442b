#include "approvals/ledger/setbacks.h"

#include "approvals/ledger/record_load.h"
#include "approvals/store/marks.h"
#include "approvals/store/timers.h"
#include "base/clock.h"

#define MARK_EVERY_MS (10 * SECOND_MS)
#define SMALLEST_SETBACK_MS (30 * SECOND_MS)
_Static_assert(MARK_EVERY_MS + SMALLEST_SETBACK_MS < AUDIT_CLOCK_SLIP_MS,
               "the verifier must allow whatever goes unnoticed here");

enum status setbacks_notice(struct transaction *transaction, struct error *error)
{
    struct store *store = transaction->store;
    const struct store_setback setback = {transaction->marked_ms, transaction->now_ms,
                                          transaction_lease_end_ms(transaction)};
    if (setback.from_ms - setback.to_ms <= SMALLEST_SETBACK_MS) {
        return STATUS_OK;
    }
    int64_t previous = 0;
    TRY(store_mark_read(store, MARK_SET_BACK, &previous, error));
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss}", "from", clock_format(setback.from_ms).text), json_object()};
    TRY(previous == 0 ? STATUS_OK
                      : json_put(entry.record, "previous", json_integer(previous), error));
    TRY(transaction_append(transaction, RECORD_CLOCK_SET_BACK, ACTOR_GATEWAY, &entry, error));
    TRY(store_mark_write(store, MARK_SET_BACK, audit_entry_index(&entry), error));
    TRY(store_mark_write(store, MARK_CLOCK, setback.to_ms, error));
    transaction->marked_ms = setback.to_ms;
    transaction->schedule_changed = true;
    transaction->outbox_changed = true;
    transaction->interpreters_changed = true;
    return store_timers_set_back(store, &setback, error);
}

enum status setbacks_mark_time(struct transaction *transaction, struct error *error)
{
    if (transaction->now_ms < transaction->marked_ms + MARK_EVERY_MS) {
        return STATUS_OK;
    }
    transaction->marked_ms = transaction->now_ms;
    return store_mark_write(transaction->store, MARK_CLOCK, transaction->now_ms, error);
}

/* Loads the setback at `record`, and moves that on to the one before. */
static enum status step_back(struct store *store, int64_t *record, struct audit_entry *entry,
                             struct error *error)
{
    TRY(record_load_bare(store, *record, entry, error));
    int64_t previous = json_get_integer(entry->record, "previous");
    if (!audit_entry_is(entry, RECORD_CLOCK_SET_BACK) || previous >= *record) {
        return fail(error, STATUS_CORRUPT, "the index of the clock's setbacks is damaged");
    }
    *record = previous;
    return STATUS_OK;
}

enum status setbacks_furthest_ms(const struct transaction *transaction, int64_t since_record,
                                 int64_t *furthest_ms, struct error *error)
{
    int64_t record = 0;
    TRY(store_mark_read(transaction->store, MARK_SET_BACK, &record, error));
    *furthest_ms = 0;
    while (record > since_record) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(step_back(transaction->store, &record, &entry, error));
        int64_t from_ms = audit_time_of(entry.record, "from");
        *furthest_ms = from_ms > *furthest_ms ? from_ms : *furthest_ms;
    }
    return STATUS_OK;
}

enum status setbacks_newest_until(const struct transaction *transaction, int64_t until_ms,
                                  int64_t *record, struct error *error)
{
    TRY(store_mark_read(transaction->store, MARK_SET_BACK, record, error));
    for (int64_t next = *record; next > 0; *record = next) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(step_back(transaction->store, &next, &entry, error));
        if (audit_time_of(entry.record, "time") <= until_ms) {
            break;
        }
    }
    return STATUS_OK;
}
