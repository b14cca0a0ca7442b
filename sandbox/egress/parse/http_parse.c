#include "sandbox/egress/parse/http_parse.h"

#include "base/http_header.h"
#include "base/text.h"
#include "base/url.h"

#define LAST_LINES "Connection: close\r\n\r\n"

/* These speak of one hop only. */
static const char *const HOP_FIELDS[] = {
    "connection", "keep-alive", "proxy-authorization", "proxy-connection", "upgrade",
};

static bool is_hop_field(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(HOP_FIELDS); i++) {
        if (header_text_is(name, HOP_FIELDS[i])) {
            return true;
        }
    }
    return false;
}

/* The client's spelling stays, since a signature may cover it. */
static enum status pass_host(const struct http_head *head, const struct proxy_request *request,
                             struct buffer *onward, struct error *error)
{
    const struct host_label label = host_label_of(&request->host, request->port);
    struct slice text = head->host_text;
    if (text.length == 0) {
        text = slice_of(label.text);
        text.length -= request->port == 80 ? strlen(":80") : 0;
    } else if (!request->takes_any_host && (!host_goes_by(&request->host, &head->host) ||
                                            (head->port != 0 && head->port != request->port))) {
        return fail(error, STATUS_FORBIDDEN, "the Host header is %.*s, which is another host",
                    SLICE_PRINT(text));
    }
    buffer_printf(onward, "Host: %.*s\r\n", SLICE_PRINT(text));
    return STATUS_OK;
}

/* After a change to HTTP/2 or TLS, the client could name any host. */
static bool may_upgrade(struct slice protocol)
{
    return text_is_name(protocol, KIB, "-./") && !header_text_is(slice_upto(protocol, 2), "h2") &&
           !header_text_is(slice_upto(protocol, 3), "tls") &&
           !header_text_is(slice_upto(protocol, 4), "http");
}

static enum status pass_fields(struct http_head *head, struct proxy_request *request,
                               struct buffer *onward, struct error *error)
{
    TRY(http_head_read_fields(head, error));
    TRY(pass_host(head, request, onward, error));
    struct slice rest = head->fields;
    for (struct http_field field; http_head_take_field(&rest, &field);) {
        if (!is_hop_field(field.name) && !header_text_is(field.name, "host")) {
            buffer_printf(onward, "%.*s\r\n", SLICE_PRINT(field.line));
        }
    }
    const struct slice upgrade = http_head_find(head, "upgrade");
    request->body_bytes = head->has_coding ? UINT64_MAX : head->length;
    request->wants_upgrade = !head->has_coding && may_upgrade(upgrade);
    if (request->wants_upgrade) {
        buffer_printf(onward, "Upgrade: %.*s\r\nConnection: Upgrade\r\n\r\n", SLICE_PRINT(upgrade));
    } else {
        buffer_append_text(onward, LAST_LINES);
    }
    return buffer_check(onward, error);
}

static enum status read_tunnel(struct slice target, struct proxy_request *request,
                               struct error *error)
{
    request->is_tunnel = true;
    TRY(host_parse_with_port(target, &request->host, &request->port, error));
    return request->port != 0 ? STATUS_OK
                              : fail(error, STATUS_MALFORMED, "CONNECT needs HOST:PORT");
}

/* What follows the host stays as the client wrote it, since a signature may cover its spelling. */
static enum status read_url(struct slice target, struct proxy_request *request, struct slice *path,
                            struct error *error)
{
    static const char SCHEME[] = "http://";
    if (!header_text_is(slice_upto(target, strlen(SCHEME)), SCHEME)) {
        return fail(error, STATUS_MALFORMED,
                    "this is a proxy: send an absolute http:// URL, or CONNECT for https");
    }
    size_t end = strlen(SCHEME);
    while (end < target.length && target.data[end] != '/' && target.data[end] != '?') {
        end++;
    }
    AUTO_URL struct url origin = {0};
    TRY(url_parse(slice_upto(target, end), &origin, error));
    request->host = origin.host;
    request->port = origin.port;
    *path = slice_from(target, end);
    return STATUS_OK;
}

enum status http_parse_target(struct slice text, struct proxy_request *request, struct error *error)
{
    *request = (struct proxy_request){0};
    struct http_head head;
    struct slice path;
    TRY(http_head_read_first_line(text, &head, error));
    return slice_is(head.method, "CONNECT") ? read_tunnel(head.target, request, error)
                                            : read_url(head.target, request, &path, error);
}

enum status http_parse_request(struct slice text, struct proxy_request *request,
                               struct buffer *onward, struct error *error)
{
    struct http_head head;
    TRY(http_head_read_first_line(text, &head, error));
    struct slice path;
    TRY(read_url(head.target, request, &path, error));
    buffer_printf(onward, "%.*s %s%.*s %.*s\r\n", SLICE_PRINT(head.method),
                  slice_starts_with(path, "/") ? "" : "/", SLICE_PRINT(path),
                  SLICE_PRINT(head.version));
    return pass_fields(&head, request, onward, error);
}

static bool is_own_target(const struct http_head *head, const struct proxy_request *request)
{
    struct error ignored;
    struct proxy_request named = {0};
    struct slice path;
    return !header_text_is(head->method, "CONNECT") &&
           (slice_starts_with(head->target, "/") || slice_is(head->target, "*") ||
            (read_url(head->target, &named, &path, &ignored) == STATUS_OK &&
             host_goes_by(&request->host, &named.host) && named.port == request->port &&
             /* Readers of URLs differ on where these end the host. */
             memchr(head->target.data, '#', head->target.length) == NULL &&
             memchr(head->target.data, '\\', head->target.length) == NULL));
}

enum status http_parse_direct_request(struct slice text, struct proxy_request *request,
                                      struct buffer *onward, struct error *error)
{
    struct http_head head;
    TRY(http_head_read_first_line(text, &head, error));
    if (!is_own_target(&head, request)) {
        return fail(error, STATUS_FORBIDDEN, "the request's target is not on this host");
    }
    buffer_append(onward, slice_upto(text, text.length - head.fields.length));
    return pass_fields(&head, request, onward, error);
}

enum http_reply http_parse_reply(struct slice head, struct buffer *onward)
{
    const struct slice status = slice_from(head, strlen("HTTP/1.1"));
    if (slice_starts_with(status, " 1")) {
        buffer_append(onward, head);
        return slice_starts_with(status, " 101") ? HTTP_REPLY_UPGRADE : HTTP_REPLY_INTERIM;
    }
    for (struct http_field field; http_head_take_field(&head, &field);) {
        if (!is_hop_field(field.name)) {
            buffer_append(onward, field.line);
            buffer_append_text(onward, "\r\n");
        }
    }
    buffer_append_text(onward, LAST_LINES);
    return HTTP_REPLY_FINAL;
}
