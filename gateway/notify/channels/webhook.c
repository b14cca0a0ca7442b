#include "gateway/notify/channels/webhook.h"

#include "gateway/render/redact.h"

#define STRING_LIMIT (16 * KIB)

/* Listed, so that nothing which depends on the people or the time of the moment gets in. */
static const char *const FIXED_FIELDS[] = {
    "id",        "created_at",  "agent",         "tool",      "status",     "gate",
    "digest",    "enforcement", "url",           "needs",     "expires_at", "grant",
    "granted",   "supersedes",  "superseded_by", "edited_by", "plan",       "step",
    "untrusted", "covered",     "interpreter",   "withheld",  "applied",    "http_status",
    "draft",     "draft_id",    "parent",        "used_by",
};

/* Where a body would be too large, the last of these are left out first. */
static const struct content_field {
    const char *name;
    bool is_ours; /* but for its prose: an agent must not mask a verdict by calling it a password */
} CONTENT_FIELDS[] = {
    {"decision", true},   {"changes_decision", true}, {"votes", true},
    {"timeline", true},   {"verifiers", true},        {"error", false},
    {"reason", false},    {"on_behalf_of", false},    {"conversation", false},
    {"args", false},      {"hosts", false},           {"refs", false},
    {"conflicts", false}, {"left_out", false},        {"changes", false},
    {"commits", false},   {"staged", false},          {"previews", false},
    {"result", false},
};

static const char *const PROSE_KEYS[] = {"reason", "comment", "notes", "grant", "finding", "steps"};

/* In place, in an object or in each of an array's. */
static enum status redact_prose(struct redactor *redactor, json_t *value, struct error *error)
{
    for (size_t at = 0; at < json_array_size(value); at++) {
        TRY(redact_prose(redactor, json_array_get(value, at), error));
    }
    for (size_t at = 0; at < COUNT_OF(PROSE_KEYS); at++) {
        json_t *prose = json_object_get(value, PROSE_KEYS[at]);
        AUTO_JSON json_t *masked = NULL;
        if (prose != NULL) {
            TRY(redact_json(redactor, prose, STRING_LIMIT, &masked, error));
            TRY(json_put(value, PROSE_KEYS[at], TAKE(masked), error));
        }
    }
    return STATUS_OK;
}

static enum status put_content(json_t *data, const struct content_field *field, json_t *value,
                               struct redactor *redactor, struct error *error)
{
    AUTO_JSON json_t *masked = NULL;
    if (field->is_ours) {
        TRY(json_yield(&masked, json_deep_copy(value), error));
        TRY(redact_prose(redactor, masked, error));
    } else {
        TRY(redact_json(redactor, value, STRING_LIMIT, &masked, error));
    }
    return json_put(data, field->name, TAKE(masked), error);
}

static enum status put_data(json_t *event, const json_t *view, struct redactor *redactor,
                            struct error *error)
{
    json_t *data = json_object();
    TRY(json_put(event, "data", data, error));
    for (size_t at = 0; at < COUNT_OF(FIXED_FIELDS); at++) {
        json_t *value = json_object_get(view, FIXED_FIELDS[at]);
        if (value != NULL) {
            TRY(json_put(data, FIXED_FIELDS[at], json_incref(value), error));
        }
    }
    for (size_t at = 0; at < COUNT_OF(CONTENT_FIELDS); at++) {
        json_t *value = json_object_get(view, CONTENT_FIELDS[at].name);
        if (value != NULL) {
            TRY(put_content(data, &CONTENT_FIELDS[at], value, redactor, error));
        }
    }
    TRY(json_put(event, "masked", json_boolean(redactor->has_masked), error));
    return json_put(event, "cut", json_boolean(redactor->has_cut), error);
}

enum status webhook_body_of(const struct viewer *viewer, const struct action *action,
                            const char *event, struct buffer *body, struct error *error)
{
    const json_t *record = action->entries.items[action->entries.count - 1].record;
    AUTO_JSON json_t *view = NULL;
    AUTO_REDACTOR struct redactor redactor = {0};
    AUTO_JSON json_t *sent = json_pack(
        "{ss sO sO sO}", "type", event, "timestamp", json_object_get(record, "time"), "record",
        json_object_get(record, "index"), "record_type", json_object_get(record, "type"));
    TRY(render_action(viewer, action, &view, error));
    TRY(redactor_learn(&redactor, action->args, error));
    AUTO_BUFFER struct buffer line = buffer_make(SUMMARY_LINE_LIMIT);
    TRY(redact_summary_line(&redactor, viewer->snapshot, action, &line, error));
    TRY(put_data(sent, view, &redactor, error));

    json_t *data = json_object_get(sent, "data");
    TRY(json_put(data, "summary", json_from_bytes(buffer_slice(&line)), error));
    json_append(body, sent);
    for (size_t left = COUNT_OF(CONTENT_FIELDS); left > 0 && body->fault == STATUS_TOO_LARGE;
         left--) {
        if (json_object_get(data, CONTENT_FIELDS[left - 1].name) != NULL) {
            TRY(json_put(data, CONTENT_FIELDS[left - 1].name, json_null(), error));
        }
        TRY(json_put(sent, "cut", json_true(), error));
        buffer_reset(body);
        json_append(body, sent);
    }
    return buffer_check(body, error);
}

enum status webhook_send(const struct channel *channel, struct json_client *client,
                         const struct hash *identity, struct slice body, struct error *error)
{
    AUTO_BUFFER struct buffer headers = buffer_make(KIB);
    TRY(webhook_signature_append_headers(&channel->secrets, identity, body, &headers, error));
    const struct json_request request = {"POST", channel->url.text, NULL, buffer_slice(&headers),
                                         body};
    return json_client_send(client, &request, error);
}
