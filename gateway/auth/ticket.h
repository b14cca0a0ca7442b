/* A ticket is a person's right to do one kind of thing for a while. Only its hash is stored. */
#pragma once

#include "approvals/ledger/ledger.h"
#include "approvals/store/credentials.h"

enum ticket_kind {
    TICKET_SESSION,
    TICKET_INVITE,
    TICKET_ENROLMENT, /* a challenge */
    TICKET_VOTE,      /* a challenge */
    TICKET_OIDC_FLOW, /* one that has been used */
    TICKET_SIGN_IN,   /* a passkey's challenge that has been used */
};

/* 256 random bits, in hex. */
struct ticket_secret {
    char text[2 * HASH_SIZE + 1];
};

MUST_CHECK enum status ticket_secret_make(struct ticket_secret *secret, struct error *error);
void ticket_secret_wipe(struct ticket_secret *secret);
#define AUTO_TICKET_SECRET CLEANUP(ticket_secret_wipe)

/* A value that only a holder of the secret can know, and that does not give the secret away. */
struct ticket_secret ticket_secret_derive(struct slice secret, const char *purpose);

/* In constant time. */
bool ticket_secret_is(const struct ticket_secret *secret, struct slice text);

/*
 * Stores a ticket whose `hash` and `person` are set, filling in its record and its times. If the
 * person has too many of the kind, the oldest goes.
 */
MUST_CHECK enum status ticket_issue(struct transaction *transaction, enum ticket_kind kind,
                                    int64_t life_ms, struct store_ticket *ticket,
                                    struct error *error);

/* STATUS_NOT_FOUND if it is unknown or expired, or its person has been disabled since its issue. */
MUST_CHECK enum status ticket_find(const struct transaction *transaction, enum ticket_kind kind,
                                   const struct hash *hash, struct store_ticket *ticket,
                                   struct error *error);

/* The same, and it is gone afterwards. */
MUST_CHECK enum status ticket_spend(struct transaction *transaction, enum ticket_kind kind,
                                    const struct hash *hash, struct store_ticket *ticket,
                                    struct error *error);

/*
 * For what strangers are given, which is stored only once it has been used: notes that it has, for
 * `memory_ms`. STATUS_UNAUTHENTICATED if it had been before.
 */
MUST_CHECK enum status ticket_note_used(struct transaction *transaction, enum ticket_kind kind,
                                        const struct hash *hash, int64_t memory_ms,
                                        struct error *error);

/* Ends all of a person's tickets of the kind, except `kept`, which may be NULL. */
MUST_CHECK enum status ticket_revoke_all(struct transaction *transaction, enum ticket_kind kind,
                                         const char *person, const struct store_ticket *kept,
                                         struct error *error);
