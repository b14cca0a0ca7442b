/* People's passkeys: enrolling and removing them, and the challenges that they sign. */
#pragma once

#include "approvals/queue/queue.h"
#include "gateway/auth/origin.h"
#include "gateway/auth/session.h"

#define PASSKEYS_MOST 10 /* for one person */
#define PASSKEY_CHALLENGE_MS (5 * MINUTE_MS)

/* As they are logged, oldest first; or NULL. */
json_t *passkeys_of(const struct principal *person);

/* A passkey as its holder sees it. NULL without memory. */
json_t *passkey_view(const json_t *passkey);

/* Whether it was enrolled at the site's present address. */
bool passkey_is_for_site(const json_t *passkey, const struct site *site);

/* STATUS_CONFLICT where browsers would offer no passkeys. */
MUST_CHECK enum status passkeys_check_site(const struct site *site, struct error *error);

/* After a signature. STATUS_FORBIDDEN if the counter shows that there are two of the passkey. */
MUST_CHECK enum status passkeys_advance_counter(struct transaction *transaction,
                                                int64_t passkey_record, uint32_t counter,
                                                struct error *error);

/* Whether the session may change its person's passkeys, and whether it may add one. */
MUST_CHECK enum status passkeys_check_keyholder(const struct transaction *transaction,
                                                const struct session *session, struct error *error);
MUST_CHECK enum status passkeys_check_enroller(const struct transaction *transaction,
                                               const struct site *site,
                                               const struct session *session, struct error *error);

/* These three make those checks. `options` is for navigator.credentials.create(). */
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

/* {"nonce", "options"}, for navigator.credentials.get(). `allowed` is a list of descriptors. */
MUST_CHECK enum status passkeys_describe_request(const struct site *site, const char *nonce,
                                                 const struct hash *challenge, json_t *allowed,
                                                 json_t **offer, struct error *error);

/* Issues a challenge for a ballot on this action, as {"nonce", "options"}. */
MUST_CHECK enum status passkeys_offer_vote(struct transaction *transaction, const struct site *site,
                                           const struct ballot *ballot, const struct action *action,
                                           json_t **offer, struct error *error);

/* Checks the ballot's assertion, and spends its challenge. */
MUST_CHECK enum status passkeys_accept_vote(struct transaction *transaction,
                                            const struct site *site, const struct ballot *ballot,
                                            const struct action *action, struct error *error);
