/* What the client gets for a server's reply, and for the lack of one. */
#include <netinet/in.h>

#include "sandbox/egress/inspect/exchange.h"
#include "tests/unit/test.h"

#define SECRET "tok-5f2a9c81d7e3b604"

struct sample {
    const char *method;
    bool is_http_1_0;
    bool has_secret;
    long status;
    const char *headers;
    const char *body;
    const char *expected; /* after the status line */
};

static enum status pass_on(const struct sample *sample, struct buffer *out, struct error *error)
{
    AUTO_SCRUBBER struct scrubber scrubber = {0};
    TRY(scrubber_add(&scrubber, SECRET, error));
    AUTO_REPLY struct reply reply = reply_make(sample->has_secret ? &scrubber : NULL);
    struct request_head head = {.is_http_1_0 = sample->is_http_1_0};
    slice_copy_into(slice_of(sample->method), head.method, sizeof head.method);
    AUTO_HTTP_CLIENT struct http_client server = {.response = {.status = sample->status,
                                                               .status_line = buffer_make(KIB),
                                                               .header_lines = buffer_make(KIB)}};
    buffer_printf(&server.response.status_line, "HTTP/1.0 %ld For " SECRET, sample->status);
    buffer_append_text(&server.response.header_lines, sample->headers);
    TRY(reply_begin(&reply, &head, &server.response, sample->is_http_1_0, error));
    TRY(reply_add(&reply, slice_of(sample->body), error));
    TRY(reply_end(&reply, error));
    buffer_append(out, buffer_slice(&reply.out));
    return STATUS_OK;
}

TEST(a_reply_is_framed_anew_and_scrubbed_where_there_is_a_secret)
{
    static const struct sample SAMPLES[] = {
        {"GET", false, false, 200,
         "Content-Length: 2\r\nConnection: close, X-Hop\r\nX-Hop: 1\r\nAlt-Svc: h3\r\n"
         "Set-Cookie: a\r\nSet-Cookie: b\r\n\tc\r\nContent-Encoding: odd\r\nno header\r\n",
         "hi",
         "Set-Cookie: a\r\nSet-Cookie: b c\r\nContent-Encoding: odd\r\nContent-Length: "
         "2\r\n\r\nhi"},
        {"GET", false, false, 200, "Transfer-Encoding: chunked\r\nContent-Length: 9\r\n", "hi",
         "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"},
        {"GET", true, false, 200, "", "hi", "Connection: close\r\n\r\nhi"},
        {"HEAD", false, true, 200, "Content-Length: 9\r\n", "", "Content-Length: 9\r\n\r\n"},
        {"GET", false, false, 304, "ETag: x\r\n", "", "ETag: x\r\n\r\n"},
        {"GET", false, true, 200,
         "X-Echo: " SECRET "\r\nContent-Encoding: GZIP\r\nAccept-Ranges: bytes\r\n"
         "Content-Length: 40\r\n",
         SECRET "\n\n",
         "X-Echo: [redacted]\r\nTransfer-Encoding: "
         "chunked\r\n\r\nc\r\n[redacted]\n\n\r\n0\r\n\r\n"},
    };
    for (size_t at = 0; at < COUNT_OF(SAMPLES); at++) {
        struct error error;
        AUTO_BUFFER struct buffer out = buffer_make(KIB);
        AUTO_BUFFER struct buffer expected = buffer_make(KIB);
        assert_ok(pass_on(&SAMPLES[at], &out, &error));
        buffer_printf(&expected, "HTTP/1.1 %ld For %s\r\n%s", SAMPLES[at].status,
                      SAMPLES[at].has_secret ? SCRUB_MARK : SECRET, SAMPLES[at].expected);
        assert_string_equal(buffer_text(&out), buffer_text(&expected));
    }
}

TEST(a_reply_that_cannot_be_scrubbed_or_framed_is_not_passed_on)
{
    static const char *const CASES[][2] = {
        {"Content-Encoding: gzip, compress\r\n", "cannot be undone"},
        {"Transfer-Encoding: gzip, chunked\r\n", "other than chunked"},
        {"Content-Length: 1\r\nContent-Length: 2\r\n", "not one number"},
        {"Content-Encoding:\r\n gzip\r\n", "folded or malformed"},
        {"Content-Encoding : gzip\r\n", "folded or malformed"},
        {"A: b\r\n Transfer-Encoding: chunked\r\n", "folded or malformed"},
    };
    for (size_t at = 0; at < COUNT_OF(CASES); at++) {
        struct error error;
        AUTO_BUFFER struct buffer out = buffer_make(KIB);
        const struct sample sample = {"GET", false, true, 200, CASES[at][0], "", NULL};
        assert_fails(pass_on(&sample, &out, &error), STATUS_UNAVAILABLE, CASES[at][1]);
    }
}

TEST(a_server_that_never_answers_gives_a_504_and_the_agent_is_told)
{
    struct error error;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(listener, 1) == 0 &&
            getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    struct inspected_connection connection = {.client_fd = ours, .port = ntohs(address.sin_port)};
    assert_ok(host_parse(slice_of("127.0.0.1"), &connection.host, &error));
    struct host_label label = host_label_of(&connection.host, connection.port);
    AUTO_FREE struct host_log *log = calloc(1, sizeof *log);
    require(log != NULL);
    const struct proxy proxy = {.rules = {{.hosts = {(char *[]){label.text}, 1}}}, .host_log = log};

    AUTO_HTTP_CLIENT struct http_client server = {0};
    AUTO_CLIENT_STREAM struct client_stream stream = {0};
    AUTO_REQUEST_HEAD struct request_head head = {0};
    assert_ok(client_stream_open(&stream, &connection, NULL, 0, &error));
    assert_ok(request_head_parse(slice_of("GET / HTTP/1.0\r\n\r\n"), &connection, &head, &error));
    struct exchange exchange = {&proxy, &stream, &server, .patience_ms = 1, .head = head};
    exchange.body = request_body_make(&stream, &head);
    assert_false(exchange_forward(&exchange));

    char reply[KIB] = {0};
    require(read(theirs, reply, sizeof reply - 1) > 0);
    assert_contains(reply, "HTTP/1.1 504 ");
    assert_contains(log->unreached.uses[0].cause.message, "no reply came within");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_is_framed_anew_and_scrubbed_where_there_is_a_secret),
        cmocka_unit_test(a_reply_that_cannot_be_scrubbed_or_framed_is_not_passed_on),
        cmocka_unit_test(a_server_that_never_answers_gives_a_504_and_the_agent_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
