/* What a person can sign in with next time, and which sessions may change that. */
#pragma once

#include "gateway/auth/origin.h"
#include "gateway/auth/session.h"

/* Only what would be accepted today counts. An API token does not: few people ever see theirs. */
struct ways_in {
    bool password;
    bool passkey;
    bool oidc;
};

MUST_CHECK enum status ways_in_find(const struct transaction *transaction,
                                    const struct sign_in_settings *settings,
                                    const struct site *site, const struct principal *person,
                                    struct ways_in *ways, struct error *error);

/*
 * STATUS_FORBIDDEN unless the session may add a password or a passkey with no further proof. A
 * fresh one may. So may one from an invite at any age, while its person has neither: they could not
 * sign in again to freshen it, and there is nothing that a thief could replace.
 */
MUST_CHECK enum status ways_in_check_adding(const struct transaction *transaction,
                                            const struct session *session, struct error *error);
