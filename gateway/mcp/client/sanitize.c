#include "gateway/mcp/client/sanitize.h"

#include <math.h>

#include "gateway/mcp/client/connection.h"

#define QUOTED_BYTES 600

/* From here on the canonical form has an exponent, and is read back as it was written. */
#define SMALLEST_WITH_EXPONENT 1e21

struct cleaner {
    const struct scrubber *scrubber;
    enum sanitize_kind kind;
};

static enum status clean_text(const struct cleaner *cleaner, struct slice text, json_t **copy,
                              struct error *error)
{
    AUTO_BUFFER struct buffer clean = buffer_make(2 * MCP_CONNECTION_MESSAGE_LIMIT);
    TRY(scrub(cleaner->scrubber, text, text.length, &clean, error));
    return json_yield(copy, json_from_bytes(buffer_slice(&clean)), error);
}

/* A secret of digits can come back as a number. */
static enum status clean_number(const struct cleaner *cleaner, const json_t *number, json_t **copy,
                                struct error *error)
{
    double value = json_number_value(number);
    bool fits = fabs(value) <= JSON_LARGEST_INTEGER || fabs(value) >= SMALLEST_WITH_EXPONENT;
    if (!fits && cleaner->kind == SANITIZE_SCHEMAS) {
        return json_yield(
            copy, json_integer(value < 0 ? -JSON_LARGEST_INTEGER : JSON_LARGEST_INTEGER), error);
    }
    AUTO_BUFFER struct buffer digits = buffer_make(KIB);
    if (json_is_integer(number)) {
        buffer_printf(&digits, "%" JSON_INTEGER_FORMAT, json_integer_value(number));
    } else {
        json_append_canonical(&digits, number);
    }
    TRY(buffer_check(&digits, error));
    AUTO_JSON json_t *text = NULL;
    TRY(clean_text(cleaner, buffer_slice(&digits), &text, error));
    bool stays = fits && slice_equal(json_slice(text), buffer_slice(&digits));
    return json_yield(copy, stays ? json_deep_copy(number) : TAKE(text), error);
}

static enum status clean_value(const struct cleaner *cleaner, const json_t *value, int depth,
                               json_t **copy, struct error *error)
{
    if (json_is_string(value)) {
        return clean_text(cleaner, json_slice(value), copy, error);
    }
    if (json_is_number(value)) {
        return clean_number(cleaner, value, copy, error);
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
        TRY(clean_text(cleaner, slice_of(key), &clean_key, error));
        TRY(clean_value(cleaner, member, depth + 1, &clean, error));
        TRY(json_put(made, json_slice(clean_key).data, clean, error));
    }
    for (size_t at = 0; at < json_array_size(value); at++) {
        json_t *clean = NULL;
        TRY(clean_value(cleaner, json_array_get(value, at), depth + 1, &clean, error));
        TRY(json_push(made, clean, error));
    }
    return json_yield(copy, TAKE(made), error);
}

enum status sanitize_json(const struct scrubber *scrubber, enum sanitize_kind kind,
                          const json_t *value, json_t **copy, struct error *error)
{
    return clean_value(&(struct cleaner){scrubber, kind}, value, 1, copy, error);
}

void sanitize_quote(const struct scrubber *scrubber, struct slice words, struct error *quoted)
{
    AUTO_BUFFER struct buffer clean = buffer_make(16 * KIB);
    if (scrub(scrubber, slice_upto(words, QUOTED_BYTES + scrubber_margin(scrubber)), QUOTED_BYTES,
              &clean, quoted) == STATUS_OK) {
        error_set(quoted, "%s%s", buffer_text(&clean), words.length > QUOTED_BYTES ? "..." : "");
    }
}
