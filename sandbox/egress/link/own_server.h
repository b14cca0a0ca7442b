/* The servers that code runs itself, for a client that asks the proxy's port for one. */
#pragma once

#include "sandbox/egress/link/namespaces.h"

/*
 * A socket that is connected within the sandbox and does not block; or -1, unless the host is
 * loopback and code listens there. For any thread of the proxy.
 */
int own_server_connect(struct link_namespaces *namespaces, const struct host *host, uint16_t port);
