#include "gateway/render/sse_event.h"

#include <inttypes.h>
#include <stdio.h>

#include "gateway/render/summary.h"

void sse_event_append(struct buffer *out, int64_t id, const char *name, const json_t *data)
{
    if (id != SSE_EVENT_NO_ID) {
        buffer_printf(out, "id: %" PRId64 "\n", id);
    }
    /* Compact JSON has no line breaks, so no text in it can start a field or an event. */
    buffer_printf(out, "event: %s\ndata: ", name);
    json_append(out, data);
    buffer_append_text(out, "\n\n");
}

/* Takes over `details`. */
static enum status append_about(struct buffer *out, const struct viewer *viewer,
                                const json_t *record, int64_t id, const char *name, json_t *details,
                                struct error *error)
{
    AUTO_JSON json_t *taken = details;
    AUTO_JSON json_t *data =
        json_pack("{sO sO sO ss}", "record", json_object_get(record, "index"), "type",
                  json_object_get(record, "type"), "at", json_object_get(record, "time"), "by",
                  snapshot_name_of(viewer->snapshot, json_get_text(record, "actor")));
    if (json_object_update(data, taken) != 0) {
        return fail_memory(error);
    }
    sse_event_append(out, id, name, data);
    return STATUS_OK;
}

static bool is_for_agent(const struct viewer *viewer)
{
    return viewer->principal->kind == PRINCIPAL_AGENT;
}

static enum status may_see(const struct viewer *viewer, struct store *store,
                           const struct audit_entry *entry, bool *sees, struct error *error)
{
    *sees = !is_for_agent(viewer) ||
            id_is(&viewer->principal->id, json_get_text(entry->record, "agent"));
    if (*sees || audit_entry_is(entry, RECORD_SUBMITTED)) {
        return STATUS_OK;
    }
    AUTO_ACTION_HEADER struct action_header header = {0};
    TRY(action_header_load(store, audit_entry_index(entry), ACTION_HEADER_RECORDS, &header, error));
    *sees = id_is(&viewer->principal->id, header.action.agent);
    return STATUS_OK;
}

static enum status append_action(struct buffer *out, const struct viewer *viewer,
                                 const struct transaction *transaction,
                                 const struct audit_entry *entry, struct error *error)
{
    bool sees = false;
    TRY(may_see(viewer, transaction->store, entry, &sees, error));
    if (!sees) {
        return STATUS_OK;
    }
    int64_t index = audit_entry_index(entry);
    AUTO_JSON json_t *summary = NULL;
    TRY(render_summary_at(viewer, transaction, index, &summary, error));

    /* First, and without an id, so that a client cut off between the two gets both again. */
    const char *grant = json_get_text(json_object_get(entry->record, "granted"), "id");
    if (grant != NULL && !is_for_agent(viewer)) {
        TRY(append_about(out, viewer, entry->record, SSE_EVENT_NO_ID, "grant.created",
                         json_pack("{ss}", "grant", grant), error));
    }
    char name[32];
    snprintf(name, sizeof name, "action.%s", json_get_slice(summary, "status").data);
    return append_about(out, viewer, entry->record, index, name,
                        json_pack("{sO}", "action", summary), error);
}

static json_t *describe_policy(const struct snapshot *snapshot, const json_t *record)
{
    (void)snapshot;
    return json_pack("{sO*}", "hash", json_object_get(record, "hash"));
}

static json_t *describe_principal(const struct snapshot *snapshot, const json_t *record)
{
    return json_pack("{ss sb}", "name",
                     snapshot_name_of(snapshot, json_get_text(record, "subject")), "disabled",
                     json_get_boolean(record, "disabled"));
}

static json_t *describe_freeze(const struct snapshot *snapshot, const json_t *record)
{
    const char *subject = json_get_slice(record, "subject").data;
    bool is_for_all = strcmp(subject, FREEZE_ALL) == 0;
    return json_pack("{ss? sb}", "agent", is_for_all ? NULL : snapshot_name_of(snapshot, subject),
                     "frozen", json_get_boolean(record, "frozen"));
}

static json_t *describe_grant(const struct snapshot *snapshot, const json_t *record)
{
    (void)snapshot;
    return json_pack("{sO*}", "grant", json_object_get(record, "grant"));
}

static json_t *describe_draft(const struct snapshot *snapshot, const json_t *record)
{
    return json_pack("{sO* ss}", "draft", json_object_get(record, "draft"), "agent",
                     snapshot_name_of(snapshot, json_get_text(record, "agent")));
}

static json_t *describe_nothing(const struct snapshot *snapshot, const json_t *record)
{
    (void)snapshot;
    (void)record;
    return json_object();
}

/* For people. A record of any other type makes no event. */
static const struct {
    const char *type;
    json_t *(*describe)(const struct snapshot *snapshot, const json_t *record);
} NEWS[] = {
    {RECORD_POLICY_LOADED, describe_policy},    {RECORD_POLICY_REFUSED, describe_policy},
    {RECORD_AGENT_SET, describe_principal},     {RECORD_USER_SET, describe_principal},
    {RECORD_FREEZE_SET, describe_freeze},       {RECORD_GRANT_REVOKED, describe_grant},
    {RECORD_DRAFT_STOPPED, describe_draft},     {RECORD_DRAFT_ENDED, describe_draft},
    {RECORD_POLICY_RECOVERED, describe_policy}, {RECORD_CONTENT_ERASED, describe_nothing},
};

enum status sse_event_append_record(struct buffer *out, const struct viewer *viewer,
                                    const struct transaction *transaction, int64_t index,
                                    struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(record_load_bare(transaction->store, index, &entry, error));
    if (slice_starts_with(json_get_slice(entry.record, "type"), "action.")) {
        return append_action(out, viewer, transaction, &entry, error);
    }
    for (size_t at = 0; at < COUNT_OF(NEWS) && !is_for_agent(viewer); at++) {
        if (audit_entry_is(&entry, NEWS[at].type)) {
            return append_about(out, viewer, entry.record, index, NEWS[at].type,
                                NEWS[at].describe(viewer->snapshot, entry.record), error);
        }
    }
    return STATUS_OK;
}
