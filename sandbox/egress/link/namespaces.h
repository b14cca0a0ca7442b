/*
 * The two network namespaces of a sandbox that has a network.
 *
 * In the sandbox's own, the proxy has only its port and the loopback addresses that the profile
 * lists, so all other ports are code's. Every other address is routed over a veth pair to the
 * second namespace, which takes them all for its own and has no way out. The proxy is in neither:
 * it holds their sockets.
 */
#pragma once

#include "sandbox/egress/link/addresses.h"
#include "sandbox/egress/link/socket_source.h"

struct link_listener {
    int fd;
    bool is_proxy_port;
    struct host_address address;
    uint16_t port;
};

struct link_namespaces {
    int sandbox_fd; /* the namespace itself */
    int sandbox_netlink_fd;
    struct socket_source sandbox_sockets; /* only where a loopback address is listed */
    struct link_listener *loopback_listeners;
    size_t loopback_listener_count;

    /* Those of the second namespace. Without it there are none, and `lack` says why. */
    struct socket_source outer_sockets;
    int netlink_fd;
    int dns_fd;
    int syn_fds[2]; /* IPv4, and IPv6 if the kernel has it */
    struct error lack;
};

/*
 * The sandbox's. For a thread that is then of no other use, since it stays there. It needs
 * CAP_SYS_ADMIN in its user namespace. `hosts` are the profile's. All of it lasts with the process.
 */
MUST_CHECK enum status link_namespaces_make_first(const struct string_list *hosts,
                                                  struct link_namespaces *made,
                                                  struct error *error);

/* For the same thread. The sandbox can be built meanwhile, but must not run code yet. */
void link_namespaces_make_second(struct link_namespaces *made);

/* Waits until the pair carries packets both ways, and closes what only the set-up needed. */
void link_namespaces_settle(struct link_namespaces *made);
