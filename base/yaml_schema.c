/* Typed values out of a YAML tree. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "base/yaml.h"

#define MOST_FIELDS 32

bool yaml_is_null(const struct yaml_node *node)
{
    static const char *const spellings[] = {"", "~", "null", "Null", "NULL"};
    return node->is_plain &&
           text_index_of(slice_of(node->text), spellings, COUNT_OF(spellings)) >= 0;
}

const struct yaml_node *yaml_get(const struct yaml_node *node, const char *key)
{
    for (size_t at = 0; node->kind == YAML_MAPPING && at < node->count; at++) {
        if (strcmp(node->entries[at].key->text, key) == 0) {
            return node->entries[at].value;
        }
    }
    return NULL;
}

size_t yaml_item_count(const struct yaml_node *node)
{
    if (node->kind == YAML_LIST) {
        return node->count;
    }
    return yaml_is_null(node) ? 0 : 1;
}

const struct yaml_node *yaml_item(const struct yaml_node *node, size_t index)
{
    return node->kind == YAML_LIST ? node->entries[index].value : node;
}

static void say_expected(const struct yaml_node *node, const char *what, struct error *error)
{
    if (node->kind != YAML_SCALAR) {
        error_set(error, "expected %s, not a %s", what,
                  node->kind == YAML_LIST ? "list" : "mapping");
    } else if (yaml_is_null(node)) {
        error_set(error, "expected %s, and there is no value", what);
    } else {
        error_set(error, "expected %s, not \"%.100s\"", what, node->text);
    }
    yaml_locate(node, error);
}

#define fail_expected(node, what, error) (say_expected((node), (what), (error)), STATUS_INVALID)

enum status yaml_expect_mapping(const struct yaml_node *node, struct error *error)
{
    return node->kind == YAML_MAPPING || yaml_is_null(node)
               ? STATUS_OK
               : fail_expected(node, "a mapping (key: value)", error);
}

bool yaml_is_boolean(const struct yaml_node *node, bool *value)
{
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t at = 0; node->kind == YAML_SCALAR && at < COUNT_OF(spellings); at++) {
        if (strcasecmp(node->text, spellings[at]) == 0) {
            *value = at % 2 == 1;
            return true;
        }
    }
    return false;
}

enum status yaml_read_boolean(const struct yaml_node *node, bool *value, struct error *error)
{
    return yaml_is_boolean(node, value) ? STATUS_OK : fail_expected(node, "true or false", error);
}

enum status yaml_read_slice(const struct yaml_node *node, struct slice *text, struct error *error)
{
    if (node->kind != YAML_SCALAR || yaml_is_null(node)) {
        return fail_expected(node, "text", error);
    }
    *text = slice_of(node->text);
    return STATUS_OK;
}

enum status yaml_read_text(const struct yaml_node *node, char **text, struct error *error)
{
    struct slice value;
    TRY(yaml_read_slice(node, &value, error));
    free(*text);
    *text = slice_copy(value);
    return *text == NULL ? fail_memory(error) : STATUS_OK;
}

enum status yaml_read_texts(const struct yaml_node *node, struct string_list *texts,
                            struct error *error)
{
    string_list_release(texts);
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        struct slice value;
        TRY(yaml_read_slice(yaml_item(node, at), &value, error));
        TRY(string_list_add(texts, value, error));
    }
    return STATUS_OK;
}

/* strtod() alone would also take hex, "inf" and "nan". */
static bool is_decimal(const struct yaml_node *node, double *value)
{
    const char *text = node->text;
    if (text == NULL || text[0] == '\0' || text[strspn(text, "0123456789+-.eE")] != '\0') {
        return false;
    }
    char *end = NULL;
    *value = strtod(text, &end);
    return *end == '\0';
}

bool yaml_is_number(const struct yaml_node *node, double *value)
{
    return is_decimal(node, value) && fabs(*value) <= (double)JSON_LARGEST_INTEGER;
}

enum status yaml_read_number(const struct yaml_node *node, double *value, struct error *error)
{
    return yaml_is_number(node, value) ? STATUS_OK : fail_expected(node, "a number", error);
}

enum status yaml_read_integer(const struct yaml_node *node, int64_t least, int64_t most,
                              int64_t *value, struct error *error)
{
    double number = 0;
    if (!yaml_is_number(node, &number) || number != floor(number)) {
        return fail_expected(node, "a whole number", error);
    }
    if ((int64_t)number < least || (int64_t)number > most) {
        return yaml_fail(node, error, "expected a number from %lld to %lld, not %s",
                         (long long)least, (long long)most, node->text);
    }
    *value = (int64_t)number;
    return STATUS_OK;
}

enum status yaml_read_size(const struct yaml_node *node, int64_t *bytes, struct error *error)
{
    if (node->kind != YAML_SCALAR || yaml_is_null(node)) {
        return fail_expected(node, "a size such as 512MB", error);
    }
    TRY(yaml_at(node, units_parse_size(slice_of(node->text), bytes, error), error));
    return *bytes > 0 ? STATUS_OK : fail_expected(node, "a size above zero", error);
}

enum status yaml_read_duration(const struct yaml_node *node, int64_t *span_ms, struct error *error)
{
    if (node->kind != YAML_SCALAR || yaml_is_null(node)) {
        return fail_expected(node, "a duration such as 30s", error);
    }
    TRY(yaml_at(node, units_parse_duration(slice_of(node->text), span_ms, error), error));
    return *span_ms > 0 ? STATUS_OK : fail_expected(node, "a duration above zero", error);
}

static enum status read_bounded_duration(const struct yaml_node *node,
                                         const struct yaml_field *field, int64_t *span_ms,
                                         struct error *error)
{
    TRY(yaml_read_duration(node, span_ms, error));
    if (*span_ms < field->least) {
        return yaml_fail(node, error, "expected at least %jdms", (intmax_t)field->least);
    }
    if (field->most != 0 && *span_ms > field->most) {
        return yaml_fail(node, error, "expected at most %s", clock_format_span(field->most).text);
    }
    return STATUS_OK;
}

enum status yaml_read_choice(const struct yaml_node *node, const char *what,
                             const char *const *words, size_t count, int *index,
                             struct error *error)
{
    struct slice typed = slice_of(node->text);
    *index = text_index_of(typed, words, count);
    if (*index >= 0) {
        return STATUS_OK;
    }
    const char *likely = text_likely_word(typed, words, count);
    if (likely != NULL) {
        return yaml_fail(node, error, "unknown %s \"%s\"; did you mean \"%s\"?", what, node->text,
                         likely);
    }
    AUTO_BUFFER struct buffer known = buffer_make(ERROR_MESSAGE_SIZE);
    for (size_t at = 0; at < count; at++) {
        buffer_printf(&known, "%s%s", at == 0 ? "one of " : ", ", words[at]);
    }
    if (typed.length == 0) {
        return fail_expected(node, buffer_text(&known), error);
    }
    return yaml_fail(node, error, "unknown %s \"%.100s\"%s%s", what, node->text,
                     count == 0 ? "" : "; expected ", buffer_text(&known));
}

static enum status read_field(const struct yaml_node *node, const struct yaml_field *field,
                              void *member, struct error *error)
{
    switch (field->type) {
    case YAML_AS_NODE:
        *(const struct yaml_node **)member = node;
        return STATUS_OK;
    case YAML_AS_BOOLEAN:
        return yaml_read_boolean(node, member, error);
    case YAML_AS_TEXT:
        return yaml_read_text(node, member, error);
    case YAML_AS_TEXTS:
        return yaml_read_texts(node, member, error);
    case YAML_AS_INTEGER:
        return yaml_read_integer(node, field->least, field->most, member, error);
    case YAML_AS_SIZE:
        return yaml_read_size(node, member, error);
    case YAML_AS_DURATION:
        return read_bounded_duration(node, field, member, error);
    case YAML_AS_CUSTOM:
        break;
    }
    return field->read(node, member, error);
}

enum status yaml_read_fields(const struct yaml_node *node, const struct yaml_field *fields,
                             size_t count, void *object, struct error *error)
{
    TRY(yaml_expect_mapping(node, error));
    const char *names[MOST_FIELDS] = {0};
    size_t named = 0;
    for (; named < count && named < MOST_FIELDS; named++) {
        names[named] = fields[named].name;
    }
    for (size_t at = 0; at < node->count; at++) {
        int index = 0;
        TRY(yaml_read_choice(node->entries[at].key, "key", names, named, &index, error));
    }
    for (size_t at = 0; at < count; at++) {
        const struct yaml_node *value = yaml_get(node, fields[at].name);
        if (value != NULL) {
            TRY(read_field(value, &fields[at], (char *)object + fields[at].offset, error));
        } else if (fields[at].required) {
            return yaml_fail(node, error, "the key \"%s\" is missing", fields[at].name);
        }
    }
    return STATUS_OK;
}

/* 007 and 0644 are names or codes far more often than numbers. */
static bool has_leading_zero(const char *text)
{
    return text[0] == '0' && isdigit((unsigned char)text[1]);
}

static enum status scalar_to_json(const struct yaml_node *node, json_t **value, struct error *error)
{
    const char *text = node->text;
    double number = 0;
    if (yaml_is_null(node)) {
        return json_yield(value, json_null(), error);
    }
    if (node->is_plain && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)) {
        return json_yield(value, json_boolean(strcasecmp(text, "true") == 0), error);
    }
    if (!node->is_plain || has_leading_zero(text) || !is_decimal(node, &number)) {
        return json_yield(value, json_string(text), error);
    }
    if (!yaml_is_number(node, &number)) {
        return yaml_fail(node, error, "a number is beyond 2^53-1; put quotes around it");
    }
    bool is_whole = strpbrk(text, ".eE") == NULL;
    return json_yield(value, is_whole ? json_integer((json_int_t)number) : json_real(number),
                      error);
}

enum status yaml_to_json(const struct yaml_node *node, json_t **value, struct error *error)
{
    if (node->kind == YAML_SCALAR) {
        return scalar_to_json(node, value, error);
    }
    AUTO_JSON json_t *container = node->kind == YAML_LIST ? json_array() : json_object();
    for (size_t at = 0; at < node->count; at++) {
        const struct yaml_entry *entry = &node->entries[at];
        json_t *member = NULL;
        TRY(yaml_to_json(entry->value, &member, error));
        TRY(entry->key == NULL ? json_push(container, member, error)
                               : json_put(container, entry->key->text, member, error));
    }
    return json_yield(value, TAKE(container), error);
}
