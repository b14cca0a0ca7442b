#include "approvals/store/timers.h"

#include "approvals/audit/record.h"
#include "approvals/store/driver.h"

enum status store_timers_set_back(struct store *store, const struct store_setback *setback,
                                  struct error *error)
{
    const struct store_value now = store_integer(setback->to_ms);
    const struct store_value step = store_integer(setback->from_ms - setback->to_ms);
    const struct store_value lease_end = store_integer(setback->lease_end_ms);
    const struct store_statement *const statements[] = {
        /* An action whose expiry the clock had passed is due at once. */
        STATEMENT("UPDATE actions SET deadline = ?1 WHERE deadline > ?1 AND deadline <= ?2"
                  " AND (status = 'approved' OR (status = 'pending' AND id IN"
                  " (SELECT action FROM holds WHERE outcome = 0 AND expires <= ?2)))",
                  now, store_integer(setback->from_ms)),

        /* A lease may be from before the clock went wrong, so it is only cut to its length. */
        STATEMENT("UPDATE actions SET deadline = ?1 WHERE status = 'running' AND deadline > ?1",
                  lease_end),
        STATEMENT("UPDATE interpreters SET lease = ?1 WHERE lease > ?1", lease_end),
        STATEMENT("UPDATE interpreters SET used = ?1 WHERE used > ?1", now),
        STATEMENT("UPDATE drafts SET lease = ?1 WHERE lease > ?1", lease_end),
        STATEMENT("UPDATE drafts SET used = ?1 WHERE used > ?1", now),

        /* These keep the time that they had left. A grant that has just expired must stay so. */
        STATEMENT("UPDATE grants SET expires = expires - ?2 WHERE expires > ?1",
                  store_integer(setback->to_ms - AUDIT_CLOCK_SLIP_MS), step),
        STATEMENT("UPDATE tickets SET issued = issued - ?2, expires = expires - ?2"
                  " WHERE issued > ?1",
                  now, step),
        STATEMENT("UPDATE requests SET waits_until = waits_until - ?2"
                  " WHERE state > 0 AND waits_until > ?1",
                  now, step),
        STATEMENT("UPDATE deliveries SET due = due - ?2 WHERE due > ?1", now, step),
        STATEMENT("UPDATE channels SET resume = resume - ?2 WHERE resume > ?1 AND resume < ?3", now,
                  step, store_integer(INT64_MAX)),
    };
    for (size_t at = 0; at < COUNT_OF(statements); at++) {
        TRY(store_change(store, statements[at], error));
    }
    return STATUS_OK;
}
