#include "gateway/notify/webhook.h"

#include <inttypes.h>

#include "base/encoding.h"
#include "gateway/notify/hmac.h"

#define SECRET_PREFIX "whsec_"
#define SHORTEST_KEY 24
#define LONGEST_KEY 64
#define ID_BYTES 16
#define STRING_LIMIT (16 * KIB)

/* Listed, so that nothing which depends on the people or the time of the moment gets in. */
static const char *const FIXED_FIELDS[] = {
    "id",      "created_at",  "agent",         "tool",      "status",     "gate",
    "digest",  "enforcement", "url",           "needs",     "expires_at", "grant",
    "granted", "supersedes",  "superseded_by", "edited_by",
};

/* Where a body would be too large, the last of these are left out first. */
static const struct content_field {
    const char *name;
    bool is_ours; /* but for its prose: an agent must not mask a verdict by calling it a password */
} CONTENT_FIELDS[] = {
    {"decision", true},      {"changes_decision", true}, {"votes", true},
    {"timeline", true},      {"error", false},           {"reason", false},
    {"on_behalf_of", false}, {"conversation", false},    {"args", false},
    {"hosts", false},        {"changes", false},         {"result", false},
};

static const char *const PROSE_KEYS[] = {"reason", "comment", "grant"};

/* In place, in an object or in each of an array's. */
static enum status mask_prose(struct mask *mask, json_t *value, struct error *error)
{
    for (size_t at = 0; at < json_array_size(value); at++) {
        TRY(mask_prose(mask, json_array_get(value, at), error));
    }
    for (size_t at = 0; at < COUNT_OF(PROSE_KEYS); at++) {
        json_t *prose = json_object_get(value, PROSE_KEYS[at]);
        AUTO_JSON json_t *masked = NULL;
        if (prose != NULL) {
            TRY(mask_json(mask, prose, STRING_LIMIT, &masked, error));
            TRY(json_put(value, PROSE_KEYS[at], TAKE(masked), error));
        }
    }
    return STATUS_OK;
}

static enum status put_content(json_t *data, const struct content_field *field, json_t *value,
                               struct mask *mask, struct error *error)
{
    AUTO_JSON json_t *masked = NULL;
    if (field->is_ours) {
        TRY(json_yield(&masked, json_deep_copy(value), error));
        TRY(mask_prose(mask, masked, error));
    } else {
        TRY(mask_json(mask, value, STRING_LIMIT, &masked, error));
    }
    return json_put(data, field->name, TAKE(masked), error);
}

static enum status put_data(json_t *event, const json_t *view, struct mask *mask,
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
            TRY(put_content(data, &CONTENT_FIELDS[at], value, mask, error));
        }
    }
    TRY(json_put(event, "masked", json_boolean(mask->has_masked), error));
    return json_put(event, "cut", json_boolean(mask->has_cut), error);
}

enum status webhook_body_of(const struct viewer *viewer, const struct action *action,
                            const char *event, struct buffer *body, struct error *error)
{
    const json_t *record = action->entries.items[action->entries.count - 1].record;
    AUTO_JSON json_t *view = NULL;
    AUTO_MASK struct mask mask = {0};
    AUTO_JSON json_t *sent = json_pack(
        "{ss sO sO sO}", "type", event, "timestamp", json_object_get(record, "time"), "record",
        json_object_get(record, "index"), "record_type", json_object_get(record, "type"));
    TRY(view_action(viewer, action, &view, error));
    TRY(mask_learn(&mask, action->args, error));
    TRY(put_data(sent, view, &mask, error));

    json_t *data = json_object_get(sent, "data");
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

static enum status read_key(const struct secret_value *secret, struct buffer *key,
                            struct error *error)
{
    struct slice text = slice_of(secret->text);
    text = slice_from(text, slice_starts_with(text, SECRET_PREFIX) ? strlen(SECRET_PREFIX) : 0);
    if (base64_decode(text, BASE64_STANDARD, key, error) != STATUS_OK ||
        key->length < SHORTEST_KEY) {
        return fail(error, STATUS_INVALID,
                    "%s: a secret is " SECRET_PREFIX " and %d to %d bytes in base64; make one "
                    "with: echo " SECRET_PREFIX "$(openssl rand -base64 32)",
                    secret->place, SHORTEST_KEY, LONGEST_KEY);
    }
    return STATUS_OK;
}

static enum status check(const struct channel *channel, struct error *error)
{
    for (size_t at = 0; at < channel->secret_count; at++) {
        AUTO_BUFFER struct buffer key = buffer_make(LONGEST_KEY);
        TRY(read_key(&channel->secrets[at], &key, error));
    }
    return STATUS_OK;
}

enum status webhook_send(const struct channel *channel, struct caller *caller,
                         const struct hash *identity, struct slice body, struct error *error)
{
    char id[2 * ID_BYTES + 1];
    hex_encode(slice_upto(hash_slice(identity), ID_BYTES), id);
    int64_t seconds = clock_wall_ms() / SECOND_MS;
    AUTO_BUFFER struct buffer message = buffer_make(WEBHOOK_BODY_LIMIT + KIB);
    buffer_printf(&message, "msg_%s.%" PRId64 ".", id, seconds);
    buffer_append(&message, body);

    AUTO_BUFFER struct buffer headers = buffer_make(KIB);
    buffer_printf(&headers,
                  "webhook-id: msg_%s\nwebhook-timestamp: %" PRId64 "\nwebhook-signature:", id,
                  seconds);
    for (size_t at = 0; at < channel->secret_count; at++) {
        AUTO_BUFFER struct buffer key = buffer_make(LONGEST_KEY);
        struct hash code;
        TRY(read_key(&channel->secrets[at], &key, error));
        TRY(hmac_of(buffer_slice(&key), &message, &code, error));
        buffer_append_text(&headers, " v1,");
        base64_append(&headers, hash_slice(&code), BASE64_STANDARD);
    }
    buffer_append_byte(&headers, '\n');
    TRY(buffer_check(&headers, error));
    const struct call call = {"POST", channel->url.text, NULL, buffer_slice(&headers), body};
    return caller_send(caller, &call, error);
}

const struct channel_kind CHANNEL_WEBHOOK = {
    .name = "webhook",
    .required_keys = " url secret ",
    .optional_keys = "",
    .check = check,
};
