/*
 * The open connections, so that those who are slow to use theirs cannot keep others from one.
 *
 * A client is on turn while the gateway waits for it: to send a request, or to take a reply. Only
 * those are listed, timed and dropped, so a client that waits for the gateway costs nothing here.
 * Safe on any thread.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "approvals/model/id.h"
#include "base/host.h"

#define CONNECTION_NO_DEADLINE INT64_MAX

/* Strangers are grouped by a hash of their address, and callers, apart from them, of their id. */
#define CONNECTION_PARTIES_OF_A_KIND 256

struct http_connection {
    int fd;
    struct host_address address;
    _Atomic int64_t deadline_ms; /* for sending its request */

    /* Under the lock. */
    struct connection_party *party;
    struct http_connection *earlier;
    struct http_connection *later;
    bool is_on_turn;
    bool is_dropped;
};

/* Those of its clients that are on turn, in the order in which their turns began. */
struct connection_party {
    struct http_connection *first;
    struct http_connection *last;
    unsigned count;
};

struct connections {
    unsigned limit;
    unsigned most_on_turn;

    pthread_mutex_t lock; /* guards the rest */
    unsigned count;       /* without those that were dropped and are yet to close */
    unsigned on_turn;
    struct connection_party parties[2 * CONNECTION_PARTIES_OF_A_KIND];
};

/* For zeroed clients. Takes `limit` from the number of files that this process may open. */
void connections_init(struct connections *connections, unsigned most_on_turn);

/* At either limit, drops the slowest client of the party with most on turn. NULL without memory. */
struct http_connection *connections_add(struct connections *connections, int fd,
                                        const struct host_address *address, int64_t deadline_ms);

/* Before its descriptor is closed. */
void connections_remove(struct connections *connections, struct http_connection *client);

/* Begins a turn in the caller's party, or for NULL in that of the client's address. */
void connections_assign(struct connections *connections, struct http_connection *client,
                        const struct id *caller);

void connections_begin_turn(struct connections *connections, struct http_connection *client);
void connections_end_turn(struct connections *connections, struct http_connection *client);

/* Hangs up on those past their deadline. */
void connections_drop_late(struct connections *connections);
