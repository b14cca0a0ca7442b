/* What verifiers are told: an action, and what came before it in its conversation. */
#pragma once

#include "approvals/ledger/ledger.h"

#define VERIFIER_REQUEST_LIMIT (64 * MIB)

/* Borrowed. The last four texts may be NULL. */
struct verifier_request {
    const char *id;
    const struct principal *agent;
    const char *tool;
    enum policy_enforcement enforcement;
    json_t *args;
    const struct run_context *context;
    const char *reason;
    const char *conversation;
    const char *on_behalf_of;
    const char *plan;
    bool is_untrusted;

    /* Of a submission; else NULL. */
    json_t *changes;
    json_t *git;
};

struct conversations;

/* Appends the request's body. Reads the database, so it is not for HTTP threads or the writer. */
MUST_CHECK enum status verifier_request_append(const struct verifier_request *request,
                                               const struct policy_profile *profile,
                                               struct ledger *ledger,
                                               struct conversations *conversations,
                                               struct buffer *body, struct error *error);
