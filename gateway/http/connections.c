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

void connections_init(struct connections *connections, unsigned most_awaited)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t spare = files.rlim_cur / 2 < SPARE_DESCRIPTORS ? files.rlim_cur / 2 : SPARE_DESCRIPTORS;
    rlim_t room = files.rlim_cur - spare;
    connections->limit = room > MOST_CONNECTIONS ? MOST_CONNECTIONS : (unsigned)room;
    connections->most_awaited = most_awaited;
    pthread_mutex_init(&connections->lock, NULL);
}

/* Whoever has one IPv6 address has a whole network of them. */
static struct connection_owner owner_of(const struct host_address *address, const struct id *caller)
{
    struct connection_owner owner = {.is_caller = caller != NULL};
    if (caller != NULL) {
        slice_copy_into(slice_of(caller->text), owner.name, sizeof owner.name);
        return owner;
    }
    struct in6_addr copy;
    memcpy(&copy, address->bytes, sizeof copy);
    memcpy(owner.name, &copy, IN6_IS_ADDR_V4MAPPED(&copy) ? sizeof copy : IPV6_NETWORK_BYTES);
    return owner;
}

/* The first from its hash on that is its own or empty, so that no flood counts as another's. */
static struct connection_group *group_of(struct connections *connections,
                                         const struct connection_owner *owner)
{
    struct connection_group *groups =
        &connections->groups[owner->is_caller ? CONNECTION_GROUPS_OF_A_KIND : 0];
    size_t first =
        slice_spread(slice_make(owner->name, sizeof owner->name), CONNECTION_GROUPS_OF_A_KIND);
    for (size_t at = first; at < first + CONNECTION_GROUPS_OF_A_KIND; at++) {
        struct connection_group *group = &groups[at % CONNECTION_GROUPS_OF_A_KIND];
        if (group->count == 0 || memcmp(group->owner.name, owner->name, sizeof owner->name) == 0) {
            group->owner = *owner;
            return group;
        }
    }
    return &groups[first];
}

static void stop_awaiting(struct connections *connections, struct http_connection *client)
{
    if (!client->is_awaited) {
        return;
    }
    struct connection_group *group = client->group;
    *(client->earlier == NULL ? &group->first : &client->earlier->later) = client->later;
    *(client->later == NULL ? &group->last : &client->later->earlier) = client->earlier;
    group->count--;
    connections->awaited--;
    client->is_awaited = false;
}

static void await(struct connections *connections, struct http_connection *client)
{
    stop_awaiting(connections, client);
    if (client->is_dropped) {
        return;
    }
    struct connection_group *group = group_of(connections, &client->owner);
    client->group = group;
    client->earlier = group->last;
    client->later = NULL;
    *(group->last == NULL ? &group->first : &group->last->later) = client;
    group->last = client;
    group->count++;
    connections->awaited++;
    client->is_awaited = true;
}

/* The library sees the end of the connection, and closes it on its own thread. */
static void drop(struct connections *connections, struct http_connection *client)
{
    stop_awaiting(connections, client);
    client->is_dropped = true;
    connections->count--;
    shutdown(client->fd, SHUT_RDWR);
}

static void make_room(struct connections *connections)
{
    struct connection_group *largest = connections->groups;
    for (size_t at = 1; at < COUNT_OF(connections->groups); at++) {
        largest =
            connections->groups[at].count > largest->count ? &connections->groups[at] : largest;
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
    *client = (struct http_connection){.fd = fd,
                                       .address = *address,
                                       .deadline_ms = deadline_ms,
                                       .owner = owner_of(address, NULL)};
    HOLD_LOCK(&connections->lock);
    if (connections->count >= connections->limit - connections->limit / KEPT_FREE_ONE_IN ||
        connections->awaited >= connections->most_awaited) {
        make_room(connections);
    }
    counters.connections++;
    connections->count++;
    await(connections, client);
    return client;
}

void connections_remove(struct connections *connections, struct http_connection *client)
{
    HOLD_LOCK(&connections->lock);
    stop_awaiting(connections, client);
    counters.connections--;
    connections->count -= !client->is_dropped;
    free(client);
}

void connections_assign(struct connections *connections, struct http_connection *client,
                        const struct id *caller)
{
    HOLD_LOCK(&connections->lock);
    client->owner = owner_of(&client->address, caller);
    await(connections, client);
}

void connections_await(struct connections *connections, struct http_connection *client)
{
    HOLD_LOCK(&connections->lock);
    await(connections, client);
}

void connections_stop_awaiting(struct connections *connections, struct http_connection *client)
{
    HOLD_LOCK(&connections->lock);
    stop_awaiting(connections, client);
}

/* The library's own timeout measures silence, which a byte every few seconds would defeat. */
void connections_drop_late(struct connections *connections)
{
    int64_t now_ms = clock_steady_ms();
    HOLD_LOCK(&connections->lock);
    for (size_t at = 0; at < COUNT_OF(connections->groups); at++) {
        for (struct http_connection *next = connections->groups[at].first; next != NULL;) {
            struct http_connection *client = next;
            next = client->later;
            if (client->deadline_ms < now_ms) {
                drop(connections, client);
                counters.connections_timed_out++;
            }
        }
    }
}
