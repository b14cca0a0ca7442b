#include "approvals/model/entries.h"

void entries_release(struct entries *entries)
{
    for (size_t at = 0; at < entries->count; at++) {
        audit_entry_release(&entries->items[at]);
    }
    free(entries->items);
    *entries = (struct entries){0};
}

enum status entries_add(struct entries *entries, struct audit_entry *entry, struct error *error)
{
    struct audit_entry *added = LIST_PUSH(entries->items, entries->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = *entry;
    *entry = (struct audit_entry){0};
    return STATUS_OK;
}
