/*
 * The short way into the log, for the commonest submissions: plain denials, and allowed calls of a
 * caller's own tools. Their first record is final, so it is written as text and no action is built,
 * which saves a third of their cost. It is the record that submit.c would write, and a test holds
 * it to that.
 */
#pragma once

#include "approvals/ledger/ledger.h"
#include "approvals/model/action.h"

struct submission;

struct express {
    enum action_status status; /* ACTION_UNBORN: the submission goes the long way */
    struct hash_text digest;

    /* JSON text. */
    struct buffer args;
    struct buffer decision;
    struct buffer request;
    struct buffer rules;
    struct buffer hashes;
    struct audit_payload payloads[2];

    /* Once it is recorded. */
    int64_t record;
    int64_t time_ms;
    int64_t expires_ms; /* 0 if it is denied */
};

void express_release(struct express *express);

/* On any thread, once it is decided. Does nothing if the writer might decide it otherwise. */
MUST_CHECK enum status express_prepare(const struct ledger *ledger, struct submission *submission,
                                       struct error *error);

/* Under the snapshot that decided it. `idempotency` may be NULL. */
MUST_CHECK enum status express_record(struct transaction *transaction,
                                      struct submission *submission, const struct hash *idempotency,
                                      struct error *error);
