#include "approvals/audit/record.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"

void audit_entry_release(struct audit_entry *entry)
{
    json_decref(entry->record);
    json_decref(entry->contents);
    *entry = (struct audit_entry){0};
}

static bool holds_nul(json_t *value)
{
    bool holds = json_is_string(value) && !text_is_valid(json_slice(value));
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        holds |= holds_nul(member);
    }
    json_array_foreach (value, index, member) {
        holds |= holds_nul(member);
    }
    return holds;
}

enum status audit_entry_parse(struct slice leaf, struct audit_entry *entry, struct error *error)
{
    TRY(json_parse_stored(leaf, &entry->record, error));
    const json_t *record = entry->record;
    const json_t *payloads = json_object_get(record, "payloads");
    if (json_get_integer(record, "v") != AUDIT_RECORD_VERSION) {
        return fail(error, STATUS_MALFORMED, "not a record of version %d", AUDIT_RECORD_VERSION);
    }
    if (!json_is_integer(json_object_get(record, "index")) || audit_time_of(record, "time") == 0 ||
        json_get_text(record, "type") == NULL || json_get_text(record, "actor") == NULL) {
        return fail(error, STATUS_MALFORMED, "the record lacks its index, time, type or actor");
    }
    /* Read as a C string, "action.voted\0" would move an action and be spared a vote's checks. */
    if (memchr(leaf.data, '\\', leaf.length) != NULL && holds_nul(entry->record)) {
        return fail(error, STATUS_MALFORMED, "a string in the record holds NUL");
    }
    if (payloads != NULL && !json_is_object(payloads)) {
        return fail(error, STATUS_MALFORMED, "the record's \"payloads\" is not an object");
    }
    return json_yield(&entry->contents, json_object(), error);
}

struct hash audit_payload_hash(const struct audit_payload *payload)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_make(payload->salt, sizeof payload->salt));
    hasher_add(&hasher, payload->data);
    return hasher_finish(&hasher);
}

enum status audit_entry_check_payload(const struct audit_entry *entry,
                                      const struct audit_payload *payload, struct error *error)
{
    struct slice expected =
        json_get_slice(json_object_get(entry->record, "payloads"), payload->name);
    struct hash actual = audit_payload_hash(payload);
    if (expected.length == 0) {
        return fail(error, STATUS_CORRUPT, "it has no payload \"%s\"", payload->name);
    }
    if (!slice_is(expected, hash_format(&actual).text)) {
        return fail(error, STATUS_CORRUPT, "its payload \"%s\" was changed", payload->name);
    }
    return STATUS_OK;
}

enum status audit_entry_attach(struct audit_entry *entry, const struct audit_payload *payload,
                               struct error *error)
{
    TRY(audit_entry_check_payload(entry, payload, error));
    json_t *content = NULL;
    TRY(json_parse_content(payload->data, &content, error));
    return json_put(entry->contents, payload->name, content, error);
}

bool audit_entry_is(const struct audit_entry *entry, const char *type)
{
    return slice_is(json_get_slice(entry->record, "type"), type);
}

int64_t audit_entry_index(const struct audit_entry *entry)
{
    return json_get_integer(entry->record, "index");
}

int64_t audit_time_of(const json_t *object, const char *field)
{
    static _Thread_local struct error ignored; /* on the stack it would be zeroed at every call */
    struct slice text = json_get_slice(object, field);
    int64_t wall_ms = 0;
    bool is_time =
        text.length > 0 && clock_parse(text, CLOCK_DAY_START, &wall_ms, &ignored) == STATUS_OK;
    return is_time ? wall_ms : 0;
}

bool audit_entry_is_whole(const struct audit_entry *entry)
{
    return json_object_size(entry->contents) ==
           json_object_size(json_object_get(entry->record, "payloads"));
}

json_t *audit_payload_to_json(const struct audit_payload *payload)
{
    char salt[2 * AUDIT_SALT_SIZE + 1];
    hex_encode(slice_make(payload->salt, sizeof payload->salt), salt);
    return json_pack("{sI ss ss ss%}", "record", (json_int_t)payload->record, "name", payload->name,
                     "salt", salt, "data", payload->data.data, payload->data.length);
}

enum status audit_payload_from_json(const json_t *object, struct audit_payload *payload,
                                    struct error *error)
{
    static const struct json_field fields[] = {
        {"record", KIND_INTEGER, true, 0},
        {"name", KIND_STRING, true, 64},
        {"salt", KIND_STRING, true, 0},
        {"data", KIND_STRING, true, 0},
    };
    TRY(json_check_fields(object, fields, COUNT_OF(fields), error));
    payload->record = json_get_integer(object, "record");
    payload->name = json_get_text(object, "name");
    payload->data = json_get_slice(object, "data");
    if (!slice_is(json_get_slice(object, "name"), payload->name) ||
        !hex_decode(json_get_slice(object, "salt"), payload->salt, sizeof payload->salt)) {
        return fail(error, STATUS_MALFORMED, "the payload's name or salt is malformed");
    }
    return STATUS_OK;
}

enum status audit_range_parse(const char *from, const char *to, struct audit_range *range,
                              struct error *error)
{
    *range = (struct audit_range){0};
    if (from != NULL) {
        TRY(clock_parse(slice_of(from), CLOCK_DAY_START, &range->from_ms, error));
    }
    if (to != NULL) {
        TRY(clock_parse(slice_of(to), CLOCK_DAY_END, &range->to_ms, error));
    }
    if (range->from_ms < 0 || (to != NULL && (range->to_ms < 1 || range->to_ms < range->from_ms))) {
        return fail(error, STATUS_INVALID, "the period ends before it starts, or lies before 1970");
    }
    return STATUS_OK;
}

bool audit_range_withholds(const struct audit_range *range, const struct audit_entry *entry)
{
    /* Every later decision rests on these, so they are in every export. */
    if (audit_entry_is(entry, RECORD_POLICY_LOADED) || audit_entry_is(entry, RECORD_AGENT_SET) ||
        audit_entry_is(entry, RECORD_USER_SET)) {
        return false;
    }
    int64_t time_ms = audit_time_of(entry->record, "time");
    return time_ms < range->from_ms || (range->to_ms != 0 && time_ms > range->to_ms);
}
