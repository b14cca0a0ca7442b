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

#define CLIENT_NO_DEADLINE INT64_MAX

/* Strangers are grouped by a hash of their address, and callers, apart from them, of their id. */
#define CLIENT_PARTIES_OF_A_KIND 256

struct client {
    int fd;
    struct host_address address;
    _Atomic int64_t deadline_ms; /* for sending its request */

    /* Under the lock. */
    struct client_party *party;
    struct client *earlier;
    struct client *later;
    bool is_on_turn;
    bool is_dropped;
};

/* Those of its clients that are on turn, in the order in which their turns began. */
struct client_party {
    struct client *first;
    struct client *last;
    unsigned count;
};

struct clients {
    unsigned limit;
    unsigned most_on_turn;

    pthread_mutex_t lock; /* guards the rest */
    unsigned count;       /* without those that were dropped and are yet to close */
    unsigned on_turn;
    struct client_party parties[2 * CLIENT_PARTIES_OF_A_KIND];
};

/* For zeroed clients. Takes `limit` from the number of files that this process may open. */
void clients_init(struct clients *clients, unsigned most_on_turn);

/* At either limit, drops the slowest client of the party with most on turn. NULL without memory. */
struct client *clients_add(struct clients *clients, int fd, const struct host_address *address,
                           int64_t deadline_ms);

/* Before its descriptor is closed. */
void clients_remove(struct clients *clients, struct client *client);

/* Begins a turn in the caller's party, or for NULL in that of the client's address. */
void clients_assign(struct clients *clients, struct client *client, const struct id *caller);

void clients_begin_turn(struct clients *clients, struct client *client);
void clients_end_turn(struct clients *clients, struct client *client);

/* Hangs up on those past their deadline. */
void clients_drop_late(struct clients *clients);
