/* Which records are old enough to erase, in a log whose clock may have been wrong. */
#pragma once

#include "approvals/ledger/ledger.h"

/* One pass over the log. It starts zeroed. */
struct ages_pass {
    int64_t next_record;      /* where the next batch begins; 0 once there is none */
    int64_t first_young;      /* the first record that was passed over; or 0 */
    int64_t young_ms;         /* the time of the last, while they follow one another; or 0 */
    int64_t earliest_ms;      /* one that follows them, and is dated before this, is misdated */
    int64_t misdated_records; /* kept since they are dated in the future, or out of turn */
};

/* Adds the next batch of records that have content and are dated before that time. */
MUST_CHECK enum status ages_find_old(const struct transaction *transaction, int64_t before_ms,
                                     struct ages_pass *pass, struct store_indexes *old,
                                     struct error *error);

/*
 * A writer_step that gives an int64_t: the time that retention counts back from. After a gap of
 * hours, which may be a leap, that stays where it was until the clock has gone on for a day.
 */
MUST_CHECK enum status ages_trusted_now(struct transaction *transaction, void *trusted_ms,
                                        struct error *error);
