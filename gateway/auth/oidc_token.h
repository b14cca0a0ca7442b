/* Checking an OpenID Connect ID token. No network and no clock. */
#pragma once

#include "base/clock.h"
#include "base/json.h"

#define ID_TOKEN_LIMIT (128 * KIB)
#define ID_TOKEN_SUBJECT_LIMIT 255
#define ID_TOKEN_SKEW_MS MINUTE_MS /* that the provider's clock may differ by */

struct id_token_expectation {
    const json_t *keys; /* the provider's JWK set */
    const char *issuer;
    const char *client_id;
    const char *nonce;
    int64_t started_ms; /* when the flow began: no token for it is older */
    int64_t now_ms;
};

/* Gives the claims, which have a `sub`. Else STATUS_UNAUTHENTICATED, with the cause. */
MUST_CHECK enum status id_token_check(struct slice token,
                                      const struct id_token_expectation *expected, json_t **claims,
                                      struct error *error);
