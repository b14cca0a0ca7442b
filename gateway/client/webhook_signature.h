/* Signatures as Standard Webhooks makes them, for events and for questions to verifiers. */
#pragma once

#include "base/crypto.h"
#include "gateway/config/signing_secrets.h"

/*
 * Appends the three headers, each with its newline. `identity` is anything that is the same on each
 * attempt, and differs between messages.
 */
MUST_CHECK enum status webhook_signature_append_headers(const struct signing_secrets *secrets,
                                                        const struct hash *identity,
                                                        struct slice body, struct buffer *headers,
                                                        struct error *error);
