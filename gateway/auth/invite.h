/* One-time links. A person has at most one: a new one ends the last. */
#pragma once

#include "gateway/auth/session.h"

struct invite {
    const char *actor;
    const char *name;

    /* Set by invite_make(). */
    struct ticket_secret code;
    int64_t expires_ms;
};

MUST_CHECK enum status invite_make(struct transaction *transaction,
                                   const struct sign_in_settings *settings, struct invite *invite,
                                   struct error *error);

/* The code is in the fragment, which no link preview, proxy log or Referer header gets. */
void invite_append_link(struct buffer *out, const char *gateway_url, const struct invite *invite);

/* Spends the code, and says in `sign_in` whose it was. */
MUST_CHECK enum status invite_redeem(struct transaction *transaction, struct slice code,
                                     struct sign_in *sign_in, struct error *error);
