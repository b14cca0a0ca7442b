#include "policy/request/body.h"

#include <strings.h>

#include "base/text.h"
#include "base/url.h"

/* With no quote or brace among these, no server can take a form for JSON. */
#define FORM_MARKS "-._~%+*=&[]@:/,!$'()?"

static struct slice header_of(json_t *args, const char *wanted)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(args, "headers"), name, value) {
        if (strcasecmp(name, wanted) == 0) {
            return json_slice(value);
        }
    }
    return slice_of("");
}

static bool ends_as(struct slice text, const char *end)
{
    size_t length = strlen(end);
    return text.length >= length && strncasecmp(text.data + text.length - length, end, length) == 0;
}

static enum status append_field(struct buffer *out, struct slice text, struct error *error)
{
    for (bool has_space = true; has_space;) {
        struct slice piece;
        has_space = slice_cut(&text, '+', &piece);
        url_append_unescaped(out, piece);
        buffer_append_text(out, has_space ? " " : "");
    }
    TRY(buffer_check(out, error));
    return text_is_valid(buffer_slice(out)) ? STATUS_OK : STATUS_INVALID;
}

/* A field that spells a number is one, as when the agent gives `form` itself. */
static enum status put_field(json_t *form, struct slice field, struct error *error)
{
    struct slice written_name;
    slice_cut(&field, '=', &written_name);
    AUTO_BUFFER struct buffer name = buffer_make(written_name.length);
    AUTO_BUFFER struct buffer text = buffer_make(field.length);
    TRY(append_field(&name, written_name, error));
    TRY(append_field(&text, field, error));
    if (json_object_get(form, buffer_text(&name)) != NULL) {
        return STATUS_INVALID; /* servers differ on which of the two counts */
    }
    AUTO_JSON json_t *number = NULL;
    enum status status = text_is_name(buffer_slice(&text), text.length, "-.")
                             ? json_parse_strict(buffer_slice(&text), &number, error)
                             : STATUS_INVALID;
    TRY(status_is_fault(status) ? status : STATUS_OK);
    return json_put(form, buffer_text(&name),
                    json_is_number(number) ? TAKE(number) : json_from_bytes(buffer_slice(&text)),
                    error);
}

static enum status parse_form(struct slice body, json_t **form, struct error *error)
{
    if (!text_is_name(body, body.length, FORM_MARKS)) {
        return STATUS_INVALID;
    }
    TRY(json_yield(form, json_object(), error));
    while (body.length > 0) {
        struct slice field;
        slice_cut(&body, '&', &field);
        TRY(put_field(*form, field, error));
    }
    return STATUS_OK;
}

enum status request_decode_body(json_t *args, json_t **decoded, struct error *error)
{
    struct slice body = json_get_slice(args, "body");
    struct slice parameters = header_of(args, "Content-Type");
    struct slice type;
    slice_cut(&parameters, ';', &type);
    type = slice_trim(type);
    bool is_json = ends_as(type, "/json") || ends_as(type, "+json");
    bool is_form = ends_as(type, "/x-www-form-urlencoded");
    AUTO_JSON json_t *value = NULL;
    enum status status = STATUS_INVALID;
    if ((is_json || is_form) && header_of(args, "Content-Encoding").length == 0) {
        status = is_json ? json_parse_strict(body, &value, error) : parse_form(body, &value, error);
    }
    if (status != STATUS_OK) {
        return status_is_fault(status) ? status : json_yield(decoded, json_incref(args), error);
    }
    TRY(json_yield(decoded, json_pack("{sO}", is_json ? "json" : "form", value), error));
    return json_object_update(*decoded, args) == 0 ? STATUS_OK : fail_memory(error);
}
