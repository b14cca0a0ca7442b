#include "approvals/retention/ages.h"

#include "approvals/ledger/record_load.h"
#include "approvals/ledger/setbacks.h"
#include "approvals/store/actions.h"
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

static enum status note_record(void *record, const struct store_action *action, struct error *error)
{
    (void)error;
    *(int64_t *)record = action->record > *(int64_t *)record ? action->record : *(int64_t *)record;
    return STATUS_OK;
}

/*
 * Past this record no old one follows a young one. That takes a setback of the clock, which earlier
 * versions did not log, so the newest action whose id is old counts too.
 */
static enum status find_last_disorder(const struct transaction *transaction, int64_t before_ms,
                                      int64_t *record, struct error *error)
{
    TRY(setbacks_newest_until(transaction, before_ms, record, error));
    const struct id end = id_floor(ID_ACTION, before_ms);
    const struct store_action_scope scope = {
        .from_id = ID_ACTION, .before_id = end.text, .limit = 1};
    return store_actions_scan(transaction->store, &scope, note_record, record, error);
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
    return STATUS_OK;
}

enum status ages_find_old(const struct transaction *transaction, int64_t before_ms,
                          struct ages_pass *pass, struct store_indexes *old, struct error *error)
{
    int64_t last_disorder = 0;
    TRY(find_last_disorder(transaction, before_ms, &last_disorder, error));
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
        bool is_future = time_ms > transaction->now_ms + AUDIT_CLOCK_SLIP_MS;
        if (time_ms >= before_ms && !is_future && record > last_disorder) {
            pass->next_record = 0;
            break;
        }
        if (time_ms >= before_ms) {
            TRY(pass_over(transaction, before_ms, record, time_ms, pass, error));
            pass->misdated_records += is_future;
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
