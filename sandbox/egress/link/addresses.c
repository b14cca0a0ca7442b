#include "sandbox/egress/link/addresses.h"

#include <arpa/inet.h>

static const unsigned char V4_PREFIX[12] = {[10] = 0xFF, [11] = 0xFF};

struct host_address link_address_from_v4(struct in_addr v4)
{
    struct host_address address;
    memcpy(address.bytes, V4_PREFIX, sizeof V4_PREFIX);
    memcpy(address.bytes + sizeof V4_PREFIX, &v4, sizeof v4);
    return address;
}

struct host_address link_address(const char *text)
{
    struct in_addr v4;
    if (inet_pton(AF_INET, text, &v4) == 1) {
        return link_address_from_v4(v4);
    }
    struct host_address address = {0};
    inet_pton(AF_INET6, text, address.bytes);
    return address;
}

bool link_address_equals(const struct host_address *address, const char *text)
{
    const struct host_address other = link_address(text);
    return memcmp(address->bytes, other.bytes, sizeof other.bytes) == 0;
}

int link_family_of(const struct host_address *address)
{
    return memcmp(address->bytes, V4_PREFIX, sizeof V4_PREFIX) == 0 ? AF_INET : AF_INET6;
}

struct slice link_bytes_of(const struct host_address *address)
{
    const size_t skipped = link_family_of(address) == AF_INET ? sizeof V4_PREFIX : 0;
    return slice_make(address->bytes + skipped, sizeof address->bytes - skipped);
}

union link_socket_address link_socket_address(const struct host_address *address, uint16_t port)
{
    union link_socket_address made = {.v6 = {0}};
    if (link_family_of(address) == AF_INET6) {
        made.v6.sin6_family = AF_INET6;
        made.v6.sin6_port = htons(port);
        memcpy(&made.v6.sin6_addr, address->bytes, sizeof address->bytes);
    } else {
        made.v4.sin_family = AF_INET;
        made.v4.sin_port = htons(port);
        memcpy(&made.v4.sin_addr, address->bytes + sizeof V4_PREFIX, sizeof made.v4.sin_addr);
    }
    return made;
}
