/*
 * Whether a vote is its voter's own signature. Every input is in the log, and nothing here reads a
 * clock or a database, so the gateway and an offline verifier come to one answer.
 */
#pragma once

#include "approvals/audit/webauthn.h"

struct signed_vote {
    const char *voter; /* an id */
    const char *action;
    int64_t submitted_record; /* the first of the action, or of the one that it is an edit of */
    const char *digest;
    bool approves;
    json_t *grant; /* the terms offered, as they are logged; or NULL */
};

/* What the passkey is asked to sign. docs/operating/sign-in.md has the formula. */
MUST_CHECK enum status assertion_challenge(const struct signed_vote *vote, const char *nonce,
                                           struct hash *challenge, struct error *error);

/* The one with this id among the `passkeys` of a person's identity, or NULL. */
json_t *assertion_find_passkey(const json_t *identity, struct slice id);

/* Only a passkey that is older than the action does. */
bool assertion_passkey_counts(const json_t *passkey, const struct signed_vote *vote);

/* STATUS_INVALID unless it has an assertion's fields, within their limits. */
MUST_CHECK enum status assertion_check_shape(const json_t *assertion, struct error *error);

/* For whoever keeps state: a challenge is good once, and a passkey's counter must rise. */
struct assertion_facts {
    struct hash challenge;
    int64_t passkey_record;
    uint32_t counter;
};

/* `identity` is the voter's as of the vote. STATUS_FORBIDDEN or STATUS_INVALID, with the cause. */
MUST_CHECK enum status assertion_check(const json_t *identity, const struct signed_vote *vote,
                                       const json_t *assertion, struct assertion_facts *facts,
                                       struct error *error);
