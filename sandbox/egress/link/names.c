#include "sandbox/egress/link/names.h"

void link_names_release(struct link_names *names)
{
    string_list_release(&names->all);
}

bool link_names_add(struct link_names *names, const char *name, bool is_reachable,
                    struct in_addr *address)
{
    size_t index = 0;
    while (index < names->all.count && strcmp(names->all.items[index], name) != 0) {
        index++;
    }
    if (index == names->all.count) {
        struct error ignored;
        size_t alike = is_reachable ? index - names->unreachable_count : names->unreachable_count;
        if (alike == LINK_NAME_LIMIT ||
            string_list_add(&names->all, slice_of(name), &ignored) != STATUS_OK) {
            return false;
        }
        names->unreachable_count += !is_reachable;
    }
    address->s_addr = htonl(LINK_FIRST_NAME_ADDRESS + (uint32_t)index);
    return true;
}

struct host link_names_find(const struct link_names *names, const struct host_address *address)
{
    if (link_family_of(address) == AF_INET) {
        uint32_t number = 0;
        memcpy(&number, link_bytes_of(address).data, sizeof number);
        size_t index = ntohl(number) - LINK_FIRST_NAME_ADDRESS;
        struct host host = {0};
        if (index < names->all.count &&
            slice_copy_into(slice_of(names->all.items[index]), host.name, sizeof host.name)) {
            return host;
        }
    }
    return host_of_address(address);
}
