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

void clients_init(struct clients *clients, unsigned most_on_turn)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t spare = files.rlim_cur / 2 < SPARE_DESCRIPTORS ? files.rlim_cur / 2 : SPARE_DESCRIPTORS;
    rlim_t room = files.rlim_cur - spare;
    clients->limit = room > MOST_CONNECTIONS ? MOST_CONNECTIONS : (unsigned)room;
    clients->most_on_turn = most_on_turn;
    pthread_mutex_init(&clients->lock, NULL);
}

/* Whoever has one IPv6 address has a whole network of them. */
static struct client_party *party_of_address(struct clients *clients,
                                             const struct host_address *address)
{
    struct in6_addr copy;
    memcpy(&copy, address->bytes, sizeof copy);
    size_t length = IN6_IS_ADDR_V4MAPPED(&copy) ? sizeof copy : IPV6_NETWORK_BYTES;
    return &clients->parties[slice_spread(slice_make(&copy, length), CLIENT_PARTIES_OF_A_KIND)];
}

static struct client_party *party_of_caller(struct clients *clients, const struct id *caller)
{
    size_t place = slice_spread(slice_of(caller->text), CLIENT_PARTIES_OF_A_KIND);
    return &clients->parties[CLIENT_PARTIES_OF_A_KIND + place];
}

static void end_turn(struct clients *clients, struct client *client)
{
    if (!client->is_on_turn) {
        return;
    }
    struct client_party *party = client->party;
    *(client->earlier == NULL ? &party->first : &client->earlier->later) = client->later;
    *(client->later == NULL ? &party->last : &client->later->earlier) = client->earlier;
    party->count--;
    clients->on_turn--;
    client->is_on_turn = false;
}

static void begin_turn(struct clients *clients, struct client *client, struct client_party *party)
{
    end_turn(clients, client);
    if (client->is_dropped) {
        return;
    }
    client->party = party;
    client->earlier = party->last;
    client->later = NULL;
    *(party->last == NULL ? &party->first : &party->last->later) = client;
    party->last = client;
    party->count++;
    clients->on_turn++;
    client->is_on_turn = true;
}

/* The library sees the end of the connection, and closes it on its own thread. */
static void drop(struct clients *clients, struct client *client)
{
    end_turn(clients, client);
    client->is_dropped = true;
    clients->count--;
    shutdown(client->fd, SHUT_RDWR);
}

static void make_room(struct clients *clients)
{
    struct client_party *largest = clients->parties;
    for (size_t at = 1; at < COUNT_OF(clients->parties); at++) {
        largest = clients->parties[at].count > largest->count ? &clients->parties[at] : largest;
    }
    if (largest->first != NULL) {
        drop(clients, largest->first);
        meters.connections_crowded_out++;
    }
}

struct client *clients_add(struct clients *clients, int fd, const struct host_address *address,
                           int64_t deadline_ms)
{
    struct client *client = malloc(sizeof *client);
    if (client == NULL) {
        return NULL;
    }
    *client = (struct client){.fd = fd, .address = *address, .deadline_ms = deadline_ms};
    HOLD_LOCK(&clients->lock);
    if (clients->count >= clients->limit - clients->limit / KEPT_FREE_ONE_IN ||
        clients->on_turn >= clients->most_on_turn) {
        make_room(clients);
    }
    meters.connections++;
    clients->count++;
    begin_turn(clients, client, party_of_address(clients, address));
    return client;
}

void clients_remove(struct clients *clients, struct client *client)
{
    HOLD_LOCK(&clients->lock);
    end_turn(clients, client);
    meters.connections--;
    clients->count -= !client->is_dropped;
    free(client);
}

void clients_assign(struct clients *clients, struct client *client, const struct id *caller)
{
    struct client_party *party = caller == NULL ? party_of_address(clients, &client->address)
                                                : party_of_caller(clients, caller);
    HOLD_LOCK(&clients->lock);
    begin_turn(clients, client, party);
}

void clients_begin_turn(struct clients *clients, struct client *client)
{
    HOLD_LOCK(&clients->lock);
    begin_turn(clients, client, client->party);
}

void clients_end_turn(struct clients *clients, struct client *client)
{
    HOLD_LOCK(&clients->lock);
    end_turn(clients, client);
}

/* The library's own timeout measures silence, which a byte every few seconds would defeat. */
void clients_drop_late(struct clients *clients)
{
    int64_t now_ms = clock_steady_ms();
    HOLD_LOCK(&clients->lock);
    for (size_t at = 0; at < COUNT_OF(clients->parties); at++) {
        for (struct client *next = clients->parties[at].first; next != NULL;) {
            struct client *client = next;
            next = client->later;
            if (client->deadline_ms < now_ms) {
                drop(clients, client);
                meters.connections_timed_out++;
            }
        }
    }
}
