/*
 * The signing key's file. A rotation writes the new key beside it, commits its record, and only
 * then puts the one in the place of the other, so a crash at any point leaves a key that fits.
 */
#pragma once

#include "approvals/audit/checkpoint.h"
#include "approvals/store/store.h"

/* Borrowed. */
struct key_file {
    const char *path;
    const char *passphrase; /* or NULL */
};

/* The key that the log's records say is in force, or with `is_first` the one that it began with. */
MUST_CHECK enum status keyring_logged_key(struct store *store, bool is_first, struct audit_key *key,
                                          struct error *error);

/* Fills a zeroed secret. Unless `wanted` is NULL it must be that key's, and a rotation is finished.
 */
MUST_CHECK enum status keyring_load(const struct key_file *file, const struct audit_key *wanted,
                                    struct signing_key *secret, struct error *error);

/* Makes a new key, and writes it beside the file. Only while holding the log's head. */
MUST_CHECK enum status keyring_prepare_next(const struct key_file *file, struct signing_key *next,
                                            struct error *error);
