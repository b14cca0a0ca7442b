#include "base/scrub_json.h"

enum status scrub_json_texts(const struct scrubber *scrubber, json_t *value, struct error *error)
{
    bool is_found = false;
    TRY(scrubber_finds(scrubber, json_slice(value), &is_found, error));
    if (is_found) {
        AUTO_BUFFER struct buffer clean =
            buffer_make(json_string_length(value) * sizeof SCRUB_MARK);
        TRY(scrub(scrubber, json_slice(value), SIZE_MAX, &clean, error));
        return json_string_setn(value, clean.data, clean.length) == 0 ? STATUS_OK
                                                                      : fail_memory(error);
    }
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        TRY(slice_ends_with(slice_of(key), "_base64") ? STATUS_OK
                                                      : scrub_json_texts(scrubber, member, error));
    }
    for (size_t at = 0; at < json_array_size(value); at++) {
        TRY(scrub_json_texts(scrubber, json_array_get(value, at), error));
    }
    return STATUS_OK;
}

static enum status clean_text(const struct scrubber *scrubber, struct slice text, json_t **copy,
                              struct error *error)
{
    AUTO_BUFFER struct buffer clean = buffer_make(text.length * sizeof SCRUB_MARK);
    TRY(scrub(scrubber, text, text.length, &clean, error));
    return json_yield(copy, json_from_bytes(buffer_slice(&clean)), error);
}

/* A secret of digits can come back as a number. */
static enum status clean_number(const struct scrubber *scrubber, const json_t *number,
                                json_t **copy, struct error *error)
{
    AUTO_BUFFER struct buffer digits = buffer_make(SIZE_MAX / 2);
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

enum status scrub_json_copy(const struct scrubber *scrubber, const json_t *value, json_t **copy,
                            struct error *error)
{
    return clean_value(scrubber, value, 1, copy, error);
}
