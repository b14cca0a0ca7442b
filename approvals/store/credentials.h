/* What people sign in with: tickets, password hashes, and the counters of passkeys. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"
#include "base/crypto.h"

struct store_ticket {
    struct hash hash;
    struct id person;
    int64_t method;
    int64_t record; /* the log's size when it was issued */
    int64_t issued_record;
    int64_t issued_ms;
    int64_t expires_ms;
};

/* Also drops every ticket that had expired when this one was issued. */
MUST_CHECK enum status store_ticket_add(struct store *store, const char *kind,
                                        const struct store_ticket *ticket, struct error *error);

/* STATUS_NOT_FOUND if there is none. An expired one may still be found. */
MUST_CHECK enum status store_ticket_read(struct store *store, const char *kind,
                                         const struct hash *hash, struct store_ticket *ticket,
                                         struct error *error);

MUST_CHECK enum status store_ticket_drop(struct store *store, const struct hash *hash,
                                         struct error *error);

/* Drops all of a person's tickets of one kind but the newest `kept`. */
MUST_CHECK enum status store_tickets_trim(struct store *store, const char *kind, const char *person,
                                          int64_t kept, struct error *error);

struct store_password {
    char hash[160]; /* empty: the person has no password */
    int64_t issued_record;
};

MUST_CHECK enum status store_password_read(struct store *store, const char *person,
                                           struct store_password *password, struct error *error);
MUST_CHECK enum status store_password_put(struct store *store, const char *person,
                                          const struct store_password *password,
                                          struct error *error);

/* A passkey is known by the record that enrolled it. */
MUST_CHECK enum status store_counter_read(struct store *store, int64_t passkey, int64_t *counter,
                                          struct error *error);
MUST_CHECK enum status store_counter_put(struct store *store, int64_t passkey, int64_t counter,
                                         struct error *error);

/* Ends every session, invite and challenge; or only one person's, and drops their password. */
MUST_CHECK enum status store_credentials_revoke(struct store *store, const char *person,
                                                struct error *error);
