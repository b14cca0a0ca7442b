/* People's passkeys: enrolling and removing them, and the challenges that they sign. */
#pragma once

#include "approvals/queue/queue.h"
#include "gateway/auth/origin.h"
#include "gateway/auth/session.h"

#define PASSKEYS_MOST 10 /* for one person */
#define PASSKEY_CHALLENGE_MS (5 * MINUTE_MS)

/* {"id", "label", "algorithm", "created_at"}. NULL without memory. */
json_t *passkey_view(const json_t *passkey);

/* These three take a fresh session. `options` is for navigator.credentials.create(). */
MUST_CHECK enum status passkeys_offer_enrolment(struct transaction *transaction,
                                                const struct site *site,
                                                const struct session *session, json_t **options,
                                                struct error *error);
MUST_CHECK enum status passkeys_enrol(struct transaction *transaction, const struct site *site,
                                      const struct session *session, const json_t *response,
                                      json_t **passkey, struct error *error);
MUST_CHECK enum status passkeys_remove(struct transaction *transaction,
                                       const struct session *session, const char *id,
                                       struct error *error);

/* Refuses, and says why, unless the person has a passkey that could sign a vote on this action. */
MUST_CHECK enum status passkeys_check_usable(const struct transaction *transaction,
                                             const struct site *site, const struct principal *voter,
                                             const struct action *action, struct error *error);

/* Issues a challenge for a ballot on this action, as {"nonce", "options"}. */
MUST_CHECK enum status passkeys_offer_vote(struct transaction *transaction, const struct site *site,
                                           const struct ballot *ballot, const struct action *action,
                                           json_t **offer, struct error *error);

/* Checks the ballot's assertion, and spends its challenge. */
MUST_CHECK enum status passkeys_accept_vote(struct transaction *transaction,
                                            const struct site *site, const struct ballot *ballot,
                                            const struct action *action, struct error *error);
