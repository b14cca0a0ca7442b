/* Password hashes. Making or matching one takes a good part of a second: do it on a worker. */
#pragma once

#include "approvals/store/credentials.h"

#define PASSWORD_FEWEST_CHARACTERS 12
#define PASSWORD_LIMIT 1024 /* bytes */

/* STATUS_INVALID, saying why, for one that is too easy to guess. `name` is its owner's. */
MUST_CHECK enum status password_check_strength(struct slice password, const char *name,
                                               struct error *error);

/* Fills `stored->hash`. */
MUST_CHECK enum status password_hash(struct slice password, struct store_password *stored,
                                     struct error *error);

/* An empty hash matches nothing, and takes as long as any other to say so. */
MUST_CHECK enum status password_match(struct slice password, const struct store_password *stored,
                                      bool *matches, struct error *error);
