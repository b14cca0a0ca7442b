/* The parts of WebAuthn that enrolment, sign-ins and votes share: keys, and what a browser hands
 * back. */
#pragma once

#include "base/crypto.h"
#include "base/json.h"

#define WEBAUTHN_FIELD_LIMIT (8 * KIB) /* of each binary value, as base64url */

/* COSE's numbers. */
enum webauthn_algorithm {
    WEBAUTHN_ES256 = -7,
    WEBAUTHN_ED25519 = -8,
    WEBAUTHN_RS256 = -257,
};

/* `client_data` and `authenticator_data` of a response, decoded. */
struct webauthn_response {
    struct buffer client_data;
    struct buffer authenticator_data;
    struct hash challenge; /* which the client data names */
    uint32_t counter;
};

void webauthn_response_release(struct webauthn_response *response);
#define AUTO_WEBAUTHN_RESPONSE CLEANUP(webauthn_response_release)

struct webauthn_expectation {
    const char *type; /* "webauthn.create" or "webauthn.get" */
    const char *origin;
    const char *rp_id;
};

/*
 * Fills a zeroed response from `object`. STATUS_FORBIDDEN unless it was made on the expected site,
 * outside any foreign frame, for a person who was present and verified.
 */
MUST_CHECK enum status webauthn_read_response(const json_t *object,
                                              const struct webauthn_expectation *expected,
                                              struct webauthn_response *response,
                                              struct error *error);

/* STATUS_FORBIDDEN if they contradict each other. Logged votes are not held to this. */
MUST_CHECK enum status webauthn_check_backup_flags(const struct webauthn_response *response,
                                                   struct error *error);

/* STATUS_INVALID unless the response made the credential whose `id` is in `passkey`. */
MUST_CHECK enum status webauthn_check_made(const struct webauthn_response *response,
                                           const json_t *passkey, struct error *error);

/* STATUS_INVALID unless the passkey's `public_key` (SPKI) is fit for its `algorithm`. */
MUST_CHECK enum status webauthn_check_key(const json_t *passkey, struct error *error);

/* STATUS_FORBIDDEN unless the `signature` of `object` is the passkey's, over the response. */
MUST_CHECK enum status webauthn_check_signature(const json_t *passkey,
                                                const struct webauthn_response *response,
                                                const json_t *object, struct error *error);

/* A new string holding the bytes in base64url. NULL without memory. */
json_t *webauthn_encode(struct slice bytes);
