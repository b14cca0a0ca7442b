/* Lists of networks, such as `trusted_proxies` and `metrics_from` in assent.yaml. */
#pragma once

#include "base/host.h"
#include "base/yaml.h"

#define NETWORKS_LIMIT 64
#define IPV4_BITS 32
#define IPV6_BITS 128

/* "10.0.0.7", "10.0.0.0/8" or "fd00::/8". IPv4 is kept within IPv6, so its prefix is 96 longer. */
struct network {
    struct host_address address;
    unsigned prefix_bits;
};

struct networks {
    struct network items[NETWORKS_LIMIT];
    size_t count;
};

/* An IPv4 or IPv6 address, in its usual spelling. `bits` tells which. */
bool networks_parse_address(struct slice text, struct host_address *address, unsigned *bits);

MUST_CHECK enum status networks_add(struct networks *networks, struct slice text,
                                    struct error *error);
bool networks_hold(const struct networks *networks, const struct host_address *address);

/* These fit YAML_AS_CUSTOM, and replace a struct networks. The second refuses "everybody". */
MUST_CHECK enum status networks_read(const struct yaml_node *node, void *member,
                                     struct error *error);
MUST_CHECK enum status networks_read_proxies(const struct yaml_node *node, void *member,
                                             struct error *error);
