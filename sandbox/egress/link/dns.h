/* The DNS messages of the sandbox's resolver, which answers by itself and asks no other. */
#pragma once

#include <arpa/nameser.h>

#include "sandbox/egress/link/addresses.h"

struct dns_query {
    struct slice question; /* the header, and the question as it was spelled */
    ns_rcode failure;      /* ns_r_noerror if `host` is a name */
    struct host host;
    bool wants_address; /* of IPv4. No name has a record of another type */
};

/* False for what deserves no reply. The query borrows from the packet. */
MUST_CHECK bool dns_read_query(struct slice packet, struct dns_query *query);

struct dns_reply {
    unsigned char bytes[NS_PACKETSZ];
    size_t length;
};

/* `address` may be NULL. */
struct dns_reply dns_reply_to(const struct dns_query *query, const struct in_addr *address);
