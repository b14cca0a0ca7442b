/*
 * What the web's protocols carry: a line that names the reader, and then its text. ID tokens,
 * sign-in cookies, server-sent events, X-Forwarded-For, models' tool calls, and web servers'
 * replies.
 */
#include <cjose/cjose.h>

#include "base/encoding.h"
#include "gateway/api/openai.h"
#include "gateway/auth/oidc_flow.h"
#include "gateway/auth/oidc_token.h"
#include "gateway/client/sse.h"
#include "gateway/http/remote_address.h"
#include "gateway/tools/http_request/message.h"
#include "tests/fuzz/fuzz.h"

#define ISSUER "https://id.example.org"
#define NOW_MS 1800000000000

DEFINE_CLEANUP(cleanup_header, cjose_header_t, cjose_header_release)
DEFINE_CLEANUP(cleanup_jws, cjose_jws_t, cjose_jws_release)

static struct oidc_provider {
    cjose_jwk_t *key;
    json_t *keys;
} provider;

static void make_provider(void)
{
    struct error error;
    cjose_err cause;
    json_t *key = NULL;
    provider.key = cjose_jwk_create_EC_random(CJOSE_JWK_EC_P_256, &cause);
    AUTO_FREE char *text = cjose_jwk_to_json(provider.key, false, &cause);
    insist_ok(json_parse_strict(slice_of(text), &key, &error));
    provider.keys = json_pack("{s[o]}", "keys", key);
}

static bool is_taken(struct slice token, json_t **claims)
{
    const struct id_token_expectation expected = {provider.keys, ISSUER, "assent",
                                                  "once",        NOW_MS, NOW_MS};
    struct error error;
    return accepted(id_token_check(token, &expected, claims, &error));
}

/* Lines: the claims, which get signed, and a header that is put in place of the signed one. */
static void check_token(struct slice text)
{
    if (provider.key == NULL) {
        make_provider();
    }
    cjose_err cause;
    const char *token = NULL;
    AUTO_JSON json_t *claims = NULL;
    insist(!is_taken(text, &claims));
    struct slice written = fuzz_next_line(&text);
    CLEANUP(cleanup_header) cjose_header_t *header = cjose_header_new(&cause);
    insist(cjose_header_set(header, CJOSE_HDR_ALG, CJOSE_HDR_ALG_ES256, &cause));
    CLEANUP(cleanup_jws)
    cjose_jws_t *jws =
        cjose_jws_sign(provider.key, header, (const uint8_t *)written.data, written.length, &cause);
    if (jws == NULL || !cjose_jws_export(jws, &token, &cause)) {
        return;
    }
    AUTO_BUFFER struct buffer forged = buffer_make(FUZZ_OUTPUT_LIMIT);
    base64_append(&forged, fuzz_next_line(&text), BASE64_URL);
    buffer_append_text(&forged, strchr(token, '.'));
    insist(slice_is(buffer_slice(&forged), token) || !is_taken(buffer_slice(&forged), &claims));
    if (is_taken(slice_of(token), &claims)) {
        insist(slice_is(json_get_slice(claims, "iss"), ISSUER));
        insist(slice_is(json_get_slice(claims, "nonce"), "once"));
        insist(json_number_value(json_object_get(claims, "exp")) * SECOND_MS >
               NOW_MS - ID_TOKEN_SKEW_MS);
        fuzz_reach();
    }
}

/* No cookie leads a browser off this site. */
static void check_cookie(struct slice text)
{
    struct error error;
    struct oidc_flow flow = {0};
    if (accepted(oidc_flow_read(fuzz_next_line(&text), NOW_MS, &flow, &error))) {
        insist(flow.next[0] == '/' && flow.next[1] != '/' &&
               strpbrk(flow.next, "\\\t\r\n") == NULL);
        fuzz_reach();
    }
}

static void read_events(struct slice text, size_t piece_length, struct buffer *events)
{
    AUTO_SSE_READER struct sse_reader reader = sse_reader_make(KIB);
    for (; text.length > 0; text = slice_from(text, piece_length)) {
        struct slice piece = slice_upto(text, piece_length);
        for (struct slice data; sse_next(&reader, &piece, &data);) {
            insist(data.length <= KIB);
            buffer_printf(events, "%zu:", data.length);
            buffer_append(events, data);
        }
    }
}

/* However the network cuts a stream, it holds the same events. */
static void check_events(struct slice text)
{
    AUTO_BUFFER struct buffer whole = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_BUFFER struct buffer cut = buffer_make(FUZZ_OUTPUT_LIMIT);
    read_events(text, text.length, &whole);
    read_events(text, 1 + text.length % 7, &cut);
    insist(slice_equal(buffer_slice(&whole), buffer_slice(&cut)));
    if (whole.length > 0) {
        fuzz_reach();
    }
}

/* Lines: a proxy's network, and what a client claims. That never outweighs the proxy's own word. */
static void check_forwarded(struct slice text)
{
    struct error error;
    struct networks proxies = {0};
    struct networks client = {0};
    insist_ok(networks_add(&client, slice_of("203.0.113.9"), &error));
    if (!accepted(networks_add(&proxies, fuzz_next_line(&text), &error)) ||
        networks_hold(&proxies, &client.items[0].address)) {
        return;
    }
    AUTO_BUFFER struct buffer hops = buffer_make(FUZZ_OUTPUT_LIMIT);
    buffer_append(&hops, fuzz_next_line(&text));
    remote_address_behind(&proxies, &proxies.items[0].address, buffer_slice(&hops));
    buffer_append_text(&hops, ", 203.0.113.9");
    struct host_address found =
        remote_address_behind(&proxies, &proxies.items[0].address, buffer_slice(&hops));
    insist(networks_hold(&client, &found));
    fuzz_reach();
}

/* A body is left alone, or becomes a submission. */
static void check_tool_call(struct slice text)
{
    struct error error;
    AUTO_JSON json_t *body = NULL;
    if (!accepted(json_parse_strict(text, &body, &error))) {
        return;
    }
    AUTO_JSON json_t *sent = json_deep_copy(body);
    if (accepted(openai_read_call(NULL, &body, &error)) && !json_same(body, sent)) {
        insist(json_is_string(json_object_get(body, "tool")));
        insist(json_is_object(json_object_get(body, "args")));
        fuzz_reach();
    }
}

/* Parts: header lines, and a body. Whatever they are, the result can be logged. */
static void check_reply(struct slice text)
{
    const struct scrubber no_secrets = {0};
    struct error error;
    struct http_client_response reply = {.stage = HTTP_STAGE_COMPLETE,
                                         .status = 200,
                                         .header_lines = buffer_make(FUZZ_OUTPUT_LIMIT),
                                         .body = buffer_make(FUZZ_OUTPUT_LIMIT)};
    AUTO_JSON json_t *result = NULL;
    AUTO_JSON json_t *stored = NULL;
    AUTO_BUFFER struct buffer written = buffer_make(FUZZ_OUTPUT_LIMIT);
    buffer_append(&reply.header_lines, fuzz_next_part(&text));
    buffer_append(&reply.body, text);
    insist_ok(message_result(&reply, &no_secrets, KIB, &result, &error));
    buffer_release(&reply.header_lines);
    buffer_release(&reply.body);
    json_append_canonical(&written, result);
    insist_ok(json_parse_stored(buffer_slice(&written), &stored, &error));
    insist(json_same(stored, result));
    fuzz_reach();
}

void fuzz_one(struct slice input)
{
    static const struct fuzz_reader readers[] = {
        {"token", check_token},    {"events", check_events}, {"forwarded", check_forwarded},
        {"call", check_tool_call}, {"cookie", check_cookie}, {"reply", check_reply},
    };
    fuzz_named_reader(input, readers, COUNT_OF(readers));
}
