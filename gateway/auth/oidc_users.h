/* People whom the OpenID provider vouches for. Each is known by issuer and subject, and only so. */
#pragma once

#include "approvals/ledger/ledger.h"
#include "gateway/config/sign_in.h"

/* Whether the person is one. They have no invites and no password, which would outlast that word.
 */
bool oidc_users_include(const struct principal *person);

/* Whether the claims say all that the settings ask about. */
bool oidc_users_has_all_claims(const struct oidc_settings *settings, const json_t *claims);

struct oidc_users_outcome {
    struct id person;    /* empty if the claims are nobody's yet */
    const char *refusal; /* a word for the sign-in page, if they may not come in */
};

/*
 * Finds the person whom checked claims are about, or adds them, and brings their roles and groups
 * up to date. Somebody who has lost every role is refused after that has been recorded.
 */
MUST_CHECK enum status oidc_users_admit(struct transaction *transaction,
                                        const struct oidc_settings *settings, const json_t *claims,
                                        struct oidc_users_outcome *outcome, struct error *error);

/* The operator's word that a person is this subject. An empty one undoes it. Ends their sessions.
 */
MUST_CHECK enum status oidc_users_link(struct transaction *transaction,
                                       const struct oidc_settings *settings, const char *name,
                                       const char *subject, struct error *error);
