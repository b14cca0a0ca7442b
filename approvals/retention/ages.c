#include "approvals/retention/ages.h"

#include "approvals/ledger/record_load.h"
#include "approvals/store/erasure.h"
#include "approvals/store/marks.h"
#include "base/clock.h"

#define PAYLOADS_PER_BATCH 1000
#define LONGEST_GAP_MS (2 * HOUR_MS) /* retention comes round every hour */
#define DOUBT_MS DAY_MS

static enum status read_time(struct store *store, int64_t record, int64_t *time_ms,
                             struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(record_load_bare(store, record, &entry, error));
    *time_ms = audit_time_of(entry.record, "time");
    return STATUS_OK;
}

static void note_order(struct ages_order *order, int64_t record, int64_t time_ms)
{
    if (record < order->end) {
        return;
    }
    bool has_fallen = time_ms < order->latest_ms - AUDIT_CLOCK_SLIP_MS;
    order->first = has_fallen ? record : order->first;
    order->latest_ms = has_fallen || time_ms > order->latest_ms ? time_ms : order->latest_ms;
    order->end = record + 1;
}

/*
 * Old records that follow young ones mean that the clock was either ahead for those or behind for
 * these. If it was ahead, it has come back to no earlier than the time at which it left.
 */
static enum status find_earliest(const struct transaction *transaction, int64_t before_ms,
                                 int64_t record, struct ages_pass *pass, struct error *error)
{
    int64_t left_ms = INT64_MAX;
    while (record-- > 0 && left_ms >= before_ms) {
        TRY(read_time(transaction->store, record, &left_ms, error));
    }
    /* A log that begins in the future says nothing. */
    if (left_ms <= transaction->now_ms && left_ms - AUDIT_CLOCK_SLIP_MS > pass->earliest_ms) {
        pass->earliest_ms = left_ms - AUDIT_CLOCK_SLIP_MS;
    }
    return STATUS_OK;
}

static enum status pass_over(const struct transaction *transaction, int64_t before_ms,
                             int64_t record, int64_t time_ms, struct ages_pass *pass,
                             struct error *error)
{
    if (pass->young_ms == 0 || time_ms < pass->young_ms - AUDIT_CLOCK_SLIP_MS) {
        TRY(find_earliest(transaction, before_ms, record, pass, error));
    }
    pass->young_ms = time_ms;
    pass->first_young = pass->first_young == 0 ? record : pass->first_young;
    pass->misdated_records += time_ms > transaction->now_ms + AUDIT_CLOCK_SLIP_MS;
    return STATUS_OK;
}

enum status ages_find_old(const struct transaction *transaction, int64_t before_ms,
                          struct ages_pass *pass, struct store_indexes *old, struct error *error)
{
    AUTO_INDEXES struct store_indexes found = {0};
    TRY(store_records_with_content(transaction->store, pass->next_record, PAYLOADS_PER_BATCH,
                                   &found, error));
    pass->next_record = found.count < PAYLOADS_PER_BATCH ? 0 : found.items[found.count - 1] + 1;
    for (size_t at = 0; at < found.count; at++) {
        int64_t record = found.items[at];
        int64_t time_ms = 0;
        if (at > 0 && record == found.items[at - 1]) {
            continue;
        }
        TRY(read_time(transaction->store, record, &time_ms, error));
        note_order(&pass->order, record, time_ms);
        if (time_ms >= before_ms) {
            TRY(pass_over(transaction, before_ms, record, time_ms, pass, error));
            if (record >= pass->order.first && record + 1 < pass->order.end) {
                pass->next_record = pass->order.end;
                break;
            }
        } else if (time_ms < pass->earliest_ms) {
            pass->misdated_records++;
        } else {
            pass->young_ms = 0;
            TRY(store_indexes_add(old, record, error));
        }
    }
    return STATUS_OK;
}

enum status ages_trusted_now(struct transaction *transaction, void *trusted_ms, struct error *error)
{
    struct store *store = transaction->store;
    int64_t now_ms = transaction->now_ms;
    int64_t *trusted = trusted_ms;
    int64_t doubted_ms = 0;
    TRY(store_mark_read(store, MARK_CLOCK_TRUSTED, trusted, error));
    TRY(store_mark_read(store, MARK_CLOCK_DOUBTED, &doubted_ms, error));
    if (doubted_ms != 0 && now_ms >= doubted_ms + DOUBT_MS) {
        *trusted = now_ms <= doubted_ms + DOUBT_MS + LONGEST_GAP_MS ? now_ms : doubted_ms;
        doubted_ms = 0;
    }
    if (*trusted == 0 || now_ms <= *trusted + LONGEST_GAP_MS) {
        *trusted = now_ms;
        doubted_ms = 0;
    } else if (doubted_ms == 0 || now_ms < doubted_ms) {
        doubted_ms = now_ms;
    }
    TRY(store_mark_write(store, MARK_CLOCK_TRUSTED, *trusted, error));
    return store_mark_write(store, MARK_CLOCK_DOUBTED, doubted_ms, error);
}
