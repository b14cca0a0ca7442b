/*
 * Host names, patterns of them, and classes of addresses. Nothing here resolves or connects.
 *
 * To reach a host: host_parse() its name; refuse it if it is among those denied; take
 * host_reach_of(); resolve it; and connect only to an address that host_may_use() with that reach.
 */
#pragma once

#include <sys/socket.h>

#include "base/list.h"

#define HOST_LONGEST_NAME 253

/* IPv6, with IPv4 as ::ffff:a.b.c.d. */
struct host_address {
    unsigned char bytes[16];
};

struct host {
    /* Lower case, without a trailing dot or brackets. An address has its usual spelling. */
    char name[HOST_LONGEST_NAME + 1];
    bool is_address;
    struct host_address address;
};

/*
 * Reads an ASCII name or an address: IPv6 with or without brackets, and IPv4 in any spelling that a
 * resolver would take (0x7f.1, 2130706433, ::ffff:127.0.0.1). STATUS_INVALID otherwise.
 */
MUST_CHECK enum status host_parse(struct slice text, struct host *host, struct error *error);

/* Reads "HOST", "HOST:PORT" or "[IPV6]:PORT". Without a port, `*port` is 0. */
MUST_CHECK enum status host_parse_with_port(struct slice text, struct host *host, uint16_t *port,
                                            struct error *error);

/* "example.org:443" or "[::1]:8080". */
struct host_label {
    char text[HOST_LONGEST_NAME + sizeof "[]:65535"];
};

struct host_label host_label_of(const struct host *host, uint16_t port);

/* False unless the family is AF_INET or AF_INET6. */
MUST_CHECK bool host_address_from_socket(const struct sockaddr *socket_address,
                                         struct host_address *address);

/* The host that is this address written out. */
struct host host_of_address(const struct host_address *address);

enum host_class {
    HOST_UNUSABLE = 0, /* unspecified, multicast, broadcast, reserved */
    HOST_LOOPBACK,
    HOST_LINK_LOCAL, /* and the metadata services of clouds, wherever they lie */
    HOST_PRIVATE,    /* and whatever else is not routed in public */
    HOST_PUBLIC,
};

/* An IPv6 address that carries an IPv4 one (NAT64, 6to4) has the class of that. */
enum host_class host_classify(const struct host_address *address);

/* "localhost", or a name beneath it. */
bool host_is_localhost(const struct host *host);

/* Whether a client that has connected to `host` may call it so. Loopback is "localhost" too. */
bool host_goes_by(const struct host *host, const struct host *name);

/* "example.org", "*.example.org", "db.example.org:5432", "10.0.0.7", "[::1]:8080". */
struct host_pattern {
    struct host host;
    bool is_wildcard; /* subdomains at any depth, and not the name itself */
    uint16_t port;    /* 0: none was given */
};

MUST_CHECK enum status host_pattern_parse(struct slice text, struct host_pattern *pattern,
                                          struct error *error);

/* What a pattern without a port covers. */
enum host_ports {
    HOST_WEB_PORTS,  /* 80 and 443: where it permits */
    HOST_EVERY_PORT, /* where it restricts */
};

bool host_pattern_matches(const struct host_pattern *pattern, const struct host *host,
                          uint16_t port, enum host_ports ports);

/* Adds a pattern that permits, written so that it covers no more with HOST_EVERY_PORT. */
MUST_CHECK enum status host_pattern_add_with_ports(const char *text, struct string_list *patterns,
                                                   struct error *error);

/* Which addresses a permitted host may stand for. Each includes those before it. */
enum host_reach {
    HOST_REACH_NONE = 0, /* the host is not permitted */
    HOST_REACH_PUBLIC,   /* by `any` or a wildcard */
    HOST_REACH_PRIVATE,  /* by its exact name */
    HOST_REACH_LOCAL,    /* by a literal address:port: also loopback and link-local */
};

/* The widest reach that `any`, or one of the patterns, gives. A malformed pattern gives none. */
enum host_reach host_reach_of(bool any, const struct string_list *patterns, const struct host *host,
                              uint16_t port);

/* May this resolved address be used, given how its host was permitted? */
bool host_may_use(enum host_reach reach, const struct host_address *address);

/* No pattern that a file can hold, and for host_is_among() one that covers all. */
#define HOST_EVERY_HOST "*"

/* Whether one of the patterns covers the host, with HOST_EVERY_PORT. A malformed pattern does. */
bool host_is_among(const struct string_list *patterns, const struct host *host, uint16_t port);
