/* Tells a client that its connection goes no further, in the protocol that it speaks. */
#pragma once

#include "sandbox/egress/protocol.h"

/*
 * HTTP gets a reply that says why, and TLS an alert. It does not wait. False if nothing could be
 * said, and the connection is then best reset.
 */
bool refusal_send(int client_fd, enum protocol protocol, enum status status,
                  const struct error *cause);
