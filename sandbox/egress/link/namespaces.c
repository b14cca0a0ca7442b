#include "sandbox/egress/link/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <sched.h>

#include "base/clock.h"
#include "sandbox/confine/procfs.h"
#include "sandbox/egress/link/dns.h"
#include "sandbox/egress/link/netlink.h"
#include "sandbox/egress/link/syn.h"

#define SETTLE_MS (2 * SECOND_MS)
#define SETTLE_STEP_US 200

static const struct family {
    int number;
    const char *sandbox;
    const char *router;
} FAMILIES[] = {{AF_INET, LINK_SANDBOX, LINK_RESOLVER},
                {AF_INET6, LINK_SANDBOX_V6, LINK_ROUTER_V6}};

/* Settings under /proc/sys/net are those of the thread's own namespace. */
static bool set(const char *name, const char *value)
{
    return procfs_write(AT_FDCWD, name, "%s", value);
}

static enum status open_namespace(int *namespace_fd, struct error *error)
{
    *namespace_fd = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    return *namespace_fd >= 0 ? STATUS_OK : fail_errno(error, "cannot open a network namespace");
}

static enum status enter_new_namespace(int *netlink_fd, struct error *error)
{
    if (unshare(CLONE_NEWNET) != 0) {
        return fail_errno(error, "cannot make a network namespace");
    }
    /* No link-local address, and so no work in the background for one. */
    set("/proc/sys/net/ipv6/conf/default/addr_gen_mode", "1");
    /* Nothing is lost on this link, and the timers with which BBR paces would halve its rate. */
    set("/proc/sys/net/ipv4/tcp_congestion_control", "reno");
    *netlink_fd = netlink_open();
    if (*netlink_fd < 0 || !netlink_raise(*netlink_fd, NETLINK_LOOPBACK)) {
        return fail_errno(error, "cannot bring up the loopback interface");
    }
    return STATUS_OK;
}

static enum status listen_on_loopback(struct link_namespaces *made, struct link_listener wanted,
                                      struct error *error)
{
    int family = link_family_of(&wanted.address);
    const union link_socket_address address = link_socket_address(&wanted.address, wanted.port);
    AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, &address.any, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0) {
        /* It is listed twice, or is the proxy's own port, or there is no IPv6. */
        bool is_moot = errno == EADDRINUSE || family == AF_INET6;
        return is_moot ? STATUS_OK : fail_errno(error, "cannot listen on port %u", wanted.port);
    }
    struct link_listener *place =
        LIST_PUSH(made->loopback_listeners, made->loopback_listener_count);
    if (place == NULL) {
        return fail_memory(error);
    }
    *place = wanted;
    place->fd = fd_take(&fd);
    return STATUS_OK;
}

enum status link_namespaces_make_first(const struct string_list *hosts,
                                       struct link_namespaces *made, struct error *error)
{
    *made = (struct link_namespaces){.sandbox_fd = -1,
                                     .sandbox_netlink_fd = -1,
                                     .sandbox_sockets = SOCKET_SOURCE_NONE,
                                     .outer_sockets = SOCKET_SOURCE_NONE,
                                     .netlink_fd = -1,
                                     .dns_fd = -1,
                                     .syn_fds = {-1, -1}};
    TRY(enter_new_namespace(&made->sandbox_netlink_fd, error));
    TRY(open_namespace(&made->sandbox_fd, error));
    /* Without it, code can still use the ports from 1024 on. */
    set("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    /* No reset comes for a connection that the proxy has long forgotten, so give up in a minute. */
    set("/proc/sys/net/ipv4/tcp_retries2", "7");
    const struct link_listener proxy_port = {
        .is_proxy_port = true, .address = link_address("127.0.0.1"), .port = LINK_PROXY_PORT};
    TRY(listen_on_loopback(made, proxy_port, error));
    bool lists_loopback = false;
    for (size_t index = 0; index < hosts->count; index++) {
        struct host_pattern pattern;
        struct error ignored;
        if (host_pattern_parse(slice_of(hosts->items[index]), &pattern, &ignored) == STATUS_OK &&
            pattern.host.is_address && host_classify(&pattern.host.address) == HOST_LOOPBACK) {
            const struct link_listener listed = {.address = pattern.host.address,
                                                 .port = pattern.port};
            TRY(listed.port == 0 ? STATUS_OK : listen_on_loopback(made, listed, error));
            lists_loopback = true;
        }
    }
    return lists_loopback ? open_namespace(&made->sandbox_sockets.namespace_fd, error) : STATUS_OK;
}

/* The sandbox's own way out comes last, so that after a failure it has none. */
static bool add_routes(const struct family *family, int outer_fd, int sandbox_fd)
{
    const struct netlink_route outer[] = {
        {family->number, RTN_LOCAL, RT_TABLE_LOCAL, .device = NETLINK_LOOPBACK},
        {family->number, RTN_THROW, RT_TABLE_LOCAL, .destination = family->sandbox},
        {family->number, RTN_UNICAST, RT_TABLE_MAIN, .destination = family->sandbox,
         .device = NETLINK_PROXY_END},
    };
    for (size_t index = 0; index < COUNT_OF(outer); index++) {
        if (!netlink_add_route(outer_fd, &outer[index])) {
            return false;
        }
    }
    /* Without a router, each destination would take a place in the host's table of neighbours. */
    const struct netlink_route out = {family->number, RTN_UNICAST, RT_TABLE_MAIN,
                                      .router = family->router, .device = NETLINK_SANDBOX_END};
    return netlink_drop_unmarked_tcp(outer_fd, family->sandbox) &&
           netlink_add_address(sandbox_fd, NETLINK_SANDBOX_END, family->sandbox) &&
           netlink_add_route(sandbox_fd, &out);
}

static enum status open_outer_sockets(struct link_namespaces *made, struct error *error)
{
    TRY(open_namespace(&made->outer_sockets.namespace_fd, error));
    const struct host_address resolver = link_address(LINK_RESOLVER);
    const union link_socket_address address = link_socket_address(&resolver, NS_DEFAULTPORT);
    made->dns_fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (made->dns_fd < 0 ||
        setsockopt(made->dns_fd, IPPROTO_IP, IP_FREEBIND, &(int){1}, sizeof(int)) != 0 ||
        bind(made->dns_fd, &address.any, sizeof address) != 0) {
        return fail_errno(error, "cannot listen for DNS queries");
    }
    made->syn_fds[0] = syn_watch(AF_INET);
    return made->syn_fds[0] >= 0 ? STATUS_OK : fail_errno(error, "cannot make a raw socket");
}

static enum status make_outer_side(struct link_namespaces *made, struct error *error)
{
    const int sandbox_netlink_fd = made->sandbox_netlink_fd;
    TRY(enter_new_namespace(&made->netlink_fd, error));
    /* The host's reverse-path filter is inherited, and would trip over the rule on unmarked TCP. */
    if (!set("/proc/sys/net/ipv4/conf/all/rp_filter", "0") ||
        !set("/proc/sys/net/ipv4/conf/default/rp_filter", "0") ||
        !set("/proc/sys/net/ipv4/tcp_fwmark_accept", "1") ||
        !set("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0")) {
        return fail_errno(error, "cannot write to /proc/sys/net");
    }
    /* Every datagram is turned down at once, and not only the first few. */
    set("/proc/sys/net/ipv4/icmp_ratemask", "0");
    set("/proc/sys/net/ipv6/icmp/ratemask", "\n");
    TRY(open_outer_sockets(made, error));
    if (!netlink_add_veth(made->netlink_fd, made->sandbox_fd) ||
        !netlink_raise(sandbox_netlink_fd, NETLINK_SANDBOX_END)) {
        return fail_errno(error, "cannot make a veth pair");
    }
    if (!add_routes(&FAMILIES[0], made->netlink_fd, sandbox_netlink_fd)) {
        return fail_errno(error, "cannot add a route");
    }
    made->syn_fds[1] = syn_watch(AF_INET6);
    if (made->syn_fds[1] >= 0 && !add_routes(&FAMILIES[1], made->netlink_fd, sandbox_netlink_fd)) {
        fd_close(&made->syn_fds[1]);
    }
    return STATUS_OK;
}

static void close_outer_side(struct link_namespaces *made)
{
    fd_close(&made->outer_sockets.namespace_fd);
    fd_close(&made->netlink_fd);
    fd_close(&made->dns_fd);
    fd_close(&made->syn_fds[0]);
    fd_close(&made->syn_fds[1]);
}

void link_namespaces_make_second(struct link_namespaces *made)
{
    if (make_outer_side(made, &made->lack) != STATUS_OK) {
        close_outer_side(made);
    }
    fd_close(&made->sandbox_netlink_fd);
}

/* The end that was raised first drops what it is to send, until a kernel worker has seen to it. */
void link_namespaces_settle(struct link_namespaces *made)
{
    int64_t deadline_ms = clock_steady_ms() + SETTLE_MS;
    while (made->netlink_fd >= 0 && !netlink_is_running(made->netlink_fd, NETLINK_PROXY_END) &&
           clock_steady_ms() < deadline_ms) {
        usleep(SETTLE_STEP_US);
    }
    fd_close(&made->netlink_fd);
}
