/* Who is at the other end of a request, and what their address entitles them to. All pure. */
#pragma once

#include "base/host.h"
#include "base/yaml.h"

#define NETWORKS_LIMIT 64

/* "10.0.0.7", "10.0.0.0/8" or "fd00::/8". IPv4 is kept within IPv6, so its prefix is 96 longer. */
struct network {
    struct host_address address;
    unsigned prefix_bits;
};

struct networks {
    struct network items[NETWORKS_LIMIT];
    size_t count;
};

MUST_CHECK enum status networks_add(struct networks *networks, struct slice text,
                                    struct error *error);
bool networks_hold(const struct networks *networks, const struct host_address *address);

/* These fit YAML_AS_CUSTOM, and replace a struct networks. The second refuses "everybody". */
MUST_CHECK enum status networks_read(const struct yaml_node *node, void *member,
                                     struct error *error);
MUST_CHECK enum status networks_read_proxies(const struct yaml_node *node, void *member,
                                             struct error *error);

struct remote_address {
    struct host_address address; /* the client's, as far as trusted proxies vouch for it */
    bool is_proxied;             /* the connection is a trusted proxy's */
    bool is_https;               /* to the gateway, or to such a proxy */
};

/* Whom the trusted proxy at `connected` speaks for, by all of its X-Forwarded-For. */
struct host_address remote_address_behind(const struct networks *proxies,
                                          const struct host_address *connected,
                                          struct slice forwarded_for);

/* Whether its request has crossed a network unencrypted, and no trusted proxy brought it. */
bool remote_address_is_exposed(const struct remote_address *remote);

/* Whether a gateway may listen on this address. */
MUST_CHECK enum status remote_address_check_listening(const char *address, bool has_tls,
                                                      const struct networks *proxies,
                                                      struct error *error);
