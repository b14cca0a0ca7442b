/* The names that code has looked up, each with an address that stands for it from then on. */
#pragma once

#include "sandbox/egress/link/addresses.h"

/* Of the names that the profile could reach, and again of the others, which so crowd out none. */
#define LINK_NAME_LIMIT 16384

/* Begin with zeros. */
struct link_names {
    struct string_list all;
    size_t unreachable_count;
};

void link_names_release(struct link_names *names);

/* False if the name is new and there is no room. */
MUST_CHECK bool link_names_add(struct link_names *names, const char *name, bool is_reachable,
                               struct in_addr *address);

/* The name that the address stands for, or else the address itself. */
struct host link_names_find(const struct link_names *names, const struct host_address *address);
