#include "approvals/ledger/record_load.h"

#include <inttypes.h>

#include "approvals/store/log.h"

static enum status read_leaf(void *entry, struct slice leaf, struct error *error)
{
    return audit_entry_parse(leaf, entry, error);
}

static enum status read_payload(void *entry, const struct audit_payload *payload,
                                struct error *error)
{
    return audit_entry_attach(entry, payload, error);
}

enum status record_load_blame(enum status status, int64_t index, struct error *error)
{
    if (status == STATUS_CORRUPT || (status != STATUS_OK && !status_is_fault(status))) {
        return fail_within(error, STATUS_CORRUPT, "record %" PRId64 " is damaged", index);
    }
    return status;
}

enum status record_load_bare(struct store *store, int64_t index, struct audit_entry *entry,
                             struct error *error)
{
    return record_load_blame(store_records_read(store, index, index + 1, read_leaf, entry, error),
                             index, error);
}

enum status record_load(struct store *store, int64_t index, struct audit_entry *entry,
                        struct error *error)
{
    TRY(record_load_bare(store, index, entry, error));
    if (json_object_get(entry->record, "payloads") == NULL) {
        return STATUS_OK;
    }
    return record_load_blame(store_payloads_read(store, index, read_payload, entry, error), index,
                             error);
}

enum status record_load_only(struct store *store, int64_t index, const char *name,
                             struct audit_entry *entry, struct error *error)
{
    TRY(record_load_bare(store, index, entry, error));
    return record_load_blame(store_payload_read(store, index, name, read_payload, entry, error),
                             index, error);
}

static enum status load_outlined(struct store *store, int64_t index, struct audit_entry *entry,
                                 struct error *error)
{
    TRY(record_load_bare(store, index, entry, error));
    json_t *payloads = json_object_get(entry->record, "payloads");
    bool has_outline = json_object_get(payloads, "outline") != NULL;
    enum status status = payloads == NULL || has_outline
                             ? STATUS_OK
                             : store_payloads_read(store, index, read_payload, entry, error);
    const char *name = NULL;
    json_t *hash = NULL;
    json_object_foreach (payloads, name, hash) {
        if (status == STATUS_OK && has_outline && strcmp(name, "changes") != 0) {
            status = store_payload_read(store, index, name, read_payload, entry, error);
        }
    }
    return record_load_blame(status, index, error);
}

static enum status load_chain(struct store *store, int64_t newest, bool outlines,
                              struct entries *entries, struct error *error)
{
    for (int64_t index = newest; index > 0;) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(outlines ? load_outlined(store, index, &entry, error)
                     : record_load(store, index, &entry, error));
        int64_t previous = json_get_integer(entry.record, "previous");
        if (previous >= index) {
            return fail(error, STATUS_CORRUPT, "record %" PRId64 " points forward", index);
        }
        TRY(entries_add(entries, &entry, error));
        index = previous;
    }
    for (size_t at = 0; at < entries->count / 2; at++) {
        struct audit_entry newer = entries->items[at];
        entries->items[at] = entries->items[entries->count - 1 - at];
        entries->items[entries->count - 1 - at] = newer;
    }
    return STATUS_OK;
}

enum status record_load_chain(struct store *store, int64_t newest, struct entries *entries,
                              struct error *error)
{
    return load_chain(store, newest, false, entries, error);
}

enum status record_load_outlined_chain(struct store *store, int64_t newest, struct entries *entries,
                                       struct error *error)
{
    return load_chain(store, newest, true, entries, error);
}
