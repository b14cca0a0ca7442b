/* Signatures as Standard Webhooks makes them, for events and for questions to verifiers. */
#pragma once

#include "base/crypto.h"
#include "gateway/config/secrets.h"

/* One, or two while it is being changed. */
struct signing_secrets {
    struct secret_value items[2];
    size_t count;
};

void signing_secrets_release(struct signing_secrets *secrets);

/* Fits YAML_AS_CUSTOM, for a member that is a struct signing_secrets. */
MUST_CHECK enum status signing_secrets_read(const struct yaml_node *node, void *member,
                                            struct error *error);

MUST_CHECK enum status signing_secrets_load(struct signing_secrets *secrets, const char *folder,
                                            struct error *error);

/* Once loaded: whether each is a key, as Standard Webhooks writes one. */
MUST_CHECK enum status signing_secrets_check(const struct signing_secrets *secrets,
                                             struct error *error);

/*
 * Appends the three headers, each with its newline. `identity` is anything that is the same on each
 * attempt, and differs between messages.
 */
MUST_CHECK enum status webhook_signature_append_headers(const struct signing_secrets *secrets,
                                                        const struct hash *identity,
                                                        struct slice body, struct buffer *headers,
                                                        struct error *error);
