/* Carries bytes both ways between a client and a server, on sockets that do not block. */
#pragma once

#include "sandbox/egress/relay/name_guard.h"

struct relay {
    int client_fd;
    int server_fd;
    struct name_guard *guard;
    int64_t head_ms; /* how long the client may take over its head or its ClientHello */

    /* Unless NULL: told once the client can send no more, and the server has all that it sent. */
    void (*on_sent)(void *listener);
    void *listener;
};

/*
 * Returns when both directions have ended, however long they are quiet. A half-close is passed on,
 * and `*is_broken` says that the client is to be reset. It fails if the guard refuses, and the
 * caller then tells the client. The thread must block SIGPIPE.
 */
MUST_CHECK enum status relay_run(const struct relay *relay, bool *is_broken, struct error *error);
