/* What the egress proxy reads of a connection that it relays: heads, ClientHellos and openings. */
#include <strings.h>

#include "sandbox/egress/parse/http_parse.h"
#include "sandbox/egress/parse/tls_hello.h"
#include "sandbox/egress/relay/name_guard.h"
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
    insist(http_head_size(head) == head.length);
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
    insist(port == 0 || port == request->port);
}

static void check_request(struct slice head)
{
    struct error error;
    struct proxy_request request;
    AUTO_BUFFER struct buffer written = buffer_make(FUZZ_OUTPUT_LIMIT);
    if (!accepted(http_parse_target(head, &request, &error)) ||
        (!request.is_tunnel && !accepted(http_parse_request(head, &request, &written, &error)))) {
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
    insist(count_fields(onward, "proxy-authorization:") == 0);
    insist(count_fields(onward, "upgrade:") == request.wants_upgrade);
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
    bool is_final = http_parse_reply(head, &written) == HTTP_REPLY_FINAL;
    struct slice onward = buffer_slice(&written);
    insist(http_head_size(onward) == onward.length);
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

static const struct host ALLOWED = {.name = "example.org"};

/* The client's bytes, and after a line of "%%" the server's, in pieces of at most that size. */
static bool feed(struct name_guard *guard, struct slice input, size_t piece)
{
    struct error error;
    bool is_let_through = true;
    for (struct slice rest = fuzz_next_part(&input); rest.length > 0 && is_let_through;
         rest = slice_from(rest, piece)) {
        is_let_through = accepted(name_guard_from_client(guard, slice_upto(rest, piece), &error));
    }
    for (; input.length > 0 && is_let_through; input = slice_from(input, piece)) {
        is_let_through = accepted(name_guard_from_server(guard, slice_upto(input, piece), &error));
    }
    return is_let_through;
}

/* Refused or not, the server has had no whole hello or head that names another host. */
static void check_sent(struct slice sent)
{
    struct error error;
    struct tls_hello hello;
    const enum protocol protocol = protocol_of(sent);
    if (protocol == PROTOCOL_TLS) {
        insist_ok(tls_hello_read(sent, &hello, &error));
        insist(hello.size > 0 && strcmp(hello.name.name, ALLOWED.name) == 0);
    } else if (protocol == PROTOCOL_HTTP) {
        while (sent.data[0] == '\r' || sent.data[0] == '\n') {
            sent = slice_from(sent, 1);
        }
        check_host_field(slice_upto(sent, http_head_size(sent)),
                         &(struct proxy_request){.host = ALLOWED, .port = 443});
    }
}

/* How the bytes are split makes no difference. */
static void check_connection(struct slice input)
{
    AUTO_NAME_GUARD struct name_guard whole = name_guard_make(&ALLOWED, 443, false);
    AUTO_NAME_GUARD struct name_guard split = name_guard_make(&ALLOWED, 443, false);
    const bool is_let_through = feed(&whole, input, FUZZ_INPUT_LIMIT);
    insist(feed(&split, input, 1 + input.length / 200) == is_let_through);
    check_sent(buffer_slice(&whole.to_server));
    check_sent(buffer_slice(&split.to_server));
    if (!is_let_through) {
        return;
    }
    insist(whole.stage == split.stage);
    insist(slice_equal(buffer_slice(&whole.to_client), buffer_slice(&split.to_client)));
    if (!name_guard_awaits_client(&whole)) {
        insist(slice_equal(buffer_slice(&whole.to_server), buffer_slice(&split.to_server)));
    }
    if (whole.has_hello || whole.stage == GUARD_SHUT || whole.stage == GUARD_OPEN) {
        fuzz_reach();
    }
}

void fuzz_one(struct slice input)
{
    check_connection(input);
    size_t size = http_head_size(input);
    insist(size <= input.length);
    if (size > 0) {
        insist(http_head_size(slice_upto(input, size - 1)) == 0);
        check_request(slice_upto(input, size));
        check_reply(slice_upto(input, size));
    }
}
