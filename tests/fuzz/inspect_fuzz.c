/* What the proxy reads on an inspected connection: a request with its body, or a server's reply. */
#include "base/http_header.h"
#include "base/text.h"
#include "sandbox/egress/inspect/chunks.h"
#include "sandbox/egress/inspect/git_push.h"
#include "sandbox/egress/inspect/reply.h"
#include "sandbox/egress/parse/http_head.h"
#include "tests/fuzz/fuzz.h"

#define SECRET "tok-5f2a9c81d7e3b604"

/* Feeds it `step` bytes at a time. Whether it is a whole body. */
static bool dechunk(struct slice text, size_t step, struct buffer *body)
{
    struct error error;
    struct chunks chunks = {0};
    for (size_t come = step; chunks.stage != CHUNKS_ENDED;) {
        struct slice input = slice_upto(text, come);
        struct slice data;
        if (!accepted(chunks_take(&chunks, &input, step, &data, &error)) ||
            (data.length == 0 && chunks.stage != CHUNKS_ENDED && come >= text.length)) {
            return false;
        }
        buffer_append(body, data);
        text = slice_from(text, (size_t)(input.data - text.data));
        come = input.length + step;
    }
    return true;
}

/* The server hears of no other host, and can find no other headers or length than the rules did. */
static void check_head(const struct request_head *head)
{
    struct error error;
    AUTO_URL struct url again = {0};
    insist(slice_starts_with(slice_of(head->url.text), "https://api.test/"));
    insist_ok(url_parse(slice_of(head->url.text), &again, &error));
    insist(strcmp(again.text, head->url.text) == 0);
    insist(!head->is_chunked || head->body_bytes == 0);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (head->headers, name, value) {
        insist(text_is_name(slice_of(name), FUZZ_INPUT_LIMIT, HEADER_TOKEN_MARKS));
        insist(!header_value_lists(slice_of("host,content-length,transfer-encoding,upgrade"),
                                   slice_of(name)));
        insist(header_value_is_valid(json_slice(value)) && text_is_valid(json_slice(value)));
        insist(slice_equal(request_head_find(head, name), json_slice(value)));
    }
}

static void check_request(struct slice text)
{
    static const struct inspected_connection CONNECTION = {
        .host = {.name = "api.test"}, .port = 443, .is_tls = true};
    struct error error;
    AUTO_REQUEST_HEAD struct request_head head = {0};
    size_t size = http_head_size(text);
    if (!accepted(request_head_parse(slice_upto(text, size), &CONNECTION, &head, &error))) {
        return;
    }
    check_head(&head);
    struct slice body = slice_from(text, size);
    AUTO_BUFFER struct buffer at_once = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_BUFFER struct buffer in_bits = buffer_make(FUZZ_OUTPUT_LIMIT);
    if (head.is_chunked) {
        bool is_whole = dechunk(body, FUZZ_INPUT_LIMIT, &at_once);
        insist(dechunk(body, 3, &in_bits) == is_whole);
        insist(slice_equal(buffer_slice(&at_once), buffer_slice(&in_bits)));
        body = buffer_slice(&at_once);
    }
    AUTO_JSON json_t *args = json_object();
    insist_ok(git_push_describe(&head, body, args, &error));
    const json_t *refs = json_object_get(args, "refs");
    for (size_t at = 0; at < json_array_size(refs); at++) {
        insist(text_is_valid(json_get_slice(json_array_get(refs, at), "name")));
    }
    fuzz_reach();
}

/* The client gets one head and one whole body, and the secret in neither. */
static void check_reply(struct slice text)
{
    struct error error;
    AUTO_SCRUBBER struct scrubber scrubber = {0};
    insist_ok(scrubber_add(&scrubber, SECRET, &error));
    AUTO_REPLY struct reply reply = reply_make(&scrubber);
    AUTO_HTTP_CLIENT struct http_client server = {
        .response = {.status = 200,
                     .status_line = buffer_make(FUZZ_INPUT_LIMIT),
                     .header_lines = buffer_make(FUZZ_INPUT_LIMIT)}};
    buffer_append(&server.response.status_line, slice_trim(fuzz_next_line(&text)));
    buffer_append(&server.response.header_lines, fuzz_next_part(&text));
    const struct request_head request = {.method = "GET"};
    if (reply_begin(&reply, &request, &server.response, false, &error) != STATUS_OK) {
        insist(reply.out.length == 0);
        return;
    }
    size_t size = reply.out.length;
    insist(http_head_size(buffer_slice(&reply.out)) == size);
    insist(!fuzz_contains(buffer_slice(&reply.out), SECRET));
    if (reply.framing != REPLY_CHUNKED) {
        return;
    }
    insist_ok(reply_add(&reply, slice_upto(text, text.length / 2), &error));
    insist_ok(reply_add(&reply, slice_from(text, text.length / 2), &error));
    insist_ok(reply_end(&reply, &error));
    AUTO_BUFFER struct buffer body = buffer_make(FUZZ_OUTPUT_LIMIT);
    insist(dechunk(slice_from(buffer_slice(&reply.out), size), FUZZ_OUTPUT_LIMIT, &body));
    insist(!fuzz_contains(buffer_slice(&body), SECRET));
    fuzz_reach();
}

void fuzz_one(struct slice input)
{
    static const struct fuzz_reader READERS[] = {{"request", check_request},
                                                 {"reply", check_reply}};
    fuzz_named_reader(input, READERS, COUNT_OF(READERS));
}
