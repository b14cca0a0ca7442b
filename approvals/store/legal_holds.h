/* The legal holds in force. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"

struct store_legal_holds {
    struct store_legal_hold {
        struct id id;
        struct id subject;
        int64_t record;
    } * items;
    size_t count;
};

void store_legal_holds_release(struct store_legal_holds *holds);
#define AUTO_LEGAL_HOLDS CLEANUP(store_legal_holds_release)

MUST_CHECK enum status store_legal_holds_read(struct store *store, struct store_legal_holds *holds,
                                              struct error *error);
MUST_CHECK enum status
store_legal_hold_add(struct store *store, const struct store_legal_hold *hold, struct error *error);
MUST_CHECK enum status store_legal_hold_remove(struct store *store, const char *id,
                                               struct error *error);
