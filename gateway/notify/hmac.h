/* HMAC-SHA256, with which webhooks and two of the chat tools sign. */
#pragma once

#include "base/crypto.h"

/* Fails if the message's buffer has. */
MUST_CHECK enum status hmac_of(struct slice key, const struct buffer *message, struct hash *code,
                               struct error *error);
