/* Carries bytes both ways between a client and a server, on non-blocking sockets. */
#pragma once

#include "base/clock.h"
#include "sandbox/egress/http_parse.h"

#define RELAY_IDLE_MS (5 * MINUTE_MS)

/* What each side is sent before anything that is read from the other. */
struct relay_opening {
    struct slice to_server;
    struct slice to_client;
    uint64_t upload_bytes; /* how much more the client may send */
    bool is_tunnel;        /* if not, the server's first bytes are a reply's head */
};

/* Returns when the server has finished, either side fails, or nothing moves for RELAY_IDLE_MS. */
void relay_run(int client_fd, int server_fd, const struct relay_opening *opening);
