/*
 * The addresses that exist only between a sandbox and its proxy. Those of IPv4 are reserved ones,
 * which no profile can reach, so they never stand in the way of a real host.
 */
#pragma once

#include <netinet/in.h>

#include "base/host.h"

#define LINK_PROXY_PORT 3128 /* on the sandbox's own 127.0.0.1 */

#define LINK_RESOLVER "240.0.0.1" /* the sandbox's router too */
#define LINK_SANDBOX "240.0.0.2"
#define LINK_ROUTER_V6 "fe80::1"
#define LINK_SANDBOX_V6 "fd61:7373:656e:7400::2"

/* Names get the addresses from 240.1.0.1 on. */
#define LINK_FIRST_NAME_ADDRESS 0xF0010001U

union link_socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* For one of the constants above, or a loopback address. */
struct host_address link_address(const char *text);

bool link_address_equals(const struct host_address *address, const char *text);

int link_family_of(const struct host_address *address);

/* Its 4 or 16 bytes. */
struct slice link_bytes_of(const struct host_address *address);

struct host_address link_address_from_v4(struct in_addr v4);

union link_socket_address link_socket_address(const struct host_address *address, uint16_t port);
