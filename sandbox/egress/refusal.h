/* Tells a client that its connection goes no further, in the protocol that it speaks. */
#pragma once

#include "base/buffer.h"
#include "sandbox/egress/parse/protocol.h"

#define REFUSAL_REPLY_LIMIT (4 * KIB)

/* An HTTP reply that gives the cause, and is the last of its connection. */
void refusal_append_reply(struct buffer *reply, int http_status, const char *cause);

/*
 * HTTP gets a reply that says why, and TLS an alert. It does not wait. False if nothing could be
 * said, and the connection is then best reset.
 */
bool refusal_send(int client_fd, enum protocol protocol, enum status status,
                  const struct error *cause);
