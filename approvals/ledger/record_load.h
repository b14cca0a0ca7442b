/* Reads records back from the store, with their payloads checked against their hashes. */
#pragma once

#include "approvals/audit/record.h"
#include "approvals/store/store.h"

struct entries {
    struct audit_entry *items;
    size_t count;
};

void entries_release(struct entries *entries);
#define AUTO_ENTRIES CLEANUP(entries_release)

/* Takes over the entry, and leaves it zeroed. */
MUST_CHECK enum status entries_add(struct entries *entries, struct audit_entry *entry,
                                   struct error *error);

MUST_CHECK enum status record_load(struct store *store, int64_t index, struct audit_entry *entry,
                                   struct error *error);

/* The record at `newest` and all that its `previous` fields lead to, oldest first. */
MUST_CHECK enum status record_load_chain(struct store *store, int64_t newest,
                                         struct entries *entries, struct error *error);
