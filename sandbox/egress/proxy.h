/* The proxy's own process: a thread for each connection. */
#pragma once

#include "base/clock.h"
#include "sandbox/egress/host_log.h"

#define PROXY_CONNECTION_LIMIT 128
#define PROXY_HEAD_MS (10 * SECOND_MS)
#define PROXY_CONNECT_MS (10 * SECOND_MS) /* for each address */
#define PROXY_ADDRESS_LIMIT 4             /* that are tried for one name */

/* Returns only if the listener fails. */
void proxy_serve(int listener_fd, const struct egress_rules *rules, struct host_log *host_log);
