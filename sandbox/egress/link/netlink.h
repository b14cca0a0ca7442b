/*
 * Sets up devices, addresses and routes, in the network namespace in which the netlink socket was
 * made. Failures leave errno set.
 */
#pragma once

#include "sandbox/egress/link/addresses.h"

/* The devices' numbers. The ends of a pair must differ, or the kernel is slow to see them up. */
enum netlink_device {
    NETLINK_NO_DEVICE = 0,
    NETLINK_LOOPBACK = 1,
    NETLINK_SANDBOX_END = 100,
    NETLINK_PROXY_END = 101,
};

/* A socket for the thread's present namespace, or -1. */
int netlink_open(void);

bool netlink_raise(int netlink_fd, enum netlink_device device);

/* Whether it has begun to send. */
bool netlink_is_running(int netlink_fd, enum netlink_device device);

/* Makes the proxy's end here, and raises it. The sandbox's goes to that namespace. */
bool netlink_add_veth(int netlink_fd, int sandbox_namespace_fd);

bool netlink_add_address(int netlink_fd, enum netlink_device device, const char *address);

struct netlink_route {
    int family;
    unsigned char type;      /* RTN_ */
    unsigned char table;     /* RT_TABLE_ */
    const char *destination; /* NULL: everywhere */
    const char *router;      /* or NULL */
    enum netlink_device device;
};

bool netlink_add_route(int netlink_fd, const struct netlink_route *route);

/* Drops TCP for this address, unless its socket has a mark. */
bool netlink_drop_unmarked_tcp(int netlink_fd, const char *destination);
