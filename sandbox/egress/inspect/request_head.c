#include "sandbox/egress/inspect/request_head.h"

#include <ctype.h>

#include "base/http_header.h"
#include "base/text.h"

#define MOST_FIELDS 200
#define NOT_HTTP "this is not an HTTP/1 request with CRLF line ends, and no other can be inspected"

struct field {
    struct slice name;
    struct slice value;
};

struct fields {
    struct field items[MOST_FIELDS];
    size_t count;
};

void request_head_release(struct request_head *head)
{
    url_release(&head->url);
    json_decref(head->headers);
    *head = (struct request_head){0};
}

static enum status take_line(struct slice *rest, struct slice *line, struct error *error)
{
    if (!slice_cut(rest, '\n', line) || !slice_ends_with(*line, "\r")) {
        return fail(error, STATUS_MALFORMED, "a line of the request does not end with CRLF");
    }
    line->length--;
    return header_value_is_valid(*line)
               ? STATUS_OK
               : fail(error, STATUS_MALFORMED, "the request's head has a control character");
}

static uint16_t default_port(const struct inspected_connection *connection)
{
    return connection->is_tls ? 443 : 80;
}

static enum status check_same_host(const char *what, const struct host *host, uint16_t port,
                                   const struct inspected_connection *connection,
                                   struct error *error)
{
    return host_goes_by(&connection->host, host) && port == connection->port
               ? STATUS_OK
               : fail(error, STATUS_FORBIDDEN, "%s names %s, and the connection is to %s", what,
                      host_label_of(host, port).text,
                      host_label_of(&connection->host, connection->port).text);
}

static enum status read_target(struct slice target, const struct inspected_connection *connection,
                               struct request_head *head, struct error *error)
{
    if (memchr(target.data, '#', target.length) != NULL) {
        return fail(error, STATUS_MALFORMED, "a request's target may not have a fragment");
    }
    AUTO_BUFFER struct buffer text = buffer_make(2 * REQUEST_HEAD_LIMIT);
    if (slice_starts_with(target, "/")) {
        buffer_printf(&text, "%s://%s", connection->is_tls ? "https" : "http",
                      host_label_of(&connection->host, connection->port).text);
    } else {
        head->is_last = !connection->is_tls;
    }
    buffer_append(&text, target);
    TRY(buffer_check(&text, error));
    AUTO_URL struct url url = {0};
    TRY(url_parse(buffer_slice(&text), &url, error));
    TRY(check_same_host("the request's target", &url.host, url.port, connection, error));
    if (url.is_https != connection->is_tls) {
        return fail(error, STATUS_MALFORMED, "the request's scheme is not that of its connection");
    }
    head->url = url;
    url = (struct url){0};
    return STATUS_OK;
}

static enum status read_first_line(struct slice line, const struct inspected_connection *connection,
                                   struct request_head *head, struct error *error)
{
    struct slice method;
    struct slice target;
    if (!slice_cut(&line, ' ', &method) || !slice_cut(&line, ' ', &target) ||
        !text_is_name(method, REQUEST_LONGEST_METHOD, "-") ||
        !(slice_is(line, "HTTP/1.1") || slice_is(line, "HTTP/1.0"))) {
        return fail(error, STATUS_MALFORMED, NOT_HTTP);
    }
    for (size_t at = 0; at < method.length; at++) {
        head->method[at] = (char)toupper((unsigned char)method.data[at]);
    }
    if (strcmp(head->method, "CONNECT") == 0) {
        return fail(error, STATUS_FORBIDDEN, "an inspected host cannot be used as a proxy");
    }
    head->is_http_1_0 = slice_is(line, "HTTP/1.0");
    return read_target(target, connection, head, error);
}

static enum status read_fields(struct slice rest, struct fields *fields, struct error *error)
{
    for (;;) {
        struct field field;
        TRY(take_line(&rest, &field.value, error));
        if (field.value.length == 0) {
            return STATUS_OK;
        }
        if (isblank((unsigned char)field.value.data[0])) {
            return fail(error, STATUS_MALFORMED, "a header is folded over several lines");
        }
        if (!slice_cut(&field.value, ':', &field.name) ||
            !text_is_name(field.name, REQUEST_HEAD_LIMIT, HEADER_TOKEN_MARKS)) {
            return fail(error, STATUS_MALFORMED, "a header line is malformed");
        }
        if (!text_is_valid(field.value)) {
            return fail(error, STATUS_MALFORMED, "the header %.*s is not UTF-8",
                        SLICE_PRINT(slice_upto(field.name, 100)));
        }
        if (fields->count == MOST_FIELDS) {
            return fail(error, STATUS_TOO_LARGE, "a request has at most %d header lines",
                        MOST_FIELDS);
        }
        field.value = slice_trim(field.value);
        fields->items[fields->count++] = field;
    }
}

/* How many have this name. `value` is that of the last. */
static size_t find(const struct fields *fields, const char *name, struct slice *value)
{
    size_t count = 0;
    *value = slice_of("");
    for (size_t at = 0; at < fields->count; at++) {
        if (header_text_is(fields->items[at].name, name)) {
            *value = fields->items[at].value;
            count++;
        }
    }
    return count;
}

static bool connection_lists(const struct fields *fields, struct slice word)
{
    for (size_t at = 0; at < fields->count; at++) {
        if (header_text_is(fields->items[at].name, "connection") &&
            header_value_lists(fields->items[at].value, word)) {
            return true;
        }
    }
    return false;
}

/* Some clients leave the port out, whatever it is. The server gets the connection's either way. */
static enum status check_host(const struct fields *fields,
                              const struct inspected_connection *connection,
                              const struct request_head *head, struct error *error)
{
    struct slice value;
    size_t count = find(fields, "host", &value);
    if (count == 0 && head->is_http_1_0) {
        return STATUS_OK;
    }
    struct host host;
    uint16_t port = 0;
    if (count != 1 || host_parse_with_port(value, &host, &port, error) != STATUS_OK) {
        return fail(error, STATUS_MALFORMED, "a request needs one Host header, with a host in it");
    }
    bool is_same_name = strcmp(host.name, connection->host.name) == 0;
    uint16_t implied = is_same_name ? connection->port : default_port(connection);
    return check_same_host("the Host header", &host, port == 0 ? implied : port, connection, error);
}

static enum status read_framing(const struct fields *fields, struct request_head *head,
                                struct error *error)
{
    struct slice length;
    struct slice coding;
    size_t lengths = find(fields, "content-length", &length);
    size_t codings = find(fields, "transfer-encoding", &coding);
    if (lengths + codings > 1) {
        return fail(error, STATUS_MALFORMED, "the body's length is given twice");
    }
    if (codings > 0 && (!header_text_is(coding, "chunked") || head->is_http_1_0)) {
        return fail(error, STATUS_MALFORMED, "Transfer-Encoding can only be chunked, in HTTP/1.1");
    }
    if (lengths > 0 && !slice_to_unsigned(length, JSON_LARGEST_INTEGER, &head->body_bytes)) {
        return fail(error, STATUS_MALFORMED, "Content-Length is not a number");
    }
    head->is_chunked = codings > 0;
    if (strcmp(head->method, "HEAD") != 0) {
        head->has_body = lengths + codings > 0;
    } else if (head->is_chunked || head->body_bytes > 0) {
        return fail(error, STATUS_MALFORMED, "a HEAD request may not have a body");
    }
    return STATUS_OK;
}

/* Java's clients offer HTTP/2 or TLS on any plain request, and go on if the offer is ignored. */
static void read_wishes(const struct fields *fields, struct request_head *head)
{
    struct slice value;
    head->wants_upgrade = find(fields, "upgrade", &value) > 0 && !header_text_is(value, "h2c") &&
                          !slice_starts_with(value, "TLS/");
    find(fields, "expect", &value);
    head->expects_continue = header_text_is(value, "100-continue") && !head->is_http_1_0;
    head->is_last =
        head->is_last || head->is_http_1_0 || connection_lists(fields, slice_of("close"));
}

static bool is_passed_on(const struct fields *fields, struct slice name)
{
    return !header_is_of_one_hop(name) && !header_text_is(name, "host") &&
           !header_text_is(name, "content-length") && !header_text_is(name, "expect") &&
           !connection_lists(fields, name);
}

static const char *spelling_of(json_t *headers, struct slice wanted)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (headers, name, value) {
        if (header_text_is(wanted, name)) {
            return name;
        }
    }
    return NULL;
}

static enum status put_field(json_t *headers, const struct field *field, struct error *error)
{
    const char *earlier = spelling_of(headers, field->name);
    AUTO_FREE char *name = slice_copy(earlier == NULL ? field->name : slice_of(earlier));
    if (name == NULL) {
        return fail_memory(error);
    }
    const char *joint = header_text_is(field->name, "cookie") ? "; " : ", ";
    return json_put(headers, name,
                    earlier == NULL ? json_from_bytes(field->value)
                                    : json_sprintf("%s%s%.*s", json_get_text(headers, name), joint,
                                                   SLICE_PRINT(field->value)),
                    error);
}

enum status request_head_parse(struct slice text, const struct inspected_connection *connection,
                               struct request_head *head, struct error *error)
{
    struct slice line;
    struct fields fields = {0};
    if (!request_head_may_start(text)) {
        return fail(error, STATUS_MALFORMED, NOT_HTTP);
    }
    TRY(take_line(&text, &line, error));
    TRY(read_first_line(line, connection, head, error));
    TRY(read_fields(text, &fields, error));
    TRY(check_host(&fields, connection, head, error));
    TRY(read_framing(&fields, head, error));
    read_wishes(&fields, head);
    TRY(json_yield(&head->headers, json_object(), error));
    for (size_t at = 0; at < fields.count; at++) {
        if (is_passed_on(&fields, fields.items[at].name)) {
            TRY(put_field(head->headers, &fields.items[at], error));
        }
    }
    return STATUS_OK;
}

struct slice request_head_find(const struct request_head *head, const char *name)
{
    return json_get_slice(head->headers, spelling_of(head->headers, slice_of(name)));
}

bool request_head_may_start(struct slice start)
{
    struct slice line;
    struct slice method;
    bool is_whole = slice_cut(&start, '\n', &line);
    bool has_version = slice_ends_with(line, " HTTP/1.1\r") || slice_ends_with(line, " HTTP/1.0\r");
    slice_cut(&line, ' ', &method);
    return text_is_name(method, REQUEST_LONGEST_METHOD, "-") && (!is_whole || has_version);
}
