/*
 * The open connections, so that those who are slow to use theirs cannot keep others from one.
 *
 * A client is awaited while the gateway waits for it: to send a request, or to take a reply. Only
 * those are listed, timed and dropped, so a client that waits for the gateway costs nothing here.
 * Safe on any thread.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "approvals/model/id.h"
#include "base/host.h"

#define CONNECTION_NO_DEADLINE INT64_MAX

/* Callers each have a group, and so have strangers' addresses. Past this many, they share. */
#define CONNECTION_GROUPS_OF_A_KIND 256

/* Whose a connection is: a caller's id, or else the bytes of a stranger's address. */
struct connection_owner {
    bool is_caller;
    char name[sizeof(struct id)];
};

struct http_connection {
    int fd;
    struct host_address address;
    _Atomic int64_t deadline_ms; /* for sending its request */

    /* Under the lock. */
    struct connection_owner owner;
    struct connection_group *group; /* while it is awaited */
    struct http_connection *earlier;
    struct http_connection *later;
    bool is_awaited;
    bool is_dropped;
};

/* Those of its clients that are awaited, the one awaited longest first. */
struct connection_group {
    struct connection_owner owner; /* unless it is empty */
    struct http_connection *first;
    struct http_connection *last;
    unsigned count;
};

struct connections {
    unsigned limit;
    unsigned most_awaited;

    pthread_mutex_t lock; /* guards the rest */
    unsigned count;       /* without those that were dropped and are yet to close */
    unsigned awaited;
    struct connection_group groups[2 * CONNECTION_GROUPS_OF_A_KIND];
};

/* For zeroed connections. Takes `limit` from the number of files that this process may open. */
void connections_init(struct connections *connections, unsigned most_awaited);

/* At either limit, drops the slowest client of the group with most awaited. NULL without memory. */
struct http_connection *connections_add(struct connections *connections, int fd,
                                        const struct host_address *address, int64_t deadline_ms);

/* Before its descriptor is closed. */
void connections_remove(struct connections *connections, struct http_connection *client);

/* Awaits it anew in the caller's group, or for NULL in that of the client's address. */
void connections_assign(struct connections *connections, struct http_connection *client,
                        const struct id *caller);

void connections_await(struct connections *connections, struct http_connection *client);
void connections_stop_awaiting(struct connections *connections, struct http_connection *client);

/* Hangs up on those past their deadline. */
void connections_drop_late(struct connections *connections);
