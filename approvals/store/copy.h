/* Copies a whole database, from either kind to either. */
#pragma once

#include "approvals/store/store.h"

/*
 * Reads `from` within a transaction that the caller has begun, and writes `to` in one of its own.
 * STATUS_CONFLICT if `to` holds a log already.
 */
MUST_CHECK enum status store_copy(struct store *from, struct store *to, struct error *error);
