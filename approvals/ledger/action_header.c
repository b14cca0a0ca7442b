#include "approvals/ledger/action_header.h"

#include <inttypes.h>

#include "approvals/store/actions.h"
#include "approvals/store/log.h"

void action_header_release(struct action_header *header)
{
    action_release(&header->action);
    header->request_bytes = 0;
}

struct attachment {
    struct audit_entry *entry;
    size_t most_bytes;
    size_t found_bytes;
};

static enum status read_payload(void *context, const struct audit_payload *payload,
                                struct error *error)
{
    struct attachment *attachment = context;
    attachment->found_bytes = payload->data.length;
    return payload->data.length > attachment->most_bytes
               ? STATUS_OK
               : audit_entry_attach(attachment->entry, payload, error);
}

static enum status attach(struct store *store, const char *name, struct attachment *attachment,
                          struct error *error)
{
    if (json_object_get(json_object_get(attachment->entry->record, "payloads"), name) == NULL) {
        return STATUS_OK;
    }
    int64_t index = audit_entry_index(attachment->entry);
    return record_load_blame(
        store_payload_read(store, index, name, read_payload, attachment, error), index, error);
}

/* What acts outside the sandbox may name an amount, which padding must not hide from a list. */
static bool acts_outside(const json_t *record)
{
    return plan_is_tool(json_get_slice(record, "tool").data) ||
           !slice_is(json_get_slice(record, "enforcement"),
                     POLICY_ENFORCEMENT_NAMES[POLICY_ENFORCED_BY_SANDBOX]);
}

static enum status add_content(struct store *store, struct audit_entry *entry,
                               enum action_header_depth depth, struct action_header *header,
                               struct error *error)
{
    if (depth == ACTION_HEADER_RECORDS) {
        return STATUS_OK;
    }
    bool is_brief = depth == ACTION_HEADER_BRIEF;
    struct attachment request = {
        entry,
        is_brief && !acts_outside(entry->record) ? ACTION_HEADER_BRIEF_BYTES : AUDIT_PAYLOAD_LIMIT,
        0};
    TRY(attach(store, "request", &request, error));
    header->request_bytes += request.found_bytes;
    if (is_brief &&
        json_object_get(json_object_get(entry->record, "payloads"), "outline") != NULL) {
        return attach(store, "outline", &(struct attachment){entry, AUDIT_PAYLOAD_LIMIT, 0}, error);
    }
    struct attachment changes = {entry, ACTION_HEADER_BRIEF_BYTES, 0};
    return is_brief ? attach(store, "changes", &changes, error) : STATUS_OK;
}

enum status action_header_load(struct store *store, int64_t record, enum action_header_depth depth,
                               struct action_header *header, struct error *error)
{
    AUTO_ENTRIES struct entries newest_first = {0};
    for (int64_t index = record; index > 0;) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(record_load_bare(store, index, &entry, error));
        int64_t previous = json_get_integer(entry.record, "previous");
        if (previous >= index) {
            return fail(error, STATUS_CORRUPT, "record %" PRId64 " points forward", index);
        }
        TRY(add_content(store, &entry, depth, header, error));
        TRY(entries_add(&newest_first, &entry, error));
        index = previous;
    }
    if (newest_first.count == 0) {
        return fail(error, STATUS_CORRUPT, "an index names an action that the log lacks");
    }
    for (size_t left = newest_first.count; left > 0; left--) {
        TRY(action_absorb(&header->action, &newest_first.items[left - 1], error));
    }
    return STATUS_OK;
}

enum status action_header_find(struct store *store, const char *id, struct action_header *header,
                               struct error *error)
{
    int64_t record = 0;
    TRY(store_action_find(store, id, &record, error));
    return action_header_load(store, record, ACTION_HEADER_RECORDS, header, error);
}
