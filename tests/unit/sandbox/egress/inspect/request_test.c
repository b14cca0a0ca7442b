/* Reading a request to an inspected host: its head, its chunks, and the refs of a push. */
#define ZLIB_CONST
#include <zlib.h>

#include "sandbox/egress/inspect/chunks.h"
#include "sandbox/egress/inspect/git_push.h"
#include "tests/unit/test.h"

#define POST "POST / HTTP/1.1\r\nHost: api.test\r\n"
#define BYTES(literal) slice_make((literal), sizeof(literal) - 1)

static enum status parse(const char *text, struct request_head *head, struct error *error)
{
    const struct inspected_connection connection = {
        .host = {.name = "api.test"}, .port = 443, .is_tls = true};
    return request_head_parse(slice_of(text), &connection, head, error);
}

static void assert_json(const json_t *value, const char *expected)
{
    AUTO_BUFFER struct buffer text = buffer_make(MIB);
    json_append(&text, value);
    assert_string_equal(buffer_text(&text), expected);
}

TEST(a_target_takes_its_normal_form_on_the_connections_host)
{
    static const char *const CASES[][2] = {
        {"/a/%2e%2E/%61dmin?x=%7e%2f", "https://api.test/admin?x=~%2F"},
        {"/a%00b", "https://api.test/a%00b"},
        {"//other.test/", "https://api.test//other.test/"},
        {"/@other.test", "https://api.test/@other.test"},
        {"/a\\..\\b", "https://api.test/a%5C..%5Cb"},
        {"HTTPS://API.test.:443/x", "https://api.test/x"},
    };
    for (size_t at = 0; at < COUNT_OF(CASES); at++) {
        struct error error;
        AUTO_BUFFER struct buffer text = buffer_make(KIB);
        AUTO_REQUEST_HEAD struct request_head head = {0};
        buffer_printf(&text, "delete %s HTTP/1.1\r\nHost: API.test:443\r\n\r\n", CASES[at][0]);
        assert_ok(parse(buffer_text(&text), &head, &error));
        assert_string_equal(head.method, "DELETE");
        assert_string_equal(head.url.text, CASES[at][1]);
        assert_false(head.is_last || head.has_body);
    }
}

TEST(what_could_be_read_in_two_ways_is_refused)
{
    static const char *const CASES[][2] = {
        {POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "given twice"},
        {POST "Content-Length: 1\r\ncontent-length: 1\r\n\r\n", "given twice"},
        {POST "Content-Length: +1\r\n\r\n", "not a number"},
        {POST "Content-Length: 1, 1\r\n\r\n", "not a number"},
        {POST "Content-Length: 99999999999999999999\r\n\r\n", "not a number"},
        {POST "Transfer-Encoding: gzip, chunked\r\n\r\n", "only be chunked"},
        {POST "Transfer-Encoding : chunked\r\n\r\n", "malformed"},
        {POST "A: b\r\n Content-Length: 5\r\n\r\n", "folded"},
        {POST "A: b\nContent-Length: 5\r\n\r\n", "CRLF"},
        {POST "A: b\rContent-Length: 5\r\n\r\n", "control character"},
        {POST "A: \xE9\r\n\r\n", "A is not UTF-8"},
        {POST "Host: api.test\r\n\r\n", "one Host"},
        {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "in HTTP/1.1"},
        {"HEAD / HTTP/1.0\r\nContent-Length: 1\r\n\r\n", "may not have a body"},
        {"GET / HTTP/1.1\r\n\r\n", "one Host"},
        {"GET / HTTP/1.1\r\nHost: other.test\r\n\r\n", "names other.test:443"},
        {"GET / HTTP/1.1\r\nHost: api.test:444\r\n\r\n", "names api.test:444"},
        {"GET https://other.test/ HTTP/1.1\r\nHost: api.test\r\n\r\n", "names other.test:443"},
        {"GET http://api.test:443/ HTTP/1.0\r\n\r\n", "scheme"},
        {"GET https://u@api.test/ HTTP/1.0\r\n\r\n", "userinfo"},
        {"GET .other.test/ HTTP/1.0\r\n\r\n", "must start with"},
        {"GET /a#/../b HTTP/1.0\r\n\r\n", "fragment"},
        {"GET /a b HTTP/1.0\r\n\r\n", "not an HTTP/1 request"},
        {"connect api.test:443 HTTP/1.0\r\n\r\n", "as a proxy"},
        {"PRI * HTTP/2.0\r\n\r\n", "not an HTTP/1 request"},
    };
    for (size_t at = 0; at < COUNT_OF(CASES); at++) {
        struct error error;
        AUTO_REQUEST_HEAD struct request_head head = {0};
        require(parse(CASES[at][0], &head, &error) != STATUS_OK);
        assert_contains(error.message, CASES[at][1]);
    }
    assert_true(request_head_may_start(slice_of("GET /a HT")));
    assert_false(request_head_may_start(slice_of("SSH-2.0-OpenSSH\r\n")));
    assert_false(request_head_may_start(BYTES("\0\0\0\x08")));
}

TEST(headers_of_one_hop_are_dropped_and_repeated_ones_joined)
{
    struct error error;
    AUTO_REQUEST_HEAD struct request_head head = {0};
    assert_ok(parse(POST "Connection: Upgrade, HTTP2-Settings, close\r\nUpgrade: h2c\r\n"
                         "HTTP2-Settings: x\r\nProxy-Authorization: x\r\nTE: trailers\r\n"
                         "Expect: 100-Continue\r\nContent-Length: 7\r\nAccept: a\r\nEmpty:\r\n"
                         "accept:\tb \r\nCookie: c=1\r\nCookie: d=2\r\n\r\n",
                    &head, &error));
    assert_json(head.headers, "{\"Accept\":\"a, b\",\"Empty\":\"\",\"Cookie\":\"c=1; d=2\"}");
    assert_true(head.is_last && head.expects_continue && !head.wants_upgrade);
    assert_int_equal(head.body_bytes, 7);
}

/* Feeds it `step` bytes at a time, and leaves what follows the body in `text`. */
static enum status dechunk(struct slice *text, size_t step, struct buffer *out, struct error *error)
{
    struct chunks chunks = {0};
    for (size_t come = 0; chunks.stage != CHUNKS_ENDED;) {
        struct slice input = slice_upto(*text, come);
        struct slice data;
        TRY(chunks_take(&chunks, &input, step, &data, error));
        require(data.length > 0 || chunks.stage == CHUNKS_ENDED || come < text->length);
        buffer_append(out, data);
        *text = slice_from(*text, (size_t)(input.data - text->data));
        come = input.length + step;
    }
    return STATUS_OK;
}

TEST(chunks_give_the_same_body_however_they_arrive)
{
    for (size_t step = 1; step < 60; step++) {
        struct error error;
        struct slice text =
            slice_of("3;a=b\r\nabc\r\n00A\r\n0\r\n\r\n56789\r\n0\r\nT: 1\r\n\r\nGET");
        AUTO_BUFFER struct buffer body = buffer_make(KIB);
        assert_ok(dechunk(&text, step, &body, &error));
        assert_string_equal(buffer_text(&body), "abc0\r\n\r\n56789");
        assert_true(slice_is(text, "GET"));
    }
}

TEST(malformed_or_endless_chunks_are_refused)
{
    AUTO_BUFFER struct buffer endless = buffer_make(MIB);
    buffer_append_text(&endless, "0\r\n");
    while (endless.length < 2 * CHUNKS_FRAMING_LIMIT) {
        buffer_append_text(&endless, "T: 1\r\n");
    }
    const char *const cases[][2] = {
        {"0x3\r\n", "not a number"},    {"-1\r\n", "not a number"},
        {" 1\r\n", "not a number"},     {"10000000000000001\r\n", "not a number"},
        {"1\na\r\n", "malformed"},      {"1;a\rb\r\n", "malformed"},
        {"1\r\nab\r\n", "longer than"}, {buffer_text(&endless), "are over 8192 bytes"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        struct slice text = slice_of(cases[at][0]);
        AUTO_BUFFER struct buffer body = buffer_make(KIB);
        assert_fails(dechunk(&text, KIB, &body, &error), STATUS_MALFORMED, cases[at][1]);
    }
}

#define NONE "0000000000000000000000000000000000000000"
#define ONE "1111111111111111111111111111111111111111"
#define TWO "2222222222222222222222222222222222222222"
#define PUSH "POST /r.git/git-receive-pack HTTP/1.0\r\n"

static json_t *part_of(const char *text, struct slice body, const char *key)
{
    struct error error;
    AUTO_REQUEST_HEAD struct request_head head = {0};
    AUTO_JSON json_t *args = json_object();
    assert_ok(parse(text, &head, &error));
    assert_ok(git_push_describe(&head, body, args, &error));
    return json_incref(json_object_get(args, key));
}
#define refs_of(text, body) part_of((text), (body), "refs")
#define DELETION "0062" TWO " " NONE " refs/heads/b0000"

TEST(a_push_gives_its_options_or_no_refs)
{
    AUTO_JSON json_t *options =
        part_of(PUSH "\r\n", BYTES(DELETION "000bci.skip0006a\n0000PACK"), "push_options");
    assert_json(options, "[\"ci.skip\",\"a\"]");
    AUTO_JSON json_t *refs = refs_of(PUSH "\r\n", BYTES(DELETION));
    assert_int_equal(json_array_size(refs), 1);
    assert_null(refs_of(PUSH "\r\n", BYTES(DELETION "000bci.skip")));
    assert_null(refs_of(PUSH "\r\n", BYTES(DELETION "anything else")));
}

TEST(a_push_gives_all_of_its_refs_or_none)
{
    const struct slice body =
        BYTES("0035shallow " ONE "\n0068" ONE " " TWO " refs/heads/a\0 side"
              "0063" NONE " " ONE " refs/tags/v1\n0062" TWO " " NONE " refs/heads/b0000PACK");
    AUTO_JSON json_t *refs = refs_of(PUSH "\r\n", body);
    assert_json(refs, "[{\"name\":\"refs/heads/a\",\"old\":\"" ONE "\",\"new\":\"" TWO "\"},"
                      "{\"name\":\"refs/tags/v1\",\"new\":\"" ONE "\"},"
                      "{\"name\":\"refs/heads/b\",\"old\":\"" TWO "\"}]");
    for (size_t length = 0; length < body.length - strlen("PACK"); length++) {
        assert_null(refs_of(PUSH "\r\n", slice_upto(body, length)));
    }
    assert_null(refs_of("POST /upload HTTP/1.0\r\n\r\n", body));
    assert_null(refs_of(PUSH "Content-Encoding: br\r\n\r\n", body));

    unsigned char packed[KIB];
    z_stream stream = {.next_in = (const Bytef *)body.data,
                       .avail_in = (uInt)body.length,
                       .next_out = packed,
                       .avail_out = sizeof packed};
    require(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, 0) == Z_OK);
    require(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    AUTO_JSON json_t *unpacked =
        refs_of(PUSH "Content-Encoding: gzip\r\n\r\n", slice_make(packed, stream.total_out - 8));
    assert_true(json_equal(unpacked, refs));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_takes_its_normal_form_on_the_connections_host),
        cmocka_unit_test(what_could_be_read_in_two_ways_is_refused),
        cmocka_unit_test(headers_of_one_hop_are_dropped_and_repeated_ones_joined),
        cmocka_unit_test(chunks_give_the_same_body_however_they_arrive),
        cmocka_unit_test(malformed_or_endless_chunks_are_refused),
        cmocka_unit_test(a_push_gives_its_options_or_no_refs),
        cmocka_unit_test(a_push_gives_all_of_its_refs_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
