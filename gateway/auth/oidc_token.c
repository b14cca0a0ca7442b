#include "gateway/auth/oidc_token.h"

#include <cjose/cjose.h>
#include <openssl/err.h>

#include "base/encoding.h"

#define FEWEST_RSA_BITS 2048
#define MOST_KEYS 64

#define refuse(error, ...) fail((error), STATUS_UNAUTHENTICATED, "the ID token " __VA_ARGS__)

DEFINE_CLEANUP(cleanup_jws, cjose_jws_t, cjose_jws_release)
DEFINE_CLEANUP(cleanup_jwk, cjose_jwk_t, cjose_jwk_release)

static enum status read_part(struct slice encoded, json_t **object, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(ID_TOKEN_LIMIT);
    enum status status = base64_decode(encoded, BASE64_URL, &text, error);
    if (status == STATUS_OK) {
        status = json_parse_strict(buffer_slice(&text), object, error);
    }
    if (status_is_fault(status)) {
        return status;
    }
    return status == STATUS_OK && json_is_object(*object) ? STATUS_OK
                                                          : refuse(error, "is malformed");
}

static bool allows(const json_t *object, const char *field, struct slice value)
{
    return json_object_get(object, field) == NULL ||
           slice_equal(json_get_slice(object, field), value);
}

/* Only its public members, and only for the one algorithm that its type goes with. Else NULL. */
static json_t *usable_key(const json_t *key, const json_t *header)
{
    struct slice algorithm = json_get_slice(header, "alg");
    struct slice type = json_get_slice(key, "kty");
    if (!allows(header, "kid", json_get_slice(key, "kid")) || !allows(key, "alg", algorithm) ||
        !allows(key, "use", slice_of("sig"))) {
        return NULL;
    }
    if (slice_is(algorithm, "RS256") && slice_is(type, "RSA") &&
        json_get_slice(key, "n").length * 6 >= FEWEST_RSA_BITS) {
        return json_pack("{ss ss ss}", "kty", "RSA", "n", json_get_text(key, "n"), "e",
                         json_get_text(key, "e"));
    }
    if (slice_is(algorithm, "ES256") && slice_is(type, "EC") &&
        slice_is(json_get_slice(key, "crv"), "P-256")) {
        return json_pack("{ss ss ss ss}", "kty", "EC", "crv", "P-256", "x", json_get_text(key, "x"),
                         "y", json_get_text(key, "y"));
    }
    return NULL;
}

static bool is_signed_by(struct slice token, json_t *key)
{
    cjose_err ignored;
    CLEANUP(cleanup_jwk) cjose_jwk_t *jwk = cjose_jwk_import_json(key, &ignored);
    CLEANUP(cleanup_jws) cjose_jws_t *jws = cjose_jws_import(token.data, token.length, &ignored);
    bool holds = jwk != NULL && jws != NULL && cjose_jws_verify(jws, jwk, &ignored);
    ERR_clear_error();
    return holds;
}

static enum status check_signature(struct slice token, const json_t *header, const json_t *keys,
                                   struct error *error)
{
    struct slice algorithm = json_get_slice(header, "alg");
    if (!slice_is(algorithm, "RS256") && !slice_is(algorithm, "ES256")) {
        return refuse(error, "is not signed with RS256 or ES256");
    }
    if (json_object_get(header, "crit") != NULL) {
        return refuse(error, "has critical extensions");
    }
    const json_t *listed = json_object_get(keys, "keys");
    for (size_t at = 0; at < json_array_size(listed) && at < MOST_KEYS; at++) {
        AUTO_JSON json_t *key = usable_key(json_array_get(listed, at), header);
        if (key != NULL && is_signed_by(token, key)) {
            return STATUS_OK;
        }
    }
    return refuse(error, "is not signed by a key of the provider's");
}

static bool is_for(const json_t *claims, const char *client_id)
{
    const json_t *audience = json_object_get(claims, "aud");
    bool is_named = slice_is(json_slice(audience), client_id);
    size_t at = 0;
    json_t *one = NULL;
    json_array_foreach (audience, at, one) {
        is_named = is_named || slice_is(json_slice(one), client_id);
    }
    bool needs_party = json_array_size(audience) > 1 || json_object_get(claims, "azp") != NULL;
    return is_named && (!needs_party || slice_is(json_get_slice(claims, "azp"), client_id));
}

static double time_ms(const json_t *claim)
{
    return json_number_value(claim) * (double)SECOND_MS;
}

static enum status check_times(const json_t *claims, const struct id_token_expectation *expected,
                               struct error *error)
{
    const json_t *expires = json_object_get(claims, "exp");
    const json_t *issued = json_object_get(claims, "iat");
    const json_t *starts = json_object_get(claims, "nbf");
    if (!json_is_number(expires) || !json_is_number(issued) ||
        (starts != NULL && !json_is_number(starts))) {
        return refuse(error, "lacks its times");
    }
    if (time_ms(expires) <= (double)(expected->now_ms - ID_TOKEN_SKEW_MS)) {
        return refuse(error, "has expired");
    }
    double latest_ms = (double)(expected->now_ms + ID_TOKEN_SKEW_MS);
    if (time_ms(issued) > latest_ms || time_ms(starts) > latest_ms) {
        return refuse(error, "is not valid yet; compare the provider's clock with this one");
    }
    if (time_ms(issued) < (double)(expected->started_ms - ID_TOKEN_SKEW_MS)) {
        return refuse(error, "is older than this sign-in");
    }
    return STATUS_OK;
}

static enum status check_claims(const json_t *claims, const struct id_token_expectation *expected,
                                struct error *error)
{
    if (!slice_is(json_get_slice(claims, "iss"), expected->issuer)) {
        return refuse(error, "is from another issuer");
    }
    if (!is_for(claims, expected->client_id)) {
        return refuse(error, "is for another client");
    }
    TRY(check_times(claims, expected, error));
    if (!slice_is(json_get_slice(claims, "nonce"), expected->nonce)) {
        return refuse(error, "has another sign-in's nonce");
    }
    struct slice subject = json_get_slice(claims, "sub");
    if (subject.length == 0 || subject.length > ID_TOKEN_SUBJECT_LIMIT) {
        return refuse(error, "has no subject of 1 to %d bytes", ID_TOKEN_SUBJECT_LIMIT);
    }
    return STATUS_OK;
}

enum status id_token_check(struct slice token, const struct id_token_expectation *expected,
                           json_t **claims, struct error *error)
{
    struct slice rest = token;
    struct slice encoded_header;
    struct slice encoded_claims;
    if (token.length > ID_TOKEN_LIMIT || !slice_cut(&rest, '.', &encoded_header) ||
        !slice_cut(&rest, '.', &encoded_claims) || memchr(rest.data, '.', rest.length) != NULL) {
        return refuse(error, "is malformed");
    }
    AUTO_JSON json_t *header = NULL;
    AUTO_JSON json_t *found = NULL;
    TRY(read_part(encoded_header, &header, error));
    TRY(check_signature(token, header, expected->keys, error));
    TRY(read_part(encoded_claims, &found, error));
    TRY(check_claims(found, expected, error));
    *claims = TAKE(found);
    return STATUS_OK;
}
