/*
 * A clock that was set back. Whichever process next writes logs that, and mends what waits for a
 * time: a deadline that the clock had passed stays passed, and a wait is no longer than it was.
 */
#pragma once

#include "approvals/ledger/ledger.h"

/* First in a write transaction: logs a setback, if there has been one since the last write. */
MUST_CHECK enum status setbacks_notice(struct transaction *transaction, struct error *error);

/* Last in a transaction that has written: remembers roughly how far the clock has come. */
MUST_CHECK enum status setbacks_mark_time(struct transaction *transaction, struct error *error);

/* The latest time that the clock has been set back from since this record; or 0. */
MUST_CHECK enum status setbacks_furthest_ms(const struct transaction *transaction,
                                            int64_t since_record, int64_t *furthest_ms,
                                            struct error *error);

/* The newest record of a setback that is dated no later than this; or 0. */
MUST_CHECK enum status setbacks_newest_until(const struct transaction *transaction,
                                             int64_t until_ms, int64_t *record,
                                             struct error *error);
