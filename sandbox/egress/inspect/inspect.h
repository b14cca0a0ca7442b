/* A connection to an inspected host: each request on it is read, asked about, and sent on. */
#pragma once

#include "base/host.h"

struct proxy;

/* The host is permitted, and has been opened if it is unlisted. */
struct inspected_connection {
    int client_fd; /* does not block. The ClientHello or the first request is still unread */
    uint16_t client_port;
    struct host host;
    uint16_t port;
    bool is_tls;
};

/*
 * Blocks until the connection is over, having answered and recorded every refusal. The caller
 * closes the socket: with a reset if this is false, since a reply broke off. A plain request with
 * an absolute target is the last of its connection, as a proxy's client would send another host's
 * down it too.
 */
bool inspect_serve(const struct proxy *proxy, const struct inspected_connection *connection);
