/* What a person can sign in with next time, and which sessions may change that. */
#pragma once

#include "gateway/auth/origin.h"
#include "gateway/auth/session.h"

/*
 * A bit for each method that would let them in today: password, passkey or single sign-on. An API
 * token does not count, since few people ever see theirs.
 */
MUST_CHECK enum status ways_in_find(const struct transaction *transaction,
                                    const struct sign_in_settings *settings,
                                    const struct site *site, const struct principal *person,
                                    unsigned *methods, struct error *error);

/*
 * STATUS_FORBIDDEN unless the session may add a password or a passkey with no further proof. A
 * fresh one may. So may the one from their newest invite at any age, while they have neither: they
 * could not sign in again to freshen it. A newer invite may mean that this one went astray.
 */
MUST_CHECK enum status ways_in_check_adding(const struct transaction *transaction,
                                            const struct session *session, struct error *error);
