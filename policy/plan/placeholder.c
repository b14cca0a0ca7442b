#include "policy/plan/placeholder.h"

#include "base/text.h"
#include "base/url.h"

#define REFERENCE_LIMIT 512

static void append_plain(struct buffer *out, const json_t *value)
{
    if (json_is_string(value) && !json_is_any_number(value)) {
        buffer_append(out, json_slice(value));
    } else {
        json_append(out, value);
    }
}

static void append_trimmed(struct buffer *out, struct slice text)
{
    buffer_append(out, slice_trim(text));
}

static void append_shell_word(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, '\'');
    for (struct slice piece; text.length > 0;) {
        bool has_quote = slice_cut(&text, '\'', &piece);
        buffer_append(out, piece);
        buffer_append_text(out, has_quote ? "'\\''" : "");
    }
    buffer_append_byte(out, '\'');
}

static const struct form {
    const char *name;
    void (*append)(struct buffer *out, struct slice text); /* NULL: the value as JSON text */
} FORMS[] = {
    {"text", buffer_append},      {"trim", append_trimmed},    {"json", NULL},
    {"shell", append_shell_word}, {"url", url_append_escaped},
};

static struct buffer begin_text(const struct placeholder_source *source)
{
    return buffer_make(PLACEHOLDER_TEXT_LIMIT - source->made_bytes);
}

static enum status end_text(const struct buffer *text, struct placeholder_source *source,
                            json_t **value, struct error *error)
{
    if (text->fault == STATUS_TOO_LARGE) {
        return fail(error, STATUS_TOO_LARGE, "its placeholders make more than %zu MB of text",
                    PLACEHOLDER_TEXT_LIMIT / MIB);
    }
    TRY(buffer_check(text, error));
    source->made_bytes += text->length;
    json_decref(TAKE(*value));
    return json_yield(value, json_from_bytes(buffer_slice(text)), error);
}

static enum status convert(const json_t *name, struct placeholder_source *source, json_t **value,
                           struct error *error)
{
    for (const struct form *form = FORMS; form < FORMS + COUNT_OF(FORMS); form++) {
        if (!slice_is(json_slice(name), form->name)) {
            continue;
        }
        if (form->append == append_shell_word && source->keeps_words_bare) {
            return STATUS_OK;
        }
        AUTO_BUFFER struct buffer text = begin_text(source);
        if (form->append == NULL) {
            json_append(&text, *value);
        } else {
            AUTO_BUFFER struct buffer plain = begin_text(source);
            append_plain(&plain, *value);
            text.fault = plain.fault;
            form->append(&text, buffer_slice(&plain));
        }
        return end_text(&text, source, value, error);
    }
    return fail(error, STATUS_INVALID,
                "\"as\" is text, trim, json, shell or url, or a list of them");
}

/* Each reference into JSON text has a copy of its own, so a short plan could name gigabytes. */
static enum status take(const char *reference, struct placeholder_source *source, json_t **value,
                        struct error *error)
{
    TRY(source->look_up(source->context, reference, value, error));
    json_weigh(*value, &source->taken);
    if (source->taken.text_bytes > PLACEHOLDER_TEXT_LIMIT ||
        source->taken.values > JSON_VALUE_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "its references name more than %zu MB or %d values",
                    PLACEHOLDER_TEXT_LIMIT / MIB, JSON_VALUE_LIMIT);
    }
    return STATUS_OK;
}

static enum status replace_reference(const json_t *placeholder, struct placeholder_source *source,
                                     json_t **replaced, struct error *error)
{
    static const struct json_field fields[] = {
        {"$ref", KIND_STRING, true, REFERENCE_LIMIT},
        {"as", KIND_STRING | KIND_ARRAY, false, 0},
    };
    TRY(json_check_fields(placeholder, fields, COUNT_OF(fields), error));
    const json_t *forms = json_object_get(placeholder, "as");
    if (json_array_size(forms) > COUNT_OF(FORMS)) {
        return fail(error, STATUS_INVALID, "\"as\" lists at most %zu forms", COUNT_OF(FORMS));
    }
    TRY(take(json_get_text(placeholder, "$ref"), source, replaced, error));
    for (size_t at = 0; at < json_array_size(forms); at++) {
        TRY(convert(json_array_get(forms, at), source, replaced, error));
    }
    return json_is_string(forms) ? convert(forms, source, replaced, error) : STATUS_OK;
}

static enum status replace_parts(const json_t *placeholder, struct placeholder_source *source,
                                 json_t **replaced, struct error *error)
{
    static const struct json_field fields[] = {{"$concat", KIND_ARRAY, true, 0}};
    TRY(json_check_fields(placeholder, fields, COUNT_OF(fields), error));
    AUTO_JSON json_t *parts = NULL;
    TRY(placeholder_replace(json_object_get(placeholder, "$concat"), source, &parts, error));
    AUTO_BUFFER struct buffer text = begin_text(source);
    for (size_t at = 0; at < json_array_size(parts); at++) {
        append_plain(&text, json_array_get(parts, at));
    }
    return end_text(&text, source, replaced, error);
}

static enum status replace_members(json_t *value, struct placeholder_source *source,
                                   json_t **replaced, struct error *error)
{
    TRY(json_yield(replaced, json_is_array(value) ? json_array() : json_object(), error));
    for (size_t at = 0; at < json_array_size(value); at++) {
        AUTO_JSON json_t *item = NULL;
        TRY(placeholder_replace(json_array_get(value, at), source, &item, error));
        TRY(json_push(*replaced, TAKE(item), error));
    }
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        AUTO_JSON json_t *item = NULL;
        TRY(placeholder_replace(member, source, &item, error));
        TRY(json_put(*replaced, key, TAKE(item), error));
    }
    return STATUS_OK;
}

static bool is_placeholder(const json_t *value)
{
    return json_object_get(value, "$ref") != NULL || json_object_get(value, "$concat") != NULL ||
           json_object_get(value, "$literal") != NULL;
}

enum status placeholder_replace(json_t *value, struct placeholder_source *source, json_t **replaced,
                                struct error *error)
{
    if (!is_placeholder(value)) {
        return json_is_object(value) || json_is_array(value)
                   ? replace_members(value, source, replaced, error)
                   : json_yield(replaced, json_incref(value), error);
    }
    source->met_any = true;
    json_t *literal = json_object_get(value, "$literal");
    if (literal != NULL) {
        return json_object_size(value) == 1
                   ? json_yield(replaced, json_incref(literal), error)
                   : fail(error, STATUS_INVALID, "\"$literal\" stands alone in its object");
    }
    return json_object_get(value, "$ref") != NULL
               ? replace_reference(value, source, replaced, error)
               : replace_parts(value, source, replaced, error);
}

static json_t *member_of(const json_t *value, struct slice name)
{
    uint64_t index = 0;
    if (json_is_array(value)) {
        return slice_to_unsigned(name, INT32_MAX, &index) ? json_array_get(value, index) : NULL;
    }
    return json_object_getn(value, name.data, name.length);
}

static enum status read_text(struct slice text, bool rounds, json_t **parsed, struct error *error)
{
    return rounds ? json_parse_stored(text, parsed, error) : json_parse_result(text, parsed, error);
}

enum status placeholder_follow(json_t *result, struct slice fields, bool rounds, json_t **value,
                               struct error *error)
{
    AUTO_JSON json_t *found = json_incref(result);
    for (struct slice name; fields.length > 0;) {
        slice_cut(&fields, '.', &name);
        AUTO_JSON json_t *parsed = NULL;
        enum status status = json_is_string(found) && !json_is_any_number(found)
                                 ? read_text(json_slice(found), rounds, &parsed, error)
                                 : STATUS_OK;
        if (status != STATUS_OK) {
            return status_is_fault(status)
                       ? status
                       : fail_within(error, STATUS_INVALID,
                                     "the text before \"%.*s\" is not strict JSON",
                                     SLICE_PRINT(name));
        }
        json_t *member = json_incref(member_of(parsed != NULL ? parsed : found, name));
        json_decref(found);
        found = member;
        if (found == NULL) {
            return fail(error, STATUS_INVALID, "the result has no \"%.*s\"", SLICE_PRINT(name));
        }
    }
    return json_yield(value, TAKE(found), error);
}

bool placeholder_touches(const json_t *args, const char *key)
{
    const json_t *value = args;
    struct slice rest = slice_of(key);
    for (struct slice name; value != NULL && rest.length > 0 && !is_placeholder(value);) {
        slice_cut(&rest, '.', &name);
        value = member_of(value, name);
    }
    return json_holds(value, is_placeholder);
}
