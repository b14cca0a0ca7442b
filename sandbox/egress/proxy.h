/* The proxy's own process: a thread for each connection. */
#pragma once

#include "base/clock.h"
#include "sandbox/egress/host_log.h"

#define SERVE_CONNECTION_LIMIT 128
#define SERVE_HEAD_MS (10 * SECOND_MS)
#define SERVE_CONNECT_MS (10 * SECOND_MS) /* for each address */
#define SERVE_ADDRESS_LIMIT 4             /* that are tried for one name */

/* Returns only if the listener fails. */
void serve_listener(int listener_fd, const struct egress_rules *rules,
                    struct egress_record *record);
