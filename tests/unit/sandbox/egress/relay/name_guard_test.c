/* What a relayed connection may say about its host, however its bytes are split. */
#include "sandbox/egress/relay/name_guard.h"

#include "sandbox/egress/parse/http_parse.h"
#include "sandbox/egress/parse/tls_hello.h"
#include "tests/unit/test.h"

#define BYTES(literal) slice_make((literal), sizeof(literal) - 1)
#define RANDOM "0123456789abcdef0123456789abcdef"
#define RETRY                                                          \
    "\xCF\x21\xAD\x74\xE5\x9A\x61\x11\xBE\x1D\x8C\x02\x1E\x65\xB8\x91" \
    "\xC2\xA2\x11\x16\x7A\xBB\x8C\x5E\x07\x9E\x09\xE2\xC8\xA8\x33\x9C"
#define SERVER_HELLO(random) "\x16\3\3\0\x26\2\0\0\x22\3\3" random
#define WHOLE 1000

static void add_number(struct buffer *out, size_t width, size_t number)
{
    while (width-- > 0) {
        buffer_append_byte(out, (char)(number >> (8 * width)));
    }
}

static void add_name(struct buffer *out, const char *name)
{
    if (name != NULL) {
        add_number(out, 2, 0);
        add_number(out, 2, strlen(name) + 5);
        add_number(out, 2, strlen(name) + 3);
        add_number(out, 3, strlen(name));
        buffer_append_text(out, name);
    }
}

/* In records of at most `record_size`. */
static void add_hello(struct buffer *out, const char *name, struct slice more, size_t record_size)
{
    const struct slice start = BYTES("\3\3" RANDOM "\0\0\2\x13\1\1\0");
    AUTO_BUFFER struct buffer extensions = buffer_make(MIB);
    add_name(&extensions, name);
    buffer_append(&extensions, more);
    AUTO_BUFFER struct buffer message = buffer_make(MIB);
    add_number(&message, 1, 1);
    add_number(&message, 3, start.length + 2 + extensions.length);
    buffer_append(&message, start);
    add_number(&message, 2, extensions.length);
    buffer_append(&message, buffer_slice(&extensions));
    for (struct slice rest = buffer_slice(&message); rest.length > 0;
         rest = slice_from(rest, record_size)) {
        buffer_append(out, BYTES("\x16\3\1"));
        add_number(out, 2, slice_upto(rest, record_size).length);
        buffer_append(out, slice_upto(rest, record_size));
    }
}

static struct name_guard guard_of(const char *name, bool is_for_proxy)
{
    struct error error;
    struct host host;
    assert_ok(host_parse(slice_of(name), &host, &error));
    return name_guard_make(&host, 80, is_for_proxy);
}

static enum status feed(struct name_guard *guard, struct slice bytes, size_t piece,
                        struct error *error)
{
    for (; bytes.length > 0; bytes = slice_from(bytes, piece)) {
        TRY(name_guard_from_client(guard, slice_upto(bytes, piece), error));
    }
    return STATUS_OK;
}

/* With no `refusal`, all of it passes. With one, no more than a record's header after `before`. */
static void check_hello(const char *host, struct slice before, const char *name,
                        const char *refusal)
{
    static const size_t SIZES[] = {1, 3, 50, WHOLE};
    for (size_t at = 0; at < COUNT_OF(SIZES) * COUNT_OF(SIZES); at++) {
        struct error error;
        AUTO_BUFFER struct buffer sent = buffer_make(MIB);
        buffer_append(&sent, before);
        add_hello(&sent, name, BYTES(""), SIZES[at % COUNT_OF(SIZES)]);
        AUTO_NAME_GUARD struct name_guard guard = guard_of(host, false);
        enum status status = feed(&guard, buffer_slice(&sent), SIZES[at / COUNT_OF(SIZES)], &error);
        if (refusal == NULL) {
            assert_ok(status);
            assert_true(slice_equal(buffer_slice(&guard.to_server), buffer_slice(&sent)));
        } else {
            assert_int_not_equal(status, STATUS_OK);
            assert_contains(error.message, refusal);
            assert_true(guard.to_server.length < before.length + TLS_START_SIZE);
        }
    }
}

TEST(tls_must_name_the_host)
{
    check_hello("a.example", BYTES(""), "A.Example.", NULL);
    check_hello("a.example", BYTES(""), "b.example", "server name is b.example");
    check_hello("a.example", BYTES(""), NULL, "missing: send a.example");
    check_hello("a.example", BYTES(""), "a.example b", "malformed");
    check_hello("db", BYTES(""), NULL, NULL);
    check_hello("10.0.0.7", BYTES(""), NULL, NULL);
    check_hello("10.0.0.7", BYTES(""), "10.0.0.7", NULL);
    check_hello("10.0.0.7", BYTES(""), "a.example", "another host");
    check_hello("a.example", BYTES("\x15\3\0\0\2\1\x5a"), "b.example", "malformed");
    check_hello("a.example", BYTES("\x16\3\0\0\0"), "b.example", "malformed");
    check_hello("a.example", BYTES("\x80\x2e\1\3\3\0\x15"), NULL, "malformed");
}

TEST(tls_within_another_protocol_names_the_host_or_none)
{
    const struct slice openings[] = {
        BYTES("\0\0\0\x08\x04\xd2\x16\x2f"),
        BYTES("\0\0\0\x08\x04\xd2\x16\x30\0\0\0\x08\x04\xd2\x16\x2f"),
        BYTES("\x20\0\0\1\x85\xae\xff\x19"
              "0123456789012345678901234567"),
        BYTES("EHLO me\r\nStartTLS\r\n"),
        BYTES("STLS\r\n"),
        BYTES("0\x1d\2\1\1w\x18\x80\x16"
              "1.3.6.1.4.1.1466.20037"),
    };
    for (size_t at = 0; at < COUNT_OF(openings); at++) {
        check_hello("a.example", openings[at], "a.example", NULL);
        check_hello("a.example", openings[at], NULL, NULL);
        check_hello("a.example", openings[at], "b.example", "another host");
    }
    /* As data, a hello is none of the proxy's business. */
    check_hello("a.example", BYTES("*3\r\n$3\r\nSET\r\n"), "b.example", NULL);
}

TEST(a_second_hello_is_checked_unless_the_server_took_the_first)
{
    const struct {
        struct slice answer;
        bool is_checked;
    } cases[] = {
        {BYTES(""), true},
        {BYTES(SERVER_HELLO(RETRY)), true},
        {BYTES(SERVER_HELLO(RANDOM)), false},
        {BYTES("\x15\3\3\0\2\1\x70" SERVER_HELLO(RANDOM)), false},
    };
    for (size_t at = 0; at < 2 * COUNT_OF(cases); at++) {
        struct error error;
        AUTO_BUFFER struct buffer first = buffer_make(MIB);
        AUTO_BUFFER struct buffer second = buffer_make(MIB);
        add_hello(&first, "a.example", BYTES(""), WHOLE);
        buffer_append(&second, BYTES("\x17\3\3\0\5early\x14\3\3\0\1\1"));
        add_hello(&second, at % 2 == 0 ? "a.example" : "b.example", BYTES(""), 9);
        AUTO_NAME_GUARD struct name_guard guard = guard_of("a.example", false);
        assert_ok(feed(&guard, buffer_slice(&first), WHOLE, &error));
        assert_ok(name_guard_from_server(&guard, cases[at / 2].answer, &error));
        assert_true(slice_equal(buffer_slice(&guard.to_client), cases[at / 2].answer));
        enum status status = feed(&guard, buffer_slice(&second), 2, &error);
        if (at % 2 == 1 && cases[at / 2].is_checked) {
            assert_fails(status, STATUS_FORBIDDEN, "b.example");
        } else {
            assert_ok(status);
            assert_int_equal(guard.to_server.length, first.length + second.length);
            assert_true(name_guard_client_allowance(&guard) == UINT64_MAX);
        }
    }
}

static enum status read_hello_with(struct slice more, struct tls_hello *hello, struct error *error)
{
    AUTO_BUFFER struct buffer sent = buffer_make(MIB);
    add_hello(&sent, "a.example", more, WHOLE);
    return tls_hello_read(buffer_slice(&sent), hello, error);
}

TEST(a_hello_has_one_name_a_limit_and_perhaps_no_http1)
{
    struct error error;
    struct tls_hello hello;
    assert_ok(read_hello_with(BYTES("\0\x10\0\5\0\3\2h2"), &hello, &error));
    assert_true(hello.rules_out_http1);
    assert_ok(read_hello_with(BYTES("\0\x10\0\x0e\0\x0c\2h2\x08http/1.1"), &hello, &error));
    assert_false(hello.rules_out_http1);
    AUTO_BUFFER struct buffer more = buffer_make(MIB);
    add_name(&more, "b.example");
    assert_fails(read_hello_with(buffer_slice(&more), &hello, &error), STATUS_MALFORMED,
                 "malformed");
    buffer_printf(&more, "%40000s", "");
    assert_fails(read_hello_with(buffer_slice(&more), &hello, &error), STATUS_TOO_LARGE, "32768");
}

TEST(other_protocols_never_wait)
{
    const struct slice openings[] = {
        BYTES("hello world"),
        BYTES("SSH-2.0-OpenSSH_9.2 Debian\r\n\0\0\5\xdc"),
        BYTES("GET key\r\n"),
        BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
        BYTES("\x16\3\0\0\x2a\0\0\0\0\0\0\0\xdd\7\0\0"), /* MongoDB's, of 790 bytes */
        BYTES("\x16\1\0\1\x85\xa6\xff\x19"),             /* MySQL's, of 278 */
    };
    for (size_t at = 0; at < COUNT_OF(openings); at++) {
        struct error error;
        AUTO_NAME_GUARD struct name_guard guard = guard_of("a.example", false);
        for (size_t sent = 0; sent < openings[at].length; sent++) {
            assert_ok(feed(&guard, slice_make(openings[at].data + sent, 1), 1, &error));
            assert_int_equal(guard.to_server.length, sent + 1);
            assert_false(name_guard_awaits_client(&guard));
        }
    }
}

static void check_http(bool is_for_proxy, const char *sent, const char *reply,
                       const char *to_server, const char *to_client)
{
    for (size_t piece = 1; piece <= WHOLE; piece *= 10) {
        struct error error;
        AUTO_NAME_GUARD struct name_guard guard = guard_of("a.example", is_for_proxy);
        assert_ok(feed(&guard, slice_of(sent), piece, &error));
        for (struct slice rest = slice_of(reply); rest.length > 0; rest = slice_from(rest, piece)) {
            assert_ok(name_guard_from_server(&guard, slice_upto(rest, piece), &error));
        }
        assert_string_equal(buffer_text(&guard.to_server), to_server);
        assert_string_equal(buffer_text(&guard.to_client), to_client);
    }
}

#define OTHER_REQUEST "GET / HTTP/1.1\r\nHost: b.example\r\n\r\n"
#define UPGRADE \
    "GET / HTTP/1.1\r\nHost: a.example\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
#define CLOSE "Connection: close\r\n\r\n"

TEST(plain_http_is_one_request_with_the_hosts_name)
{
    check_http(true,
               "POST HTTP://A.Example.?q=%7e HTTP/1.1\r\nProxy-Authorization: x\r\n"
               "Connection: keep-alive\nContent-Length: 2\r\n\r\nok" OTHER_REQUEST,
               "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nconnection: keep-alive\r\nA: b\r\n\r\nhi",
               "POST /?q=%7e HTTP/1.1\r\nHost: a.example\r\nContent-Length: 2\r\n" CLOSE "ok",
               "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nA: b\r\n" CLOSE "hi");
    check_http(false,
               "\r\nGET /a HTTP/1.1\r\nUpgrade: h2c\r\nhost: A.example:80\r\n\r\n" OTHER_REQUEST,
               "", "\r\nGET /a HTTP/1.1\r\nHost: A.example:80\r\n" CLOSE, "");
    check_http(false, UPGRADE "frame", "HTTP/1.1 101 Yes\r\n\r\nhi", UPGRADE "frame",
               "HTTP/1.1 101 Yes\r\n\r\nhi");
    check_http(false, UPGRADE OTHER_REQUEST, "HTTP/1.1 404 No\r\n\r\n", UPGRADE,
               "HTTP/1.1 404 No\r\n" CLOSE);
}

TEST(a_request_that_could_be_for_another_host_is_refused)
{
    static const struct {
        bool is_for_proxy;
        const char *head;
    } CASES[] = {
        {true, "GET / HTTP/1.1\r\nHost: a.example\r\n\r\n"},
        {true, "GET https://a.example/ HTTP/1.1\r\n\r\n"},
        {true, "GET http://a.example@b.example/ HTTP/1.1\r\n\r\n"},
        {true, "GET http://a.example/ x HTTP/1.1\r\n\r\n"},
        {true, "GET http://a.example/\r HTTP/1.1\r\n\r\n"},
        {true, "GET http://a.example/ HTTP/1.1\r\nHost: b.example\r\n\r\n"},
        {true, "PRI * HTTP/2.0\r\n\r\n"},
        {false, OTHER_REQUEST},
        {false, "\n \tget\t/  http/1.1 \nHost: b.example\n\n"},
        {false, "GET / HTTP/1.1\r\nHost: a.example:81\r\n\r\n"},
        {false, "GET / HTTP/1.1\r\nHost: b.example\r\nHost: a.example\r\n\r\n"},
        {false, "GET http://b.example/ HTTP/1.1\r\nHost: a.example\r\n\r\n"},
        {false, "GET http://b.example/\r\n\r\n"},
        {false, "GET /\r\n\r\n"},
        {false, "CONNECT b.example:443 HTTP/1.1\r\nHost: a.example\r\n\r\n"},
        {false, "GET / HTTP/1.1\r\nHost : b.example\r\n\r\n"},
        {false, "GET / HTTP/1.1\r\nA: b\rHost: b.example\r\n\r\n"},
        {false, "GET / HTTP/1.1\r\nA: b\r\n folded\r\n\r\n"},
        {false, "PUT / HTTP/1.1\r\nContent-Length: -1\r\n\r\n"},
        {false, "PUT / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"},
    };
    struct error error;
    for (size_t at = 0; at < COUNT_OF(CASES); at++) {
        AUTO_NAME_GUARD struct name_guard guard = guard_of("a.example", CASES[at].is_for_proxy);
        if (feed(&guard, slice_of(CASES[at].head), 1, &error) == STATUS_OK) {
            fail_test("accepted: %s", CASES[at].head);
        }
        assert_null(strchr(slice_trim(buffer_slice(&guard.to_server)).data, '\n'));
    }
    AUTO_BUFFER struct buffer endless = buffer_make(MIB);
    buffer_printf(&endless, "GET /%040000d", 0);
    AUTO_NAME_GUARD struct name_guard guard = guard_of("a.example", false);
    assert_fails(feed(&guard, buffer_slice(&endless), WHOLE, &error), STATUS_TOO_LARGE, "32768");

    struct proxy_request request;
    assert_fails(
        http_parse_target(slice_of("CONNECT a.example HTTP/1.1\r\n\r\n"), &request, &error),
        STATUS_MALFORMED, "HOST:PORT");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tls_must_name_the_host),
        cmocka_unit_test(tls_within_another_protocol_names_the_host_or_none),
        cmocka_unit_test(a_second_hello_is_checked_unless_the_server_took_the_first),
        cmocka_unit_test(a_hello_has_one_name_a_limit_and_perhaps_no_http1),
        cmocka_unit_test(other_protocols_never_wait),
        cmocka_unit_test(plain_http_is_one_request_with_the_hosts_name),
        cmocka_unit_test(a_request_that_could_be_for_another_host_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
