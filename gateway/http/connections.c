#include "gateway/http/connections.h"

#include <netinet/in.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/thread.h"
#include "gateway/metrics/counters.h"

#define MOST_CONNECTIONS 50000
#define SPARE_DESCRIPTORS 256

/* Room for newcomers while those who were dropped for them are closing. */
#define KEPT_FREE_ONE_IN 16

#define IPV6_NETWORK_BYTES 8

void connections_init(struct connections *connections, unsigned most_on_turn)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t spare = files.rlim_cur / 2 < SPARE_DESCRIPTORS ? files.rlim_cur / 2 : SPARE_DESCRIPTORS;
    rlim_t room = files.rlim_cur - spare;
    connections->limit = room > MOST_CONNECTIONS ? MOST_CONNECTIONS : (unsigned)room;
    connections->most_on_turn = most_on_turn;
    pthread_mutex_init(&connections->lock, NULL);
}

/* Whoever has one IPv6 address has a whole network of them. */
static struct connection_party *party_of_address(struct connections *connections,
                                                 const struct host_address *address)
{
    struct in6_addr copy;
    memcpy(&copy, address->bytes, sizeof copy);
    size_t length = IN6_IS_ADDR_V4MAPPED(&copy) ? sizeof copy : IPV6_NETWORK_BYTES;
    return &connections
                ->parties[slice_spread(slice_make(&copy, length), CONNECTION_PARTIES_OF_A_KIND)];
}

static struct connection_party *party_of_caller(struct connections *connections,
                                                const struct id *caller)
{
    size_t place = slice_spread(slice_of(caller->text), CONNECTION_PARTIES_OF_A_KIND);
    return &connections->parties[CONNECTION_PARTIES_OF_A_KIND + place];
}

static void end_turn(struct connections *connections, struct http_connection *client)
{
    if (!client->is_on_turn) {
        return;
    }
    struct connection_party *party = client->party;
    *(client->earlier == NULL ? &party->first : &client->earlier->later) = client->later;
    *(client->later == NULL ? &party->last : &client->later->earlier) = client->earlier;
    party->count--;
    connections->on_turn--;
    client->is_on_turn = false;
}

static void begin_turn(struct connections *connections, struct http_connection *client,
                       struct connection_party *party)
{
    end_turn(connections, client);
    if (client->is_dropped) {
        return;
    }
    client->party = party;
    client->earlier = party->last;
    client->later = NULL;
    *(party->last == NULL ? &party->first : &party->last->later) = client;
    party->last = client;
    party->count++;
    connections->on_turn++;
    client->is_on_turn = true;
}

/* The library sees the end of the connection, and closes it on its own thread. */
static void drop(struct connections *connections, struct http_connection *client)
{
    end_turn(connections, client);
    client->is_dropped = true;
    connections->count--;
    shutdown(client->fd, SHUT_RDWR);
}

static void make_room(struct connections *connections)
{
    struct connection_party *largest = connections->parties;
    for (size_t at = 1; at < COUNT_OF(connections->parties); at++) {
        largest =
            connections->parties[at].count > largest->count ? &connections->parties[at] : largest;
    }
    if (largest->first != NULL) {
        drop(connections, largest->first);
        counters.connections_crowded_out++;
    }
}

struct http_connection *connections_add(struct connections *connections, int fd,
                                        const struct host_address *address, int64_t deadline_ms)
{
    struct http_connection *client = malloc(sizeof *client);
    if (client == NULL) {
        return NULL;
    }
    *client = (struct http_connection){.fd = fd, .address = *address, .deadline_ms = deadline_ms};
    HOLD_LOCK(&connections->lock);
    if (connections->count >= connections->limit - connections->limit / KEPT_FREE_ONE_IN ||
        connections->on_turn >= connections->most_on_turn) {
        make_room(connections);
    }
    counters.connections++;
    connections->count++;
    begin_turn(connections, client, party_of_address(connections, address));
    return client;
}

void connections_remove(struct connections *connections, struct http_connection *client)
{
    HOLD_LOCK(&connections->lock);
    end_turn(connections, client);
    counters.connections--;
    connections->count -= !client->is_dropped;
    free(client);
}

void connections_assign(struct connections *connections, struct http_connection *client,
                        const struct id *caller)
{
    struct connection_party *party = caller == NULL
                                         ? party_of_address(connections, &client->address)
                                         : party_of_caller(connections, caller);
    HOLD_LOCK(&connections->lock);
    begin_turn(connections, client, party);
}

void connections_begin_turn(struct connections *connections, struct http_connection *client)
{
    HOLD_LOCK(&connections->lock);
    begin_turn(connections, client, client->party);
}

void connections_end_turn(struct connections *connections, struct http_connection *client)
{
    HOLD_LOCK(&connections->lock);
    end_turn(connections, client);
}

/* The library's own timeout measures silence, which a byte every few seconds would defeat. */
void connections_drop_late(struct connections *connections)
{
    int64_t now_ms = clock_steady_ms();
    HOLD_LOCK(&connections->lock);
    for (size_t at = 0; at < COUNT_OF(connections->parties); at++) {
        for (struct http_connection *next = connections->parties[at].first; next != NULL;) {
            struct http_connection *client = next;
            next = client->later;
            if (client->deadline_ms < now_ms) {
                drop(connections, client);
                counters.connections_timed_out++;
            }
        }
    }
}
