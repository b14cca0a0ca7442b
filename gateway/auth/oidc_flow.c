#include "gateway/auth/oidc_flow.h"

#include <inttypes.h>

#include "base/encoding.h"
#include "base/text.h"

#define NODE_SKEW_MS MINUTE_MS

static bool is_local_path(struct slice path)
{
    return slice_starts_with(path, "/") && !slice_starts_with(path, "//") &&
           text_is_name(path, OIDC_FLOW_NEXT_LIMIT, "/._-~%?&=#+,:@");
}

enum status oidc_flow_begin(struct slice next, int64_t now_ms, struct buffer *cookie,
                            struct error *error)
{
    if (!is_local_path(next)) {
        return fail(error, STATUS_INVALID, "\"next\" is a path on this site, of up to %d bytes",
                    OIDC_FLOW_NEXT_LIMIT);
    }
    AUTO_TICKET_SECRET struct ticket_secret secret = {0};
    TRY(ticket_secret_make(&secret, error));
    buffer_printf(cookie, "%s.%" PRId64 ".", secret.text, now_ms);
    base64_append(cookie, next, BASE64_URL);
    return buffer_check(cookie, error);
}

enum status oidc_flow_read(struct slice cookie, int64_t now_ms, struct oidc_flow *flow,
                           struct error *error)
{
    struct slice rest = cookie;
    struct slice secret;
    struct slice digits;
    uint64_t started_ms = 0;
    AUTO_BUFFER struct buffer next = buffer_make(OIDC_FLOW_NEXT_LIMIT);
    if (!slice_cut(&rest, '.', &secret) || !slice_cut(&rest, '.', &digits) ||
        !slice_to_unsigned(digits, (uint64_t)(now_ms + NODE_SKEW_MS), &started_ms) ||
        now_ms - (int64_t)started_ms > OIDC_FLOW_LIFE_MS ||
        base64_decode(rest, BASE64_URL, &next, error) != STATUS_OK ||
        !is_local_path(buffer_slice(&next))) {
        return fail(error, STATUS_UNAUTHENTICATED,
                    "this browser has started no sign-in in the last %s",
                    clock_format_span(OIDC_FLOW_LIFE_MS).text);
    }
    flow->started_ms = (int64_t)started_ms;
    slice_copy_into(buffer_slice(&next), flow->next, sizeof flow->next);
    flow->state = ticket_secret_derive(cookie, "state");
    flow->nonce = ticket_secret_derive(cookie, "nonce");
    flow->verifier = ticket_secret_derive(cookie, "verifier");
    return STATUS_OK;
}

enum status oidc_flow_finish(struct transaction *transaction, const struct oidc_flow *flow,
                             struct error *error)
{
    struct hash hash = hash_of(slice_of(flow->nonce.text));
    /* Well past the last moment at which any node would still read the cookie. */
    return ticket_note_used(transaction, TICKET_OIDC_FLOW, &hash, 2 * OIDC_FLOW_LIFE_MS, error);
}
