/*
 * Signing in with a passkey alone.
 *
 * A challenge is an HMAC of its nonce, which holds its expiry. So any node can check one, and
 * nothing is stored until it has been signed: strangers can ask for any number, and use up nothing.
 * A vote's challenge is a plain hash of the vote, so neither signature can stand for the other.
 */
#pragma once

#include "gateway/auth/origin.h"
#include "gateway/auth/session.h"

/*
 * Gives {"nonce", "options"}, which name nobody: a list of somebody's passkeys would tell a
 * stranger that they exist. It stores nothing, but only the writer follows a rotation of the key.
 */
MUST_CHECK enum status passkey_sign_in_offer(const struct transaction *transaction,
                                             const struct site *site, json_t **offer,
                                             struct error *error);

/* Checks an assertion, spends its challenge, and says in `sign_in` whose it was. */
MUST_CHECK enum status passkey_sign_in_accept(struct transaction *transaction,
                                              const struct site *site, const json_t *assertion,
                                              struct sign_in *sign_in, struct error *error);
