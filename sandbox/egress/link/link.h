/*
 * The proxy's end of a sandbox's network: it answers lookups, and turns each connection that code
 * opens into a socket with the host and port that were meant.
 */
#pragma once

#include "sandbox/egress/link/namespaces.h"
#include "sandbox/egress/rules.h"

/* Ports that are listened for at once. The one used longest ago makes room. */
#define LINK_LISTENER_LIMIT 256

/* None may block for long. A socket becomes theirs, and does not block. */
struct link_handlers {
    void *context;
    /* `host` is NULL for the proxy's own port. */
    void (*take_connection)(void *context, int client_fd, const struct host *host, uint16_t port);
    /* For what egress_permit_host() refuses, before the client learns of it. */
    void (*note_refusal)(void *context, const struct host *host, uint16_t port,
                         const struct error *reason);
};

struct link;

/* It borrows all three, and lasts as long as the process. NULL without memory. */
struct link *link_new(struct link_namespaces *namespaces, const struct egress_rules *rules,
                      const struct link_handlers *handlers);

/*
 * Serves until `wake_fd` is readable. By then the handlers have every connection that was made
 * before. False, with errno, if it cannot go on.
 */
MUST_CHECK bool link_serve(struct link *link, int wake_fd);
