#include "base/json.h"

#include "base/encoding.h"
#include "base/text.h"

#define MOST_FIELDS 32

_Thread_local unsigned json_failed_allocations;

static void *allocate(size_t size)
{
    void *memory = malloc(size);
    json_failed_allocations += memory == NULL;
    return memory;
}

__attribute__((constructor)) static void count_failed_allocations(void)
{
    json_set_alloc_funcs(allocate, free);
}

json_t *json_unless_short(json_t *value, unsigned failed_before)
{
    if (json_failed_allocations == failed_before) {
        return value;
    }
    json_decref(value);
    return NULL;
}

static const char *describe_kinds(unsigned kinds)
{
    switch (kinds) {
    case KIND_STRING:
    case KIND_TEXT:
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
    bool is_text = field->kinds == KIND_TEXT;
    if (field->longest > 0 &&
        (is_text ? text_length(json_slice(value)) : json_string_length(value)) > field->longest) {
        return fail(error, STATUS_INVALID, "\"%s\" is longer than %zu %s", field->name,
                    field->longest, is_text ? "characters" : "bytes");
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
    if (json_is_number(left) && json_is_number(right) && json_typeof(left) != json_typeof(right)) {
        return json_number_value(left) == json_number_value(right);
    }
    return left == right || json_equal(left, right);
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

enum status json_put_texts(json_t *object, const struct json_text *members, size_t count,
                           struct error *error)
{
    for (const struct json_text *member = members; member < members + count; member++) {
        TRY(member->text == NULL ? STATUS_OK
                                 : json_put(object, member->key, json_string(member->text), error));
    }
    return STATUS_OK;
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

void json_weigh(const json_t *value, struct json_weight *weight)
{
    weight->values++;
    weight->text_bytes += json_string_length(value);
    for (size_t at = 0; at < json_array_size(value); at++) {
        json_weigh(json_array_get(value, at), weight);
    }
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, key, member) {
        weight->text_bytes += strlen(key);
        json_weigh(member, weight);
    }
}

bool json_holds(const json_t *value, bool (*test)(const json_t *))
{
    bool holds = test(value);
    for (size_t at = 0; at < json_array_size(value) && !holds; at++) {
        holds = json_holds(json_array_get(value, at), test);
    }
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, key, member) {
        holds = holds || json_holds(member, test);
    }
    return holds;
}

size_t json_memory_bytes(const json_t *value)
{
    const size_t bytes_per_value = 200; /* as an empty object takes */
    struct json_weight weight = {0};
    json_weigh(value, &weight);
    return weight.text_bytes + weight.values * bytes_per_value;
}
