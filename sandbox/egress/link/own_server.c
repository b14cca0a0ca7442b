#include "sandbox/egress/link/own_server.h"

#include <errno.h>
#include <poll.h>

#define CONNECT_MS 10000 /* for a server whose queue is full */

static bool is_the_proxys(const struct link_namespaces *namespaces,
                          const struct host_address *address, uint16_t port)
{
    for (size_t index = 0; index < namespaces->loopback_listener_count; index++) {
        const struct link_listener *listener = &namespaces->loopback_listeners[index];
        if (listener->port == port && memcmp(&listener->address, address, sizeof *address) == 0) {
            return true;
        }
    }
    return false;
}

/* Where nothing listens, a socket that happens to be given that very port connects to itself. */
static bool is_connected_to_another(int fd, uint16_t port)
{
    int failure = 0;
    union link_socket_address own = {.v6 = {0}};
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, CONNECT_MS) == 1 &&
           getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure}) == 0 &&
           failure == 0 && getsockname(fd, &own.any, &(socklen_t){sizeof own}) == 0 &&
           ntohs(own.v4.sin_port) != port;
}

static int connect_to(struct link_namespaces *namespaces, struct host_address address,
                      uint16_t port)
{
    if (host_classify(&address) != HOST_LOOPBACK || is_the_proxys(namespaces, &address, port)) {
        return -1;
    }
    AUTO_CLOSE int fd = socket_source_take(&namespaces->sandbox_sockets, link_family_of(&address));
    const union link_socket_address server = link_socket_address(&address, port);
    if (fd < 0 || (connect(fd, &server.any, sizeof server) != 0 && errno != EINPROGRESS)) {
        return -1;
    }
    return is_connected_to_another(fd, port) ? fd_take(&fd) : -1;
}

int own_server_connect(struct link_namespaces *namespaces, const struct host *host, uint16_t port)
{
    if (host_is_localhost(host)) {
        return connect_to(namespaces, link_address("127.0.0.1"), port);
    }
    return host->is_address ? connect_to(namespaces, host->address, port) : -1;
}
