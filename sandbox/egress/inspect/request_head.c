#include "sandbox/egress/inspect/request_head.h"

#include <ctype.h>

#include "base/http_header.h"
#include "base/text.h"
#include "sandbox/egress/parse/http_head.h"

#define MOST_FIELDS 200
#define NOT_HTTP "this is not an HTTP/1 request with CRLF line ends, and no other can be inspected"

void request_head_release(struct request_head *head)
{
    url_release(&head->url);
    json_decref(head->headers);
    *head = (struct request_head){0};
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

static enum status read_first_line(const struct http_head *given,
                                   const struct inspected_connection *connection,
                                   struct request_head *head, struct error *error)
{
    for (size_t at = 0; at < given->method.length && at < REQUEST_LONGEST_METHOD; at++) {
        head->method[at] = (char)toupper((unsigned char)given->method.data[at]);
    }
    if (strcmp(head->method, "CONNECT") == 0) {
        return fail(error, STATUS_FORBIDDEN, "an inspected host cannot be used as a proxy");
    }
    head->is_http_1_0 = slice_is(given->version, "HTTP/1.0");
    return read_target(given->target, connection, head, error);
}

/* What only a request that is written anew, and recorded, must meet. */
static enum status check_fields(const struct http_head *given, struct error *error)
{
    if (given->field_count > MOST_FIELDS) {
        return fail(error, STATUS_TOO_LARGE, "a request has at most %d header lines", MOST_FIELDS);
    }
    for (struct slice rest = given->fields, line; slice_cut(&rest, '\n', &line);) {
        if (!slice_ends_with(line, "\r")) {
            return fail(error, STATUS_MALFORMED, "a line of the request does not end with CRLF");
        }
    }
    struct slice rest = given->fields;
    for (struct http_field field; http_head_take_field(&rest, &field);) {
        if (!text_is_valid(field.value)) {
            return fail(error, STATUS_MALFORMED, "the header %.*s is not UTF-8",
                        SLICE_PRINT(slice_upto(field.name, 100)));
        }
    }
    return STATUS_OK;
}

static bool connection_lists(const struct http_head *given, struct slice word)
{
    struct slice rest = given->fields;
    for (struct http_field field; http_head_take_field(&rest, &field);) {
        if (header_text_is(field.name, "connection") && header_value_lists(field.value, word)) {
            return true;
        }
    }
    return false;
}

/* Some clients leave the port out, whatever it is. The server gets the connection's either way. */
static enum status check_host(const struct http_head *given,
                              const struct inspected_connection *connection,
                              const struct request_head *head, struct error *error)
{
    if (given->host_text.length == 0) {
        return head->is_http_1_0 ? STATUS_OK
                                 : fail(error, STATUS_MALFORMED, "a request needs one Host header");
    }
    bool is_same_name = host_goes_by(&connection->host, &given->host);
    uint16_t implied = is_same_name ? connection->port : default_port(connection);
    return check_same_host("the Host header", &given->host,
                           given->port == 0 ? implied : given->port, connection, error);
}

static enum status read_framing(const struct http_head *given, struct request_head *head,
                                struct error *error)
{
    if (given->has_coding &&
        (head->is_http_1_0 ||
         !header_text_is(http_head_find(given, "transfer-encoding"), "chunked"))) {
        return fail(error, STATUS_MALFORMED, "Transfer-Encoding can only be chunked, in HTTP/1.1");
    }
    head->is_chunked = given->has_coding;
    head->body_bytes = given->length;
    if (strcmp(head->method, "HEAD") != 0) {
        head->has_body = given->has_length || given->has_coding;
    } else if (head->is_chunked || head->body_bytes > 0) {
        return fail(error, STATUS_MALFORMED, "a HEAD request may not have a body");
    }
    return STATUS_OK;
}

/* Java's clients offer HTTP/2 or TLS on any plain request, and go on if the offer is ignored. */
static void read_wishes(const struct http_head *given, struct request_head *head)
{
    const struct slice upgrade = http_head_find(given, "upgrade");
    head->wants_upgrade = upgrade.length > 0 && !header_text_is(upgrade, "h2c") &&
                          !slice_starts_with(upgrade, "TLS/");
    head->expects_continue =
        header_text_is(http_head_find(given, "expect"), "100-continue") && !head->is_http_1_0;
    head->is_last =
        head->is_last || head->is_http_1_0 || connection_lists(given, slice_of("close"));
}

static bool is_passed_on(const struct http_head *given, struct slice name)
{
    return !header_is_of_one_hop(name) && !header_text_is(name, "host") &&
           !header_text_is(name, "content-length") && !header_text_is(name, "expect") &&
           !connection_lists(given, name);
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

static enum status put_field(json_t *headers, const struct http_field *field, struct error *error)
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
    struct http_head given;
    if (!request_head_may_start(text)) {
        return fail(error, STATUS_MALFORMED, NOT_HTTP);
    }
    TRY(http_head_read_first_line(text, &given, error));
    TRY(read_first_line(&given, connection, head, error));
    TRY(http_head_read_fields(&given, error));
    TRY(check_fields(&given, error));
    TRY(check_host(&given, connection, head, error));
    TRY(read_framing(&given, head, error));
    read_wishes(&given, head);
    TRY(json_yield(&head->headers, json_object(), error));
    struct slice rest = given.fields;
    for (struct http_field field; http_head_take_field(&rest, &field);) {
        TRY(is_passed_on(&given, field.name) ? put_field(head->headers, &field, error) : STATUS_OK);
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
