#include "approvals/audit/webauthn.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include "base/encoding.h"

/* Authenticator data: a hash of the site, flags and a counter; at enrolment, then the credential.
 */
#define FLAGS_AT 32
#define COUNTER_AT 33
#define HEAD_SIZE 37
#define ID_LENGTH_AT 53
#define ID_AT 55

#define FLAG_PRESENT 0x01
#define FLAG_VERIFIED 0x04
#define FLAG_MAY_BE_BACKED_UP 0x08
#define FLAG_IS_BACKED_UP 0x10
#define FLAG_HAS_CREDENTIAL 0x40

#define FEWEST_RSA_BITS 2048
#define MOST_RSA_BITS 8192

DEFINE_CLEANUP(cleanup_key, EVP_PKEY, EVP_PKEY_free)
DEFINE_CLEANUP(cleanup_verifier, EVP_MD_CTX, EVP_MD_CTX_free)

void webauthn_response_release(struct webauthn_response *response)
{
    buffer_release(&response->client_data);
    buffer_release(&response->authenticator_data);
}

json_t *webauthn_encode(struct slice bytes)
{
    AUTO_BUFFER struct buffer text = buffer_make(WEBAUTHN_FIELD_LIMIT);
    base64_append(&text, bytes, BASE64_URL);
    return text.fault == STATUS_OK ? json_string(buffer_text(&text)) : NULL;
}

static enum status decode(const json_t *object, const char *field, struct buffer *bytes,
                          struct error *error)
{
    *bytes = buffer_make(WEBAUTHN_FIELD_LIMIT);
    enum status status = base64_decode(json_get_slice(object, field), BASE64_URL, bytes, error);
    if (status != STATUS_OK && !status_is_fault(status)) {
        return fail(error, STATUS_INVALID, "\"%s\" is not base64url without padding", field);
    }
    return status;
}

static uint32_t read_big_endian(struct slice bytes)
{
    uint32_t number = 0;
    for (size_t at = 0; at < bytes.length; at++) {
        number = number << 8 | (unsigned char)bytes.data[at];
    }
    return number;
}

static uint32_t number_at(struct slice bytes, size_t offset, size_t width)
{
    return read_big_endian(slice_upto(slice_from(bytes, offset), width));
}

static enum status read_client_data(const struct webauthn_expectation *expected,
                                    struct webauthn_response *response, struct error *error)
{
    AUTO_JSON json_t *client = NULL;
    enum status status = json_parse_strict(buffer_slice(&response->client_data), &client, error);
    if (status != STATUS_OK) {
        return fail_within(error, status_is_fault(status) ? status : STATUS_INVALID, "client_data");
    }
    if (!slice_is(json_get_slice(client, "type"), expected->type)) {
        return fail(error, STATUS_FORBIDDEN, "the client data's type is not %s", expected->type);
    }
    if (!slice_is(json_get_slice(client, "origin"), expected->origin)) {
        return fail(error, STATUS_FORBIDDEN, "the passkey was used on another origin than %s",
                    expected->origin);
    }
    const json_t *cross_origin = json_object_get(client, "crossOrigin");
    if ((cross_origin != NULL && !json_is_false(cross_origin)) ||
        json_object_get(client, "topOrigin") != NULL) {
        return fail(error, STATUS_FORBIDDEN, "the passkey was used inside another site's frame");
    }
    AUTO_BUFFER struct buffer challenge = {0};
    TRY(decode(client, "challenge", &challenge, error));
    if (challenge.length != HASH_SIZE) {
        return fail(error, STATUS_FORBIDDEN, "the challenge is not one that Assent issues");
    }
    memcpy(response->challenge.bytes, challenge.data, HASH_SIZE);
    return STATUS_OK;
}

static enum status read_authenticator_data(const struct webauthn_expectation *expected,
                                           struct webauthn_response *response, struct error *error)
{
    struct slice data = buffer_slice(&response->authenticator_data);
    if (data.length < HEAD_SIZE) {
        return fail(error, STATUS_INVALID, "\"authenticator_data\" is too short");
    }
    struct hash site = hash_of(slice_of(expected->rp_id));
    if (!slice_equal(slice_upto(data, HASH_SIZE), hash_slice(&site))) {
        return fail(error, STATUS_FORBIDDEN, "the passkey is for another site than %s",
                    expected->rp_id);
    }
    uint32_t flags = number_at(data, FLAGS_AT, 1);
    if ((flags & FLAG_PRESENT) == 0) {
        return fail(error, STATUS_FORBIDDEN, "the authenticator saw nobody present");
    }
    if ((flags & FLAG_VERIFIED) == 0) {
        return fail(error, STATUS_FORBIDDEN,
                    "the authenticator did not verify its user by a PIN or a biometric");
    }
    response->counter = number_at(data, COUNTER_AT, sizeof response->counter);
    return STATUS_OK;
}

enum status webauthn_read_response(const json_t *object,
                                   const struct webauthn_expectation *expected,
                                   struct webauthn_response *response, struct error *error)
{
    TRY(decode(object, "client_data", &response->client_data, error));
    TRY(decode(object, "authenticator_data", &response->authenticator_data, error));
    TRY(read_client_data(expected, response, error));
    return read_authenticator_data(expected, response, error);
}

enum status webauthn_check_backup_flags(const struct webauthn_response *response,
                                        struct error *error)
{
    uint32_t flags = number_at(buffer_slice(&response->authenticator_data), FLAGS_AT, 1);
    if ((flags & (FLAG_MAY_BE_BACKED_UP | FLAG_IS_BACKED_UP)) == FLAG_IS_BACKED_UP) {
        return fail(error, STATUS_FORBIDDEN,
                    "the authenticator says that the passkey is backed up, and that it cannot be");
    }
    return STATUS_OK;
}

enum status webauthn_check_made(const struct webauthn_response *response, const json_t *passkey,
                                struct error *error)
{
    AUTO_BUFFER struct buffer id = {0};
    TRY(decode(passkey, "id", &id, error));
    struct slice data = buffer_slice(&response->authenticator_data);
    if (id.length == 0 || (number_at(data, FLAGS_AT, 1) & FLAG_HAS_CREDENTIAL) == 0 ||
        number_at(data, ID_LENGTH_AT, ID_AT - ID_LENGTH_AT) != id.length ||
        !slice_equal(slice_upto(slice_from(data, ID_AT), id.length), buffer_slice(&id))) {
        return fail(error, STATUS_INVALID, "\"id\" is not the credential that was made");
    }
    return STATUS_OK;
}

static bool key_fits(const EVP_PKEY *key, int64_t algorithm)
{
    char curve[32] = "";
    switch (algorithm) {
    case WEBAUTHN_ES256:
        return EVP_PKEY_is_a(key, "EC") &&
               EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL) &&
               strcmp(curve, SN_X9_62_prime256v1) == 0;
    case WEBAUTHN_ED25519:
        return EVP_PKEY_is_a(key, "ED25519");
    case WEBAUTHN_RS256:
        return EVP_PKEY_is_a(key, "RSA") && EVP_PKEY_get_bits(key) >= FEWEST_RSA_BITS &&
               EVP_PKEY_get_bits(key) <= MOST_RSA_BITS;
    default:
        return false;
    }
}

static enum status read_key(const json_t *passkey, EVP_PKEY **key, struct error *error)
{
    AUTO_BUFFER struct buffer der = {0};
    TRY(decode(passkey, "public_key", &der, error));
    const unsigned char *start = (const unsigned char *)buffer_text(&der);
    const unsigned char *end = start;
    *key = d2i_PUBKEY(NULL, &end, (long)der.length);
    bool fits = *key != NULL && end == start + der.length &&
                key_fits(*key, json_get_integer(passkey, "algorithm"));
    ERR_clear_error();
    if (!fits) {
        return fail(error, STATUS_INVALID,
                    "\"public_key\" must be SPKI and fit \"algorithm\": -7 for P-256, -8 for "
                    "Ed25519, or -257 for RSA of %d to %d bits",
                    FEWEST_RSA_BITS, MOST_RSA_BITS);
    }
    return STATUS_OK;
}

enum status webauthn_check_key(const json_t *passkey, struct error *error)
{
    CLEANUP(cleanup_key) EVP_PKEY *key = NULL;
    return read_key(passkey, &key, error);
}

enum status webauthn_check_signature(const json_t *passkey,
                                     const struct webauthn_response *response, const json_t *object,
                                     struct error *error)
{
    CLEANUP(cleanup_key) EVP_PKEY *key = NULL;
    TRY(read_key(passkey, &key, error));
    AUTO_BUFFER struct buffer signature = {0};
    TRY(decode(object, "signature", &signature, error));

    struct hash client_hash = hash_of(buffer_slice(&response->client_data));
    AUTO_BUFFER struct buffer message = buffer_make(WEBAUTHN_FIELD_LIMIT + HASH_SIZE);
    buffer_append(&message, buffer_slice(&response->authenticator_data));
    buffer_append(&message, hash_slice(&client_hash));
    TRY(buffer_check(&message, error));

    CLEANUP(cleanup_verifier) EVP_MD_CTX *verifier = EVP_MD_CTX_new();
    if (verifier == NULL) {
        return fail_memory(error);
    }
    const EVP_MD *digest = EVP_PKEY_is_a(key, "ED25519") ? NULL : EVP_sha256();
    bool holds =
        EVP_DigestVerifyInit(verifier, NULL, digest, NULL, key) == 1 &&
        EVP_DigestVerify(verifier, (const unsigned char *)buffer_text(&signature), signature.length,
                         (const unsigned char *)message.data, message.length) == 1;
    ERR_clear_error();
    return holds ? STATUS_OK : fail(error, STATUS_FORBIDDEN, "the signature is not this passkey's");
}
