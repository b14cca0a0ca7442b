/* The secret that a channel or a verifier shares with the gateway, to sign messages with. */
#pragma once

#include "gateway/config/secrets.h"

#define SIGNING_SECRET_BYTES 64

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

/* Appends the key that one of them stands for. */
MUST_CHECK enum status signing_secrets_decode(const struct secret_value *secret, struct buffer *key,
                                              struct error *error);
