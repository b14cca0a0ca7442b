/* The proxy's way out to a server. */
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>

#include "sandbox/egress/proxy.h"
#include "sandbox/egress/socket_wait.h"

DEFINE_CLEANUP(cleanup_addresses, struct addrinfo, freeaddrinfo)

/* Within one machine nothing is lost, and the timers with which BBR paces only cost. */
static void stop_pacing_if_local(int fd, const struct sockaddr *server)
{
    static const char PLAIN[] = "reno";
    struct sockaddr_storage own = {0};
    struct host_address from;
    struct host_address to;
    if (getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
        host_address_from_socket((struct sockaddr *)&own, &from) &&
        host_address_from_socket(server, &to) && memcmp(&from, &to, sizeof to) == 0) {
        setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, PLAIN, sizeof PLAIN - 1);
    }
}

/* Gives a socket, or -1 and errno. */
static int connect_to(const struct addrinfo *address)
{
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 ||
        (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        return -1;
    }
    socket_tune(fd);
    stop_pacing_if_local(fd, address->ai_addr);
    int failure = ETIMEDOUT;
    if (socket_wait(fd, POLLOUT, clock_steady_ms() + PROXY_CONNECT_MS)) {
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    }
    errno = failure;
    return failure == 0 ? fd_take(&fd) : -1;
}

static enum status note_contact(const struct proxy *proxy, const struct host_label *label,
                                struct error *error)
{
    return host_log_contact(proxy->host_log, label)
               ? STATUS_OK
               : fail(error, STATUS_FORBIDDEN, "%s is past the %d hosts that a run may contact",
                      label->text, HOST_LOG_LIMIT);
}

static enum status resolve(const struct proxy *proxy, const struct host *host, uint16_t port,
                           struct addrinfo **addresses, struct error *error)
{
    const struct host_label label = host_label_of(host, port);
    if (proxy->host_log->contacted.count == HOST_LOG_LIMIT) {
        TRY(note_contact(proxy, &label, error)); /* or names could leave with no record */
    }
    char service[sizeof "65535"];
    snprintf(service, sizeof service, "%u", port);
    const struct addrinfo hints = {
        .ai_socktype = SOCK_STREAM,
        .ai_flags = AI_NUMERICSERV | (host->is_address ? AI_NUMERICHOST : 0),
    };
    int failure = getaddrinfo(host->name, service, &hints, addresses);
    if (failure == 0) {
        return STATUS_OK;
    }
    TRY(note_contact(proxy, &label, error)); /* the query for it left this machine */
    return fail(error, STATUS_UNAVAILABLE, "cannot resolve %s: %s", host->name,
                gai_strerror(failure));
}

static enum status reach(const struct proxy *proxy, const struct host *host, uint16_t port,
                         int *server_fd, struct error *error)
{
    const struct host_label label = host_label_of(host, port);
    TRY(egress_permit_host(&proxy->rules, host, port, error));
    CLEANUP(cleanup_addresses) struct addrinfo *addresses = NULL;
    TRY(resolve(proxy, host, port, &addresses, error));
    int attempts = 0;
    struct error refusal = {0};
    for (const struct addrinfo *address = addresses;
         address != NULL && attempts < PROXY_ADDRESS_LIMIT; address = address->ai_next) {
        if (egress_permit_address(&proxy->rules, host, port, address->ai_addr, &refusal) !=
            STATUS_OK) {
            continue;
        }
        TRY(note_contact(proxy, &label, error));
        attempts++;
        *server_fd = connect_to(address);
        if (*server_fd >= 0) {
            return STATUS_OK;
        }
        error_set_errno(error, "cannot connect to %s", label.text);
    }
    return attempts > 0 ? STATUS_UNAVAILABLE : fail(error, STATUS_FORBIDDEN, "%s", refusal.message);
}

enum status proxy_connect(const struct proxy *proxy, const struct host *host, uint16_t port,
                          int *server_fd, struct error *error)
{
    const struct host_label label = host_label_of(host, port);
    const enum status status = reach(proxy, host, port, server_fd, error);
    if (status == STATUS_FORBIDDEN) {
        host_log_refuse(proxy->host_log, &label, error->message);
    } else if (status != STATUS_OK) {
        host_log_unreached(proxy->host_log, &label, error->message);
    }
    return status;
}
