#include "gateway/mcp/client/sanitize.h"

#include "gateway/mcp/client/connection.h"

#define QUOTED_BYTES 600

static enum status clean_text(const struct scrubber *scrubber, struct slice text, json_t **copy,
                              struct error *error)
{
    AUTO_BUFFER struct buffer clean = buffer_make(2 * MCP_CONNECTION_MESSAGE_LIMIT);
    TRY(scrub(scrubber, text, text.length, &clean, error));
    return json_yield(copy, json_from_bytes(buffer_slice(&clean)), error);
}

/* A secret of digits can come back as a number. */
static enum status clean_number(const struct scrubber *scrubber, const json_t *number,
                                json_t **copy, struct error *error)
{
    AUTO_BUFFER struct buffer digits = buffer_make(MCP_CONNECTION_MESSAGE_LIMIT);
    json_append(&digits, number);
    TRY(buffer_check(&digits, error));
    AUTO_JSON json_t *text = NULL;
    TRY(clean_text(scrubber, buffer_slice(&digits), &text, error));
    bool stays = slice_equal(json_slice(text), buffer_slice(&digits));
    return json_yield(copy, stays ? json_deep_copy(number) : TAKE(text), error);
}

static enum status clean_value(const struct scrubber *scrubber, const json_t *value, int depth,
                               json_t **copy, struct error *error)
{
    if (json_is_any_number(value)) {
        return clean_number(scrubber, value, copy, error);
    }
    if (json_is_string(value)) {
        return clean_text(scrubber, json_slice(value), copy, error);
    }
    if (!json_is_object(value) && !json_is_array(value)) {
        return json_yield(copy, json_deep_copy(value), error);
    }
    if (depth > JSON_DEPTH_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "it nests deeper than %d levels", JSON_DEPTH_LIMIT);
    }
    AUTO_JSON json_t *made = json_is_object(value) ? json_object() : json_array();
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, key, member) {
        AUTO_JSON json_t *clean_key = NULL;
        json_t *clean = NULL;
        TRY(clean_text(scrubber, slice_of(key), &clean_key, error));
        TRY(clean_value(scrubber, member, depth + 1, &clean, error));
        TRY(json_put(made, json_slice(clean_key).data, clean, error));
    }
    for (size_t at = 0; at < json_array_size(value); at++) {
        json_t *clean = NULL;
        TRY(clean_value(scrubber, json_array_get(value, at), depth + 1, &clean, error));
        TRY(json_push(made, clean, error));
    }
    return json_yield(copy, TAKE(made), error);
}

enum status sanitize_json(const struct scrubber *scrubber, const json_t *value, json_t **copy,
                          struct error *error)
{
    return clean_value(scrubber, value, 1, copy, error);
}

void sanitize_quote(const struct scrubber *scrubber, struct slice words, struct error *quoted)
{
    AUTO_BUFFER struct buffer clean = buffer_make(16 * KIB);
    if (scrub(scrubber, slice_upto(words, QUOTED_BYTES + scrubber_margin(scrubber)), QUOTED_BYTES,
              &clean, quoted) == STATUS_OK) {
        for (size_t at = 0; at < clean.length; at++) {
            if (clean.data[at] == '\0') {
                clean.data[at] = ' ';
            }
        }
        error_set(quoted, "%s%s", buffer_text(&clean), words.length > QUOTED_BYTES ? "..." : "");
    }
}
