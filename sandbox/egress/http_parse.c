#include "sandbox/egress/http_parse.h"

#include "base/http_header.h"
#include "base/text.h"
#include "base/url.h"

#define LAST_LINES "Connection: close\r\n\r\n"

/* These speak of one hop only. */
static const char *const HOP_FIELDS[] = {
    "connection", "keep-alive", "proxy-authorization", "proxy-connection", "upgrade",
};

size_t http_parse_head_size(struct slice bytes)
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

static struct slice next_line(struct slice *rest)
{
    struct slice line;
    slice_cut(rest, '\n', &line);
    return slice_ends_with(line, "\r") ? slice_upto(line, line.length - 1) : line;
}

static bool is_hop_field(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(HOP_FIELDS); i++) {
        if (header_text_is(name, HOP_FIELDS[i])) {
            return true;
        }
    }
    return false;
}

static bool has_control(struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        if ((unsigned char)text.data[i] < ' ' && text.data[i] != '\t') {
            return true;
        }
    }
    return false;
}

/* What a request's head says of its host, its body and its connection. */
struct fields {
    struct slice host;
    size_t hosts;
    struct slice upgrade;
    size_t framings;
    struct buffer passed; /* the lines that go on as they are */
};

static void fields_release(struct fields *fields)
{
    buffer_release(&fields->passed);
}

static enum status read_fields(struct slice rest, struct proxy_request *request,
                               struct fields *fields, struct error *error)
{
    for (struct slice line = next_line(&rest); line.length > 0; line = next_line(&rest)) {
        struct slice value = line;
        struct slice name;
        if (!slice_cut(&value, ':', &name) ||
            !text_is_name(name, HTTP_HEAD_LIMIT, HTTP_TOKEN_MARKS) || has_control(value)) {
            return fail(error, STATUS_MALFORMED, "a header line is malformed");
        }
        value = slice_trim(value);
        if (header_text_is(name, "transfer-encoding")) {
            request->body_bytes = UINT64_MAX;
            fields->framings++;
        } else if (header_text_is(name, "content-length")) {
            if (!slice_to_unsigned(value, INT64_MAX, &request->body_bytes)) {
                return fail(error, STATUS_MALFORMED, "Content-Length is not a number");
            }
            fields->framings++;
        } else if (header_text_is(name, "upgrade")) {
            fields->upgrade = value;
        }
        if (header_text_is(name, "host")) {
            fields->host = value;
            fields->hosts++;
        } else if (!is_hop_field(name)) {
            buffer_printf(&fields->passed, "%.*s\r\n", SLICE_PRINT(line));
        }
    }
    TRY(buffer_check(&fields->passed, error));
    return fields->framings <= 1
               ? STATUS_OK
               : fail(error, STATUS_MALFORMED, "the body's length is given twice");
}

/* The client's spelling stays, since a signature may cover it. */
static enum status pass_host(const struct fields *fields, const struct proxy_request *request,
                             struct buffer *onward, struct error *error)
{
    const struct host_label label = host_label_of(&request->host, request->port);
    struct slice text = fields->hosts > 0 ? fields->host : slice_of(label.text);
    if (fields->hosts == 0 && slice_ends_with(text, ":80")) {
        text.length -= strlen(":80");
    }
    struct host host;
    uint16_t port = 0;
    if (fields->hosts > 1 || host_parse_with_port(text, &host, &port, error) != STATUS_OK) {
        return fail(error, STATUS_MALFORMED, "the Host header must name one host");
    }
    const bool is_same =
        host_goes_by(&request->host, &host) && (port == 0 || port == request->port);
    if (!is_same && !request->takes_any_host) {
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

static enum status pass_fields(struct slice rest, struct proxy_request *request,
                               struct buffer *onward, struct error *error)
{
    CLEANUP(fields_release) struct fields fields = {.passed = buffer_make(2 * HTTP_HEAD_LIMIT)};
    TRY(read_fields(rest, request, &fields, error));
    TRY(pass_host(&fields, request, onward, error));
    buffer_append(onward, buffer_slice(&fields.passed));
    request->wants_upgrade = request->body_bytes != UINT64_MAX && may_upgrade(fields.upgrade);
    if (request->wants_upgrade) {
        buffer_printf(onward, "Upgrade: %.*s\r\nConnection: Upgrade\r\n\r\n",
                      SLICE_PRINT(fields.upgrade));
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

struct request_line {
    struct slice method;
    struct slice target;
    struct slice version;
};

static enum status read_request_line(struct slice *head, struct request_line *line,
                                     struct error *error)
{
    struct slice rest = next_line(head);
    if (has_control(rest) || memchr(rest.data, '\t', rest.length) != NULL ||
        !slice_cut(&rest, ' ', &line->method) || !slice_cut(&rest, ' ', &line->target) ||
        !text_is_name(line->method, HTTP_HEAD_LIMIT, HTTP_TOKEN_MARKS) ||
        !(slice_is(rest, "HTTP/1.1") || slice_is(rest, "HTTP/1.0"))) {
        return fail(error, STATUS_MALFORMED, "this is not an HTTP/1 request");
    }
    line->version = rest;
    return STATUS_OK;
}

enum status http_parse_target(struct slice head, struct proxy_request *request, struct error *error)
{
    *request = (struct proxy_request){0};
    struct request_line line;
    struct slice path;
    TRY(read_request_line(&head, &line, error));
    return slice_is(line.method, "CONNECT") ? read_tunnel(line.target, request, error)
                                            : read_url(line.target, request, &path, error);
}

enum status http_parse_request(struct slice head, struct proxy_request *request,
                               struct buffer *onward, struct error *error)
{
    struct request_line line;
    TRY(read_request_line(&head, &line, error));
    struct slice path;
    TRY(read_url(line.target, request, &path, error));
    buffer_printf(onward, "%.*s %s%.*s %.*s\r\n", SLICE_PRINT(line.method),
                  slice_starts_with(path, "/") ? "" : "/", SLICE_PRINT(path),
                  SLICE_PRINT(line.version));
    return pass_fields(head, request, onward, error);
}

static bool is_own_target(const struct request_line *line, const struct proxy_request *request)
{
    struct error ignored;
    struct proxy_request named = {0};
    struct slice path;
    return !header_text_is(line->method, "CONNECT") &&
           (slice_starts_with(line->target, "/") || slice_is(line->target, "*") ||
            (read_url(line->target, &named, &path, &ignored) == STATUS_OK &&
             strcmp(named.host.name, request->host.name) == 0 && named.port == request->port &&
             /* Readers of URLs differ on where these end the host. */
             memchr(line->target.data, '#', line->target.length) == NULL &&
             memchr(line->target.data, '\\', line->target.length) == NULL));
}

enum status http_parse_direct_request(struct slice head, struct proxy_request *request,
                                      struct buffer *onward, struct error *error)
{
    struct slice rest = head;
    struct request_line line;
    TRY(read_request_line(&rest, &line, error));
    if (!is_own_target(&line, request)) {
        return fail(error, STATUS_FORBIDDEN, "the request's target is not on this host");
    }
    buffer_append(onward, slice_upto(head, head.length - rest.length));
    return pass_fields(rest, request, onward, error);
}

enum http_reply http_parse_reply(struct slice head, struct buffer *onward)
{
    const struct slice status = slice_from(head, strlen("HTTP/1.1"));
    if (slice_starts_with(status, " 1")) {
        buffer_append(onward, head);
        return slice_starts_with(status, " 101") ? HTTP_REPLY_UPGRADE : HTTP_REPLY_INTERIM;
    }
    for (struct slice line = next_line(&head); line.length > 0; line = next_line(&head)) {
        struct slice value = line;
        struct slice name;
        slice_cut(&value, ':', &name);
        if (!is_hop_field(name)) {
            buffer_append(onward, line);
            buffer_append_text(onward, "\r\n");
        }
    }
    buffer_append_text(onward, LAST_LINES);
    return HTTP_REPLY_FINAL;
}
