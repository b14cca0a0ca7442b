#include "sandbox/egress/parse/http_head.h"

#include <ctype.h>

#include "base/http_header.h"
#include "base/json.h"
#include "base/text.h"

size_t http_head_size(struct slice bytes)
{
    struct slice rest = bytes;
    struct slice line;
    while (slice_cut(&rest, '\n', &line)) {
        if (line.length == 0 || slice_is(line, "\r")) {
            return bytes.length - rest.length;
        }
    }
    return 0;
}

struct slice http_head_take_line(struct slice *rest)
{
    struct slice line;
    slice_cut(rest, '\n', &line);
    return slice_ends_with(line, "\r") ? slice_upto(line, line.length - 1) : line;
}

static bool is_token(struct slice text)
{
    return text_is_name(text, text.length, HEADER_TOKEN_MARKS);
}

enum status http_head_read_first_line(struct slice text, struct http_head *head,
                                      struct error *error)
{
    struct slice line = http_head_take_line(&text);
    *head = (struct http_head){.version = line, .fields = text};
    return header_value_is_valid(line) && memchr(line.data, '\t', line.length) == NULL &&
                   slice_cut(&head->version, ' ', &head->method) && is_token(head->method) &&
                   slice_cut(&head->version, ' ', &head->target) &&
                   (slice_is(head->version, "HTTP/1.1") || slice_is(head->version, "HTTP/1.0"))
               ? STATUS_OK
               : fail(error, STATUS_MALFORMED, "this is not an HTTP/1 request");
}

bool http_head_take_field(struct slice *fields, struct http_field *field)
{
    field->line = http_head_take_line(fields);
    field->value = field->line;
    slice_cut(&field->value, ':', &field->name);
    field->value = slice_trim(field->value);
    return field->line.length > 0;
}

static enum status check_field(const struct http_field *field, struct error *error)
{
    if (!header_value_is_valid(field->line)) {
        return fail(error, STATUS_MALFORMED, "the request's head has a control character");
    }
    if (isblank((unsigned char)field->line.data[0])) {
        return fail(error, STATUS_MALFORMED, "a header is folded over several lines");
    }
    return is_token(field->name) && field->name.length < field->line.length
               ? STATUS_OK
               : fail(error, STATUS_MALFORMED, "a header line is malformed");
}

static enum status read_host(struct slice value, struct http_head *head, struct error *error)
{
    const bool is_first = head->host_text.length == 0;
    head->host_text = value;
    return is_first && host_parse_with_port(value, &head->host, &head->port, error) == STATUS_OK
               ? STATUS_OK
               : fail(error, STATUS_MALFORMED,
                      "a request needs one Host header, with a host in it");
}

static enum status read_framing(const struct http_field *field, struct http_head *head,
                                struct error *error)
{
    if (head->has_length || head->has_coding) {
        return fail(error, STATUS_MALFORMED, "the body's length is given twice");
    }
    head->has_length = header_text_is(field->name, "content-length");
    head->has_coding = !head->has_length;
    return head->has_coding || slice_to_unsigned(field->value, JSON_LARGEST_INTEGER, &head->length)
               ? STATUS_OK
               : fail(error, STATUS_MALFORMED, "Content-Length is not a number");
}

enum status http_head_read_fields(struct http_head *head, struct error *error)
{
    struct slice rest = head->fields;
    for (struct http_field field; http_head_take_field(&rest, &field); head->field_count++) {
        TRY(check_field(&field, error));
        if (header_text_is(field.name, "host")) {
            TRY(read_host(field.value, head, error));
        } else if (header_text_is(field.name, "content-length") ||
                   header_text_is(field.name, "transfer-encoding")) {
            TRY(read_framing(&field, head, error));
        }
    }
    return STATUS_OK;
}

struct slice http_head_find(const struct http_head *head, const char *name)
{
    struct slice value = slice_of("");
    struct slice rest = head->fields;
    for (struct http_field field; http_head_take_field(&rest, &field);) {
        value = header_text_is(field.name, name) ? field.value : value;
    }
    return value;
}
