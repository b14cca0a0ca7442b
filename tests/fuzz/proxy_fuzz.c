/* The heads that the egress proxy reads: a request from the sandbox, or a reply from a server. */
#include <strings.h>

#include "sandbox/egress/http_parse.h"
#include "tests/fuzz/fuzz.h"

/* How many lines, after the first, start with this name and colon. */
static size_t count_fields(struct slice head, const char *name)
{
    size_t count = 0;
    fuzz_next_line(&head);
    while (head.length > 0) {
        struct slice line = fuzz_next_line(&head);
        count += line.length >= strlen(name) && strncasecmp(line.data, name, strlen(name)) == 0;
    }
    return count;
}

/* No server can find other lines in it than the proxy did. */
static void check_line_ends(struct slice head)
{
    insist(http_parse_head_size(head) == head.length);
    while (head.length > 0) {
        struct slice line = fuzz_next_line(&head);
        insist(slice_ends_with(line, "\r"));
        insist(memchr(line.data, '\r', line.length - 1) == NULL);
        insist(memchr(line.data, '\0', line.length) == NULL);
        insist(line.data[0] != ' ' && line.data[0] != '\t');
    }
}

/* The server hears of one host, which is the one that the rules were asked about. */
static void check_host_field(struct slice onward, const struct proxy_request *request)
{
    struct error error;
    struct host host;
    uint16_t port = 0;
    insist(count_fields(onward, "host:") == 1);
    fuzz_next_line(&onward);
    struct slice line = fuzz_next_line(&onward);
    insist(slice_starts_with(line, "Host: "));
    struct slice value = slice_trim(slice_from(line, strlen("Host: ")));
    insist_ok(host_parse_with_port(value, &host, &port, &error));
    insist(strcmp(host.name, request->host.name) == 0);
    insist((port == 0 ? 80 : port) == request->port);
}

static void check_request(struct slice head)
{
    struct error error;
    struct proxy_request request;
    AUTO_BUFFER struct buffer written = buffer_make(FUZZ_OUTPUT_LIMIT);
    if (!accepted(http_parse_request(head, &request, &written, &error))) {
        return;
    }
    struct slice onward = buffer_slice(&written);
    insist(request.port != 0 && request.host.name[0] != '\0');
    insist(request.is_tunnel == (onward.length == 0));
    fuzz_reach();
    if (request.is_tunnel) {
        return;
    }
    check_line_ends(onward);
    check_host_field(onward, &request);
    insist(count_fields(onward, "proxy-authorization:") + count_fields(onward, "upgrade:") == 0);
    insist(count_fields(onward, "connection:") == 1);

    size_t chunkings = count_fields(onward, "transfer-encoding:");
    size_t lengths = count_fields(onward, "content-length:");
    insist(chunkings + lengths <= 1);
    insist((request.body_bytes == UINT64_MAX) == (chunkings == 1));
    insist(request.body_bytes == 0 || chunkings + lengths == 1);
}

static void check_reply(struct slice head)
{
    AUTO_BUFFER struct buffer written = buffer_make(FUZZ_OUTPUT_LIMIT);
    bool is_final = http_parse_reply(head, &written);
    struct slice onward = buffer_slice(&written);
    insist(http_parse_head_size(onward) == onward.length);
    if (slice_starts_with(head, "HTTP/1.")) {
        fuzz_reach();
    }
    if (is_final) {
        insist(slice_ends_with(onward, "Connection: close\r\n\r\n"));
        insist(count_fields(onward, "connection:") <= 1);
        insist(count_fields(onward, "keep-alive:") == 0);
    } else {
        insist(slice_equal(onward, head));
    }
}

void fuzz_one(struct slice input)
{
    size_t size = http_parse_head_size(input);
    insist(size <= input.length);
    if (size > 0) {
        insist(http_parse_head_size(slice_upto(input, size - 1)) == 0);
        check_request(slice_upto(input, size));
        check_reply(slice_upto(input, size));
    }
}
