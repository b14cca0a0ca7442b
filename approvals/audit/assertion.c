#include "approvals/audit/assertion.h"

#define PURPOSE "assent.vote.v1"
#define NONCE_LIMIT 128

enum status assertion_challenge(const struct signed_vote *vote, const char *nonce,
                                struct hash *challenge, struct error *error)
{
    AUTO_JSON json_t *statement = NULL;
    TRY(json_yield(&statement,
                   json_pack("{ss ss ss ss ss ss sO*}", "purpose", PURPOSE, "nonce", nonce, "voter",
                             vote->voter, "action", vote->action, "digest", vote->digest, "verdict",
                             vote->approves ? "approve" : "reject", "grant", vote->grant),
                   error));
    AUTO_BUFFER struct buffer text = buffer_make(MIB);
    json_append_canonical(&text, statement);
    TRY(buffer_check(&text, error));
    *challenge = hash_of(buffer_slice(&text));
    return STATUS_OK;
}

json_t *assertion_find_passkey(const json_t *identity, struct slice id)
{
    size_t at = 0;
    json_t *passkey = NULL;
    json_array_foreach (json_object_get(identity, "passkeys"), at, passkey) {
        if (slice_equal(json_get_slice(passkey, "id"), id)) {
            return passkey;
        }
    }
    return NULL;
}

bool assertion_passkey_counts(const json_t *passkey, const struct signed_vote *vote)
{
    int64_t record = json_get_integer(passkey, "record");
    return record > 0 && record < vote->submitted_record;
}

enum status assertion_check_shape(const json_t *assertion, struct error *error)
{
    static const struct json_field fields[] = {
        {"nonce", KIND_STRING, true, NONCE_LIMIT},
        {"id", KIND_STRING, true, WEBAUTHN_FIELD_LIMIT},
        {"client_data", KIND_STRING, true, WEBAUTHN_FIELD_LIMIT},
        {"authenticator_data", KIND_STRING, true, WEBAUTHN_FIELD_LIMIT},
        {"signature", KIND_STRING, true, WEBAUTHN_FIELD_LIMIT},
        {"user_handle", KIND_STRING, false, NONCE_LIMIT},
    };
    enum status status = json_check_fields(assertion, fields, COUNT_OF(fields), error);
    return status == STATUS_OK ? status : fail_within(error, status, "assertion");
}

static enum status check_owner(const json_t *passkey, const struct signed_vote *vote,
                               const json_t *assertion, struct error *error)
{
    AUTO_JSON json_t *handle = NULL;
    TRY(json_yield(&handle, webauthn_encode(slice_of(vote->voter)), error));
    struct slice claimed = json_get_slice(assertion, "user_handle");
    if (passkey == NULL || (claimed.length > 0 && !slice_equal(claimed, json_slice(handle)))) {
        return fail(error, STATUS_FORBIDDEN, "this passkey is not one of the voter's");
    }
    if (!assertion_passkey_counts(passkey, vote)) {
        return fail(error, STATUS_FORBIDDEN,
                    "this passkey was enrolled after the action was submitted");
    }
    return STATUS_OK;
}

enum status assertion_check(const json_t *identity, const struct signed_vote *vote,
                            const json_t *assertion, struct assertion_facts *facts,
                            struct error *error)
{
    TRY(assertion_check_shape(assertion, error));
    if (vote->digest == NULL) {
        return fail(error, STATUS_INVALID, "a signed vote needs its \"digest\"");
    }
    const json_t *passkey = assertion_find_passkey(identity, json_get_slice(assertion, "id"));
    TRY(check_owner(passkey, vote, assertion, error));

    const struct webauthn_expectation expected = {
        .type = "webauthn.get",
        .origin = json_get_text(passkey, "origin"),
        .rp_id = json_get_text(passkey, "rp_id"),
    };
    if (expected.origin == NULL || expected.rp_id == NULL) {
        return fail(error, STATUS_INVALID, "the passkey names no site");
    }
    AUTO_WEBAUTHN_RESPONSE struct webauthn_response response = {0};
    TRY(webauthn_read_response(assertion, &expected, &response, error));
    TRY(assertion_challenge(vote, json_get_text(assertion, "nonce"), &facts->challenge, error));
    if (!hash_equal(&facts->challenge, &response.challenge)) {
        return fail(
            error, STATUS_FORBIDDEN,
            "the passkey signed something other than this action, digest, verdict and grant");
    }
    facts->passkey_record = json_get_integer(passkey, "record");
    facts->counter = response.counter;
    return webauthn_check_signature(passkey, &response, assertion, error);
}
