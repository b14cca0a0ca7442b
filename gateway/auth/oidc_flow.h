/*
 * One browser's way to the provider and back.
 *
 * The flow lives in a cookie, so that strangers who start one cost the gateway nothing and any node
 * can finish it. Its state, nonce and PKCE verifier are each derived from the whole cookie: a
 * changed cookie is another flow.
 */
#pragma once

#include "base/clock.h"
#include "gateway/auth/ticket.h"

#define OIDC_FLOW_LIFE_MS (10 * MINUTE_MS)
#define OIDC_FLOW_NEXT_LIMIT 1024

struct oidc_flow {
    int64_t started_ms;
    char next[OIDC_FLOW_NEXT_LIMIT + 1]; /* the path to go to afterwards */
    struct ticket_secret state;
    struct ticket_secret nonce;
    struct ticket_secret verifier;
};

/* Appends the cookie of a new flow. STATUS_INVALID unless `next` is a path on this site. */
MUST_CHECK enum status oidc_flow_begin(struct slice next, int64_t now_ms, struct buffer *cookie,
                                       struct error *error);

/* STATUS_UNAUTHENTICATED for a cookie that is missing, malformed or too old. */
MUST_CHECK enum status oidc_flow_read(struct slice cookie, int64_t now_ms, struct oidc_flow *flow,
                                      struct error *error);

/* Notes that the flow has come back with a token. STATUS_UNAUTHENTICATED the second time. */
MUST_CHECK enum status oidc_flow_finish(struct transaction *transaction,
                                        const struct oidc_flow *flow, struct error *error);
