/*
 * What other programs send: a line that names the reader, and then its text. MCP servers,
 * verifiers, web servers, browsers with a passkey, voters with a grant, and coding agents.
 */
#include "approvals/audit/assertion.h"
#include "approvals/audit/webauthn.h"
#include "approvals/model/grant_terms.h"
#include "base/text.h"
#include "gateway/cli/hook/patch.h"
#include "gateway/cli/hook/translate.h"
#include "gateway/mcp/client/answer_scan.h"
#include "gateway/mcp/client/connection.h"
#include "gateway/mcp/client/definitions.h"
#include "gateway/mcp/client/sanitize.h"
#include "gateway/mcp/client/validate.h"
#include "gateway/pipeline/verifiers/response.h"
#include "gateway/render/redact.h"
#include "policy/tool.h"
#include "tests/fuzz/fixtures.h"
#include "tests/fuzz/fuzz.h"

#define SECRET "s3cr3t/t0k3n+42"
#define SITE "example.org"

static const struct scrubber *scrubber_of_secret(void)
{
    static struct scrubber scrubber;
    struct error error;
    if (scrubber.spellings.count == 0) {
        insist_ok(scrubber_add(&scrubber, "Bearer " SECRET, &error));
    }
    return &scrubber;
}

/* The log can hold it: its canonical form is read back as the same, and has no secret. */
static void check_fit_for_log(const json_t *value)
{
    struct error error;
    AUTO_BUFFER struct buffer text = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_JSON json_t *stored = NULL;
    json_append_canonical(&text, value);
    insist_ok(json_parse_content(buffer_slice(&text), &stored, &error));
    AUTO_BUFFER struct buffer again = buffer_make(FUZZ_OUTPUT_LIMIT);
    json_append_canonical(&again, stored);
    insist(slice_equal(buffer_slice(&again), buffer_slice(&text)) &&
           !fuzz_contains(buffer_slice(&text), SECRET));
}

static void check_mcp_message(struct slice text)
{
    struct error error;
    struct answer_scan scan = {0};
    answer_scan_feed(&scan, text);
    insist(answer_scan_id(&scan) >= 0);
    AUTO_JSON json_t *message = NULL;
    if (!accepted(mcp_connection_parse(text, &message, &error))) {
        return;
    }
    AUTO_JSON json_t *clean = NULL;
    AUTO_JSON json_t *set = NULL;
    AUTO_STRINGS struct string_list skipped = {0};
    const json_t *result = json_object_get(message, "result");
    bool is_list = json_is_array(json_object_get(result, "tools"));
    if (mcp_connection_answered_id(message) == 0 || result == NULL ||
        !accepted(scrub_json_copy(scrubber_of_secret(), result, &clean, &error))) {
        return;
    }
    check_fit_for_log(clean);
    fuzz_reach();
    const json_t *listed = json_object_get(result, "tools");
    if (!is_list || !accepted(definitions_from_list("shop", scrubber_of_secret(), listed, &set,
                                                    &skipped, &error))) {
        return;
    }
    const char *name = NULL;
    json_t *tool = NULL;
    json_object_foreach (set, name, tool) {
        const json_t *definition = json_object_get(tool, "definition");
        insist(text_is_name(slice_of(name), TOOL_LONGEST_NAME - strlen("shop__"), "._-"));
        insist(validate_schema(json_object_get(definition, "inputSchema")));
    }
}

/* Nothing passes but the word "pass" in strict JSON. */
static void check_verdict(struct slice text)
{
    struct error error;
    AUTO_BUFFER struct buffer reply = buffer_make(VERIFIER_RESPONSE_LIMIT);
    AUTO_JSON json_t *body = NULL;
    buffer_append(&reply, text);
    struct verifier_response answer = verifier_response_read(&reply);
    AUTO_JSON json_t *finding = answer.finding;
    insist(answer.fault == NULL || answer.kind == VERDICT_ASK);
    insist(text_is_valid(json_slice(finding)));
    if (answer.kind == VERDICT_PASS) {
        insist_ok(json_parse_result(text, &body, &error));
        insist(slice_is(json_get_slice(body, "verdict"), "pass"));
        fuzz_reach();
    }
}

/* Whatever stands around the secret, it is gone from a reply and, once learnt, from a card. */
static void check_secrets(struct slice text)
{
    struct error error;
    AUTO_BUFFER struct buffer reply = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_BUFFER struct buffer shown = buffer_make(FUZZ_OUTPUT_LIMIT);
    buffer_append(&reply, slice_upto(text, text.length / 2));
    buffer_append_text(&reply, SECRET);
    buffer_append(&reply, slice_from(text, text.length / 2));
    insist_ok(scrub(scrubber_of_secret(), buffer_slice(&reply), reply.length, &shown, &error));
    insist(!fuzz_contains(buffer_slice(&shown), SECRET));

    AUTO_REDACTOR struct redactor redactor = {0};
    AUTO_JSON json_t *args = json_pack("{ss so}", "token", SECRET, "body", json_from_bytes(text));
    buffer_reset(&shown);
    insist_ok(redactor_learn(&redactor, args, &error));
    fuzz_reach();
    insist_ok(redact_text(&redactor, buffer_slice(&reply), reply.length, &shown, &error));
    insist(!fuzz_contains(buffer_slice(&shown), SECRET));
}

/* Lines: the client data, the passkey, and the authenticator data that follows the site's hash. */
static void check_passkey(struct slice text)
{
    const unsigned char present_and_verified = 0x05;
    const struct webauthn_expectation expected = {"webauthn.create", "https://" SITE, SITE};
    struct error error;
    struct hash site = hash_of(slice_of(SITE));
    struct slice client_data = fuzz_next_line(&text);
    struct slice passkey_text = fuzz_next_line(&text);
    AUTO_BUFFER struct buffer data = buffer_make(FUZZ_OUTPUT_LIMIT);
    buffer_append(&data, hash_slice(&site));
    buffer_append(&data, text);
    AUTO_JSON json_t *object =
        json_pack("{so* so*}", "client_data", webauthn_encode(client_data), "authenticator_data",
                  webauthn_encode(buffer_slice(&data)));
    AUTO_WEBAUTHN_RESPONSE struct webauthn_response response = {0};
    AUTO_JSON json_t *passkey = NULL;
    if (!accepted(webauthn_read_response(object, &expected, &response, &error))) {
        return;
    }
    insist((text.data[0] & present_and_verified) == present_and_verified);
    if (accepted(json_parse_strict(passkey_text, &passkey, &error)) &&
        accepted(webauthn_check_made(&response, passkey, &error)) &&
        accepted(webauthn_check_key(passkey, &error))) {
        insist(!accepted(webauthn_check_signature(passkey, &response, passkey, &error)));
        fuzz_reach();
    }
}

/* Each line that could be taken for a file's heading gives a write. Only links are looked up. */
static void check_patch(struct slice text)
{
    static const char *const headings[] = {
        "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "};
    struct error error;
    struct project project;
    AUTO_JSON json_t *writes = json_array();
    insist_ok(project_find(fixture_folder(), slice_of(fixture_folder()), &project, &error));
    if (!text_is_valid(text) || patch_split(&project, text, writes, &error) != STATUS_OK) {
        return;
    }
    size_t count = 0;
    while (text.length > 0) {
        struct slice line = slice_trim(fuzz_next_line(&text));
        for (size_t at = 0; at < COUNT_OF(headings); at++) {
            count += slice_starts_with(line, headings[at]);
        }
    }
    insist(json_array_size(writes) == count);
    fuzz_reach();
}

/* No event gets by without something being decided. */
static void check_hook(struct slice text)
{
    struct error error;
    AUTO_JSON json_t *event = NULL;
    AUTO_JSON json_t *requests = NULL;
    if (accepted(json_parse_strict(text, &event, &error)) &&
        hook_translate(event, fixture_folder(), &requests, &error) == STATUS_OK) {
        insist(json_is_string(json_object_get(json_array_get(requests, 0), "tool")));
        fuzz_reach();
    }
}

/* A second voter can agree to the very same terms. */
static void check_grant(struct slice text)
{
    struct error error;
    AUTO_JSON json_t *offer = NULL;
    AUTO_JSON json_t *terms = NULL;
    AUTO_JSON json_t *again = NULL;
    if (accepted(json_parse_strict(text, &offer, &error)) &&
        accepted(grant_terms_read(offer, &terms, &error))) {
        AUTO_JSON json_t *shown = grant_terms_to_offer(terms);
        insist_ok(grant_terms_read(shown, &again, &error));
        insist(json_same(terms, again));
        fuzz_reach();
    }
}

/* Lines: what a stranger sends to sign in, and the passkey that it is checked against. */
static void check_assertion(struct slice text)
{
    const struct webauthn_expectation expected = {"webauthn.get", "https://" SITE, SITE};
    struct error error;
    AUTO_JSON json_t *assertion = NULL;
    AUTO_JSON json_t *passkey = NULL;
    AUTO_WEBAUTHN_RESPONSE struct webauthn_response response = {0};
    if (accepted(json_parse_strict(fuzz_next_line(&text), &assertion, &error)) &&
        accepted(assertion_check_shape(assertion, &error)) &&
        accepted(webauthn_read_response(assertion, &expected, &response, &error)) &&
        accepted(webauthn_check_backup_flags(&response, &error)) &&
        accepted(json_parse_strict(text, &passkey, &error)) &&
        accepted(webauthn_check_key(passkey, &error))) {
        insist(!accepted(webauthn_check_signature(passkey, &response, assertion, &error)));
        fuzz_reach();
    }
}

void fuzz_one(struct slice input)
{
    static const struct fuzz_reader readers[] = {
        {"mcp", check_mcp_message}, {"verdict", check_verdict},     {"secrets", check_secrets},
        {"passkey", check_passkey}, {"patch", check_patch},         {"hook", check_hook},
        {"grant", check_grant},     {"assertion", check_assertion},
    };
    fuzz_named_reader(input, readers, COUNT_OF(readers));
}
