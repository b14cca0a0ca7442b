/* A list of records, each with its payloads. */
#pragma once

#include "approvals/audit/record.h"

struct entries {
    struct audit_entry *items;
    size_t count;
};

void entries_release(struct entries *entries);
#define AUTO_ENTRIES CLEANUP(entries_release)

/* Takes over the entry, and leaves it zeroed. */
MUST_CHECK enum status entries_add(struct entries *entries, struct audit_entry *entry,
                                   struct error *error);
