#include "sandbox/egress/http_parse.h"

#include <strings.h>

#include "base/text.h"
#include "base/url.h"
#include "sandbox/egress/rules.h"

#define TOKEN_MARKS "!#$%&'*+-.^_`|~"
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

static bool is_field(struct slice name, const char *wanted)
{
    return name.length == strlen(wanted) && strncasecmp(name.data, wanted, name.length) == 0;
}

static bool is_hop_field(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(HOP_FIELDS); i++) {
        if (is_field(name, HOP_FIELDS[i])) {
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

static enum status pass_fields(struct slice rest, struct proxy_request *request,
                               struct buffer *onward, struct error *error)
{
    size_t framings = 0;
    for (struct slice line = next_line(&rest); line.length > 0; line = next_line(&rest)) {
        struct slice value = line;
        struct slice name;
        if (!slice_cut(&value, ':', &name) || !text_is_name(name, HTTP_HEAD_LIMIT, TOKEN_MARKS) ||
            has_control(value)) {
            return fail(error, STATUS_MALFORMED, "a header line is malformed");
        }
        if (is_field(name, "transfer-encoding")) {
            request->body_bytes = UINT64_MAX;
            framings++;
        } else if (is_field(name, "content-length")) {
            if (!slice_to_unsigned(slice_trim(value), INT64_MAX, &request->body_bytes)) {
                return fail(error, STATUS_MALFORMED, "Content-Length is not a number");
            }
            framings++;
        }
        if (!is_hop_field(name) && !is_field(name, "host")) {
            buffer_printf(onward, "%.*s\r\n", SLICE_PRINT(line));
        }
    }
    return framings <= 1 ? STATUS_OK
                         : fail(error, STATUS_MALFORMED, "the body's length is given twice");
}

static enum status read_tunnel(struct slice target, struct proxy_request *request,
                               struct error *error)
{
    request->is_tunnel = true;
    request->body_bytes = UINT64_MAX;
    TRY(host_parse_with_port(target, &request->host, &request->port, error));
    return request->port != 0 ? STATUS_OK
                              : fail(error, STATUS_MALFORMED, "CONNECT needs HOST:PORT");
}

/* What follows the host stays as the client wrote it, since a signature may cover its spelling. */
static enum status read_url(struct slice target, struct proxy_request *request, struct slice *path,
                            struct error *error)
{
    static const char SCHEME[] = "http://";
    if (!is_field(slice_upto(target, strlen(SCHEME)), SCHEME)) {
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

static void append_host(const struct proxy_request *request, struct buffer *onward)
{
    struct host_label label = host_label_of(&request->host, request->port);
    struct slice host = slice_of(label.text);
    if (slice_ends_with(host, ":80")) {
        host.length -= strlen(":80");
    }
    buffer_printf(onward, "Host: %.*s\r\n", SLICE_PRINT(host));
}

enum status http_parse_request(struct slice head, struct proxy_request *request,
                               struct buffer *onward, struct error *error)
{
    *request = (struct proxy_request){0};
    struct slice version = next_line(&head);
    struct slice method;
    struct slice target;
    if (has_control(version) || memchr(version.data, '\t', version.length) != NULL ||
        !slice_cut(&version, ' ', &method) || !slice_cut(&version, ' ', &target) ||
        !text_is_name(method, HTTP_HEAD_LIMIT, TOKEN_MARKS) ||
        !(slice_is(version, "HTTP/1.1") || slice_is(version, "HTTP/1.0"))) {
        return fail(error, STATUS_MALFORMED, "this is not an HTTP/1 request");
    }
    if (slice_is(method, "CONNECT")) {
        return read_tunnel(target, request, error);
    }
    struct slice path;
    TRY(read_url(target, request, &path, error));
    buffer_printf(onward, "%.*s %s%.*s %.*s\r\n", SLICE_PRINT(method),
                  slice_starts_with(path, "/") ? "" : "/", SLICE_PRINT(path), SLICE_PRINT(version));
    append_host(request, onward);
    TRY(pass_fields(head, request, onward, error));
    buffer_append_text(onward, LAST_LINES);
    return buffer_check(onward, error);
}

bool http_parse_reply(struct slice head, struct buffer *onward)
{
    if (slice_starts_with(slice_from(head, strlen("HTTP/1.1")), " 1")) {
        buffer_append(onward, head);
        return false;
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
    return true;
}
