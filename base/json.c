#include "base/json.h"

#include <math.h>

#include "base/encoding.h"
#include "base/text.h"

#define MOST_FIELDS 32

static enum status parse(struct slice text, size_t flags, json_t **value, struct error *error)
{
    json_error_t failure = {0};
    flags |= JSON_REJECT_DUPLICATES | JSON_DECODE_ANY;
    *value = json_loadb(text.data == NULL ? "" : text.data, text.length, flags, &failure);
    if (*value != NULL) {
        return STATUS_OK;
    }
    const char *cause = failure.text;
    switch (json_error_code(&failure)) {
    case json_error_out_of_memory:
        return fail_memory(error);
    case json_error_null_character:
    case json_error_null_byte_in_key:
        cause = "a string holds NUL (\\u0000)";
        break;
    case json_error_invalid_utf8:
        cause = "invalid UTF-8";
        break;
    case json_error_numeric_overflow:
        cause = "a number is beyond 2^53-1; send it as a string";
        break;
    case json_error_stack_overflow:
        cause = "nesting is deeper than 64 levels";
        break;
    default:
        break;
    }
    return fail(error, STATUS_MALFORMED, "malformed JSON at line %d, column %d: %s", failure.line,
                failure.column, cause);
}

static enum status check_limits(json_t *value, size_t depth, struct error *error)
{
    if (json_is_number(value) && fabs(json_number_value(value)) > (double)JSON_LARGEST_INTEGER) {
        return fail(error, STATUS_MALFORMED, "a JSON number is beyond 2^53-1; send it as a string");
    }
    if ((json_is_object(value) || json_is_array(value)) && depth > JSON_DEPTH_LIMIT) {
        return fail(error, STATUS_MALFORMED, "JSON nesting is deeper than %d levels",
                    JSON_DEPTH_LIMIT);
    }
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        TRY(check_limits(member, depth + 1, error));
    }
    json_array_foreach (value, index, member) {
        TRY(check_limits(member, depth + 1, error));
    }
    return STATUS_OK;
}

/* Before parsing, since a value costs a hundred times more memory than its text. */
static size_t count_values(struct slice text)
{
    size_t count = 1;
    bool in_string = false;
    for (size_t at = 0; at < text.length; at++) {
        char byte = text.data[at];
        at += in_string && byte == '\\';
        in_string ^= byte == '"';
        count += !in_string && (byte == ',' || byte == ']' || byte == '}');
    }
    return count;
}

enum status json_parse_strict(struct slice text, json_t **value, struct error *error)
{
    if (text.length > 0 && memchr(text.data, '\0', text.length) != NULL) {
        return fail(error, STATUS_MALFORMED, "malformed JSON: the text holds a NUL byte");
    }
    if (text.length > JSON_VALUE_LIMIT && count_values(text) > JSON_VALUE_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "the JSON holds more than %d values",
                    JSON_VALUE_LIMIT);
    }
    AUTO_JSON json_t *parsed = NULL;
    TRY(parse(text, 0, &parsed, error));
    TRY(check_limits(parsed, 1, error));
    *value = TAKE(parsed);
    return STATUS_OK;
}

enum status json_parse_stored(struct slice text, json_t **value, struct error *error)
{
    return parse(text, JSON_ALLOW_NUL, value, error);
}

static const char *describe_kinds(unsigned kinds)
{
    switch (kinds) {
    case KIND_STRING:
        return "a string";
    case KIND_INTEGER:
        return "a whole number";
    case KIND_NUMBER:
        return "a number";
    case KIND_BOOLEAN:
        return "true or false";
    case KIND_OBJECT:
        return "an object";
    case KIND_ARRAY:
        return "an array";
    default:
        return "of another type";
    }
}

static enum status check_field(const json_t *value, const struct json_field *field,
                               struct error *error)
{
    if (value == NULL || json_is_null(value)) {
        return field->required ? fail(error, STATUS_INVALID, "\"%s\" is missing", field->name)
                               : STATUS_OK;
    }
    if ((field->kinds & 1U << json_typeof(value)) == 0) {
        return fail(error, STATUS_INVALID, "\"%s\" must be %s", field->name,
                    describe_kinds(field->kinds));
    }
    if (field->longest_bytes > 0 && json_string_length(value) > field->longest_bytes) {
        return fail(error, STATUS_INVALID, "\"%s\" is longer than %zu bytes", field->name,
                    field->longest_bytes);
    }
    return STATUS_OK;
}

static enum status refuse_field(const char *key, const char *const *names, size_t count,
                                struct error *error)
{
    struct slice shown = text_prefix(slice_of(key), 128);
    const char *likely = text_likely_word(shown, names, count);
    if (likely != NULL) {
        return fail(error, STATUS_INVALID, "unknown field \"%.*s\"; did you mean \"%s\"?",
                    SLICE_PRINT(shown), likely);
    }
    AUTO_BUFFER struct buffer known = buffer_make(ERROR_MESSAGE_SIZE);
    for (size_t at = 0; at < count; at++) {
        buffer_printf(&known, "%s%s", at == 0 ? "; the fields are " : ", ", names[at]);
    }
    return fail(error, STATUS_INVALID, "unknown field \"%.*s\"%s", SLICE_PRINT(shown),
                buffer_text(&known));
}

enum status json_check_fields(const json_t *object, const struct json_field *fields, size_t count,
                              struct error *error)
{
    if (!json_is_object(object)) {
        return fail(error, STATUS_INVALID, "expected a JSON object");
    }
    const char *names[MOST_FIELDS] = {0};
    size_t named = 0;
    for (; named < count && named < MOST_FIELDS; named++) {
        names[named] = fields[named].name;
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, key, value) {
        if (text_index_of(slice_of(key), names, named) < 0) {
            return refuse_field(key, names, named, error);
        }
    }
    for (size_t at = 0; at < count; at++) {
        TRY(check_field(json_object_get(object, fields[at].name), &fields[at], error));
    }
    return STATUS_OK;
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

struct slice json_get_slice(const json_t *object, const char *key)
{
    return json_slice(json_object_get(object, key));
}

int64_t json_get_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_get_boolean(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool json_same(const json_t *left, const json_t *right)
{
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    if (json_is_object(left) && json_is_object(right)) {
        json_object_foreach ((json_t *)left, key, member) {
            if (!json_same(member, json_object_get(right, key))) {
                return false;
            }
        }
        return json_object_size(left) == json_object_size(right);
    }
    if (json_is_array(left) && json_is_array(right)) {
        json_array_foreach (left, index, member) {
            if (!json_same(member, json_array_get(right, index))) {
                return false;
            }
        }
        return json_array_size(left) == json_array_size(right);
    }
    if (json_is_number(left) && json_is_number(right)) {
        return json_number_value(left) == json_number_value(right);
    }
    return left == right || json_equal(left, right);
}

struct slice json_slice(const json_t *string)
{
    return slice_make(json_string_value(string), json_string_length(string));
}

static json_t *string_from_buffer(const struct buffer *text)
{
    return text->fault == STATUS_OK ? json_stringn_nocheck(buffer_text(text), text->length) : NULL;
}

json_t *json_from_bytes(struct slice bytes)
{
    AUTO_BUFFER struct buffer mended = buffer_make(3 * bytes.length);
    text_append_mended(&mended, bytes);
    return string_from_buffer(&mended);
}

json_t *json_from_base64_of(struct slice bytes)
{
    AUTO_BUFFER struct buffer encoded = buffer_make(2 * bytes.length + 4);
    base64_append(&encoded, bytes, BASE64_STANDARD);
    return string_from_buffer(&encoded);
}

json_t *json_from_strings(const struct string_list *list)
{
    AUTO_JSON json_t *array = json_array();
    for (size_t at = 0; at < list->count; at++) {
        if (json_array_append_new(array, json_from_bytes(slice_of(list->items[at]))) != 0) {
            return NULL;
        }
    }
    return TAKE(array);
}

json_t *json_from_flags(unsigned flags, const char *const *names, size_t count)
{
    AUTO_JSON json_t *array = json_array();
    for (size_t bit = 0; bit < count; bit++) {
        if ((flags >> bit & 1) != 0 && json_array_append_new(array, json_string(names[bit])) != 0) {
            return NULL;
        }
    }
    return TAKE(array);
}

enum status json_to_strings(const json_t *array, struct string_list *list, struct error *error)
{
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (array, index, item) {
        if (!json_is_string(item)) {
            return fail(error, STATUS_INVALID, "expected an array of strings");
        }
        TRY(string_list_add(list, json_slice(item), error));
    }
    return STATUS_OK;
}

enum status json_put(json_t *object, const char *key, json_t *value, struct error *error)
{
    return json_object_set_new(object, key, value) == 0 ? STATUS_OK : fail_memory(error);
}

enum status json_push(json_t *array, json_t *value, struct error *error)
{
    return json_array_append_new(array, value) == 0 ? STATUS_OK : fail_memory(error);
}

enum status json_yield(json_t **out, json_t *value, struct error *error)
{
    *out = value;
    return value != NULL ? STATUS_OK : fail_memory(error);
}
