#include "gateway/config/networks.h"

#include <arpa/inet.h>

/* Only the usual spellings: 010.0.0.1 means different things to different readers. */
bool networks_parse_address(struct slice text, struct host_address *address, unsigned *bits)
{
    char copy[INET6_ADDRSTRLEN];
    if (!slice_copy_into(text, copy, sizeof copy)) {
        return false;
    }
    *bits = strchr(copy, ':') == NULL ? IPV4_BITS : IPV6_BITS;
    *address = (struct host_address){.bytes = {[10] = 0xFF, [11] = 0xFF}};
    return *bits == IPV4_BITS ? inet_pton(AF_INET, copy, &address->bytes[12]) == 1
                              : inet_pton(AF_INET6, copy, address->bytes) == 1;
}

static struct host_address keep_prefix(struct host_address address, unsigned prefix_bits)
{
    for (unsigned at = 0; at < sizeof address.bytes; at++) {
        unsigned kept = prefix_bits < 8 * at ? 0 : prefix_bits - 8 * at;
        if (kept < 8) {
            address.bytes[at] &= (unsigned char)(0xFF00U >> kept);
        }
    }
    return address;
}

static bool network_holds(const struct network *network, const struct host_address *address)
{
    struct host_address start = keep_prefix(*address, network->prefix_bits);
    return memcmp(start.bytes, network->address.bytes, sizeof start.bytes) == 0;
}

enum status networks_add(struct networks *networks, struct slice text, struct error *error)
{
    struct slice length = text;
    struct slice address;
    bool has_length = slice_cut(&length, '/', &address);
    struct network network;
    unsigned bits = 0;
    uint64_t prefix_bits = 0;
    if (!networks_parse_address(address, &network.address, &bits) ||
        (has_length && !slice_to_unsigned(length, bits, &prefix_bits))) {
        return fail(error, STATUS_INVALID,
                    "\"%.*s\" is not an address or a network, such as 10.0.0.7 or 10.0.0.0/24",
                    SLICE_PRINT(text));
    }
    network.prefix_bits = has_length ? IPV6_BITS - bits + (unsigned)prefix_bits : IPV6_BITS;
    if (!network_holds(&network, &network.address)) {
        struct host_address start = keep_prefix(network.address, network.prefix_bits);
        return fail(error, STATUS_INVALID, "%.*s is not the start of its network, which is %s",
                    SLICE_PRINT(text), host_of_address(&start).name);
    }
    if (networks->count == NETWORKS_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "the limit is %d networks", NETWORKS_LIMIT);
    }
    networks->items[networks->count++] = network;
    return STATUS_OK;
}

bool networks_hold(const struct networks *networks, const struct host_address *address)
{
    for (size_t at = 0; at < networks->count; at++) {
        if (network_holds(&networks->items[at], address)) {
            return true;
        }
    }
    return false;
}

enum status networks_read(const struct yaml_node *node, void *member, struct error *error)
{
    struct networks *networks = member;
    networks->count = 0;
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        const struct yaml_node *item = yaml_item(node, at);
        struct slice text;
        TRY(yaml_read_slice(item, &text, error));
        TRY(yaml_at(item, networks_add(networks, text, error), error));
    }
    return STATUS_OK;
}

enum status networks_read_proxies(const struct yaml_node *node, void *member, struct error *error)
{
    const struct host_address first_ipv4 = {.bytes = {[10] = 0xFF, [11] = 0xFF}};
    const struct networks *networks = member;
    TRY(networks_read(node, member, error));
    for (size_t at = 0; at < networks->count; at++) {
        const struct network *network = &networks->items[at];
        if (network->prefix_bits <= IPV6_BITS - IPV4_BITS && network_holds(network, &first_ipv4)) {
            return yaml_fail(yaml_item(node, at), error,
                             "this would trust everybody; name the proxy's address or network");
        }
    }
    return STATUS_OK;
}
