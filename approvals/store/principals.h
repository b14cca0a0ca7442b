/* Where each agent and person stands in the log, their tokens' hashes, and who is frozen. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"
#include "base/crypto.h"

struct store_principal {
    struct id id;
    int64_t record;
    struct hash token_hash;
};

MUST_CHECK enum status store_principal_put(struct store *store,
                                           const struct store_principal *principal,
                                           struct error *error);

typedef enum status store_principal_reader(void *context, const struct store_principal *principal,
                                           struct error *error);

/* In the order of their ids. */
MUST_CHECK enum status store_principals_read(struct store *store, store_principal_reader *reader,
                                             void *context, struct error *error);

MUST_CHECK enum status store_freeze_set(struct store *store, const char *subject, bool frozen,
                                        struct error *error);
MUST_CHECK enum status store_freezes_read(struct store *store, struct string_list *subjects,
                                          struct error *error);
