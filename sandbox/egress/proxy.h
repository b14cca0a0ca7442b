/* What the proxy does with a connection from the sandbox, on a thread of that connection's own. */
#pragma once

#include "base/clock.h"
#include "sandbox/egress/question/question.h"
#include "sandbox/egress/record/host_log.h"

#define PROXY_CONNECTION_LIMIT 1024
#define PROXY_HEAD_MS (10 * SECOND_MS)
#define PROXY_CONNECT_MS (10 * SECOND_MS) /* for each address */
#define PROXY_ADDRESS_LIMIT 4             /* that are tried for one name */

/* The way from the proxy's port back to a server that code runs on its own loopback. */
struct own_servers {
    /* A connected socket that does not block; or -1 if nothing listens there. May be NULL. */
    int (*connect)(void *context, const struct host *host, uint16_t port);
    void *context;
};

struct authority;

/* It lasts as long as the process, and no thread changes it. */
struct proxy {
    struct egress_rules rules;
    struct host_log *host_log;
    struct question_line line;
    struct authority *authority; /* NULL if no host is inspected */
    int trusted_fd;              /* from upstream_trust_open(), if any host is inspected */
    struct own_servers own_servers;
};

/*
 * Takes over an accepted socket that does not block, and returns at once. `host` and `port` are
 * what code connected to, permitted or not. `host` is NULL for the proxy's own port.
 */
void proxy_take(const struct proxy *proxy, int client_fd, const struct host *host, uint16_t port);

/*
 * The one way out: resolves the name once, checks each address, and gives a socket that does not
 * block. An unlisted host must have been opened first. Whatever happens is put in the host log.
 * STATUS_FORBIDDEN for a refusal, and STATUS_UNAVAILABLE for a host that cannot be reached.
 */
MUST_CHECK enum status proxy_connect(const struct proxy *proxy, const struct host *host,
                                     uint16_t port, int *server_fd, struct error *error);
