/* A legal hold keeps content from being erased until it is released. */
#pragma once

#include "approvals/ledger/ledger.h"
#include "approvals/store/legal_holds.h"

#define LEGAL_HOLD_ALL "all"
#define LEGAL_HOLDS_MOST 1000

struct legal_hold_change {
    struct id id;        /* given to release one; else filled in */
    const char *subject; /* to place one: an id, or LEGAL_HOLD_ALL */
    const char *comment; /* or NULL */
};

/* A writer_step, which places or releases one. */
MUST_CHECK enum status legal_hold_set(struct transaction *transaction, void *change,
                                      struct error *error);
