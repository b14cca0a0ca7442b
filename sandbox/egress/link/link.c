#include "sandbox/egress/link/link.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "sandbox/egress/link/dns.h"
#include "sandbox/egress/link/names.h"
#include "sandbox/egress/link/syn.h"

/* Of one kind before the others have their turn, so that a flood holds up nothing else. */
#define BATCH 64

/* Out of descriptors, a listener stays readable. */
#define SHORTAGE_PAUSE_US 10000

enum watched {
    WATCH_WAKE,
    WATCH_DNS,
    WATCH_SYN_V4,
    WATCH_SYN_V6,
    WATCH_LISTENERS
};

struct opened_listener {
    struct link_listener listener;
    int64_t used_ms;
};

struct link {
    struct link_namespaces *namespaces;
    const struct egress_rules *rules;
    const struct link_handlers *handlers;
    struct link_names names;
    struct opened_listener opened[LINK_LISTENER_LIMIT];
    size_t opened_count;
    struct pollfd watched[];
};

struct link *link_new(struct link_namespaces *namespaces, const struct egress_rules *rules,
                      const struct link_handlers *handlers)
{
    size_t most = WATCH_LISTENERS + namespaces->loopback_listener_count + LINK_LISTENER_LIMIT;
    struct link *link = calloc(1, sizeof *link + most * sizeof(struct pollfd));
    if (link != NULL) {
        link->namespaces = namespaces;
        link->rules = rules;
        link->handlers = handlers;
    }
    return link;
}

/* On any port, and whatever the rules deny. */
static bool could_reach(const struct egress_rules *rules, const struct host *host)
{
    const struct string_list *listed = &rules->network.hosts;
    for (size_t index = 0; index < listed->count; index++) {
        struct host_pattern pattern;
        struct error ignored;
        if (host_pattern_parse(slice_of(listed->items[index]), &pattern, &ignored) == STATUS_OK &&
            host_pattern_matches(&pattern, host, pattern.port, HOST_EVERY_PORT)) {
            return true;
        }
    }
    return rules->network.any;
}

static struct dns_reply look_up(struct link *link, struct dns_query *query)
{
    if (!query->wants_address) {
        return dns_reply_to(query, NULL);
    }
    struct in_addr address = {htonl(INADDR_LOOPBACK)};
    if (!host_is_localhost(&query->host) &&
        !link_names_add(&link->names, query->host.name, could_reach(link->rules, &query->host),
                        &address)) {
        struct error reason;
        error_set(&reason, "%s was not looked up: a sandbox may look up at most %d names",
                  query->host.name, LINK_NAME_LIMIT);
        link->handlers->note_refusal(link->handlers->context, &query->host, NS_DEFAULTPORT,
                                     &reason);
        query->failure = ns_r_refused;
        return dns_reply_to(query, NULL);
    }
    return dns_reply_to(query, &address);
}

static void answer_queries(struct link *link)
{
    int dns_fd = link->namespaces->dns_fd;
    for (int count = 0; count < BATCH; count++) {
        char packet[NS_PACKETSZ];
        union link_socket_address client;
        socklen_t size = sizeof client;
        ssize_t length = recvfrom(dns_fd, packet, sizeof packet, 0, &client.any, &size);
        if (length < 0) {
            return;
        }
        struct dns_query query;
        if (dns_read_query(slice_make(packet, (size_t)length), &query)) {
            const struct dns_reply reply = look_up(link, &query);
            sendto(dns_fd, reply.bytes, reply.length, 0, &client.any, size);
        }
    }
}

static void hand_over(struct link *link, const struct link_listener *listener, int client_fd)
{
    union link_socket_address meant = {.v6 = {0}};
    struct host_address address;
    if (getsockname(client_fd, &meant.any, &(socklen_t){sizeof meant}) != 0 ||
        !host_address_from_socket(&meant.any, &address)) {
        close(client_fd);
        return;
    }
    const struct host host = link_names_find(&link->names, &address);
    link->handlers->take_connection(link->handlers->context, client_fd,
                                    listener->is_proxy_port ? NULL : &host, listener->port);
}

static void accept_clients(struct link *link, const struct link_listener *listener)
{
    for (int count = 0; count < SOMAXCONN; count++) {
        int client_fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (client_fd < 0) {
            if (errno != EAGAIN && errno != ECONNABORTED) {
                usleep(SHORTAGE_PAUSE_US);
            }
            return;
        }
        hand_over(link, listener, client_fd);
    }
}

static struct opened_listener *make_room(struct link *link)
{
    if (link->opened_count < LINK_LISTENER_LIMIT) {
        return &link->opened[link->opened_count++];
    }
    struct opened_listener *oldest = &link->opened[0];
    for (size_t index = 1; index < LINK_LISTENER_LIMIT; index++) {
        oldest = link->opened[index].used_ms < oldest->used_ms ? &link->opened[index] : oldest;
    }
    accept_clients(link, &oldest->listener);
    close(oldest->listener.fd);
    return oldest;
}

/* On every address of the second namespace, of both families. */
static enum status listen_on(struct link *link, uint16_t port, struct error *error)
{
    for (size_t index = 0; index < link->opened_count; index++) {
        if (link->opened[index].listener.port == port) {
            link->opened[index].used_ms = clock_steady_ms();
            return STATUS_OK;
        }
    }
    const struct host_address any =
        link_address(link->namespaces->syn_fds[1] < 0 ? "0.0.0.0" : "::");
    const union link_socket_address address = link_socket_address(&any, port);
    AUTO_CLOSE int fd = socket_source_take(&link->namespaces->outer_sockets, link_family_of(&any));
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, &address.any, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0) {
        return fail_errno(error, "the proxy cannot take a connection to port %u", port);
    }
    *make_room(link) = (struct opened_listener){{.fd = fd_take(&fd), .address = any, .port = port},
                                                clock_steady_ms()};
    return STATUS_OK;
}

static void decide_syns(struct link *link, int raw_fd)
{
    struct syn syn;
    for (int count = 0; count < BATCH && syn_receive(raw_fd, &syn); count++) {
        const struct host host = link_names_find(&link->names, &syn.destination);
        struct error reason;
        if (egress_permit_host(link->rules, &host, syn.port, &reason) == STATUS_OK &&
            listen_on(link, syn.port, &reason) == STATUS_OK) {
            syn_repeat(raw_fd, &syn);
        } else {
            link->handlers->note_refusal(link->handlers->context, &host, syn.port, &reason);
            syn_refuse(raw_fd, &syn);
        }
    }
}

static const struct link_listener *listener_at(const struct link *link, size_t index)
{
    size_t fixed = link->namespaces->loopback_listener_count;
    return index < fixed ? &link->namespaces->loopback_listeners[index]
                         : &link->opened[index - fixed].listener;
}

bool link_serve(struct link *link, int wake_fd)
{
    const struct link_namespaces *namespaces = link->namespaces;
    struct pollfd *watched = link->watched;
    watched[WATCH_WAKE] = (struct pollfd){.fd = wake_fd, .events = POLLIN};
    watched[WATCH_DNS] = (struct pollfd){.fd = namespaces->dns_fd, .events = POLLIN};
    watched[WATCH_SYN_V4] = (struct pollfd){.fd = namespaces->syn_fds[0], .events = POLLIN};
    watched[WATCH_SYN_V6] = (struct pollfd){.fd = namespaces->syn_fds[1], .events = POLLIN};
    while (watched[WATCH_WAKE].revents == 0) {
        size_t count = namespaces->loopback_listener_count + link->opened_count;
        for (size_t index = 0; index < count; index++) {
            watched[WATCH_LISTENERS + index] =
                (struct pollfd){.fd = listener_at(link, index)->fd, .events = POLLIN};
        }
        if (TEMP_FAILURE_RETRY(poll(watched, WATCH_LISTENERS + count, -1)) < 0) {
            return false;
        }
        for (size_t index = 0; index < count; index++) {
            if (watched[WATCH_LISTENERS + index].revents != 0) {
                accept_clients(link, listener_at(link, index));
            }
        }
        if (watched[WATCH_DNS].revents != 0) {
            answer_queries(link);
        }
        for (size_t index = WATCH_SYN_V4; index <= WATCH_SYN_V6; index++) {
            if (watched[index].revents != 0) {
                decide_syns(link, watched[index].fd);
            }
        }
    }
    return true;
}
